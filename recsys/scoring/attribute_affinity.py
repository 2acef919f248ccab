"""What a history and an item have in common, by the catalogue's attributes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..catalog.catalog import Catalog
from ..engine.base import Engine


def attribute_names(catalog: Catalog) -> list[str]:
    return catalog.fields("category", "categories", "number")


def favourites(engine: Engine, field: str, history: Sequence[int]) -> Counter[str]:
    """How many items of the history have each value."""
    return Counter(value for row in history for value in engine.item(row).cell(field))


def affinity(engine: Engine, field: str, history: Sequence[int]) -> np.ndarray:
    """From 0 to 1 for every row: how much of the history shares its values, or how near to theirs its number is."""
    catalog = engine.catalog
    scores = np.zeros(len(catalog))
    history = [row for row in history if row < len(catalog)]
    if field in catalog.values:
        for value, count in favourites(engine, field, history).items():
            scores[catalog.values[field][value]] += count
    elif (known := np.isfinite(numbers := catalog.numbers[field]))[history].any():
        # In ranks, so that a few huge prices don't make all the others alike.
        ranks = np.searchsorted(np.sort(numbers[known]), numbers) / known.sum()
        scores = known * (1 - np.abs(ranks - np.median(ranks[history][known[history]])))
    return engine.with_outsiders(scores / (scores.max() or 1))


@dataclass(frozen=True)
class Paths:
    """From a user to an item, in the graph of users, items and attribute values."""

    neighbour: int | None
    """Two hops: the user liked this row, whose fans often like the item."""
    shared: list[tuple[str, int]]
    """Three hops: a value that the item has, and how many of the user's likes have it too. The most telling first."""
    strength: float


def paths_to(engine: Engine, history: Sequence[int], rows: Sequence[int]) -> list[Paths]:
    """A value tells more, the more of the history has it and the less of the catalogue does."""
    catalog = engine.catalog
    history = [row for row in history if row < len(catalog)]
    liked = {field: favourites(engine, field, history) for field in catalog.values}
    linked = bool(history and len(engine.dataset.interactions))
    neighbours = engine.item_knn.closest(rows, history) if linked else [None] * len(rows)
    found = []
    for row, neighbour in zip(rows, neighbours, strict=True):
        item = engine.item(row)
        weights = {
            (value, counts[value]): counts[value]
            / len(history)
            * np.log(len(catalog) / len(catalog.values[field][value]))
            for field, counts in liked.items()
            for value in item.cell(field)
            if counts[value]
        }
        shared = sorted(weights, key=lambda own: -weights[own])
        found.append(Paths(neighbour, shared, float(sum(weights.values())) + (neighbour is not None)))
    return found
