"""Loads `item_columns.toml`, the column names and values by which shops and catalogues say what a cell means."""

import tomllib
from pathlib import Path

_TABLES = tomllib.loads(Path(__file__).with_name("item_columns.toml").read_text(encoding="utf-8"))


def get_text(table: str, key: str) -> str:
    """Return an entry of `item_columns.toml` as it is written."""
    return _TABLES[table][key]


def get_words(table: str, key: str) -> tuple[str, ...]:
    """Return the words of an entry of `item_columns.toml`, in their order."""
    return tuple(get_text(table, key).split())


def has_word(column: str, words: tuple[str, ...]) -> bool:
    """Return whether a normalised column name has one of the words."""
    return any(word in words for word in column.split("_"))
