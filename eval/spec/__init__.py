"""What an evaluation is: its `config`, a prepared `benchmark`, its `cases` and `splits`, the methods' `variants` and
`igd_variants`, the settings of an `episode`, and the `manifest` that records them."""
