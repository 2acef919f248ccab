"""The metrics of one case (`ranking`, `episodes`, `robustness`, `leakage`), the `scorer` that makes a row of them, and
confidence `intervals` over many."""
