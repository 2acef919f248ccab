"""Resolving a message's references to the catalogue's columns."""

import re

from ..grammar.vocabulary import Vocabulary
from ..text.tokens import singularize, split_words
from .patterns import PATTERN_TABLES, normalize_clause, search_patterns

_FILLER_WORDS = ("the", "a", "my", "any", "limit", "filter", "requirement")
_PEOPLE_WORDS = ("actor", "actress", "people", "writer")


def find_named_columns(subject: str, vocabulary: Vocabulary) -> list[str]:
    """Return the columns that a phrase such as "the price" or "genre" stands for."""
    catalog = vocabulary.catalog
    words = [word for word in split_words(subject) if word not in _FILLER_WORDS]
    singulars = [singularize(word) for word in words]
    columns = []
    if singulars:
        columns += [name for name in catalog.column_types if _split_column_name(name).issuperset(singulars)]
    if len(singulars) == 1 and singulars[0] in _PEOPLE_WORDS:
        columns += catalog.people_columns
    phrase = " ".join(words)
    dimensions = {name for name, pattern in PATTERN_TABLES["dimensions"].items() if pattern.fullmatch(phrase)}
    columns += [column.name for column in vocabulary.numeric_columns if column.dimensions & dimensions]
    return columns


def find_asked_columns(clause: str, vocabulary: Vocabulary) -> list[str] | None:
    """Return the columns that answer a question such as "who directed it?".

    The result is None if the question asks for no column, and empty if the catalogue lacks that column.
    """
    text = normalize_clause(clause)
    roles = {role for entry in search_patterns("roles", text) for role in entry.split()}
    dimensions = [
        name for name, pattern in PATTERN_TABLES["dimensions"].items() if re.search(rf"\b(?:{pattern.pattern})\b", text)
    ]
    words = roles | set(map(singularize, text.split()))
    columns = [
        name for name in vocabulary.catalog.column_types if _split_column_name(name) <= words and name != "title"
    ]
    for dimension in dimensions:
        if column := vocabulary.numeric_columns.find_primary(dimension):
            columns.append(column.name)
    if not (columns or roles or dimensions):
        return None
    return list(dict.fromkeys(columns))


def _split_column_name(name: str) -> set[str]:
    return set(map(singularize, split_words(name)))
