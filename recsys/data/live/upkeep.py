"""Removing a data set with its journal, and moving journals to another database."""

from pathlib import Path

from ....core.errors import RecgraphError
from ....core.settings import Settings
from ....core.sql import SqlDatabase, open_live_database
from ..import_store import ImportStore
from ..served_requests import ServedRequests
from ..sources import resolve_source
from .journal import PART_KINDS, Entry, Journal, list_journals
from .record import LiveRecord


def remove_data(data: str, settings: Settings) -> bool:
    """Delete a data set's live writes, policy and logged requests, and its files if it was imported.

    Returns:
        Whether it was imported.

    Raises:
        RecgraphError: If there is nothing of the kind to delete.
    """
    database = open_live_database(settings)
    store = ImportStore.find(settings.home, data)
    journal = Journal(database, data) if store else _find_written_journal(data, settings)
    if not journal:
        ImportStore(settings.home, data).check_exists()
        return False
    # The files go first. Without the journal, they would show the columns that its policy keeps private.
    if store:
        store.remove()
    journal.reset()
    ServedRequests(database).clear(journal.data)
    return bool(store)


def list_unfolded_entries(home: Path, journal: Journal) -> list[Entry]:
    """Return a journal's policies, and the writes that the data set's files lack."""
    store = ImportStore.find(home, journal.data)
    positions = LiveRecord.from_manifest(store.read_manifest() if store else {}).get_positions(journal.database)
    folded = {kind: positions[part] for part, kinds in PART_KINDS.items() for kind in kinds} | {"policy": 0}
    return [entry for entry in journal.read(0) if entry.kind in folded and entry.position > folded[entry.kind]]


def move_journals(home: Path, source: SqlDatabase, target: SqlDatabase) -> int:
    """Move each data set's unfolded entries to the end of another database's journal, and return how many."""
    count = 0
    for journal in list_journals(source):
        if entries := list_unfolded_entries(home, journal):
            Journal(target, journal.data).append_unchecked(entries)
            count += len(entries)
        journal.reset()
    return count


def _find_written_journal(data: str, settings: Settings) -> Journal | None:
    try:
        journal = Journal(open_live_database(settings), resolve_source(data, settings.home).name)
    except RecgraphError:
        return None
    return journal if journal.has_writes() else None
