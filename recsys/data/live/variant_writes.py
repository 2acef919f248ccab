"""Live writes to items that have variants. An item's own cells are always the summary of its variants'."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from ....core.errors import RecgraphError
from ...catalog.catalog import Catalog
from ...catalog.variants import SHARED_STOCK, Variants, is_stock_column

MAX_NEW_VARIANTS = 1000
Cells = dict[str, Any]


def read_variants(catalog: Catalog, row: int) -> list[Cells]:
    """Return the varying cells of each of an item's variants, or nothing if the catalogue has no variants."""
    stored = catalog.base.variants
    if not stored:
        return []
    states = map(catalog.variant_catalog.read_state, np.flatnonzero(catalog.variant_owners == row).tolist())
    return [{name: state.cells[name] for name in stored.columns} for state in states]


def list_new_variants(catalog: Catalog, cells: Mapping[str, Any]) -> list[Cells]:
    """Return a new item's variants: one for each combination of its options, all with the same price and stock."""
    stored = catalog.base.variants
    if not stored:
        return []
    choices = {}
    for name in stored.columns:
        cell = cells.get(name)
        choices[name] = cell if cell and _is_option(stored, name, catalog) else [cell]
    codes = [name for name in choices if "sku" in name.split("_") and len(choices[name]) > 1]
    if codes or np.prod([len(values) for values in choices.values()], dtype=float) > MAX_NEW_VARIANTS:
        raise RecgraphError(
            "Its variants can't be told apart in one row. Import the items, with a row for each variant."
        )
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def patch_variants(catalog: Catalog, item_id: str, variants: list[Cells], cells: Cells, code: str | None) -> Cells:
    """Change an item's variants in place, and return the item's own cells that follow.

    Args:
        catalog: The latest catalogue.
        item_id: The item.
        variants: Its variants, from `read_variants`.
        cells: The parsed cells of the write.
        code: The SKU or the like of the one variant that it is for, or None if it is for them all.
    """
    stored = catalog.base.variants
    assert stored
    varying = {name: cell for name, cell in cells.items() if name in stored.columns}
    if not varying:
        return cells
    chosen = variants
    if code is not None and len(variants) > 1:
        chosen = [variant for variant in variants if code in (_strip_code(cell) for cell in variant.values())]
        if not chosen:
            raise RecgraphError(f"It names a variant of {item_id!r}, but not by a column that was kept. Use its SKU.")
    shared_stock = _read_shared_stock(catalog, item_id, len(variants))
    for name, cell in varying.items():
        is_option = _is_option(stored, name, catalog)
        if is_option and {variant[name] for variant in chosen} == set(cell or [None]):
            continue
        is_count = is_stock_column(name) and name not in stored.yes_values and cell and not all(shared_stock)
        if (len(chosen) > 1 and (is_option or is_count)) or (is_option and len(cell or ()) > 1):
            raise RecgraphError(
                f"Each of its variants has a {name} of its own. Give one value, with a variant's SKU as the id."
            )
        for variant in chosen:
            variant[name] = cell[0] if is_option and cell else cell

    schema = {name: pl.Float64 if dtype.is_numeric() else dtype for name, dtype in stored.frame.schema.items()}
    frame = pl.DataFrame(variants, schema={name: schema[name] for name in stored.columns}, strict=False)
    frame = frame.with_columns(pl.Series(SHARED_STOCK, shared_stock), id=pl.lit(item_id))
    summary = stored.summarize(frame, catalog.columns_of_type("categories")).drop("id").row(0, named=True)
    for name, cell in summary.items():
        if isinstance(cell, float) and cell.is_integer() and catalog.base.column(name).dtype.is_integer():
            summary[name] = int(cell)
    return cells | summary


def _is_option(stored: Variants, name: str, catalog: Catalog) -> bool:
    """Return whether each variant has one value in a column, and the item the list of them."""
    return catalog.column_types[name] == "categories" and stored.frame[name].dtype == pl.String


def _strip_code(cell: Any) -> str | None:
    return cell.removeprefix("'") if isinstance(cell, str) else None


def _read_shared_stock(catalog: Catalog, item_id: str, count: int) -> list[bool]:
    """Return for each of an item's variants whether its stock is the product's. A live item's always is."""
    base = catalog.base
    assert base.variants
    if item_id not in base.rows:
        return [True] * count
    if SHARED_STOCK not in base.variants.frame:
        return [False] * count
    return base.variants.frame[SHARED_STOCK].filter(base.variant_owners == base.rows[item_id]).to_list()
