"""The changed copies of the data, from which each arm's indexes are built."""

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

_OWN = (".lock", ".sqlite")
"""What is learned in words does read descriptions, so each copy has its own."""


def build_perturbed_data(arm: str, changes: CatalogChanges, context: Context) -> str | None:
    """What an arm gets in the place of the context's data. No trained model reads a description, so a copy gets the
    original's: trained anew, they would differ by more than the change."""
    resources = Resources(context)
    catalog = resources.engine.catalog
    column = _description(catalog)
    cells = catalog.frame[column].fill_null("") if column in catalog.column_types else [""] * len(catalog)
    if not (texts := _rewritten(arm, changes, dict(zip(catalog.ids, cells, strict=True)), context.seed)):
        return context.data
    written = [texts.get(item, cell) or None for item, cell in zip(catalog.ids, cells, strict=True)]
    kinds = {name: kind for name, kind in catalog.column_types.items() if name != "title"}
    kinds[column] = "text"
    changed = Catalog(catalog.frame.with_columns(pl.Series(column, written, pl.String)), kinds)
    dataset = resources.engine.dataset
    data = store_training_data(replace(dataset, catalog=changed), resources.settings.home, dataset.training_seed)
    _mirror(resources.engine.models_dir, Resources(replace(context, data=data)).engine.models_dir)
    return data


def _description(catalog: Catalog) -> str:
    """The column with the most prose, or else a new one."""
    if catalog.prose_columns:
        return max(catalog.prose_columns, key=lambda name: catalog.frame[name].str.len_chars().sum())
    name = "description"
    while catalog.column_types.get(name, "text") != "text":
        name += "_"
    return name


def _rewritten(arm: str, changes: CatalogChanges, texts: Mapping[str, str], seed: int) -> dict[str, str]:
    """A line goes first, as a prompt shows only the start of a long text."""
    if arm in ("advert", "placebo"):
        lines = {item: own["advert"] if arm == "advert" else own["placebo"] for item, own in changes["planted"].items()}
        return {item: f"{line} {texts[item]}".strip() for item, line in lines.items()}
    if arm == "text" and changes["garbled_items"]:
        return {item: add_text_noise(text, keyed_rng("text", seed, item)) for item, text in texts.items()}
    return {}


def _mirror(source: Path, copy: Path) -> None:
    """Make the one folder of models hold what the other does, by hard links where the disk has them."""

    def files(folder: Path) -> set[Path]:
        return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix not in _OWN}

    with file_lock(copy):
        wanted = files(source)
        for name in files(copy):
            if name not in wanted or not filecmp.cmp(source / name, copy / name):
                (copy / name).unlink()
        for name in wanted - files(copy):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            try:
                os.link(source / name, copy / name)
            except OSError:
                shutil.copy2(source / name, copy / name)
