"""Eight processes write feedback while some are killed: is all that was acknowledged there afterwards?

.ci/postgres python benchmarks/durability.py

It runs on SQLite, and on the server of RECGRAPH_TEST_DATABASE_URL if that is set.
"""

import argparse
import os
import random
import time
from itertools import count
from multiprocessing import get_context
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from recgraph.graphs import Context, Memory

WRITERS = 8
USERS = 5


def write_feedback(environment: dict[str, str], context: Context, receipts: Path) -> None:
    """Write feedback until killed, for the users that all writers share.

    An item is added to the file `receipts` only once `feedback` has returned.
    """
    os.environ.update(environment)
    with receipts.open("wb", buffering=0) as file:
        for number in count():
            item = f"{receipts.name}-{number}"
            Memory(f"user {number % USERS}", context).feedback(item, True, f"about {item}")
            file.write(f"{item}\n".encode())


def run_trial(folder: Path, seconds: float, kills: int) -> dict[str, int]:
    """Kill writers at random, on the database that the settings name, and count what was lost.

    A writer is killed only after it has had something acknowledged, and is then replaced. At the end
    the remaining writers are killed too.

    Args:
        folder: Where the writers keep their receipts.
        seconds: The trial lasts at least this long.
        kills: It kills at least this many writers.

    Returns:
        How many writers were `killed` or `failed`, and how many items were `acknowledged` or `lost`.
    """
    context = Context(data="none", memory=uuid4().hex)
    rng = random.Random(0)
    environment = {name: os.environ.get(name, "") for name in ("RECGRAPH_HOME", "RECGRAPH_DATABASE_URL")}
    forkserver = get_context("forkserver")
    forkserver.set_forkserver_preload(["recgraph.graphs.api.memory"])
    receipt_paths = (folder / f"writer{number}" for number in count())
    writers: dict[Path, BaseProcess] = {}
    killed = 0
    failed = 0
    deadline = time.monotonic() + seconds
    try:
        while (killed < kills or time.monotonic() < deadline) and not failed:
            while len(writers) < WRITERS:
                path = next(receipt_paths)
                path.touch()
                writers[path] = forkserver.Process(target=write_feedback, args=(environment, context, path))
                writers[path].start()
            time.sleep(rng.uniform(0.02, 0.2))
            failed = sum(not writer.is_alive() for writer in writers.values())
            paths_with_receipts = [path for path in writers if path.stat().st_size]
            if paths_with_receipts:
                victim = writers.pop(rng.choice(paths_with_receipts))
                victim.kill()
                victim.join()
                killed += 1
    finally:
        for writer in writers.values():
            writer.kill()
            writer.join()

    acknowledged = set()
    for path in folder.glob("writer*"):
        acknowledged.update(path.read_text().split())
    stored = set()
    for number in range(USERS):
        memory = Memory(f"user {number}", context)
        for entry in memory.entries():
            if entry["text"] == f"about {entry['item']}":
                stored.add(entry["item"])
        memory.forget()
    return {
        "killed": killed,
        "failed": failed,
        "acknowledged": len(acknowledged),
        "lost": len(acknowledged - stored),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20, help="for each store")
    args = parser.parse_args()
    urls = {"SQLite": ""}
    if server_url := os.environ.get("RECGRAPH_TEST_DATABASE_URL"):
        urls["PostgreSQL"] = server_url
    for name, url in urls.items():
        with TemporaryDirectory() as folder:
            os.environ.update(RECGRAPH_HOME=folder, RECGRAPH_DATABASE_URL=url)
            os.chdir(folder)  # or a .env could name another database
            print(name, run_trial(Path(folder), args.seconds, kills=WRITERS), flush=True)
            os.chdir(Path(folder).parent)


if __name__ == "__main__":
    main()
