"""What a history and an item have in common, by the catalogue's attributes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..catalog.catalog import Catalog
from ..engine.base import Engine


def attribute_names(catalog: Catalog) -> list[str]:
    return catalog.columns_of_type("category", "categories", "number")


def count_history_values(engine: Engine, field: str, history: Sequence[int]) -> Counter[str]:
    """How many items of the history have each value."""
    return Counter(value for row in history for value in engine.item(row).text_values(field))


def score_attribute_affinity(engine: Engine, field: str, history: Sequence[int]) -> np.ndarray:
    """From 0 to 1 for every row: how much of the history shares its values, or how near to theirs its number is."""
    catalog = engine.catalog
    scores = np.zeros(len(catalog))
    history = [row for row in history if row < len(catalog)]
    if field in catalog.rows_by_value:
        for value, count in count_history_values(engine, field, history).items():
            scores[catalog.rows_by_value[field][value]] += count
    elif (known := np.isfinite(numbers := catalog.number_columns[field]))[history].any():
        # In ranks, so that a few huge prices don't make all the others alike.
        ranks = np.searchsorted(np.sort(numbers[known]), numbers) / known.sum()
        scores = known * (1 - np.abs(ranks - np.median(ranks[history][known[history]])))
    return engine.pad_for_external_items(scores / (scores.max() or 1))


@dataclass(frozen=True)
class GraphPaths:
    """From a user to an item, in the graph of users, items and attribute values."""

    neighbor_row: int | None
    """Two hops: the user liked this row, whose fans often like the item."""
    shared_values: list[tuple[str, int]]
    """Three hops: a value that the item has, and how many of the user's likes have it too. The most telling first."""
    strength: float


def find_graph_paths(engine: Engine, history: Sequence[int], rows: Sequence[int]) -> list[GraphPaths]:
    """A value tells more, the more of the history has it and the less of the catalogue does."""
    catalog = engine.catalog
    history = [row for row in history if row < len(catalog)]
    liked = {field: count_history_values(engine, field, history) for field in catalog.rows_by_value}
    linked = bool(history and len(engine.dataset.interactions))
    neighbours = engine.item_knn.find_closest_in_history(rows, history) if linked else [None] * len(rows)
    found = []
    for row, neighbour in zip(rows, neighbours, strict=True):
        item = engine.item(row)
        weights = {
            (value, counts[value]): counts[value]
            / len(history)
            * np.log(len(catalog) / len(catalog.rows_by_value[field][value]))
            for field, counts in liked.items()
            for value in item.text_values(field)
            if counts[value]
        }
        shared = sorted(weights, key=lambda own: -weights[own])
        found.append(GraphPaths(neighbour, shared, float(sum(weights.values())) + (neighbour is not None)))
    return found
