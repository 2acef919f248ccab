"""The tables of `lexicon.toml` and `measures.toml`, keyed by tuples of words.

The comments in those files say what each table is for.
"""

import tomllib
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeVar

from ..text.tokens import is_alphabetic, singularize, split_words

T = TypeVar("T")
WordKey = tuple[str, ...]
MAX_ENTRY_WORDS = 7


class Unit(NamedTuple):
    """A unit of measurement, such as Unit("weight", 1000, "kg")."""

    dimension: str
    size: float
    """Its size relative to the other units of its dimension."""
    name: str


def to_word_key(text: str) -> WordKey:
    """Return the words of a text in the singular: "Running Shoes" gives ("running", "shoe")."""
    return tuple(singularize(word) for word in split_words(text))


def load_toml(name: str) -> dict[str, Any]:
    """Read one of the grammar's tables, by its file's name."""
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


_ENGLISH = load_toml("lexicon.toml")
_MEASURES = load_toml("measures.toml")
_SECTIONS = _ENGLISH | _MEASURES | {"sets": _ENGLISH["sets"] | _MEASURES["sets"]}


def _expand_entries(entries: str) -> list[WordKey]:
    """Return a key for each wording: "no, free of/from" has "no", "free of" and "free from"."""
    keys: list[WordKey] = []
    for entry in entries.split(","):
        if entry:
            keys += product(*(choices.split("/") for choices in entry.split()))
    return keys


def _build_table(section: str) -> dict[WordKey, str]:
    """Map each wording in a section to the name that it is listed under."""
    table = {}
    for name, entries in _SECTIONS[section].items():
        for key in _expand_entries(entries):
            table[key] = name
    return table


def _build_word_set(entries: str) -> frozenset[str]:
    return frozenset(key[0] for key in _expand_entries(entries))


def _build_units() -> dict[WordKey, list[Unit]]:
    units: dict[WordKey, list[Unit]] = {}
    for dimension, entry in _SECTIONS["dimensions"].items():
        for spellings, size in entry.get("units", {}).items():
            unit = Unit(dimension, size, name=spellings.split(",")[0])
            for key in _expand_entries(spellings):
                units.setdefault(tuple(map(singularize, key)), []).append(unit)
    return units


CUES = _build_table("cues")
COMPARATORS = _build_table("comparators")
TRAILING_COMPARATORS = _build_table("trailing_comparators")
MARGINS = _build_table("margins")
SORT_WORDS = _build_table("leanings")
MEASURED_SORT_WORDS = _build_table("measured_leanings")
DEGREE_WORDS = _build_table("degrees")
SORT_DIRECTIONS = _build_table("sort_directions")
SORT_KEYS = {tuple(map(singularize, key)): name for key, name in _build_table("sort_keys").items()}
UNCHECKED_ASPECTS = _build_table("aspects")
EVENTS = _build_table("events")
MONTHS = {key: int(number) for key, number in _build_table("months").items()}
STOCK_PHRASES = _build_table("stock")
LANGUAGE_CODES = {name: _build_word_set(codes) for name, codes in _SECTIONS["languages"].items()}
SYNONYMS = [
    (_expand_entries(value_names), _expand_entries(synonyms)) for value_names, synonyms in _SECTIONS["synonyms"].items()
]
"""For each group, the names that a catalogue may have for a value, and other words for it."""
IDIOMS = {
    tuple(map(singularize, key)): "word"
    for _, synonyms in SYNONYMS
    for key in synonyms
    if key[-1] in ("story", "flick")
}
"""What to search for whole where a catalogue has no such value: "a love story" has only cue words."""
MOODS = [[_expand_entries(mood.get(part, "")) for part in ("words", "for", "against")] for mood in _SECTIONS["moods"]]
"""For each mood, its words, the values that it hints at, and those that it hints away from."""
COMPOUND_VALUES = {key: parts for entries, parts in _SECTIONS["blends"].items() for key in _expand_entries(entries)}
DIMENSION_WORDS = {name: frozenset(to_word_key(entry["columns"])) for name, entry in _SECTIONS["dimensions"].items()}
"""For each dimension, the words of a column's name that tell it: "runtime" for duration."""
DEFAULT_COMPARATORS: dict[str, str] = {
    name: entry["alone"] for name, entry in _SECTIONS["dimensions"].items() if "alone" in entry
}
"""What an amount with no comparator asks for, by dimension: "max" for a price."""
UNITS = _build_units()
"""The units that a word in the singular can be. "pound" is both a price and a weight."""
DEFAULT_UNITS = {singularize(key[0]): UNITS[(unit,)][0] for key, unit in _build_table("usual_units").items()}
"""The unit of a column whose name has this word and no unit: minutes for "runtime"."""
COLUMN_SYNONYMS = {word: frozenset(to_word_key(synonyms)) for word, synonyms in _SECTIONS["column_words"].items()}
WORD_SETS = SimpleNamespace(**{name: _build_word_set(entries) for name, entries in _SECTIONS["sets"].items()})
"""The [sets] of both files, each a frozenset of single words."""
_WORDINGS = [*CUES, *COMPARATORS, *SORT_WORDS, *MEASURED_SORT_WORDS, *SORT_DIRECTIONS, *UNITS, *COMPOUND_VALUES]
_WORDINGS += [key for _, synonyms in SYNONYMS for key in synonyms] + [key for mood in MOODS for key in mood[0]]
KEYWORDS = frozenset(key[0] for key in _WORDINGS if len(key) == 1)
"""The words that mean something to the grammar by themselves."""


def match_longest(table: Mapping[WordKey, T], words: Sequence[str], start: int) -> tuple[T, int] | None:
    """Return the value of the longest entry that starts at `start`, and its end, or None."""
    for end in range(min(start + MAX_ENTRY_WORDS, len(words)), start, -1):
        value = table.get(tuple(words[start:end]))
        if value is not None:
            return value, end
    return None


def is_content_word(words: Sequence[str], position: int) -> bool:
    """Return whether the word at a position is alphabetic, and starts no cue or comparator."""
    if not (0 <= position < len(words) and is_alphabetic(words[position])):
        return False
    return not (match_longest(CUES, words, position) or match_longest(COMPARATORS, words, position))
