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
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

READERS: dict[str, Callable[[str], pl.DataFrame]] = {
    "csv": pl.read_csv,
    "csv.gz": pl.read_csv,
    "jsonl": pl.read_ndjson,
    "parquet": pl.read_parquet,
}
ITEM_COUNT = 50_000
"""The size of the catalogue that is imported with the interactions."""
VOCABULARY_SIZE = 5000
EVENTS_PER_USER = 50


def make_items(size: int) -> pl.DataFrame:
    """Return a catalogue of random words and prices."""
    rng = np.random.default_rng(0)
    words = pl.Series([f"word{number}" for number in range(VOCABULARY_SIZE)])

    def draw_text(length: int, distinct: int = VOCABULARY_SIZE, separator: str = " ") -> pl.Expr:
        columns = [words.gather(rng.integers(0, distinct, size)) for _ in range(length)]
        return pl.concat_str(columns, separator=separator)

    return pl.select(
        item_id=pl.format("B{}", pl.int_range(size)),
        title=draw_text(5),
        brand=draw_text(1, distinct=300),
        tags=draw_text(3, distinct=40, separator="|"),
        price=pl.Series(rng.integers(100, 50_000, size) / 100),
        description=draw_text(25),
    )


def make_interactions(size: int) -> pl.DataFrame:
    """Return random ratings, whose items' popularity follows Zipf's law."""
    rng = np.random.default_rng(1)
    return pl.select(
        user_id=pl.format("u{}", pl.Series(rng.integers(0, size // EVENTS_PER_USER, size))),
        item_id=pl.format("B{}", pl.Series(rng.zipf(1.2, size) % ITEM_COUNT)),
        rating=pl.Series(rng.integers(1, 11, size) / 2),
        timestamp=pl.Series(rng.integers(10**9, 17 * 10**8, size)),
    )


def write_table(frame: pl.DataFrame, path: Path, file_format: str) -> None:
    """Write the frame in one of the formats of `READERS`."""
    if file_format == "parquet":
        frame.write_parquet(path)
    elif file_format == "jsonl":
        frame.write_ndjson(path)
    elif file_format.endswith("gz"):
        frame.write_csv(path, compression="gzip")
    else:
        frame.write_csv(path)


def run_side(side: str, file_format: str, *files: str) -> None:
    """Load the files once, as "polars" or "import", and print the seconds and peak bytes as JSON."""
    from recgraph.graphs import import_data

    started = time.perf_counter()
    if side == "polars":
        # All frames are held until the last is read, as in an import.
        _frames = [READERS[file_format](file) for file in files]
    else:
        import_data("shop", *files, embed=False)
    seconds = time.perf_counter() - started
    status = Path("/proc/self/status").read_text()
    peak_kilobytes = int(status.split("VmHWM:")[1].split()[0])
    print(json.dumps([seconds, peak_kilobytes * 1024]))


def measure(file_format: str, files: list[Path], repeats: int) -> dict[str, float]:
    """Run both sides in turn, each time in a new process, and return their medians."""
    runs: dict[str, list[list[float]]] = {"polars": [], "import": []}
    for _ in range(repeats):
        for side in runs:
            command = [sys.executable, __file__, "--one", side, file_format, *map(str, files)]
            with TemporaryDirectory() as home:
                output = subprocess.check_output(command, env=os.environ | {"RECGRAPH_HOME": home})
            runs[side].append(json.loads(output))
    polars_seconds, _ = np.median(runs["polars"], axis=0).tolist()
    import_seconds, peak_bytes = np.median(runs["import"], axis=0).tolist()
    return {
        "polars_s": polars_seconds,
        "import_s": import_seconds,
        "ratio": import_seconds / polars_seconds,
        "peak_gb": peak_bytes / 1e9,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", default="1000000,10000000", help="numbers of interactions")
    parser.add_argument("--items", type=int, default=1_000_000, help="the size of a catalogue that is imported alone")
    parser.add_argument("--formats", default="csv")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--one", nargs="+", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        run_side(*args.one)
        return

    results = {}
    for file_format in args.formats.split(","):
        with TemporaryDirectory() as folder:
            items_path = Path(folder, f"items.{file_format}")
            events_path = Path(folder, f"interactions.{file_format}")
            for rows in map(int, args.rows.split(",")):
                write_table(make_items(ITEM_COUNT), items_path, file_format)
                write_table(make_interactions(rows), events_path, file_format)
                name = f"{file_format}, {rows:,} interactions"
                results[name] = measure(file_format, [items_path, events_path], args.repeats)
            if args.items:
                write_table(make_items(args.items), items_path, file_format)
                name = f"{file_format}, {args.items:,} items"
                results[name] = measure(file_format, [items_path], args.repeats)
    if args.json:
        print(json.dumps(results, indent=2))
    else:
        for name, figures in results.items():
            print(f"{name}:", ", ".join(f"{key} {value:.2f}" for key, value in figures.items()))


if __name__ == "__main__":
    main()
