"""The tables of `lexicon.toml` and `measures.toml`, keyed by tuples of words."""

import tomllib
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple, TypeVar

from ..text.tokens import singular, words

T = TypeVar("T")
Key = tuple[str, ...]
LONGEST = 7

_ENGLISH, _MEASURES = (
    tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("lexicon.toml", "measures.toml")
)
_FILE = _ENGLISH | _MEASURES | {"sets": _ENGLISH["sets"] | _MEASURES["sets"]}


class Unit(NamedTuple):
    dimension: str
    size: float
    name: str


def key_of(text: str) -> Key:
    return tuple(singular(word) for word in words(text))


def _keys(entries: str) -> list[Key]:
    return [key for entry in entries.split(",") if entry for key in product(*(w.split("/") for w in entry.split()))]


def _table(section: str) -> dict[Key, str]:
    return {key: name for name, entries in _FILE[section].items() for key in _keys(entries)}


def _words(entries: str) -> frozenset[str]:
    return frozenset(key[0] for key in _keys(entries))


def _units() -> dict[Key, list[Unit]]:
    found: dict[Key, list[Unit]] = {}
    for dimension, entry in _FILE["dimensions"].items():
        for spellings, size in entry.get("units", {}).items():
            for key in _keys(spellings):
                found.setdefault(tuple(map(singular, key)), []).append(Unit(dimension, size, spellings.split(",")[0]))
    return found


CUES = _table("cues")
COMPARATORS = _table("comparators")
TRAILING_COMPARATORS = _table("trailing_comparators")
LEANINGS = _table("leanings")
MEASURED_LEANINGS = _table("measured_leanings")
DEGREES = _table("degrees")
ASPECTS = _table("aspects")
STOCK = _table("stock")
SIZES = _table("sizes")
LANGUAGES = {name: _words(codes) for name, codes in _FILE["languages"].items()}
SYNONYMS = [(_keys(values), _keys(asking)) for values, asking in _FILE["synonyms"].items()]
IDIOMS = {
    tuple(map(singular, key)): "word" for _, asking in SYNONYMS for key in asking if key[-1] in ("story", "flick")
}
"""What to search for whole, where a catalogue has no such value: "a love story" has only cue words."""
MOODS = [[_keys(mood.get(part, "")) for part in ("words", "for", "against")] for mood in _FILE["moods"]]
BLENDS = {key: parts for entries, parts in _FILE["blends"].items() for key in _keys(entries)}
DIMENSIONS = {name: frozenset(key_of(entry["columns"])) for name, entry in _FILE["dimensions"].items()}
ALONE: dict[str, str] = {name: entry["alone"] for name, entry in _FILE["dimensions"].items() if "alone" in entry}
UNITS = _units()
"""By their singular. A pound is two units."""
USUAL_UNITS = {singular(key[0]): UNITS[(unit,)][0] for key, unit in _table("usual_units").items()}
COLUMN_WORDS = {word: frozenset(key_of(others)) for word, others in _FILE["column_words"].items()}
SETS = SimpleNamespace(**{name: _words(entries) for name, entries in _FILE["sets"].items()})


def longest(table: Mapping[Key, T], words: Sequence[str], at: int) -> tuple[T, int] | None:
    """The longest entry that starts at a position, and where it ends."""
    for end in range(min(at + LONGEST, len(words)), at, -1):
        if (found := table.get(tuple(words[at:end]))) is not None:
            return found, end
    return None


def is_content(words: Sequence[str], at: int) -> bool:
    """Whether the word at a position is one that the grammar has no use for."""
    if not (0 <= at < len(words) and words[at].isalpha()):
        return False
    return not (longest(CUES, words, at) or longest(COMPARATORS, words, at))
