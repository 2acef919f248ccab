"""Slips of the keys, and filler words."""

import numpy as np

NUM_TEXT_EDITS = 3
FILLER_WORDS = ("um", "well", "basically", "actually", "anyway", "honestly")


def add_text_noise(text: str, random: np.random.Generator) -> str:
    """With three changes. Each is a typo in another word of four letters or more, or else a filler word."""
    parts = text.split()
    long = [at for at, part in enumerate(parts) if len(part) > 3 and part.isalpha()]
    typos = random.permutation(long)[: random.binomial(NUM_TEXT_EDITS, 2 / 3)].tolist()
    for at in typos:
        parts[at] = _mistyped(parts[at], random)
    for _ in range(NUM_TEXT_EDITS - len(typos)):
        parts.insert(random.integers(len(parts) + 1), str(random.choice(FILLER_WORDS)))
    return " ".join(parts)


def _mistyped(word: str, random: np.random.Generator) -> str:
    """A letter after the first is dropped, doubled, or swapped with the next."""
    at = int(random.integers(1, len(word) - 1))
    start, letter, following, rest = word[:at], word[at], word[at + 1], word[at + 2 :]
    slips = [start + middle + rest for middle in (following, 2 * letter + following, following + letter)]
    return str(random.choice([slip for slip in slips if slip != word]))
