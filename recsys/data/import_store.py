"""Imported data sets under home. Each import writes a new version, and then `import.json`, which names it."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import polars as pl

from ...core.errors import RecgraphError, format_choices
from ...core.files import atomic_write, file_lock, read_versioned_json
from . import storage
from .dataset import Dataset

FORMAT_VERSION = 1
_NAME = re.compile(r"\w[\w.-]{0,63}")
_RESERVED = ("demo", "none")
_WAITING = "waiting.parquet"


@dataclass(frozen=True)
class DatasetVersion:
    dataset: Dataset
    unmatched_interactions: pl.DataFrame
    """Interactions whose item the catalogue lacks. They count again once it has it."""
    manifest: Mapping[str, Any]


class ImportStore:
    def __init__(self, home: Path, name: str) -> None:
        if not _NAME.fullmatch(name) or name in _RESERVED:
            raise RecgraphError(
                f"{name!r} can't name a data set. Use up to 64 letters, digits, dots, dashes and underscores, "
                f"and not {' or '.join(_RESERVED)}."
            )
        self.name, self._folder = name, home / "data" / name
        self.manifest_path = self._folder / "import.json"

    @classmethod
    def find(cls, home: Path, name: str) -> "ImportStore | None":
        found = cls(home, name) if _NAME.fullmatch(name) and name not in _RESERVED else None
        return found if found and found.manifest_path.exists() else None

    @staticmethod
    def list_names(home: Path) -> list[str]:
        return sorted(record.parent.name for record in home.glob("data/*/import.json"))

    def read_manifest(self) -> dict[str, Any]:
        return read_versioned_json(self.manifest_path, FORMAT_VERSION)

    def read(self) -> DatasetVersion:
        with file_lock(self.manifest_path):  # or an import could remove the version between the two reads
            about = self.read_manifest()
            folder = self._folder / about["version"]
            return DatasetVersion(storage.load_dataset(folder), storage.read_frame(folder / _WAITING), about)

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """One import of a name at a time. Readers don't wait for it."""
        with file_lock(self._folder.with_name(f".{self.name}")):
            yield

    def write(self, version: DatasetVersion) -> None:
        folder = self._folder / uuid4().hex
        try:
            storage.save_dataset(version.dataset, folder)
            storage.write_frame(version.unmatched_interactions, folder / _WAITING)
            with file_lock(self.manifest_path), atomic_write(self.manifest_path) as draft:
                draft.write_text(
                    json.dumps({"format": FORMAT_VERSION, **version.manifest, "version": folder.name}), "utf-8"
                )
        except (OSError, pl.exceptions.PolarsError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise RecgraphError(f"Can't write to {self._folder} ({error}). Free some space, and try again.") from error
        for other in self._folder.glob("*/"):  # the version before, and what a killed import left
            if other != folder:
                shutil.rmtree(other, ignore_errors=True)

    def remove(self) -> None:
        with self.write_lock():
            if not self.manifest_path.exists():
                known = self.list_names(self._folder.parents[1])
                remedy = format_choices(self.name, known) if known else "Nothing has been imported."
                raise RecgraphError(f"There is no imported data set {self.name!r}. {remedy}")
            self.manifest_path.unlink()
            shutil.rmtree(self._folder)
