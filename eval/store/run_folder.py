"""A run's folder: its manifest, its cases, and a row for each case that a method has finished."""

import filecmp
import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, Self, cast
from uuid import uuid4

import orjson
from filelock import FileLock, Timeout
from pydantic import ValidationError
from typing_extensions import TypedDict

from ...core.checksums import (
    damaged_file_error,
    discard_checksum,
    is_truncated,
    matches_recorded_checksum,
    record_checksum,
)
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
LATER_SETTINGS = {"seeds", "tune", "targets", "request_time"}
"""Options that runs of earlier releases lack. One that is not given is None in the settings, as it is for those."""
_MAX_NAME_LENGTH = 60
_RESUME_REMEDY = "Restore it, or repeat the run's command with this folder as --out, which writes it again."
_ROWS_REMEDY = "Restore it, or run again into a new folder."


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
    scores: NotRequired[list[float]]
    """The method's own score of each item, if it gave a number for all."""
    extra_metrics: NotRequired[dict[str, float]]
    """Those of `--metrics`, as of the last command that had any."""
    slice_metrics: NotRequired[dict[str, dict[str, float]]]
    """For each slice that has only some of the case's targets, the metrics on those."""
    group: NotRequired[str]
    reasons: NotRequired[list[str]]
    """Why the method chose each of its first items."""
    transcript: NotRequired[list[TranscriptTurn]]
    """The turns of an episode. `items` is then its last list."""
    answer: NotRequired[Any]
    """Where a case is one question, the answer as it was scored, or None if there was none to use."""
    outcome: NotRequired[str]
    """A few words on that answer."""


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
            cases_file: Copied, unless an earlier try left the same cases.

        Raises:
            RecgraphError: The folder holds a run with other settings, or other files.
        """
        # A user's benchmark may be called module:function, or anything else.
        name = re.sub(r"[^A-Za-z0-9_-]+", "-", manifest.protocol.benchmark)[:_MAX_NAME_LENGTH]
        naming = {key: value for key, value in manifest.settings.items() if value or key not in LATER_SETTINGS}
        folder = cls.find(out, home / "runs", naming, prefix=f"{name}-")
        mark_in_use(home, str(folder.path.resolve()))
        with folder.claim(manifest.settings):
            run_id = folder.manifest.id if folder._has_file(MANIFEST_FILE) else uuid4().hex
            content = {"format": FORMAT_VERSION, **manifest.model_dump(), "id": run_id}
            folder.write_json_lines(MANIFEST_FILE, [content])
            cases_path = folder.path / CASES_FILE
            if not cases_path.exists() or not filecmp.cmp(cases_file, cases_path, shallow=False):
                discard_checksum(cases_path)
                with atomic_write(cases_path) as draft:
                    shutil.copyfile(cases_file, draft)
            record_checksum(cases_path)
        return cls(folder.path)  # one that has not cached the earlier manifest

    @cached_property
    def manifest(self) -> RunManifest:
        """The content of run.json. It raises `RecgraphError` if the file is missing, damaged or of a later format."""
        path = self.path / MANIFEST_FILE
        if not path.exists():
            raise RecgraphError(f"{self.path} holds no run. Give a folder that `recgraph eval` wrote.")
        try:
            manifest = RunManifest.model_validate(read_versioned_json(path, FORMAT_VERSION))
        except ValidationError as error:
            fault = error.errors()[0]
            field = ".".join(map(str, fault["loc"])) or "its content"
            raise RecgraphError(f"{path} is damaged ({field}: {fault['msg']}). Restore it, or move it away.") from None
        if not matches_recorded_checksum(path):
            raise damaged_file_error(path, "Restore it, or move it away.")
        return manifest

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
        return sum(not row["error"] for row in self._read_rows())

    def cases(self) -> Iterator[Case]:
        """Read the cases, one at a time. Raise `RecgraphError` at a damaged one, or at the end if some are lost."""
        path = self.path / CASES_FILE
        count = 0
        for count, fields in self._read_json_lines(CASES_FILE, _RESUME_REMEDY):
            try:
                case = Case(**fields)
            except TypeError as error:
                raise _damaged_line_error(path, count, _RESUME_REMEDY) from error
            yield case
        expected = self.manifest.protocol.cases
        if count != expected:
            raise RecgraphError(
                f"{path} is damaged: it has {count:,} of the run's {expected:,} cases. {_RESUME_REMEDY}"
            )

    @contextmanager
    def open_case_lookup(self) -> Iterator[Callable[[str], Case]]:
        """Give a function that reads the case with an id. Only the cases' places in the file are held in memory."""
        with (self.path / CASES_FILE).open("rb") as file:
            offsets = {}
            for case in self.cases():
                offsets[case.id] = file.tell()
                file.readline()

            def read_case(case_id: str) -> Case:
                file.seek(offsets[case_id])
                return Case(**_parse_json_line(file.readline()))

            yield read_case

    def rows(self) -> Iterator[ResultRow]:
        """Read the rows in the order in which they finished: one at most for each case and method.

        Raises:
            RecgraphError: The rows or the cases are damaged, or a row answers none of the cases.
        """
        case_ids = self._case_ids
        if is_truncated(self.path / ROWS_FILE):
            raise RecgraphError(f"{self.path / ROWS_FILE} has been cut short. {_RESUME_REMEDY}")
        for row in self._read_rows():
            if row["case"] not in case_ids:
                raise RecgraphError(
                    f"{self.path / ROWS_FILE} answers the case {row['case']!r}, which {CASES_FILE} lacks. "
                    "Restore both from the same run, or run again into a new folder."
                )
            yield row

    def titles(self) -> dict[str, str]:
        """Return, by id, the titles of the items that the cases and rows name. Empty until the run is scored."""
        if not self._has_file(TITLES_FILE):
            return {}
        path = self.path / TITLES_FILE
        remedy = "Delete it to report with ids alone, or repeat the run's command with this folder as --out."
        try:
            titles = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise damaged_file_error(path, remedy) from error
        if not isinstance(titles, dict) or not matches_recorded_checksum(path):
            raise damaged_file_error(path, remedy)
        return titles

    def training_reports(self) -> dict[str, dict[str, Any]]:
        """Return, by label, how much each trained agent has learned from, and at what cost."""
        if not self._has_file(TRAINING_FILE):
            return {}
        path = self.path / TRAINING_FILE
        content = read_versioned_json(path, FORMAT_VERSION)
        if "methods" not in content or not matches_recorded_checksum(path):
            raise damaged_file_error(path, "Restore it, or move it away.")
        return content["methods"]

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
        path = self.path / ROWS_FILE
        with lock:
            if is_truncated(path) or not path.exists():  # the lost cases are answered again
                discard_checksum(path)
            yield
            record_checksum(path)

    def write_json_lines(self, name: str, values: Iterable[object]) -> None:
        """Replace one of the folder's files atomically, with a line for each value."""
        path = self.path / name
        with atomic_write(path) as draft:
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(map(to_json_line, values))
            discard_checksum(path)  # only now, since `values` may come from the old file
        record_checksum(path)

    def _has_file(self, name: str) -> bool:
        return (self.path / name).exists()

    @cached_property
    def _case_ids(self) -> set[str]:
        return {case.id for case in self.cases()}

    def _read_rows(self) -> Iterator[ResultRow]:
        if not self._has_file(ROWS_FILE):
            return
        for line_number, row in self._read_json_lines(ROWS_FILE, _ROWS_REMEDY):
            if not isinstance(row, dict) or not row.keys() >= ResultRow.__required_keys__:
                raise _damaged_line_error(self.path / ROWS_FILE, line_number, _ROWS_REMEDY)
            yield cast(ResultRow, row)

    def _read_json_lines(self, name: str, remedy: str) -> Iterator[tuple[int, Any]]:
        """Yield the number and the value of each whole line."""
        path = self.path / name
        if not matches_recorded_checksum(path):
            raise damaged_file_error(path, remedy)
        line_number = 1
        try:
            with path.open("rb") as file:
                for line_number, line in enumerate(file, 1):
                    if line.endswith(b"\n"):  # a kill can cut the last line short
                        yield line_number, _parse_json_line(line)
        except OSError as error:
            raise damaged_file_error(path, remedy) from error
        except ValueError as error:
            raise _damaged_line_error(path, line_number, remedy) from error


def _parse_json_line(line: bytes) -> Any:
    if b"\\ud" in line:  # orjson refuses half a surrogate pair
        return json.loads(line)
    return orjson.loads(line)


def _damaged_line_error(path: Path, line_number: int, remedy: str) -> RecgraphError:
    return RecgraphError(f"{path} is damaged, at line {line_number}. {remedy}")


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
