"""Targets a second of packed tuning, beside one row for each target, in one run.

python benchmarks/tune_speed.py [--data D] [--model M] [--steps 4] [--batch-size 32]

Both layouts take whole optimiser steps of the same number of targets, in turn, after one each to warm up.
"""

import argparse
import json
import time

import numpy as np
import torch
from real_data import find_ml_1m

from recgraph.core.neural.hub import fetch_model
from recgraph.core.neural.load_lm import load_causal_lm
from recgraph.graphs import Context
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.igd.examples import TuningExamples
from recgraph.recsys.igd.settings import Tuning
from recgraph.recsys.igd.tokenizer import TitleTokenizer
from recgraph.recsys.igd.trainer import Hardware, IgdTrainer
from recgraph.recsys.igd.trie import Trie, count_targets

LEARNING_RATE = 1e-5


def measure(data: str, model: str, steps: int, batch_size: int) -> dict[str, float]:
    """Return the targets a second of the layouts "packed" and "rows", and their "ratio"."""
    dataset = Resources(Context(data=data)).engine.dataset
    sequences = dataset.interactions.sequences()
    titles = dataset.catalog.titles
    settings = Tuning(model=model)
    network, model_tokenizer = load_causal_lm(model, fetch_model(model), torch.float32)
    tokenizer = TitleTokenizer(model_tokenizer)
    trie = Trie.build(tokenizer, titles, count_targets(sequences, len(titles), settings.smoothing))
    trainer = IgdTrainer(network, trie, tokenizer.header_tokens, settings, Hardware.from_settings(settings))

    rng = np.random.default_rng(0)
    packed = TuningExamples.from_sequences(sequences, settings.history)
    layouts = {"packed": packed, "rows": packed.as_single_targets(settings.history)}
    batches = {
        name: examples.shuffle_into_batches(examples.count_tokens(trie), batch_size, rng)
        for name, examples in layouts.items()
    }
    seconds = dict.fromkeys(layouts, 0.0)
    targets = dict.fromkeys(layouts, 0)
    for step in range(steps + 1):
        for name, examples in layouts.items():
            batch = examples[batches[name][step]]
            started = time.perf_counter()
            trainer.train_step(batch, step, LEARNING_RATE)
            if step > 0:  # the first step only warms up
                seconds[name] += time.perf_counter() - started
                targets[name] += int(batch.target_counts.sum())
    rates = {name: targets[name] / seconds[name] for name in layouts}
    return rates | {"ratio": rates["packed"] / rates["rows"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default=find_ml_1m())
    parser.add_argument("--model", default=Tuning().model)
    parser.add_argument("--steps", type=int, default=4)
    parser.add_argument("--batch-size", type=int, default=32)
    args = parser.parse_args()
    print(json.dumps(measure(args.data, args.model, args.steps, args.batch_size), indent=2))


if __name__ == "__main__":
    main()
