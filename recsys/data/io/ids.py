"""Repairs whole-number ids that were saved as decimals, as pandas does when one of them is missing."""

from dataclasses import replace

import polars as pl

from ....core.notes import Note, note
from .samples import sample_evenly
from .table import Table

_DECIMAL_ID_PATTERN = r"^(0|[1-9]\d*)[.,]00?$"
"""Three zeros would be thousands, and a leading zero marks a code."""
_FRACTION_PATTERN = r"^\d+[.,]\d*[1-9]"


def has_decimal_ids(ids: pl.Series) -> bool:
    """Return whether some ids are like 501.0, and none like 501.5, which would make them versions or codes."""
    sample = sample_evenly(ids)
    if not sample.str.contains(_DECIMAL_ID_PATTERN).any():
        return False
    return not ids.filter(~ids.str.ends_with(".0")).str.contains(_FRACTION_PATTERN).any()


def strip_decimals(ids: pl.Series) -> pl.Series:
    """Turn 501.0 into 501, and leave any other id as it is."""
    # Ids repeat, so the pattern runs on the distinct ones.
    distinct = ids.unique().drop_nulls()
    whole = distinct.str.replace(_DECIMAL_ID_PATTERN, "$1")
    if whole.equals(distinct.str.strip_suffix(".0")):  # the usual case, and the quicker way
        return ids.str.strip_suffix(".0")
    return ids.replace(distinct, whole)


def repair_decimal_ids(table: Table, column: str, is_key: bool = False) -> tuple[Table, list[Note]]:
    """Return the table with whole numbers in a column of ids like 501.0, and a note if it had any.

    Args:
        table: The table, which need not have the column.
        column: The column of ids.
        is_key: Whether the ids define the items. If 1 and 1.0 are both there, they then stay apart.
    """
    if column not in table.frame or table.frame[column].dtype != pl.String:
        return table, []
    ids = table.frame[column]
    if not has_decimal_ids(ids):
        return table, []
    whole = strip_decimals(ids)
    if is_key and whole.n_unique() < ids.n_unique():
        return table, []
    row = (ids != whole).arg_max() or 0
    message = (
        f"{table.original_name(column)} of {table.name} holds whole numbers, so {ids[row]} is read as {whole[row]}. "
        f"To keep them as written, import it with {table.format_type_option(column, 'text')}."
    )
    return replace(table, frame=table.frame.with_columns(whole)), [note("decimal_ids", message)]
