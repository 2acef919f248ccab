"""Importing a data set under a name, and updating it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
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
_FLAGS = {"columns": "--map", "types": "--type", "weights": "--weight", "sheets": "--sheet"}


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
) -> dict[str, Any]:
    """Store files or frames as the data set `name`, and say what was understood, changed, merged and dropped.

    `items` may also be a folder in a known layout. What is given replaces that part of an earlier import of the name.
    """
    settings = read_settings()
    target = ImportStore(settings.home, name)
    options = _checked(columns=columns, types=types, weights=weights, dates=dates, decimal=decimal, sheets=sheets)
    if items is None and interactions is None:
        raise RecgraphError("There is nothing to import. Give --items FILE, --interactions FILE, or a folder.")
    with target.write_lock():
        brought = _brought(items, interactions, options)
        old = _earlier(target, needed=brought.catalog is None or brought.events is None)
        dataset, waiting, notes = _joined(brought, old, name)
        changes = _changes(old.dataset.catalog if old else None, dataset.catalog)
        index, changes["embedded"] = _embed(dataset.catalog, settings) if embed else (None, 0)
        summary = summarize_dataset(dataset)
        about = {
            "imported": datetime.now(UTC).isoformat(timespec="seconds"),
            "counts": {count: summary[count] for count in ("items", "users", "interactions")},
            "notes": notes,
            "index": index or (old and old.manifest["index"]),
        }
        target.write(DatasetVersion(dataset, waiting, about))
        if old and old.manifest["index"] not in (None, about["index"]):
            (settings.home / "indexes" / old.manifest["index"]).unlink(missing_ok=True)
    warnings = notes + catalog_warnings(dataset.catalog)
    return {"name": name, **summary, "understood": brought.column_report, "changes": changes, "notes": warnings}


def _checked(**given: Any) -> ImportOptions:
    try:
        return ImportOptions(**{name: value for name, value in given.items() if value})
    except ValidationError as error:
        first = error.errors()[0]
        flag = _FLAGS.get(str(first["loc"][0]), f"--{first['loc'][0]}")
        raise RecgraphError(f"{flag} has the value {first['input']!r}. {first['msg']}.") from None


def _brought(items: Any, interactions: Any, options: ImportOptions) -> ParsedImport:
    paths = [Path(part).expanduser() for part in (items, interactions) if isinstance(part, str | os.PathLike)]
    if len(paths) == 2 and options == ImportOptions() and amazon.is_category_pair(paths[1], paths[0]):
        return _whole(amazon.read_amazon(paths[1], paths[0]))
    if not paths or items is None or interactions is not None or not (source := sources.detect_source(paths[0])):
        return read_user_data(items, interactions, options)
    if source.table_files:
        return read_user_data(*source.table_files, options)
    if options != ImportOptions():
        raise RecgraphError(f"{items} is in a public layout, which takes no options. Leave them out.")
    return _whole(source.load())


def _whole(dataset: Dataset) -> ParsedImport:
    return ParsedImport(dataset.catalog, _by_id(dataset), dataset.notes)


def _by_id(dataset: Dataset) -> pl.DataFrame:
    frame = dataset.interactions.source_frame
    return frame.with_columns(dataset.catalog.frame["id"].gather(frame["row"])).drop("row")


def _earlier(target: ImportStore, needed: bool) -> DatasetVersion | None:
    """A damaged data set can be imported anew, if nothing of it is to be kept. One of a later release can't."""
    if not target.manifest_path.exists():
        return None
    target.read_manifest()
    try:
        return target.read()
    except RecgraphError:
        if needed:
            raise
        return None


def _joined(brought: ParsedImport, old: DatasetVersion | None, name: str) -> tuple[Dataset, pl.DataFrame, list[Note]]:
    """The new parts with those that stay, the interactions that have no item, and the notes on it all."""
    catalog, events, notes = brought.catalog or (old and old.dataset.catalog), brought.events, list(brought.notes)
    if events is not None and events.is_empty() and (not catalog or (old and len(old.dataset.interactions))):
        raise RecgraphError("The interactions have no rows. Leave them out, or give the whole file.")
    if not catalog:
        catalog, made = catalog_from_interactions(brought.tables["interactions"])
        notes += made
    for own in old.dataset.notes if old else ():  # each goes with the part that it is about
        notes += [own] if (brought.events if has_synthetic_note([own]) else brought.catalog) is None else []
    if events is None:
        events = (
            pl.concat([_by_id(old.dataset), old.unmatched_interactions], how="diagonal_relaxed")
            if old
            else empty_interactions_frame()
        )
    found, waiting = match_interactions(events, catalog)
    if brought.events is not None:
        called = {"items": name} | {part: table.name for part, table in brought.tables.items()}
        notes += check_unmatched_interactions(waiting, len(found), called.get("interactions", name), called["items"])
    elif len(waiting):
        text = f"Interactions with items that the catalogue lacks are set aside until it has them: {len(waiting):,}."
        notes.append(note("unknown_interactions", text))
    lasting = [own for own in notes if own["code"] in PERSISTENT_NOTE_CODES]
    dataset = Dataset(catalog, found, lasting, has_synthetic_note(lasting))
    return dataset, waiting.drop(ROW_NUMBER, strict=False), notes


def _changes(old: Catalog | None, new: Catalog) -> dict[str, int]:
    if old is None:
        return {"added": len(new), "changed": 0, "removed": 0}
    both = Table("", new.frame.join(old.frame.rename(lambda name: f"#{name}"), left_on="id", right_on="#id"))
    lacking = {
        name: None
        for own in (*old.column_types, *new.column_types)
        for name in (own, f"#{own}")
        if name not in both.frame
    }
    both = replace(both, frame=both.frame.with_columns(**lacking))
    differs = pl.any_horizontal(
        both.text_column(name).ne_missing(both.text_column(f"#{name}")) for name in old.column_types | new.column_types
    )
    kept = len(both.frame)
    return {"added": len(new) - kept, "changed": len(both.frame.filter(differs)), "removed": len(old) - kept}


def _embed(catalog: Catalog, settings: Settings) -> tuple[str, int]:
    """Before the data set is replaced, so that no request waits for it. The index's file, and how many were new."""
    from ...core.neural.encoder import Encoder
    from ..retrieval.indexes import TextIndexes

    embeddings = TextIndexes(catalog, Encoder(settings.encoder), settings.home / "indexes").embeddings
    embeddings.load_vectors()
    return embeddings.path.name, embeddings.embedded_count
