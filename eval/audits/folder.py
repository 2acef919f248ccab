"""An audit's folder: its settings, each finished step, and its probes. A run replays the steps that it finds."""

import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from ...core.checksums import damaged_file_error, discard_checksum, matches_recorded_checksum, record_checksum
from ...core.errors import RecgraphError
from ...core.files import atomic_write, file_lock, read_versioned_json
from ...llm.cache import SqliteReplyCache
from ..store.resume import UNWRITABLE_REMEDY, ResumableFolder

FORMAT_VERSION = 1
MANIFEST_FILE = "audit.json"
PROBES_FILE = "probes.json"
SUMMARY_FILE = "summary.json"
_PENDING_REPLIES_FILE = ".pending.sqlite"


class AuditFolder(ResumableFolder):
    article = "an"
    noun = "audit"
    lock_name = ".steps"

    @classmethod
    def open_or_resume(cls, out: str | None, home: Path, settings: dict[str, Any]) -> Self:
        """Return the folder of an audit with these settings: `out`, or else one under home."""
        folder = cls.find(out, home / "audits", settings)
        with folder.claim(settings):
            folder.write_json(MANIFEST_FILE, {"settings": settings})
        return folder

    def read_settings(self) -> dict[str, Any] | None:
        """Return the settings in audit.json, or None if there is no such file."""
        path = self.path / MANIFEST_FILE
        if not path.exists():
            return None
        return self._read_json(MANIFEST_FILE)["settings"]

    def is_finished(self) -> bool:
        """Return whether the summary covers every round."""
        return (self.path / SUMMARY_FILE).exists() and self.read_summary()["protocol"]["complete"]

    def read_summary(self) -> dict[str, Any]:
        """Return summary.json. Raise `RecgraphError` if no audit has ended here."""
        if not (self.path / MANIFEST_FILE).exists() or not (self.path / SUMMARY_FILE).exists():
            raise RecgraphError(f"{self.path} holds no audit's results. Give a folder in which `recgraph audit` ended.")
        return self._read_json(SUMMARY_FILE)

    def load_or_run_step(self, name: str, run_step: Callable[[SqliteReplyCache], Any]) -> Any:
        """Return a step's stored result, running the step first if there is none.

        `run_step` returns what JSON can hold. The model replies that it caches outlast a stop in the middle of it.
        """
        pending = self.path / _PENDING_REPLIES_FILE
        with file_lock(self.path / self.lock_name, UNWRITABLE_REMEDY):
            if not self.has_step(name):
                with closing(SqliteReplyCache(pending, durable=False)) as replies:
                    self.write_json(f"steps/{name}.json", {"result": run_step(replies)})
                pending.unlink()
            return self.read_step(name)

    def has_step(self, name: str) -> bool:
        """Return whether the step has finished."""
        return (self.path / "steps" / f"{name}.json").exists()

    def read_step(self, name: str) -> Any:
        """Return a finished step's result."""
        return self._read_json(f"steps/{name}.json")["result"]

    def _read_json(self, name: str) -> dict[str, Any]:
        path = self.path / name
        content = read_versioned_json(path, FORMAT_VERSION)
        if not matches_recorded_checksum(path):
            raise damaged_file_error(path, "Restore it, or audit again into a new folder.")
        return content

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        """Write one of the folder's files atomically, with the format's version in it."""
        path = self.path / name
        try:
            path.parent.mkdir(exist_ok=True)
            discard_checksum(path)
            with atomic_write(path) as draft:
                draft.write_text(json.dumps({"format": FORMAT_VERSION, **content}), encoding="utf-8")
            record_checksum(path)
        except OSError as error:
            raise RecgraphError(f"Can't write to {self.path}: {error.strerror}. Make room there.") from error
