"""Columns' names: the ones that people give them, and where in a file they stand."""

import re
from collections.abc import Mapping, Sequence
from statistics import median_high

ColumnAliases = Mapping[str, tuple[str, ...]]
"""Under each of our names, those that a file may have for it, the likeliest first."""
MAX_HEADER_ROWS = 30
"""How many rows are searched for the header."""


def normalize_column_name(name: str) -> str:
    """`Item ID`, `itemId` and `item-id` are all `item_id`. A unit in brackets, such as mAh, stays one word."""
    name = re.sub(r"\(\w+\)", lambda unit: unit[0].lower(), name)
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def find_column(columns: Sequence[str], aliases: Sequence[str]) -> str | None:
    bare = {name.replace("_", ""): name for name in columns}
    return next((bare[key] for alias in aliases if (key := alias.replace("_", "")) in bare), None)


def has_required_columns(cells: Sequence[str | None], required: ColumnAliases) -> bool:
    names = [normalize_column_name(cell) for cell in cells if cell]
    return all(find_column(names, aliases) for aliases in required.values())


def find_header_row(rows: Sequence[Sequence[str | None]], required: ColumnAliases) -> int:
    """The first row that names the required columns, or else the first of about full width: above it is a title."""
    widths = [sum(bool(cell and cell.strip()) for cell in row) for row in rows]
    usual = median_high([width for width in widths if width] or [0])
    wide = [at for at, width in enumerate(widths) if width > usual / 2]
    named = [at for at in (*wide, *range(len(rows))) if has_required_columns(rows[at], required)]
    return (named or wide or [0])[0]
