"""From a user's files or frames, and what they say of them, to a catalogue and interactions."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import BaseModel, Field

from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from ..text.column_names import Aliases
from .dataset import build_catalog, build_events
from .datasets import recbole
from .io.column_roles import DETAILS, Roles
from .io.column_types import Type
from .io.formats import from_frame, read_table
from .io.table import ROW, Dates, Decimal, Table


class Options(BaseModel, frozen=True):
    """What a file leaves open."""

    columns: dict[str, str | list[str]] = {}
    types: dict[str, Type] = {}
    weights: dict[str, Annotated[float, Field(allow_inf_nan=False)]] = {}
    dates: Dates | None = None
    decimal: Decimal | None = None
    sheets: list[str] = []


@dataclass
class Brought:
    """Either part may be missing. `events` name their items by id."""

    catalog: Catalog | None = None
    events: pl.DataFrame | None = None
    notes: list[Note] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    """Under `items` and `interactions`, with their columns in their roles."""

    @property
    def understood(self) -> dict[str, dict[str, Any]]:
        """For each table, which of its columns was taken for what."""
        found = {}
        for part, table in self.tables.items():
            roles = ("id", "title") if part == "items" else ("user", "id", *DETAILS)
            unused = [table.heading(name) for name in table.columns if name not in roles] * (part != "items")
            columns = {role: table.heading(role) for role in roles if role in table.frame}
            found[part] = {"from": table.name, "rows": len(table.frame), "columns": columns, "unused": unused}
        return found


def bring(items: Any, interactions: Any, options: Options) -> Brought:
    """Each of the two is a path, a frame or None."""
    roles, brought = Roles(options.columns), Brought()
    given = (("items", items, roles.of_items), ("interactions", interactions, roles.of_interactions))
    tables = {part: _table(part, data, known, options) for part, data, known in given if data is not None}
    roles.check(list(tables.values()))
    if "items" in tables:
        brought.tables["items"] = roles.items(tables["items"])
        brought.catalog, brought.notes = build_catalog(brought.tables["items"], options.types)
    if "interactions" in tables:
        brought.tables["interactions"] = roles.interactions(tables["interactions"], brought.tables.get("items"))
        brought.events, notes = build_events(brought.tables["interactions"], options.weights)
        brought.notes += notes
    return brought


def catalogue_of(table: Table) -> tuple[Catalog, list[Note]]:
    """Where there is no catalogue, the items that the interactions name, by a title if they give one."""
    table = table.named({}, Roles().of_items)
    titles = table.texts("title" if "title" in table.frame else "id")
    named = table.frame.select(ROW, table.texts("id"), title=titles).drop_nulls()
    catalog, notes = build_catalog(Table(table.name, named.unique("id", keep="first", maintain_order=True)))
    text = f"There is no catalogue, so the items are those of {table.name}, with nothing to search or filter by."
    return catalog, [*notes, note("no_catalogue", f"{text} Import one with --items.")]


def _table(part: str, data: Any, required: Aliases, options: Options) -> Table:
    if not isinstance(data, str | os.PathLike):
        table = from_frame(part, data)
    elif recbole.is_atomic(path := Path(data).expanduser()):
        table = recbole.read_atomic(path)
    else:
        table = read_table(path, required, options.sheets)
    return replace(table, dates=options.dates, decimal=options.decimal)
