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

from ...core.errors import RecgraphError, choices
from ...core.files import locked, read_versioned, replacing
from . import storage
from .dataset import Dataset

FORMAT = 1
_NAME = re.compile(r"\w[\w.-]{0,63}")
_RESERVED = ("demo", "none")
_WAITING = "waiting.parquet"


@dataclass(frozen=True)
class Version:
    dataset: Dataset
    waiting: pl.DataFrame
    """Interactions whose item the catalogue lacks. They count again once it has it."""
    about: Mapping[str, Any]


class Imported:
    def __init__(self, home: Path, name: str) -> None:
        if not _NAME.fullmatch(name) or name in _RESERVED:
            raise RecgraphError(
                f"{name!r} can't name a data set. Use up to 64 letters, digits, dots, dashes and underscores, "
                f"and not {' or '.join(_RESERVED)}."
            )
        self.name, self._folder = name, home / "data" / name
        self.record = self._folder / "import.json"

    @classmethod
    def find(cls, home: Path, name: str) -> "Imported | None":
        found = cls(home, name) if _NAME.fullmatch(name) and name not in _RESERVED else None
        return found if found and found.record.exists() else None

    @staticmethod
    def names(home: Path) -> list[str]:
        return sorted(record.parent.name for record in home.glob("data/*/import.json"))

    def about(self) -> dict[str, Any]:
        return read_versioned(self.record, FORMAT)

    def read(self) -> Version:
        with locked(self.record):  # or an import could remove the version between the two reads
            about = self.about()
            folder = self._folder / about["version"]
            return Version(storage.read_stored(folder), storage.read_frame(folder / _WAITING), about)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """One import of a name at a time. Readers don't wait for it."""
        with locked(self._folder.with_name(f".{self.name}")):
            yield

    def write(self, version: Version) -> None:
        folder = self._folder / uuid4().hex
        try:
            storage.store(version.dataset, folder)
            storage.write_frame(version.waiting, folder / _WAITING)
            with locked(self.record), replacing(self.record) as draft:
                draft.write_text(json.dumps({"format": FORMAT, **version.about, "version": folder.name}), "utf-8")
        except (OSError, pl.exceptions.PolarsError) as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise RecgraphError(f"Can't write to {self._folder} ({error}). Free some space, and try again.") from error
        for other in self._folder.glob("*/"):  # the version before, and what a killed import left
            if other != folder:
                shutil.rmtree(other, ignore_errors=True)

    def remove(self) -> None:
        with self.changing():
            if not self.record.exists():
                known = self.names(self._folder.parents[1])
                remedy = choices(self.name, known) if known else "Nothing has been imported."
                raise RecgraphError(f"There is no imported data set {self.name!r}. {remedy}")
            self.record.unlink()
            shutil.rmtree(self._folder)
