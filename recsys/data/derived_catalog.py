"""Builds the catalogue of a data set that has only interactions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from .catalog_builder import build_catalog
from .io.column_types import ColumnType
from .io.ids import repair_decimal_ids
from .io.table import ROW_NUMBER, Table


def derive_catalog(
    table: Table, attributes: Sequence[str], types: Mapping[str, ColumnType], keep_ids: bool
) -> tuple[Catalog, list[Note]]:
    """Build a catalogue of the items that interactions name. Ids serve as titles where there are none.

    Args:
        table: The interactions, with their columns renamed to their roles.
        attributes: The columns that describe the item. Each item takes its commonest value.
        types: The types that the user declared for them.
        keep_ids: Whether ids like 501.0 stay as they are written.
    """
    names = ["title", *attributes] if "title" in table.frame else list(attributes)
    cells = [table.text_column(name, " " if name == "title" else "|") for name in ("id", *names)]
    rows = table.frame.select(ROW_NUMBER, *cells, has_user=pl.col("user").is_not_null())
    notes: list[Note] = []
    if not keep_ids:
        repaired, notes = repair_decimal_ids(replace(table, frame=rows), "id")
        rows = repaired.frame
    if "title" in rows and rows["id"].has_nulls():
        known_titles = rows.filter(pl.col("id").is_not_null())["title"].unique().implode()
        new_title = pl.when("has_user", ~pl.col("title").is_in(known_titles)).then("title")
        rows = rows.with_columns(pl.col("id").fill_null(new_title))
    # A row with neither a user nor a title, such as one of totals, names no item.
    is_item = pl.col("has_user") | (pl.col("title").is_not_null() if "title" in rows else False)
    if rows["has_user"].any():
        rows = rows.filter(is_item)
    rows = rows.drop_nulls("id")

    items = rows.select(ROW_NUMBER, "id").unique("id", keep="first", maintain_order=True)
    for name in names:
        items = items.join(_find_commonest(rows, name), on="id", how="left", maintain_order="left")
    items = items.with_columns(title=pl.coalesce("title", "id") if "title" in items else pl.col("id"))
    catalog, catalog_notes = build_catalog(replace(table, frame=items), types)

    message = f"There is no catalogue, so the items are those of {table.name}, "
    if "title" in table.frame:
        message += f"with titles from {table.original_name('title')}. Name another column with --map title=COLUMN, "
    else:
        message += "with their ids as titles. Name a column of titles with --map title=COLUMN, "
    message += "or import a catalogue with --items."
    return catalog, [*notes, *catalog_notes, note("no_catalogue", message)]


def _find_commonest(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Return each id's commonest value, and of several the last.

    Users' rows go first, since a shop's own rows hold remarks such as "damaged" in the place of a title.
    """
    counts = rows.drop_nulls(name).group_by("id", name)
    ranks = counts.agg(pl.sum("has_user"), pl.len().alias("#count"), pl.max(ROW_NUMBER))
    return ranks.sort("has_user", "#count", ROW_NUMBER).unique("id", keep="last").select("id", name)
