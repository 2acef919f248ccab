"""Judges a column by a sample of its cells."""

import polars as pl

_SAMPLE_SIZE = 2000
_MIN_MATCHING_SHARE = 0.8


def sample_evenly(cells: pl.Series) -> pl.Series:
    """Return evenly spaced cells, at most `_SAMPLE_SIZE` of them."""
    return cells.gather_every(len(cells) // _SAMPLE_SIZE + 1)


def mostly_matches(sample: pl.Series, pattern: str) -> bool:
    """Return whether more than four in five of the cells have the pattern."""
    return sample.str.contains(pattern).sum() > _MIN_MATCHING_SHARE * len(sample)
