"""What live writes cost: how soon a new price shows, and how many requests a server keeps while writes arrive.

python benchmarks/live_speed.py FOLDER [--size 1000000] [--seconds 20]

FOLDER is the home of benchmarks/million.py, whose synthetic catalogues it uses or builds. The store is SQLite, or
that of RECGRAPH_DATABASE_URL. The server's clients share the machine with it.
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from http_speed import send_json
from million import generate_data, get_data_folder, make_context, start_process

from recgraph.core.settings import read_settings
from recgraph.graphs import shield, upsert_items
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.data.live.upkeep import remove_data

ROUNDS = 40
REQUEST_CLIENTS = 4
WRITE_CLIENTS = 32
EVENTS_PER_SECOND = 200
CHANGES_PER_SECOND = 20
Call = tuple[str, str, Any]
"""A method, a path and a body."""


def time_price_changes(size: int, texts: list[str]) -> tuple[float, float]:
    """Return the median seconds of a warm request, and of a price change with the request that shows it."""
    context = make_context(size)
    data = str(context.data)
    warm_seconds, change_seconds = [], []
    for number, text in enumerate(texts[: ROUNDS + 1]):
        request: Any = {"request": text, "filters": [{"field": "price", "op": "max", "value": 100}]}
        shield.invoke(request, context=context)
        started = time.perf_counter()
        item = shield.invoke(request, context=context)["items"][0]
        warm_seconds.append(time.perf_counter() - started)

        price = round(item["attributes"]["price"] * 0.99 - number / 1000, 3)
        started = time.perf_counter()
        upsert_items(data, [{"id": item["id"], "price": price}])
        items = shield.invoke(request, context=context)["items"]
        change_seconds.append(time.perf_counter() - started)
        assert {shown["id"]: shown["attributes"]["price"] for shown in items}[item["id"]] == price
    remove_data(data, read_settings())
    return statistics.median(warm_seconds[1:]), statistics.median(change_seconds[1:])


def generate_requests(size: int, texts: list[str]) -> Iterator[Call]:
    """Yield endless requests of users who have histories, no two alike."""
    for number, text in enumerate(cycle(texts)):
        yield "POST", "/recommend", {"request": f"{text} {number}", "user": str(number % (size // 5))}


def generate_event_batches(size: int, batch_size: int) -> Iterator[Call]:
    """Yield endless batches of events. One in ten is a purchase."""
    rng = random.Random()
    while True:
        events = [
            {
                "user": str(rng.randrange(size // 5)),
                "item": str(rng.randrange(size)),
                "event": "purchase" if rng.random() < 0.1 else "view",
            }
            for _ in range(batch_size)
        ]
        yield "POST", "/events", {"events": events}


def generate_change_batches(size: int, batch_size: int, texts: list[str]) -> Iterator[Call]:
    """Yield endless batches of changes. Of ten, eight are prices, one a colour, and one a new item."""
    rng = random.Random()
    numbers = count()

    def make_change() -> dict[str, Any]:
        number = next(numbers) % 10
        if number == 0:
            return {"id": f"new-{rng.random()}", "title": f"{rng.choice(texts)[:60]} {rng.random()}", "price": 20}
        if number == 5:
            return {"id": str(rng.randrange(size)), "colours": [rng.choice(["Black", "Red", "Blue"])]}
        return {"id": str(rng.randrange(size)), "price": round(rng.uniform(5, 200), 2)}

    while True:
        yield "PATCH", "/items", {"items": [make_change() for _ in range(batch_size)]}


async def drive(
    url: str, seconds: float, requests: Iterator[Call], writes: list[tuple[Iterator[Call], float]]
) -> Counter[str]:
    """Send requests as fast as they are answered, and each stream of writes at its rate of calls a second.

    Returns:
        How many calls of each path were answered in time, and how many `failed`.
    """
    address = urlsplit(url)
    counts = Counter[str]()
    start = time.perf_counter()

    async def run_client(calls: Iterator[Call], get_due_time: Callable[[], float]) -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        while (due := max(get_due_time(), time.perf_counter())) < start + seconds:
            await asyncio.sleep(due - time.perf_counter())
            method, path, body = next(calls)
            status, _ = await send_json(reader, writer, f"{method} {path}", address.netloc, json.dumps(body))
            counts[path if status == 200 else "failed"] += 1
        writer.close()

    clients = [run_client(requests, lambda: 0) for _ in range(REQUEST_CLIENTS)]
    for calls, rate in writes:
        due_times = count(start, 1 / rate)
        clients += [run_client(calls, due_times.__next__) for _ in range(min(WRITE_CLIENTS, int(rate)))]
    await asyncio.gather(*clients)
    return counts


def report_throughput(size: int, texts: list[str], seconds: float) -> None:
    """Print a server's rate of requests when idle, and while writes arrive in batches or singly, in turns."""
    loads = {
        "idle": [],
        "writes in 20 calls a second": [
            (generate_event_batches(size, EVENTS_PER_SECOND // 10), 10.0),
            (generate_change_batches(size, CHANGES_PER_SECOND // 10, texts), 10.0),
        ],
        "writes in 220 calls a second": [
            (generate_event_batches(size, 1), float(EVENTS_PER_SECOND)),
            (generate_change_batches(size, 1, texts), float(CHANGES_PER_SECOND)),
        ],
    }
    requests = generate_requests(size, texts)
    data = str(get_data_folder(size))
    command = [sys.executable, "-m", "recgraph.cli", "serve", "--port", "0", "--model", "none", "--data", data]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            asyncio.run(drive(url, seconds, requests, []))  # some requests load a model or an index of their own
            totals = {name: Counter[str]() for name in loads}
            for name in [*loads, *loads]:
                totals[name] += asyncio.run(drive(url, seconds / 2, requests, loads[name]))
        finally:
            server.terminate()
    remove_data(data, read_settings())
    for name, counts in totals.items():
        share = counts["/recommend"] / totals["idle"]["/recommend"]
        writes = (counts["/events"] + counts["/items"]) / seconds
        print(
            f"  {name:<30} {counts['/recommend'] / seconds:5.1f} requests a second, {share:4.0%} of idle; "
            f"{writes:.0f} writing calls a second; {counts['failed']} failed"
        )


def build_once(size: int) -> None:
    """Build a synthetic data set and its indexes, unless an earlier run has."""
    if not get_data_folder(size).exists():
        generate_data(size)
    Resources(make_context(size)).engine.load_indexes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--size", type=int, default=1_000_000, help="the other catalogue has 100,000 items")
    parser.add_argument("--seconds", type=float, default=20, help="for each load")
    args = parser.parse_args()
    os.environ["RECGRAPH_HOME"] = str(Path(args.folder).resolve())
    from synthetic import read_real_requests

    texts = read_real_requests(count_per_set=50)
    for size in dict.fromkeys((100_000, args.size)):
        with start_process() as process:
            process.submit(build_once, size).result()
        with start_process() as process:
            warm, change = process.submit(time_price_changes, size, texts).result()
        print(
            f"{size:,} items: a warm request takes {1000 * warm:.1f} ms, and a price change with the request that "
            f"shows it {1000 * change:.1f} ms: {change / warm:.2f} times as long",
            flush=True,
        )
    print("A server of 100,000 items:")
    report_throughput(100_000, texts, args.seconds)


if __name__ == "__main__":
    main()
