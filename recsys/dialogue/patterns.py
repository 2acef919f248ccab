"""The tables of acts.toml and remarks.toml, compiled, and how a clause is held against them."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path

from ..text.tokens import fold

LONGEST_CLAUSE = 160
"""A longer one is a description, and is not held against the patterns."""
Table = Mapping[str, re.Pattern[str]]
_FILE = {
    table: {name: entry.replace("\n", "") for name, entry in entries.items()}
    for file in ("acts.toml", "remarks.toml")
    for table, entries in tomllib.loads(Path(__file__).with_name(file).read_text(encoding="utf-8")).items()
}
PARTS, OPPOSITES = _FILE.pop("parts"), _FILE.pop("opposites")
WORDS = {name: frozenset(entry.replace(",", " ").split()) for name, entry in _FILE.pop("words").items()}
TABLES: dict[str, Table] = {
    table: {name: re.compile(entry.format(**PARTS)) for name, entry in entries.items()}
    for table, entries in _FILE.items()
}
_OPENING, _CLOSING = re.compile(f"^(?:{PARTS['opening']}) "), re.compile(f" (?:{PARTS['closing']})$")
_SHORTHAND = {"u": "you", "ur": "your", "thx": "thanks", "alot": "a lot", "fav": "favorite", "fave": "favorite"}
_SHORTHAND |= {"favs": "favorites", "favourite": "favorite", "favourites": "favorites", "gonna": "going to"}


def plain(text: str) -> str:
    """In lower case, with no apostrophes or marks."""
    found = re.findall(r"[@$€£]?\w+(?:[.,]\d+)*|[@$€£]", fold(text))
    return " ".join(_SHORTHAND.get(word, word) for word in found)


def whole(table: str, clause: str) -> tuple[str, re.Match[str]] | None:
    """The first entry that matches all of the clause, with as many of its opening and closing words as it can."""
    forms = _forms(plain(clause)) if len(clause) <= LONGEST_CLAUSE else ()
    entries = TABLES[table].items()
    return next(((name, found) for form in forms for name, entry in entries if (found := entry.fullmatch(form))), None)


def anywhere(table: str, text: str) -> list[str]:
    """The entries that match a part of the text, with or without its opening words."""
    forms = {(text := plain(text)), opened(text)}
    return [name for name, entry in TABLES[table].items() if any(map(entry.search, forms))]


def opened(text: str) -> str:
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
