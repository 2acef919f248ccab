"""Turns pairs of columns such as `Option1 Name` and `Option1 Value` into columns such as `size` and `colour`."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import replace

import polars as pl

from ....core.notes import Note, note
from ....core.text import join_words
from ...text.column_names import normalize_column_name
from .item_columns import get_text, get_words
from .table import Table

_COLOUR_SPELLINGS = get_words("variants", "colour_columns")
_MAX_OPTION_COLUMNS = 50
_OTHER_OPTIONS = "other_options"
"""The column that pools the rarest options."""


def find_option_pairs(table: Table, declared: Container[str]) -> dict[str, str]:
    """Return the column of values for each column of options' names. A pair with a `declared` column is left out."""
    value_columns = _index_columns(table, "pair_value")
    pairs = {}
    for prefix, name_column in _index_columns(table, "pair_name").items():
        value_column = value_columns.get(prefix)
        if value_column and name_column not in declared and value_column not in declared:
            pairs[name_column] = value_column
    return pairs


def pivot_option_pairs(table: Table, pairs: dict[str, str]) -> tuple[Table, list[str], list[Note]]:
    """Replace the pairs of columns, and their settings, with a column for each option.

    Returns:
        The table, the names of its new columns, and a note on them.
    """
    if not pairs:
        return table, [], []
    cells = {name_column: _read_pair(table, name_column, pairs[name_column]) for name_column in pairs}
    counts = Counter[str]()
    for pair in cells.values():
        counts.update(dict(pair.drop_nulls()["name"].value_counts().sort("name").rows()))

    spellings: dict[str, list[str]] = {}
    for spelling, _ in counts.most_common():
        column = normalize_column_name(spelling.removeprefix("pa_")) or _OTHER_OPTIONS
        if column in _COLOUR_SPELLINGS:
            column = next((name for name in spellings if name in _COLOUR_SPELLINGS), column)
        if column in table.frame:
            column = f"option_{column}"
        if column not in spellings and len(spellings) >= _MAX_OPTION_COLUMNS:
            column = _OTHER_OPTIONS
        spellings.setdefault(column, []).append(spelling)

    options = {}
    for column, names in spellings.items():
        values = [pl.when(pair["name"].is_in(names)).then(pair["value"]) for pair in cells.values()]
        options[column] = pl.concat_str(values, separator="|", ignore_nulls=True).replace("", None)
    settings = [name for name in table.columns if re.fullmatch(get_text("variants", "pair_setting"), name)]
    frame = table.frame.drop(*pairs, *pairs.values(), *settings).with_columns(**options)
    if not options:
        return replace(table, frame=frame), [], []
    first_pair = next(iter(pairs))
    message = (
        f"The options in {table.original_name(first_pair)} and its like become columns: {join_words(list(options))}. "
        f"To keep a pair as it is, import with --type {first_pair}=category."
    )
    return replace(table, frame=frame), list(options), [note("option_columns", message)]


def _index_columns(table: Table, pattern_key: str) -> dict[str, str]:
    matches = (re.fullmatch(get_text("variants", pattern_key), name) for name in table.columns)
    return {match[1]: match[0] for match in matches if match}


def _read_pair(table: Table, name_column: str, value_column: str) -> pl.DataFrame:
    values = table.text_column(value_column).replace(get_text("variants", "no_option"), None)
    if not value_column.endswith("value"):  # a plural: commas separate its values, unless they are escaped
        values = values.str.replace_many(["\\,", ", "], [",", "|"])
    return pl.DataFrame({"name": table.text_column(name_column), "value": values})
