"""The database that the settings name: SQLite files under home, or PostgreSQL."""

import logging
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import RecgraphError
from ...core.settings import Settings
from ...llm.cache import Replies, ReplyCache
from ...memory.database import HomeDatabase
from ...memory.transfer import move_entries, move_threads

if TYPE_CHECKING:
    from ...memory.postgres.database import SharedDatabase

REPLIES = "replies.sqlite"


def open_shared(url: str, home: Path) -> "SharedDatabase":
    database = _connected(url)
    if HomeDatabase(home).holds_anything():
        logging.getLogger("recgraph").warning(
            "Note: the memory or threads in %s are not read while RECGRAPH_DATABASE_URL is set. "
            "`recgraph memory move` carries them over.",
            home,
        )
    return database


def shared_replies(database: "SharedDatabase") -> Replies:
    """Cached replies are made from users' memory, so they lie beside it: `forget` on one server then erases all."""
    with database.holding("set-up"):
        return Replies(database.run)


def move_to_shared(settings: Settings) -> dict[str, int]:
    """Move all that home's SQLite files hold of users, and count it. No copy stays, which `forget` would miss."""
    if not settings.database_url:
        raise RecgraphError("RECGRAPH_DATABASE_URL is not set. Set it to the PostgreSQL database to move memory to.")
    source, target = HomeDatabase(settings.home), _connected(settings.database_url.get_secret_value())
    entries = move_entries(source.store, target.store)
    threads, left = move_threads(source, target)
    with closing(ReplyCache(settings.home / REPLIES)) as cache:
        replies = cache.move_to(shared_replies(target))
    return {"entries": entries, "threads": threads, "replies": replies, "threads_left": left}


def _connected(url: str) -> "SharedDatabase":
    if not all(map(find_spec, ("psycopg", "langgraph.checkpoint.postgres"))):
        raise RecgraphError(
            "RECGRAPH_DATABASE_URL is set, and PostgreSQL's libraries are not installed. "
            "Install recgraph with the extra `postgres`, or unset it."
        )
    from ...memory.postgres.database import SharedDatabase

    return SharedDatabase(url.strip())
