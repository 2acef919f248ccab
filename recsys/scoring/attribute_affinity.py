"""What a history and an item have in common, by the catalogue's attributes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..catalog.catalog import Catalog
from ..engine.base import Engine


def attribute_names(catalog: Catalog) -> list[str]:
    """Return the columns that `score_attribute_affinity` accepts: categories and numbers."""
    return catalog.columns_of_type("category", "categories", "number")


def count_history_values(engine: Engine, field: str, history: Sequence[int]) -> Counter[str]:
    """Count how many items of the history have each value of a column."""
    return Counter(value for row in history for value in engine.item(row).text_values(field))


def score_attribute_affinity(engine: Engine, field: str, history: Sequence[int]) -> np.ndarray:
    """Score every row from 0 to 1 by how well one of its attributes fits a history.

    For a category column, that is how much of the history shares its values. For a number column,
    it is how near its number is to the history's median.
    """
    catalog = engine.catalog
    scores = np.zeros(len(catalog))
    history = [row for row in history if row < len(catalog)]
    if field in catalog.rows_by_value:
        for value, count in count_history_values(engine, field, history).items():
            scores[catalog.rows_by_value[field][value]] += count
    else:
        numbers = catalog.number_columns[field]
        is_known = np.isfinite(numbers)
        known_history = [row for row in history if is_known[row]]
        if known_history:
            # In percentiles, so that a few huge prices don't make all the others alike.
            percentiles = np.searchsorted(np.sort(numbers[is_known]), numbers) / is_known.sum()
            distances = np.abs(percentiles - np.median(percentiles[known_history]))
            scores = is_known * (1 - distances)
    return engine.pad_for_external_items(scores / (scores.max() or 1))


@dataclass(frozen=True)
class GraphPaths:
    """The paths from a user to an item, in the graph of users, items and attribute values."""

    neighbor_row: int | None
    """Two hops: a row that the user liked and that has the item as an item-kNN neighbour, if any."""
    shared_values: list[tuple[str, int]]
    """Three hops: each value of the item with the number of the user's likes that have it too,
    the most informative first."""
    strength: float
    """The sum of the shared values' weights, plus 1 if there is a neighbour."""


def find_graph_paths(engine: Engine, history: Sequence[int], rows: Sequence[int]) -> list[GraphPaths]:
    """Return the paths from a history to each of the rows.

    A shared value is weighted by TF-IDF: more, the more of the history has it and the less of the
    catalogue does.
    """
    catalog = engine.catalog
    history = [row for row in history if row < len(catalog)]
    history_counts = {field: count_history_values(engine, field, history) for field in catalog.rows_by_value}
    neighbors: list[int | None] = [None] * len(rows)
    if history and len(engine.dataset.interactions):
        neighbors = engine.item_knn.find_closest_in_history(rows, history)

    paths = []
    for row, neighbor in zip(rows, neighbors, strict=True):
        item = engine.item(row)
        weights = {}
        for field, counts in history_counts.items():
            for value in item.text_values(field):
                if counts[value]:
                    idf = np.log(len(catalog) / len(catalog.rows_by_value[field][value]))
                    weights[value, counts[value]] = counts[value] / len(history) * idf
        shared_values = sorted(weights, key=lambda shared: -weights[shared])
        strength = float(sum(weights.values()))
        if neighbor is not None:
            strength += 1
        paths.append(GraphPaths(neighbor, shared_values, strength))
    return paths
