"""Putting items in an exact order by their columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..catalog.filters import Constraint
from ..catalog.variant_filters import rank_fitting_variants
from .base import Engine


class SortKey(NamedTuple):
    """A column to sort by."""

    field: str | None
    """None for popularity."""
    descending: bool


def sort_rows(
    engine: Engine,
    rows: np.ndarray,
    keys: Sequence[SortKey],
    k: int,
    priority: np.ndarray,
    constraints: Sequence[Constraint] = (),
) -> np.ndarray:
    """Return the first k rows in the order of the keys.

    Text is sorted without regard to case or accents. Empty cells come last in both directions, as do external items.

    Args:
        engine: The data set.
        rows: The rows to sort.
        keys: At least one. A later key only breaks the ties of the earlier ones.
        k: The most rows to return.
        priority: A figure for every row of the engine. Of rows that tie in every key, the highest comes first.
        constraints: An item with variants is sorted by the numbers of those that meet these and the policy's filters.
    """
    catalog = engine.catalog
    constraints = [*constraints, *engine.policy.filters]

    def get_ranks(key: SortKey) -> np.ndarray:
        if (ranks := rank_fitting_variants(engine.full_catalog, rows, constraints, *key)) is not None:
            return ranks
        sign = 1 if key.descending else -1
        if key.field in catalog.number_columns:
            ranks = sign * catalog.number_columns[key.field].take(rows, mode="clip")
        else:
            ranks = engine.percentile_ranks(key.field, sign)[rows]
        return np.where((rows < len(catalog)) & ~np.isnan(ranks), ranks, -np.inf)

    if len(rows) > k:
        first_ranks = get_ranks(keys[0])
        rows = rows[first_ranks >= np.partition(first_ranks, -k)[-k]]
    order = np.lexsort([-priority[rows], *(-get_ranks(key) for key in reversed(keys))])
    return rows[order[:k]]
