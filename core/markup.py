"""Stripping HTML, entities and control characters from the text of web pages and spreadsheets."""

import html
import re

import polars as pl

_MARKUP = re.compile(
    r"<(script|style)\b.*?(</\1\s*>|\Z)"
    r"|<!--.*?(-->|\Z)"
    r"|</?[a-z][^<>]*>"
    r"|<[a-z]+ [\w-]+=[^<>]*\Z"  # a tag that was cut off
    r"|\x1b\[[\d;]*[a-z]",  # a terminal's escape sequence
    re.DOTALL | re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w+;")
_NEEDS_STRIPPING = r"<[a-zA-Z/!]|&#?\w+;|[\x00-\x1f\x7f-\x9f]|  |[^\S ]"
"""Finds the cells with a tag, an entity, a control character or irregular white space."""
_UNESCAPE_PASSES = 3
"""Scraped text is often escaped more than once."""


def strip_markup(text: str) -> str:
    """Return the text as one line, with no markup and no control characters."""
    for _ in range(_UNESCAPE_PASSES):
        # html.unescape alone would also take the "&not" of "R&notes" for an entity.
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
        text = _MARKUP.sub(" ", text)
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
    return " ".join(text.split())


def strip_markup_column(cells: pl.Series) -> pl.Series:
    """Apply `strip_markup` to a column of trimmed cells. A cell with only markup becomes null."""
    indices = cells.str.contains(_NEEDS_STRIPPING).arg_true()
    if indices.is_empty():
        return cells
    stripped = [strip_markup(cell) or None for cell in cells[indices]]
    return cells.clone().scatter(indices, pl.Series(stripped, dtype=pl.String))
