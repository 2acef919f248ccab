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

WIDTH, BLOCKS, HEADS, LENGTH = 64, 2, 2, 200
DROPOUT = 0.1
WARM_USERS = 200
Recommend = Callable[[int], object]


def ours(sequences: list[list[int]], folder: Path) -> tuple[float, Recommend]:
    import polars as pl
    import torch._dynamo  # noqa: F401 (the first optimiser would import it on the clock; Lightning imports it before)

    from recgraph.recsys.catalog.catalog import Catalog
    from recgraph.recsys.catalog.interactions import Interactions
    from recgraph.recsys.data.dataset import Dataset
    from recgraph.recsys.sasrec.ranker import SasRec
    from recgraph.recsys.sasrec.settings import SasRecSettings
    from recgraph.recsys.sequential.train import train

    ids = [str(row) for row in range(max(map(max, sequences)) + 1)]
    frame = pl.DataFrame({"row": sequences}).with_row_index("user").explode("row")
    dataset = Dataset(Catalog(pl.DataFrame({"id": ids, "title": ids}), {}), Interactions(frame, len(ids)))
    size = {"width": WIDTH, "blocks": BLOCKS, "heads": HEADS, "length": LENGTH}
    settings = SasRecSettings(**size, dropout=DROPOUT, negatives=0, epochs=1)
    seconds = timed(train, dataset, folder / "sasrec.safetensors", settings, "cpu")
    model = SasRec.load(folder / "sasrec.safetensors")
    return seconds, lambda user: model.recommend([ids[row] for row in sequences[user]], 10)


def rectools(sequences: list[list[int]], folder: Path) -> tuple[float, Recommend]:
    import pandas as pd
    from pytorch_lightning import Trainer
    from rectools.dataset import Dataset
    from rectools.models import SASRecModel

    def trainer() -> Trainer:
        quiet = {"logger": False, "enable_checkpointing": False, "enable_model_summary": False}
        return Trainer(accelerator="cpu", max_epochs=1, enable_progress_bar=False, **quiet)

    rows = [(user, item, 1, place) for user, items in enumerate(sequences) for place, item in enumerate(items)]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "weight", "datetime"])
    del rows
    dataset = Dataset.construct(frame)
    size = {"n_factors": WIDTH, "n_blocks": BLOCKS, "n_heads": HEADS, "session_max_len": LENGTH}
    model = SASRecModel(**size, dropout_rate=DROPOUT, get_trainer_func=trainer, recommend_torch_device="cpu")
    return timed(model.fit, dataset), lambda user: model.recommend([user], dataset, k=10, filter_viewed=True)


def timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def measure(side: str, folder: Path) -> None:
    sequences = json.loads((folder / "sequences.json").read_text())
    epoch, recommend = {"ours": ours, "rectools": rectools}[side](sequences, folder)
    recommend(0)
    users = range(0, len(sequences), max(len(sequences) // WARM_USERS, 1))
    user = statistics.median(timed(recommend, user) for user in users)
    figures = {"an epoch, s": epoch, "one warm user, ms": user * 1000, "peak memory, GB": peak_bytes() / 1e9}
    (folder / f"{side}.json").write_text(json.dumps(figures))


def peak_bytes() -> int:
    """On Linux, getrusage would count the memory of the process that started this one."""
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024


def compare(data: str, peer: str, users: int | None) -> None:
    from recgraph.graphs import Context
    from recgraph.graphs.runtime.resources import Resources

    whole = Resources(Context(data=data)).engine.dataset.interactions.sequences()
    sequences = [rows[-LENGTH - 1 :].tolist() for rows in whole if len(rows) > 1][:users]
    figures = {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sequences.json").write_text(json.dumps(sequences))
        for side, python in {"ours": sys.executable, "rectools": peer}.items():
            subprocess.run([python, __file__, "--measure", side, folder], stdout=sys.stderr, check=True)
            figures[side] = json.loads(Path(folder, f"{side}.json").read_text())
    print(f"{len(sequences):,} users, {sum(map(len, sequences)):,} interactions")
    print(f"width {WIDTH}, {BLOCKS} blocks, {HEADS} heads, length {LENGTH}")
    print(f"{'':20}{'recgraph':>10}{'RecTools':>10}{'ratio':>10}")
    for name, own in figures["ours"].items():
        theirs = figures["rectools"][name]
        print(f"{name:20}{own:10.2f}{theirs:10.2f}{theirs / own:10.1f}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure(sys.argv[2], Path(sys.argv[3]))
    else:
        parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
        parser.add_argument("data")
        parser.add_argument("peer", help="the Python of an environment with RecTools")
        parser.add_argument("--users", type=int, help="take only the first so many")
        compare(**vars(parser.parse_args()))
