"""How CPU time and memory grow with each input that a user sizes: at its usual size, and at ten times that.

python benchmarks/growth.py [INPUT...] [--cap-gb 4] [--scale 1]

Each input has a process and a home of its own, and is stopped if it passes the cap. A small import and a request
come first, so that imports aren't counted. Word hashes stand in for the encoder, whose cost for each item would hide
all others. The exit status is 1 if an input passes the cap, or grows more than twice as fast as its size.
"""

import argparse
import os
import random
import sys
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context, set_forkserver_preload
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import psutil

from recgraph.core.neural.encoder import Encoder
from recgraph.graphs import Context, Memory, RecgraphError, add_events, import_data, set_policy, shield, upsert_items

FACTOR = 10
MAX_GROWTH = 2 * FACTOR
MIN_SECONDS = 0.02
MIN_MEGABYTES = 20
"""Smaller costs count as this much when growth is worked out: memory that was freed earlier hides them."""
SAMPLE_SECONDS = 0.005
DIMENSIONS = 64
ITEMS = 2000
REQUEST = "a red lamp under 50"
Work = Callable[[], object]


def make_words(count: int, seed: int = 0) -> list[str]:
    """Return made-up words, nearly all distinct."""
    rng = random.Random(seed)
    return ["".join(rng.choices(ascii_lowercase, k=7)) for _ in range(count)]


def make_items(count: int = ITEMS) -> dict[str, list[Any]]:
    """Return a shop's columns. Every price is distinct."""
    nouns = ["lamp", "chair", "table", "rug", "shelf"]
    colours = ["Red", "Blue", "Green"]
    brands = make_words(20, seed=1)
    return {
        "id": [str(row) for row in range(count)],
        "title": [f"{word} {nouns[row % 5]}" for row, word in enumerate(make_words(count))],
        "brand": [brands[row % 20] for row in range(count)],
        "colour": [colours[row % 3] for row in range(count)],
        "tags": [f"{nouns[row % 4]}|{colours[row % 2]}" for row in range(count)],
        "description": [f"A sturdy {nouns[row % 5]} that will last, number {row}." for row in range(count)],
        "price": [round(1 + 200 * row / count, 4) for row in range(count)],
    }


def ask(data: str, **inputs: Any) -> object:
    """Answer one request with no model."""
    request: Any = {"request": REQUEST, **inputs}
    return shield.invoke(request, context=Context(data=data, model="none"))


def open_shop(data: str, items: Any = None, interactions: Any = None, **options: Any) -> None:
    """Import a shop, and build the indexes that a request with a typo and a liked item needs."""
    import_data(data, items or make_items(), interactions, **options)
    ask(data, request=f"{REQUEST}, strudy", liked=["1"])


def prepare_request(data: str, size: int) -> Work:
    open_shop(data)
    clauses = (f"a red {word} or a blue rug under {number + 5}, no green" for number, word in enumerate(make_words(99)))
    return partial(ask, data, request=", ".join(clauses)[:size])


def prepare_rules(data: str, size: int) -> Work:
    open_shop(data)
    memory = Memory("ann", Context(data=data, model="none"))
    for word in make_words(size, seed=2):
        memory.add(f"never {word}")
    ask(data, user="ann")
    return partial(ask, data, user="ann")


def prepare_history(data: str, size: int) -> Work:
    items = make_items()
    open_shop(data, items)
    titles = [*items["title"][: size // 10], *make_words(size, seed=3)]
    return partial(ask, data, history=[{"title": title, "opinion": "liked"} for title in titles[:size]])


def make_cell(column: str, size: int) -> str:
    separator = "|" if column == "tags" else " "
    return separator.join(make_words(size // 8, seed=4))


def prepare_cell(column: str, data: str, size: int) -> Work:
    items = make_items(200)
    items[column][7] = make_cell(column, size)
    return partial(open_shop, data, items, types={"brand": "category"})


def prepare_live_cell(column: str, data: str, size: int) -> Work:
    open_shop(data, make_items(200))
    change = {"id": "7", column: make_cell(column, size)}
    return lambda: (upsert_items(data, [change]), ask(data, request=f"{REQUEST}, strudy"))


def prepare_columns(data: str, size: int) -> Work:
    items = make_items(200)
    for number, name in enumerate(make_words(size, seed=5)):
        values = make_words(4, seed=number) if number % 2 else [1, 2, 3, 4]
        items[name] = values * 50
    return partial(open_shop, data, items)


def prepare_prices(data: str, size: int) -> Work:
    open_shop(data, make_items(size))
    return partial(ask, data, request="under 20 or over 100")


def prepare_brands(data: str, size: int) -> Work:
    items = make_items(2 * size)
    items["brand"] = [f"{word} Works" for word in make_words(size, seed=6)] * 2
    return partial(open_shop, data, items, types={"brand": "category"})


def make_events(count: int, user_count: int) -> list[dict[str, Any]]:
    rng = random.Random(0)
    kinds = ["view", "view", "purchase", "return"]
    return [
        {
            "user": str(number % user_count),
            "item": str(rng.randrange(ITEMS)),
            "event": rng.choice(kinds),
            "time": 1_700_000_000 + number,
        }
        for number in range(count)
    ]


def prepare_imported_events(data: str, size: int) -> Work:
    events = make_events(size, size // 20 + 1)
    return partial(open_shop, data, None, {key: [event[key] for event in events] for key in events[0]})


def prepare_live_events(user_count: int, data: str, size: int) -> Work:
    open_shop(data)
    events = make_events(size, user_count)
    return lambda: (add_events(data, events), ask(data, user="0"))


def prepare_item_batch(data: str, size: int) -> Work:
    open_shop(data)
    words = make_words(size, seed=7)
    batch = [{"id": word, "title": f"{word} lamp", "brand": f"{word} Works", "price": 9} for word in words]
    return lambda: (upsert_items(data, batch), ask(data))


def prepare_filters(data: str, size: int) -> Work:
    open_shop(data)
    return partial(ask, data, filters=[{"field": "price", "op": "max", "value": 30 + step} for step in range(size)])


def prepare_filter_values(data: str, size: int) -> Work:
    items = make_items(20_000)
    open_shop(data, items)
    return partial(ask, data, filters=[{"field": "price", "op": "any", "value": items["price"][:size]}])


def prepare_facets(data: str, size: int) -> Work:
    names = make_words(size, seed=8)
    open_shop(data, make_items() | {name: [f"{name}a", f"{name}b"] * (ITEMS // 2) for name in names})
    return partial(ask, data, facets=names)


def prepare_offset(data: str, size: int) -> Work:
    open_shop(data, make_items(10_000))
    set_policy(data, {"cap": {"field": "brand", "max": 480}, "boosts": [{"filter": "colour=Red"}]})
    return partial(ask, data, request="", offset=size)


def prepare_policy(data: str, size: int) -> Work:
    open_shop(data)
    policy = {
        "filters": [f"price!={step}" for step in range(size)],
        "boosts": [{"filter": f"price>{step}", "factor": 1.01} for step in range(size)],
        "pins": [{"item": str(step), "query": "lamp"} for step in range(size)],
    }
    return lambda: (set_policy(data, policy), ask(data))


class Input(NamedTuple):
    """One thing that a user sizes."""

    unit: str
    usual_size: int
    prepare: Callable[[str, int], Work]
    """Takes a data set's name and a size, and returns the work to measure."""


CELL_COLUMNS = ("brand", "title", "tags", "description")
INPUTS = {
    "request": Input("characters", 200, prepare_request),
    "rules": Input("rules", 10, prepare_rules),
    "history": Input("rows", 2000, prepare_history),
    **{f"{name} cell": Input("bytes", 100_000, partial(prepare_cell, name)) for name in CELL_COLUMNS},
    **{f"live {name} cell": Input("bytes", 100_000, partial(prepare_live_cell, name)) for name in CELL_COLUMNS},
    "columns": Input("columns", 100, prepare_columns),
    "distinct prices": Input("prices", 5000, prepare_prices),
    "distinct brands": Input("brands", 1000, prepare_brands),
    "imported events": Input("events", 50_000, prepare_imported_events),
    "live events": Input("events", 1000, partial(prepare_live_events, 500)),
    "one user's live events": Input("events", 1000, partial(prepare_live_events, 1)),
    "batch of items": Input("items", 500, prepare_item_batch),
    "filters": Input("filters", 20, prepare_filters),
    "a filter's values": Input("values", 1000, prepare_filter_values),
    "facets": Input("columns", 2, prepare_facets),
    "offset": Input("items", 900, prepare_offset),
    "policy": Input("filters, boosts and pins each", 20, prepare_policy),
}


def hash_words(_: Encoder, texts: Sequence[str]) -> np.ndarray:
    """Return unit vectors that count each text's first words."""
    vectors = np.full((len(texts), DIMENSIONS), 0.01, np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for word in text[:1000].lower().split():
            vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class MemoryWatch(threading.Thread):
    """Samples this process's resident memory, and ends the process if it passes the cap."""

    def __init__(self, cap_bytes: float) -> None:
        super().__init__(daemon=True)
        self._cap_bytes = cap_bytes
        self._process = psutil.Process()
        self.peak_bytes = 0

    def read_bytes(self) -> int:
        return self._process.memory_info().rss

    def run(self) -> None:
        while self.peak_bytes < self._cap_bytes:
            time.sleep(SAMPLE_SECONDS)
            self.peak_bytes = max(self.peak_bytes, self.read_bytes())
        print("It passed the memory cap.", file=sys.stderr, flush=True)
        os._exit(1)


def measure(name: str, size: int, watch: MemoryWatch) -> tuple[float, float]:
    """Return the CPU seconds of an input's work, and the megabytes by which it raised the resident memory."""
    work = INPUTS[name].prepare(f"shop-{size}", size)
    start_bytes = watch.peak_bytes = watch.read_bytes()
    started = time.process_time()
    work()
    seconds = time.process_time() - started
    return seconds, (max(watch.peak_bytes, watch.read_bytes()) - start_bytes) / 1e6


def measure_both_sizes(name: str, size: int, cap_gb: float, home: str) -> list[tuple[float, float]]:
    """Measure an input at `size`, and at ten times that. Call it in a new process."""
    os.environ.update(RECGRAPH_HOME=home, RECGRAPH_POLARITY_MODEL="none")
    watch = MemoryWatch(cap_gb * 1e9)
    watch.start()
    with patch.object(Encoder, "encode", hash_words), patch.object(Encoder, "prepare_for"):
        open_shop("warm-up", make_items(50), {"user": ["0", "0"], "item": ["1", "2"]})
        return [measure(name, size, watch), measure(name, FACTOR * size, watch)]


def print_growth(name: str, scale: float, cap_gb: float) -> bool:
    """Print an input's row of the table, and return whether it grows no faster than it may."""
    size = round(INPUTS[name].usual_size * scale)
    label = f"| {name} | {size:,} → {FACTOR * size:,} {INPUTS[name].unit}"
    try:
        with TemporaryDirectory() as home, ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            usual, large = pool.submit(measure_both_sizes, name, size, cap_gb, home).result()
    except (BrokenProcessPool, RecgraphError) as error:
        print(f"{label} | {error} | | | |", flush=True)
        return False
    time_growth = max(large[0], MIN_SECONDS) / max(usual[0], MIN_SECONDS)
    memory_growth = max(large[1], MIN_MEGABYTES) / max(usual[1], MIN_MEGABYTES)
    times = f"{usual[0]:.2f} → {large[0]:.2f} | {time_growth:.1f}"
    print(f"{label} | {times} | {usual[1]:.0f} → {large[1]:.0f} | {memory_growth:.1f} |", flush=True)
    return max(time_growth, memory_growth) <= MAX_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="*", metavar="INPUT", help=f"by default all: {', '.join(INPUTS)}")
    parser.add_argument("--cap-gb", type=float, default=4)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the usual sizes")
    args = parser.parse_args()
    if unknown := set(args.inputs) - set(INPUTS):
        parser.error(f"There is no input {min(unknown)!r}. Choose from: {', '.join(INPUTS)}.")
    set_forkserver_preload(["recgraph.graphs.methods.shield.graph", "recgraph.recsys.data.importer"])
    print("| Input | Size | CPU seconds | Growth | Added MB | Growth |\n|---|---|---|---|---|---|")
    verdicts = [print_growth(name, args.scale, args.cap_gb) for name in args.inputs or INPUTS]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
