"""The tables of `lexicon.toml` and `measures.toml`, keyed by tuples of words."""

import tomllib
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple, TypeVar

from ..text.tokens import singularize, split_words

T = TypeVar("T")
WordKey = tuple[str, ...]
MAX_ENTRY_WORDS = 7

_ENGLISH, _MEASURES = (
    tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("lexicon.toml", "measures.toml")
)
_FILE = _ENGLISH | _MEASURES | {"sets": _ENGLISH["sets"] | _MEASURES["sets"]}


class Unit(NamedTuple):
    dimension: str
    size: float
    name: str


def to_word_key(text: str) -> WordKey:
    return tuple(singularize(word) for word in split_words(text))


def _keys(entries: str) -> list[WordKey]:
    return [key for entry in entries.split(",") if entry for key in product(*(w.split("/") for w in entry.split()))]


def _table(section: str) -> dict[WordKey, str]:
    return {key: name for name, entries in _FILE[section].items() for key in _keys(entries)}


def _words(entries: str) -> frozenset[str]:
    return frozenset(key[0] for key in _keys(entries))


def _units() -> dict[WordKey, list[Unit]]:
    found: dict[WordKey, list[Unit]] = {}
    for dimension, entry in _FILE["dimensions"].items():
        for spellings, size in entry.get("units", {}).items():
            for key in _keys(spellings):
                found.setdefault(tuple(map(singularize, key)), []).append(
                    Unit(dimension, size, spellings.split(",")[0])
                )
    return found


CUES = _table("cues")
COMPARATORS = _table("comparators")
TRAILING_COMPARATORS = _table("trailing_comparators")
SORT_WORDS = _table("leanings")
MEASURED_SORT_WORDS = _table("measured_leanings")
DEGREE_WORDS = _table("degrees")
UNCHECKED_ASPECTS = _table("aspects")
STOCK_PHRASES = _table("stock")
SIZE_ALIASES = _table("sizes")
LANGUAGE_CODES = {name: _words(codes) for name, codes in _FILE["languages"].items()}
SYNONYMS = [(_keys(values), _keys(asking)) for values, asking in _FILE["synonyms"].items()]
IDIOMS = {
    tuple(map(singularize, key)): "word" for _, asking in SYNONYMS for key in asking if key[-1] in ("story", "flick")
}
"""What to search for whole, where a catalogue has no such value: "a love story" has only cue words."""
MOODS = [[_keys(mood.get(part, "")) for part in ("words", "for", "against")] for mood in _FILE["moods"]]
COMPOUND_VALUES = {key: parts for entries, parts in _FILE["blends"].items() for key in _keys(entries)}
DIMENSION_WORDS = {name: frozenset(to_word_key(entry["columns"])) for name, entry in _FILE["dimensions"].items()}
DEFAULT_COMPARATORS: dict[str, str] = {
    name: entry["alone"] for name, entry in _FILE["dimensions"].items() if "alone" in entry
}
UNITS = _units()
"""By their singular. A pound is two units."""
DEFAULT_UNITS = {singularize(key[0]): UNITS[(unit,)][0] for key, unit in _table("usual_units").items()}
COLUMN_SYNONYMS = {word: frozenset(to_word_key(others)) for word, others in _FILE["column_words"].items()}
WORD_SETS = SimpleNamespace(**{name: _words(entries) for name, entries in _FILE["sets"].items()})


def match_longest(table: Mapping[WordKey, T], words: Sequence[str], at: int) -> tuple[T, int] | None:
    """The longest entry that starts at a position, and where it ends."""
    for end in range(min(at + MAX_ENTRY_WORDS, len(words)), at, -1):
        if (found := table.get(tuple(words[at:end]))) is not None:
            return found, end
    return None


def is_content_word(words: Sequence[str], at: int) -> bool:
    """Whether the word at a position is one that the grammar has no use for."""
    if not (0 <= at < len(words) and words[at].isalpha()):
        return False
    return not (match_longest(CUES, words, at) or match_longest(COMPARATORS, words, at))
