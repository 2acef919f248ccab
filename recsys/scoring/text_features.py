"""The signals that come from a request's free text."""

import numpy as np

from ...core.text import join_words
from ..engine.base import Engine
from ..grammar.parse import ParsedRequest
from ..retrieval.dense import cosine_similarity
from ..text.tokens import extract_affirmed_words, extract_negated_words, singularize, split_words

Signals = dict[str, np.ndarray]
"""A figure for each candidate, under the name of its weight."""
LOG_ODDS_SCALE = 10
"""Brings the verifier's log-odds to the size of a cosine."""


def compute_query_signals(engine: Engine, rows: np.ndarray, query: str, given: bool) -> Signals:
    """`given` says that the rows are the caller's candidates, so that the rest of the catalogue is no rival."""
    if given:
        among_them = engine.text_indexes.build_keyword_index(engine.ids(rows), engine.passages(rows))
        details = among_them.compute_signals(query, np.arange(len(rows)))
    else:
        details = engine.text_indexes.keyword_index.compute_signals(query, rows) | {
            "crowding": engine.text_indexes.crowding[rows]
        }
    meaning = cosine_similarity(engine.item_vectors(rows), engine.encoder.encode_one(query))
    return {"meaning": meaning} | {name: engine.text_indexes.keyword_weight * own for name, own in details.items()}


def compute_avoidance_signals(engine: Engine, rows: np.ndarray, unwanted: list[str]) -> Signals:
    """How much each row sounds like what the user would rather not have. "Sugar-free" doesn't sound like sugar."""
    text = ", ".join(unwanted)
    refused = {singularize(word) for word in split_words(text)}
    lacks = [
        bool(absent := refused.intersection(extract_negated_words(passage)))
        and absent.isdisjoint(extract_affirmed_words(passage))
        for passage in engine.passages(rows)
    ]
    return {"avoided": np.where(lacks, 0, engine.relevance_scores(text, rows).clip(min=0))}


def compute_nli_signals(engine: Engine, rows: np.ndarray, reading: ParsedRequest) -> Signals:
    """Each row read together with the request. Embeddings miss that cod goes against "no seafood", and beef against
    "vegan". The worst row gets 0, like those that were not read."""
    refusal = f" without {join_words(reading['avoid'], 'or')}" if reading["avoid"] else ""
    contradicts, entails = engine.verifier.score_claim(
        engine.passages(rows), (reading["query"] or "something") + refusal
    )
    return {
        "consistent": (contradicts.max() - contradicts) / LOG_ODDS_SCALE,
        "entailed": (entails - entails.min()) / LOG_ODDS_SCALE,
    }
