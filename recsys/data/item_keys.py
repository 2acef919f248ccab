"""Finds the catalogue's id for interactions that name their item otherwise: by a SKU, a title or 501.0."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from ..text.column_names import normalize_column_name
from .io.ids import has_decimal_ids, strip_decimals
from .io.interaction_columns import CATALOG_CODE_COLUMNS
from .io.samples import sample_evenly

_VARIANT_SUFFIX_PATTERN = r"^(.+) - .+$"
"""An order's line is named like "Harbour Tee - Small / Blue"."""


@dataclass
class ItemIds:
    """The items of some interactions, by the catalogue's ids where it has them."""

    ids: pl.Series
    keys: list[str] = field(default_factory=list)
    """The catalogue's columns, other than `id`, by which items were found."""
    notes: list[Note] = field(default_factory=list)


def resolve_item_ids(
    ids: pl.Series,
    catalog: Catalog,
    source: str,
    titles: pl.Series | None = None,
    column_name: str = "",
) -> ItemIds:
    """Find items by the column of the catalogue that has most of a sample of them.

    Args:
        ids: What the interactions call their items. Null where only the title is known.
        catalog: The items.
        source: What messages call the interactions.
        titles: The items' titles in the interactions. They count where the id is null, or if no id is known.
        column_name: The name of the ids' column. A catalogue's column of that name wins a tie with its ids.
    """
    result = ItemIds(ids)
    key = _choose_key(_sample(ids), catalog, normalize_column_name(column_name))
    if key is None and titles is not None and _mostly_matches_titles(titles, catalog):
        result.ids = titles.zip_with(titles.is_not_null(), ids).alias(ids.name)
        key = "title"

    if key not in (None, "id"):
        result.ids = translate_ids(result.ids, catalog, [key])
        result.keys.append(key)
        message = f"The items of {source} are found by the catalogue's {key}. Name other ids with --map id=COLUMN."
        result.notes.append(note("item_key", message))
    elif key == "id" and catalog.aliases is not None:
        result.ids = translate_ids(ids, catalog, ["id"])
    elif key == "id" and _differ_in_decimals(ids, catalog):
        result.ids = translate_ids(ids, catalog, ["id"])
        message = f"Item ids of {source} such as 501.0 and 501 are the same."
        result.notes.append(note("decimal_ids", message))

    if titles is not None and result.ids.has_nulls():
        is_named = result.ids.is_not_null()
        result.ids = result.ids.zip_with(is_named, translate_ids(titles, catalog, ["title"]))
        result.keys.append("title")
        message = f"Rows of {source} with no item id go by the item's title: {(~is_named).sum():,}."
        result.notes.append(note("item_key", message))
    return result


def translate_ids(names: pl.Series, catalog: Catalog, keys: Sequence[str]) -> pl.Series:
    """Replace each name by the id of the one item that has it in the first possible column of `keys`."""
    keys = [key for key in keys if key in catalog.frame]
    if not keys:
        return names
    distinct = names.drop_nulls().unique()
    found = [_look_up(distinct, catalog, key) for key in keys]
    return names.replace(distinct, pl.select(pl.coalesce(*found, distinct)).to_series())


def _sample(cells: pl.Series) -> pl.Series:
    return sample_evenly(cells.drop_nulls()).unique()


def _choose_key(sample: pl.Series, catalog: Catalog, column_name: str) -> str | None:
    """Return the catalogue's column that has most of the sample, or None if no column has any of it."""
    codes = [name for name in CATALOG_CODE_COLUMNS if name in catalog.frame]
    namesakes = [name for name in codes if column_name.endswith(name.removeprefix("variant_"))]
    if not namesakes and catalog.frame["id"].is_in(sample.implode()).sum() == len(sample) > 0:
        return "id"
    counts = {key: _look_up(sample, catalog, key).count() for key in (*namesakes, "id")}
    # Numbers match by chance, so any other column must have most of the sample.
    if max(counts.values()) <= len(sample) / 2:
        for key in (*codes, "title"):
            count = _look_up(sample, catalog, key).count()
            if count > len(sample) / 2:
                counts[key] = count
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None


def _mostly_matches_titles(titles: pl.Series, catalog: Catalog) -> bool:
    sample = _sample(titles)
    return _look_up(sample, catalog, "title").count() > len(sample) / 2


def _differ_in_decimals(ids: pl.Series, catalog: Catalog) -> bool:
    """Return whether some id is the catalogue's only if 501.0 and 501 are taken as the same."""
    catalog_ids = catalog.frame["id"]
    if not has_decimal_ids(_sample(ids)) and not has_decimal_ids(catalog_ids):
        return False
    distinct = ids.drop_nulls().unique()
    return (_look_up(distinct, catalog, "id") != distinct).any()


def _look_up(names: pl.Series, catalog: Catalog, key: str) -> pl.Series:
    """Return the id of the item that has each name in the column `key`, or null if none or several do."""
    pairs = catalog.frame.select("id", name=key)
    if key == "id" and catalog.aliases is not None:
        pairs = pl.concat([pairs, catalog.aliases.select("id", name="alias")])
    if pairs["name"].dtype == pl.List:
        pairs = pairs.explode("name")
    pairs = pairs.cast(pl.String).drop_nulls()

    if key == "title":
        pairs = pairs.with_columns(pl.col("name").str.to_lowercase())
        spellings = [names.str.to_lowercase()]
        spellings.append(spellings[0].str.extract(_VARIANT_SUFFIX_PATTERN))
    else:
        spellings = [names, strip_decimals(names)]
        if has_decimal_ids(pairs["name"]):
            whole = pairs.with_columns(strip_decimals(pairs["name"]))
            pairs = pl.concat([pairs, whole.join(pairs, on="name", how="anti")])

    pairs = pairs.filter(pl.col("name").is_in(pl.concat(spellings).implode())).unique()
    pairs = pairs.unique("name", keep="none")
    found = [
        spelling.replace_strict(pairs["name"], pairs["id"], default=None, return_dtype=pl.String)
        for spelling in spellings
    ]
    return pl.select(pl.coalesce(found)).to_series()
