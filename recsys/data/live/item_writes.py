"""Checks a batch of new and changed items against the catalogue, and turns it into entries of the journal."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ....core.errors import RecgraphError, format_choices
from ....core.notes import Note, note
from ...catalog.catalog import Catalog, Item, parse_yes_or_no
from ...text.column_names import find_column, normalize_column_name
from ...text.titles import split_year
from ..import_options import Option, get_values
from ..io.column_roles import ITEM_ID_ALIASES, TITLE_ALIASES
from ..io.column_types import parse_column
from ..io.hidden_items import read_visibility
from ..io.mixed_units import convert_measurement
from ..io.numbers import parse_numbers
from ..io.samples import mostly_matches
from ..io.table import ROW_NUMBER, Table
from .batches import Row, blame_row, read_batch
from .cells import is_blank, parse_as_imported, parse_cell, parse_text, quote
from .journal import Entry, item_entry
from .variant_writes import list_new_variants, patch_variants, read_variants

_SAMPLE_SIZE = 1000


@dataclass
class ItemBatch:
    """A batch that has passed its checks."""

    entries: list[Entry] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=lambda: {"added": 0, "changed": 0, "unchanged": 0})
    notes: list[Note] = field(default_factory=list)
    reworded: list[Item] = field(default_factory=list)
    """The items whose text is new, as they will be."""


@dataclass
class _Item:
    """An item as the batch's rows so far have left it."""

    cells: dict[str, Any]
    is_hidden: bool
    variants: list[dict[str, Any]]


class ItemColumns:
    """Finds the catalogue's column for each name in a batch, as the import did for the file's header."""

    def __init__(self, catalog: Catalog, options: Sequence[Option]) -> None:
        self._catalog = catalog
        self._roles = {normalize_column_name(option.value): option.key for option in options if option.flag == "map"}
        types = get_values(options, "type")
        self._skipped = {normalize_column_name(name) for name in types if types[name] == "skip"}

    def resolve(self, names: Iterable[str]) -> dict[str, str | None]:
        """Return each name's column, or None if the import skips it. One that is unknown keeps its name."""
        known = ("id", "hidden", *self._catalog.column_types)
        columns: dict[str, str | None] = {}
        for name in names:
            plain = name if name in known else normalize_column_name(str(name))
            column = plain if plain in known else self._roles.get(plain, plain)
            columns[name] = None if column in self._skipped and column not in known else column
        unknown = [column for column in columns.values() if column and column not in known]
        for role, aliases in (("id", ITEM_ID_ALIASES), ("title", TITLE_ALIASES)):
            # A column such as `sku` may name the item, though it is an attribute too.
            candidates = [column for column in columns.values() if column] if role == "id" else unknown
            if role not in columns.values() and (alias := find_column(candidates, aliases)):
                columns = {name: role if column == alias else column for name, column in columns.items()}
        return columns


def read_items(batch: Any, catalog: Catalog, options: Sequence[Option]) -> list[Row]:
    """Return the rows of a batch of items, which is as `read_batch` takes it."""

    def parse(table: Table) -> pl.DataFrame:
        parsed = []
        for name, column in ItemColumns(catalog, options).resolve(table.columns).items():
            if column in catalog.number_columns and column not in catalog.flag_columns:
                parsed.append(parse_numbers(table, name))
            elif column in catalog.date_columns:
                parsed.append(parse_column(table, name, "date").columns[0][1])
        return table.frame.select(ROW_NUMBER, *table.columns).with_columns(parsed)

    mapped_ids = [normalize_column_name(option.value) for option in options if option.name == "map:id"]
    return read_batch(batch, "items", {"id": (*mapped_ids, *ITEM_ID_ALIASES)}, options, parse)


def check_items(rows: Sequence[Row], catalog: Catalog, options: Sequence[Option]) -> ItemBatch:
    """Return the entries that add and change these items. Later rows build on earlier ones.

    Args:
        rows: From `read_items`.
        catalog: The latest catalogue, with its private columns.
        options: The kept import options of the items.

    Raises:
        RecgraphError: If a row is bad. It names the row.
    """
    columns = ItemColumns(catalog, options)
    batch = ItemBatch()
    items: dict[str, _Item] = {}
    skipped: set[str] = set()
    for row in rows:
        with blame_row(row):
            names = columns.resolve(row.cells)
            skipped.update(name for name, column in names.items() if column is None)
            values = {column: row.cells[name] for name, column in names.items() if column}
            _apply_row(values, items, catalog)

    for item_id, item in items.items():
        old = _read_item(item_id, catalog)
        if old == item:
            batch.counts["unchanged"] += 1
            continue
        batch.counts["changed" if old else "added"] += 1
        changes: dict[str, Any] = {} if old else {"added": True}
        old = old or _Item({}, False, [])
        changes["cells"] = {name: cell for name, cell in item.cells.items() if cell != old.cells.get(name)}
        if item.is_hidden != old.is_hidden:
            changes["hidden"] = item.is_hidden
        if item.variants != old.variants:
            changes["variants"] = item.variants
        batch.entries.append(item_entry(item_id, **changes))
        if not changes["cells"].keys().isdisjoint(catalog.wording_columns):
            attributes = {name: cell for name, cell in item.cells.items() if cell is not None}
            batch.reworded.append(Item(item_id, attributes.pop("title"), attributes))
    if skipped:
        message = f"The data set was imported without {', '.join(sorted(skipped))}, so those cells are left out."
        batch.notes.append(note("left_out", message))
    return batch


def check_removals(ids: Iterable[Any], catalog: Catalog) -> tuple[list[Entry], list[str]]:
    """Return the entries that remove these items, and the ids that the catalogue lacks."""
    entries = []
    unknown = []
    for item_id in dict.fromkeys(parse_text(value, "An id") for value in ids):
        if item_id in catalog.rows:
            entries.append(item_entry(item_id, removed=True))
        elif item_id in catalog.alias_rows:
            product = catalog.ids[catalog.alias_rows[item_id]]
            raise RecgraphError(
                f"{item_id!r} is a variant of the item {product!r}. Remove that item, or mark the variant as out of "
                "stock. Nothing was changed."
            )
        else:
            unknown.append(item_id)
    if len(entries) >= len(catalog) - len(catalog.removed_rows):
        raise RecgraphError("That would remove every item. To delete the data set, use `recgraph data remove`.")
    return entries, unknown


def _read_item(item_id: str, catalog: Catalog) -> _Item | None:
    row = catalog.rows.get(item_id)
    if row is None:
        return None
    state = catalog.read_state(row)
    cells = {name: state.cells[name] for name in catalog.column_types}
    return _Item(cells, state.is_hidden, read_variants(catalog, row))


def _apply_row(values: dict[str, Any], items: dict[str, _Item], catalog: Catalog) -> None:
    if is_blank(values.get("id")):
        raise RecgraphError("It has no id. Give one, and the columns to set.")
    name = parse_text(values.pop("id"), "id")
    row = catalog.find_row(name)
    item_id = name if row is None else catalog.item(row).id
    is_hidden = _read_hidden(values, catalog)
    cells = _parse_cells(values, catalog)
    item = items.get(item_id) or _read_item(item_id, catalog)
    if item is None:
        if not cells.get("title"):
            raise RecgraphError("No item has this id, and a new one needs a title. Check the id, or give the title.")
        year = split_year(cells["title"])[1]
        if year and "year" in catalog.number_columns:
            cells.setdefault("year", parse_cell(year, "year", catalog))
        item = _Item(dict.fromkeys(catalog.column_types), False, list_new_variants(catalog, cells))
    elif item.variants:
        cells = patch_variants(catalog, item_id, item.variants, cells, None if name == item_id else name)
    if "title" in cells and not cells["title"]:
        raise RecgraphError("Its title is empty. Give one, or leave the title out.")
    if is_hidden is not None and name != item_id:
        raise RecgraphError(
            f"It is a variant, which can't be hidden alone. Hide the item {item_id!r}, or set its stock."
        )
    item.cells |= cells
    if is_hidden is not None:
        item.is_hidden = is_hidden
    items[item_id] = item


def _read_hidden(values: dict[str, Any], catalog: Catalog) -> bool | None:
    """Return whether a row hides its item, by `hidden` or the like of `published`, or None if it doesn't say."""
    value = values.get("hidden") if "hidden" in catalog.column_types else values.pop("hidden", None)
    if not is_blank(value):
        is_hidden = parse_yes_or_no(value)
        if is_hidden is None:
            raise RecgraphError(f"hidden is {quote(value)}. Give true or false.")
        return is_hidden
    # An import stores the columns that hide rows as text.
    verdicts = [read_visibility(name, str(values[name])) for name in catalog.columns_of_type("text") if name in values]
    return max((verdict for verdict in verdicts if verdict is not None), default=None)


def _parse_cells(values: Mapping[str, Any], catalog: Catalog) -> dict[str, Any]:
    cells = {}
    for name, value in values.items():
        if name not in catalog.column_types:
            choices = format_choices(name, catalog.column_types)
            raise RecgraphError(f"The catalogue has no column {quote(name)}. {choices} Only an import adds columns.")
        cells[name] = parse_cell(value, name, catalog)
    for name in list(cells):
        cells = _derive_cells(name, cells, catalog) | cells
    return cells


def _derive_cells(name: str, cells: Mapping[str, Any], catalog: Catalog) -> dict[str, Any]:
    """Return the numbers that an import derives from a cell: `year` from a release date, `weight_g` from "250 g"."""
    if catalog.column_types[name] != "text" or name == "title":
        return {}
    if name in catalog.date_columns:
        year = parse_as_imported(name, cells[name], "date").get("year") if cells[name] else None
        return {"year": parse_cell(year, "year", catalog)} if year and "year" in catalog.number_columns else {}
    units = [other.removeprefix(f"{name}_") for other in catalog.number_columns if other.startswith(f"{name}_")]
    if not units or not _holds_measurements(catalog.base.column(name)):
        return {}
    numbers = {f"{name}_{unit}": convert_measurement(cells[name] or "", unit) for unit in units}
    if cells[name]:
        numbers |= {key: cell for key, cell in parse_as_imported(name, cells[name], None).items() if key in numbers}
        if all(cells.get(key, number) is None for key, number in numbers.items()):
            raise RecgraphError(
                f"{name} is {quote(cells[name])}, which gives no number. Give {next(iter(numbers))} too."
            )
    return {key: parse_cell(number, key, catalog) for key, number in numbers.items()}


def _holds_measurements(cells: pl.Series) -> bool:
    return mostly_matches(cells.head(_SAMPLE_SIZE).drop_nulls(), r"^[-+]?[\d.,]*\d ?[^\d\s]")
