"""Data sets, and the readers of the layouts that they come in."""
