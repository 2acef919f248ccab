"""Normalising column names, matching them to aliases, and finding a file's header row."""

import re
from collections.abc import Mapping, Sequence
from statistics import median_high

ColumnAliases = Mapping[str, tuple[str, ...]]
"""For each canonical column name, the names that a file may use for it, the likeliest first."""
MAX_HEADER_ROWS = 30
"""How many rows are searched for the header."""


def normalize_column_name(name: str) -> str:
    """Return the name in snake case: `Item ID`, `itemId` and `item-id` are all `item_id`.

    A unit in brackets, such as (mAh), stays one word.
    """
    name = re.sub(r"\(\w+\)", lambda unit: unit[0].lower(), name)
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return "_".join(re.findall(r"[^\W_]+", name.lower()))


def find_column(columns: Sequence[str], aliases: Sequence[str]) -> str | None:
    """Return the column that matches the earliest alias, ignoring underscores, or None."""
    columns_by_key = {name.replace("_", ""): name for name in columns}
    for alias in aliases:
        key = alias.replace("_", "")
        if key in columns_by_key:
            return columns_by_key[key]
    return None


def has_required_columns(cells: Sequence[str | None], required: ColumnAliases) -> bool:
    """Return whether a row of raw cells names every required column by one of its aliases."""
    names = [normalize_column_name(cell) for cell in cells if cell]
    return all(find_column(names, aliases) for aliases in required.values())


def find_header_row(rows: Sequence[Sequence[str | None]], required: ColumnAliases) -> int:
    """Return the index of the first row that names the required columns, preferring wide rows.

    If none names them, return the first row of about full width: the narrow ones above it are a title.
    """
    widths = [sum(bool(cell and cell.strip()) for cell in row) for row in rows]
    usual_width = median_high([width for width in widths if width] or [0])
    wide_rows = [index for index, width in enumerate(widths) if width > usual_width / 2]
    for index in (*wide_rows, *range(len(rows))):
        if has_required_columns(rows[index], required):
            return index
    return wide_rows[0] if wide_rows else 0
