"""A run's folder: its settings, its cases, and a row for each case that a method has finished."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, Self
from uuid import uuid4

import orjson
from filelock import FileLock, Timeout
from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...core.files import atomic_write, read_versioned_json
from ..spec.cases import Case
from ..spec.episode import TranscriptTurn
from .resume import ResumableFolder

FORMAT_VERSION = 1
MANIFEST_FILE, CASES_FILE, ROWS_FILE, TITLES_FILE = "run.json", "cases.jsonl", "rows.jsonl", "titles.json"
TRAINING_FILE = "training.json"
PENDING_REPLIES_FILE = "pending.sqlite"
"""The model's replies for cases that are not finished."""


class ResultRow(TypedDict):
    case: str
    method: str
    items: list[str]
    """The method's list, as it gave it. Empty after a failure."""
    metrics: dict[str, float]
    """A failure scores as a miss. A metric that the case can't have, such as an empty list's popularity, is absent."""
    usage: dict[str, float]
    """calls, input_tokens, output_tokens, cost_usd and seconds."""
    notes: list[str]
    """The codes of the answer's notes, each once."""
    error: str | None
    group: NotRequired[str]
    reasons: NotRequired[list[str]]
    """Why the method chose each of its first items."""
    transcript: NotRequired[list[TranscriptTurn]]
    """Of an episode, whose `items` are then its last list."""


def shown_item_ids(row: ResultRow) -> list[str]:
    """Every item that a row names."""
    return [item for turn in row.get("transcript", ()) for item in turn["items"]] or row["items"]


class RunFolder(ResumableFolder):
    article = "a"
    noun = "run"
    lock_name = f".{MANIFEST_FILE}"
    settings_without_flag = ("benchmark", "encoder", "profile_rounds")

    @classmethod
    def open_or_resume(cls, out: str | None, home: Path, about: dict[str, Any], cases: Path) -> Self:
        folder = cls.find(out, home / "runs", about["settings"], f"{about['protocol']['benchmark']}-")
        with folder.claim(about["settings"]):
            run_id = folder.manifest["id"] if (folder.path / MANIFEST_FILE).exists() else uuid4().hex
            folder.write_json_lines(MANIFEST_FILE, [{"format": FORMAT_VERSION, **about, "id": run_id}])
            if not (folder.path / CASES_FILE).exists():
                with atomic_write(folder.path / CASES_FILE) as draft:
                    shutil.copyfile(cases, draft)
        return cls(folder.path)

    def read_settings(self) -> dict[str, Any] | None:
        return self.manifest["settings"] if (self.path / MANIFEST_FILE).exists() else None

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """`settings`, which a resumed run must repeat; `methods`, in order; and `protocol`, which reports show."""
        if not (self.path / MANIFEST_FILE).exists():
            raise RecgraphError(f"{self.path} holds no run. Give a folder that `recgraph eval` wrote.")
        return read_versioned_json(self.path / MANIFEST_FILE, FORMAT_VERSION)

    def cases(self) -> Iterator[Case]:
        return (Case(**fields) for fields in self._lines(CASES_FILE))

    def rows(self) -> Iterator[ResultRow]:
        """One at most for each case and method, in the order in which they finished."""
        return self._lines(ROWS_FILE) if (self.path / ROWS_FILE).exists() else iter(())

    def titles(self) -> dict[str, str]:
        """Of the items that the cases and rows name, once the run has been scored."""
        return json.loads((self.path / TITLES_FILE).read_bytes()) if (self.path / TITLES_FILE).exists() else {}

    def training_reports(self) -> dict[str, dict[str, Any]]:
        """For each method that has learned in words, on how much and at what cost."""
        return (
            read_versioned_json(self.path / TRAINING_FILE, FORMAT_VERSION)["methods"]
            if (self.path / TRAINING_FILE).exists()
            else {}
        )

    def is_finished(self) -> bool:
        if not (self.path / MANIFEST_FILE).exists():
            return False
        answered = sum(not row["error"] for row in self.rows())
        return answered == self.manifest["protocol"]["cases"] * len(self.manifest["methods"])

    @contextmanager
    def lock_rows(self) -> Iterator[None]:
        """Only one process at a time may add rows."""
        try:
            lock = FileLock(self.path / f".{ROWS_FILE}.lock").acquire(blocking=False)
        except Timeout:
            raise RecgraphError(f"Another run is at work in {self.path}. Wait for it, or name another --out.") from None
        with lock:
            yield

    def write_json_lines(self, name: str, values: Iterable[object]) -> None:
        with atomic_write(self.path / name) as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(map(to_json_line, values))

    def _lines(self, name: str) -> Iterator[Any]:
        number = 0
        try:
            with (self.path / name).open("rb") as file:
                for number, text in enumerate(file, 1):  # noqa: B007 (the error names it)
                    if text.endswith(b"\n"):  # a kill can cut the last line short
                        yield (json if b"\\ud" in text else orjson).loads(text)  # orjson refuses half a surrogate pair
        except (OSError, ValueError) as error:
            raise RecgraphError(
                f"{self.path / name} is damaged or missing, at line {number or 1}. Run again into a new folder."
            ) from error


def to_json_line(value: object) -> str:
    return json.dumps(value, separators=(",", ":")) + "\n"
