"""Our SASRec beside RecTools' at equal size, in one run: an epoch, one warm user, and peak memory.

python -m venv rectools && rectools/bin/pip install torch "rectools[torch]==0.19.0"    it pins NumPy below 2
python benchmarks/sasrec_speed.py ml-1m rectools/bin/python

Each side runs in a process of its own, on the CPU, with the full softmax. RecTools learns only from the end of a long
history, so both are given just that, and so the same targets. An epoch is the whole call that trains for one, which
for ours includes validation and saving. A user is a top 10, with seen items left out.
"""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

# Each side imports its libraries inside its function, since the other side's Python lacks them.

WIDTH = 64
BLOCKS = 2
HEADS = 2
LENGTH = 200
DROPOUT = 0.1
WARM_USERS = 200
K = 10
Recommend = Callable[[int], object]
"""Recommends for the user with this index."""


def train_recgraph(sequences: list[list[int]], folder: Path) -> tuple[float, Recommend]:
    """Train our SASRec for one epoch. Return the seconds, and a function that recommends with it."""
    import polars as pl

    # The first optimiser would import this while it is timed. Lightning imports it beforehand.
    import torch._dynamo  # noqa: F401

    from recgraph.recsys.catalog.catalog import Catalog
    from recgraph.recsys.catalog.interactions import Interactions
    from recgraph.recsys.data.dataset import Dataset
    from recgraph.recsys.sasrec.ranker import SasRec
    from recgraph.recsys.sasrec.settings import SasRecSettings
    from recgraph.recsys.sequential.train import train

    item_count = max(max(rows) for rows in sequences) + 1
    ids = [str(row) for row in range(item_count)]
    catalog = Catalog(pl.DataFrame({"id": ids, "title": ids}), {})
    events = pl.DataFrame({"row": sequences}).with_row_index("user").explode("row")
    dataset = Dataset(catalog, Interactions(events, item_count))
    settings = SasRecSettings(
        width=WIDTH, blocks=BLOCKS, heads=HEADS, length=LENGTH, dropout=DROPOUT, negatives=0, epochs=1
    )
    path = folder / "sasrec.safetensors"
    seconds = time_call(train, dataset, path, settings, "cpu")
    model = SasRec.load(path)
    return seconds, lambda user: model.recommend([ids[row] for row in sequences[user]], K)


def train_rectools(sequences: list[list[int]], folder: Path) -> tuple[float, Recommend]:
    """Train RecTools' SASRec for one epoch. Return the seconds, and a function that recommends with it."""
    import pandas as pd
    from pytorch_lightning import Trainer
    from rectools.dataset import Dataset
    from rectools.models import SASRecModel

    def make_trainer() -> Trainer:
        return Trainer(
            accelerator="cpu",
            max_epochs=1,
            logger=False,
            enable_progress_bar=False,
            enable_checkpointing=False,
            enable_model_summary=False,
        )

    events = []
    for user, items in enumerate(sequences):
        events += [(user, item, 1, position) for position, item in enumerate(items)]
    frame = pd.DataFrame(events, columns=["user_id", "item_id", "weight", "datetime"])
    del events  # or it would count towards the peak memory of training
    dataset = Dataset.construct(frame)
    model = SASRecModel(
        n_factors=WIDTH,
        n_blocks=BLOCKS,
        n_heads=HEADS,
        session_max_len=LENGTH,
        dropout_rate=DROPOUT,
        get_trainer_func=make_trainer,
        recommend_torch_device="cpu",
    )
    seconds = time_call(model.fit, dataset)
    return seconds, lambda user: model.recommend([user], dataset, k=K, filter_viewed=True)


TRAINERS = {"ours": train_recgraph, "rectools": train_rectools}


def time_call(function: Callable[..., object], *args: object) -> float:
    """Call the function, and return the seconds that it took."""
    started = time.perf_counter()
    function(*args)
    return time.perf_counter() - started


def read_peak_bytes() -> int:
    """Return this process's peak memory. On Linux, getrusage would count its parent's too."""
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def measure_side(side: str, folder: Path) -> None:
    """Measure one of `TRAINERS` on the folder's sequences, and write its figures there."""
    sequences = json.loads((folder / "sequences.json").read_text())
    epoch_seconds, recommend = TRAINERS[side](sequences, folder)
    recommend(0)  # to warm up
    stride = max(len(sequences) // WARM_USERS, 1)
    timings = [time_call(recommend, user) for user in range(0, len(sequences), stride)]
    figures = {
        "an epoch, s": epoch_seconds,
        "one warm user, ms": statistics.median(timings) * 1000,
        "peak memory, GB": read_peak_bytes() / 1e9,
    }
    (folder / f"{side}.json").write_text(json.dumps(figures))


def compare(data: str, peer_python: str, users: int | None) -> None:
    """Measure each side in a new process, and print the table. With `users` None, take all users."""
    from recgraph.graphs import Context
    from recgraph.graphs.runtime.resources import Resources

    histories = Resources(Context(data=data)).engine.dataset.interactions.sequences()
    sequences = [rows[-LENGTH - 1 :].tolist() for rows in histories if len(rows) > 1][:users]
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sequences.json").write_text(json.dumps(sequences))
        for side, python in {"ours": sys.executable, "rectools": peer_python}.items():
            subprocess.run([python, __file__, "--measure", side, folder], stdout=sys.stderr, check=True)
            figures[side] = json.loads(Path(folder, f"{side}.json").read_text())
    print(f"{len(sequences):,} users, {sum(map(len, sequences)):,} interactions")
    print(f"width {WIDTH}, {BLOCKS} blocks, {HEADS} heads, length {LENGTH}")
    print(f"{'':20}{'recgraph':>10}{'RecTools':>10}{'ratio':>10}")
    for name, ours in figures["ours"].items():
        theirs = figures["rectools"][name]
        print(f"{name:20}{ours:10.2f}{theirs:10.2f}{theirs / ours:10.1f}")


def main() -> None:
    if sys.argv[1:2] == ["--measure"]:
        measure_side(sys.argv[2], Path(sys.argv[3]))
        return
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("peer", help="the Python of an environment with RecTools")
    parser.add_argument("--users", type=int, help="take only the first so many")
    args = parser.parse_args()
    compare(args.data, args.peer, args.users)


if __name__ == "__main__":
    main()
