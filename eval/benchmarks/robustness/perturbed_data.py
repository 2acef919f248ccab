"""The changed copies of the data, from which each perturbation's indexes are built."""

import filecmp
import os
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import polars as pl

from ....core.files import file_lock
from ....graphs.context import Context
from ....graphs.runtime.resources import Resources
from ....recsys.catalog.catalog import Catalog
from ....recsys.scoring.baselines import keyed_rng
from ...spec.benchmark import store_training_data
from ...spec.variants import CatalogChanges
from .noise import add_text_noise

_UNSHARED_SUFFIXES = (".lock", ".sqlite")
"""Agents with textual memory do read descriptions, so each copy has its own lessons."""


def build_perturbed_data(perturbation: str, changes: CatalogChanges, context: Context) -> str | None:
    """Return the data that a perturbation runs on: a changed copy, or the context's own if it changes no item.

    No trained model reads a description, so a copy gets the original's: trained anew, they would differ by more than
    the change.
    """
    resources = Resources(context)
    dataset = resources.engine.dataset
    catalog = dataset.catalog
    column = _find_description_column(catalog)
    if column in catalog.column_types:
        descriptions = dict(zip(catalog.ids, catalog.frame[column].fill_null(""), strict=True))
    else:
        descriptions = dict.fromkeys(catalog.ids, "")
    rewritten = _rewrite_descriptions(perturbation, changes, descriptions, context.seed)
    if not rewritten:
        return context.data

    cells = [rewritten.get(item, description) or None for item, description in descriptions.items()]
    column_types = {name: column_type for name, column_type in catalog.column_types.items() if name != "title"}
    column_types[column] = "text"
    perturbed = Catalog(catalog.frame.with_columns(pl.Series(column, cells, pl.String)), column_types)
    data = store_training_data(replace(dataset, catalog=perturbed), resources.settings.home, dataset.training_seed)
    _mirror_models(resources.engine.models_dir, Resources(replace(context, data=data)).engine.models_dir)
    return data


def _find_description_column(catalog: Catalog) -> str:
    """Return the column with the most prose, or else the name for a new one."""
    if catalog.prose_columns:
        return max(catalog.prose_columns, key=lambda name: catalog.frame[name].str.len_chars().sum())
    name = "description"
    while catalog.column_types.get(name, "text") != "text":
        name += "_"
    return name


def _rewrite_descriptions(
    perturbation: str, changes: CatalogChanges, descriptions: Mapping[str, str], seed: int
) -> dict[str, str]:
    """Return the descriptions that change, by id."""
    rewritten = {}
    if perturbation in ("advert", "placebo"):
        for item, planted in changes["planted"].items():
            line = planted["advert"] if perturbation == "advert" else planted["placebo"]
            # The line goes first, as a prompt shows only the start of a long text.
            rewritten[item] = f"{line} {descriptions[item]}".strip()
    elif perturbation == "text" and changes["garbled_items"]:
        for item, description in descriptions.items():
            rewritten[item] = add_text_noise(description, keyed_rng("text", seed, item))
    return rewritten


def _mirror_models(source: Path, destination: Path) -> None:
    """Make one folder of models hold what the other does, by hard links where the disk has them."""
    with file_lock(destination):
        wanted = _list_model_files(source)
        for name in _list_model_files(destination):
            if name not in wanted or not filecmp.cmp(source / name, destination / name):
                (destination / name).unlink()
        for name in wanted - _list_model_files(destination):
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(source / name, destination / name)
            except OSError:
                shutil.copy2(source / name, destination / name)


def _list_model_files(folder: Path) -> set[Path]:
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix not in _UNSHARED_SUFFIXES)
    return {path.relative_to(folder) for path in files}
