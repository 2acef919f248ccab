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
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from recgraph.graphs import Context, Memory

WRITERS, USERS = 8, 5


def write(environment: dict[str, str], context: Context, receipts: Path) -> None:
    """All writers share the users. A receipt is written only once `feedback` has returned."""
    os.environ.update(environment)
    with receipts.open("wb", buffering=0) as file:
        for number in count():
            item = f"{receipts.name}-{number}"
            Memory(f"user {number % USERS}", context).feedback(item, True, f"about {item}")
            file.write(f"{item}\n".encode())


def trial(folder: Path, seconds: float, kills: int) -> dict[str, int]:
    """On the database that the settings name, for at least so long and with at least so many kills. Each victim has
    had something acknowledged, and is replaced; the last writers are killed too."""
    context, drawing = Context(data="none", memory=uuid4().hex), random.Random(0)
    environment = {name: os.environ.get(name, "") for name in ("RECGRAPH_HOME", "RECGRAPH_DATABASE_URL")}
    starter, receipts, writers = get_context("forkserver"), (folder / f"writer{n}" for n in count()), {}
    starter.set_forkserver_preload(["recgraph.graphs.api.memory"])
    killed, failed, until = 0, 0, time.monotonic() + seconds
    try:
        while (killed < kills or time.monotonic() < until) and not failed:
            while len(writers) < WRITERS:
                (path := next(receipts)).touch()
                writers[path] = starter.Process(target=write, args=(environment, context, path))
                writers[path].start()
            time.sleep(drawing.uniform(0.02, 0.2))
            failed = sum(not writer.is_alive() for writer in writers.values())
            if busy := [path for path in writers if path.stat().st_size]:
                (victim := writers.pop(drawing.choice(busy))).kill()
                victim.join()
                killed += 1
    finally:
        for writer in writers.values():
            writer.kill()
            writer.join()
    acknowledged = {item for path in folder.glob("writer*") for item in path.read_text().split()}
    users = [Memory(f"user {number}", context) for number in range(USERS)]
    stored = {entry["item"] for user in users for entry in user.entries() if entry["text"] == f"about {entry['item']}"}
    for user in users:
        user.forget()
    return {"killed": killed, "failed": failed, "acknowledged": len(acknowledged), "lost": len(acknowledged - stored)}


def main(seconds: float) -> None:
    server = os.environ.get("RECGRAPH_TEST_DATABASE_URL")
    for name, url in {"SQLite": "", **({"PostgreSQL": server} if server else {})}.items():
        with TemporaryDirectory() as folder:
            os.environ.update(RECGRAPH_HOME=folder, RECGRAPH_DATABASE_URL=url)
            os.chdir(folder)  # or a .env could name another database
            print(name, trial(Path(folder), seconds, kills=WRITERS), flush=True)
            os.chdir(Path(folder).parent)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=20, help="for each store")
    main(parser.parse_args().seconds)
