"""Which people's work is alike, by the mean embedding of their items.

One title says little of its kind ("The Shining" is nearest to "The Shining Girls"), and all of a person's say more.
"""

import numpy as np

from ..retrieval.dense import cosine_similarity
from .base import Engine

MIN_CREDITS = 4
"""With fewer items, a person's mean is mostly the chance of their titles' words."""
_NEIGHBOR_COUNT = 500
_MAX_ITEMS_PER_PERSON = 100


def find_similar_people(engine: Engine, field: str, person: str, k: int) -> list[str]:
    """Return up to k other people of a column, the most alike first. Those who share an item with them are left out.

    Args:
        engine: The data set.
        field: A column of people.
        person: One of its values.
        k: The most people to return.
    """
    index = engine.dense_index
    credits = engine.catalog.rows_by_value[field]
    catalog_mean = index.sample.mean(axis=0)

    def embed(name: str) -> np.ndarray:
        offset = index.take(credits[name][:_MAX_ITEMS_PER_PERSON]).mean(axis=0) - catalog_mean
        return offset / (np.linalg.norm(offset) or 1)

    def list_people(rows: np.ndarray) -> set[str]:
        return set(engine.catalog.column(field).gather(rows).explode().drop_nulls())

    target = embed(person)
    others = np.ones(len(index), dtype=bool)
    others[credits[person]] = False
    nearby = list_people(index.find_nearest(target, others, _NEIGHBOR_COUNT))
    names = sorted(name for name in nearby - list_people(credits[person]) if len(credits[name]) >= MIN_CREDITS)
    if not names:
        return []
    cosines = cosine_similarity(np.array([embed(name) for name in names]), target)
    return [names[position] for position in np.argsort(-cosines, kind="stable")[:k]]
