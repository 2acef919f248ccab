"""Counts the values of a column among some items, for a listing's facets."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from ..text.tokens import fold_text
from .filters import Constraint
from .item_view import ItemView
from .variant_filters import select_variant_constraints, summarize_fitting_variants


def count_values(view: ItemView, mask: np.ndarray, field: str, constraints: Sequence[Constraint]) -> dict[str, int]:
    """Return how many of the items have each value of a column, the commonest first.

    Spellings that a filter doesn't tell apart count as one. Empty cells and external items aren't counted.

    Args:
        view: The items.
        mask: The rows to count.
        field: A column of categories or numbers. A number is written as text: "1995".
        constraints: An item with variants has the values of those that meet these and the policy's filters.
    """
    catalog = view.full_catalog
    rows = np.flatnonzero(mask[: len(catalog)])
    constraints = [*constraints, *view.policy.filters]
    if catalog.variants and field in catalog.variants.columns and select_variant_constraints(catalog, constraints):
        cells = summarize_fitting_variants(catalog, rows, constraints)[field]
    else:
        cells = catalog.column(field).gather(rows)
    if cells.dtype == pl.List:
        cells = cells.list.unique().explode()
    counted = cells.drop_nulls().rename("value").value_counts().sort("count", "value", descending=[True, False])
    if cells.dtype.is_numeric():
        return {f"{number:.15g}": count for number, count in counted.iter_rows()}
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for value, count in counted.iter_rows():
        counts[spellings.setdefault(fold_text(value), value)] += count
    return dict(counts.most_common())
