"""Compares two versions of a data set, to say what an import or a restore added and removed."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from .import_store import DatasetVersion
from .io.table import Table

_MAX_EXAMPLES = 3
_INTERACTION_COLUMN_LABELS = {"rating": "ratings", "time": "times", "event": "events", "text": "reviews"}


@dataclass
class VersionChanges:
    """How a version differs from the one before it."""

    items: dict[str, int]
    """How many were added, changed and removed."""
    interactions: dict[str, int]
    """How many were added and removed, with those that are set aside."""
    notes: list[Note]
    """What was removed, and how to get it back."""


def compare_versions(old: DatasetVersion | None, new: DatasetVersion, name: str) -> VersionChanges:
    """Compare the versions of the data set `name`: items by id, and interactions by user, item and time."""
    if old is None:
        items = {"added": len(new.dataset.catalog), "changed": 0, "removed": 0}
        return VersionChanges(items, {"added": _count_interactions(new), "removed": 0}, [])

    items = _count_item_changes(old, new)
    common_count = _count_common_interactions(old, new)
    old_count = _count_interactions(old)
    interactions = {"added": _count_interactions(new) - common_count, "removed": old_count - common_count}

    losses = []
    old_catalog = old.dataset.catalog
    if items["removed"]:
        gone = old_catalog.frame.join(new.dataset.catalog.frame, on="id", how="anti", maintain_order="left")
        examples = ", ".join(repr(title[:40]) for title in gone["title"].head(_MAX_EXAMPLES))
        losses.append(f"{items['removed']:,} of {len(old_catalog):,} items, such as {examples}")
    columns = [column for column in old_catalog.column_types if column not in new.dataset.catalog.column_types]
    if columns:
        losses.append(f"the items' {', '.join(columns)}")
    if interactions["removed"]:
        losses.append(f"{interactions['removed']:,} of {old_count:,} interactions")
    old_columns, new_columns = (version.dataset.interactions.source_frame.columns for version in (old, new))
    for column, label in _INTERACTION_COLUMN_LABELS.items():
        if column in old_columns and column not in new_columns:
            losses.append(f"the interactions' {label}")
    if not losses:
        return VersionChanges(items, interactions, [])
    message = f"This removed {'; '.join(losses)}. To undo it, run: recgraph data restore {name}"
    return VersionChanges(items, interactions, [note("removed_data", message)])


def have_same_data(old: DatasetVersion, new: DatasetVersion) -> bool:
    """Return whether two versions hold the same items and interactions."""
    return (
        _have_same_items(old.dataset.catalog, new.dataset.catalog)
        and old.dataset.interactions.source_frame.equals(new.dataset.interactions.source_frame)
        and _count_interactions(old) == _count_interactions(new)
        and (old.unmatched_interactions.is_empty() or old.unmatched_interactions.equals(new.unmatched_interactions))
    )


def _have_same_items(old: Catalog, new: Catalog) -> bool:
    def list_frames(catalog: Catalog) -> list[pl.DataFrame]:
        frames = (catalog.frame, catalog.variants.frame if catalog.variants else None, catalog.aliases)
        return [pl.DataFrame(frame) for frame in frames]

    return (
        old.column_types == new.column_types
        and np.array_equal(old.hidden_rows, new.hidden_rows)
        and all(map(pl.DataFrame.equals, list_frames(old), list_frames(new)))
    )


def _count_item_changes(old_version: DatasetVersion, new_version: DatasetVersion) -> dict[str, int]:
    old = old_version.dataset.catalog
    new = new_version.dataset.catalog
    if new is old:
        return {"added": 0, "changed": 0, "removed": 0}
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


def _count_interactions(version: DatasetVersion) -> int:
    return len(version.dataset.interactions) + len(version.unmatched_interactions)


def _count_common_interactions(old: DatasetVersion, new: DatasetVersion) -> int:
    """Count the interactions that both versions have. One that is repeated counts as often as both have it."""
    with_times = all("time" in version.dataset.interactions.source_frame for version in (old, new))
    old_hashes, new_hashes = (_hash_interactions(version, with_times) for version in (old, new))
    if np.array_equal(old_hashes, new_hashes[: len(old_hashes)]):
        return len(old_hashes)
    old_values, old_counts = np.unique(old_hashes, return_counts=True)
    new_hashes.sort()
    new_counts = new_hashes.searchsorted(old_values, "right") - new_hashes.searchsorted(old_values)
    return int(np.minimum(old_counts, new_counts).sum())


def _hash_interactions(version: DatasetVersion, with_times: bool) -> np.ndarray:
    matched = version.dataset.interactions.source_frame
    unmatched = version.unmatched_interactions
    item_hashes = (version.dataset.catalog.frame["id"].hash().gather(matched["row"]), unmatched["id"].hash())
    parts = []
    for frame, items in zip((matched, unmatched), item_hashes, strict=True):
        hashes = frame["user"].hash(seed=1).to_numpy() ^ items.to_numpy()
        if with_times and len(frame):
            hashes ^= frame["time"].cast(pl.Float64).hash(seed=2).to_numpy()
        parts.append(hashes)
    return np.concatenate(parts)
