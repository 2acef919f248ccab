"""The columns that a message speaks of."""

import re

from ..grammar.vocabulary import Vocabulary
from ..text.tokens import singularize, split_words
from .patterns import PATTERN_TABLES, normalize_clause, search_patterns


def find_named_columns(subject: str, vocabulary: Vocabulary) -> list[str]:
    """Those that "the price" or "genre" stands for."""
    said = [
        word for word in split_words(subject) if word not in ("the", "a", "my", "any", "limit", "filter", "requirement")
    ]
    key = [singularize(word) for word in said]
    catalog = vocabulary.catalog
    found = [name for name in catalog.column_types if key and set(key) <= set(map(singularize, split_words(name)))]
    found += catalog.people_columns if key in (["actor"], ["actress"], ["people"], ["writer"]) else []
    dimensions = [name for name, called in PATTERN_TABLES["dimensions"].items() if called.fullmatch(" ".join(said))]
    return found + [measure.name for measure in vocabulary.numeric_columns if measure.dimensions & set(dimensions)]


def find_asked_columns(clause: str, vocabulary: Vocabulary) -> list[str] | None:
    """Those that answer a question such as "who directed it?". None if it asks for no column, and empty if the
    catalogue lacks the one that it asks for."""
    catalog, text = vocabulary.catalog, normalize_clause(clause)
    roles = {role for entry in search_patterns("roles", text) for role in entry.split()}
    dimensions = [
        name for name, called in PATTERN_TABLES["dimensions"].items() if re.search(rf"\b(?:{called.pattern})\b", text)
    ]
    said = roles | set(map(singularize, text.split()))
    found = [
        name
        for name in catalog.column_types
        if said.issuperset(map(singularize, split_words(name))) and name != "title"
    ]
    found += [measure.name for name in dimensions if (measure := vocabulary.numeric_columns.find_primary(name))]
    return list(dict.fromkeys(found)) if found or roles or dimensions else None
