"""Which items match a query at all. A ranking needs no such line, but sorting and counting do."""

from collections.abc import Collection

import numpy as np

from ..retrieval.dense import cosine_similarity
from ..text.tokens import STOP_WORDS, singularize, split_words
from .base import Engine

MIN_KEYWORD_COSINE_SHARE = 0.4
"""An item with all the query's words matches if its cosine is at least this share of the best."""
MIN_KEYWORD_COSINE_SHARE_FOR_GOODS = 0.7
"""The same where titles list features, and so an accessory's title names what it is for."""
MIN_CONTRAST = 0.75
"""Any other item matches if its cosine is this far along from the median item's to the best."""
MIN_LEAD = 0.2
"""If no item has a word of the query, and the best cosine is not this far above the median, it tells no items apart."""
GENERIC_SHARE = 0.8
"""A word in no title or description names all the items if their mean embedding has this share of the best cosine."""
GENERIC_SHARE_IF_MENTIONED = 1.15
"""The same for a word that some items happen to have, as a few recipes have "recipe"."""
_DENSE_DEPTH = 200
_MAX_KEYWORDS = 12
_MAX_KEYWORDS_TESTED = 4
"""More words are a description. None of them is tested for being generic, which takes an embedding of each."""
_MIN_SHARE_TO_TEST = 0.5
"""Nor are the words of a query whose cosine with the mean embedding is below this share of the best."""
_MAX_COSINES = 5000
"""If more items than this have all the words, they all match, and their embeddings aren't read."""


def match_query(engine: Engine, query: str, required_words: Collection[str] = ()) -> np.ndarray:
    """Return the mask of the rows that have all of a query's words, or are among the closest to it in meaning.

    Words that describe the whole catalogue, as "laptop" does among laptops, rule nothing out. Nor do the
    `required_words`, in the singular, which constraints enforce already. External items are judged by meaning alone.
    """
    sample = engine.dense_index.sample
    words = [word for word in dict.fromkeys(split_words(query)) if word not in STOP_WORDS][:_MAX_KEYWORDS]
    words = [word for word in words if singularize(word) not in required_words]
    if not words:
        return np.ones(len(engine), dtype=bool)

    query_vector = engine.encoder.encode_one(query)
    nearest = _find_nearest(engine, query_vector, _DENSE_DEPTH)
    nearest = np.append(nearest, np.arange(len(engine.dense_index), len(engine)))
    cosines = cosine_similarity(engine.item_vectors(nearest), query_vector)
    best = cosines.max()
    keywords = words
    if len(words) <= _MAX_KEYWORDS_TESTED and _measure_typicality(query_vector, sample) >= _MIN_SHARE_TO_TEST * best:
        keywords = [word for word in words if not _is_generic(engine, word, sample)]
    if not keywords:
        return np.ones(len(engine), dtype=bool)

    median = np.median(cosine_similarity(sample, query_vector))
    mentions = [engine.bm25_index.scores(word) > 0 for word in keywords if engine.bm25_index.has_any_term(word)]
    if not mentions and best - median < MIN_LEAD:  # "bottle", among wines
        return np.ones(len(engine), dtype=bool)

    mask = np.zeros(len(engine), dtype=bool)
    mask[nearest[cosines >= median + MIN_CONTRAST * (best - median)]] = True
    if mentions:
        rows = np.flatnonzero(np.all(mentions, axis=0))
        has_long_titles = engine.text_indexes.keyword_weight == 1
        share = MIN_KEYWORD_COSINE_SHARE_FOR_GOODS if has_long_titles else MIN_KEYWORD_COSINE_SHARE
        if len(rows) <= _MAX_COSINES:
            rows = rows[cosine_similarity(engine.item_vectors(rows), query_vector) >= share * best]
        mask[rows] = True
    return mask


def match_keywords(engine: Engine, query: str) -> np.ndarray:
    """Return the mask of the rows that have as many of the query's words as any has. It embeds nothing."""
    words = [word for word in dict.fromkeys(split_words(query)) if word not in STOP_WORDS][:_MAX_KEYWORDS]
    counts = np.zeros(len(engine), dtype=np.uint8)
    for word in words:
        counts[: len(engine.catalog)] += engine.bm25_index.scores(word) > 0
    return counts >= max(counts.max(), 1)


def _find_nearest(engine: Engine, vector: np.ndarray, k: int) -> np.ndarray:
    return engine.dense_index.find_nearest(vector, np.ones(len(engine.catalog), dtype=bool), k)


def _is_generic(engine: Engine, word: str, sample: np.ndarray) -> bool:
    """Return whether the average item is about as close to a word as the closest one is."""
    vector = engine.encoder.encode_one(word)
    best = cosine_similarity(engine.item_vectors(_find_nearest(engine, vector, 1)), vector).max()
    share = GENERIC_SHARE_IF_MENTIONED if engine.vocabulary.is_selective(word) else GENERIC_SHARE
    return bool(_measure_typicality(vector, sample) >= share * best)


def _measure_typicality(vector: np.ndarray, sample: np.ndarray) -> float:
    """Return a vector's cosine with the mean embedding of a sample of the items."""
    centroid = sample.mean(axis=0)
    return float(centroid @ vector / np.linalg.norm(centroid))
