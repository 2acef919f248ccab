"""The stored format of a data set: two Parquet files, and `dataset.json`, which is written last."""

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
_ROW_GROUP_SIZE = 16_384
"""Rows that are encoded together. Larger groups take half as long again to write."""


def save_dataset(dataset: Dataset, folder: Path) -> None:
    """Write a data set to a folder. Nothing is written if the folder holds one already."""
    manifest_path, items_path, interactions_path = (folder / name for name in DATASET_FILES)
    with file_lock(manifest_path):
        if manifest_path.exists():
            return
        write_frame(dataset.catalog.frame, items_path)
        write_frame(dataset.interactions.source_frame, interactions_path)
        attribute_types = dict(dataset.catalog.column_types)
        attribute_types.pop("title", None)
        manifest = {
            "format": FORMAT_VERSION,
            "kinds": attribute_types,
            "notes": dataset.notes,
            "synthetic": dataset.synthetic,
            "training_seed": dataset.training_seed,
        }
        with atomic_write(manifest_path) as draft:
            draft.write_text(json.dumps(manifest), encoding="utf-8")


def load_dataset(folder: Path) -> Dataset:
    """Read the data set that `save_dataset` wrote to a folder."""
    manifest_path, items_path, interactions_path = (folder / name for name in DATASET_FILES)
    manifest = read_versioned_json(manifest_path, FORMAT_VERSION)
    items = read_frame(items_path)
    interactions = read_frame(interactions_path)
    catalog = Catalog(items, manifest["kinds"])
    return Dataset(
        catalog,
        Interactions(interactions, len(catalog)),
        notes=manifest["notes"],
        synthetic=manifest["synthetic"],
        training_seed=manifest["training_seed"],
    )


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    """Write a Parquet file atomically."""
    with atomic_write(path) as draft:
        frame.write_parquet(
            draft,
            compression="lz4",
            statistics=False,
            row_group_size=_ROW_GROUP_SIZE,
        )


def read_frame(path: Path) -> pl.DataFrame:
    """Read a data set's Parquet file, or raise `RecgraphError` if it is missing or damaged."""
    try:
        return pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        message = f"The data set in {path.parent} is damaged. Import or make it again."
        raise RecgraphError(message) from error
