"""Makes a sample of a live data set: folded and unfolded writes, an erasure and a policy, from made-up rows.

    python -m tests.formats.make_live tests/formats/live-2

Do that when the journal's format changes, under its new number, and leave the old samples as they are.
"""

import os
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from recgraph.graphs import add_events, erase_user, fold_data, import_data, remove_items, set_policy, upsert_items

ITEMS = [
    {"id": "tea", "title": "Green Tea", "price": 4, "margin": 1},
    {"id": "pot", "title": "Teapot", "price": 30, "margin": 12},
    {"id": "cup", "title": "Cup", "price": 6, "margin": 2},
]


def make(target):
    with TemporaryDirectory() as home:
        os.environ["RECGRAPH_HOME"] = home
        os.chdir(home)
        import_data("live", ITEMS, [{"user": "bob", "item": "cup"}])
        upsert_items("live", [{"id": "tea", "price": 5}])
        add_events("live", [{"user": "ann", "item": "tea", "event": "purchase", "time": 100, "order": "o1"}])
        fold_data("live")
        upsert_items("live", [{"id": "tin", "title": "Tea Tin", "price": 9}, {"id": "pot", "hidden": True}])
        add_events("live", [{"user": "ann", "item": "tin", "event": "view", "time": 200, "request_id": "r1"}])
        erase_user("live", "bob")
        remove_items("live", ["cup"])
        set_policy("live", {"private": ["margin"], "filters": ["price>0"], "half_life_days": 30})
        shutil.copytree("data", target / "data", ignore=shutil.ignore_patterns("*.lock"))
        with closing(sqlite3.connect("live.sqlite")) as database:
            database.execute("VACUUM INTO ?", [str(target / "live.sqlite")])


if __name__ == "__main__":
    make(Path(sys.argv[1]).absolute())
