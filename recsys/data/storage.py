"""The stored format of a data set: Parquet files, and `dataset.json`, which is written last.

Each file holds its own checksum.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from ...core import checksums
from ...core.errors import RecgraphError
from ...core.files import atomic_write, file_lock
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
_READ_ERRORS = (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException)
_REMEDY = "Restore it from a backup, or make the data set again."


def save_dataset(dataset: Dataset, folder: Path) -> None:
    """Write a data set to a folder. Nothing is written if the folder holds an intact one already."""
    manifest_path, items_path, interactions_path = (folder / name for name in DATASET_FILES)
    with file_lock(manifest_path):
        if manifest_path.exists() and is_intact(folder):
            return
        manifest_path.unlink(missing_ok=True)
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
        checksums.write_checked_json(manifest_path, manifest)


def is_intact(folder: Path) -> bool:
    """Return whether the data set in a folder can be read."""
    with suppress(RecgraphError):
        load_dataset(folder)
        return True
    return False


def load_dataset(folder: Path, remedy: str = _REMEDY) -> Dataset:
    """Read the data set that `save_dataset` wrote to a folder.

    Raises:
        RecgraphError: A file is of a later format. Or it is missing or damaged, and the message ends in `remedy`.
    """
    try:
        return _read_dataset(folder, remedy)
    except (LookupError, TypeError, ValueError, *_READ_ERRORS) as error:  # files without checksums that don't agree
        raise checksums.damaged_file_error(folder, remedy) from error


def _read_dataset(folder: Path, remedy: str) -> Dataset:
    manifest_path, items_path, interactions_path = (folder / name for name in DATASET_FILES)
    manifest = checksums.read_checked_json(manifest_path, _LATEST_FORMAT_VERSION, remedy)
    items = read_frame(items_path, remedy)
    interactions = read_frame(interactions_path, remedy)
    variants = None
    if "variants" in manifest:
        variants = Variants(read_frame(folder / _VARIANTS_FILE, remedy), manifest["variants"]["yes_values"])
    aliases = read_frame(folder / _ALIASES_FILE, remedy) if "aliases" in manifest else None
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
    """Write a Parquet file atomically, with its checksum in its metadata."""
    with atomic_write(path) as draft:
        frame.write_parquet(
            draft,
            compression="lz4",
            statistics=False,
            row_group_size=_ROW_GROUP_SIZE,
            metadata={"checksum": checksums.PLACEHOLDER},
        )
        checksums.embed_checksum(draft, in_footer=True)


def read_frame(path: Path, remedy: str = _REMEDY) -> pl.DataFrame:
    """Read a data set's Parquet file, or raise `RecgraphError` with the `remedy` if it is missing or damaged."""
    try:
        if checksums.matches_embedded_checksum(path, in_footer=True):
            return pl.read_parquet(path, glob=False)
    except _READ_ERRORS as error:
        raise checksums.damaged_file_error(path, remedy) from error
    raise checksums.damaged_file_error(path, remedy)
