"""Finds the numbers of a catalogue that mean "none": the year 0, a rating of 0, and an empty sale price."""

from collections.abc import Container

import polars as pl

from ....core.notes import Note, note
from .item_columns import get_words, has_word
from .table import Table

_YEAR_WORDS = get_words("zeros", "year_words")
_RATING_WORDS = get_words("zeros", "rating_words")
_RATING_NAME_WORDS = {*_RATING_WORDS, *get_words("zeros", "rating_qualifier_words")}
_POSITIVE_COLUMNS = get_words("zeros", "positive_columns")
_CURRENCY_SUFFIXES = ("", *(f"_{currency}" for currency in get_words("prices", "currency_words")))
_UNKNOWN_YEARS = (0, 9999)
_LOWEST_RATING = 0.5
_HIGHEST_RATING = 10


def clear_placeholders(table: Table, values: pl.Series) -> tuple[pl.Series, list[Note]]:
    """Empty the cells of a number column that stand for an unknown value, and return it with a note on them."""
    placeholders = _find_placeholders(values)
    if not placeholders:
        return values, []
    is_placeholder = values.is_in(pl.Series(placeholders).cast(values.dtype).implode()).fill_null(False)
    if not is_placeholder.any():
        return values, []
    found = " or ".join(f"{value:g}" for value in values.filter(is_placeholder).unique().sort())
    message = (
        f"Cells of {table.original_name(values.name)} that hold {found} are taken as unknown, and fit no bound: "
        f"{is_placeholder.sum():,}. To keep them, import with --type {values.name}=number."
    )
    return values.set(is_placeholder, None), [note("unknown_values", message)]


def _find_placeholders(values: pl.Series) -> tuple[int, ...]:
    """Return the numbers that would mean "unknown" in a column, given its name and its other values."""
    name = values.name
    is_rating = has_word(name, _RATING_WORDS) and set(name.split("_")) <= _RATING_NAME_WORDS
    if not (is_rating or has_word(name, _YEAR_WORDS) or name in _POSITIVE_COLUMNS):
        return ()
    others = values.cast(pl.Float64).filter((values != 0) & (values != _UNKNOWN_YEARS[-1]))
    if not (others > 1).any():  # a column of 0 and 1 holds yes and no
        return ()
    if is_rating:
        is_counts = name in ("ratings", "stars") and (others > 5).any()
        return (0,) if others.is_between(_LOWEST_RATING, _HIGHEST_RATING).all() and not is_counts else ()
    if name in _POSITIVE_COLUMNS:
        return (0,)
    return _UNKNOWN_YEARS if others.is_between(1000, 2200).sum() > len(others) / 2 else ()


def merge_sale_price(table: Table, frame: pl.DataFrame, declared: Container[str]) -> tuple[pl.DataFrame, list[Note]]:
    """Where only some items have a sale price, make `price` the price that is paid.

    The sale price's column gives way to `price` and `on_sale`, and a regular price that was called `price` becomes
    `regular_price`.

    Args:
        table: The items as they were read, whose header counts even where a column is empty.
        frame: Their parsed columns.
        declared: The columns whose type the user gave. Such a sale price stays as it is.
    """
    columns = _find_price_columns(table, frame)
    if columns is None or columns[0] in declared:
        return frame, []
    sale, regular, paid = columns
    is_on_sale = pl.lit(False)
    price = pl.col(regular)
    if sale in frame:
        is_on_sale = (pl.col(sale) > 0).fill_null(False)
        if frame.select(is_on_sale.all()).item():
            return frame, []
        price = pl.when(is_on_sale).then(sale).otherwise(regular)

    derived = {paid: price}
    if regular == paid:
        derived[f"regular_{paid}"] = pl.col(regular)
    if "on_sale" not in table.frame:
        is_reduced = is_on_sale & (price < pl.col(regular)).fill_null(True)
        derived["on_sale"] = pl.when(is_reduced).then(pl.lit("yes")).otherwise(pl.lit("no"))
    message = (
        f"{paid} is the price paid: {table.original_name(sale)} where a row has one, and otherwise "
        f"{table.original_name(regular)}. To keep the columns as they are, import with --type {sale}=number."
    )
    return frame.with_columns(**derived).drop(sale, strict=False), [note("price_paid", message)]


def _find_price_columns(table: Table, frame: pl.DataFrame) -> tuple[str, str, str] | None:
    """Return the names of the sale price, the regular price and the price paid, if the first two hold numbers."""
    numbers = [name for name, dtype in frame.schema.items() if dtype.is_numeric()]
    empty = [name for name in table.columns if name not in frame]
    for suffix in _CURRENCY_SUFFIXES:
        sales = [name + suffix for name in get_words("prices", "sale_columns") if name + suffix in numbers + empty]
        regulars = [name + suffix for name in get_words("prices", "regular_columns") if name + suffix in numbers]
        paid = f"price{suffix}"
        # A file that has `price` beside both of the others has worked it out already.
        if sales and regulars and (paid not in frame or regulars[0] == paid):
            return sales[0], regulars[0], paid
    return None
