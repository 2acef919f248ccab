"""Loaders of public data sets, and the demo."""
