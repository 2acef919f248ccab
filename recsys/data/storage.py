"""A data set as we store it: two Parquet files, and `dataset.json`, which is written last."""

import json
from pathlib import Path

import polars as pl

from ...core.errors import RecgraphError
from ...core.files import atomic_write, file_lock, read_versioned_json
from ..catalog.catalog import Catalog
from ..catalog.interactions import Interactions
from .dataset import Dataset

FORMAT_VERSION = 1
DATASET_FILES = ("dataset.json", "items.parquet", "interactions.parquet")
_GROUP = 16_384
"""Rows that are encoded together. Larger groups take half as long again to write."""


def save_dataset(dataset: Dataset, folder: Path) -> None:
    """Nothing is written if the folder holds a data set already."""
    about, items, events = (folder / name for name in DATASET_FILES)
    with file_lock(about):
        if about.exists():
            return
        for path, frame in ((items, dataset.catalog.frame), (events, dataset.interactions.source_frame)):
            write_frame(frame, path)
        kinds = {name: kind for name, kind in dataset.catalog.column_types.items() if name != "title"}
        rest = {"notes": dataset.notes, "synthetic": dataset.synthetic, "training_seed": dataset.training_seed}
        with atomic_write(about) as draft:
            draft.write_text(json.dumps({"format": FORMAT_VERSION, "kinds": kinds, **rest}), encoding="utf-8")


def load_dataset(folder: Path) -> Dataset:
    about = read_versioned_json(folder / DATASET_FILES[0], FORMAT_VERSION)
    items, events = (read_frame(folder / name) for name in DATASET_FILES[1:])
    catalog = Catalog(items, about["kinds"])
    interactions = Interactions(events, len(catalog))
    return Dataset(catalog, interactions, about["notes"], about["synthetic"], about["training_seed"])


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    with atomic_write(path) as draft:
        frame.write_parquet(draft, compression="lz4", statistics=False, row_group_size=_GROUP)


def read_frame(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise RecgraphError(f"The data set in {path.parent} is damaged. Import or make it again.") from error
