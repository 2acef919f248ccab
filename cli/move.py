"""`recgraph memory move`: moves what is stored under the home folder to a shared database."""

from .options import JsonOption
from .output import print_json, print_text


def move(as_json: JsonOption = False) -> None:
    """Move memory, threads, cached replies and live writes from home to the database of RECGRAPH_DATABASE_URL."""
    from ..core.settings import read_settings
    from ..graphs.runtime.databases import move_to_shared_database

    moved = move_to_shared_database(read_settings())
    if as_json:
        print_json(moved)
    else:
        print_text(f"Moved: entries {moved['entries']}, threads {moved['threads']}, cached replies {moved['replies']}.")
        if "live_writes" in moved:
            print_text(f"Moved live writes and policies: {moved['live_writes']:,}.")
    if moved["threads_left"]:
        print_text(
            "Note: threads left under home, because the database has others of their names: "
            f"{moved['threads_left']}. Unset RECGRAPH_DATABASE_URL to read or erase them.",
            err=True,
        )
