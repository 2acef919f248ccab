"""The pattern tables of acts.toml and remarks.toml, and the functions that match clauses against them."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ..text.tokens import fold_text

MAX_CLAUSE_LENGTH = 160
"""A clause with more characters is a description, and is not matched against the patterns."""
PatternTable = Mapping[str, re.Pattern[str]]


class ClauseMatch(NamedTuple):
    """The name of the pattern that matched a clause, and its match in the normalised clause."""

    name: str
    match: re.Match[str]


def _load_tables() -> dict[str, dict[str, str]]:
    """Read the tables of both files. Line breaks within an entry are only layout."""
    tables = {}
    for file_name in ("acts.toml", "remarks.toml"):
        text = Path(__file__).with_name(file_name).read_text(encoding="utf-8")
        for table, entries in tomllib.loads(text).items():
            tables[table] = {name: entry.replace("\n", "") for name, entry in entries.items()}
    return tables


_TABLES = _load_tables()
PATTERN_FRAGMENTS = _TABLES.pop("parts")
OPPOSITES = _TABLES.pop("opposites")
DIALOGUE_WORDS = {name: frozenset(entry.replace(",", " ").split()) for name, entry in _TABLES.pop("words").items()}
PATTERN_TABLES: dict[str, PatternTable] = {
    table: {name: re.compile(entry.format(**PATTERN_FRAGMENTS)) for name, entry in entries.items()}
    for table, entries in _TABLES.items()
}
_OPENING_FILLER = re.compile(f"^(?:{PATTERN_FRAGMENTS['opening']}) ")
_CLOSING_FILLER = re.compile(f" (?:{PATTERN_FRAGMENTS['closing']})$")
_SHORTHAND = {
    "u": "you",
    "ur": "your",
    "thx": "thanks",
    "alot": "a lot",
    "fav": "favorite",
    "fave": "favorite",
    "favs": "favorites",
    "favourite": "favorite",
    "favourites": "favorites",
    "gonna": "going to",
}


def normalize_clause(text: str) -> str:
    """Return the text in lower case, with no apostrophes or punctuation, and its shorthand spelt out."""
    words = re.findall(r"[@$€£]?\w+(?:[.,]\d+)*|[@$€£]", fold_text(text))
    return " ".join(_SHORTHAND.get(word, word) for word in words)


def match_clause(table: str, clause: str) -> ClauseMatch | None:
    """Return the first pattern of the named table that matches the whole clause, or None.

    Opening and closing fillers ("well", "please") are stripped only as far as a match needs.
    """
    if len(clause) > MAX_CLAUSE_LENGTH:
        return None
    for variant in _strip_fillers_stepwise(normalize_clause(clause)):
        for name, pattern in PATTERN_TABLES[table].items():
            if match := pattern.fullmatch(variant):
                return ClauseMatch(name, match)
    return None


def search_patterns(table: str, text: str) -> list[str]:
    """Return the names of the table's patterns that occur in the text, with or without its opening fillers."""
    text = normalize_clause(text)
    variants = {text, strip_opening_words(text)}
    patterns = PATTERN_TABLES[table]
    return [name for name, pattern in patterns.items() if any(map(pattern.search, variants))]


def strip_opening_words(text: str) -> str:
    """Return a normalised text without its opening fillers."""
    while _OPENING_FILLER.match(text):
        text = _OPENING_FILLER.sub("", text)
    return text


def _strip_fillers_stepwise(clause: str) -> Iterator[str]:
    """Yield the clause with ever fewer closing fillers, and then likewise with one opening filler less."""
    while True:
        variant = clause
        yield variant
        while _CLOSING_FILLER.search(variant):
            variant = _CLOSING_FILLER.sub("", variant)
            yield variant
        if not _OPENING_FILLER.match(clause):
            return
        clause = _OPENING_FILLER.sub("", clause)
