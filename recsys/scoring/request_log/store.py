"""The stored request log: one SQLite file for each data set, from which a user can be erased."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from pydantic import BaseModel, ConfigDict, PositiveFloat

from ....core.errors import RecgraphError
from ....core.files import atomic_write, file_lock, newer_format_error

FORMAT = 1
FILE_NAME = "shield-log.db"
"""Not `.sqlite`, which in a folder of models marks an agent's lessons."""
_REMEDY = "Train again with `recgraph train shield --cases FILE`, or remove it with `recgraph train shield --reset`."
_TABLES = """
CREATE TABLE settings (content TEXT NOT NULL);
CREATE TABLE cases (
    user TEXT, conversation TEXT, request TEXT NOT NULL, terms TEXT NOT NULL,
    named BLOB NOT NULL, chosen BLOB NOT NULL, vector BLOB
);
"""
_OF_USER = "user = :user OR (user IS NULL AND conversation IN (SELECT conversation FROM cases WHERE user = :user))"
"""A conversation's other turns are the user's too, unless they name someone else."""


class LogWeights(BaseModel):
    """The weight of each signal of the log, in the unit of `Weights`. The defaults are where a fit starts."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    times_chosen: float = 0.1
    """The logarithm of how often the item was chosen."""
    times_named: float = 0.03
    """The logarithm of the number of conversations that named or liked it."""
    chosen_year: float = 0.1
    """How much more often items of its year were chosen than their number would explain."""
    chosen_for_meaning: float = 0.2
    """Its share of what was chosen for the requests that are nearest by embedding."""
    chosen_for_words: float = 0.1
    """Its share of what was chosen for the requests that are nearest by TF-IDF."""
    chosen_after_named: float = 0.1
    """Its share of what was chosen after the same named or liked items."""
    named_for_meaning: float = 0.03
    """Its share of what was named in the requests that are nearest by embedding."""
    named_together: float = 0.03
    """Its share of what was named together with the same items."""
    sharpness: PositiveFloat = 4.0
    """No signal's weight, but the inverse temperature at which the softmax of the scores fits the choices."""


class LogSettings(BaseModel):
    """What is stored beside the cases."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    data: str
    """The name of the data set."""
    encoder: str
    weights: LogWeights


class LoggedCase(NamedTuple):
    """One request, with what was chosen for it. Items are ids, so that the catalogue may change."""

    user: str | None
    conversation: str | None
    request: str
    terms: str
    """The request's distinct search terms, with spaces between them."""
    named: list[str]
    """The items that the case liked, or that its request names without dislike."""
    chosen: list[str]
    vector: bytes | None
    """The request's embedding in float16, if it has one."""


class LogStore:
    """The log file in one folder of models. It need not exist.

    Methods that read it raise `RecgraphError` if it is damaged or of a newer format.
    """

    def __init__(self, models_dir: Path) -> None:
        self.path = models_dir / FILE_NAME

    def read_revision(self) -> tuple[object, ...] | None:
        """Return a value that changes whenever the content does, or None if there is no log."""
        try:
            status = self.path.stat()
            with self.path.open("rb") as file:
                header = file.read(100)  # it holds SQLite's count of changes, which is finer than a file's time
        except FileNotFoundError:
            return None
        except OSError as error:
            raise RecgraphError(f"Can't read {self.path}: {error.strerror}. Make it readable, or remove it.") from error
        return status.st_ino, status.st_mtime_ns, header

    def save(self, settings: LogSettings, cases: Sequence[LoggedCase]) -> None:
        """Replace the log. The file is readable by its owner only."""
        rows = ((*case[:4], orjson.dumps(case.named), orjson.dumps(case.chosen), case.vector) for case in cases)
        with file_lock(self.path), atomic_write(self.path) as draft:
            draft.touch(mode=0o600)
            try:
                with closing(_open_existing(draft)) as database, database:
                    database.executescript(f"PRAGMA user_version = {FORMAT}; {_TABLES}")
                    database.execute("INSERT INTO settings VALUES (?)", [settings.model_dump_json()])
                    database.executemany("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            except sqlite3.Error as error:
                raise RecgraphError(f"Can't write {self.path}: {error}. Check the disk.") from error

    def read_settings(self) -> LogSettings:
        """Return what is stored beside the cases."""
        with self._connect() as database:
            return _read_settings(database)

    def read(self) -> tuple[LogSettings, list[LoggedCase]]:
        """Return the settings, and every case in the order of the file that they came from."""
        with self._connect() as database:
            return _read_settings(database), _read_cases(database, "TRUE", {})

    def read_cases_of(self, user: str) -> list[LoggedCase]:
        """Return the cases that `forget` would erase."""
        with self._connect() as database:
            return _read_cases(database, _OF_USER, {"user": user})

    def forget(self, user: str) -> int:
        """Erase a user's cases, overwriting them on disk, and return how many there were."""
        with file_lock(self.path), self._connect() as database, database:
            self._remove_drafts()
            return database.execute(f"DELETE FROM cases WHERE {_OF_USER}", {"user": user}).rowcount

    def remove(self) -> bool:
        """Delete the log, whatever state it is in. Return False if there was none."""
        if not self.path.parent.exists():
            return False
        with file_lock(self.path):
            existed = self.path.exists()
            self.path.unlink(missing_ok=True)
            self.path.with_name(f"{FILE_NAME}-journal").unlink(missing_ok=True)
            self._remove_drafts()
        return existed

    def _remove_drafts(self) -> None:
        """Delete what a killed `save` left behind, since it holds users' requests too."""
        for draft in self.path.parent.glob(f".{FILE_NAME}.*"):
            draft.unlink(missing_ok=True)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(_open_existing(self.path)) as database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise newer_format_error(self.path, version, FORMAT)
                yield database
        except sqlite3.Error as error:
            raise RecgraphError(f"{self.path} is damaged, or can't be used ({error}). {_REMEDY}") from error
        except (ValueError, TypeError) as error:
            raise self.damage_error() from error

    def damage_error(self) -> RecgraphError:
        """Return the error for a file whose tables hold what `save` never writes."""
        return RecgraphError(f"{self.path} is damaged: its content is malformed. {_REMEDY}")


def list_logs(home: Path) -> list[LogStore]:
    """Return every log under recgraph's home, including the copies that benchmarks made."""
    return [LogStore(path.parent) for path in sorted(home.glob(f"models/*/{FILE_NAME}"))]


def list_copies(home: Path, original: LogStore, data: str) -> list[LogStore]:
    """Return the copies of a data set's log, which the robustness benchmark makes for its changed catalogues."""
    copies = []
    for store in list_logs(home):
        try:
            if store.path != original.path and store.read_settings().data == data:
                copies.append(store)
        except RecgraphError:
            continue  # another data set's damaged log must not block this one
    return copies


def _open_existing(path: Path) -> sqlite3.Connection:
    # Not `open_database`, which would create the file, and needs a folder that it can write to.
    database = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, timeout=60)
    database.execute("PRAGMA secure_delete = ON")
    return database


def _read_settings(database: sqlite3.Connection) -> LogSettings:
    (content,) = database.execute("SELECT content FROM settings").fetchone()
    return LogSettings.model_validate_json(content)


def _read_cases(database: sqlite3.Connection, condition: str, parameters: dict[str, Any]) -> list[LoggedCase]:
    rows = database.execute(f"SELECT * FROM cases WHERE {condition} ORDER BY rowid", parameters)
    return [
        LoggedCase(user, conversation, request, terms, orjson.loads(named), orjson.loads(chosen), vector)
        for user, conversation, request, terms, named, chosen, vector in rows
    ]
