"""`recgraph memory move`."""

from .options import Json
from .output import print_json, say


def move(as_json: Json = False) -> None:
    """Move all users' memory, threads and cached replies from home to the database of RECGRAPH_DATABASE_URL."""
    from ..core.settings import read_settings
    from ..graphs.runtime.databases import move_to_shared

    moved = move_to_shared(read_settings())
    if as_json:
        print_json(moved)
    else:
        say(f"Moved: entries {moved['entries']}, threads {moved['threads']}, cached replies {moved['replies']}.")
    if moved["threads_left"]:
        say(
            f"Note: threads left under home, because the database has others of their names: {moved['threads_left']}. "
            "Unset RECGRAPH_DATABASE_URL to read or erase them.",
            err=True,
        )
