"""The data that IGD's benchmarks use unless they are given another."""

import os
from pathlib import Path


def ml_1m() -> str:
    """The tests' copy of MovieLens 1M if it is at hand, or else the name that downloads it."""
    folder = Path(os.environ.get("RECGRAPH_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data", "ml-1m")
    return str(folder) if folder.is_dir() else "ml-1m"
