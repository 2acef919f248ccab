"""A data set: a catalogue and its interactions, built from tables of text."""

from dataclasses import dataclass, field, replace

import polars as pl

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..catalog import Catalog, Kind
from ..interactions import Interactions
from .columns import attribute, numbers, plain_text, times
from .tables import ROW, Table

ITEM_ID = ("item_id", "id", "item", "movie_id", "product_id", "book_id", "sku", "asin")
ITEM_COLUMNS = {"id": ITEM_ID, "title": ("title", "name")}
INTERACTION_COLUMNS = {"user": ("user_id", "user", "customer_id"), "id": tuple(n for n in ITEM_ID if n != "id")}
_OPTIONAL = {
    "rating": ("rating", "stars"),
    "time": ("timestamp", "time", "date"),
    "event": ("event", "event_type"),
    "text": ("review", "text", "review_text"),
}


@dataclass(frozen=True)
class Dataset:
    catalog: Catalog
    interactions: Interactions
    notes: list[Note] = field(default_factory=list)
    """What every answer from this data should say of it."""
    synthetic: bool = False
    training_seed: int | None = None
    """Set for a benchmark's split, which trains its own SASRec at first use."""


def build_dataset(items: Table, interactions: Table | None) -> Dataset:
    items = items.named(ITEM_COLUMNS).filled("id")
    titled = items.frame.drop_nulls("title")
    catalog, notes = _catalog(replace(items, frame=titled)), []
    if untitled := items.frame.filter(pl.col("title").is_null())[ROW].to_list():
        left_out = f"Rows of {items.name} with no title are left out: {len(untitled):,}, from row {untitled[0]} on."
        notes.append(note("untitled_items", left_out))
    if interactions is None:
        return Dataset(catalog, Interactions(pl.DataFrame(schema=["user", "row"]), len(catalog)), notes)
    table = interactions.named(INTERACTION_COLUMNS, _OPTIONAL).filled("user", "id")
    parsed = [read(table, name) for name, read in (("rating", numbers), ("time", times)) if name in table.frame]
    rows = pl.col("id").replace_strict(catalog.ids, range(len(catalog)), default=None, return_dtype=pl.UInt32)
    frame = table.frame.with_columns(*parsed, row=rows)
    strays = frame.filter(pl.col("row").is_null())
    if strays.height:
        example = f"row {strays[ROW][0]} has the id {strays['id'][0]!r}"
        if strays.height == frame.height:
            raise RecgraphError(f"No item of {table.name} is in {items.name}: {example}. Use the same ids in both.")
        left_out = f"{strays.height:,} rows of {table.name} are left out, as {items.name} lacks their item: {example}."
        notes.append(note("unknown_interactions", left_out))
    return Dataset(catalog, Interactions(frame.drop_nulls("row"), len(catalog)), notes)


def _catalog(table: Table) -> Catalog:
    names = [name for name in table.frame.columns if name not in ("id", "title", ROW)]
    kinds: dict[str, Kind] = {}
    frame = table.frame.with_columns(title=pl.col("title").map_elements(plain_text, pl.String))
    for name in names:
        if frame[name].null_count() < frame.height:
            kinds[name], column = attribute(table, name)
            frame = frame.with_columns(column)
    frame = frame.unique(["id", "title", *kinds], keep="first", maintain_order=True)
    if frame.is_empty():
        raise RecgraphError(f"{table.name} has no items. Add a row with an id and a title for each.")
    twice = frame.filter(pl.col("id").is_duplicated()).sort("id", ROW)
    if twice.height:
        raise RecgraphError(
            f"{table.name}, rows {twice[ROW][0]} and {twice[ROW][1]}: two different items have the id "
            f"{twice['id'][0]!r}. Give each its own id."
        )
    return Catalog(frame, kinds)
