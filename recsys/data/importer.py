"""`import_data`, which stores a data set under a name or updates the one of that name."""

import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...core.settings import Settings, read_settings
from ..catalog.catalog import Catalog
from . import sources
from .dataset import (
    Dataset,
    check_unmatched_interactions,
    empty_interactions_frame,
    has_synthetic_note,
    match_interactions,
)
from .datasets import amazon
from .import_store import DatasetVersion, ImportStore
from .info import catalog_warnings, summarize_dataset
from .io.column_types import ColumnType
from .io.table import ROW_NUMBER, DateOrder, DecimalMark, Table
from .user_files import ImportOptions, ParsedImport, catalog_from_interactions, read_user_data

PERSISTENT_NOTE_CODES = ("unusable_titles", "synthetic_data")
"""The notes of an import that every answer repeats. The others are shown by `data info`."""
_CLI_FLAGS = {"columns": "--map", "types": "--type", "weights": "--weight", "sheets": "--sheet"}
"""The options whose flag is not their name."""
_INDEX_KEYS = ("index", "multilingual_index")
"""The manifest's keys for the files of the embeddings."""


def import_data(
    name: str,
    items: Any = None,
    interactions: Any = None,
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    types: Mapping[str, ColumnType] | None = None,
    weights: Mapping[str, float] | None = None,
    dates: DateOrder | None = None,
    decimal: DecimalMark | None = None,
    sheets: Sequence[str] = (),
    embed: bool = True,
    multilingual: bool = False,
) -> dict[str, Any]:
    """Store files or frames as a data set, and report what was understood, changed and dropped.

    If the name was imported before, each part that is given replaces that part, and the other stays.

    Args:
        name: The name by which `data` will select the data set.
        items: The catalogue, as a path or a Polars or pandas frame. It may also be a folder in a
            known layout.
        interactions: The interactions, as a path or a frame.
        columns: Maps a role, such as `id` or `title`, or an attribute's new name, to a column. Of
            several columns, each table uses the one that it has.
        types: The types of attributes, by column, in the place of the inferred ones.
        weights: The weights of event types, such as `{"view": 0.2}`.
        dates: How to read 03/04/2024, where no other cell settles it.
        decimal: How to read 1.250, where no other cell settles it.
        sheets: The sheets of a workbook to choose from. By default, all visible ones.
        embed: Whether to embed new items during the import, and not at the first request.
        multilingual: Whether to embed the items for requests in other languages too. Later imports
            of the name then keep that index up to date. With no files, it embeds the stored items.

    Returns:
        The keys of `data_info`, and two more: `understood` says which column was taken for what,
        and `changes` counts the items that were added, changed, removed and embedded.

    Raises:
        RecgraphError: If the name or an option is invalid, or the data can't be read or stored.
    """
    settings = read_settings()
    store = ImportStore(settings.home, name)
    options = _validate_options(
        columns=columns,
        types=types,
        weights=weights,
        dates=dates,
        decimal=decimal,
        sheets=sheets,
    )
    has_inputs = items is not None or interactions is not None
    if not has_inputs and not (multilingual and store.manifest_path.exists()):
        raise RecgraphError("There is nothing to import. Give --items FILE, --interactions FILE, or a folder.")

    if multilingual and not embed:
        raise RecgraphError("--multilingual embeds the items, which --no-embed forbids. Give one of them.")

    with store.write_lock():
        parsed = _read_inputs(items, interactions, options) if has_inputs else ParsedImport()
        is_partial = parsed.catalog is None or parsed.interactions is None
        previous = _read_previous_version(store, required=is_partial)
        dataset, unmatched, notes = _merge_with_previous(parsed, previous, name)
        changes = _count_changes(previous, dataset.catalog)

        previous_indexes = {key: previous.manifest.get(key) if previous else None for key in _INDEX_KEYS}
        indexes = dict(previous_indexes)
        changes["embedded"] = 0
        if embed:
            indexes["index"], changes["embedded"] = _embed_items(dataset.catalog, settings.encoder, settings)
            if multilingual or indexes["multilingual_index"]:
                index, count = _embed_items(dataset.catalog, settings.multilingual_encoder, settings)
                indexes["multilingual_index"] = index
                changes["embedded"] = max(changes["embedded"], count)

        summary = summarize_dataset(dataset)
        manifest = {
            "imported": datetime.now(UTC).isoformat(timespec="seconds"),
            "counts": {key: summary[key] for key in ("items", "users", "interactions")},
            "notes": notes,
            **indexes,
        }
        store.write(DatasetVersion(dataset, unmatched, manifest))
        for previous_index in previous_indexes.values():
            if previous_index is not None and previous_index not in indexes.values():
                (settings.home / "indexes" / previous_index).unlink(missing_ok=True)

    return {
        "name": name,
        **summary,
        "understood": parsed.column_report,
        "changes": changes,
        "notes": notes + catalog_warnings(dataset.catalog),
    }


def _validate_options(**options: Any) -> ImportOptions:
    """Validate the options that are set. An error names the command-line flag."""
    try:
        return ImportOptions(**{name: value for name, value in options.items() if value})
    except ValidationError as error:
        problem = error.errors()[0]
        option = str(problem["loc"][0])
        flag = _CLI_FLAGS.get(option, f"--{option}")
        message = f"{flag} has the value {problem['input']!r}. {problem['msg']}."
        raise RecgraphError(message) from None


def _read_inputs(items: Any, interactions: Any, options: ImportOptions) -> ParsedImport:
    """Read the inputs as a public data set if they are in its layout, or else as plain tables."""
    if not isinstance(items, str | os.PathLike):
        return read_user_data(items, interactions, options)
    items_path = Path(items).expanduser()
    has_options = options != ImportOptions()

    if isinstance(interactions, str | os.PathLike) and not has_options:
        reviews_path = Path(interactions).expanduser()
        if amazon.is_category_pair(reviews_path, items_path):
            return _convert_to_import(amazon.read_amazon(reviews_path, items_path))
    if interactions is not None:
        return read_user_data(items, interactions, options)

    source = sources.detect_source(items_path)
    if source is None:
        return read_user_data(items, None, options)
    if source.table_files:
        return read_user_data(*source.table_files, options)
    if has_options:
        raise RecgraphError(f"{items} is in a public layout, which takes no options. Leave them out.")
    return _convert_to_import(source.load())


def _convert_to_import(dataset: Dataset) -> ParsedImport:
    return ParsedImport(dataset.catalog, _replace_rows_with_ids(dataset), dataset.notes)


def _replace_rows_with_ids(dataset: Dataset) -> pl.DataFrame:
    """Return the interactions with each item's `id` in the place of its catalogue `row`."""
    frame = dataset.interactions.source_frame
    ids = dataset.catalog.frame["id"].gather(frame["row"])
    return frame.with_columns(ids).drop("row")


def _read_previous_version(store: ImportStore, required: bool) -> DatasetVersion | None:
    """Return the stored version, or None if there is none.

    A damaged version counts as none, unless a part of it is `required`. One that a later release
    wrote is always an error.
    """
    if not store.manifest_path.exists():
        return None
    store.read_manifest()  # raises for a later release's format
    try:
        return store.read()
    except RecgraphError:
        if required:
            raise
        return None


def _merge_with_previous(
    parsed: ParsedImport, previous: DatasetVersion | None, name: str
) -> tuple[Dataset, pl.DataFrame, list[Note]]:
    """Combine the newly imported parts with those that stay from the previous version.

    Returns:
        The data set, the interactions whose item its catalogue lacks, and all notes of the import.
    """
    notes = list(parsed.notes)
    catalog = parsed.catalog
    if not catalog and previous:
        catalog = previous.dataset.catalog

    if parsed.interactions is not None and parsed.interactions.is_empty():
        had_interactions = previous is not None and len(previous.dataset.interactions) > 0
        if not catalog or had_interactions:
            raise RecgraphError("The interactions have no rows. Leave them out, or give the whole file.")
    if not catalog:
        catalog, catalog_notes = catalog_from_interactions(parsed.tables["interactions"])
        notes += catalog_notes
    if previous:
        notes += _carry_over_notes(previous.dataset.notes, parsed)

    if parsed.interactions is not None:
        frame = parsed.interactions
    elif previous:
        stored = [_replace_rows_with_ids(previous.dataset), previous.unmatched_interactions]
        frame = pl.concat(stored, how="diagonal_relaxed")
    else:
        frame = empty_interactions_frame()
    matched, unmatched = match_interactions(frame, catalog)

    if parsed.interactions is not None:
        table_names = {part: table.name for part, table in parsed.tables.items()}
        notes += check_unmatched_interactions(
            unmatched,
            len(matched),
            table_names.get("interactions", name),
            table_names.get("items", name),
        )
    elif len(unmatched):
        message = (
            f"Interactions with items that the catalogue lacks are set aside until it has them: {len(unmatched):,}."
        )
        notes.append(note("unknown_interactions", message))

    persistent = [data_note for data_note in notes if data_note["code"] in PERSISTENT_NOTE_CODES]
    dataset = Dataset(catalog, matched, persistent, has_synthetic_note(persistent))
    return dataset, unmatched.drop(ROW_NUMBER, strict=False), notes


def _carry_over_notes(previous_notes: list[Note], parsed: ParsedImport) -> list[Note]:
    """Return the previous notes about the parts that this import doesn't replace."""
    kept = []
    for data_note in previous_notes:
        is_about_interactions = has_synthetic_note([data_note])
        replacement = parsed.interactions if is_about_interactions else parsed.catalog
        if replacement is None:
            kept.append(data_note)
    return kept


def _count_changes(previous: DatasetVersion | None, new: Catalog) -> dict[str, int]:
    """Count the items that were added, changed and removed, matching them by id."""
    if previous is None:
        return {"added": len(new), "changed": 0, "removed": 0}
    old = previous.dataset.catalog
    columns = old.column_types | new.column_types

    # A row for each item of both catalogues: its new cells under `name`, its old under `#name`.
    old_frame = old.frame.rename(lambda name: f"#{name}")
    joined = new.frame.join(old_frame, left_on="id", right_on="#id")
    expected = [*columns, *(f"#{name}" for name in columns)]
    empty_columns = {name: None for name in expected if name not in joined}
    common = Table("", joined.with_columns(**empty_columns))

    is_changed = pl.any_horizontal(
        common.text_column(name).ne_missing(common.text_column(f"#{name}")) for name in columns
    )
    return {
        "added": len(new) - len(common.frame),
        "changed": len(common.frame.filter(is_changed)),
        "removed": len(old) - len(common.frame),
    }


def _embed_items(catalog: Catalog, encoder: str, settings: Settings) -> tuple[str, int]:
    """Embed the items, and return the name of the index's file and how many were newly embedded.

    This runs before the data set is replaced, so that no request waits for it.
    """
    from ...core.neural.encoder import Encoder
    from ..retrieval.indexes import TextIndexes

    indexes = TextIndexes(catalog, Encoder(encoder), settings.home / "indexes")
    embeddings = indexes.embeddings
    embeddings.load_vectors()
    return embeddings.path.name, embeddings.embedded_count
