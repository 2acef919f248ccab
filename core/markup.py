"""Text from web pages and spreadsheets, made plain."""

import html
import re

import polars as pl

_MARKUP = re.compile(
    r"<(script|style)\b.*?(</\1\s*>|\Z)|<!--.*?(-->|\Z)|</?[a-z][^<>]*>"
    r"|<[a-z]+ [\w-]+=[^<>]*\Z"  # a tag that was cut off
    r"|\x1b\[[\d;]*[a-z]",
    re.DOTALL | re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w+;")
_UNTIDY = r"<[a-zA-Z/!]|&#?\w+;|[\x00-\x1f\x7f-\x9f]|  |[^\S ]"
_LAYERS = 3
"""Scraped text is often escaped more than once."""


def strip_markup(text: str) -> str:
    """One line, with no markup and no control characters."""
    for _ in range(_LAYERS):
        # html.unescape alone would also take the "&not" of "R&notes" for an entity.
        text = _MARKUP.sub(" ", _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def strip_markup_column(cells: pl.Series) -> pl.Series:
    """The same for a column of trimmed cells. One that held only markup is null."""
    untidy = cells.str.contains(_UNTIDY).arg_true()
    if untidy.is_empty():
        return cells
    return cells.clone().scatter(
        untidy, pl.Series([strip_markup(cell) or None for cell in cells[untidy]], dtype=pl.String)
    )
