"""IGD's decoders beside transformers' `generate` with 10 beams, in one run, on the same tuned model and users.

python benchmarks/decode.py [--json] [--data D] [--users 50] [--batch 8] [--no-exact] [--igd KEY=VALUE]...

The users are test rows of the d3 benchmark, with seen items left out. The first run tunes the model by RECIPE on that
benchmark's training rows, and keeps it under home. `recall` is the share of `exact`'s top 10 that a decoder finds.
"""

import argparse
import json
import random
import time
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np
import torch
from generate_baseline import generate
from real_data import find_ml_1m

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


def make_decoders(engine: Engine, settings: Decoding) -> dict[str, Decode]:
    """Return transformers' `generate` and IGD's decoders, by the names under which they are reported."""
    decoder = engine.igd_models.get_decoder(settings)
    folder = engine.igd_models.resolve_folder(settings)
    weights = folder.path / str(folder.read_record().weights)
    model, tokenizer = load_causal_lm("the tuned model", weights, decoder.model.dtype)
    model = model.to(decoder.model.device)
    end_token = TitleTokenizer(tokenizer).end_token

    @torch.inference_mode()
    def decode_with_generate(requests: list[DecodeRequest]) -> list[ScoredRows]:
        states = [DecodingState(decoder.trie, decoder.build_prompt(history), allowed) for history, allowed in requests]
        return generate(model, states, end_token, K, settings)

    decoders: dict[str, Decode] = {"generate": decode_with_generate}
    for name, search in {"beam": "beam", "default": Decoding().decoder, "exact": "exact"}.items():
        variant = settings.model_copy(update={"decoder": search})
        decoders[name] = partial(decoder.decode, k=K, settings=variant)
    return decoders


def measure(data: str, users: int, batch: int, exact: bool, options: dict[str, Any]) -> dict[str, Any]:
    """Return each decoder's figures by its name, and the run's settings under "setup".

    Args:
        data: The data set's name or folder.
        users: How many test users to decode for.
        batch: How many users go into one call.
        exact: Whether to run the exact decoder, without which there is no recall.
        options: IGD's options. Unless they name a tuned model, they override `RECIPE`.
    """
    config = EvalConfig.model_validate({"benchmark": "d3", "methods": ["igd"]})
    benchmark = d3.prepare(config, Resources(Context(data=data)))
    engine = Resources(Context(data=benchmark.data)).engine
    if "tuned" not in options:
        options = RECIPE | options
    settings = Decoding(**ensure_tuned_model(options, engine))
    decoders = make_decoders(engine, settings)
    if not exact:
        del decoders["exact"]

    cases = random.Random(0).sample(list(benchmark.cases()), users + 1)
    requests: list[DecodeRequest] = []
    for case in cases:
        liked = case.ask["liked"]
        requests.append((engine.rows(liked), engine.allowed_mask([], liked)))
    warm_up_request = requests.pop()
    for name in ("generate", "default"):
        decoders[name]([warm_up_request])

    seconds = dict.fromkeys(decoders, 0.0)
    rankings: dict[str, list[list[str]]] = {name: [] for name in decoders}
    # The decoders take turns, so that a slow spell of the machine falls on them all.
    for start in track_progress(range(0, users, batch), "Decoding"):
        for name, decode in decoders.items():
            started = time.perf_counter()
            decoded = decode(requests[start : start + batch])
            seconds[name] += time.perf_counter() - started
            for scored_rows in decoded:
                rankings[name].append(engine.ids(row for row, _ in scored_rows))

    targets = [case.targets[0] for case in cases[:users]]
    results: dict[str, Any] = {}
    for name, lists in rankings.items():
        results[name] = {
            "seconds_a_user": seconds[name] / users,
            "speedup": seconds["generate"] / seconds[name],
            "hr@10": fmean(target in ids for target, ids in zip(targets, lists, strict=True)),
        }
        if exact:
            pairs = zip(rankings["exact"], lists, strict=True)
            results[name]["recall"] = fmean(np.isin(exact_ids, ids).mean() for exact_ids, ids in pairs)
    pairs = zip(rankings["beam"], rankings["generate"], strict=True)
    results["beam"]["same_lists"] = fmean(ours == theirs for ours, theirs in pairs)
    results["setup"] = {
        "titles": len(engine),
        "users": users,
        "batch": batch,
        "threads": torch.get_num_threads(),
        **settings.model_dump(include={"alpha", "penalty", "beams", "budget"}),
    }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default=find_ml_1m())
    parser.add_argument("--users", type=int, default=50)
    parser.add_argument("--batch", type=int, default=8, help="users in one call, for every decoder")
    parser.add_argument("--igd", action="append", metavar="KEY=VALUE", help="as for `recgraph eval`")
    parser.add_argument("--no-exact", action="store_true", help="leave out `exact`, which is slow, and so recall")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    options = parse_igd_options(args.igd) or {}
    results = measure(args.data, args.users, args.batch, not args.no_exact, options)
    if args.json:
        print(json.dumps(results, indent=2))
    else:
        for name, figures in results.items():
            print(f"{name:9}", ", ".join(f"{key} {value:.4g}" for key, value in figures.items()))


if __name__ == "__main__":
    main()
