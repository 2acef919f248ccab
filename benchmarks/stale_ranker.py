"""How well a SASRec ranks once the data has moved on, against item-kNN fitted on all of it and against training again.

    python benchmarks/stale_ranker.py [--data ml-latest-small] [--epochs 6]

Each user's last five interactions are targets, each predicted from all that came before it. The stale model was trained
without the last fifth of each user's other interactions, and without a random twentieth of the items, which are new.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from real_data import DATA_FOLDER

from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.catalog.catalog import Catalog
from recgraph.recsys.data.dataset import Dataset, match_interactions
from recgraph.recsys.engine.base import Engine
from recgraph.recsys.retrieval.topk import top_k_rows
from recgraph.recsys.sasrec.settings import SasRecSettings
from recgraph.recsys.sequential.train import train

TARGETS_PER_USER = 5
LEARNED_SHARE = 0.8
NEW_ITEM_SHARE = 0.05
K = 10


def keep_first(whole: Dataset, catalog: Catalog, counts: list[int]) -> Dataset:
    """Return the data with another catalogue, and with only so many of each user's first interactions."""
    frame = whole.interactions.frame.sort("time", maintain_order=True)
    limit = pl.col("user").replace_strict(whole.interactions.users, counts)
    frame = frame.filter(pl.int_range(pl.len()).over("user") < limit)
    frame = frame.with_columns(whole.catalog.frame["id"].gather(frame["row"])).drop("row")
    return Dataset(catalog, match_interactions(frame, catalog)[0])


def report(name: str, score: Callable[[int, list[int]], np.ndarray], whole: Dataset, is_new: np.ndarray) -> None:
    """Print the hit rates of a function of a user's number and their history."""
    hits, has_new_target, new_shown = [], [], []
    for user, sequence in enumerate(whole.interactions.sequences()):
        for position in range(len(sequence) - TARGETS_PER_USER, len(sequence)):
            history = sequence[:position].tolist()
            allowed = np.ones(len(is_new), dtype=bool)
            allowed[history] = False
            rows = top_k_rows(score(user, history), allowed, K)
            hits.append(sequence[position] in rows)
            has_new_target.append(is_new[sequence[position]])
            new_shown.append(is_new[rows].mean())
    new_hits = np.array(hits)[has_new_target]
    print(
        f"| {name} | {np.mean(hits):.3f} of {len(hits):,} | {new_hits.mean():.3f} of {len(new_hits)} "
        f"| {np.mean(new_shown):.1%} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default=str(DATA_FOLDER / "ml-latest-small"))
    parser.add_argument("--epochs", type=int, default=6)
    arguments = parser.parse_args()
    resources = Resources(Context(data=arguments.data))
    source = resources.engine
    whole, catalog = source.dataset, source.catalog
    is_new = np.random.default_rng(0).random(len(catalog)) < NEW_ITEM_SHARE
    attribute_types = {name: kind for name, kind in catalog.column_types.items() if name != "title"}
    old_catalog = Catalog(catalog.frame.filter(~is_new), attribute_types)
    known_counts = [len(sequence) - TARGETS_PER_USER for sequence in whole.interactions.sequences()]
    learned_counts = [int(LEARNED_SHARE * count) for count in known_counts]
    today = keep_first(whole, catalog, known_counts)
    settings = SasRecSettings(epochs=arguments.epochs)

    print(f"| Ranker | HR@{K} | HR@{K}, new targets | New items' share of the lists |\n|---|---|---|---|")
    with TemporaryDirectory() as models:
        engine = Engine(today, source.encoder, resources.settings.home / "indexes", Path(models), source.verifier)

        def score(user: int, history: list[int]) -> np.ndarray:
            return engine.next_item_scores(history)

        report("item-kNN, fitted again", score, whole, is_new)
        train(keep_first(whole, old_catalog, learned_counts), engine.rankers.sasrec_path, settings)
        stale = engine.rankers.require_sequence_model("sasrec")
        report(
            "stale SASRec, no new events", lambda user, rows: stale.scores(rows[: learned_counts[user]]), whole, is_new
        )
        report("stale SASRec, new events", lambda _, rows: stale.scores(rows), whole, is_new)
        report("stale SASRec, new events, new items by text", score, whole, is_new)
        train(today, engine.rankers.sasrec_path, settings)
        report("SASRec, trained again", score, whole, is_new)


if __name__ == "__main__":
    main()
