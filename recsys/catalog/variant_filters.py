"""Applies constraints to variants: an item fits only if one of its variants meets them all."""

from collections.abc import Sequence
from functools import reduce
from itertools import chain

import numpy as np
import polars as pl

from ..text.tokens import fold_text
from .catalog import Catalog, Item
from .diets.table import DIET_BY_VALUE
from .filters import (
    Constraint,
    constraint_fields,
    constraint_values,
    is_compound,
    match_compound,
    match_constraint,
)


def select_variant_constraints(catalog: Catalog, constraints: Sequence[Constraint]) -> list[Constraint]:
    """Return the constraints that name a column in which variants differ."""
    if catalog.variants is None:
        return []
    columns = set(catalog.variants.columns)
    return [constraint for constraint in constraints if columns.intersection(constraint_fields(constraint))]


def match_items(catalog: Catalog, constraints: Sequence[Constraint]) -> np.ndarray:
    """Return the mask of the items that have a variant which meets all the constraints."""
    return _any_variant(catalog, _match_variants(catalog, constraints))


def summarize_fitting_variants(catalog: Catalog, rows: np.ndarray, constraints: Sequence[Constraint]) -> pl.DataFrame:
    """Return the varying cells of the items in `rows`, in that order, from the variants that meet the constraints.

    An item of which no variant meets them is summarized from all.
    """
    assert catalog.variants
    owners = catalog.variant_owners
    fits = _match_variants(catalog, select_variant_constraints(catalog, constraints))
    fits |= ~_any_variant(catalog, fits)[owners]
    chosen = catalog.variants.frame.filter(fits & np.isin(owners, rows))
    items = catalog.variants.summarize(chosen, catalog.columns_of_type("categories"))
    return (
        catalog.column("id").gather(rows).to_frame().join(items, on="id", how="left", maintain_order="left").drop("id")
    )


def narrow_items(catalog: Catalog, rows: Sequence[int], constraints: Sequence[Constraint]) -> list[Item]:
    """Return the items in `rows`, with the price, sizes and so on of the variants that meet the constraints."""
    items = [catalog.item(row) for row in rows]
    if not (rows and select_variant_constraints(catalog, constraints)):
        return items
    summaries = summarize_fitting_variants(catalog, np.array(rows), constraints)
    narrowed = []
    for item, cells in zip(items, summaries.iter_rows(named=True), strict=True):
        attributes = {name: cell for name, cell in (item.attributes | cells).items() if cell is not None}
        narrowed.append(Item(item.id, item.title, attributes))
    return narrowed


def rank_fitting_variants(
    catalog: Catalog, rows: np.ndarray, constraints: Sequence[Constraint], field: str | None, descending: bool
) -> np.ndarray | None:
    """Rank items by the number that `narrow_items` shows for them, or return None if that is the item's own.

    Returns:
        A figure for each of `rows`, the highest for the one that comes first. An empty cell gets 0, as does a row
        beyond the catalogue.
    """
    if not (catalog.variants and field in catalog.variants.columns and field in catalog.number_columns):
        return None
    if not select_variant_constraints(catalog, constraints):
        return None
    is_known = rows < len(catalog)
    values = summarize_fitting_variants(catalog, rows[is_known], constraints)[field]
    ranks = np.zeros(len(rows))
    ranks[is_known] = values.rank("dense", descending=not descending).fill_null(0).to_numpy()
    return ranks


def _any_variant(catalog: Catalog, variant_mask: np.ndarray) -> np.ndarray:
    mask = np.zeros(len(catalog), dtype=bool)
    mask[catalog.variant_owners[variant_mask]] = True
    return mask


def _match_variants(catalog: Catalog, constraints: Sequence[Constraint]) -> np.ndarray:
    """Return the mask of the variants that meet all the constraints.

    No variant has two sizes, so "in Small and Large" asks for a variant of each size that meets the rest.
    """
    mask = np.ones(len(catalog.variant_owners), dtype=bool)
    wanted_by_option: dict[str, list[np.ndarray]] = {}
    for constraint in constraints:
        for part in _split_by_value(constraint):
            option = _find_required_option(catalog, part)
            if option:
                wanted_by_option.setdefault(option, []).append(_match_one(catalog, part))
            else:
                mask &= _match_one(catalog, part)
    for wanted_masks in wanted_by_option.values():
        mask &= reduce(np.logical_or, wanted_masks)
    for wanted in chain.from_iterable(wanted_by_option.values()):
        mask &= _any_variant(catalog, mask & wanted)[catalog.variant_owners]
    return mask


def _split_by_value(constraint: Constraint) -> list[Constraint]:
    if constraint["op"] != "all":
        return [constraint]
    return [{**constraint, "value": [value]} for value in constraint_values(constraint)]


def _find_required_option(catalog: Catalog, constraint: Constraint) -> str | None:
    """Return the variants' column of which a request names one value. A caller's filter, an `any`, names none."""
    fields = constraint_fields(constraint)
    if not (constraint["op"] == "all" or (constraint["op"] == "any" and len(fields) > 1)):
        return None
    variants = catalog.variant_catalog
    value = fold_text(str(constraint_values(constraint)[0]))
    for field in fields:
        if value in variants.value_spellings.get(field, {}) and field not in variants.flag_columns:
            return field
    return None


def _match_one(catalog: Catalog, constraint: Constraint) -> np.ndarray:
    """Return the mask of the variants that meet a constraint, by their own cells and their item's."""
    if is_compound(constraint):
        return match_compound(constraint, lambda part: _match_one(catalog, part))
    variants = catalog.variant_catalog
    fields = constraint_fields(constraint)
    own_fields = [field for field in fields if field != "title" and field in variants.column_types]
    if not own_fields or any(value in DIET_BY_VALUE for value in constraint_values(constraint)):
        return match_constraint(catalog, constraint)[catalog.variant_owners]
    if constraint["op"] == "none":
        return ~_match_one(catalog, {**constraint, "op": "any"})
    if constraint["op"] == "all":
        parts = _split_by_value(constraint)
        return reduce(np.logical_and, (_match_one(catalog, {**part, "op": "any"}) for part in parts))

    mask = match_constraint(variants, {**constraint, "field": own_fields})
    item_fields = [field for field in fields if field not in own_fields]
    if item_fields:
        # The tag "red" on a product that comes in red and blue doesn't make the blue one red.
        by_item = match_constraint(catalog, {**constraint, "field": item_fields}) & ~_any_variant(catalog, mask)
        mask = mask | by_item[catalog.variant_owners]
    return mask
