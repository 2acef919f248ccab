"""The `fidelity` benchmark: does a simulated user judge items as the real one did?"""
