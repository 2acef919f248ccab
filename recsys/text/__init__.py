"""Tokenizing, title matching and fuzzy lookup."""
