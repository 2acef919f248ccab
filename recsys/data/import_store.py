"""The imported data sets under the home folder.

Each import writes a new version in a folder of its own, and then the manifest `import.json`,
which names that folder. The version before it stays, with its manifest under the key `previous`.
"""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from ...core.checksums import read_checked_json, write_checked_json
from ...core.errors import RecgraphError, format_choices
from ...core.files import file_lock
from . import storage
from .dataset import Dataset

FORMAT_VERSION = 1
_INDEX_KEYS = ("index", "multilingual_index")
"""The manifest's keys for the files of the embeddings."""
_NAME_PATTERN = re.compile(r"\w[\w.-]{0,63}")
_RESERVED_NAMES = ("demo", "none")
_UNMATCHED_FILE = "waiting.parquet"


@dataclass(frozen=True)
class DatasetVersion:
    """All that one import stores."""

    dataset: Dataset
    unmatched_interactions: pl.DataFrame
    """Interactions whose item the catalogue lacks. They count again once it has it."""
    manifest: Mapping[str, Any]
    """The import's time, counts, notes and options, and the name of its embeddings' file."""


class ImportStore:
    """The files of the imported data set of one name, which need not exist yet."""

    def __init__(self, home: Path, name: str) -> None:
        if not _is_valid_name(name):
            raise RecgraphError(
                f"{name!r} can't name a data set. "
                "Use up to 64 letters, digits, dots, dashes and underscores, "
                f"and not {' or '.join(_RESERVED_NAMES)}."
            )
        self.name = name
        self.home = home
        self._folder = home / "data" / name
        self.manifest_path = self._folder / "import.json"

    @classmethod
    def find(cls, home: Path, name: str) -> "ImportStore | None":
        """Return the store of that name, or None if nothing was imported under it."""
        if not _is_valid_name(name):
            return None
        store = cls(home, name)
        return store if store.manifest_path.exists() else None

    @staticmethod
    def list_names(home: Path) -> list[str]:
        """Return the sorted names of all imported data sets."""
        return sorted(manifest.parent.name for manifest in home.glob("data/*/import.json"))

    def read_manifest(self) -> dict[str, Any]:
        """Read `import.json`, and check that this release knows its format."""
        remedy = f"Restore it from a backup, or delete it and import {self.name} again, with its options."
        return read_checked_json(self.manifest_path, FORMAT_VERSION, remedy)

    def describe_remedy(self, previous: bool = False) -> str:
        """Return what to do about a damaged file of the current version, or of the `previous` one."""
        if previous:
            return f"It belongs to the kept version. Restore it from a backup, or import a change to {self.name}."
        return (
            f"Restore it from a backup, import all the files of {self.name} again, "
            f"or go back to the version before with `recgraph data restore {self.name}`."
        )

    def read(self, previous: bool = False) -> DatasetVersion:
        """Load the current version, or the `previous` one."""
        # Without the lock, an import could remove the version between the reads.
        with file_lock(self.manifest_path):
            manifest = self.read_manifest()
            if previous:
                manifest = manifest["previous"]
            folder = self._folder / manifest["version"]
            remedy = self.describe_remedy(previous)
            dataset = storage.load_dataset(folder, remedy)
            unmatched = storage.read_frame(folder / _UNMATCHED_FILE, remedy)
            return DatasetVersion(dataset, unmatched, manifest)

    def list_interaction_files(self, manifest: Mapping[str, Any]) -> tuple[Path, Path]:
        """Return the files of a version's interactions: those that count, and those that are set aside."""
        folder = self._folder / manifest["version"]
        return folder / storage.DATASET_FILES[2], folder / _UNMATCHED_FILE

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Hold the lock that allows one import of a name at a time. Readers don't wait for it."""
        with file_lock(self._folder.with_name(f".{self.name}")):
            yield

    def write(self, version: DatasetVersion, previous: Mapping[str, Any] | None) -> None:
        """Store a version and make it the current one. Hold `write_lock`.

        Args:
            version: What to store.
            previous: The manifest of the stored version to keep. All others are deleted.
        """
        folder = self._folder / uuid4().hex
        try:
            storage.save_dataset(version.dataset, folder)
            storage.write_frame(version.unmatched_interactions, folder / _UNMATCHED_FILE)
        except (OSError, pl.exceptions.PolarsError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise self._build_write_error(error) from error
        self.write_manifest({**version.manifest, "version": folder.name}, previous)

    def write_manifest(self, current: Mapping[str, Any], previous: Mapping[str, Any] | None) -> None:
        """Name two stored versions as the current and the previous one, and delete all else. Hold `write_lock`."""
        manifest = {"format": FORMAT_VERSION, **current, "previous": None}
        if previous:
            manifest["previous"] = {**previous, "previous": None}
        replaced = self.read_manifest() if self.manifest_path.exists() else None
        try:
            with file_lock(self.manifest_path):
                write_checked_json(self.manifest_path, manifest)
        except OSError as error:
            raise self._build_write_error(error) from error

        # The other folders are an older version, and whatever a killed import left.
        kept_folders = _collect_values(manifest, ["version"])
        for folder in self._folder.glob("*/"):
            if folder.name not in kept_folders:
                shutil.rmtree(folder, ignore_errors=True)
        for index in _collect_values(replaced, _INDEX_KEYS) - _collect_values(manifest, _INDEX_KEYS):
            (self.home / "indexes" / index).unlink(missing_ok=True)

    def check_exists(self) -> None:
        """Raise `RecgraphError` if nothing was imported under this name."""
        if not self.manifest_path.exists():
            names = self.list_names(self.home)
            remedy = format_choices(self.name, names) if names else "Nothing has been imported."
            raise RecgraphError(f"There is no imported data set {self.name!r}. {remedy}")

    def remove(self) -> None:
        """Delete the data set with its previous version, or raise `RecgraphError` if there is none of this name."""
        with self.write_lock():
            self.check_exists()
            self.manifest_path.unlink()
            shutil.rmtree(self._folder)

    def _build_write_error(self, cause: Exception) -> RecgraphError:
        return RecgraphError(f"Can't write to {self._folder} ({cause}). Free some space, and try again.")


def count_rows(dataset: Dataset) -> dict[str, int]:
    """Return how many `items`, `users` and `interactions` a data set has."""
    interactions = dataset.interactions.source_frame
    # Hashes compare in a quarter of the time that strings take.
    user_count = interactions.select(pl.col("user").hash().n_unique()).item()
    return {"items": len(dataset.catalog), "users": user_count, "interactions": len(interactions)}


def _collect_values(manifest: Mapping[str, Any] | None, keys: Sequence[str]) -> set[str]:
    """Return what a manifest, and that of its previous version, have under some keys."""
    if not manifest:
        return set()
    values = {manifest[key] for key in keys if manifest.get(key)}
    return values | _collect_values(manifest.get("previous"), keys)


def _is_valid_name(name: str) -> bool:
    return bool(_NAME_PATTERN.fullmatch(name)) and name not in _RESERVED_NAMES
