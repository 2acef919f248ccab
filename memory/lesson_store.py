"""What a method has learned in words of users and items: a log of lessons, in one SQLite file."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from ..core.errors import RecgraphError
from ..core.files import open_database

FORMAT_VERSION = 1
RUN_STORE_PREFIX = "run-"
"""How the name of an evaluation's own store begins."""
_TABLES = """
CREATE TABLE IF NOT EXISTS recipe (content TEXT);
CREATE TABLE IF NOT EXISTS lessons (
    number INTEGER PRIMARY KEY, user TEXT, item TEXT, of_user TEXT, of_item TEXT, usage TEXT, notes TEXT,
    UNIQUE (user, item)
);
CREATE INDEX IF NOT EXISTS by_item ON lessons (item);
"""


class Lesson(TypedDict):
    """What came of replaying one interaction."""

    user: str
    item: str
    of_user: Any
    """All that is now held of the user, as JSON data."""
    of_item: str | None
    """The item's new description, if it got one."""
    usage: dict[str, float]
    notes: list[str]


class LessonStore:
    """Until `begin`, there is no file and nothing is known."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def training_config(self) -> dict[str, Any] | None:
        """What it was learned from, and with what."""
        return next((json.loads(text) for (text,) in self._read("SELECT content FROM recipe")), None)

    def initialize(self, recipe: Mapping[str, Any]) -> None:
        with self._writing() as database:
            database.execute(
                "INSERT INTO recipe SELECT ? WHERE NOT EXISTS (SELECT 1 FROM recipe)", [json.dumps(recipe)]
            )

    def add(self, lessons: Sequence[Lesson]) -> None:
        """All of them or none."""
        rows = [
            (
                o["user"],
                o["item"],
                json.dumps(o["of_user"]),
                o["of_item"],
                json.dumps(o["usage"]),
                json.dumps(o["notes"]),
            )
            for o in lessons
        ]
        with self._writing() as database:
            database.executemany("INSERT OR IGNORE INTO lessons VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

    def user_versions(self, user: str | None) -> list[Any]:
        """Each version, oldest first."""
        rows = self._read("SELECT of_user FROM lessons WHERE user = ? ORDER BY number", user)
        return [json.loads(text) for (text,) in rows]

    def item_descriptions(self, items: Sequence[str]) -> dict[str, str]:
        """The latest description of those that have one."""
        query = "SELECT item, of_item FROM lessons WHERE item IN (SELECT value FROM json_each(?)) AND of_item NOT NULL"
        return dict(self._read(f"{query} ORDER BY number", json.dumps(items)))

    def trained_pairs(self) -> set[tuple[str, str]]:
        return set(self._read("SELECT user, item FROM lessons"))

    def lesson_costs(self) -> list[tuple[str, dict[str, float], list[str]]]:
        """Each lesson's user, usage and note codes."""
        rows = self._read("SELECT user, usage, notes FROM lessons")
        return [(user, json.loads(usage), json.loads(notes)) for user, usage, notes in rows]

    def forget(self, user: str) -> int:
        """Erase the user's lessons, and count them. Descriptions of items that were rewritten from theirs go too."""
        with self._writing() as database:
            database.execute(
                "UPDATE lessons SET of_item = NULL WHERE EXISTS (SELECT 1 FROM lessons AS theirs WHERE theirs.user = ? "
                "AND theirs.item = lessons.item AND theirs.number < lessons.number AND theirs.of_item NOT NULL)",
                [user],
            )
            return database.execute("DELETE FROM lessons WHERE user = ?", [user]).rowcount

    def _read(self, query: str, *values: str | None) -> list[Any]:
        if not self.path.exists():
            return []
        with self._opened() as database:
            return database.execute(query, values).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._opened() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(open_database(self.path, FORMAT_VERSION)) as database:
                database.executescript(_TABLES)
                yield database
        except sqlite3.DatabaseError as error:
            raise RecgraphError(
                f"Can't use {self.path}: {error}. Check the disk, or delete it and train again."
            ) from error
