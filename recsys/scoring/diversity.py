"""Keeping one series from filling a list."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..text.titles import title_key_from_words, to_main_title
from ..text.tokens import STOP_WORDS, singularize, split_words

SERIES_PENALTY = 0.06
"""What an item loses for the first one of its series above it. Each further one costs three times the last."""


@lru_cache(maxsize=50_000)
def series_key(title: str) -> tuple[str, ...]:
    """A title's words up to its subtitle or number: "Rocky II" and "Rocky" are both ("rocky",)."""
    head = re.split(r":| - | and the ", to_main_title(title), maxsplit=1, flags=re.IGNORECASE)[0]
    parts = [singularize(word) for word in title_key_from_words(split_words(head)).split()]
    return tuple(parts[: next((at for at in range(1, len(parts)) if parts[at].isdigit()), len(parts))])


def is_same_series(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """One title starts the other ("Batman", "Batman Returns"), or both start with the same two telling words."""
    shared = next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))
    telling = len(set(a[:shared]) - STOP_WORDS)
    return telling >= 2 or (telling == 1 and shared == min(len(a), len(b)))


def diversify_top_k(titles: Sequence[str], scores: np.ndarray, k: int, wanted: str = "") -> list[tuple[int, float]]:
    """The best k positions and their scores, which stay in descending order. A series that `wanted` names is spared."""
    asked = {singularize(word) for word in split_words(wanted)}
    left = np.argsort(-scores, kind="stable")[: 4 * k + 20]
    series = [series_key(titles[position]) for position in left]
    by_first_word: dict[tuple[str, ...], list[int]] = {}
    for at, own in enumerate(series):
        by_first_word.setdefault(own[:1], []).append(at)
    current, above = scores[left].astype(float), np.zeros(len(left))
    picked = []
    for _ in range(min(k, len(left))):
        top = int(current.argmax())
        picked.append((int(left[top]), float(current[top])))
        current[top] = -np.inf
        if not set(series[top][:2]) <= asked:
            kin = [at for at in by_first_word[series[top][:1]] if is_same_series(series[top], series[at])]
            current[kin] -= SERIES_PENALTY * 3 ** above[kin].clip(max=3)
            above[kin] += 1
    return picked
