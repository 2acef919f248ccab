"""Typos and filler words."""

import numpy as np

NUM_TEXT_EDITS = 3
FILLER_WORDS = ("um", "well", "basically", "actually", "anyway", "honestly")
_TYPO_PROBABILITY = 2 / 3
_MIN_WORD_LENGTH = 4


def add_text_noise(text: str, rng: np.random.Generator) -> str:
    """Return the text with three edits. Each is a typo in another word of four letters or more, or a filler word."""
    words = text.split()
    long_words = [index for index, word in enumerate(words) if len(word) >= _MIN_WORD_LENGTH and word.isalpha()]
    shuffled = rng.permutation(long_words)
    mistyped = shuffled[: rng.binomial(NUM_TEXT_EDITS, _TYPO_PROBABILITY)].tolist()
    for index in mistyped:
        words[index] = _add_typo(words[index], rng)
    for _ in range(NUM_TEXT_EDITS - len(mistyped)):
        words.insert(rng.integers(len(words) + 1), str(rng.choice(FILLER_WORDS)))
    return " ".join(words)


def _add_typo(word: str, rng: np.random.Generator) -> str:
    """Drop a letter after the first, double it, or swap it with the next."""
    index = int(rng.integers(1, len(word) - 1))
    letter = word[index]
    following = word[index + 1]
    replacements = (following, letter + letter + following, following + letter)
    typos = [word[:index] + replacement + word[index + 2 :] for replacement in replacements]
    return str(rng.choice([typo for typo in typos if typo != word]))
