"""Finds the rows that an items file marks as hidden, unpublished or archived."""

from collections.abc import Container

import polars as pl

from ...text.column_names import find_column, normalize_column_name
from .item_columns import get_words
from .table import Table

HIDDEN = "#hidden"
"""The column that says whether a row is hidden. It is null where the row doesn't say."""
_YES = get_words("visibility", "yes_values")
_NO = get_words("visibility", "no_values")
_SHOWN_STATES = get_words("visibility", "shown_states")
_HIDDEN_STATES = get_words("visibility", "hidden_states")
_VALUES_BY_COLUMNS = {
    get_words("visibility", "hidden_columns"): (_YES, _NO),
    get_words("visibility", "shown_columns"): ((*_NO, *_HIDDEN_STATES), (*_YES, *_SHOWN_STATES)),
    get_words("visibility", "state_columns"): (_HIDDEN_STATES, _SHOWN_STATES),
}
"""For each kind of column, the values that hide a row and those that show it."""
_MAX_DISTINCT_VALUES = 20
_ROLES = ("hidden", "visible")
"""The names that a user may map a column to."""


def find_hidden_rows(table: Table, declared: Container[str]) -> dict[str, pl.Series]:
    """Return, for each column that says whether items are shown, whether it hides each row.

    A column counts only if most of its values are known, so a `status` of Released and Rumored doesn't, nor does a
    `published` of years. Nor do the `declared` ones, whose type the user gave.

    Raises:
        RecgraphError: If the user mapped a column to `hidden` or `visible`, and it has other values.
    """
    hidden_by_column = {}
    for names, (hiding, showing) in _VALUES_BY_COLUMNS.items():
        for name in table.columns:
            if name in declared or not find_column([name], names):
                continue
            cells = table.text_column(name)
            values = cells.drop_nulls().unique(maintain_order=True).head(_MAX_DISTINCT_VALUES)
            keys = {value: _normalize_value(value) for value in values}
            is_unknown = ~cells.is_in([value for value, key in keys.items() if key in hiding or key in showing])
            is_mapped = normalize_column_name(table.original_name(name)) != name
            if is_unknown.any() and is_mapped and name in _ROLES:
                table.raise_bad_cell(
                    name, is_unknown, f"which is neither yes nor no, as --map {name}= needs. Correct it."
                )
            # One stray value must not bring all drafts back.
            is_mostly_known = is_unknown.sum() < cells.count() / 2 and any(key in showing for key in keys.values())
            if is_mostly_known or (keys and not is_unknown.any()):
                hidden_by_column[name] = cells.is_in([value for value, key in keys.items() if key in hiding])
    return hidden_by_column


def read_visibility(column: str, value: str) -> bool | None:
    """Return whether a cell hides its item, or None if the column or the value says nothing of that."""
    key = _normalize_value(value)
    for names, (hiding, showing) in _VALUES_BY_COLUMNS.items():
        if find_column([column], names) and key in (*hiding, *showing):
            return key in hiding
    return None


def _normalize_value(value: str) -> str:
    number = value.removeprefix("'").removesuffix(".0")  # WooCommerce writes '-1, lest a spreadsheet compute it
    return number if number.lstrip("-").isdigit() else normalize_column_name(value.lower())
