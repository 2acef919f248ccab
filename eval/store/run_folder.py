"""A run's folder: its manifest, its cases, and a row for each case that a method has finished."""

import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, Self
from uuid import uuid4

import orjson
from filelock import FileLock, Timeout
from pydantic import ValidationError
from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...core.files import atomic_write, read_versioned_json
from ...core.leases import mark_in_use
from ..spec.cases import Case
from ..spec.episode import TranscriptTurn
from ..spec.manifest import RunManifest
from .resume import ResumableFolder

FORMAT_VERSION = 1
MANIFEST_FILE = "run.json"
CASES_FILE = "cases.jsonl"
ROWS_FILE = "rows.jsonl"
TITLES_FILE = "titles.json"
TRAINING_FILE = "training.json"
PENDING_REPLIES_FILE = "pending.sqlite"
"""The model's replies for cases that are not finished."""
_MAX_NAME_LENGTH = 60


class ResultRow(TypedDict):
    """What one method did with one case."""

    case: str
    method: str
    """The label of the method's variant."""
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
    """The turns of an episode. `items` is then its last list."""


class RunFolder(ResumableFolder):
    article = "a"
    noun = "run"
    lock_name = f".{MANIFEST_FILE}"
    settings_without_flag = ("benchmark", "encoder", "profile_rounds")

    @classmethod
    def open_or_resume(cls, out: str | None, home: Path, manifest: RunManifest, cases_file: Path) -> Self:
        """Return a run's folder, with its manifest and its cases in it.

        Args:
            out: The folder that the user named. With None, it is one under `home`.
            home: recgraph's home.
            manifest: It replaces that of an earlier try, but for the id.
            cases_file: Copied, unless an earlier try left the cases.

        Raises:
            RecgraphError: The folder holds a run with other settings, or other files.
        """
        # A user's benchmark may be called module:function, or anything else.
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", manifest.protocol.benchmark)[:_MAX_NAME_LENGTH]
        folder = cls.find(out, home / "runs", manifest.settings, prefix=f"{name}-")
        mark_in_use(home, str(folder.path.resolve()))
        with folder.claim(manifest.settings):
            run_id = folder.manifest.id if folder._has_file(MANIFEST_FILE) else uuid4().hex
            content = {"format": FORMAT_VERSION, **manifest.model_dump(), "id": run_id}
            folder.write_json_lines(MANIFEST_FILE, [content])
            if not folder._has_file(CASES_FILE):
                with atomic_write(folder.path / CASES_FILE) as draft:
                    shutil.copyfile(cases_file, draft)
        return cls(folder.path)  # one that has not cached the earlier manifest

    @cached_property
    def manifest(self) -> RunManifest:
        """The content of run.json. It raises `RecgraphError` if the file is missing, damaged or of a later format."""
        path = self.path / MANIFEST_FILE
        if not path.exists():
            raise RecgraphError(f"{self.path} holds no run. Give a folder that `recgraph eval` wrote.")
        try:
            return RunManifest.model_validate(read_versioned_json(path, FORMAT_VERSION))
        except ValidationError as error:
            fault = error.errors()[0]
            field = ".".join(map(str, fault["loc"])) or "its content"
            raise RecgraphError(f"{path} is damaged ({field}: {fault['msg']}). Restore it, or move it away.") from None

    def read_settings(self) -> dict[str, Any] | None:
        """Return the manifest's settings, or None if the folder holds no run."""
        if not self._has_file(MANIFEST_FILE):
            return None
        return self.manifest.settings

    def is_finished(self) -> bool:
        """Return whether every method has answered every case without an error."""
        if not self._has_file(MANIFEST_FILE):
            return False
        return self.count_answers() == self.manifest.protocol.cases * len(self.manifest.methods)

    def count_answers(self) -> int:
        """Return the number of rows without an error."""
        return sum(not row["error"] for row in self.rows())

    def cases(self) -> Iterator[Case]:
        """Read the cases, one at a time."""
        return (Case(**fields) for fields in self._read_json_lines(CASES_FILE))

    def rows(self) -> Iterator[ResultRow]:
        """Read the rows in the order in which they finished: one at most for each case and method."""
        if not self._has_file(ROWS_FILE):
            return iter(())
        return self._read_json_lines(ROWS_FILE)

    def titles(self) -> dict[str, str]:
        """Return, by id, the titles of the items that the cases and rows name. Empty until the run is scored."""
        if not self._has_file(TITLES_FILE):
            return {}
        return json.loads((self.path / TITLES_FILE).read_bytes())

    def training_reports(self) -> dict[str, dict[str, Any]]:
        """Return, by label, how much each trained agent has learned from, and at what cost."""
        if not self._has_file(TRAINING_FILE):
            return {}
        return read_versioned_json(self.path / TRAINING_FILE, FORMAT_VERSION)["methods"]

    def write_training_reports(self, reports: dict[str, dict[str, Any]]) -> None:
        """Replace what `training_reports` returns."""
        self.write_json_lines(TRAINING_FILE, [{"format": FORMAT_VERSION, "methods": reports}])

    @contextmanager
    def lock_rows(self) -> Iterator[None]:
        """Be the only process that adds rows. Raise `RecgraphError` if another is at it."""
        try:
            lock = FileLock(self.path / f".{ROWS_FILE}.lock").acquire(blocking=False)
        except Timeout:
            raise RecgraphError(f"Another run is at work in {self.path}. Wait for it, or name another --out.") from None
        with lock:
            yield

    def write_json_lines(self, name: str, values: Iterable[object]) -> None:
        """Replace one of the folder's files atomically, with a line for each value."""
        with atomic_write(self.path / name) as draft, draft.open("w", encoding="utf-8") as file:
            file.writelines(map(to_json_line, values))

    def _has_file(self, name: str) -> bool:
        return (self.path / name).exists()

    def _read_json_lines(self, name: str) -> Iterator[Any]:
        line_number = 1
        try:
            with (self.path / name).open("rb") as file:
                for line_number, line in enumerate(file, 1):  # noqa: B007 (the error names it)
                    if not line.endswith(b"\n"):  # a kill can cut the last line short
                        continue
                    if b"\\ud" in line:  # orjson refuses half a surrogate pair
                        yield json.loads(line)
                    else:
                        yield orjson.loads(line)
        except (OSError, ValueError) as error:
            raise RecgraphError(
                f"{self.path / name} is damaged or missing, at line {line_number}. Run again into a new folder."
            ) from error


def shown_item_ids(row: ResultRow) -> list[str]:
    """Return every item that a row names: those of all its turns, or else its list."""
    return [item for turn in row.get("transcript", ()) for item in turn["items"]] or row["items"]


def to_json_line(value: object) -> str:
    """Return compact JSON, with a line end."""
    return json.dumps(value, separators=(",", ":")) + "\n"


def serialize_case(case: Case) -> str:
    """Return a case's line in cases.jsonl. It lacks the `conversation`, which no run reads."""
    fields = vars(case) | {"conversation": None}
    return to_json_line({name: value for name, value in fields.items() if value is not None})
