"""`data import` against Polars's own read of the same file, embedding aside, on synthetic files.

Each run is a new process that has imported its libraries, so the times are of the work alone.

    python benchmarks/import_speed.py [--rows 1000000,10000000] [--formats csv,csv.gz,jsonl,parquet] [--json]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

READERS = {"csv": pl.read_csv, "csv.gz": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}
ITEMS = 50_000


def items(size: int) -> pl.DataFrame:
    draw = np.random.default_rng(0)
    words = pl.Series([f"word{number}" for number in range(5000)])

    def text(length: int, among: int = 5000, between: str = " ") -> pl.Expr:
        return pl.concat_str([words.gather(draw.integers(0, among, size)) for _ in range(length)], separator=between)

    return pl.select(
        item_id=pl.format("B{}", pl.int_range(size)),
        title=text(5),
        brand=text(1, 300),
        tags=text(3, 40, "|"),
        price=pl.Series(draw.integers(100, 50_000, size) / 100),
        description=text(25),
    )


def interactions(size: int) -> pl.DataFrame:
    draw = np.random.default_rng(1)
    return pl.select(
        user_id=pl.format("u{}", pl.Series(draw.integers(0, size // 50, size))),
        item_id=pl.format("B{}", pl.Series(draw.zipf(1.2, size) % ITEMS)),
        rating=pl.Series(draw.integers(1, 11, size) / 2),
        timestamp=pl.Series(draw.integers(10**9, 17 * 10**8, size)),
    )


def save(frame: pl.DataFrame, path: Path, kind: str) -> Path:
    if kind == "parquet":
        frame.write_parquet(path)
    elif kind == "jsonl":
        frame.write_ndjson(path)
    else:
        frame.write_csv(path, compression="gzip" if kind.endswith("gz") else "uncompressed")
    return path


def one(side: str, kind: str, *files: str) -> None:
    from recgraph.graphs import import_data

    started = time.perf_counter()
    if side == "polars":
        [READERS[kind](file) for file in files]
    else:
        import_data("shop", *files, embed=False)
    seconds = time.perf_counter() - started
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    print(json.dumps([seconds, peak]))


def measure(kind: str, files: list[Path], repeats: int) -> dict[str, float]:
    """The sides take turns, and each one's median counts."""
    runs: dict[str, list[list[float]]] = {"polars": [], "import": []}
    for _ in range(repeats):
        for side, own in runs.items():
            with TemporaryDirectory() as home:
                command = [sys.executable, __file__, "--one", side, kind, *map(str, files)]
                own.append(json.loads(subprocess.check_output(command, env=os.environ | {"RECGRAPH_HOME": home})))
    (polars, _), (seconds, peak) = (np.median(own, axis=0).tolist() for own in runs.values())
    return {"polars_s": polars, "import_s": seconds, "ratio": seconds / polars, "peak_gb": peak / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", default="1000000,10000000", help="numbers of interactions")
    parser.add_argument("--items", type=int, default=1_000_000, help="the size of a catalogue that is imported alone")
    parser.add_argument("--formats", default="csv")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--one", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return one(*options.one)
    figures = {}
    for kind in options.formats.split(","):
        with TemporaryDirectory() as scratch:
            catalogue, log = Path(scratch, f"items.{kind}"), Path(scratch, f"interactions.{kind}")
            for rows in map(int, options.rows.split(",")):
                files = [save(items(ITEMS), catalogue, kind), save(interactions(rows), log, kind)]
                figures[f"{kind}, {rows:,} interactions"] = measure(kind, files, options.repeats)
            if options.items:
                files = [save(items(options.items), catalogue, kind)]
                figures[f"{kind}, {options.items:,} items"] = measure(kind, files, options.repeats)
    if options.json:
        print(json.dumps(figures, indent=2))
    for name, own in () if options.json else figures.items():
        print(f"{name}: " + ", ".join(f"{what} {figure:.2f}" for what, figure in own.items()))
    return None


if __name__ == "__main__":
    main()
