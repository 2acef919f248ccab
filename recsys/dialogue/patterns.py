"""The tables of acts.toml and remarks.toml, compiled, and how a clause is held against them."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..text.tokens import fold_text

MAX_CLAUSE_LENGTH = 160
"""A longer one is a description, and is not held against the patterns."""
PatternTable = Mapping[str, re.Pattern[str]]
_FILE = {
    table: {name: entry.replace("\n", "") for name, entry in entries.items()}
    for file in ("acts.toml", "remarks.toml")
    for table, entries in tomllib.loads(Path(__file__).with_name(file).read_text(encoding="utf-8")).items()
}
PATTERN_FRAGMENTS, OPPOSITES = _FILE.pop("parts"), _FILE.pop("opposites")
DIALOGUE_WORDS = {name: frozenset(entry.replace(",", " ").split()) for name, entry in _FILE.pop("words").items()}
PATTERN_TABLES: dict[str, PatternTable] = {
    table: {name: re.compile(entry.format(**PATTERN_FRAGMENTS)) for name, entry in entries.items()}
    for table, entries in _FILE.items()
}
_OPENING, _CLOSING = (
    re.compile(f"^(?:{PATTERN_FRAGMENTS['opening']}) "),
    re.compile(f" (?:{PATTERN_FRAGMENTS['closing']})$"),
)
_SHORTHAND = {"u": "you", "ur": "your", "thx": "thanks", "alot": "a lot", "fav": "favorite", "fave": "favorite"}
_SHORTHAND |= {"favs": "favorites", "favourite": "favorite", "favourites": "favorites", "gonna": "going to"}


def normalize_clause(text: str) -> str:
    """In lower case, with no apostrophes or marks."""
    found = re.findall(r"[@$€£]?\w+(?:[.,]\d+)*|[@$€£]", fold_text(text))
    return " ".join(_SHORTHAND.get(word, word) for word in found)


def match_clause(table: str, clause: str) -> tuple[str, re.Match[str]] | None:
    """The first entry that matches all of the clause, with as many of its opening and closing words as it can."""
    forms = _forms(normalize_clause(clause)) if len(clause) <= MAX_CLAUSE_LENGTH else ()
    entries = PATTERN_TABLES[table].items()
    return next(((name, found) for form in forms for name, entry in entries if (found := entry.fullmatch(form))), None)


def search_patterns(table: str, text: str) -> list[str]:
    """The entries that match a part of the text, with or without its opening words."""
    forms = {(text := normalize_clause(text)), strip_opening_words(text)}
    return [name for name, entry in PATTERN_TABLES[table].items() if any(map(entry.search, forms))]


def strip_opening_words(text: str) -> str:
    """A plain text less its opening words."""
    while (shorter := _OPENING.sub("", text)) != text:
        text = shorter
    return text


def _forms(clause: str) -> Iterator[str]:
    while True:
        yield (form := clause)
        while (shorter := _CLOSING.sub("", form)) != form:
            yield (form := shorter)
        if (shorter := _OPENING.sub("", clause)) == clause:
            return
        clause = shorter
