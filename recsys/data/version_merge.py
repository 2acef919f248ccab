"""Combines newly imported parts with those that stay from a data set's stored version."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from .dataset import (
    Dataset,
    check_unmatched_interactions,
    empty_interactions_frame,
    has_synthetic_note,
    match_interactions,
)
from .import_store import DatasetVersion, ImportStore
from .io.table import ROW_NUMBER
from .item_keys import resolve_item_ids, translate_ids
from .live.fold import fold_journal
from .live.journal import Journal
from .live.snapshots import LiveData
from .user_files import ParsedImport

PERSISTENT_NOTE_CODES = ("unusable_titles", "synthetic_data")
"""The notes of an import that every answer repeats. The others are shown by `data info`."""


def read_previous_version(store: ImportStore, journal: Journal, required: bool) -> DatasetVersion | None:
    """Return the stored version, after folding its live writes in, so that a restore brings them back.

    A damaged one counts as none, unless a part of it is `required`.
    """
    try:
        stored = store.read()
    except RecgraphError:
        if required:
            raise
        return None
    return fold_journal(store, LiveData(stored, journal))


def merge_with_previous(parsed: ParsedImport, previous: DatasetVersion | None, name: str) -> DatasetVersion:
    """Combine the newly imported parts with those that stay from the previous version.

    The result's manifest has only `notes`, `derived` (whether the catalogue was made from the
    interactions) and `item_keys` (the catalogue's other columns by which they name their items).
    """
    if previous and not parsed.parts:
        stored = previous.manifest
        manifest = {"notes": stored["notes"], "derived": is_derived(stored), "item_keys": stored.get("item_keys", [])}
        return replace(previous, manifest=manifest)

    item_keys = parsed.item_keys
    notes = list(parsed.notes)
    catalog = parsed.catalog
    if not catalog and previous:
        catalog = previous.dataset.catalog

    has_no_rows = parsed.interactions is not None and parsed.interactions.is_empty()
    had_interactions = previous is not None and len(previous.dataset.interactions) > 0
    if not catalog or (has_no_rows and had_interactions):
        raise RecgraphError("The interactions have no rows. Leave them out, or give the whole file.")
    if previous:
        notes += _carry_over_notes(previous.dataset.notes, parsed)

    if parsed.interactions is not None:
        frame = parsed.interactions
    elif previous:
        frame, item_keys, key_notes = _collect_stored_interactions(previous, catalog)
        notes += key_notes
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
    manifest = {"notes": notes, "derived": parsed.is_derived, "item_keys": item_keys}
    return DatasetVersion(dataset, unmatched.drop(ROW_NUMBER, strict=False), manifest)


def _collect_stored_interactions(
    previous: DatasetVersion, catalog: Catalog
) -> tuple[pl.DataFrame, list[str], list[Note]]:
    """Return all stored interactions with the ids that `catalog` gives their items, their item keys, and notes."""
    matched = replace_rows_with_ids(previous.dataset)
    unmatched = previous.unmatched_interactions
    keys = previous.manifest.get("item_keys", [])
    unmatched = unmatched.with_columns(translate_ids(unmatched["id"], catalog, keys))
    frame = pl.concat([matched, unmatched], how="diagonal_relaxed")
    if frame.is_empty():
        return frame, keys, []
    items = resolve_item_ids(frame["id"], catalog, "the stored interactions")
    return frame.with_columns(items.ids), list(dict.fromkeys([*keys, *items.keys])), items.notes


def _carry_over_notes(previous_notes: list[Note], parsed: ParsedImport) -> list[Note]:
    """Return the previous notes about the parts that this import doesn't replace."""
    kept = []
    for data_note in previous_notes:
        is_about_interactions = has_synthetic_note([data_note])
        replacement = parsed.interactions if is_about_interactions else parsed.catalog
        if replacement is None:
            kept.append(data_note)
    return kept


def is_derived(manifest: Mapping[str, Any]) -> bool:
    """Return whether a version's catalogue was made from its interactions."""
    has_note = any(data_note["code"] == "no_catalogue" for data_note in manifest["notes"])
    return manifest.get("derived", has_note)


def replace_rows_with_ids(dataset: Dataset) -> pl.DataFrame:
    """Return the interactions with each item's `id` in the place of its catalogue `row`."""
    frame = dataset.interactions.source_frame
    ids = dataset.catalog.frame["id"].gather(frame["row"])
    return frame.with_columns(ids).drop("row")
