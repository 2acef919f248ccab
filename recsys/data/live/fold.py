"""Folds the journal into a data set's files."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from ...catalog.catalog import Catalog
from ...catalog.live_interactions import LiveInteractions
from ...catalog.variants import Variants
from ..dataset import Dataset, match_interactions
from ..import_store import DatasetVersion, ImportStore, count_rows
from .erasure import erase_from_splits, erase_from_versions
from .snapshots import LiveData

MIN_FOLD_INTERVAL_SECONDS = 300
MAX_FOLD_INTERVAL_SECONDS = 24 * 3600
MIN_FOLD_WRITES = 2000
FOLD_SHARE = 0.1
"""A fold is due once a part has this many live writes for each stored row, so that folds cost a fixed share."""
MAX_REWORDED_ITEMS = 5000
"""Requests slow down with the number of items that are indexed apart from the others."""


def is_fold_due(live: LiveData, age_seconds: float) -> bool:
    """Return whether to fold, given how long ago the stored version was loaded or a fold was last tried."""
    if age_seconds < MIN_FOLD_INTERVAL_SECONDS:
        return False
    if live.has_erased_stored_events or live.reworded_count >= MAX_REWORDED_ITEMS:
        return True
    stored = live.stored.dataset
    sizes = {"items": len(stored.catalog), "interactions": len(stored.interactions)}
    if age_seconds > MAX_FOLD_INTERVAL_SECONDS:
        return any(live.write_counts.values())
    return any(count >= max(MIN_FOLD_WRITES, FOLD_SHARE * sizes[part]) for part, count in live.write_counts.items())


def merge_live_writes(live: LiveData) -> DatasetVersion:
    """Return the stored version with all that `live` has read, as an import of the same rows would have stored it.

    The result's manifest says which entries it holds. No other thread may be using `live`.
    """
    snapshot = live.read()
    stored = live.stored
    record = live.record.model_copy(deep=True)
    position = max(live.position, *record.get_positions(live.journal.database).values())
    record.set_positions(live.journal.database, items=position, interactions=position)
    record.writes = {part: record.writes.get(part, 0) + count for part, count in live.write_counts.items()}
    if not isinstance(snapshot.interactions, LiveInteractions):
        return replace(stored, manifest={**stored.manifest, "live": record.model_dump()})

    catalog = _flatten_catalog(snapshot.full_catalog)
    events = snapshot.interactions.complete_frame
    waiting = stored.unmatched_interactions
    frames = [
        events.with_columns(snapshot.full_catalog.column("id").gather(events["row"])).drop("row"),
        waiting.filter(~pl.col("user").is_in(live.find_erased_users(waiting["user"]))),
    ]
    if live.unmatched_events:
        frames.append(pl.DataFrame(live.unmatched_events, infer_schema_length=None).rename({"item": "id"}))
    matched, unmatched = match_interactions(pl.concat(frames, how="diagonal_relaxed"), catalog)
    dataset = replace(stored.dataset, catalog=catalog, interactions=matched)
    return DatasetVersion(
        dataset, unmatched, {**stored.manifest, "counts": count_rows(dataset), "live": record.model_dump()}
    )


def fold_journal(
    store: ImportStore, live: LiveData, prepare: Callable[[Dataset, dict[str, Any]], None] | None = None
) -> DatasetVersion:
    """Write the live writes into the stored files. Hold `store.write_lock`.

    Args:
        store: The data set.
        live: Its current version, loaded under that lock.
        prepare: Is given the new data as requests will see it, and its manifest to add to, before it is stored.

    Returns:
        The current version, whose manifest covers the whole journal.
    """
    journal = live.journal
    version = merge_live_writes(live)
    if not any(live.write_counts.values()) and not live.erased:
        return version
    manifest = dict(version.manifest)
    # A server goes on with the last version until it has loaded this one, and needs the entries since.
    pruned = min(live.record.get_positions(journal.database).values())
    if not journal.database.is_shared:
        manifest["live"]["pruned"] = pruned
    if prepare:
        visible = version.dataset.catalog.drop_columns(live.read().policy.private)
        prepare(replace(version.dataset, catalog=visible), manifest)
    if live.erased:  # here too, since the erasure may have been made on a server with another home
        erase_from_versions(store, live.erased)
        erase_from_splits(store.home, live.stored.dataset.catalog.rows, live.erased)
    store.write(replace(version, manifest=manifest), store.read_manifest().get("previous"))
    # A shared database keeps its entries, which a server with another home has yet to fold.
    if not journal.database.is_shared:
        journal.delete(["item", "event", "erasure"], pruned)
    journal.compact()
    return replace(version, manifest=store.read_manifest())


def _flatten_catalog(catalog: Catalog) -> Catalog:
    """Return a live catalogue as a plain one, without its removed items."""
    if catalog is catalog.base:
        return catalog
    is_removed = pl.int_range(pl.len()).is_in(list(catalog.removed_rows))
    is_hidden = pl.int_range(pl.len()).is_in(catalog.hidden_rows.tolist())
    frame = catalog.frame.with_columns(is_hidden.alias("#hidden")).filter(~is_removed)
    is_kept = pl.col("id").is_in(frame["id"].implode())
    variants = catalog.variants and Variants(catalog.variants.frame.filter(is_kept), catalog.variants.yes_values)
    aliases = catalog.aliases
    if aliases is not None:
        aliases = aliases.filter(is_kept & ~pl.col("alias").is_in(frame["id"].implode()))
    types = {name: column_type for name, column_type in catalog.column_types.items() if name != "title"}
    return Catalog(frame, types, variants, aliases, frame["#hidden"].arg_true().to_list())
