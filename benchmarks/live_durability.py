"""Processes change items, send events and fold while they are killed: is all that was acknowledged there afterwards?

.ci/postgres python -m benchmarks.live_durability [--kills 100]

It runs on SQLite, and on the server of RECGRAPH_TEST_DATABASE_URL if that is set.
"""

import argparse
import os
from collections import Counter
from functools import partial
from itertools import count
from pathlib import Path
from uuid import uuid4

from benchmarks.durability import WRITERS, kill_writers, read_receipts, use_each_store
from recgraph.core.settings import read_settings
from recgraph.core.sql import open_live_database
from recgraph.graphs import add_events, import_data, upsert_items
from recgraph.recsys.data.import_store import ImportStore
from recgraph.recsys.data.live.fold import fold_journal, merge_live_writes
from recgraph.recsys.data.live.journal import Journal
from recgraph.recsys.data.live.snapshots import LiveData

WRITES_PER_FOLD = 7


def load_live_data(data: str) -> tuple[ImportStore, LiveData]:
    """Read a data set as a new server would."""
    settings = read_settings()
    store = ImportStore(settings.home, data)
    return store, LiveData(store.read(), Journal(open_live_database(settings), data))


def write_items_and_events(data: str, environment: dict[str, str], receipts: Path) -> None:
    """Add an item and then a batch of two events with it, until killed. Fold now and then, without any index."""
    os.environ.update(environment)
    with receipts.open("wb", buffering=0) as file:
        for number in count(1):
            item = f"{receipts.name}-{number}"
            upsert_items(data, [{"id": item, "title": item}])
            file.write(f"item:{item}\n".encode())
            add_events(data, [{"user": user, "item": item, "event": "view"} for user in ("ann", "bob")])
            file.write(f"events:{item}\n".encode())
            if number % WRITES_PER_FOLD == 0:
                with ImportStore(read_settings().home, data).write_lock():
                    fold_journal(*load_live_data(data))


def run_trial(folder: Path, kills: int, writer_count: int = WRITERS) -> dict[str, int]:
    """Kill writers at random, on the database that the settings name, and count what was lost.

    Returns:
        How many writers were `killed` or `failed`, and how many writes were `acknowledged` or `lost`. A batch that
        is stored in part, or twice, counts as lost.
    """
    data = f"trial-{uuid4().hex}"
    import_data(data, [{"id": "first", "title": "First"}], embed=False)
    result = kill_writers(partial(write_items_and_events, data), folder, 0, kills, writer_count)

    dataset = merge_live_writes(load_live_data(data)[1]).dataset
    event_counts = Counter(dataset.catalog.ids[row] for row in dataset.interactions.source_frame["row"])
    stored = {f"item:{item}" for item in dataset.catalog.ids} | {f"events:{item}" for item in event_counts}
    acknowledged = read_receipts(folder)
    torn_count = sum(event_count != 2 for event_count in event_counts.values())
    return result | {"acknowledged": len(acknowledged), "lost": len(acknowledged - stored) + torn_count}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=100, help="for each store")
    args = parser.parse_args()
    for name, folder in use_each_store():
        print(name, run_trial(folder, args.kills), flush=True)


if __name__ == "__main__":
    main()
