"""Keeps one data set loaded and current: with its journal, its folds and its imports."""

import logging
import subprocess
import sys
import time
from collections.abc import Callable
from tempfile import TemporaryFile
from threading import Lock, Thread
from typing import Any, Self

from ...core.cache import LRUCache
from ...core.errors import RecgraphError
from ...core.settings import read_settings
from ...core.sql import LIVE_FILE, SqlDatabase, SqliteFile
from ...recsys.data.dataset import Dataset
from ...recsys.data.live.fold import is_fold_due
from ...recsys.data.live.journal import Journal
from ...recsys.data.live.record import LiveRecord
from ...recsys.data.live.snapshots import LiveData
from ...recsys.data.live.upkeep import list_unfolded_entries
from ...recsys.data.sources import DataSource
from ...recsys.engine.base import Engine

EngineBuilder = Callable[[Dataset], Engine]
_ENGINES_PER_VERSION = 3
_logger = logging.getLogger("recgraph")


class SnapshotToken(str):
    """Text that stands for an engine in a run's state, and holds on to it, so that each step sees the same data.

    It is stored as plain text, so a run that is resumed from a checkpoint goes on with the latest data.
    """

    engine: Engine

    @classmethod
    def hold(cls, engine: Engine) -> Self:
        """Return a token of this engine."""
        token = cls("snapshot")
        token.engine = engine
        return token

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


class _LoadedVersion:
    """One stored version that follows the journal, with its engines."""

    def __init__(self, source: DataSource, database: SqlDatabase) -> None:
        if database.is_shared:
            _refuse_stranded_writes(source.name)
        self.revision = source.revision
        self.data = LiveData(source.load_version(), Journal(database, source.name))
        self.engines = LRUCache(_ENGINES_PER_VERSION)
        self.last_fold_time = time.monotonic()

    def get_engine(self, key: object, build: EngineBuilder) -> Engine:
        """Return the engine of the latest snapshot. `key` tells the builder from others."""
        snapshot = self.data.read()
        return self.engines.get_or_create((snapshot.base, key), lambda: build(snapshot.base)).revise(snapshot)


class LiveSource:
    """The current state of one data set. Threads may share it.

    After an import the new version is loaded at once. A fold changes no data, so the old version goes on serving
    while another thread loads the new one and its indexes.

    Args:
        database: Holds the journal.
    """

    def __init__(self, database: SqlDatabase) -> None:
        self._database = database
        self._lock = Lock()
        self._current: _LoadedVersion | None = None
        self._builders: dict[object, EngineBuilder] = {}
        self._loading: Thread | None = None
        self._folding: Thread | None = None

    def get_data(self, source: DataSource) -> LiveData:
        """Return the data set, for reading and writing it. `source` must have been located just now."""
        return self._get_version(source).data

    def get_engine(self, source: DataSource, key: object, build: EngineBuilder) -> Engine:
        """Return the engine of the latest snapshot.

        Args:
            source: The data set, as it was located just now.
            key: Tells this builder from others, such as those with another encoder.
            build: Makes the engine of a stored data set.
        """
        self._builders[key] = build
        return self._get_version(source).get_engine(key, build)

    def _get_version(self, source: DataSource) -> _LoadedVersion:
        with self._lock:
            if self._current is None:
                self._current = _LoadedVersion(source, self._database)
            elif self._current.revision != source.revision:
                self._follow_files(self._current, source)
            current = self._current
            is_idle = not (_is_running(self._folding) or _is_running(self._loading))
            if source.store and is_idle and is_fold_due(current.data, time.monotonic() - current.last_fold_time):
                current.last_fold_time = time.monotonic()
                self._folding = _start_thread(lambda: _fold_in_subprocess(source.name))
            return current

    def _follow_files(self, current: _LoadedVersion, source: DataSource) -> None:
        record = LiveRecord.from_manifest(source.store.read_manifest()) if source.store else None
        loaded = current.data.record
        if not record or record.lineage != loaded.lineage or record.pruned > current.data.position:
            self._current = _LoadedVersion(source, self._database)
        elif record.positions == loaded.positions:  # an erasure rewrote the files, and the journal has that too
            current.revision = source.revision
        elif not _is_running(self._loading):
            current.revision = source.revision
            self._loading = _start_thread(lambda: self._load_folded_version(current, source))

    def _load_folded_version(self, current: _LoadedVersion, source: DataSource) -> None:
        try:
            successor = _LoadedVersion(source, self._database)
            for key, build in list(self._builders.items()):
                successor.get_engine(key, build).load_indexes()
        except RecgraphError as error:
            _logger.warning(
                "The folded version of %s can't be loaded, so the one before serves. %s", source.name, error
            )
            return
        with self._lock:
            if self._current is current:
                self._current = successor


def _refuse_stranded_writes(data: str) -> None:
    """Raise `RecgraphError` if the home has live writes or a policy, which PostgreSQL would leave unread."""
    home = read_settings().home
    path = home / LIVE_FILE
    if list_unfolded_entries(home, Journal(SqliteFile(path), data)):
        raise RecgraphError(
            f"{data} has live writes or a policy in {path}, which is not read while RECGRAPH_DATABASE_URL is set. "
            "Run `recgraph memory move`, or unset it."
        )


def _fold_in_subprocess(name: str) -> None:
    """Fold in another process, since building indexes holds the interpreter's lock. It may outlast this one."""
    command = [sys.executable, "-m", "recgraph.graphs.api.fold", name]
    with TemporaryFile() as errors:
        result = subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors, check=False
        )
        if result.returncode:
            errors.seek(0)
            last_line = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            _logger.warning("The live writes to %s stay in the journal, since the fold failed. %s", name, last_line)


def _start_thread(work: Callable[[], None]) -> Thread:
    thread = Thread(target=work, daemon=True)
    thread.start()
    return thread


def _is_running(thread: Thread | None) -> bool:
    return thread is not None and thread.is_alive()
