"""The columns that a message speaks of."""

import re

from ..grammar.vocabulary import Vocabulary
from ..text.tokens import singular, words
from .patterns import TABLES, anywhere, plain


def columns_named(subject: str, vocabulary: Vocabulary) -> list[str]:
    """Those that "the price" or "genre" stands for."""
    said = [word for word in words(subject) if word not in ("the", "a", "my", "any", "limit", "filter", "requirement")]
    key = [singular(word) for word in said]
    catalog = vocabulary.catalog
    found = [name for name in catalog.kinds if key and set(key) <= set(map(singular, words(name)))]
    found += catalog.people if key in (["actor"], ["actress"], ["people"], ["writer"]) else []
    dimensions = [name for name, called in TABLES["dimensions"].items() if called.fullmatch(" ".join(said))]
    return found + [measure.name for measure in vocabulary.measures if measure.dimensions & set(dimensions)]


def columns_asked(clause: str, vocabulary: Vocabulary) -> list[str] | None:
    """Those that answer a question such as "who directed it?". None if it asks for no column, and empty if the
    catalogue lacks the one that it asks for."""
    catalog, text = vocabulary.catalog, plain(clause)
    roles = {role for entry in anywhere("roles", text) for role in entry.split()}
    dimensions = [
        name for name, called in TABLES["dimensions"].items() if re.search(rf"\b(?:{called.pattern})\b", text)
    ]
    said = roles | set(map(singular, text.split()))
    found = [name for name in catalog.kinds if said.issuperset(map(singular, words(name))) and name != "title"]
    found += [measure.name for name in dimensions if (measure := vocabulary.measures.main(name))]
    return list(dict.fromkeys(found)) if found or roles or dimensions else None
