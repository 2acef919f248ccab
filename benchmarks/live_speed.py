"""What live writes cost: how soon a new price shows, and how many requests a server keeps while writes arrive.

python benchmarks/live_speed.py FOLDER [--size 1000000] [--rounds 2]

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
from collections.abc import Iterator
from itertools import count, product, repeat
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
REQUESTS_PER_TURN = 30
"""The loads take short turns, so that a change in the machine's speed affects them alike."""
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


def make_requests(size: int, texts: list[str], round_number: int) -> Iterator[Call]:
    """Yield a request for each text, by users who have histories. Rounds differ a little, so that no cache helps."""
    for number, text in enumerate(texts):
        user = (round_number * len(texts) + number) % (size // 5)
        yield "POST", "/recommend", {"request": f"{text} v{round_number}", "user": str(user)}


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


def generate_change_batches(size: int, batch_size: int, texts: list[str] | None) -> Iterator[Call]:
    """Yield endless batches of new prices. With `texts`, one change in ten is a new item instead, and one a colour."""
    rng = random.Random()
    numbers = count()

    def make_change() -> dict[str, Any]:
        number = next(numbers) % 10
        if texts and number == 0:
            return {
                "id": f"new-{rng.random()}",
                "title": f"{rng.choice(texts)[:60]} {rng.randrange(1000)}",
                "price": 20,
            }
        if texts and number == 5:
            return {"id": str(rng.randrange(size)), "colours": [rng.choice(["Black", "Red", "Blue"])]}
        return {"id": str(rng.randrange(size)), "price": round(rng.uniform(5, 200), 2)}

    while True:
        yield "PATCH", "/items", {"items": [make_change() for _ in range(batch_size)]}


async def drive(url: str, requests: Iterator[Call], writes: list[tuple[Iterator[Call], float]]) -> Counter[str]:
    """Send the requests as fast as they are answered and, meanwhile, each stream of writes at its calls a second.

    Returns:
        How many calls of each path were answered, how many `failed`, and the `milliseconds` that the requests took.
    """
    address = urlsplit(url)
    counts = Counter[str]()
    start = time.perf_counter()

    async def run_client(calls: Iterator[Call], due_times: Iterator[float]) -> None:
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        for (method, path, body), due_time in zip(calls, due_times, strict=False):
            await asyncio.sleep(due_time - time.perf_counter())
            if counts["milliseconds"]:
                break
            status, _ = await send_json(reader, writer, f"{method} {path}", address.netloc, json.dumps(body))
            counts[path if status == 200 else "failed"] += 1
        writer.close()

    writers = []
    for calls, rate in writes:
        due_times = count(start, 1 / rate)
        writers += [asyncio.create_task(run_client(calls, due_times)) for _ in range(min(WRITE_CLIENTS, int(rate)))]
    await asyncio.gather(*(run_client(requests, repeat(start)) for _ in range(REQUEST_CLIENTS)))
    counts["milliseconds"] = round(1000 * (time.perf_counter() - start))
    await asyncio.gather(*writers)
    return counts


def report_throughput(size: int, texts: list[str], rounds: int) -> None:
    """Print a server's rate of requests when idle, and while writes arrive in batches or singly, in turns."""

    def make_load(event_calls: int, change_calls: int, titles: list[str] | None) -> list[tuple[Iterator[Call], float]]:
        events = generate_event_batches(size, EVENTS_PER_SECOND // event_calls)
        changes = generate_change_batches(size, CHANGES_PER_SECOND // change_calls, titles)
        return [(events, event_calls), (changes, change_calls)]

    loads = {
        "idle": [],
        "20 calls a second, prices": make_load(10, 10, None),
        "20 calls a second, new text": make_load(10, 10, texts),
        "220 calls a second, new text": make_load(EVENTS_PER_SECOND, CHANGES_PER_SECOND, texts),
    }
    data = str(get_data_folder(size))
    command = [sys.executable, "-m", "recgraph.cli", "serve", "--port", "0", "--model", "none", "--data", data]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            # Some requests load a model or an index of their own.
            asyncio.run(drive(url, make_requests(size, texts, 0), []))
            totals = {name: Counter[str]() for name in loads}
            turns = product(range(rounds), range(0, len(texts), REQUESTS_PER_TURN), loads)
            for number, (_, start, name) in enumerate(turns, 1):
                requests = make_requests(size, texts[start : start + REQUESTS_PER_TURN], number)
                totals[name] += asyncio.run(drive(url, requests, loads[name]))
        finally:
            server.terminate()
    remove_data(data, read_settings())
    for name, counts in totals.items():
        seconds = counts["milliseconds"] / 1000
        share = totals["idle"]["milliseconds"] / counts["milliseconds"]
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
    parser.add_argument("--rounds", type=int, default=2, help="of 150 requests, for each load")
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
    report_throughput(100_000, texts, args.rounds)


if __name__ == "__main__":
    main()
