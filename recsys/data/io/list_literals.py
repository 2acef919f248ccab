"""Parses cells that a program wrote as lists: JSON, Python's literals, R's vectors and PostgreSQL's arrays."""

import codecs
import re

import polars as pl

from .item_columns import get_words

_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_STRINGS = rf"\s*(?:(?:u?{_STRING}|None|null|nan|NA)[\s,]*)*"
_STRING_LIST = rf"(?s)^(?:\[\s*u?['\"].*['\"]\s*\]|\[{_STRINGS}\]|\{{{_STRINGS}\}}|c?\({_STRINGS}\)|character\(0\))$"
_OBJECTS = rf"(?s)^(?:\[\s*)?\{{\s*u?{_STRING}\s*:.*\}}(?:\s*\])?$"
_BARE_LIST = r"^(?:\[[^\[\]{}]*\]|\{[^\[\]{}:]*\})$"
"""Matches a list whose values need no quotes, such as [Action, Drama] or {red,"light blue"}."""
_EMPTY_LIST = r"^(?:\[\s*\]|\{\s*\})$"
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})+|\\x[0-9a-fA-F]{2}|\\.")
_MIN_LITERAL_SHARE = 0.2
_MIN_BARE_SHARE = 0.8


def parse_list_literals(cells: pl.Series, sample: pl.Series) -> pl.Series | None:
    """Parse each cell into a list of texts. An object gives its name, and a cell that is no literal gives itself.

    Args:
        cells: A column of text.
        sample: Some of its filled cells, by which its form is decided.

    Returns:
        The lists, or None if the column doesn't hold literals, or holds objects that have no names.
    """
    if not sample.str.contains(r"^(?:[\[{(]|c\()").any():
        return None
    sample = sample.filter(~sample.str.contains(_EMPTY_LIST))
    objects = sample.filter(sample.str.contains(_OBJECTS))
    if len(objects) > _MIN_LITERAL_SHARE * len(sample):
        return _parse_objects(cells, objects)

    is_string_list = sample.str.contains(_STRING_LIST)
    bare = sample.filter(sample.str.contains(_BARE_LIST) & ~is_string_list)
    is_bracketed = len(bare) + is_string_list.sum() > _MIN_BARE_SHARE * len(sample)
    if is_bracketed and bare.str.contains(",", literal=True).any():
        inner = cells.str.replace(r"^[\[{](.*)[\]}]$", "$1")
        return _unquote(inner.str.extract_all(rf"{_STRING}|[^,\s][^,]*"))
    if is_string_list.sum() >= _MIN_LITERAL_SHARE * len(sample):
        return _keep_plain_cells(_unquote(cells.str.extract_all(_STRING)), cells, _STRING_LIST)
    return None


def _parse_objects(cells: pl.Series, objects: pl.Series) -> pl.Series | None:
    for key in get_words("lists", "name_keys"):
        prefix = rf"""['"](?i:{key})['"]\s*:\s*u?"""
        if objects.str.contains(prefix + _STRING).sum() > len(objects) / 2:
            names = cells.str.extract_all(prefix + _STRING).list.eval(pl.element().str.replace(prefix, ""))
            return _keep_plain_cells(_unquote(names), cells, r"^(?:\[\s*[{\]]|\{)")
    return None


def _keep_plain_cells(lists: pl.Series, cells: pl.Series, literal_pattern: str) -> pl.Series:
    """Put each cell that is no literal in a list of its own."""
    chosen = pl.when(cells.is_null() | cells.str.contains(literal_pattern)).then(lists).otherwise(pl.concat_list(cells))
    return pl.select(chosen.alias(cells.name)).to_series()


def _unquote(lists: pl.Series) -> pl.Series:
    is_quoted = pl.element().str.contains(rf"(?s)^{_STRING}$")
    lists = lists.list.eval(pl.when(is_quoted).then(pl.element().str.slice(1).str.head(-1)).otherwise(pl.element()))
    values = lists.explode().drop_nulls()
    escaped = values.filter(values.str.contains("\\", literal=True)).unique()
    if escaped.is_empty():
        return lists
    plain = pl.Series([_ESCAPE.sub(_decode_escape, value) for value in escaped])
    return lists.list.eval(pl.element().replace(escaped, plain))


def _decode_escape(escape: re.Match[str]) -> str:
    """Decode an escape of JSON or Python. JSON writes an emoji as two, which are halves in UTF-16."""
    if len(escape[0]) > 2:
        return codecs.decode(escape[0], "unicode_escape").encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    character = escape[0][1]
    if character in "nrt":
        return " "
    return character if character in "'\"\\/" else escape[0]
