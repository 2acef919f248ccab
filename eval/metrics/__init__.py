"""The metrics of one case (`ranking`, `episodes`, `robustness`, `leakage`; and by `--metrics`, `extra` and
`beyond_accuracy`), the `scorer` that makes a row of them, the `slices` that a case is in, and confidence `intervals`
and tests of `significance` over many cases and `seeds`."""
