"""Diversification that keeps one series, such as a film and its sequels, from filling a list."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..text.titles import title_key_from_words, to_main_title
from ..text.tokens import STOP_WORDS, singularize, split_words

SERIES_PENALTY = 0.06
"""What an item loses for the first one of its series above it."""
_PENALTY_GROWTH = 3
"""Each further one costs this many times the last, up to `_MAX_PENALTY_STEPS` times over."""
_MAX_PENALTY_STEPS = 3
_SUBTITLE_SEPARATOR = re.compile(r":| - | and the ", re.IGNORECASE)


@lru_cache(maxsize=50_000)
def series_key(title: str) -> tuple[str, ...]:
    """Return a title's words up to its subtitle or number: ("rocky",) for "Rocky" and "Rocky II"."""
    head = _SUBTITLE_SEPARATOR.split(to_main_title(title), maxsplit=1)[0]
    words = [singularize(word) for word in title_key_from_words(split_words(head)).split()]
    for position in range(1, len(words)):
        if words[position].isdigit():
            return tuple(words[:position])
    return tuple(words)


def is_same_series(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    """Return whether two results of `series_key` name one series.

    They do if one starts the other ("Batman", "Batman Returns"), or if both start with the same two
    words that are not stop words.
    """
    shorter_length = min(len(first), len(second))
    prefix_length = 0
    while prefix_length < shorter_length and first[prefix_length] == second[prefix_length]:
        prefix_length += 1
    content_words = set(first[:prefix_length]) - STOP_WORDS
    return len(content_words) >= 2 or (len(content_words) == 1 and prefix_length == shorter_length)


def diversify_top_k(titles: Sequence[str], scores: np.ndarray, k: int, query: str = "") -> list[tuple[int, float]]:
    """Greedily pick the best k candidates, penalising those whose series is already on the list.

    Args:
        titles: Each candidate's title.
        scores: Each candidate's score.
        k: How many to pick.
        query: The request's text. A series that it names is not penalised.

    Returns:
        Each pick's position among the candidates and its penalised score, in descending order.
    """
    query_words = {singularize(word) for word in split_words(query)}
    shortlist = np.argsort(-scores, kind="stable")[: _count_contenders(k)]
    keys = [series_key(titles[position]) for position in shortlist]
    by_first_word: dict[tuple[str, ...], list[int]] = {}
    for index, key in enumerate(keys):
        by_first_word.setdefault(key[:1], []).append(index)

    penalized_scores = scores[shortlist].astype(float)
    picked_in_series = np.zeros(len(shortlist))
    picks = []
    for rank in range(1, min(k, len(shortlist)) + 1):
        best = int(penalized_scores[: _count_contenders(rank)].argmax())
        picks.append((int(shortlist[best]), float(penalized_scores[best])))
        penalized_scores[best] = -np.inf
        key = keys[best]
        if set(key[:2]) <= query_words:
            continue
        siblings = [index for index in by_first_word[key[:1]] if is_same_series(key, keys[index])]
        steps = picked_in_series[siblings].clip(max=_MAX_PENALTY_STEPS)
        penalized_scores[siblings] -= SERIES_PENALTY * _PENALTY_GROWTH**steps
        picked_in_series[siblings] += 1
    return picks


def _count_contenders(rank: int) -> int:
    """Return how many of the best candidates compete for a place. It doesn't depend on k, so pages agree."""
    return 4 * max(rank, 10) + 20
