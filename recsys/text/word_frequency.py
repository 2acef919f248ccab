"""How common an English word is, by wordfreq's tables."""

import math
from functools import cache


def is_common_word(word: str) -> bool:
    """Whether the word is met about once in 100,000 or more, like "cruise" or "stone" and unlike "Eastwood"."""
    return _frequencies().get(word, 0) >= 1e-5


def word_rarity(word: str) -> float:
    """0 for "the", about 1 for "heat", 2 for "shutter" and 3 for what is hardly ever written."""
    return min(max(-math.log10(_frequencies().get(word, 1e-8)) - 3.2, 0) * 0.8, 3)


def is_known_word(word: str) -> bool:
    """Whether the word is met too often to be a slip of the keys."""
    return _frequencies().get(word, 0) >= 2e-7


@cache
def _frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict("en")
