"""Removes users' interactions from the files of a data set: its versions, and the splits that were cut from them."""

import shutil
from collections.abc import Collection
from pathlib import Path

import polars as pl

from ....core.errors import RecgraphError
from .. import storage
from ..import_store import ImportStore
from .journal import hash_user

_MIN_SHARE_OF_ITEMS = 0.5


def erase_from_versions(store: ImportStore, subjects: Collection[str]) -> None:
    """Rewrite the current and the kept version without the users of these subjects. Hold `store.write_lock`."""
    manifest = store.read_manifest()
    previous = manifest.get("previous")
    is_changed = False
    for version in filter(None, (manifest, previous)):
        matched_path, unmatched_path = store.list_interaction_files(version)
        remedy = store.describe_remedy(previous=version is previous)
        is_changed |= _drop_users(unmatched_path, subjects, remedy) is not None
        kept = _drop_users(matched_path, subjects, remedy)
        if kept is not None:
            version["counts"] |= {"users": kept["user"].n_unique(), "interactions": len(kept)}
            is_changed = True
    if is_changed:
        store.write_manifest(manifest, previous)


def erase_from_splits(home: Path, ids: Collection[str], subjects: Collection[str]) -> int:
    """Delete the benchmarks' splits that hold one of the users and mostly these items, and return how many.

    A split doesn't say which data set it came from, and the next run makes it again. A damaged one may hold
    anyone, so it is deleted too.
    """
    count = 0
    for folder in home.glob("splits/*/"):
        if _may_hold_users(folder, ids, subjects):
            shutil.rmtree(folder)
            count += 1
    return count


def _may_hold_users(split: Path, ids: Collection[str], subjects: Collection[str]) -> bool:
    _, items_path, interactions_path = (split / name for name in storage.DATASET_FILES)
    if not interactions_path.exists():  # it is being written, or deleted
        return False
    try:
        users = storage.read_frame(interactions_path)["user"]
        return bool(_find_users(users, subjects)) and _has_mostly(storage.read_frame(items_path)["id"], ids)
    except RecgraphError:
        return interactions_path.exists()


def _has_mostly(split_ids: pl.Series, ids: Collection[str]) -> bool:
    return sum(item in ids for item in split_ids) >= _MIN_SHARE_OF_ITEMS * len(split_ids)


def _drop_users(path: Path, subjects: Collection[str], remedy: str) -> pl.DataFrame | None:
    """Rewrite a table without the users' rows and return it, or return None if it has none of them."""
    frame = storage.read_frame(path, remedy)
    users = _find_users(frame["user"], subjects)
    if not users:
        return None
    frame = frame.filter(~pl.col("user").is_in(users))
    storage.write_frame(frame, path)
    return frame


def _find_users(users: pl.Series, subjects: Collection[str]) -> list[str]:
    return [user for user in users.unique() if hash_user(user) in subjects]
