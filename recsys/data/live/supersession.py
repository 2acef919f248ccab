"""What an import or a restore leaves of a data set's journal."""

from collections.abc import Callable, Mapping
from typing import Any

from ....core.notes import Note, note
from ..import_store import ImportStore
from .journal import PART_KINDS, Entry, Journal
from .record import LiveRecord


class Supersession:
    """What replacing some parts of a data set does to its journal.

    The live writes to a replaced part are superseded. But if the database is shared, and another server has imported
    the same part already, this one only catches up: the writes since that import go on counting.

    Args:
        journal: The data set's journal.
        previous: The manifest of the version that is replaced, from `fold_journal`; or None if this home has none.
        fingerprints: For each replaced part, a function that returns a digest of its new rows.

    Attributes:
        record: For the manifest of the new version.
        counts: For each replaced part, how many live writes are superseded.
    """

    def __init__(
        self, journal: Journal, previous: Mapping[str, Any] | None, fingerprints: Mapping[str, Callable[[], str]]
    ) -> None:
        self._journal = journal
        self._markers: dict[str, dict[str, Any]] = {}
        self.record = LiveRecord.from_manifest(previous or {}).model_copy(update={"lineage": ""})
        self.counts: dict[str, int] = {}
        database = journal.database
        head = max(journal.read_head(), *self.record.get_positions(database).values())
        if previous and "live" in previous:  # a write that has come since the fold counts as later than the import
            head = max(self.record.get_positions(database).values())
        for part, compute_fingerprint in fingerprints.items():
            fingerprint = compute_fingerprint() if database.is_shared else ""
            folded_count = self.record.writes.pop(part, 0)
            marker = journal.find_latest(f"import {part}", "import")
            is_unseen = marker and marker.position > self.record.imports.get(part, 0)
            if marker and is_unseen and marker.body["fingerprint"] == fingerprint and database.is_shared:
                self.record.imports[part] = marker.position
                self.record.set_positions(database, **{part: marker.body["through"]})
                continue
            if database.is_shared and not (marker or previous):  # this home joins a journal that records no import
                self._markers[part] = {"fingerprint": fingerprint, "through": 0}
                continue
            self.counts[part] = folded_count if previous else journal.count(PART_KINDS[part][0])
            self.record.set_positions(database, **{part: head})
            self._markers[part] = {"fingerprint": fingerprint, "through": head}

    def commit(self, store: ImportStore) -> None:
        """Tell the other servers, and delete the superseded entries. Call it once the new version is stored."""
        journal = self._journal
        if not journal.database.exists() or not self._markers:
            return
        floor = max(self.record.get_positions(journal.database).values())
        for part, body in self._markers.items():
            self.record.imports[part] = journal.append_unchecked([Entry("import", f"import {part}", body)], floor)
            journal.delete(PART_KINDS[part][:1], body["through"])
        manifest = store.read_manifest()
        store.write_manifest({**manifest, "live": self.record.model_dump()}, manifest["previous"])

    def describe(self, name: str) -> list[Note]:
        """Return a note on the superseded writes, if there are any."""
        nouns = {"items": "changes to items", "interactions": "events"}
        counts = [f"{nouns[part]}: {count:,}" for part, count in self.counts.items() if count]
        if not counts:
            return []
        message = f"This supersedes live {'; and live '.join(counts)}. To undo it, run: recgraph data restore {name}"
        return [note("superseded_writes", message)]
