"""A data set: a catalogue and its interactions, built from their tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from ...core.errors import RecgraphError, format_choices
from ...core.markup import strip_markup_column
from ...core.notes import Note, note
from ..catalog.catalog import AttributeType, Catalog
from ..catalog.interactions import Interactions
from ..text.column_names import normalize_column_name
from .event_weights import resolve_event_weights
from .io.column_roles import INTERACTION_COLUMNS, ITEM_COLUMNS, ColumnMapper
from .io.column_types import ColumnType, parse_column
from .io.numbers import parse_numbers, parse_timestamps
from .io.table import ROW_NUMBER, Table, cast_or_null

__all__ = ["INTERACTION_COLUMNS", "ITEM_COLUMNS", "Dataset", "build_dataset"]
_MARKED = "true yes y 1 1.0 wahr vrai".split()
_UNMARKED = "false no n 0 0.0 falsch faux".split()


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
    """With the usual names and weights. An import takes the same steps with its user's options."""
    roles = ColumnMapper()
    items = roles.map_item_columns(items)
    catalog, notes = build_catalog(items)
    if interactions is None:
        return assemble_dataset(catalog, None, notes, "", items.name)
    events, read = build_interactions_frame(roles.map_interaction_columns(interactions, items))
    return assemble_dataset(catalog, events, notes + read, interactions.name, items.name)


def assemble_dataset(
    catalog: Catalog, events: pl.DataFrame | None, notes: list[Note], events_in: str, items_in: str
) -> Dataset:
    found, strays = match_interactions(empty_interactions_frame() if events is None else events, catalog)
    return Dataset(
        catalog,
        found,
        notes + check_unmatched_interactions(strays, len(found), events_in, items_in),
        has_synthetic_note(notes),
    )


def build_catalog(table: Table, types: Mapping[str, ColumnType] | None = None) -> tuple[Catalog, list[Note]]:
    """From a table whose columns have been given their roles."""
    table, notes = _titled(table)
    given = _types(table, types or {})
    names = [name for name in table.columns if name not in ("id", "title") and given.get(name) != "skip"]
    kinds: dict[str, AttributeType] = {}
    columns = []
    for name in (name for name in names if table.frame[name].count()):
        found = parse_column(table, name, given.get(name))
        notes += found.notes
        for kind, cells in found.columns:
            if cells.count() and (cells.name == name or not _has(cells.name, [*names, *kinds])):
                kinds[cells.name] = kind
                columns.append(cells)
    frame = table.frame.select(ROW_NUMBER, "id", "title").with_columns(columns)
    if frame["id"].n_unique() < len(frame):
        frame = _merged(frame, table)
        merged = f"Rows of {table.name} that repeat another are merged into it: {len(table.frame) - len(frame):,}."
        notes.append(note("repeated_items", merged))
    return Catalog(frame, kinds), notes


def build_interactions_frame(
    table: Table, weights: Mapping[str, float] | None = None
) -> tuple[pl.DataFrame, list[Note]]:
    """Interactions with their items' ids, from a table whose columns have been given their roles."""
    table = replace(table, frame=table.frame.with_columns(table.text_column("user"), table.text_column("id")))
    notes = []
    if table.frame["user"].has_nulls() or table.frame["id"].has_nulls():
        gaps = table.frame.filter(pl.col("user").is_null() | pl.col("id").is_null())[ROW_NUMBER]
        if len(gaps) == len(table.frame):
            raise RecgraphError(f"No row of {table.name} has both a user and an item. Check those columns, or --map.")
        left_out = f"Rows of {table.name} with no user or no item are left out: {len(gaps):,}, from row {gaps[0]} on."
        notes.append(note("incomplete_interactions", left_out))
        table = replace(table, frame=table.frame.drop_nulls(["user", "id"]))
    readers: dict[str, Callable[[Table, str], pl.Series]] = {
        "rating": parse_numbers,
        "time": parse_timestamps,
        "event": Table.text_column,
        "text": Table.text_column,
    }
    frame = table.frame.select(ROW_NUMBER, "user", "id")
    frame = frame.with_columns(readers[name](table, name) for name in readers if name in table.frame)
    weight, unknown = resolve_event_weights(
        frame.get_column("event", default=pl.Series(dtype=pl.String)), weights or {}
    )
    if weight:
        frame = frame.with_columns(weight=pl.col("event").replace_strict(weight, return_dtype=pl.Float32))
    return frame, notes + unknown + _synthetic(table)


def has_synthetic_note(notes: list[Note]) -> bool:
    return any(own["code"] == "synthetic_data" for own in notes)


def _synthetic(table: Table) -> list[Note]:
    """One marked row is enough for every answer from the data to say so."""
    if "synthetic" not in table.frame:
        return []
    marks = table.text_column("synthetic").str.to_lowercase().fill_null("no")
    if (unclear := ~marks.is_in([*_MARKED, *_UNMARKED])).any():
        table.raise_bad_cell("synthetic", unclear, "which is neither true nor false. Correct it, or rename the column.")
    if not (count := int(marks.is_in(_MARKED).sum())):
        return []
    share = "All" if count == len(marks) else f"{count:,}"
    return [
        note("synthetic_data", f"{share} of the data's {len(marks):,} interactions are synthetic, not real users'.")
    ]


def empty_interactions_frame() -> pl.DataFrame:
    return pl.DataFrame(schema={"user": pl.String, "id": pl.String})


def match_interactions(events: pl.DataFrame, catalog: Catalog) -> tuple[Interactions, pl.DataFrame]:
    """The interactions with the catalogue's items, and the rest."""
    ids = catalog.frame["id"].head(len(catalog) if len(events) else 0)
    rows = cast_or_null(events["id"], pl.Enum(ids)).to_physical().alias("row")
    if not rows.has_nulls():
        return Interactions(events.with_columns(rows), len(catalog)), events.clear()
    return Interactions(events.with_columns(rows).drop_nulls("row"), len(catalog)), events.filter(rows.is_null())


def check_unmatched_interactions(strays: pl.DataFrame, kept: int, interactions: str, items: str) -> list[Note]:
    if strays.is_empty():
        return []
    example = f"row {strays[ROW_NUMBER][0]} has the id {strays['id'][0]!r}"
    if not kept:
        raise RecgraphError(
            f"No item of {interactions} is in {items}: {example}. Use the same ids in both, or import them with "
            "--map id=COLUMN for each."
        )
    left_out = f"{strays.height:,} rows of {interactions} are left out, as {items} lacks their item: {example}."
    return [note("unknown_interactions", left_out)]


def _titled(table: Table) -> tuple[Table, list[Note]]:
    """The rows that have a title. Where there are no ids, titles serve."""
    titles, notes = strip_markup_column(table.text_column("title", " ")), []
    if "id" not in table.frame:
        notes.append(note("no_ids", f"{table.name} has no column of ids, so its titles serve as ids."))
    frame = table.frame.with_columns(titles, id=table.text_column("id") if "id" in table.frame else titles)
    if titles.has_nulls():
        untitled = frame.filter(titles.is_null())[ROW_NUMBER]
        left_out = f"Rows of {table.name} with no title are left out: {len(untitled):,}, from row {untitled[0]} on."
        broken = titles.null_count() - table.frame["title"].null_count()
        notes += [note("untitled_items", left_out), *unusable_title_notes(broken, len(titles), table.name)]
        frame = frame.drop_nulls("title")
    if frame.is_empty():
        only = " Its titles hold only markup." if table.frame["title"].count() else ""
        raise RecgraphError(f"{table.name} has no items.{only} Add a row with an id and a title for each.")
    return replace(table, frame=frame).require_values("id"), notes


def unusable_title_notes(unusable: int, items: int, file: str) -> list[Note]:
    if unusable <= items / 2:
        return []
    text = f"Most titles in {file} are unusable: {unusable:,} of {items:,} are empty or broken markup."
    return [note("unusable_titles", f"{text} Mend them, or items will be hard to find and to recognise.")]


def _types(table: Table, given: Mapping[str, ColumnType]) -> dict[str, ColumnType]:
    names = {normalize_column_name(table.original_name(name)): name for name in table.columns} | {
        name: name for name in table.columns
    }
    for column in given:
        if names.get(normalize_column_name(column), "id") in ("id", "title"):
            others = [table.original_name(name) for name in table.columns if name not in ("id", "title")]
            raise RecgraphError(
                f"--type names {column!r}, which is no attribute in {table.name}. {format_choices(column, others)}"
            )
    return {names[normalize_column_name(column)]: kind for column, kind in given.items()}


def _has(derived: str, names: list[str]) -> bool:
    return derived in names or (derived == "year" and any("year" in name.split("_") for name in names))


def _merged(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    frame = frame.unique(pl.exclude(ROW_NUMBER), keep="first", maintain_order=True)
    twice = frame.filter(pl.col("id").is_duplicated()).sort("id", ROW_NUMBER)
    if twice.height:
        raise RecgraphError(
            f"{table.name}, rows {twice[ROW_NUMBER][0]} and {twice[ROW_NUMBER][1]}: two different items have the id "
            f"{twice['id'][0]!r}. Give each its own id, or import the file with --map id=COLUMN."
        )
    return frame
