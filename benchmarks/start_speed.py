"""How long a newcomer waits: a whole command beside Python's import of LangGraph, and the embedding of a catalogue
beside sentence-transformers.

python benchmarks/start_speed.py FOLDER
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

import numpy as np

REQUEST = ["-m", "recgraph.cli", "recommend", "a spy who wants out", "--liked", "Alien"]
PEER = ["-c", "import langgraph.graph"]


def run_python(arguments: Sequence[str]) -> tuple[float, float]:
    """Return a new process's seconds, and its peak memory in megabytes."""
    # An installed package has its bytecode, so a checkout must be allowed to write it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"python {' '.join(arguments)} failed. Run it alone to see why.")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak_bytes / 1e6


def measure_command(repeats: int) -> None:
    """Alternate the two commands, after one run that builds the indexes."""
    run_python(REQUEST)
    runs = [(run_python(REQUEST), run_python(PEER)) for _ in range(repeats)]
    seconds = statistics.median(ours[0] for ours, _ in runs)
    peer_seconds = statistics.median(peer[0] for _, peer in runs)
    megabytes = max(ours[1] for ours, _ in runs)
    print(f"recommend: {seconds:.2f} s and {megabytes:.0f} MB; import langgraph.graph: {peer_seconds:.2f} s")
    print(f"  ratio {seconds / peer_seconds:.2f}")


def time_embedding(embed: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    vectors = embed()
    return time.perf_counter() - start, vectors


def measure_embedding(data: str) -> None:
    """Embed a data set's items with both, each already loaded."""
    # Imported only now, since a child process's peak memory starts at its parent's.
    from sentence_transformers import SentenceTransformer

    from recgraph.core.neural.hub import fetch_model
    from recgraph.graphs import Context
    from recgraph.graphs.runtime.resources import Resources
    from recgraph.recsys.retrieval.dense import embed_passages

    engine = Resources(Context(data=data)).engine
    passages = list(engine.text_indexes.passages)
    peer = SentenceTransformer(str(fetch_model(engine.encoder.name)), device="cpu")
    peer.encode(passages[:32])
    engine.encoder.encode(passages[:32])
    rows = np.arange(len(passages))
    seconds, vectors = time_embedding(lambda: embed_passages(passages, rows, engine.encoder, None))
    peer_seconds, peer_vectors = time_embedding(lambda: np.asarray(peer.encode(passages, normalize_embeddings=True)))
    print(f"{len(passages):,} items: {seconds:.1f} s; sentence-transformers: {peer_seconds:.1f} s")
    print(
        f"  {peer_seconds / seconds:.2f} times as fast; largest difference {np.abs(vectors - peer_vectors).max():.1e}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", help="the catalogue to embed")
    parser.add_argument("--repeats", type=int, default=9, help="how often each command runs")
    options = parser.parse_args()
    measure_command(options.repeats)
    measure_embedding(options.data)
