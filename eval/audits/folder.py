"""An audit's folder: its settings, each finished step, and its probes. A run replays the steps that it finds."""

import hashlib
import json
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...core.files import atomic_write, file_lock, read_versioned_json
from ...llm.cache import SqliteReplyCache
from ..spec.config import cli_flag

FORMAT_VERSION = 1
MANIFEST_FILE, PROBES_FILE, SUMMARY_FILE = "audit.json", "probes.json", "summary.json"
_REMEDY = "Name a folder that you can write to with --out."


class AuditFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def open_or_resume(cls, out: str | None, home: Path, settings: dict[str, Any]) -> "AuditFolder":
        """Under home, the same command resumes an unfinished audit, and starts anew after a finished one."""
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:8]
        places = (cls(home / "audits" / f"{digest}-{number}") for number in count(1))
        folder = cls(Path(out).expanduser().absolute()) if out else next(own for own in places if not own.is_finished())
        folder._check_free(settings)
        with file_lock(folder.path / ".steps", _REMEDY):
            folder._check_free(settings)
            folder.write_json(MANIFEST_FILE, {"settings": settings})
        return folder

    def is_finished(self) -> bool:
        return (self.path / SUMMARY_FILE).exists() and self.read_summary()["protocol"]["complete"]

    def read_summary(self) -> dict[str, Any]:
        if not (self.path / MANIFEST_FILE).exists() or not (self.path / SUMMARY_FILE).exists():
            raise RecgraphError(f"{self.path} holds no audit's results. Give a folder in which `recgraph audit` ended.")
        return read_versioned_json(self.path / SUMMARY_FILE, FORMAT_VERSION)

    def load_or_run_step(self, name: str, make: Callable[[SqliteReplyCache], Any]) -> Any:
        """What the step gave before, or else gives now. A model's replies outlast a stop in the middle of it."""
        pending = self.path / ".pending.sqlite"
        with file_lock(self.path / ".steps", _REMEDY):
            if not self.has_step(name):
                with closing(SqliteReplyCache(pending, durable=False)) as replies:
                    self.write_json(f"steps/{name}.json", {"result": make(replies)})
                pending.unlink()
            return self.read_step(name)

    def has_step(self, name: str) -> bool:
        return (self.path / "steps" / f"{name}.json").exists()

    def read_step(self, name: str) -> Any:
        return read_versioned_json(self.path / "steps" / f"{name}.json", FORMAT_VERSION)["result"]

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        try:
            (self.path / name).parent.mkdir(exist_ok=True)
            with atomic_write(self.path / name) as draft:
                draft.write_text(json.dumps({"format": FORMAT_VERSION, **content}), encoding="utf-8")
        except OSError as error:
            raise RecgraphError(f"Can't write to {self.path}: {error.strerror}. Make room there.") from error

    def _check_free(self, settings: dict[str, Any]) -> None:
        remedy = "Nothing was changed. Name a new folder with --out"
        if (self.path / MANIFEST_FILE).exists():
            earlier = read_versioned_json(self.path / MANIFEST_FILE, FORMAT_VERSION)["settings"]
            for name, value in settings.items():
                if earlier.get(name) != value:
                    raise RecgraphError(
                        f"{self.path} holds an audit with other settings: "
                        f"{name if ' ' in name else cli_flag(name)} was "
                        f"{earlier.get(name)!r}, and is now {value!r}. {remedy}, or repeat the audit's own settings."
                    )
        elif self.path.is_file() or any(self.path.glob("[!.]*")):
            raise RecgraphError(f"{self.path} is neither empty nor an audit's folder. {remedy}.")
