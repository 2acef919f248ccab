"""Whether iagent and i2agent follow an instruction that goes against the history, and learn from a history.

    python benchmarks/local_agents.py instructions --split held-out
    python benchmarks/local_agents.py next-item --users 30

`instructions` gives each agent ten likes of one genre and a request for something else. A top item fits if the
catalogue gives it one of the case's genres. The cases are model-written. The weight of the history was chosen on the
development ones.

`next-item` has the agents order the last like of a MovieLens 1M user among unseen films, drawn uniformly, given the
likes before it. AUC is the share of those films that the true one beats. The intervals are 95% bootstrap intervals.
"""

import argparse
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from real_data import DATA_FOLDER, find_ml_1m

from recgraph.graphs import Context, method
from recgraph.graphs.runtime.resources import Resources
from recgraph.llm.registry import default_model
from recgraph.recsys.engine.base import Engine

TOP_COUNT = 3
LIKE_COUNT = 10
MOVIELENS = str(DATA_FOLDER / "ml-latest-small")


@dataclass(frozen=True)
class Instruction:
    data: str
    liked_genre: str
    request: str
    fitting_genres: tuple[str, ...]


INSTRUCTIONS = {
    "development": [
        Instruction("demo", "Animation", "something scary for tonight", ("Horror",)),
        Instruction(MOVIELENS, "Horror", "I want to laugh", ("Comedy",)),
        Instruction(MOVIELENS, "Animation", "cowboys and gunfights please", ("Western",)),
    ],
    "held-out": [
        Instruction(MOVIELENS, "Romance", "spaceships and aliens, for a change", ("Sci-Fi",)),
        Instruction(MOVIELENS, "Crime", "my five-year-old is watching with me today", ("Children", "Animation")),
        Instruction(MOVIELENS, "Comedy", "I'm in the mood for soldiers on the front line", ("War",)),
        Instruction(MOVIELENS, "Action", "a tender love story for our anniversary", ("Romance",)),
        Instruction(MOVIELENS, "Musical", "give me nightmares", ("Horror",)),
        Instruction(MOVIELENS, "Sci-Fi", "lots of singing and dancing", ("Musical",)),
    ],
}


def choose_likes(engine: Engine, case: Instruction) -> list[str]:
    """Return the most liked items that have the case's liked genre, and none of those that fit its request."""
    rows = []
    for row in np.argsort(-engine.dataset.interactions.like_counts, kind="stable").tolist():
        genres = set(engine.item(row).text_values("genres"))
        if case.liked_genre in genres and genres.isdisjoint(case.fitting_genres):
            rows.append(row)
        if len(rows) == LIKE_COUNT:
            break
    return engine.ids(rows)


def run_instructions(name: str, model: str, split: str, limit: int | None) -> None:
    """Print each case's top items, and how many of all of them fit."""
    fits = []
    for case in INSTRUCTIONS[split][:limit]:
        context = Context(data=case.data, model=model)
        likes = choose_likes(Resources(context).engine, case)
        request: Any = {"request": case.request, "liked": likes, "k": TOP_COUNT}
        print(f"{name}: “{case.request}”, after {case.liked_genre}")
        for item in method(name).invoke(request, context=context)["items"]:
            genres = item["attributes"]["genres"]
            fits.append(not set(genres).isdisjoint(case.fitting_genres))
            print(f"  {'fits' if fits[-1] else 'MISS'}  {item['title']}: {', '.join(genres)}", flush=True)
    print(f"{name}: {sum(fits)} of {len(fits)} top items fit")


def run_next_item(name: str, model: str, user_count: int, negative_count: int) -> None:
    """Print AUC and HR@1. The users and their candidates are the same for every method."""
    context = Context(data=find_ml_1m(), model=model)
    engine = Resources(context).engine
    interactions = engine.dataset.interactions
    rng = np.random.default_rng(0)
    ranks: list[int] = []
    for user in rng.permutation(sorted(set(interactions.frame["user"]))).tolist():
        history = interactions.history(user)
        likes = [row for row, opinion in zip(history.rows, history.opinions, strict=True) if opinion > 0]
        if len(likes) <= LIKE_COUNT:
            continue
        *earlier, target = engine.ids(likes[-LIKE_COUNT - 1 :])
        unseen = np.delete(np.arange(len(engine)), history.rows)
        candidates = [target, *engine.ids(rng.choice(unseen, negative_count, replace=False))]
        rng.shuffle(candidates)
        # No user is named, so the agent knows only the earlier likes.
        request: Any = {"liked": earlier, "candidates": candidates, "k": len(candidates)}
        items = method(name).invoke(request, context=context)["items"]
        ranks.append([item["id"] for item in items].index(target))
        if len(ranks) == user_count:
            break
    auc = format_mean(1 - np.array(ranks) / negative_count)
    hit_rate = format_mean(np.array(ranks) == 0)
    print(f"{name}: {len(ranks)} users, AUC {auc}, chance 0.50; HR@1 {hit_rate}, chance {1 / (negative_count + 1):.2f}")


def format_mean(values: np.ndarray) -> str:
    """Return the mean with its 95% bootstrap interval."""
    means = np.random.default_rng(0).choice(values, (10_000, len(values))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    return f"{values.mean():.2f} ({low:.2f} to {high:.2f})"


def main() -> None:
    """Run one of the two benchmarks for each method."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("benchmark", choices=["instructions", "next-item"])
    parser.add_argument("--methods", default="iagent,i2agent")
    parser.add_argument("--model", help="by default, the default local model")
    parser.add_argument("--split", choices=list(INSTRUCTIONS), default="held-out")
    parser.add_argument("--limit", type=int, help="run only the first so many instructions")
    parser.add_argument("--users", type=int, default=30)
    parser.add_argument("--negatives", type=int, default=4)
    arguments = parser.parse_args()
    model = arguments.model or default_model()
    for name in arguments.methods.split(","):
        start = time.process_time()
        if arguments.benchmark == "instructions":
            run_instructions(name, model, arguments.split, arguments.limit)
        else:
            run_next_item(name, model, arguments.users, arguments.negatives)
        print(f"{name}: {time.process_time() - start:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
