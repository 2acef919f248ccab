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

from recgraph.core.neural.hub import fetch_model
from recgraph.core.neural.load_lm import load_causal_lm
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.igd.examples import TuningExamples
from recgraph.recsys.igd.settings import Tuning
from recgraph.recsys.igd.tokenizer import TitleTokenizer
from recgraph.recsys.igd.trainer import Hardware, IgdTrainer
from recgraph.recsys.igd.trie import Trie, count_targets


def measure(data: str, model: str, steps: int, batch_size: int) -> dict[str, float]:
    dataset, settings = Resources(Context(data=data)).engine.dataset, Tuning(model=model)
    network, tokenizer = load_causal_lm(model, fetch_model(model), torch.float32)
    speller, sequences, titles = TitleTokenizer(tokenizer), dataset.interactions.sequences(), dataset.catalog.titles
    trie = Trie.build(speller, titles, count_targets(sequences, len(titles), settings.smoothing))
    learner = IgdTrainer(network, trie, speller.header_tokens, settings, Hardware.from_settings(settings))
    packed, random = TuningExamples.from_sequences(sequences, settings.history), np.random.default_rng(0)
    layouts = {"packed": packed, "rows": packed.as_single_targets(settings.history)}
    epochs = {
        name: own.shuffle_into_batches(own.count_tokens(trie), batch_size, random) for name, own in layouts.items()
    }
    seconds, targets = Counter[str](), Counter[str]()
    for step in range(steps + 1):
        for name, examples in layouts.items():
            chosen, started = examples[epochs[name][step]], time.perf_counter()
            learner.train_step(chosen, step, 1e-5)
            if step:
                seconds[name] += time.perf_counter() - started
                targets[name] += int(chosen.target_counts.sum())
    rates = {name: targets[name] / seconds[name] for name in layouts}
    return rates | {"ratio": rates["packed"] / rates["rows"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default=ml_1m())
    parser.add_argument("--model", default=Tuning().model)
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=32)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
