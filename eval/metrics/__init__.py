"""Metrics of one case, and confidence intervals over many."""
