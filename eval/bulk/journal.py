"""The file beside the output that holds each answer as soon as it is there, so that a run can go on after a kill."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ...core.errors import RecgraphError
from ...core.files import open_database, report_sqlite_errors
from ...core.hashing import hash_file, hash_json
from ..store.resume import find_changed_settings
from .requests import RequestRow

FORMAT_VERSION = 1
DIGEST_LENGTH = 32
_PAGE_SIZE = 256
_IS_UNANSWERED = "key IS NOT NULL AND key NOT IN (SELECT key FROM answers)"
_SCHEMA = """
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS about (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer TEXT);
CREATE TEMP TABLE requests (row INTEGER PRIMARY KEY, key TEXT, request TEXT);
CREATE TEMP TABLE failures (key TEXT PRIMARY KEY, error TEXT);
"""
"""A key is the digest of a request's inputs, so rows may be added, moved or corrected. Writes don't wait for the disk:
they outlast a kill, but perhaps not a power cut. Failures are not stored, so the next run tries them again."""


@contextmanager
def open_journal(out: Path) -> Iterator["Journal"]:
    """Open the journal of an output file, for one process at a time. A journal with no answers is removed after."""
    path = out.with_name(f"{out.name}.progress")
    lock_path = out.with_name(f".{out.name}.lock")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(lock_path).acquire(blocking=False)
    except Timeout:
        raise RecgraphError(f"Another run is writing {out}. Wait for it, or name another --out.") from None
    except OSError as error:
        raise RecgraphError(f"Can't write to {out.parent}: {error.strerror}. Name another --out.") from error
    leftovers = [Path(f"{path}.lock"), lock_path]
    with lock:
        try:
            with (
                report_sqlite_errors(path, "Check the disk, or delete it to start anew."),
                closing(open_database(path, FORMAT_VERSION)) as database,
            ):
                database.executescript(_SCHEMA)
                try:
                    yield Journal(database, out)
                finally:
                    if not database.execute("SELECT 1 FROM answers").fetchone():
                        leftovers.insert(0, path)
        finally:
            for file in leftovers:
                with suppress(OSError):  # Windows won't remove a file that is held
                    file.unlink()


class Journal:
    """A batch's requests, with their answers and failures. Only one thread may use it."""

    def __init__(self, database: sqlite3.Connection, out: Path) -> None:
        self._database = database
        self._out = out

    def start(self, requests: Iterable[RequestRow], settings: Mapping[str, Any], overwrite: bool) -> None:
        """Take in this run's requests and settings. `overwrite` drops the earlier answers.

        Raises:
            RecgraphError: There are no requests; or going on would mix the answers of unlike runs, lose answers, or
                replace a file that is not ours.
        """
        rows = ((request.row, _request_key(request), json.dumps(request)) for request in requests)
        self._database.execute("BEGIN")
        self._database.executemany("INSERT INTO requests VALUES (?, ?, ?)", rows)
        self._database.execute("COMMIT")
        if not self.request_count:
            raise RecgraphError("The file of requests has no rows. Add one for each request.")

        settings = json.loads(json.dumps(settings))  # as they would be read back
        if overwrite:
            self._database.execute("DELETE FROM answers")
        else:
            self._check_resumable(settings)
        self._write_metadata("settings", settings)
        if overwrite and self._out.exists():
            self.record_output_hash(self._out)

    def record_output_hash(self, draft: Path) -> None:
        """Record a file as ours before it takes the output's place, so that a kill in between leaves either known."""
        self._write_metadata("written", [hash_file(file) for file in (draft, self._out) if file.exists()])

    @property
    def request_count(self) -> int:
        """The number of rows, invalid ones included."""
        return self._count("requests")

    @property
    def answered_count(self) -> int:
        """The number of rows that have an answer."""
        return self._count("requests JOIN answers USING (key)")

    @property
    def unanswered_count(self) -> int:
        """The number of valid rows that have no answer."""
        return self._count(f"requests WHERE {_IS_UNANSWERED}")

    def has_outcome(self, key: str) -> bool:
        """Return whether a request has been answered, or has failed in this run."""
        return bool(self._count("answers WHERE key = ?", key) or self._count("failures WHERE key = ?", key))

    def iter_unanswered(self) -> Iterator[tuple[str, RequestRow]]:
        """Yield each unanswered request with its key. It reads a page at a time, since answers are saved meanwhile."""
        query = f"SELECT row, key, request FROM requests WHERE row > ? AND {_IS_UNANSWERED} ORDER BY row LIMIT ?"
        last_row = 0
        while page := self._database.execute(query, (last_row, _PAGE_SIZE)).fetchall():
            for _, key, request in page:
                yield key, RequestRow(*json.loads(request))
            last_row = page[-1][0]

    def iter_answers(self) -> Iterator[dict[str, Any]]:
        """Yield each stored answer once, however many rows share it."""
        for (answer,) in self._database.execute("SELECT answer FROM answers"):
            yield json.loads(answer)

    def save_answer(self, key: str, answer: Mapping[str, Any]) -> None:
        """Store an answer for this run and later ones."""
        self._database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (key, json.dumps(answer, default=str)))

    def save_failure(self, key: str, error: str) -> None:
        """Store an error for this run only."""
        self._database.execute("INSERT OR REPLACE INTO failures VALUES (?, ?)", (key, error))

    def iter_outcomes(self) -> Iterator[tuple[RequestRow, dict[str, Any] | None]]:
        """Yield every request in the file's order, with its error or its answer if it has one."""
        tables = "requests LEFT JOIN answers USING (key) LEFT JOIN failures USING (key)"
        for text, answer, error in self._database.execute(f"SELECT request, answer, error FROM {tables} ORDER BY row"):
            request = RequestRow(*json.loads(text))
            yield request._replace(error=request.error or error), answer and json.loads(answer)

    def _check_resumable(self, settings: Mapping[str, Any]) -> None:
        out = self._out
        remedy = "Name another --out, or pass --overwrite to start anew."
        if out.exists() and hash_file(out) not in (self._read_metadata("written") or ()):
            raise RecgraphError(f"{out} exists, and is not as a run of ours left it. {remedy}")
        if not self._count("answers"):
            return
        if changed := find_changed_settings(self._read_metadata("settings"), settings):
            raise RecgraphError(f"{out} was begun with other settings: {', '.join(changed)}. {remedy}")
        orphans = self._count("answers WHERE key NOT IN (SELECT key FROM requests WHERE key IS NOT NULL)")
        if orphans:
            raise RecgraphError(f"The requests have changed: {orphans:,} that {out} answers are gone. {remedy}")

    def _count(self, from_clause: str, *parameters: str) -> int:
        return self._database.execute(f"SELECT count(*) FROM {from_clause}", parameters).fetchone()[0]

    def _read_metadata(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM about WHERE name = ?", (name,)).fetchone()
        return row and json.loads(row[0])

    def _write_metadata(self, name: str, value: object) -> None:
        self._database.execute("INSERT OR REPLACE INTO about VALUES (?, ?)", (name, json.dumps(value)))


def _request_key(request: RequestRow) -> str | None:
    """Return what a request's answer is kept under. An invalid request gets no answer, and so has no key."""
    if request.error:
        return None
    return hash_json(request.ask, DIGEST_LENGTH)
