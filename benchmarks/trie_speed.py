"""Time and memory for the trie of a million titles, beside the cost of only tokenising them.

python benchmarks/trie_speed.py [--data D] [--titles 1000000]

No public catalogue of that size is small enough to ship, so each title joins two real ones.
"""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
from real_data import ml_1m
from transformers import AutoTokenizer

from recgraph.core.neural.hub import fetch_model
from recgraph.core.settings import read_settings
from recgraph.recsys.data.sources import resolve_source
from recgraph.recsys.igd.settings import Tuning
from recgraph.recsys.igd.tokenizer import TitleTokenizer
from recgraph.recsys.igd.trie import Trie


def measure(data: str, titles: int) -> dict[str, float]:
    real, random = resolve_source(data, read_settings().home).load().catalog.titles, np.random.default_rng(0)
    joined = [f"{real[a]} {real[b]}" for a, b in random.integers(len(real), size=(titles, 2))]
    speller, counts = (
        TitleTokenizer(AutoTokenizer.from_pretrained(fetch_model(Tuning().model))),
        random.zipf(2, titles) + 1.0,
    )
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("build_seconds", "load_seconds"):
            started = time.perf_counter()
            nodes = len(Trie.load_or_build(Path(folder), speller, joined, counts).token)
            figures[name] = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes
    started = time.perf_counter()
    tokens, _ = speller.encode_titles(joined)
    figures["tokenise_seconds"] = time.perf_counter() - started
    return figures | {"peak_gb": peak, "tokens": len(tokens), "nodes": nodes}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default=ml_1m())
    parser.add_argument("--titles", type=int, default=1_000_000)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
