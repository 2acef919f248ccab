"""The tables of `lexicon.toml`, keyed by tuples of words."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import TypeVar

T = TypeVar("T")
Key = tuple[str, ...]
LONGEST = 7

_FILE = tomllib.loads(Path(__file__).with_name("lexicon.toml").read_text(encoding="utf-8"))


def _keys(entries: str) -> list[Key]:
    return [key for entry in entries.split(",") if entry for key in product(*(w.split("/") for w in entry.split()))]


def _table(section: str) -> dict[Key, str]:
    return {key: name for name, entries in _FILE[section].items() for key in _keys(entries)}


def _words(entries: str) -> frozenset[str]:
    return frozenset(key[0] for key in _keys(entries))


CUES = _table("cues")
COMPARATORS = _table("comparators")
TRAILING_COMPARATORS = _table("trailing_comparators")
LEANINGS = _table("leanings")
ASPECTS = _table("aspects")
SPELLINGS = {key[0]: word for key, word in _table("spellings").items()}
SYNONYMS = [(_keys(values), _keys(asking)) for values, asking in _FILE["synonyms"].items()]
MOODS = [[_keys(mood.get(part, "")) for part in ("words", "for", "against")] for mood in _FILE["moods"]]
BLENDS = {key: parts for entries, parts in _FILE["blends"].items() for key in _keys(entries)}
DIMENSIONS = {name: _words(entry["columns"]) for name, entry in _FILE["dimensions"].items()}
UNITS: dict[str, tuple[str, float]] = {
    unit: (name, size)
    for name, entry in _FILE["dimensions"].items()
    for units, size in entry.get("units", {}).items()
    for unit in _words(units)
}
SETS = SimpleNamespace(**{name: _words(entries) for name, entries in _FILE["sets"].items()})


def longest(table: Mapping[Key, T], words: Sequence[str], at: int) -> tuple[T, int] | None:
    """The longest entry that starts at a position, and where it ends."""
    for end in range(min(at + LONGEST, len(words)), at, -1):
        if (found := table.get(tuple(words[at:end]))) is not None:
            return found, end
    return None


def is_content(words: Sequence[str], at: int) -> bool:
    """Whether the word at a position is one that the grammar has no use for."""
    return at < len(words) and words[at].isalpha() and not (longest(CUES, words, at) or longest(COMPARATORS, words, at))


def is_common(word: str) -> bool:
    """Whether the word is met about once in 100,000 or more, like "cruise" or "stone" and unlike "Eastwood"."""
    return _frequencies().get(word, 0) >= 1e-5


def rarity(word: str) -> float:
    """0 for "the", about 1 for "heat", 2 for "shutter" and 3 for what is hardly ever written."""
    return min(max(-math.log10(_frequencies().get(word, 1e-8)) - 3.2, 0) * 0.8, 3)


def is_known(word: str) -> bool:
    """Whether the word is met too often to be a slip of the keys."""
    return _frequencies().get(word, 0) >= 2e-7


@cache
def _frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict("en")
