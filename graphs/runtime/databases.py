"""Open the shared PostgreSQL database, and move the local SQLite files' contents to it."""

import logging
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import RecgraphError
from ...core.settings import Settings
from ...core.sql import LIVE_FILE, SqliteFile, open_live_database, require_postgres_libraries
from ...llm.cache import SqliteReplyCache, SqlReplyCache
from ...memory.database import SqliteDatabase
from ...memory.transfer import move_entries, move_threads
from ...recsys.data.live.upkeep import move_journals

if TYPE_CHECKING:
    from ...memory.postgres.database import PostgresDatabase

REPLY_CACHE_FILE = "replies.sqlite"


def open_shared_database(url: str, home: Path) -> "PostgresDatabase":
    """Connect to PostgreSQL, and warn if `home` holds memory that will go unread."""
    database = _connect(url)
    if SqliteDatabase(home).has_data():
        logging.getLogger("recgraph").warning(
            "Note: the memory or threads in %s are not read while RECGRAPH_DATABASE_URL is set. "
            "`recgraph memory move` carries them over.",
            home,
        )
    return database


def open_shared_reply_cache(database: "PostgresDatabase") -> SqlReplyCache:
    """Open the reply cache in the shared database.

    Cached replies are made from users' memory, so they are stored with it: `forget` on one server then erases both.
    """
    with database.lock("set-up"):
        return SqlReplyCache(database.execute)


def move_to_shared_database(settings: Settings) -> dict[str, int]:
    """Move memory, threads, cached replies and live writes from SQLite to PostgreSQL, and return the counts.

    No local copy stays, since `forget` would miss it.
    """
    if not settings.database_url:
        raise RecgraphError("RECGRAPH_DATABASE_URL is not set. Set it to the PostgreSQL database to move memory to.")
    source = SqliteDatabase(settings.home)
    target = _connect(settings.database_url.get_secret_value())
    entries = move_entries(source.store, target.store)
    threads, threads_left = move_threads(source, target)
    with closing(SqliteReplyCache(settings.home / REPLY_CACHE_FILE)) as cache:
        replies = cache.move_to(open_shared_reply_cache(target))
    moved = {"entries": entries, "threads": threads, "replies": replies, "threads_left": threads_left}
    if writes := move_journals(settings.home, SqliteFile(settings.home / LIVE_FILE), open_live_database(settings)):
        moved["live_writes"] = writes
    return moved


def _connect(url: str) -> "PostgresDatabase":
    require_postgres_libraries()
    from ...memory.postgres.database import PostgresDatabase

    return PostgresDatabase(url.strip())
