"""Eight processes write feedback while some are killed: is all that was acknowledged there afterwards?

.ci/postgres python benchmarks/durability.py

It runs on SQLite, and on the server of RECGRAPH_TEST_DATABASE_URL if that is set.
"""

import argparse
import os
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from multiprocessing import get_context
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from recgraph.graphs import Context, Memory

WRITERS = 8
USERS = 5


def write_feedback(context: Context, environment: dict[str, str], receipts: Path) -> None:
    """Write feedback until killed, for the users that all writers share.

    An item is added to the file `receipts` only once `feedback` has returned.
    """
    os.environ.update(environment)
    with receipts.open("wb", buffering=0) as file:
        for number in count():
            item = f"{receipts.name}-{number}"
            Memory(f"user {number % USERS}", context).feedback(item, True, f"about {item}")
            file.write(f"{item}\n".encode())


def kill_writers(
    write: Callable[[dict[str, str], Path], None], folder: Path, seconds: float, kills: int, writer_count: int = WRITERS
) -> dict[str, int]:
    """Kill writers at random, and return how many were `killed`, and how many `failed` by themselves.

    A writer is killed only after it has had something acknowledged, and is then replaced. At the end
    the remaining writers are killed too.

    Args:
        write: A writer's work, given the settings' variables and its file of receipts.
        folder: Where the writers keep their receipts.
        seconds: The trial lasts at least this long.
        kills: It kills at least this many writers.
        writer_count: How many run at a time.
    """
    rng = random.Random(0)
    environment = {name: os.environ.get(name, "") for name in ("RECGRAPH_HOME", "RECGRAPH_DATABASE_URL")}
    forkserver = get_context("forkserver")
    forkserver.set_forkserver_preload(["recgraph.graphs.api.live"])
    receipt_paths = (folder / f"writer{number}" for number in count())
    writers: dict[Path, BaseProcess] = {}
    killed = 0
    failed = 0
    deadline = time.monotonic() + seconds
    try:
        while (killed < kills or time.monotonic() < deadline) and not failed:
            while len(writers) < writer_count:
                path = next(receipt_paths)
                path.touch()
                writers[path] = forkserver.Process(target=write, args=(environment, path))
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
    return {"killed": killed, "failed": failed}


def read_receipts(folder: Path) -> set[str]:
    """Return all that was acknowledged to the writers."""
    return {receipt for path in folder.glob("writer*") for receipt in path.read_text().split()}


def run_trial(folder: Path, seconds: float, kills: int) -> dict[str, int]:
    """Kill writers of feedback, on the database that the settings name, and count what was lost.

    Returns:
        The counts of `kill_writers`, and how many items were `acknowledged` or `lost`.
    """
    context = Context(data="none", memory=uuid4().hex)
    result = kill_writers(partial(write_feedback, context), folder, seconds, kills)
    acknowledged = read_receipts(folder)
    stored = set()
    for number in range(USERS):
        memory = Memory(f"user {number}", context)
        for entry in memory.entries():
            if entry["text"] == f"about {entry['item']}":
                stored.add(entry["item"])
        memory.forget()
    return result | {"acknowledged": len(acknowledged), "lost": len(acknowledged - stored)}


def use_each_store() -> Iterator[tuple[str, Path]]:
    """Point the settings at a new home and at each store in turn, and yield the store's name and the home."""
    urls = {"SQLite": ""}
    if server_url := os.environ.get("RECGRAPH_TEST_DATABASE_URL"):
        urls["PostgreSQL"] = server_url
    for name, url in urls.items():
        with TemporaryDirectory() as folder:
            os.environ.update(RECGRAPH_HOME=folder, RECGRAPH_DATABASE_URL=url)
            os.chdir(folder)  # or a .env could name another database
            yield name, Path(folder)
            os.chdir(Path(folder).parent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20, help="for each store")
    args = parser.parse_args()
    for name, folder in use_each_store():
        print(name, run_trial(folder, args.seconds, kills=WRITERS), flush=True)


if __name__ == "__main__":
    main()
