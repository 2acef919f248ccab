"""Parses a column whose cells have different units: "90 min" and "2 Seasons", "500 g" and "1.2 kg", "1h 30m"."""

import re

import polars as pl

from ....core.notes import Note, note
from ....core.text import join_words

_UNIT_SIZES: dict[str, dict[str, float]] = {
    "duration": {"min mins minute minutes": 1, "h hr hrs hour hours": 60, "sec secs second seconds": 1 / 60},
    "weight": {"g gram grams": 1, "kg kgs": 1000, "mg": 0.001, "oz ounce ounces": 28.349523125, "lb lbs": 453.59237},
    "length": {"mm": 1, "cm": 10, "m": 1000, "km": 1e6, "inches inch in": 25.4, "ft feet": 304.8},
    "volume": {"ml": 1, "cl": 10, "l litre litres liter liters": 1000},
    "memory": {"gb": 1, "mb": 0.001, "tb": 1000},
    "term": {"months month": 1, "years year yr yrs": 12, "weeks week": 7 / 30, "days day": 1 / 30},
    "seasons": {"seasons season": 1},
    "episodes": {"episodes episode eps": 1},
    "pages": {"pages page pp": 1},
}
"""For each dimension, its units' spellings and sizes. The first spelling names the unit."""
_UNITS = [
    (spelling, dimension, spellings.split()[0], float(size))
    for dimension, sizes in _UNIT_SIZES.items()
    for spellings, size in sizes.items()
    for spelling in spellings.split()
]
_DIMENSIONS = {spelling: dimension for spelling, dimension, _, _ in _UNITS}
_NAMES = {spelling: name for spelling, _, name, _ in _UNITS}
_SIZES = {spelling: size for spelling, _, _, size in _UNITS}
_NUMBER = r"\d+(?:\.\d+|,\d\d?)?"
_UNIT = "|".join(sorted(_SIZES, key=len, reverse=True))
_CELL_PATTERN = rf"(?i)^(?<amount>{_NUMBER}) ?(?<unit>{_UNIT})\.?(?: ?(?<amount2>{_NUMBER}) ?(?<unit2>{_UNIT})\.?)?$"
_MIN_MATCHING_SHARE = 0.8


def parse_mixed_units(cells: pl.Series, sample: pl.Series) -> tuple[list[pl.Series], list[Note]] | None:
    """Return a number column for each dimension in the cells, and a note, or None unless they have several units.

    Each is in its commonest unit, to which the others are converted, and is named for it:
    `duration` gives `duration_min` and `duration_seasons`. `sample` is some of the filled cells.
    """
    if sample.str.contains(_CELL_PATTERN).sum() <= _MIN_MATCHING_SHARE * len(sample):
        return None
    distinct = cells.drop_nulls().alias("cell").value_counts()
    groups = pl.col("cell").str.to_lowercase().str.extract_groups(_CELL_PATTERN)
    parts = distinct.with_columns(groups.struct.unnest())
    if parts["unit"].drop_nulls().n_unique() < 2 and not parts["unit2"].count():  # "4G" and "5G" are names
        return None
    if parts["unit"].replace_strict(_DIMENSIONS, default=None).eq("duration").any():  # the "m" of "1h 30m"
        parts = parts.with_columns(pl.col("unit", "unit2").replace("m", "min"))
    parts = parts.with_columns(
        dimension=pl.col("unit").replace_strict(_DIMENSIONS, default=None),
        total=_to_base_unit("amount", "unit") + _to_base_unit("amount2", "unit2").fill_null(0),
        smallest=pl.coalesce("unit2", "unit").replace_strict(_NAMES, default=None),
    )
    is_one_dimension = pl.col("unit2").replace_strict(_DIMENSIONS, default=None).eq(pl.col("dimension")).fill_null(True)
    parts = parts.filter(pl.col("dimension").is_not_null() & is_one_dimension)

    columns = []
    for _, group in sorted(parts.partition_by("dimension", as_dict=True).items(), key=lambda entry: entry[0]):
        unit_counts = group.group_by("smallest").agg(pl.sum("count"))
        unit = unit_counts.sort("count", "smallest", descending=[True, False])["smallest"][0]
        amounts = (group["total"] / _SIZES[unit]).round(6)
        if (amounts % 1 == 0).all():
            amounts = amounts.cast(pl.Int64, strict=False)
        columns.append(cells.replace_strict(group["cell"], amounts, default=None).alias(f"{cells.name}_{unit}"))
    if not columns:
        return None
    message = f"{cells.name} has several units, and gives {join_words([column.name for column in columns])}."
    if unread_count := cells.count() - sum(column.count() for column in columns):
        message += f" Cells in no such unit are left empty there: {unread_count:,}."
    message += f" To keep only its text, import it with --type {cells.name}=category."
    return columns, [note("mixed_units", message)]


def convert_measurement(cell: str, unit: str) -> float | None:
    """Return a cell such as "1.2 kg" as an amount of another unit, or None if it holds none of that dimension."""
    match = re.match(_CELL_PATTERN.replace("(?<", "(?P<"), cell.lower())
    if not match or unit not in _SIZES:
        return None
    total = 0.0
    for amount, spelling in filter(all, (match.group("amount", "unit"), match.group("amount2", "unit2"))):
        if spelling == "m" and _DIMENSIONS[unit] == "duration":
            spelling = "min"
        if _DIMENSIONS[spelling] != _DIMENSIONS[unit]:
            return None
        total += float(amount.replace(",", ".")) * _SIZES[spelling]
    return round(total / _SIZES[unit], 6)


def _to_base_unit(amount: str, unit: str) -> pl.Expr:
    size = pl.col(unit).replace_strict(_SIZES, default=None)
    return pl.col(amount).str.replace(",", ".").cast(pl.Float64) * size
