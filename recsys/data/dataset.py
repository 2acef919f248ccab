"""The `Dataset` class, and the steps that build one from tables of items and interactions."""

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
from .io.column_roles import ColumnMapper
from .io.column_types import ColumnType, parse_column
from .io.numbers import parse_numbers, parse_timestamps
from .io.table import ROW_NUMBER, Table, cast_or_null

_TRUE_VALUES = "true yes y 1 1.0 wahr vrai".split()
_FALSE_VALUES = "false no n 0 0.0 falsch faux".split()


@dataclass(frozen=True)
class Dataset:
    """A catalogue of items, and users' interactions with them."""

    catalog: Catalog
    interactions: Interactions
    notes: list[Note] = field(default_factory=list)
    """Notes about the data that every answer from it repeats."""
    synthetic: bool = False
    """Whether any interaction was made up, and is no real user's."""
    training_seed: int | None = None
    """Set for a benchmark's split, which trains its own SASRec with this seed."""


def build_dataset(items: Table, interactions: Table | None) -> Dataset:
    """Build a data set with the default column names and event weights.

    An import takes the same steps with its user's options.
    """
    mapper = ColumnMapper()
    items = mapper.map_item_columns(items)
    catalog, notes = build_catalog(items)
    if interactions is None:
        return assemble_dataset(catalog, None, notes, "", items.name)
    interactions = mapper.map_interaction_columns(interactions, items)
    frame, interaction_notes = build_interactions_frame(interactions)
    notes += interaction_notes
    return assemble_dataset(catalog, frame, notes, interactions.name, items.name)


def assemble_dataset(
    catalog: Catalog,
    interactions: pl.DataFrame | None,
    notes: list[Note],
    interactions_name: str,
    items_name: str,
) -> Dataset:
    """Join a catalogue and its interactions, leaving out those whose item it lacks.

    Args:
        catalog: The items.
        interactions: A frame from `build_interactions_frame`, or None if there are none.
        notes: The notes from reading both parts.
        interactions_name: What messages call the table of interactions.
        items_name: What messages call the table of items.
    """
    if interactions is None:
        interactions = empty_interactions_frame()
    matched, unmatched = match_interactions(interactions, catalog)
    unmatched_notes = check_unmatched_interactions(
        unmatched,
        len(matched),
        interactions_name,
        items_name,
    )
    return Dataset(catalog, matched, notes + unmatched_notes, has_synthetic_note(notes))


def build_catalog(
    table: Table,
    types: Mapping[str, ColumnType] | None = None,
) -> tuple[Catalog, list[Note]]:
    """Build a catalogue, and notes on what was dropped, merged or left unparsed.

    Args:
        table: The items, with a `title` column and perhaps an `id` column.
        types: The types that the user declared, by column. The others are inferred.
    """
    table, notes = _clean_titles_and_ids(table)
    declared_types = _resolve_declared_types(table, types or {})
    attributes = [name for name in _list_attributes(table) if declared_types.get(name) != "skip"]

    column_types: dict[str, AttributeType] = {}
    columns = []
    for name in attributes:
        if not table.frame[name].count():
            continue
        parsed = parse_column(table, name, declared_types.get(name))
        notes += parsed.notes
        for column_type, cells in parsed.columns:
            if not cells.count():
                continue
            is_derived = cells.name != name
            if is_derived and _is_redundant(cells.name, [*attributes, *column_types]):
                continue
            column_types[cells.name] = column_type
            columns.append(cells)

    frame = table.frame.select(ROW_NUMBER, "id", "title").with_columns(columns)
    if frame["id"].n_unique() < len(frame):
        frame = _merge_repeated_rows(frame, table.name)
        merged_count = len(table.frame) - len(frame)
        message = f"Rows of {table.name} that repeat another are merged into it: {merged_count:,}."
        notes.append(note("repeated_items", message))
    return Catalog(frame, column_types), notes


def build_interactions_frame(
    table: Table, weights: Mapping[str, float] | None = None
) -> tuple[pl.DataFrame, list[Note]]:
    """Parse interactions into a frame that names each item by its `id`, and return it with notes.

    Args:
        table: The interactions, from `ColumnMapper.map_interaction_columns`.
        weights: The user's weights for event types, which override the defaults.
    """
    table, notes = _drop_incomplete_interactions(table)
    parsers: dict[str, Callable[[Table, str], pl.Series]] = {
        "rating": parse_numbers,
        "time": parse_timestamps,
        "event": Table.text_column,
        "text": Table.text_column,
    }
    columns = [parse(table, name) for name, parse in parsers.items() if name in table.frame]
    frame = table.frame.select(ROW_NUMBER, "user", "id").with_columns(columns)

    events = frame.get_column("event", default=pl.Series(dtype=pl.String))
    event_weights, weight_notes = resolve_event_weights(events, weights or {})
    if event_weights:
        weight = pl.col("event").replace_strict(event_weights, return_dtype=pl.Float32)
        frame = frame.with_columns(weight=weight)
    return frame, notes + weight_notes + _check_synthetic_column(table)


def has_synthetic_note(notes: list[Note]) -> bool:
    """Return whether any of the notes says that the data is synthetic."""
    return any(data_note["code"] == "synthetic_data" for data_note in notes)


def empty_interactions_frame() -> pl.DataFrame:
    """Return a frame with the columns `user` and `id`, and no rows."""
    return pl.DataFrame(schema={"user": pl.String, "id": pl.String})


def match_interactions(frame: pl.DataFrame, catalog: Catalog) -> tuple[Interactions, pl.DataFrame]:
    """Split interactions into those whose `id` the catalogue has, and a frame of the others."""
    ids = catalog.frame["id"]
    if frame.is_empty():
        ids = ids.head(0)  # with nothing to match, a large enum isn't worth building
    rows = cast_or_null(frame["id"], pl.Enum(ids)).to_physical().alias("row")
    with_rows = frame.with_columns(rows)
    if not rows.has_nulls():
        return Interactions(with_rows, len(catalog)), frame.clear()
    return Interactions(with_rows.drop_nulls("row"), len(catalog)), frame.filter(rows.is_null())


def check_unmatched_interactions(
    unmatched: pl.DataFrame, matched_count: int, interactions_name: str, items_name: str
) -> list[Note]:
    """Return a note on the interactions whose item the catalogue lacks, if there are any.

    Args:
        unmatched: Those interactions, with their row numbers.
        matched_count: How many others there are.
        interactions_name: What messages call the table of interactions.
        items_name: What messages call the table of items.

    Raises:
        RecgraphError: If there are interactions, and none of them matched.
    """
    if unmatched.is_empty():
        return []
    example = f"row {unmatched[ROW_NUMBER][0]} has the id {unmatched['id'][0]!r}"
    if not matched_count:
        raise RecgraphError(
            f"No item of {interactions_name} is in {items_name}: {example}. "
            "Use the same ids in both, or import them with --map id=COLUMN for each."
        )
    message = (
        f"{unmatched.height:,} rows of {interactions_name} are left out, as {items_name} lacks their item: {example}."
    )
    return [note("unknown_interactions", message)]


def unusable_title_notes(unusable_count: int, item_count: int, file_name: str) -> list[Note]:
    """Return a warning if over half of a file's titles are empty or broken markup."""
    if unusable_count <= item_count / 2:
        return []
    message = (
        f"Most titles in {file_name} are unusable: "
        f"{unusable_count:,} of {item_count:,} are empty or broken markup. "
        "Mend them, or items will be hard to find and to recognise."
    )
    return [note("unusable_titles", message)]


def _clean_titles_and_ids(table: Table) -> tuple[Table, list[Note]]:
    """Strip markup from titles, and drop the rows that have none. Titles serve as absent ids."""
    notes = []
    titles = strip_markup_column(table.text_column("title", " "))
    if "id" in table.frame:
        ids = table.text_column("id")
    else:
        ids = titles
        message = f"{table.name} has no column of ids, so its titles serve as ids."
        notes.append(note("no_ids", message))
    frame = table.frame.with_columns(titles, id=ids)

    if titles.has_nulls():
        untitled_rows = frame.filter(titles.is_null())[ROW_NUMBER]
        message = (
            f"Rows of {table.name} with no title are left out: {len(untitled_rows):,}, from row {untitled_rows[0]} on."
        )
        notes.append(note("untitled_items", message))
        markup_only_count = titles.null_count() - table.frame["title"].null_count()
        notes += unusable_title_notes(markup_only_count, len(titles), table.name)
        frame = frame.drop_nulls("title")

    if frame.is_empty():
        problem = f"{table.name} has no items."
        if table.frame["title"].count():
            problem += " Its titles hold only markup."
        raise RecgraphError(f"{problem} Add a row with an id and a title for each.")
    return replace(table, frame=frame).require_values("id"), notes


def _list_attributes(table: Table) -> list[str]:
    return [name for name in table.columns if name not in ("id", "title")]


def _resolve_declared_types(table: Table, types: Mapping[str, ColumnType]) -> dict[str, ColumnType]:
    """Key the user's types by the table's column names. The user may give a name from before `--map`."""
    columns = {normalize_column_name(table.original_name(name)): name for name in table.columns}
    columns.update({name: name for name in table.columns})
    attributes = _list_attributes(table)

    resolved: dict[str, ColumnType] = {}
    for name, column_type in types.items():
        column = columns.get(normalize_column_name(name))
        if column is None or column not in attributes:
            choices = format_choices(name, map(table.original_name, attributes))
            raise RecgraphError(f"--type names {name!r}, which is no attribute in {table.name}. {choices}")
        resolved[column] = column_type
    return resolved


def _is_redundant(derived_name: str, column_names: list[str]) -> bool:
    """Return whether a derived column exists already. Any column of years counts as `year`."""
    if derived_name in column_names:
        return True
    return derived_name == "year" and any("year" in name.split("_") for name in column_names)


def _merge_repeated_rows(frame: pl.DataFrame, table_name: str) -> pl.DataFrame:
    """Keep the first of identical rows. Different rows with one id are an error."""
    frame = frame.unique(pl.exclude(ROW_NUMBER), keep="first", maintain_order=True)
    conflicts = frame.filter(pl.col("id").is_duplicated()).sort("id", ROW_NUMBER)
    if conflicts.height:
        rows = conflicts[ROW_NUMBER]
        raise RecgraphError(
            f"{table_name}, rows {rows[0]} and {rows[1]}: "
            f"two different items have the id {conflicts['id'][0]!r}. "
            "Give each its own id, or import the file with --map id=COLUMN."
        )
    return frame


def _drop_incomplete_interactions(table: Table) -> tuple[Table, list[Note]]:
    """Turn users and item ids into text, and drop the rows that lack either."""
    frame = table.frame.with_columns(table.text_column("user"), table.text_column("id"))
    if not frame["user"].has_nulls() and not frame["id"].has_nulls():
        return replace(table, frame=frame), []
    incomplete_rows = frame.filter(pl.col("user").is_null() | pl.col("id").is_null())[ROW_NUMBER]
    if len(incomplete_rows) == len(frame):
        raise RecgraphError(f"No row of {table.name} has both a user and an item. Check those columns, or --map.")
    message = (
        f"Rows of {table.name} with no user or no item are left out: {len(incomplete_rows):,}, "
        f"from row {incomplete_rows[0]} on."
    )
    table = replace(table, frame=frame.drop_nulls(["user", "id"]))
    return table, [note("incomplete_interactions", message)]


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
