"""The signals that come from a request's free text."""

import numpy as np

from ...core.text import join_words
from ..engine.base import Engine
from ..grammar.parse import ParsedRequest
from ..text.tokens import extract_affirmed_words, extract_negated_words, singularize, split_words
from .relevance import TextMatch, measure_chance_overlap

Signals = dict[str, np.ndarray]
"""Arrays with a figure for each candidate, each under the name of its field in `Weights`."""
LOG_ODDS_SCALE = 10
"""Brings the verifier's log-odds to the size of a cosine."""


def compute_query_signals(engine: Engine, rows: np.ndarray, match: TextMatch, rows_are_given: bool) -> Signals:
    """Return the signals of how well each row matches a query, in meaning and in keywords.

    `match` is that of these rows. `rows_are_given` says that the caller supplied them. The rest of the
    catalogue is then no rival, so IDFs are taken among these rows alone, and there is no `crowding` signal.
    """
    indexes = engine.text_indexes
    query = match.query
    word_weight = indexes.keyword_weight * match.keyword_trust
    if rows_are_given:
        candidate_index = indexes.build_keyword_index(engine.ids(rows), engine.passages(rows))
        word_signals = candidate_index.compute_signals(query.keywords, np.arange(len(rows)))
    else:
        word_signals = indexes.keyword_index.compute_signals(query.keywords, rows)
        word_signals["crowding"] = indexes.crowding[rows]
    signals = {"meaning": match.cosines}
    for name, values in word_signals.items():
        signals[name] = word_weight * values
    if match.use_scores.any():
        signals["uses"] = match.use_scores
    if len(engine.tag_index):
        signals["tags"] = (match.tag_cosines - match.cosines.clip(min=0)).clip(min=0)
    if len(engine.review_index):
        signals["reviews"] = match.review_shares
    if query.is_for_works:
        signals["name_words"] = measure_chance_overlap(engine, rows, query)
    text_weight = match.text_weight
    return {name: text_weight * values for name, values in signals.items()}


def compute_avoidance_signals(engine: Engine, rows: np.ndarray, unwanted: list[str]) -> Signals:
    """Return the `avoided` signal: each row's relevance to what the user would rather not have.

    It is 0 for an item that says that it lacks the thing: "sugar-free" doesn't count as sugar.
    """
    text = ", ".join(unwanted)
    unwanted_words = {singularize(word) for word in split_words(text)}
    is_free_of_it = []
    for passage in engine.passages(rows):
        negated = unwanted_words.intersection(extract_negated_words(passage))
        is_free_of_it.append(bool(negated) and negated.isdisjoint(extract_affirmed_words(passage)))
    _, tag_cosines = engine.tag_index.find_nearest_tags(engine.encoder.encode_one(text), rows)
    relevance = np.maximum(engine.relevance_scores(text, rows), tag_cosines).clip(min=0)
    return {"avoided": np.where(is_free_of_it, 0, relevance)}


def compute_nli_signals(engine: Engine, rows: np.ndarray, parsed: ParsedRequest) -> Signals:
    """Return the `consistent` and `entailed` signals, from the NLI model reading item and request.

    Embeddings miss that cod goes against "no seafood", and beef against "vegan". The worst row gets
    0, like the candidates that the model did not read.
    """
    claim = parsed["query"] or "something"
    if parsed["avoid"]:
        claim += f" without {join_words(parsed['avoid'], 'or')}"
    contradiction, entailment = engine.verifier.score_claim(engine.passages(rows), claim)
    return {
        "consistent": (contradiction.max() - contradiction) / LOG_ODDS_SCALE,
        "entailed": (entailment - entailment.min()) / LOG_ODDS_SCALE,
    }
