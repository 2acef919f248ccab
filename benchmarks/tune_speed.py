"""Targets a second of packed tuning, beside one row for each target, in one run.

python benchmarks/tune_speed.py [--data D] [--model M] [--steps 4] [--batch-size 32]

Both layouts take whole optimiser steps of the same number of targets, in turn, after one each to warm up.
"""

import argparse
import json
import time
from collections import Counter

import numpy as np
import torch
from real_data import ml_1m

from recgraph.core.neural.hub import fetch
from recgraph.core.neural.load_lm import load_causal
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.igd.examples import Examples
from recgraph.recsys.igd.settings import Tuning
from recgraph.recsys.igd.tokenizer import Speller
from recgraph.recsys.igd.trainer import Hardware, Learner
from recgraph.recsys.igd.trie import Trie, target_counts


def measure(data: str, model: str, steps: int, batch_size: int) -> dict[str, float]:
    dataset, settings = Resources(Context(data=data)).engine.dataset, Tuning(model=model)
    network, tokenizer = load_causal(model, fetch(model), torch.float32)
    speller, sequences, titles = Speller(tokenizer), dataset.interactions.sequences(), dataset.catalog.titles
    trie = Trie.build(speller, titles, target_counts(sequences, len(titles), settings.smoothing))
    learner = Learner(network, trie, speller.header, settings, Hardware.of(settings))
    packed, random = Examples.packed(sequences, settings.history), np.random.default_rng(0)
    layouts = {"packed": packed, "rows": packed.as_rows(settings.history)}
    epochs = {name: own.steps(own.tokens(trie), batch_size, random) for name, own in layouts.items()}
    seconds, targets = Counter[str](), Counter[str]()
    for step in range(steps + 1):
        for name, examples in layouts.items():
            chosen, started = examples[epochs[name][step]], time.perf_counter()
            learner.step(chosen, step, 1e-5)
            if step:
                seconds[name] += time.perf_counter() - started
                targets[name] += int(chosen.targets.sum())
    rates = {name: targets[name] / seconds[name] for name in layouts}
    return rates | {"ratio": rates["packed"] / rates["rows"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default=ml_1m())
    parser.add_argument("--model", default=Tuning().model)
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=32)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
