"""How likely one word is to be typed for another: the channel of a noisy-channel model (Kernighan et al., 1990)."""

import re
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_lowercase

from rapidfuzz.distance import OSA

SLIP_PROBABILITY = 1e-2
"""Of a word spelt as it sounds, or with a letter dropped, doubled or swapped."""
OTHER_EDIT_PROBABILITY = 5e-4
"""Of any other letter added or replaced."""
FIRST_LETTER_FACTOR = 0.05
"""People seldom get the first letter wrong, unless it sounds the same."""

_SOUND_RULES = [
    (re.compile(pattern), sound)
    for pattern, sound in [
        (r"^kn", "n"),
        (r"^wr", "r"),
        (r"^wh", "w"),
        (r"ph|(?<=e)v(?=e)", "f"),
        (r"ch(?=r|l)|ck|c(?![eiyh])|q", "k"),
        (r"c(?=[eiy])|z", "s"),
        (r"x", "ks"),
        (r"ight", "ite"),
        (r"ee|ea|ie$|ey$|y", "i"),
        (r"(.)\1", r"\1"),
    ]
]
_VOWELS = re.compile("[aeiou]+")
_MIN_LENGTH_FOR_UNCLEAR_VOWELS = 5


@lru_cache(maxsize=50_000)
def to_sound_key(word: str) -> str:
    """Return a key that is equal for words that sound alike: "steven" and "stephen", "night" and "knight"."""
    for pattern, sound in _SOUND_RULES:
        word = pattern.sub(sound, word)
    return word


def generate_slips(word: str) -> Iterator[str]:
    """Yield the word with a letter inserted, two letters swapped, or a doubled letter dropped, past the first."""
    for position in range(1, len(word) + 1):
        head = word[:position]
        tail = word[position:]
        yield from (head + letter + tail for letter in ascii_lowercase)
        if tail:
            yield head + tail[1:2] + tail[0] + tail[2:]
            if tail[0] == head[-1]:
                yield head + tail[1:]


def estimate_typo_probability(typed: str, meant: str) -> float:
    """Return roughly the probability that someone who means one word types the other."""
    edits = OSA.distance(typed, meant)
    if not edits:
        return 1.0
    if to_sound_key(typed) == to_sound_key(meant):
        return SLIP_PROBABILITY
    if _differs_in_vowels(typed, meant):
        return SLIP_PROBABILITY / edits**3
    # Swapping or dropping letters brings in no new one.
    has_new_letter = any(typed.count(letter) > meant.count(letter) for letter in typed)
    probability = (OTHER_EDIT_PROBABILITY if has_new_letter else SLIP_PROBABILITY) * SLIP_PROBABILITY ** (edits - 1)
    if typed[0] != meant[0]:
        probability *= FIRST_LETTER_FACTOR
    return probability


def _differs_in_vowels(typed: str, meant: str) -> bool:
    """Return whether two long words sound alike but for their vowels: "austin" and "austen", not "bad" and "bed"."""
    if min(len(typed), len(meant)) < _MIN_LENGTH_FOR_UNCLEAR_VOWELS:
        return False
    return _VOWELS.sub("a", to_sound_key(typed)) == _VOWELS.sub("a", to_sound_key(meant))
