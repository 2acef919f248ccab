"""Fusing signals into a ranking, and explaining it."""
