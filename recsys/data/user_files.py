"""Parses a user's files or frames, with their import options, into a catalogue and interactions."""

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

_ROLES_BY_PART = {
    "items": ("id", "title"),
    "interactions": ("user", "id", *OPTIONAL_INTERACTION_COLUMNS),
}


class ImportOptions(BaseModel, frozen=True):
    """The user's choices where a file is ambiguous. `import_data` describes each of them."""

    columns: dict[str, str | list[str]] = {}
    types: dict[str, ColumnType] = {}
    weights: dict[str, Annotated[float, Field(allow_inf_nan=False)]] = {}
    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    sheets: list[str] = []


@dataclass
class ParsedImport:
    """The two parts of an import. A part that the user didn't give is None."""

    catalog: Catalog | None = None
    interactions: pl.DataFrame | None = None
    """They name their items by `id`, and are not yet matched to the catalogue."""
    notes: list[Note] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    """The source tables under `items` and `interactions`, with columns renamed to their roles."""

    @property
    def column_report(self) -> dict[str, dict[str, Any]]:
        """For each table, which column was taken for which role, and which were not used."""
        report = {}
        for part, table in self.tables.items():
            roles = _ROLES_BY_PART[part]
            columns = {role: table.original_name(role) for role in roles if role in table.frame}
            unused = []
            if part == "interactions":  # the items' other columns are attributes
                unused = [table.original_name(name) for name in table.columns if name not in roles]
            report[part] = {
                "from": table.name,
                "rows": len(table.frame),
                "columns": columns,
                "unused": unused,
            }
        return report


def read_user_data(items: Any, interactions: Any, options: ImportOptions) -> ParsedImport:
    """Read and parse the items and the interactions, each of which is a path, a frame or None."""
    mapper = ColumnMapper(options.columns)
    tables = {}
    if items is not None:
        tables["items"] = _read_part("items", items, mapper.item_header_aliases, options)
    if interactions is not None:
        aliases = mapper.interaction_header_aliases
        tables["interactions"] = _read_part("interactions", interactions, aliases, options)
    mapper.check_mapping(list(tables.values()))

    parsed = ParsedImport()
    if "items" in tables:
        table = mapper.map_item_columns(tables["items"])
        parsed.tables["items"] = table
        parsed.catalog, parsed.notes = build_catalog(table, options.types)
    if "interactions" in tables:
        table = mapper.map_interaction_columns(tables["interactions"], parsed.tables.get("items"))
        parsed.tables["interactions"] = table
        parsed.interactions, notes = build_interactions_frame(table, options.weights)
        parsed.notes += notes
    return parsed


def catalog_from_interactions(table: Table) -> tuple[Catalog, list[Note]]:
    """Build a catalogue of the items that interactions name. Ids serve as titles if there are none."""
    table = table.resolve_columns({}, ColumnMapper().item_header_aliases)
    titles = table.text_column("title" if "title" in table.frame else "id")
    items = table.frame.select(ROW_NUMBER, table.text_column("id"), title=titles).drop_nulls()
    items = items.unique("id", keep="first", maintain_order=True)
    catalog, notes = build_catalog(Table(table.name, items))
    message = (
        f"There is no catalogue, so the items are those of {table.name}, "
        "with nothing to search or filter by. Import one with --items."
    )
    return catalog, [*notes, note("no_catalogue", message)]


def _read_part(part: str, data: Any, required: ColumnAliases, options: ImportOptions) -> Table:
    """Read a file or a frame as a table. Messages call a frame by the name of its `part`."""
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        if recbole.is_atomic_file(path):
            table = recbole.read_atomic_file(path)
        else:
            table = read_table(path, required, options.sheets)
    else:
        table = table_from_frame(part, data)
    return replace(table, date_order=options.dates, decimal_mark=options.decimal)
