"""Preparing a run, and putting its cases to its methods."""
