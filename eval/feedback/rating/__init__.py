"""The `rating` benchmark. `benchmark` makes and grades the cases, and `baselines` has the means and the biases."""
