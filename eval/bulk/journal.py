"""The file beside the output that holds each answer as soon as it is there, so that a run can go on after a kill."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...core.errors import RecgraphError
from ...core.files import open_database
from .requests import RequestRow

FORMAT_VERSION = 1
_PAGE = 256
_LEFT = "key IS NOT NULL AND key NOT IN (SELECT key FROM answers)"
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS about (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT);
CREATE TEMP TABLE requests (row INTEGER PRIMARY KEY, key TEXT, asked TEXT);
CREATE TEMP TABLE failures (key TEXT PRIMARY KEY, error TEXT);
"""
"""Answers are kept under what was asked, not under their rows, so rows may be added, moved or mended. Writes don't
wait for the disk: they outlast a kill, but perhaps not a power cut. Failures are tried again by the next run."""


@contextmanager
def open_journal(out: Path) -> Iterator["Journal"]:
    """Only one process at a time may have it."""
    path = out.with_name(f"{out.name}.progress")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(claim := out.with_name(f".{out.name}.lock")).acquire(blocking=False)
    except Timeout:
        raise RecgraphError(f"Another run is writing {out}. Wait for it, or name another --out.") from None
    except OSError as error:
        raise RecgraphError(f"Can't write to {out.parent}: {error.strerror}. Name another --out.") from error
    spent = [claim, Path(f"{path}.lock")]
    with lock:
        try:
            with closing(open_database(path, FORMAT_VERSION)) as database:
                database.executescript(_SCHEMA)
                try:
                    yield Journal(database, out)
                finally:
                    spent += [] if database.execute("SELECT 1 FROM answers").fetchone() else [path]
        except sqlite3.DatabaseError as error:
            raise RecgraphError(f"Can't use {path}: {error}. Check the disk, or delete it to start anew.") from error
        finally:
            for file in reversed(spent):
                with suppress(OSError):  # Windows won't remove a file that is held
                    file.unlink()


class Journal:
    """One thread uses it."""

    def __init__(self, database: sqlite3.Connection, out: Path) -> None:
        self._run, self._database, self._out = database.execute, database, out

    def start(self, requests: Iterable[RequestRow], settings: Mapping[str, Any], overwrite: bool) -> None:
        """Refuse to mix answers of unlike runs, and to lose answers or somebody's file."""
        rows = ((own.row, None if own.error else hash_json(own.ask), json.dumps(own)) for own in requests)
        self._run("BEGIN")
        self._database.executemany("INSERT INTO requests VALUES (?, ?, ?)", rows)
        self._run("COMMIT")
        if not self.request_count:
            raise RecgraphError("The file of requests has no rows. Add one for each request.")
        now, earlier = json.loads(json.dumps(settings)), self._about("settings")
        remedy = "Name another --out, or pass --overwrite to start anew."
        if overwrite:
            self._run("DELETE FROM answers")
        elif self._out.exists() and _file_digest(self._out) not in (self._about("written") or ()):
            raise RecgraphError(f"{self._out} exists, and is not as a run of ours left it. {remedy}")
        elif self._count("answers") and (changed := [name for name in now if now[name] != earlier.get(name)]):
            raise RecgraphError(f"{self._out} was begun with other settings: {', '.join(changed)}. {remedy}")
        elif lost := self._count("answers WHERE key NOT IN (SELECT key FROM requests WHERE key IS NOT NULL)"):
            raise RecgraphError(f"The requests have changed: {lost:,} that {self._out} answers are gone. {remedy}")
        self._keep("settings", now)
        if overwrite and self._out.exists():
            self.record_output_hash(self._out)

    def record_output_hash(self, draft: Path) -> None:
        """Record a file as ours before it takes the output's place, so that a kill in between leaves either known."""
        self._keep("written", [_file_digest(file) for file in (draft, self._out) if file.exists()])

    @property
    def request_count(self) -> int:
        return self._count("requests")

    @property
    def answered_count(self) -> int:
        return self._count("requests JOIN answers USING (key)")

    @property
    def unanswered_count(self) -> int:
        return self._count(f"requests WHERE {_LEFT}")

    def has_outcome(self, key: str) -> bool:
        return bool(self._count("answers WHERE key = ?", key) or self._count("failures WHERE key = ?", key))

    def iter_unanswered(self) -> Iterator[tuple[str, RequestRow]]:
        """A page at a time, since answers are saved meanwhile."""
        query, last = f"SELECT row, key, asked FROM requests WHERE row > ? AND {_LEFT} ORDER BY row LIMIT {_PAGE}", 0
        while page := self._run(query, (last,)).fetchall():
            yield from ((key, RequestRow(*json.loads(asked))) for _, key, asked in page)
            last = page[-1][0]

    def iter_answers(self) -> Iterator[dict[str, Any]]:
        return (json.loads(answer) for (answer,) in self._run("SELECT answer FROM answers"))

    def save_answer(self, key: str, answer: Mapping[str, Any]) -> None:
        self._run("INSERT OR REPLACE INTO answers VALUES (?, ?)", (key, json.dumps(answer, default=str)))

    def save_failure(self, key: str, error: str) -> None:
        self._run("INSERT OR REPLACE INTO failures VALUES (?, ?)", (key, error))

    def iter_outcomes(self) -> Iterator[tuple[RequestRow, dict[str, Any] | None]]:
        """Every request in the file's order, with its error or its answer if it has one."""
        joined = "requests LEFT JOIN answers USING (key) LEFT JOIN failures USING (key)"
        for text, answer, error in self._run(f"SELECT asked, answer, error FROM {joined} ORDER BY row"):
            asked = RequestRow(*json.loads(text))
            yield asked._replace(error=asked.error or error), answer and json.loads(answer)

    def _count(self, rows: str, *values: str) -> int:
        return self._run(f"SELECT count(*) FROM {rows}", values).fetchone()[0]

    def _about(self, name: str) -> Any:
        found = self._run("SELECT value FROM about WHERE name = ?", (name,)).fetchone()
        return found and json.loads(found[0])

    def _keep(self, name: str, value: object) -> None:
        self._run("INSERT OR REPLACE INTO about VALUES (?, ?)", (name, json.dumps(value)))


def hash_json(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
