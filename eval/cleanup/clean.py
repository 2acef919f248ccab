"""Removes the old indexes, splits and runs under home. It looks in no other folder."""

import math
import re
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal
from uuid import uuid4

from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...core.files import file_lock
from ...core.leases import list_in_use
from ...core.notes import Note, note
from ...core.settings import read_settings
from ...core.sql import open_live_database
from ...graphs.context import Context
from ...graphs.runtime.resources import NO_DATA, Resources
from ...recsys.catalog.policy import Policy
from ...recsys.data.dataset import Dataset
from ...recsys.data.import_store import ImportStore
from ...recsys.data.info import list_datasets
from ...recsys.data.live.journal import Journal
from ...recsys.data.served_requests import SECONDS_PER_DAY, ServedRequests
from ...recsys.index_store import Recipe, read_recipe
from ..store.run_folder import MANIFEST_FILE
from .needed_indexes import find_needed_indexes, is_traceable

DEFAULT_AGE_DAYS = 30
_INDEX_NAME = re.compile(r".+-[0-9a-f]{16}\.safetensors")
_SPLIT_NAME = re.compile(r"[0-9a-f]{16}")
_RUN_NAME = re.compile(r".+-[0-9a-f]{8}-\d+")
"""The names that recgraph gives. Anything else in those folders is a user's, such as an `--out`."""
Kind = Literal["index", "split", "run"]


class Removal(TypedDict):
    """One file or folder."""

    kind: Kind
    path: str
    bytes: int


class CleanReport(TypedDict):
    """What was removed, or in a dry run what would be."""

    dry_run: bool
    removed: list[Removal]
    bytes: int
    notes: list[Note]


def clean(older_than_days: float = DEFAULT_AGE_DAYS, dry_run: bool = False) -> CleanReport:
    """Remove the indexes, splits and runs under home that have not been used for a while.

    It keeps the indexes of every named data set and of its kept version, and all that a running server or evaluation
    uses. It never touches imports, memory, models, audits or `--out` folders. Logged requests that have expired go too.

    Args:
        older_than_days: For how long something must have gone unused. With 0, age protects nothing.
        dry_run: Whether only to report, and remove nothing.

    Returns:
        `{"dry_run", "removed", "bytes", "notes"}`, with a `{"kind", "path", "bytes"}` for each thing removed.

    Raises:
        RecgraphError: The age is negative, or a data set is damaged, so that its indexes are unknown.
    """
    if not (isinstance(older_than_days, int | float) and 0 <= older_than_days < math.inf):
        raise RecgraphError(f"The age is {older_than_days!r} days. Give a number from 0 up.")
    settings = read_settings()
    home = settings.home
    cutoff = time.time() - older_than_days * SECONDS_PER_DAY
    notes: list[Note] = []
    # Listed before the marks are read, so that what begins meanwhile is in neither.
    old_indexes = _list_old(home / "indexes", _INDEX_NAME, cutoff)
    old_splits = _list_old(home / "splits", _SPLIT_NAME, cutoff)
    old_runs = [path for path in _list_old(home / "runs", _RUN_NAME, cutoff) if (path / MANIFEST_FILE).exists()]
    in_use = list_in_use(home)
    unused: dict[Kind, list[Path]] = {
        "index": _drop_needed_indexes(old_indexes, home, in_use, notes),
        "split": [path for path in old_splits if str(path.resolve()) not in in_use],
        "run": [path for path in old_runs if str(path.resolve()) not in in_use],
    }

    removed = []
    for kind, paths in unused.items():
        for path in paths:
            try:
                size = sum(file.lstat().st_size for file in _walk(path) if not file.is_dir())
                if not dry_run:
                    _remove(path)
            except OSError as error:
                notes.append(note("not_removed", f"Can't remove {path}: {error.strerror}."))
            else:
                removed.append(Removal(kind=kind, path=str(path), bytes=size))
    if not dry_run:
        ServedRequests(open_live_database(settings)).remove_expired()
    return CleanReport(dry_run=dry_run, removed=removed, bytes=sum(entry["bytes"] for entry in removed), notes=notes)


def _list_old(folder: Path, name: re.Pattern[str], cutoff: float) -> list[Path]:
    """Return the folder's entries of such a name in which nothing has changed since the cutoff. Links are a user's."""
    old = []
    for path in sorted(folder.glob("*")):
        if name.fullmatch(path.name) and not path.is_symlink():
            with suppress(FileNotFoundError):  # another process is changing it
                if max(entry.lstat().st_mtime for entry in _walk(path)) <= cutoff:
                    old.append(path)
    return old


def _walk(path: Path) -> list[Path]:
    return [path, *path.rglob("*")]


def _remove(path: Path) -> None:
    if path.is_dir():
        # Renamed first, so that a split that is half removed is never taken for a whole one.
        shutil.rmtree(path.rename(path.with_name(f".{path.name}.{uuid4().hex}")))
    else:
        path.unlink()
        Path(f"{path}.lock").unlink(missing_ok=True)


def _drop_needed_indexes(paths: list[Path], home: Path, in_use: set[str], notes: list[Note]) -> list[Path]:
    """Return those of the indexes that no named data set, kept version or data set in use needs."""
    if not paths:
        return []
    _wait_for_imports(home)
    recipes: dict[Path, Recipe] = {}
    for path in (home / "indexes").glob("*.safetensors"):
        with suppress(RecgraphError, OSError):  # whose it is can't be told, so it stays
            recipes[path] = read_recipe(path)
    needed = _find_manifest_indexes(home, recipes)
    for dataset in _load_kept_datasets(home, in_use, notes):
        needed |= find_needed_indexes(dataset, recipes)
    return [path for path in paths if path in recipes and is_traceable(recipes[path]) and path not in needed]


def _find_manifest_indexes(home: Path, recipes: Mapping[Path, Recipe]) -> set[Path]:
    """Return the embeddings that imports name, and what was built from them."""
    names = set()
    for name in ImportStore.list_names(home):
        manifest = ImportStore(home, name).read_manifest()
        for version in filter(None, [manifest, manifest.get("previous")]):
            names |= {version.get("index"), version.get("multilingual_index")}
    digests = {recipe.get("catalogue") for path, recipe in recipes.items() if path.name in names} - {None}
    return {path for path, recipe in recipes.items() if recipe.get("catalogue") in digests}


def _load_kept_datasets(home: Path, in_use: set[str], notes: list[Note]) -> Iterator[Dataset]:
    """Yield the versions of every data set whose indexes stay."""
    names = [entry["name"] for entry in list_datasets() if entry.get("downloaded", True)]
    for name in names:
        yield from _load_versions(name)
    for name in sorted({read_settings().data, *in_use} - {*names, NO_DATA}):
        if (Path(name) / MANIFEST_FILE).exists():  # a run is marked too, and is no data set
            continue
        try:
            yield from _load_versions(name)
        except RecgraphError as error:
            notes.append(note("not_checked", f"Only their age protects the indexes of {name}. {error}"))


def _load_versions(name: str) -> Iterator[Dataset]:
    """Yield a data set's stored versions, each with and without the policy's private columns.

    No engine is asked for them, since that may start a fold.
    """
    resources = Resources(Context(data=name))
    source = resources.source
    versions = [source.load()]
    if source.store and source.store.read_manifest().get("previous"):
        versions.append(source.store.read(previous=True).dataset)
    yield from versions
    entry = Journal(open_live_database(resources.settings), source.name).find_latest("policy", "policy")
    if entry and (private := Policy.model_validate(entry.body).private):
        yield from (replace(version, catalog=version.catalog.drop_columns(private)) for version in versions)


def _wait_for_imports(home: Path) -> None:
    """Wait for the imports and folds that are under way, which build indexes before any manifest names them."""
    for lock_file in home.glob("data/.*.lock"):
        with file_lock(lock_file.with_suffix("")):
            pass
