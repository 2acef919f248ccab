"""A data set: a catalogue and its interactions, built from their tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from ...core.errors import RecgraphError, choices
from ...core.markup import plain_texts
from ...core.notes import Note, note
from ..catalog.catalog import Catalog, Kind
from ..catalog.interactions import Interactions
from ..text.column_names import tidy
from .event_weights import weigh
from .io.column_roles import INTERACTION_COLUMNS, ITEM_COLUMNS, Roles
from .io.column_types import Type, typed
from .io.numbers import numbers, times
from .io.table import ROW, Table, cast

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
    roles = Roles()
    items = roles.items(items)
    catalog, notes = build_catalog(items)
    if interactions is None:
        return joined(catalog, None, notes, "", items.name)
    events, read = build_events(roles.interactions(interactions, items))
    return joined(catalog, events, notes + read, interactions.name, items.name)


def joined(catalog: Catalog, events: pl.DataFrame | None, notes: list[Note], events_in: str, items_in: str) -> Dataset:
    found, strays = placed(no_events() if events is None else events, catalog)
    return Dataset(catalog, found, notes + stray_notes(strays, len(found), events_in, items_in), is_synthetic(notes))


def build_catalog(table: Table, types: Mapping[str, Type] | None = None) -> tuple[Catalog, list[Note]]:
    """From a table whose columns have been given their roles."""
    table, notes = _titled(table)
    given = _types(table, types or {})
    names = [name for name in table.columns if name not in ("id", "title") and given.get(name) != "skip"]
    kinds: dict[str, Kind] = {}
    columns = []
    for name in (name for name in names if table.frame[name].count()):
        found = typed(table, name, given.get(name))
        notes += found.notes
        for kind, cells in found.columns:
            if cells.count() and (cells.name == name or not _has(cells.name, [*names, *kinds])):
                kinds[cells.name] = kind
                columns.append(cells)
    frame = table.frame.select(ROW, "id", "title").with_columns(columns)
    if frame["id"].n_unique() < len(frame):
        frame = _merged(frame, table)
        merged = f"Rows of {table.name} that repeat another are merged into it: {len(table.frame) - len(frame):,}."
        notes.append(note("repeated_items", merged))
    return Catalog(frame, kinds), notes


def build_events(table: Table, weights: Mapping[str, float] | None = None) -> tuple[pl.DataFrame, list[Note]]:
    """Interactions with their items' ids, from a table whose columns have been given their roles."""
    table = replace(table, frame=table.frame.with_columns(table.texts("user"), table.texts("id")))
    notes = []
    if table.frame["user"].has_nulls() or table.frame["id"].has_nulls():
        gaps = table.frame.filter(pl.col("user").is_null() | pl.col("id").is_null())[ROW]
        if len(gaps) == len(table.frame):
            raise RecgraphError(f"No row of {table.name} has both a user and an item. Check those columns, or --map.")
        left_out = f"Rows of {table.name} with no user or no item are left out: {len(gaps):,}, from row {gaps[0]} on."
        notes.append(note("incomplete_interactions", left_out))
        table = replace(table, frame=table.frame.drop_nulls(["user", "id"]))
    readers: dict[str, Callable[[Table, str], pl.Series]] = {
        "rating": numbers,
        "time": times,
        "event": Table.texts,
        "text": Table.texts,
    }
    frame = table.frame.select(ROW, "user", "id")
    frame = frame.with_columns(readers[name](table, name) for name in readers if name in table.frame)
    weight, unknown = weigh(frame.get_column("event", default=pl.Series(dtype=pl.String)), weights or {})
    if weight:
        frame = frame.with_columns(weight=pl.col("event").replace_strict(weight, return_dtype=pl.Float32))
    return frame, notes + unknown + _synthetic(table)


def is_synthetic(notes: list[Note]) -> bool:
    return any(own["code"] == "synthetic_data" for own in notes)


def _synthetic(table: Table) -> list[Note]:
    """One marked row is enough for every answer from the data to say so."""
    if "synthetic" not in table.frame:
        return []
    marks = table.texts("synthetic").str.to_lowercase().fill_null("no")
    if (unclear := ~marks.is_in([*_MARKED, *_UNMARKED])).any():
        table.refuse("synthetic", unclear, "which is neither true nor false. Correct it, or rename the column.")
    if not (count := int(marks.is_in(_MARKED).sum())):
        return []
    share = "All" if count == len(marks) else f"{count:,}"
    return [
        note("synthetic_data", f"{share} of the data's {len(marks):,} interactions are synthetic, not real users'.")
    ]


def no_events() -> pl.DataFrame:
    return pl.DataFrame(schema={"user": pl.String, "id": pl.String})


def placed(events: pl.DataFrame, catalog: Catalog) -> tuple[Interactions, pl.DataFrame]:
    """The interactions with the catalogue's items, and the rest."""
    ids = catalog.frame["id"].head(len(catalog) if len(events) else 0)
    rows = cast(events["id"], pl.Enum(ids)).to_physical().alias("row")
    if not rows.has_nulls():
        return Interactions(events.with_columns(rows), len(catalog)), events.clear()
    return Interactions(events.with_columns(rows).drop_nulls("row"), len(catalog)), events.filter(rows.is_null())


def stray_notes(strays: pl.DataFrame, kept: int, interactions: str, items: str) -> list[Note]:
    if strays.is_empty():
        return []
    example = f"row {strays[ROW][0]} has the id {strays['id'][0]!r}"
    if not kept:
        raise RecgraphError(
            f"No item of {interactions} is in {items}: {example}. Use the same ids in both, or import them with "
            "--map id=COLUMN for each."
        )
    left_out = f"{strays.height:,} rows of {interactions} are left out, as {items} lacks their item: {example}."
    return [note("unknown_interactions", left_out)]


def _titled(table: Table) -> tuple[Table, list[Note]]:
    """The rows that have a title. Where there are no ids, titles serve."""
    titles, notes = plain_texts(table.texts("title", " ")), []
    if "id" not in table.frame:
        notes.append(note("no_ids", f"{table.name} has no column of ids, so its titles serve as ids."))
    frame = table.frame.with_columns(titles, id=table.texts("id") if "id" in table.frame else titles)
    if titles.has_nulls():
        untitled = frame.filter(titles.is_null())[ROW]
        left_out = f"Rows of {table.name} with no title are left out: {len(untitled):,}, from row {untitled[0]} on."
        broken = titles.null_count() - table.frame["title"].null_count()
        notes += [note("untitled_items", left_out), *unusable_titles(broken, len(titles), table.name)]
        frame = frame.drop_nulls("title")
    if frame.is_empty():
        only = " Its titles hold only markup." if table.frame["title"].count() else ""
        raise RecgraphError(f"{table.name} has no items.{only} Add a row with an id and a title for each.")
    return replace(table, frame=frame).filled("id"), notes


def unusable_titles(unusable: int, items: int, file: str) -> list[Note]:
    if unusable <= items / 2:
        return []
    text = f"Most titles in {file} are unusable: {unusable:,} of {items:,} are empty or broken markup."
    return [note("unusable_titles", f"{text} Mend them, or items will be hard to find and to recognise.")]


def _types(table: Table, given: Mapping[str, Type]) -> dict[str, Type]:
    names = {tidy(table.heading(name)): name for name in table.columns} | {name: name for name in table.columns}
    for column in given:
        if names.get(tidy(column), "id") in ("id", "title"):
            others = [table.heading(name) for name in table.columns if name not in ("id", "title")]
            raise RecgraphError(
                f"--type names {column!r}, which is no attribute in {table.name}. {choices(column, others)}"
            )
    return {names[tidy(column)]: kind for column, kind in given.items()}


def _has(derived: str, names: list[str]) -> bool:
    return derived in names or (derived == "year" and any("year" in name.split("_") for name in names))


def _merged(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    frame = frame.unique(pl.exclude(ROW), keep="first", maintain_order=True)
    twice = frame.filter(pl.col("id").is_duplicated()).sort("id", ROW)
    if twice.height:
        raise RecgraphError(
            f"{table.name}, rows {twice[ROW][0]} and {twice[ROW][1]}: two different items have the id "
            f"{twice['id'][0]!r}. Give each its own id, or import the file with --map id=COLUMN."
        )
    return frame
