"""The signals that come from a request's free text."""

import numpy as np

from ...core.text import listed
from ..engine.base import Engine
from ..grammar.parse import Reading
from ..retrieval.dense import cosines
from ..text.tokens import affirmed, denied, singular, words

Signals = dict[str, np.ndarray]
"""A figure for each candidate, under the name of its weight."""
LOG_ODDS = 10
"""Brings the verifier's log-odds to the size of a cosine."""


def described(engine: Engine, rows: np.ndarray, query: str, given: bool) -> Signals:
    """`given` says that the rows are the caller's candidates, so that the rest of the catalogue is no rival."""
    if given:
        among_them = engine.text.keywords_of(engine.ids(rows), engine.passages(rows))
        details = among_them.signals(query, np.arange(len(rows)))
    else:
        details = engine.text.keywords.signals(query, rows) | {"crowding": engine.text.crowding[rows]}
    meaning = cosines(engine.vectors(rows), engine.encoder.vector(query))
    return {"meaning": meaning} | {name: engine.text.literalness * own for name, own in details.items()}


def avoided(engine: Engine, rows: np.ndarray, unwanted: list[str]) -> Signals:
    """How much each row sounds like what the user would rather not have. "Sugar-free" doesn't sound like sugar."""
    text = ", ".join(unwanted)
    refused = {singular(word) for word in words(text)}
    lacks = [
        bool(absent := refused.intersection(denied(passage))) and absent.isdisjoint(affirmed(passage))
        for passage in engine.passages(rows)
    ]
    return {"avoided": np.where(lacks, 0, engine.relevance(text, rows).clip(min=0))}


def verified(engine: Engine, rows: np.ndarray, reading: Reading) -> Signals:
    """Each row read together with the request. Embeddings miss that cod goes against "no seafood", and beef against
    "vegan". The worst row gets 0, like those that were not read."""
    refusal = f" without {listed(reading['avoid'], 'or')}" if reading["avoid"] else ""
    contradicts, entails = engine.verifier.judge(engine.passages(rows), (reading["query"] or "something") + refusal)
    return {
        "consistent": (contradicts.max() - contradicts) / LOG_ODDS,
        "entailed": (entails - entails.min()) / LOG_ODDS,
    }
