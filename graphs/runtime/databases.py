"""The database that the settings name: SQLite files under home, or PostgreSQL."""

import logging
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import RecgraphError
from ...core.settings import Settings
from ...llm.cache import SqliteReplyCache, SqlReplyCache
from ...memory.database import SqliteDatabase
from ...memory.transfer import move_entries, move_threads

if TYPE_CHECKING:
    from ...memory.postgres.database import PostgresDatabase

REPLY_CACHE_FILE = "replies.sqlite"


def open_shared_database(url: str, home: Path) -> "PostgresDatabase":
    database = _connected(url)
    if SqliteDatabase(home).has_data():
        logging.getLogger("recgraph").warning(
            "Note: the memory or threads in %s are not read while RECGRAPH_DATABASE_URL is set. "
            "`recgraph memory move` carries them over.",
            home,
        )
    return database


def open_shared_reply_cache(database: "PostgresDatabase") -> SqlReplyCache:
    """Cached replies are made from users' memory, so they lie beside it: `forget` on one server then erases all."""
    with database.lock("set-up"):
        return SqlReplyCache(database.execute)


def move_to_shared_database(settings: Settings) -> dict[str, int]:
    """Move all that home's SQLite files hold of users, and count it. No copy stays, which `forget` would miss."""
    if not settings.database_url:
        raise RecgraphError("RECGRAPH_DATABASE_URL is not set. Set it to the PostgreSQL database to move memory to.")
    source, target = SqliteDatabase(settings.home), _connected(settings.database_url.get_secret_value())
    entries = move_entries(source.store, target.store)
    threads, left = move_threads(source, target)
    with closing(SqliteReplyCache(settings.home / REPLY_CACHE_FILE)) as cache:
        replies = cache.move_to(open_shared_reply_cache(target))
    return {"entries": entries, "threads": threads, "replies": replies, "threads_left": left}


def _connected(url: str) -> "PostgresDatabase":
    if not all(map(find_spec, ("psycopg", "langgraph.checkpoint.postgres"))):
        raise RecgraphError(
            "RECGRAPH_DATABASE_URL is set, and PostgreSQL's libraries are not installed. "
            "Install recgraph with the extra `postgres`, or unset it."
        )
    from ...memory.postgres.database import PostgresDatabase

    return PostgresDatabase(url.strip())
