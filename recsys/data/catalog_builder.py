"""Builds a catalogue from a table of items: its columns' types, its variants and its hidden items."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from ...core.errors import RecgraphError, format_choices
from ...core.markup import strip_markup_column
from ...core.notes import Note, note
from ...core.text import join_words
from ..catalog.catalog import AttributeType, Catalog
from ..catalog.variants import SHARED_STOCK, Variants, is_stock_column
from ..text.column_names import normalize_column_name
from .io.column_types import ColumnType, ParsedColumn, parse_column, parse_option_column
from .io.hidden_items import HIDDEN, find_hidden_rows
from .io.item_columns import has_word
from .io.missing_values import merge_sale_price
from .io.table import ROW_NUMBER, Table
from .io.variant_rows import VARIANT_WORDS, VariantRows, group_variant_rows

ColumnTypes = dict[str, AttributeType]
_MAX_FLAG_VALUES = 8
_FLAG_SAMPLE_SIZE = 1000


def build_catalog(
    table: Table,
    types: Mapping[str, ColumnType] | None = None,
    as_listed: bool = False,
) -> tuple[Catalog, list[Note]]:
    """Build a catalogue, and notes on what was inferred, dropped, merged or left unparsed.

    Args:
        table: The items, with a `title` column and perhaps an `id` column.
        types: The types that the user declared, by column. The others are inferred.
        as_listed: Whether each row is an item to choose from, so that none is a variant or hidden.
    """
    declared = _key_by_column(table, types or {})
    # A column that is skipped, so that answers don't show it, still hides rows or ties them together.
    plain_columns = [name for name in declared if declared[name] != "skip"]
    source = table
    hiding = {} if as_listed else find_hidden_rows(table, plain_columns)
    if hiding:
        table = replace(table, frame=table.frame.with_columns(_combine_hidden_rows(hiding)))
    rows = VariantRows(table) if as_listed else group_variant_rows(table, plain_columns)
    table, notes = _clean_titles_and_ids(rows.table)
    notes += rows.notes

    # As text, a column such as `hidden` can be filtered on, and "hidden gems" doesn't ask for it.
    as_text: dict[str, ColumnType] = dict.fromkeys(hiding, "text")
    frame, column_types, column_notes = _parse_columns(table, rows, as_text | declared)
    frame, price_notes = merge_sale_price(table, frame, declared)
    notes += column_notes + price_notes
    _check_declared_columns(source, [*table.columns, *frame.columns], types or {})
    frame = frame.drop((name for name in declared if declared[name] == "skip"), strict=False)
    column_types = _list_column_types(frame, column_types)

    hidden_row_count = int(frame[HIDDEN].sum()) if hiding else 0
    variants = None
    if rows.linked_by:
        notes.append(_describe_variants(source, rows.linked_by, frame))
        frame, column_types, variants = _merge_variants(frame, column_types)
    elif frame["id"].n_unique() < len(frame):
        frame = _merge_repeated_rows(frame, table.name)
        merged_count = len(table.frame) - len(frame)
        message = f"Rows of {table.name} that repeat another are merged into it: {merged_count:,}."
        notes.append(note("repeated_items", message))

    hidden_rows = frame[HIDDEN].arg_true().to_list() if hiding else []
    if hidden_row_count:
        counts = f"{len(hidden_rows):,} of {len(frame):,} items"
        if rows.linked_by:
            counts += f", and {hidden_row_count:,} variants in all"
        notes.append(_describe_hidden_items(source, hiding, counts))
    return Catalog(frame, column_types, variants, rows.aliases, hidden_rows), notes


def unusable_title_notes(unusable_count: int, item_count: int, file_name: str) -> list[Note]:
    """Return a warning if over half of a file's titles are empty or broken markup."""
    if unusable_count <= item_count / 2:
        return []
    message = (
        f"Most titles in {file_name} are unusable: "
        f"{unusable_count:,} of {item_count:,} are empty or broken markup. "
        "Mend them, or items will be hard to find and to recognise."
    )
    return [note("unusable_titles", message)]


def _clean_titles_and_ids(table: Table) -> tuple[Table, list[Note]]:
    """Strip markup from titles, and drop the rows that have none. Titles serve as absent ids."""
    notes = []
    titles = strip_markup_column(table.text_column("title", " "))
    if "id" in table.frame:
        ids = table.text_column("id")
    else:
        ids = titles
        message = f"{table.name} has no column of ids, so its titles serve as ids."
        notes.append(note("no_ids", message))
    frame = table.frame.with_columns(titles, id=ids)

    if titles.has_nulls():
        untitled_rows = frame.filter(titles.is_null())[ROW_NUMBER]
        message = (
            f"Rows of {table.name} with no title are left out: {len(untitled_rows):,}, from row {untitled_rows[0]} on."
        )
        notes.append(note("untitled_items", message))
        markup_only_count = titles.null_count() - table.frame["title"].null_count()
        notes += unusable_title_notes(markup_only_count, len(titles), table.name)
        frame = frame.drop_nulls("title")

    if frame.is_empty():
        problem = f"{table.name} has no items."
        if table.frame["title"].count():
            problem += " Its titles hold only markup."
        raise RecgraphError(f"{problem} Add a row with an id and a title for each.")
    return replace(table, frame=frame).require_values("id"), notes


def _list_attributes(columns: list[str]) -> list[str]:
    return [name for name in columns if name not in ("id", "title") and not name.startswith("#")]


def _key_by_column(table: Table, types: Mapping[str, ColumnType]) -> dict[str, ColumnType]:
    """Key the user's types by the table's column names. The user may give a name from before `--map`."""
    columns = {normalize_column_name(table.original_name(name)): name for name in table.columns}
    columns.update({name: name for name in table.columns})
    keys = map(normalize_column_name, types)
    return {columns.get(key, key): column_type for key, column_type in zip(keys, types.values(), strict=True)}


def _check_declared_columns(table: Table, derived_columns: list[str], types: Mapping[str, ColumnType]) -> None:
    """Raise `RecgraphError` if a type is declared for what is neither an attribute of the file nor derived from it."""
    attributes = _list_attributes(list(dict.fromkeys([*table.columns, *derived_columns])))
    for name, column_type in types.items():
        [column] = _key_by_column(table, {name: column_type})
        if column not in attributes:
            choices = format_choices(name, map(table.original_name, attributes))
            raise RecgraphError(f"--type names {name!r}, which is no attribute in {table.name}. {choices}")


def _parse_columns(
    table: Table, rows: VariantRows, declared: Mapping[str, ColumnType]
) -> tuple[pl.DataFrame, ColumnTypes, list[Note]]:
    """Return the table's rows with typed attributes, the attributes' types, and notes on them."""
    attributes = [name for name in _list_attributes(table.columns) if declared.get(name) != "skip"]
    column_types: ColumnTypes = {}
    columns = []
    notes = []
    for name in attributes:
        if not table.frame[name].count():
            continue
        if rows.linked_by and not _varies(table.frame, name):
            parsed = _parse_once_per_product(table, name, declared.get(name))
        elif rows.linked_by and name in rows.options and name not in declared:
            parsed = parse_option_column(table, name)
        else:
            parsed = parse_column(table, name, declared.get(name))
        notes += parsed.notes
        for column_type, cells in parsed.columns:
            if not cells.count():
                continue
            is_derived = cells.name != name
            if is_derived and _is_redundant(cells.name, [*attributes, *column_types]):
                continue
            column_types[cells.name] = column_type
            columns.append(cells)
    return table.frame.select("id", "title", "^#.*$").with_columns(columns), column_types, notes


def _parse_once_per_product(table: Table, name: str, declared_type: ColumnType | None) -> ParsedColumn:
    """Parse a column that the neighbouring rows of each product share, and repeat the result for each row."""
    is_first = table.frame["id"].ne_missing(table.frame["id"].shift())
    products = table.frame.select(ROW_NUMBER, name).filter(is_first)
    parsed = parse_column(replace(table, frame=products), name, declared_type)
    positions = is_first.cum_sum() - 1
    return ParsedColumn([(column_type, cells.gather(positions)) for column_type, cells in parsed.columns], parsed.notes)


def _list_column_types(frame: pl.DataFrame, known_types: ColumnTypes) -> ColumnTypes:
    """Return the types of the frame's attributes. One that isn't known yet holds numbers, or yes and no."""
    column_types: ColumnTypes = {}
    for name in _list_attributes(frame.columns):
        column_types[name] = known_types.get(name, "number" if frame[name].dtype.is_numeric() else "category")
    return column_types


def _is_redundant(derived_name: str, column_names: list[str]) -> bool:
    """Return whether a derived column exists already. Any column of years counts as `year`."""
    if derived_name in column_names:
        return True
    return derived_name == "year" and any("year" in name.split("_") for name in column_names)


def _merge_repeated_rows(frame: pl.DataFrame, table_name: str) -> pl.DataFrame:
    """Keep the first of identical rows. Different rows with one id are an error."""
    frame = frame.unique(pl.exclude(ROW_NUMBER), keep="first", maintain_order=True)
    conflicts = frame.filter(pl.col("id").is_duplicated()).sort("id", ROW_NUMBER)
    if conflicts.height:
        rows = conflicts[ROW_NUMBER]
        raise RecgraphError(
            f"{table_name}, rows {rows[0]} and {rows[1]}: "
            f"two different items have the id {conflicts['id'][0]!r}. "
            "Give each its own id, or import the file with --map id=COLUMN."
        )
    return frame


def _varies(frame: pl.DataFrame, name: str) -> bool:
    """Return whether two neighbouring rows of one product differ in a column."""
    is_same_product = pl.col("id") == pl.col("id").shift()
    return frame.select((is_same_product & pl.col(name).ne_missing(pl.col(name).shift())).any()).item()


def _merge_variants(
    frame: pl.DataFrame, column_types: ColumnTypes
) -> tuple[pl.DataFrame, ColumnTypes, Variants | None]:
    """Merge the neighbouring rows of each product into one item.

    Returns:
        The items, their columns' types, and the cells in which variants differ, if there are any.
    """
    frame = frame.filter(frame.drop(ROW_NUMBER).select(pl.struct(pl.all()).is_first_distinct()).to_series())
    if HIDDEN in frame:  # a hidden variant is not offered, and a product is hidden if all of its variants are
        frame = frame.with_columns(pl.col(HIDDEN).fill_null(False))
        frame = frame.filter(~pl.col(HIDDEN) | pl.col(HIDDEN).all().over("id"))
    items = frame.filter(pl.col("id").is_first_distinct())

    varying: ColumnTypes = {}
    for name, column_type in column_types.items():
        is_prose = column_type == "text" and not has_word(name, VARIANT_WORDS)
        is_stock = column_type == "number" and is_stock_column(name)
        if not is_prose and (is_stock or _varies(frame, name)):
            # Each variant's SKU is kept, so that a request can look it up.
            varying[name] = "category" if "sku" in name.split("_") and column_type == "text" else column_type
    if not varying:
        return items, column_types, None

    sample = frame.head(_FLAG_SAMPLE_SIZE)
    few_valued = {name: varying[name] for name in varying if sample[name].n_unique() <= _MAX_FLAG_VALUES}
    flags = Catalog(frame, few_valued).flag_columns
    yes_values = {
        name: yes for name, (yes, _) in flags.items() if not (varying[name] == "number" and is_stock_column(name))
    }
    variants = Variants(frame.select("id", *varying, f"^{SHARED_STOCK}$"), yes_values)
    pooled = [name for name in varying if varying[name] in ("category", "categories") and name not in yes_values]
    items = items.with_columns(variants.summarize(variants.frame, pooled).drop("id"))
    return items, column_types | dict.fromkeys(pooled, "categories"), variants


def _describe_variants(table: Table, linked_by: str, variant_rows: pl.DataFrame) -> Note:
    remedy = f"--type {linked_by}=text"
    if linked_by in ("id", "title") or "handle" in linked_by:
        remedy = "--map id=COLUMN, naming a column that differs between them"
    message = (
        f"Rows of {table.name} that {table.original_name(linked_by)} ties together are variants of one product: "
        f"{len(table.frame):,} rows make {variant_rows['id'].n_unique():,} items. An item fits a request if one of its "
        f"variants does. To keep each variant as an item, import with {remedy}."
    )
    return note("merged_variants", message)


def _combine_hidden_rows(hiding: Mapping[str, pl.Series]) -> pl.Series:
    """Return whether any column hides each row, or null where none of them is filled."""
    return pl.DataFrame(hiding).max_horizontal().alias(HIDDEN)


def _describe_hidden_items(table: Table, hiding: Mapping[str, pl.Series], counts: str) -> Note:
    columns = [name for name, is_hidden in hiding.items() if is_hidden.any()]
    names = join_words([table.original_name(name) for name in columns], "or")
    options = " ".join(f"--type {name}=category" for name in columns)
    message = (
        f"What {names} marks as hidden is never recommended, but counts in histories: {counts}. "
        f"To recommend it, import with {options}."
    )
    return note("hidden_items", message)
