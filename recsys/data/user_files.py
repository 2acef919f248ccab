"""From a user's files or frames, and what they say of them, to a catalogue and interactions."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import BaseModel, Field

from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from ..text.column_names import ColumnAliases
from .dataset import build_catalog, build_interactions_frame
from .datasets import recbole
from .io.column_roles import OPTIONAL_INTERACTION_COLUMNS, ColumnMapper
from .io.column_types import ColumnType
from .io.formats import read_table, table_from_frame
from .io.table import ROW_NUMBER, DateOrder, DecimalMark, Table


class ImportOptions(BaseModel, frozen=True):
    """What a file leaves open."""

    columns: dict[str, str | list[str]] = {}
    types: dict[str, ColumnType] = {}
    weights: dict[str, Annotated[float, Field(allow_inf_nan=False)]] = {}
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheets: list[str] = []


@dataclass
class ParsedImport:
    """Either part may be missing. `events` name their items by id."""

    catalog: Catalog | None = None
    events: pl.DataFrame | None = None
    notes: list[Note] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    """Under `items` and `interactions`, with their columns in their roles."""

    @property
    def column_report(self) -> dict[str, dict[str, Any]]:
        """For each table, which of its columns was taken for what."""
        found = {}
        for part, table in self.tables.items():
            roles = ("id", "title") if part == "items" else ("user", "id", *OPTIONAL_INTERACTION_COLUMNS)
            unused = [table.original_name(name) for name in table.columns if name not in roles] * (part != "items")
            columns = {role: table.original_name(role) for role in roles if role in table.frame}
            found[part] = {"from": table.name, "rows": len(table.frame), "columns": columns, "unused": unused}
        return found


def read_user_data(items: Any, interactions: Any, options: ImportOptions) -> ParsedImport:
    """Each of the two is a path, a frame or None."""
    roles, brought = ColumnMapper(options.columns), ParsedImport()
    given = (
        ("items", items, roles.item_header_aliases),
        ("interactions", interactions, roles.interaction_header_aliases),
    )
    tables = {part: _table(part, data, known, options) for part, data, known in given if data is not None}
    roles.check_mapping(list(tables.values()))
    if "items" in tables:
        brought.tables["items"] = roles.map_item_columns(tables["items"])
        brought.catalog, brought.notes = build_catalog(brought.tables["items"], options.types)
    if "interactions" in tables:
        brought.tables["interactions"] = roles.map_interaction_columns(
            tables["interactions"], brought.tables.get("items")
        )
        brought.events, notes = build_interactions_frame(brought.tables["interactions"], options.weights)
        brought.notes += notes
    return brought


def catalog_from_interactions(table: Table) -> tuple[Catalog, list[Note]]:
    """Where there is no catalogue, the items that the interactions name, by a title if they give one."""
    table = table.resolve_columns({}, ColumnMapper().item_header_aliases)
    titles = table.text_column("title" if "title" in table.frame else "id")
    named = table.frame.select(ROW_NUMBER, table.text_column("id"), title=titles).drop_nulls()
    catalog, notes = build_catalog(Table(table.name, named.unique("id", keep="first", maintain_order=True)))
    text = f"There is no catalogue, so the items are those of {table.name}, with nothing to search or filter by."
    return catalog, [*notes, note("no_catalogue", f"{text} Import one with --items.")]


def _table(part: str, data: Any, required: ColumnAliases, options: ImportOptions) -> Table:
    if not isinstance(data, str | os.PathLike):
        table = table_from_frame(part, data)
    elif recbole.is_atomic_file(path := Path(data).expanduser()):
        table = recbole.read_atomic_file(path)
    else:
        table = read_table(path, required, options.sheets)
    return replace(table, date_order=options.dates, decimal_mark=options.decimal)
