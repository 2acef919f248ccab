"""Writes the pickles in this folder. Run it under each pandas that has files here; recgraph itself needs none."""

from pathlib import Path

import numpy as np
import pandas as pd

frame = pd.DataFrame(
    {
        "count": [1, 2, 3],
        "asin": [[1, np.int64(2)], [3], [4, 5]],
        "share": [0.5, 1.5, 2.5],
        "instruction": ["café", "left out", "tea"],
        "other_count": [7, 8, 9],
        "when": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03"]),
        "kind": pd.Categorical(["a", "b", "a"]),
        "ranked_lists": [np.array([2, 9]), np.array([3, 9]), np.array([9.0, 5.0])],
    }
)
filtered = frame[frame["count"] != 2]
for name, saved, protocol in (
    ("filtered", filtered, 5),
    ("two-levels", filtered.set_index(["when", "kind"]).copy(), 2),
):
    saved.to_pickle(Path(__file__).with_name(f"pandas-{pd.__version__}-{name}.pkl"), protocol=protocol)
