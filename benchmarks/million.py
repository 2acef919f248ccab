"""A million synthetic items: the recall of approximate search, a warm request beside one at 100,000, and memory.

python benchmarks/million.py FOLDER

FOLDER is the home in which the data and its indexes are built, once. It needs the tests' real data, and 5 GB of disk.
"""

import argparse
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from recgraph.graphs import Context, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys import index_store
from recgraph.recsys.data.storage import save_dataset
from recgraph.recsys.engine.base import Engine
from recgraph.recsys.retrieval import ann
from recgraph.recsys.retrieval.dense import DenseIndex

# `synthetic` is imported inside functions, to keep its libraries out of the measured processes.

K = 10
ROUNDS = 30
TEXTS_PER_ROUND = 4
QUERY_BATCH_SIZE = 15
VECTOR_BLOCK_SIZE = 10_000
DEPARTMENT_SAMPLE_STRIDE = 50
MakeMask = Callable[[np.ndarray], np.ndarray]
"""From a query's cosines with all items to the mask of the rows that a filter allows."""


def get_data_folder(size: int) -> Path:
    """Return the folder of the synthetic data set of this size."""
    return Path(os.environ["RECGRAPH_HOME"], f"synthetic-{size}")


def make_context(size: int) -> Context:
    """Return the context of the synthetic data set of this size, with no model."""
    return Context(data=str(get_data_folder(size)), model="none")


def start_process() -> ProcessPoolExecutor:
    """Return a pool of one new process, which shares no memory with this one."""
    return ProcessPoolExecutor(1, get_context("spawn"))


def read_peak_gb() -> float:
    """Return the peak resident memory, with the pages of mapped files."""
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e9


def read_private_gb() -> float:
    """Return the current resident memory, without the pages of mapped files. Only Linux can tell."""
    memory = psutil.Process().memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e9


def read_peak_gb_with_all_vectors(size: int) -> float:
    """Read every vector, as a server does that runs for long enough, and return the peak memory."""
    engine = Resources(make_context(size)).engine
    for rows in np.array_split(np.arange(size), size // VECTOR_BLOCK_SIZE):
        engine.item_vectors(rows)
    return read_peak_gb()


def generate_data(size: int) -> None:
    """Save a synthetic data set, and store its vectors where the encoder's would be."""
    from synthetic import SyntheticCatalog, load_real_items

    real_items = load_real_items().values()
    real_passages = [passage for passages, _ in real_items for passage in passages]
    real_vectors = np.concatenate([vectors for _, vectors in real_items])
    synthetic = SyntheticCatalog(real_passages, real_vectors, size)
    save_dataset(synthetic.make_dataset(), get_data_folder(size))

    embeddings = Resources(make_context(size)).engine.text_indexes.embeddings
    vectors = np.empty((size, real_vectors.shape[1]), np.float32)
    for rows in np.array_split(np.arange(size), size // VECTOR_BLOCK_SIZE):
        vectors[rows] = synthetic.make_vectors(rows)
    index_store.save_index(embeddings.path, {"vectors": vectors}, embeddings.recipe)


def make_requests(round_number: int, texts: list[str], engine: Engine) -> dict[str, Any]:
    """Return one request of each kind. A round's are new, so no cached vector or mask flatters them."""
    rng = np.random.default_rng(round_number)
    catalog = engine.catalog
    interactions = engine.dataset.interactions
    unused_texts = iter(texts[TEXTS_PER_ROUND * round_number :])
    users = interactions.users[:1000]
    liked_rows = np.flatnonzero(interactions.like_counts)
    cold_rows = np.flatnonzero(engine.popularity == 0)

    department = str(rng.choice(list(catalog.rows_by_value["department"])))
    color = str(rng.choice(list(catalog.rows_by_value["colours"])))
    user = str(rng.choice(users))
    title = catalog.titles[rng.choice(liked_rows)]
    year = 1960 + round_number
    price = 20 + round_number
    brand = list(catalog.rows_by_value["brand"])[50 + round_number]
    year_filter = {"field": "year", "op": "min", "value": year}
    price_filter = {"field": "price", "op": "max", "value": price}
    brand_filter = {"field": "brand", "op": "any", "value": [brand]}
    constraints_text = f"{department} in {color} after {year}, under {price} dollars".lower()
    return {
        "text": {"request": next(unused_texts)},
        "text, filters": {"request": next(unused_texts), "filters": [year_filter, price_filter]},
        "text, a narrow filter": {"request": next(unused_texts), "filters": [brand_filter]},
        "text, filters, a history": {"request": next(unused_texts), "filters": [year_filter], "user": user},
        "a misspelt title": {"request": f"something like {title[:-3]}{title[-2:]}"},
        "constraints in words": {"request": constraints_text},
        "a leaning": {"request": "something cheap", "exclude": [str(round_number)]},
        "a history": {"user": str(rng.choice(users))},
        "five likes": {"liked": engine.ids(rng.choice(liked_rows, 5))},
        "a like that nobody shares": {"liked": engine.ids(rng.choice(cold_rows, 1))},
    }


def time_round(size: int, round_number: int, texts: list[str]) -> dict[str, float]:
    """Answer one round of requests, and return the seconds for each kind."""
    context = make_context(size)
    seconds = {}
    for kind, request in make_requests(round_number, texts, Resources(context).engine).items():
        started = time.perf_counter()
        shield.invoke(request, context=context)
        seconds[kind] = time.perf_counter() - started
    return seconds


def build_once(size: int, texts: list[str]) -> str:
    """Build the data and its indexes unless an earlier run has, and return a line on what that cost."""
    record = get_data_folder(size) / "built.txt"
    if not record.exists():
        with start_process() as process:
            process.submit(generate_data, size).result()
        with start_process() as process:
            for round_number in range(ROUNDS + 1):  # some requests need indexes of their own, such as a diet's
                process.submit(time_round, size, round_number, texts).result()
            cpu_seconds = process.submit(time.process_time).result()
            peak_gb = process.submit(read_peak_gb).result()
        record.write_text(f"indexes built in {cpu_seconds:.0f} core-seconds, with a peak of {peak_gb:.2f} GB")
    return record.read_text()


def report_latency_and_memory(small_size: int, large_size: int, texts: list[str]) -> None:
    """Print the time of warm requests at both sizes, which take turns, and the memory at the larger."""
    with ExitStack() as stack:
        servers = {size: stack.enter_context(start_process()) for size in (small_size, large_size)}
        for size, server in servers.items():
            started = time.perf_counter()
            server.submit(time_round, size, ROUNDS, texts).result()
            seconds = time.perf_counter() - started
            print(f"{size:,} items: a new process answers its first requests in {seconds:.0f} s")

        rounds: dict[int, list[dict[str, float]]] = {size: [] for size in servers}
        for round_number in range(ROUNDS):
            for size, server in servers.items():
                rounds[size].append(server.submit(time_round, size, round_number, texts).result())

        print(f"Warm requests, medians of {ROUNDS}, at {small_size:,} and {large_size:,} items:")
        for kind in rounds[small_size][0]:
            small_ms = 1000 * statistics.median(timings[kind] for timings in rounds[small_size])
            large_ms = 1000 * statistics.median(timings[kind] for timings in rounds[large_size])
            print(f"  {kind:<28} {small_ms:6.1f} ms {large_ms:6.1f} ms  ratio {large_ms / small_ms:.2f}")
        small_total = sum(sum(timings.values()) for timings in rounds[small_size])
        large_total = sum(sum(timings.values()) for timings in rounds[large_size])
        print(f"  ratio of the totals {large_total / small_total:.2f}")

        server = servers[large_size]
        peak_gb = server.submit(read_peak_gb).result()
        full_peak_gb = server.submit(read_peak_gb_with_all_vectors, large_size).result()
        private_gb = server.submit(read_private_gb).result()
        print(f"Peak memory at {large_size:,}: {peak_gb:.2f} GB; {full_peak_gb:.2f} GB once every vector has been read")
        print(f"  {private_gb:.2f} GB of it is the process's own", flush=True)


def print_recall(index: DenseIndex, queries: np.ndarray, filters: dict[str, MakeMask]) -> None:
    """Print the index's recall@10 under each filter, against every item's exact cosine."""
    allowed_shares: dict[str, list[float]] = {name: [] for name in filters}
    recalls: dict[str, list[float]] = {name: [] for name in filters}
    for batch in np.array_split(queries, len(queries) // QUERY_BATCH_SIZE):
        for query, cosines in zip(batch, batch @ index.vectors.T, strict=True):
            for name, make_mask in filters.items():
                allowed = make_mask(cosines)
                kth_cosine = np.partition(cosines[allowed], -K)[-K]
                rows = index.find_nearest(query, allowed, K)
                hits = np.sum(allowed[rows] & (cosines[rows] >= kth_cosine))
                recalls[name].append(hits / K)
                allowed_shares[name].append(allowed.mean())
    for name in filters:
        share = np.mean(allowed_shares[name])
        print(f"  {name:<34} allows {share:6.1%}  recall@10 {np.mean(recalls[name]):.3f}", flush=True)


def allow_all(cosines: np.ndarray) -> np.ndarray:
    """Return the mask of no filter."""
    return np.ones(len(cosines), bool)


def report_synthetic_recall(engine: Engine, queries: np.ndarray) -> None:
    """Print the recall on the synthetic items, with people's requests and then items as queries."""
    years = engine.catalog.number_columns["year"]
    prices = engine.catalog.number_columns["price"]
    department_rows = engine.catalog.rows_by_value["department"].values()
    department_masks = [np.bincount(rows, minlength=len(engine)) > 0 for rows in department_rows]

    def score_departments(cosines: np.ndarray) -> list[float]:
        sample = slice(None, None, DEPARTMENT_SAMPLE_STRIDE)
        return [cosines[sample][mask[sample]].mean() for mask in department_masks]

    filters: dict[str, MakeMask] = {
        "no filter": allow_all,
        "year from 1987": lambda _: years >= 1987,
        "year from 2017": lambda _: years >= 2017,
        "year from 2023": lambda _: years >= 2023,
        "one price in 200": lambda _: prices < 2.5,
        "the nearest department": lambda cosines: department_masks[np.argmax(score_departments(cosines))],
        "the farthest department": lambda cosines: department_masks[np.argmin(score_departments(cosines))],
    }
    index = engine.dense_index
    print(f"{len(engine):,} synthetic items, {len(queries)} people's requests:")
    print_recall(index, queries, filters)
    print("The same, with items as queries:")
    print_recall(index, index.vectors[:60], {name: filters[name] for name in ("no filter", "year from 2017")})


def report_real_recall(queries: np.ndarray) -> None:
    """Print the recall on the real items. This changes `ann`'s limits for the rest of the process."""
    from synthetic import load_real_items

    real_vectors = {name: vectors for name, (_, vectors) in load_real_items().items()}
    catalogs = {
        "books": real_vectors["books"],
        "all four catalogues": np.concatenate(list(real_vectors.values())),
    }
    ann.MAX_EXACT_SEARCH_ITEMS = 0
    ann.SHORTLIST_FACTOR = 1
    print("Real items, with the index forced on them and a tenth of its shortlist:")
    for name, vectors in catalogs.items():
        index = ann.ApproximateIndex(vectors, partial(ann.build_pq_index, vectors))
        print_recall(index, queries, {f"{name}, {len(vectors):,}": allow_all})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--size", type=int, default=1_000_000, help="the smaller catalogue has a tenth as many items")
    args = parser.parse_args()
    os.environ["RECGRAPH_HOME"] = str(Path(args.folder).resolve())
    from synthetic import read_real_requests

    texts = read_real_requests(count_per_set=50)
    small_size = args.size // 10
    for size in (small_size, args.size):
        print(f"{size:,} items: {build_once(size, texts)}", flush=True)
    report_latency_and_memory(small_size, args.size, texts)
    engine = Resources(make_context(args.size)).engine
    queries = engine.encoder.encode(texts)
    report_synthetic_recall(engine, queries)
    report_real_recall(queries)


if __name__ == "__main__":
    main()
