"""Where the benchmarks find the tests' real data."""

import os
from pathlib import Path

DATA_FOLDER = Path(os.environ.get("RECGRAPH_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


def find_ml_1m() -> str:
    """Return the tests' copy of MovieLens 1M if it is at hand, or else the name that downloads it."""
    folder = DATA_FOLDER / "ml-1m"
    return str(folder) if folder.is_dir() else "ml-1m"
