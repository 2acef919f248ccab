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
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from recgraph.graphs import Context, shield
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.data.storage import save_dataset
from recgraph.recsys.engine.base import Engine
from recgraph.recsys.retrieval import ann
from recgraph.recsys.retrieval.dense import DenseIndex

ROUNDS = 30
Ask = dict[str, Any]


def context_of(size: int) -> Context:
    return Context(data=str(Path(os.environ["RECGRAPH_HOME"], f"synthetic-{size}")), model="none")


def peak() -> float:
    """Resident GB, with the pages of mapped files."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def unshared() -> float:
    """Resident GB now, without the pages of mapped files. Only Linux tells them apart."""
    memory = psutil.Process().memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) / 1e9


def generate(size: int) -> None:
    """The data set, and its vectors where the encoder's would be."""
    from synthetic import Synthetic, real_items

    from recgraph.recsys import index_store

    real = real_items().values()
    made = Synthetic([text for own, _ in real for text in own], np.concatenate([own for _, own in real]), size)
    save_dataset(made.dataset(), Path(context_of(size).data))
    embeddings = Resources(context_of(size)).engine.text_indexes.embeddings
    vectors = np.empty((size, made.vectors(np.arange(1)).shape[1]), np.float32)
    for rows in np.array_split(np.arange(size), size // 10_000):
        vectors[rows] = made.vectors(rows)
    index_store.save_index(embeddings.path, {"vectors": vectors}, embeddings.recipe)


def asks(number: int, texts: list[str], engine: Engine) -> dict[str, Ask]:
    """Each is new, so that no kept vector or mask flatters it."""
    said = iter(texts[4 * number :])
    random, catalog = np.random.default_rng(number), engine.catalog
    department, colour = (str(random.choice(list(catalog.rows_by_value[field]))) for field in ("department", "colours"))
    year, price, user = 1960 + number, 20 + number, str(random.choice(engine.dataset.interactions.users[:1000]))
    filters = [{"field": "year", "op": "min", "value": year}, {"field": "price", "op": "max", "value": price}]
    narrow = [{"field": "brand", "op": "any", "value": [list(catalog.rows_by_value["brand"])[50 + number]]}]
    liked, unliked = (
        np.flatnonzero(has) for has in (engine.dataset.interactions.like_counts, ~engine.popularity.astype(bool))
    )
    title = catalog.titles[random.choice(liked)]
    return {
        "text": {"request": next(said)},
        "text, filters": {"request": next(said), "filters": filters},
        "text, a narrow filter": {"request": next(said), "filters": narrow},
        "text, filters, a history": {"request": next(said), "filters": filters[:1], "user": user},
        "a misspelt title": {"request": f"something like {title[:-3]}{title[-2:]}"},
        "constraints in words": {"request": f"{department} in {colour} after {year}, under {price} dollars".lower()},
        "a leaning": {"request": "something cheap", "exclude": [str(number)]},
        "a history": {"user": str(random.choice(engine.dataset.interactions.users[:1000]))},
        "five likes": {"liked": engine.ids(random.choice(liked, 5))},
        "a like that nobody shares": {"liked": engine.ids(random.choice(unliked, 1))},
    }


def request(size: int, number: int, texts: list[str]) -> dict[str, float]:
    context, seconds = context_of(size), {}
    for kind, ask in asks(number, texts, Resources(context).engine).items():
        start = time.perf_counter()
        shield.invoke(ask, context=context)
        seconds[kind] = time.perf_counter() - start
    return seconds


def recall(index: DenseIndex, queries: np.ndarray, masks: dict[str, Callable[[np.ndarray], np.ndarray]]) -> None:
    """Against every item's exact cosine."""
    shares, found = {name: [] for name in masks}, {name: [] for name in masks}
    for batch in np.array_split(queries, len(queries) // 15):
        for query, exact in zip(batch, batch @ index.vectors.T, strict=True):
            for name, mask in masks.items():
                allowed = mask(exact)
                tenth = np.partition(exact[allowed], -10)[-10]
                rows = index.find_nearest(query, allowed, 10)
                found[name].append(np.sum(allowed[rows] & (exact[rows] >= tenth)) / 10)
                shares[name].append(allowed.mean())
    for name in masks:
        print(f"  {name:<34} allows {np.mean(shares[name]):6.1%}  recall@10 {np.mean(found[name]):.3f}", flush=True)


def recalls(size: int, texts: list[str]) -> None:
    from synthetic import real_items

    engine = Resources(context_of(size)).engine
    queries, years, departments = engine.encoder.encode(texts), engine.catalog.number_columns["year"], []
    for rows in engine.catalog.rows_by_value["department"].values():
        departments.append(np.bincount(rows, minlength=size) > 0)

    def department(choose: Callable[..., int]) -> Callable[[np.ndarray], np.ndarray]:
        return lambda exact: departments[choose([exact[::50][own[::50]].mean() for own in departments])]

    masks = {"no filter": lambda exact: np.ones(len(exact), bool)}
    masks |= {f"year from {year}": lambda _, year=year: years >= year for year in (1987, 2017, 2023)}
    masks |= {"one price in 200": lambda _: engine.catalog.number_columns["price"] < 2.5}
    masks |= {"the nearest department": department(np.argmax), "the farthest department": department(np.argmin)}
    print(f"{size:,} synthetic items, {len(texts)} people's requests:")
    recall(engine.dense_index, queries, masks)
    print("The same, with items as queries:")
    recall(
        engine.dense_index,
        engine.dense_index.vectors[:60],
        {name: masks[name] for name in ("no filter", "year from 2017")},
    )
    real = {name: vectors for name, (_, vectors) in real_items().items()}
    ann.MAX_EXACT_SEARCH_ITEMS, ann.SHORTLIST_FACTOR = 0, 1
    print("Real items, with the index forced on them and a tenth of its shortlist:")
    for name, vectors in {"books": real["books"], "all four catalogues": np.concatenate([*real.values()])}.items():
        index = ann.ApproximateIndex(vectors, lambda vectors=vectors: ann.build_pq_index(vectors))
        recall(index, queries, {f"{name}, {len(vectors):,}": masks["no filter"]})


def touch_everything(size: int) -> float:
    """The peak of a server that has run for long enough to have read all of its vectors."""
    Resources(context_of(size)).engine.dense_index.vectors.max()
    return peak()


def texts_of_people() -> list[str]:
    from synthetic import real_requests

    return real_requests(0, 50)


def main(folder: str, size: int) -> None:
    os.environ["RECGRAPH_HOME"] = str(Path(folder).resolve())
    sizes, texts = (size // 10, size), texts_of_people()

    def process() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, get_context("spawn"))

    for own in sizes:
        if not (built := Path(context_of(own).data, "built.txt")).exists():
            with process() as maker:
                maker.submit(generate, own).result()
            with process() as builder:
                builder.submit(request, own, ROUNDS, texts).result()
                spent = builder.submit(time.process_time).result(), builder.submit(peak).result()
            built.write_text("indexes built in {:.0f} core-seconds, with a peak of {:.2f} GB".format(*spent))
        print(f"{own:,} items: {built.read_text()}", flush=True)
    with ExitStack() as stack:
        servers = {own: stack.enter_context(process()) for own in sizes}
        for own, server in servers.items():
            start = time.perf_counter()
            server.submit(request, own, ROUNDS, texts).result()
            print(f"{own:,} items: a new process answers its first requests in {time.perf_counter() - start:.0f} s")
        rounds = [[servers[own].submit(request, own, n, texts).result() for own in sizes] for n in range(ROUNDS)]
        print(f"Warm requests, medians of {ROUNDS}, at {sizes[0]:,} and {size:,} items:")
        for kind in rounds[0][0]:
            small, large = (1000 * statistics.median(pair[side][kind] for pair in rounds) for side in (0, 1))
            print(f"  {kind:<28} {small:6.1f} ms {large:6.1f} ms  ratio {large / small:.2f}")
        small, large = (sum(sum(pair[side].values()) for pair in rounds) for side in (0, 1))
        print(f"  ratio of the totals {large / small:.2f}")
        now, most = servers[size].submit(peak).result(), servers[size].submit(touch_everything, size).result()
        print(f"Peak memory at {size:,}: {now:.2f} GB; {most:.2f} GB once every vector has been read")
        print(f"  {servers[size].submit(unshared).result():.2f} GB of it is the process's own", flush=True)
    recalls(size, texts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--size", type=int, default=1_000_000, help="the smaller catalogue has a tenth as many items")
    main(**vars(parser.parse_args()))
