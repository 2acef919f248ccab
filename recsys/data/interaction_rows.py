"""Parses a table of interactions into a frame of users, item ids, ratings, times and weights."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import polars as pl

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from ..text.column_names import normalize_column_name
from .cancellations import drop_undone_purchases, fill_order_cells
from .event_weights import resolve_event_weights
from .io.ids import repair_decimal_ids
from .io.numbers import parse_numbers, parse_timestamps
from .io.table import ROW_NUMBER, Table
from .item_keys import resolve_item_ids

_TRUE_VALUES = "true yes y 1 1.0 wahr vrai".split()
_FALSE_VALUES = "false no n 0 0.0 falsch faux".split()
_MIN_TOP_RATINGS = {0: 2, -1: 5}
"""The values that may mean "not rated", and how high the other ratings must go for that. Lower
scales are thumbs: 0 and 1, or -1, 1 and 2."""


@dataclass
class ParsedInteractions:
    """Interactions that name their items by `id`, and are not yet matched to a catalogue's rows."""

    frame: pl.DataFrame
    notes: list[Note]
    item_keys: list[str]
    """The catalogue's columns, other than `id`, by which items were found."""


def parse_interactions(
    table: Table,
    catalog: Catalog | None,
    weights: Mapping[str, float] | None = None,
    literal_roles: Collection[str] = (),
) -> ParsedInteractions:
    """Parse interactions, without the rows that are incomplete and the purchases that were undone.

    Args:
        table: The interactions, from `map_interaction_columns`.
        catalog: The items, which rows may name by another column than `id`.
        weights: The user's weights for event types, which override the defaults.
        literal_roles: The columns whose type the user declared. They are taken as they are written.
    """
    weights = weights or {}
    table, notes = fill_order_cells(table)
    table, incomplete_notes = _drop_incomplete_rows(table)
    notes += incomplete_notes
    if "user" not in literal_roles:
        table, id_notes = repair_decimal_ids(table, "user")
        notes += id_notes

    parsers: dict[str, Callable[[Table, str], pl.Series]] = {
        "rating": parse_numbers,
        "time": parse_timestamps,
        "event": Table.text_column,
        "text": Table.text_column,
        "order": Table.text_column,
    }
    columns = [parse(table, name) for name, parse in parsers.items() if name in table.frame]
    frame = table.frame.select(ROW_NUMBER, "user", "id").with_columns(columns)
    if "rating" in frame and "rating" not in literal_roles:
        ratings, rating_notes = _clear_unrated(table, frame["rating"])
        frame = frame.with_columns(ratings)
        notes += rating_notes

    item_keys: list[str] = []
    if catalog and len(frame):
        titles = table.text_column("title", " ") if "title" in table.frame else None
        items = resolve_item_ids(frame["id"], catalog, table.name, titles, table.original_name("id"))
        frame = frame.with_columns(id=items.ids)
        item_keys = items.keys
        notes += items.notes

    frame, undone_notes = drop_undone_purchases(table, frame, set(map(normalize_column_name, weights)))
    events = frame.get_column("event", default=pl.Series(dtype=pl.String))
    event_weights, weight_notes = resolve_event_weights(events, weights)
    if event_weights:
        weight = pl.col("event").replace_strict(event_weights, return_dtype=pl.Float32)
        frame = frame.with_columns(weight=weight)
    notes += undone_notes + weight_notes + _check_synthetic_column(table)
    return ParsedInteractions(frame, notes, item_keys)


def _drop_incomplete_rows(table: Table) -> tuple[Table, list[Note]]:
    """Turn users and item ids into text, and drop the rows that lack either. An order's line may have only a title."""
    frame = table.frame.with_columns(table.text_column("user"), table.text_column("id"))
    if not frame["user"].has_nulls() and not frame["id"].has_nulls():
        return replace(table, frame=frame), []
    has_item = frame["id"].is_not_null()
    if "title" in frame and ("order" in frame or "quantity" in frame):
        has_item |= table.text_column("title").is_not_null()
    is_complete = frame["user"].is_not_null() & has_item
    if is_complete.all():
        return replace(table, frame=frame), []
    if not is_complete.any():
        raise RecgraphError(f"No row of {table.name} has both a user and an item. Check those columns, or --map.")
    incomplete_rows = frame[ROW_NUMBER].filter(~is_complete)
    message = (
        f"Rows of {table.name} with no user or no item are left out: {len(incomplete_rows):,}, "
        f"from row {incomplete_rows[0]} on."
    )
    return replace(table, frame=frame.filter(is_complete)), [note("incomplete_interactions", message)]


def _clear_unrated(table: Table, ratings: pl.Series) -> tuple[pl.Series, list[Note]]:
    """Replace 0 or -1 with null, if the other ratings are on a scale that starts at 1."""
    lowest = ratings.min()
    if not isinstance(lowest, float) or lowest not in _MIN_TOP_RATINGS:
        return ratings, []
    is_unrated = (ratings == lowest).fill_null(False)
    rated = ratings.set(is_unrated, None)
    if (rated < 1).any() or not (rated >= _MIN_TOP_RATINGS[int(lowest)]).any():
        return ratings, []
    message = (
        f"A {table.original_name('rating')} of {int(lowest)} in {table.name} is read as no rating, "
        f"so those rows are likes: {is_unrated.sum():,}. "
        f"If it is the lowest rating, import the file alone with {table.format_type_option('rating', 'number')}."
    )
    return rated, [note("zero_ratings", message)]


def _check_synthetic_column(table: Table) -> list[Note]:
    """Return the note that the data is synthetic. One marked row is enough for it."""
    if "synthetic" not in table.frame:
        return []
    flags = table.text_column("synthetic").str.to_lowercase().fill_null("no")
    is_invalid = ~flags.is_in([*_TRUE_VALUES, *_FALSE_VALUES])
    if is_invalid.any():
        problem = "which is neither true nor false. Correct it, or rename the column."
        table.raise_bad_cell("synthetic", is_invalid, problem)
    count = int(flags.is_in(_TRUE_VALUES).sum())
    if not count:
        return []
    share = "All" if count == len(flags) else f"{count:,}"
    message = f"{share} of the data's {len(flags):,} interactions are synthetic, not real users'."
    return [note("synthetic_data", message)]
