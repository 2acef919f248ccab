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
from real_data import find_ml_1m
from transformers import AutoTokenizer

from recgraph.core.neural.hub import fetch_model
from recgraph.core.settings import read_settings
from recgraph.recsys.data.sources import resolve_source
from recgraph.recsys.igd.settings import Tuning
from recgraph.recsys.igd.tokenizer import TitleTokenizer
from recgraph.recsys.igd.trie import Trie


def measure(data: str, title_count: int) -> dict[str, float]:
    """Return the times to build, load and tokenise, with the peak memory and the trie's size."""
    rng = np.random.default_rng(0)
    real_titles = resolve_source(data, read_settings().home).load().catalog.titles
    titles = [
        f"{real_titles[first]} {real_titles[second]}"
        for first, second in rng.integers(len(real_titles), size=(title_count, 2))
    ]
    target_counts = rng.zipf(2, title_count) + 1.0
    tokenizer = TitleTokenizer(AutoTokenizer.from_pretrained(fetch_model(Tuning().model)))

    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        # The first call builds the trie and stores it, so the second only loads it.
        for name in ("build_seconds", "load_seconds"):
            started = time.perf_counter()
            node_count = len(Trie.load_or_build(Path(folder), tokenizer, titles, target_counts).token)
            figures[name] = time.perf_counter() - started
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes
    started = time.perf_counter()
    tokens, _ = tokenizer.encode_titles(titles)
    figures["tokenise_seconds"] = time.perf_counter() - started
    return figures | {"peak_gb": peak_gb, "tokens": len(tokens), "nodes": node_count}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default=find_ml_1m())
    parser.add_argument("--titles", type=int, default=1_000_000)
    args = parser.parse_args()
    print(json.dumps(measure(args.data, args.titles), indent=2))


if __name__ == "__main__":
    main()
