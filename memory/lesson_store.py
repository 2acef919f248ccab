"""A method's textual memory of users and items: a log of lessons, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from ..core.files import open_database, report_sqlite_errors

FORMAT_VERSION = 1
RUN_STORE_PREFIX = "run-"
"""The start of the name of a store that belongs to one evaluation."""
_TABLES = """
CREATE TABLE IF NOT EXISTS recipe (content TEXT);
CREATE TABLE IF NOT EXISTS lessons (
    number INTEGER PRIMARY KEY, user TEXT, item TEXT, of_user TEXT, of_item TEXT, usage TEXT, notes TEXT,
    UNIQUE (user, item)
);
CREATE INDEX IF NOT EXISTS by_item ON lessons (item);
"""


class Lesson(TypedDict):
    """The outcome of replaying one interaction."""

    user: str
    item: str
    of_user: Any
    """The whole of the agent's memory of the user after this lesson, as JSON data."""
    of_item: str | None
    """The item's new description, if it got one."""
    usage: dict[str, float]
    notes: list[str]
    """The codes of the lesson's notes."""


class LessonStore:
    """The lessons of one trained method.

    Until the first write there is no file, and reads find nothing.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def training_config(self) -> dict[str, Any] | None:
        """Return the data and settings that the lessons were learned with, or None before `initialize`."""
        rows = self._read("SELECT content FROM recipe")
        if not rows:
            return None
        return json.loads(rows[0][0])

    def initialize(self, training_config: Mapping[str, Any]) -> None:
        """Record the training config, unless the store has one already."""
        statement = "INSERT INTO recipe SELECT ? WHERE NOT EXISTS (SELECT 1 FROM recipe)"
        with self._begin_write() as database:
            database.execute(statement, [json.dumps(training_config)])

    def add(self, lessons: Sequence[Lesson]) -> None:
        """Append lessons in one transaction.

        One whose user and item already have a lesson is skipped.
        """
        rows = [
            (
                lesson["user"],
                lesson["item"],
                json.dumps(lesson["of_user"]),
                lesson["of_item"],
                json.dumps(lesson["usage"]),
                json.dumps(lesson["notes"]),
            )
            for lesson in lessons
        ]
        with self._begin_write() as database:
            database.executemany("INSERT OR IGNORE INTO lessons VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

    def user_versions(self, user: str | None) -> list[Any]:
        """Return the memory of the user after each of their lessons, oldest first."""
        rows = self._read("SELECT of_user FROM lessons WHERE user = ? ORDER BY number", user)
        return [json.loads(text) for (text,) in rows]

    def item_descriptions(self, items: Sequence[str]) -> dict[str, str]:
        """Return, by item id, the latest learned description of each of the items that has one."""
        query = "SELECT item, of_item FROM lessons WHERE item IN (SELECT value FROM json_each(?)) AND of_item NOT NULL"
        return dict(self._read(f"{query} ORDER BY number", json.dumps(items)))

    def trained_pairs(self) -> set[tuple[str, str]]:
        """Return the (user, item) pairs that have a lesson."""
        return set(self._read("SELECT user, item FROM lessons"))

    def latest_pairs(self, count: int) -> list[tuple[str, str]]:
        """Return the user and item of the last `count` lessons."""
        return self._read("SELECT user, item FROM lessons ORDER BY number DESC LIMIT ?", count)

    def lesson_costs(self) -> list[tuple[str, dict[str, float], list[str]]]:
        """Return each lesson's user, usage and note codes."""
        rows = self._read("SELECT user, usage, notes FROM lessons")
        return [(user, json.loads(usage), json.loads(notes)) for user, usage, notes in rows]

    def forget(self, user: str) -> int:
        """Erase the user's lessons, and return how many there were.

        Later descriptions of an item that one of these lessons described are erased too, since they
        derive from it.
        """
        with self._begin_write() as database:
            database.execute(
                "UPDATE lessons SET of_item = NULL WHERE EXISTS (SELECT 1 FROM lessons AS theirs WHERE theirs.user = ? "
                "AND theirs.item = lessons.item AND theirs.number < lessons.number AND theirs.of_item NOT NULL)",
                [user],
            )
            return database.execute("DELETE FROM lessons WHERE user = ?", [user]).rowcount

    def _read(self, query: str, *values: str | int | None) -> list[Any]:
        if not self.path.exists():
            return []
        with self._connect() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _begin_write(self) -> Iterator[sqlite3.Connection]:
        with self._connect() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with (
            report_sqlite_errors(self.path, "Check the disk, or delete it and train again."),
            closing(open_database(self.path, FORMAT_VERSION)) as database,
        ):
            database.executescript(_TABLES)
            yield database
