"""How common an English word is, by wordfreq's tables."""

import math
from functools import cache


def get_word_frequency(word: str) -> float:
    """Return the word's share of English text, or 1e-9 if the tables lack it."""
    return _load_frequencies().get(word, 1e-9)


def is_common_word(word: str) -> bool:
    """Return whether the word occurs at least once in 100,000, like "stone" and unlike "eastwood"."""
    return _load_frequencies().get(word, 0) >= 1e-5


def word_rarity(word: str) -> float:
    """Return 0 for "the", about 1 for "heat", 2 for "shutter" and 3 for what is hardly ever written."""
    surprisal = -math.log10(_load_frequencies().get(word, 1e-8))
    return min(max(surprisal - 3.2, 0) * 0.8, 3)


def is_known_word(word: str) -> bool:
    """Return whether the word occurs too often to be a typo."""
    return _load_frequencies().get(word, 0) >= 2e-7


def zipf_frequency(word: str, language: str) -> float:
    """Return log10 of a word's uses in a billion. wordfreq is imported here, since that takes a quarter of a second."""
    import wordfreq

    return wordfreq.zipf_frequency(word, language)


@cache
def _load_frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict("en")
