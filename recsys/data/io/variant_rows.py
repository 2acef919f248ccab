"""Finds the rows of an items file that are variants of one product, and completes each from its product's cells.

Files tie variants together in three ways: the rows share an id or a handle, they share a group's id, or they name a
parent's row.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace

import polars as pl

from ....core.notes import Note
from ...catalog.variants import SHARED_STOCK, is_stock_column
from ...text.column_names import find_column, normalize_column_name
from .column_roles import ITEM_ID_ALIASES
from .hidden_items import HIDDEN
from .item_columns import get_text, get_words, has_word
from .option_pairs import find_option_pairs, pivot_option_pairs
from .table import ROW_NUMBER, Table

VARIANT_WORDS = get_words("variants", "variant_words")
_OPTION_WORDS = get_words("variants", "option_words")
_IDENTITY_WORDS = get_words("variants", "identity_words")
_HANDLE_COLUMNS = get_words("variants", "handle_columns")
_CODE_COLUMNS = get_words("variants", "code_columns")
_PRODUCT = "#product"
_IS_PARENT = "#is_parent"
_TITLE_SEPARATORS = " -,/|:()\u2013\u2014"
_MIN_NAMESAKE_SHARE = 0.8


@dataclass
class VariantRows:
    """An items file with a complete row for each variant, under the `id` and `title` of its product."""

    table: Table
    options: list[str] = field(default_factory=list)
    """The columns that a buyer chooses among, such as size and colour."""
    linked_by: str | None = None
    """The column that ties variants together, or None if each row is an item."""
    aliases: pl.DataFrame | None = None
    """Each `alias` of a product, such as a variant's SKU, with the product's `id`."""
    notes: list[Note] = field(default_factory=list)


def group_variant_rows(table: Table, declared: Container[str]) -> VariantRows:
    """Turn pairs of option columns into columns, and give the variants of a product its id, title and other cells.

    Args:
        table: The items, with a `title` and perhaps an `id`.
        declared: The columns whose type the user gave. None of them ties rows together.
    """
    pairs = find_option_pairs(table, declared)
    named_options = [name for name in table.columns if _is_option_name(name)]
    link = next(_find_links(table, declared, named_options, has_pairs=bool(pairs)), None)
    if link is None:
        table, options, notes = pivot_option_pairs(table, pairs)
        return VariantRows(table, options, notes=notes)

    if link.products.has_nulls():  # rows with no id are no one product
        replace(table, frame=table.frame.with_columns(id=link.products).drop_nulls("title")).require_values("id")
    frame = table.frame.with_columns(table.text_column("title", " "), link.products.alias(_PRODUCT), link.is_parent)
    head_rows = _find_head_rows(frame)
    frame = frame.with_columns(frame[name].fill_null(frame[name].gather(head_rows)) for name in pairs)
    table, options, notes = pivot_option_pairs(replace(table, frame=frame), pairs)
    options += named_options
    aliases = _list_aliases(table)
    frame = _complete_variants(table.frame, head_rows, options)
    if not link.merges:
        return VariantRows(replace(table, frame=frame.drop(_PRODUCT)), options, notes=notes)

    frame = frame.with_columns(id=_PRODUCT).drop(_PRODUCT)
    if link.column not in ("id", "title"):
        frame = frame.drop(link.column)
    return VariantRows(replace(table, frame=frame), options, link.column, aliases, notes)


@dataclass
class _Link:
    """How a column ties rows together."""

    column: str
    products: pl.Series
    """The id of each row's product."""
    is_parent: pl.Series
    """Whether each row describes a product whose variants are other rows."""
    merges: bool = True
    """False if the user chose a variant's own code as the id, so that each stays an item."""


def _is_option_name(name: str) -> bool:
    return name.split("_")[-1] in _OPTION_WORDS


def _find_links(table: Table, declared: Container[str], options: list[str], has_pairs: bool) -> Iterator[_Link]:
    """Yield the ways in which the rows are tied into products, the surest first."""
    id_column = "id" if "id" in table.frame else "title"
    id_name = normalize_column_name(table.original_name(id_column))
    ids = table.text_column(id_column)
    no_parents = pl.repeat(False, len(ids), eager=True).alias(_IS_PARENT)
    has_untitled = table.frame["title"].has_nulls()
    columns = [name for name in table.columns if name not in declared and table.frame[name].count()]

    parent_column = find_column(columns, get_words("variants", "parent_columns"))
    is_stated = has_pairs or (bool(parent_column) and _has_variant_type(table))
    if parent_column and (is_stated or options):
        link = _link_to_parents(table, parent_column, ids)
        if link.products.is_duplicated().any() and (is_stated or _share_titles(table, link.products)):
            yield link
    if group_column := find_column(columns, get_words("variants", "group_columns")):
        yield _link_to_parents(table, group_column, ids)

    is_shop_export = id_name in _HANDLE_COLUMNS and (has_pairs or has_untitled)
    may_differ = is_shop_export or has_pairs or options or any("sku" in name.split("_") for name in columns)
    has_repeats = may_differ and ids.drop_nulls().n_unique() < ids.count()
    if has_repeats and (is_shop_export or _differ_by_options(table, ids, options, has_pairs)):
        yield _Link(id_column, ids, no_parents)

    handle_column = find_column(columns, _HANDLE_COLUMNS)
    if handle_column and (has_pairs or has_untitled):
        handles = table.text_column(handle_column).fill_null(ids)
        if handles.is_duplicated().any() and (has_pairs or _share_titles(table, handles)):
            is_usual_id = id_column == "title" or bool(find_column([id_name], ITEM_ID_ALIASES))
            yield _Link(handle_column, handles, no_parents, merges=is_usual_id)


def _has_variant_type(table: Table) -> bool:
    """Return whether a column of the rows' types calls some of them variants."""
    column = find_column(table.columns, get_words("variants", "type_columns"))
    return bool(column) and table.text_column(str(column)).str.contains(get_text("variants", "variant_type")).any()


def _link_to_parents(table: Table, column: str, ids: pl.Series) -> _Link:
    """Link each row to the one whose id or SKU it names. Rows that name no row share that name as their id."""
    parents = table.text_column(column).str.strip_prefix("id:").replace("0", None)
    codes = [ids, *(table.text_column(name) for name in _CODE_COLUMNS if name in table.frame)]
    id_by_code = pl.concat(pl.DataFrame({"code": code, "id": ids}) for code in codes)
    id_by_code = id_by_code.drop_nulls().unique("code", keep="first", maintain_order=True)
    parents = parents.replace(id_by_code["code"], id_by_code["id"])
    is_parent = ids.is_in(parents.drop_nulls().implode()) & parents.is_null()
    return _Link(column, parents.fill_null(ids), is_parent.fill_null(False).alias(_IS_PARENT))


def _share_titles(table: Table, products: pl.Series) -> bool:
    """Return whether some products have several rows, and nearly all of those start their titles alike."""
    first_words = table.text_column("title", " ").str.extract(r"(\w+)").str.to_lowercase()
    rows = pl.DataFrame({"product": products, "word": first_words}).filter(pl.col("product").is_duplicated())
    word_counts = rows.group_by("product").agg(pl.col("word").drop_nulls().n_unique())["word"]
    return (word_counts <= 1).sum() > _MIN_NAMESAKE_SHARE * len(word_counts)


def _differ_by_options(table: Table, ids: pl.Series, options: list[str], has_pairs: bool) -> bool:
    """Return whether the rows that share an id are alike in title and maker, and differ in their options."""
    rows = table.frame.with_columns(ids.alias(_PRODUCT), table.text_column("title", " ")).drop(ROW_NUMBER)
    rows = rows.filter(pl.col(_PRODUCT).is_duplicated()).unique()
    if not rows[_PRODUCT].is_duplicated().any():
        return False
    codes = [name for name in _CODE_COLUMNS if name in rows]
    if not has_pairs and rows.drop_nulls("title").select(_PRODUCT, *options, *codes).is_duplicated().any():
        return False
    identities = [name for name in table.columns if has_word(name, _IDENTITY_WORDS)]
    rows = rows.with_columns(title=_strip_options(rows, options))
    distinct_counts = rows.group_by(_PRODUCT).agg(pl.col("title", *identities).drop_nulls().n_unique())
    return distinct_counts.select(pl.all_horizontal(pl.exclude(_PRODUCT) <= 1).all()).item()


def _strip_options(frame: pl.DataFrame, options: list[str]) -> pl.Series:
    """Return the titles without the options at their ends: "Tee" for "Red Tee" and for "Tee - Red, Large"."""
    titles = frame["title"]
    values = [frame[name].cast(pl.String).fill_null("") for name in options if not frame[name].dtype.is_nested()]
    for value in values * 2:
        titles = titles.str.strip_chars(_TITLE_SEPARATORS).str.strip_prefix(value + " ")
        for separator in " (/-":
            titles = titles.str.strip_suffix(separator + value)
    return titles.str.strip_chars(_TITLE_SEPARATORS)


def _find_head_rows(frame: pl.DataFrame) -> pl.Series:
    """Return, for each row, the index of the row that describes its product: the parent's, or else the first."""
    index = pl.col("index")
    parent_index = pl.when(_IS_PARENT).then(index).min().over(_PRODUCT)
    indexed = frame.select(_PRODUCT, _IS_PARENT).with_row_index()
    return indexed.select(parent_index.fill_null(index.min().over(_PRODUCT))).to_series()


def _complete_variants(frame: pl.DataFrame, head_rows: pl.Series, options: list[str]) -> pl.DataFrame:
    """Fill each variant's cells from its product's. Parents' rows go, as do those that only add a picture."""
    names = [name for name in frame.columns if not name.startswith("#") and name not in ("id", "title")]
    own_columns = [name for name in names if name in options or has_word(name, VARIANT_WORDS)]
    head = frame[head_rows]
    has_parent = head[_IS_PARENT]

    cells = {"title": _choose_titles(frame, head_rows, options)}
    for name in names:
        cell = pl.col(name)
        if has_parent.any() and frame[name].dtype == pl.String:
            cell = cell.replace(get_text("variants", "inherited"), None)
        if name in own_columns:
            cells[name] = pl.coalesce(cell, pl.when(has_parent).then(head[name]))
        else:
            cells[name] = pl.coalesce(pl.when(has_parent).then(head[name]), cell, pl.when(~has_parent).then(head[name]))
        if is_stock_column(name) and has_parent.any():
            is_inherited = cell.is_null() & has_parent & head[name].is_not_null()
            cells[SHARED_STOCK] = is_inherited | cells.get(SHARED_STOCK, False)
    if HIDDEN in frame:
        cells[HIDDEN] = pl.col(HIDDEN).fill_null(head[HIDDEN]) | (has_parent & head[HIDDEN].fill_null(False))

    is_head = pl.int_range(pl.len()) == head_rows
    has_own_cells = pl.any_horizontal(pl.col("title", *own_columns).is_not_null())
    is_variant = frame.select(~pl.col(_IS_PARENT) & (is_head | has_own_cells)).to_series()
    variants = frame.with_columns(**cells).filter(is_variant).drop(_IS_PARENT)
    return variants.sort(pl.lit(head_rows.filter(is_variant)), maintain_order=True)


def _choose_titles(frame: pl.DataFrame, head_rows: pl.Series, options: list[str]) -> pl.Expr:
    """Return the title of each row's product: its head row's, less the options if each variant adds its own."""
    titles = frame["title"].gather(head_rows)
    is_retitled = (frame["title"] != titles) & ~frame[_IS_PARENT].gather(head_rows)
    chosen = pl.lit(titles)
    if is_retitled.any():
        is_of_retitled = frame[_PRODUCT].is_in(frame[_PRODUCT].filter(is_retitled).implode())
        chosen = pl.when(is_of_retitled).then(_strip_options(frame, options).gather(head_rows)).otherwise(chosen)
    if titles.has_nulls():
        chosen = chosen.fill_null(pl.col("title").drop_nulls().first().over(_PRODUCT))
    return chosen


def _list_aliases(table: Table) -> pl.DataFrame:
    """Return the rows' own ids and codes, with their products' ids. One that two products have names neither."""
    products = table.frame[_PRODUCT]
    names = [name for name in ("id", *_CODE_COLUMNS) if name in table.frame]
    # Shopify puts an apostrophe before a code of digits, so that a spreadsheet keeps it as text.
    codes = [table.text_column(name).str.strip_prefix("'") for name in names] or [products]
    aliases = pl.concat(pl.DataFrame({"alias": code, "id": products}) for code in codes).drop_nulls()
    aliases = aliases.filter(~pl.col("alias").is_in(products.implode())).unique(maintain_order=True)
    return aliases.unique("alias", keep="none", maintain_order=True)
