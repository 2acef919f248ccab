"""The stored format of a data set: Parquet files, and `dataset.json`, which is written last."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from ...core.errors import RecgraphError
from ...core.files import atomic_write, file_lock, read_versioned_json
from ..catalog.catalog import Catalog
from ..catalog.interactions import Interactions
from ..catalog.variants import Variants
from .dataset import Dataset

FORMAT_VERSION = 1
_LATEST_FORMAT_VERSION = 2
"""Format 2 adds variants, aliases and hidden items. A data set with none of them is written as format 1."""
_VARIANTS_FILE = "variants.parquet"
_ALIASES_FILE = "aliases.parquet"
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
        additions = _save_additions(dataset.catalog, folder)
        manifest = {
            "format": _LATEST_FORMAT_VERSION if additions else FORMAT_VERSION,
            **additions,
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
    manifest = read_versioned_json(manifest_path, _LATEST_FORMAT_VERSION)
    items = read_frame(items_path)
    interactions = read_frame(interactions_path)
    variants = None
    if "variants" in manifest:
        variants = Variants(read_frame(folder / _VARIANTS_FILE), manifest["variants"]["yes_values"])
    aliases = read_frame(folder / _ALIASES_FILE) if "aliases" in manifest else None
    catalog = Catalog(items, manifest["kinds"], variants, aliases, manifest.get("hidden_rows", ()))
    return Dataset(
        catalog,
        Interactions(interactions, len(catalog)),
        notes=manifest["notes"],
        synthetic=manifest["synthetic"],
        training_seed=manifest["training_seed"],
    )


def _save_additions(catalog: Catalog, folder: Path) -> dict[str, Any]:
    """Write what a catalogue has beyond format 1, and return the manifest's keys for it."""
    additions: dict[str, Any] = {}
    if catalog.variants:
        write_frame(catalog.variants.frame, folder / _VARIANTS_FILE)
        additions["variants"] = {"yes_values": catalog.variants.yes_values}
    if catalog.aliases is not None:
        write_frame(catalog.aliases, folder / _ALIASES_FILE)
        additions["aliases"] = True
    if len(catalog.hidden_rows):
        additions["hidden_rows"] = catalog.hidden_rows.tolist()
    return additions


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
