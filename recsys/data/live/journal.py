"""The journal of a data set's live writes: numbered entries in a database that all its servers share."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from ....core.hashing import hash_json, hash_text
from ....core.sql import SqlDatabase
from ...catalog.policy import Policy

Kind = Literal["item", "event", "erasure", "policy", "import", "reset"]
PART_KINDS: dict[str, tuple[Kind, ...]] = {"items": ("item",), "interactions": ("event", "erasure")}
"""The kinds of entry that change each part of a data set."""

_TABLES = (
    """CREATE TABLE IF NOT EXISTS recgraph_journal (
        data TEXT NOT NULL,
        position BIGINT NOT NULL,
        kind TEXT NOT NULL,
        subject TEXT NOT NULL,
        body TEXT NOT NULL,
        PRIMARY KEY (data, position)
    )""",
    "CREATE INDEX IF NOT EXISTS recgraph_journal_by_subject ON recgraph_journal (subject, data)",
)
# If there is an entry at or beyond the position, the row takes that entry's key, and so is refused.
_APPEND = """INSERT INTO recgraph_journal VALUES (
    ?, coalesce((SELECT min(position) FROM recgraph_journal WHERE data = ? AND position >= ?), ?), ?, ?, ?
)"""
_SELECT = "SELECT kind, subject, body, position FROM recgraph_journal"


class Entry(NamedTuple):
    """One write."""

    kind: Kind
    subject: str
    """What it is found by: a digest of the user, or of the item and the columns that it sets."""
    body: dict[str, Any]
    position: int = 0
    """Its number, once it is stored. Numbers rise in the order of commit, and may have gaps."""


def hash_user(user: str) -> str:
    """Return the subject of a user's entries. It is all that stays of them after an erasure."""
    return hash_text(user, length=32)


def item_entry(item_id: str, **changes: Any) -> Entry:
    """Return the entry that sets an item's `cells`, `variants` or `hidden`, and may say it is `added` or `removed`."""
    what = [item_id, sorted(changes), sorted(changes.get("cells", ()))]
    return Entry("item", hash_json(what, length=32), {"id": item_id, **changes})


def policy_entry(policy: Policy) -> Entry:
    """Return the entry that replaces the data set's policy."""
    return Entry("policy", "policy", policy.model_dump(mode="json"))


class Journal:
    """The entries of one data set. Reading doesn't create the database.

    Args:
        database: What `open_live_database` returns.
        data: The name of the data set's `DataSource`.
    """

    def __init__(self, database: SqlDatabase, data: str) -> None:
        self.database = database
        self.data = data
        self._data = json.dumps(data)  # a path may hold what is not text

    def read(self, after: int) -> list[Entry]:
        """Return the entries beyond a position, in order."""
        return self._select("WHERE data = ? AND position > ? ORDER BY position", self._data, after)

    def find_latest(self, subject: str, kind: Kind) -> Entry | None:
        """Return the latest entry with this subject and kind, if there is one."""
        entries = self._select("WHERE subject = ? AND data = ? AND kind = ?", subject, self._data, kind)
        return max(entries, key=lambda entry: entry.position, default=None)

    def read_policy(self) -> Policy:
        """Return the latest policy."""
        entry = self.find_latest("policy", "policy")
        return Policy.model_validate(entry.body if entry else {})

    def count(self, kind: Kind) -> int:
        """Return how many entries of a kind are stored."""
        rows = self._execute("SELECT count(*) FROM recgraph_journal WHERE data = ? AND kind = ?", self._data, kind)
        return rows[0][0] if rows else 0

    def has_writes(self) -> bool:
        """Return whether it holds an item, an event, an erasure or a policy."""
        statement = "SELECT 1 FROM recgraph_journal WHERE data = ? AND kind NOT IN ('import', 'reset') LIMIT 1"
        return bool(self._execute(statement, self._data))

    def read_head(self) -> int:
        """Return the position of the last entry, or 0 if there is none."""
        rows = self._execute("SELECT max(position) FROM recgraph_journal WHERE data = ?", self._data)
        return (rows[0][0] or 0) if rows else 0

    def append(self, entries: Sequence[Entry], after: int) -> bool:
        """Store all the entries durably, or none.

        Args:
            entries: At least one.
            after: The last position that the writer has read. So a write is always checked against the state
                that it changes, and no lock is needed.

        Returns:
            False if another writer came first. Then read on, and try again.
        """
        self.database.create_tables(*_TABLES)
        rows = [
            (self._data, self._data, position, position, entry.kind, entry.subject, json.dumps(entry.body))
            for position, entry in enumerate(entries, after + 1)
        ]
        return self.database.insert(_APPEND, rows)

    def append_unchecked(self, entries: Sequence[Entry], floor: int = 0) -> int:
        """Store entries that hold whatever came before them, at positions above `floor`. Return the last position."""
        while True:
            head = max(self.read_head(), floor)
            if self.append(entries, head):
                return head + len(entries)

    def delete(self, kinds: Iterable[Kind], through: int) -> None:
        """Delete the entries of some kinds up to a position. The last entry stays, so that no number is used twice."""
        through = min(through, self.read_head() - 1)
        for kind in kinds:
            statement = "DELETE FROM recgraph_journal WHERE data = ? AND position <= ? AND kind = ?"
            self._execute(statement, self._data, through, kind)

    def delete_events_of(self, subject: str, before: int) -> None:
        """Delete one user's events before a position, also from the disk."""
        statement = "DELETE FROM recgraph_journal WHERE subject = ? AND data = ? AND position < ? AND kind = 'event'"
        self._execute(statement, subject, self._data, before)
        self.database.purge_deleted()

    def compact(self) -> None:
        """Delete the entries that a later one wholly overrides, such as an item's earlier prices."""
        statement = """DELETE FROM recgraph_journal WHERE data = ? AND kind IN ('item', 'policy', 'import')
            AND position NOT IN (SELECT max(position) FROM recgraph_journal
                WHERE data = ? AND kind IN ('item', 'policy', 'import') GROUP BY subject)"""
        self._execute(statement, self._data, self._data)

    def reset(self) -> None:
        """Delete all entries, and tell those who have read them."""
        if self.read_head():
            position = self.append_unchecked([Entry("reset", "reset", {})])
            self._execute("DELETE FROM recgraph_journal WHERE data = ? AND position < ?", self._data, position)
            self.database.purge_deleted()

    def _select(self, condition: str, *values: object) -> list[Entry]:
        rows = self._execute(f"{_SELECT} {condition}", *values)
        return [Entry(kind, subject, json.loads(body), position) for kind, subject, body, position in rows]

    def _execute(self, statement: str, *values: object) -> list[tuple[Any, ...]]:
        if not self.database.exists():
            return []
        self.database.create_tables(*_TABLES)
        return self.database.execute(statement, *values)


def list_journals(database: SqlDatabase) -> list[Journal]:
    """Return the journals in a database that hold writes."""
    rows = Journal(database, "")._execute("SELECT DISTINCT data FROM recgraph_journal")
    journals = [Journal(database, json.loads(data)) for (data,) in rows]
    return [journal for journal in journals if journal.has_writes()]
