"""The `fidelity` benchmark: does a simulated user judge items as the real one did?

`benchmark` makes the cases, `metrics` scores the verdicts, and `records` keeps the results for simulations' reports.
"""
