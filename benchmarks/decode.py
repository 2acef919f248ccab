"""IGD's decoders beside transformers' `generate` with 10 beams, in one run, on the same tuned model and users.

python benchmarks/decode.py [--json] [--data D] [--users 50] [--batch 8] [--no-exact] [--igd KEY=VALUE]...

The users are test rows of the d3 benchmark, with seen items left out. The first run tunes the model by RECIPE on that
benchmark's training rows, and keeps it under home. `recall` is the share of `exact`'s top 10 that a decoder finds.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
from generate_baseline import generate
from real_data import ml_1m

from recgraph.cli.options import parse_igd_options
from recgraph.core.neural.load_lm import load_causal_lm
from recgraph.core.progress import track_progress
from recgraph.eval.benchmarks import d3
from recgraph.eval.spec.config import EvalConfig
from recgraph.eval.spec.igd_variants import ensure_tuned_model
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.engine.base import Engine
from recgraph.recsys.igd.batched_search import DecodingState, ScoredRows
from recgraph.recsys.igd.decoder import DecodeRequest
from recgraph.recsys.igd.settings import Decoding
from recgraph.recsys.igd.tokenizer import TitleTokenizer

RECIPE = {"model": "HuggingFaceTB/SmolLM2-135M", "steps": 100, "batch_size": 32, "check_every": 100}
K = 10
Decode = Callable[[list[DecodeRequest]], list[ScoredRows]]


def decoders(engine: Engine, settings: Decoding) -> dict[str, Decode]:
    ours, folder = engine.igd_models.get_decoder(settings), engine.igd_models.resolve_folder(settings)
    model, tokenizer = load_causal_lm(
        "the tuned model", folder.path / str(folder.read_record().weights), ours.model.dtype
    )
    model, end = model.to(ours.model.device), TitleTokenizer(tokenizer).end_token

    @torch.inference_mode()
    def theirs(asks: list[DecodeRequest]) -> list[ScoredRows]:
        readings = [DecodingState(ours.trie, ours.build_prompt(history), allowed) for history, allowed in asks]
        return generate(model, readings, end, K, settings)

    names = {"beam": "beam", "default": Decoding().decoder, "exact": "exact"}
    each = {name: settings.model_copy(update={"decoder": own}) for name, own in names.items()}
    return {"generate": theirs} | {name: partial(ours.decode, k=K, settings=own) for name, own in each.items()}


def measure(data: str, users: int, batch: int, exact: bool, options: dict[str, str]) -> dict[str, Any]:
    benchmark = d3.prepare(EvalConfig(benchmark="d3", methods=["igd"]), Resources(Context(data=data)))
    engine, cases = (
        Resources(Context(data=benchmark.data)).engine,
        random.Random(0).sample(list(benchmark.cases()), users + 1),
    )
    settings = Decoding(**ensure_tuned_model(options if "tuned" in options else RECIPE | options, engine))
    asks = [(engine.rows(case.ask["liked"]), engine.allowed_mask([], case.ask["liked"])) for case in cases]
    each, seconds, lists = decoders(engine, settings), defaultdict(float), defaultdict(list)
    if not exact:
        del each["exact"]
    for name in ("generate", "default"):
        each[name](asks[users:])  # to warm up
    # The decoders take turns, so that a slow spell of the machine falls on them all.
    for start in track_progress(range(0, users, batch), "Decoding"):
        for name, decode in each.items():
            started = time.perf_counter()
            found = decode(asks[start : min(start + batch, users)])
            seconds[name] += time.perf_counter() - started
            lists[name] += [engine.ids(row for row, _ in own) for own in found]
    results: dict[str, Any] = {
        name: {
            "seconds_a_user": seconds[name] / users,
            "speedup": seconds["generate"] / seconds[name],
            "hr@10": fmean(case.targets[0] in own for own, case in zip(found, cases, strict=False)),
        }
        for name, found in lists.items()
    }
    for name in results if exact else ():
        results[name]["recall"] = fmean(np.isin(*pair).mean() for pair in zip(lists["exact"], lists[name], strict=True))
    results["beam"]["same_lists"] = fmean(a == b for a, b in zip(lists["beam"], lists["generate"], strict=True))
    setup = {"titles": len(engine), "users": users, "batch": batch, "threads": torch.get_num_threads()}
    return results | {"setup": setup | settings.model_dump(include={"alpha", "penalty", "beams", "budget"})}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default=ml_1m())
    parser.add_argument("--users", type=int, default=50)
    parser.add_argument("--batch", type=int, default=8, help="users in one call, for every decoder")
    parser.add_argument("--igd", action="append", metavar="KEY=VALUE", help="as for `recgraph eval`")
    parser.add_argument("--no-exact", action="store_true", help="leave out `exact`, which is slow, and so recall")
    parser.add_argument("--json", action="store_true")
    given = parser.parse_args()
    measured = measure(given.data, given.users, given.batch, not given.no_exact, parse_igd_options(given.igd) or {})
    if given.json:
        print(json.dumps(measured, indent=2))
    else:
        for name, figures in measured.items():
            print(f"{name:9}", ", ".join(f"{key} {value:.4g}" for key, value in figures.items()))
