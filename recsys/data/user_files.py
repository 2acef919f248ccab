"""Parses a user's files or frames, with their import options, into a catalogue and interactions.

Each option goes to the table that has what it names. One that no table takes is an error.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn

import polars as pl

from ...core.errors import RecgraphError, format_choices
from ...core.notes import Note
from ..catalog.catalog import Catalog
from ..text.column_names import find_column, normalize_column_name
from .catalog_builder import build_catalog
from .datasets import recbole
from .derived_catalog import derive_catalog
from .import_options import ImportOptions, Option, check_conflicts, get_values
from .interaction_rows import parse_interactions
from .io.column_roles import ColumnMapper
from .io.formats import read_table, table_from_frame
from .io.ids import repair_decimal_ids
from .io.interaction_columns import INTERACTION_ROLES, list_header_aliases, map_interaction_columns
from .io.table import Table

_ROLES_BY_PART = {"items": ("id", "title"), "interactions": INTERACTION_ROLES}
_ROLES_OF_NO_ITEM = ("user", "time", "event")
_ROLE_TYPES = {"user": "text", "id": "text", "rating": "number", "quantity": "number", "time": "date"}
"""The type that a column of interactions with a role can be given, other than `skip`."""


@dataclass
class ParsedImport:
    """The two parts of an import. A part that the user didn't give is None."""

    catalog: Catalog | None = None
    interactions: pl.DataFrame | None = None
    """They name their items by `id`, and are not yet matched to the catalogue."""
    notes: list[Note] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    """The source tables under `items` and `interactions`, with columns renamed to their roles."""
    is_derived: bool = False
    """Whether the catalogue was made from the interactions."""
    item_keys: list[str] = field(default_factory=list)
    """The catalogue's columns, other than `id`, by which the interactions name their items."""
    option_statuses: dict[Option, str] = field(default_factory=dict)
    """The options of these parts: `given` now, `kept` and applied, or kept but `unused`."""
    unused_columns: list[str] = field(default_factory=list)
    """The columns of the interactions that count for nothing, as the file spells them."""

    @property
    def parts(self) -> list[str]:
        """The parts that the user gave. A public data set has both, and no tables."""
        if self.catalog and not self.tables:
            return ["items", "interactions"]
        return list(self.tables)

    @property
    def column_report(self) -> dict[str, dict[str, Any]]:
        """For each table, which column was taken for which role, and which were not used."""
        report = {}
        for part, table in self.tables.items():
            roles = [role for role in _ROLES_BY_PART[part] if role in table.frame]
            report[part] = {
                "from": table.name,
                "rows": len(table.frame),
                "columns": {role: table.original_name(role) for role in roles},
                "unused": self.unused_columns if part == "interactions" else [],
            }
        return report


def read_user_data(
    items: Any,
    interactions: Any,
    options: ImportOptions,
    kept: Sequence[Option] = (),
    catalog: Catalog | None = None,
) -> ParsedImport:
    """Read and parse the items and the interactions, each of which is a path, a frame or None.

    Args:
        items: The catalogue.
        interactions: The interactions.
        options: The options that the user gives now.
        kept: The options of earlier imports. A given option replaces a kept one of its name.
        catalog: The stored items. With neither these nor `items`, the interactions give the catalogue.

    Raises:
        RecgraphError: If a file can't be read, or a given option would have no effect.
    """
    reader = _Reader(options, kept)
    inputs = {"items": items, "interactions": interactions}
    tables = {part: reader.read_part(part, data) for part, data in inputs.items() if data is not None}
    ColumnMapper(options.columns).check_mapping(list(tables.values()))
    if "items" in tables:
        reader.parse_items(tables["items"], tables.get("interactions"))
    if "interactions" in tables:
        reader.parse_interactions(tables["interactions"], reader.parsed.catalog or catalog)
    for option in reader.given:
        if option not in reader.taken:
            _raise_unused_option(option, tables)
    return reader.parsed


class _Reader:
    """Parses the parts in turn, and records which options each takes."""

    def __init__(self, options: ImportOptions, kept: Sequence[Option]) -> None:
        self.given = options.to_list()
        self.kept = kept
        self.taken: set[Option] = set()
        self.parsed = ParsedImport()

    def read_part(self, part: str, data: Any) -> Table:
        """Read a file or a frame as a table. Messages call a frame by the name of its `part`."""
        sheets = self._list_given("sheet") or self._list_kept(part, "sheet")
        if not isinstance(data, str | os.PathLike):
            table = table_from_frame(part, data)
        elif recbole.is_atomic_file(Path(data)):
            table = recbole.read_atomic_file(Path(data).expanduser())
        else:
            maps = [*self._list_given("map"), *self._list_kept(part, "map")]
            if part == "items":
                titles = [option.value for option in maps if option.key == "title"]
                aliases = ColumnMapper({"title": titles}).item_header_aliases
            else:
                aliases = list_header_aliases([option.value for option in maps if option.key == "user"])
            table = read_table(Path(data).expanduser(), aliases, [option.value for option in sheets])

        sheet = (table.sheet or "").casefold()
        self._record(part, "sheet", [option for option in sheets if option.value.casefold() == sheet])
        settings = {}
        for flag in ("dates", "decimal"):
            chosen = self._list_given(flag) or self._list_kept(part, flag)
            self._record(part, flag, chosen)
            settings[flag] = get_values(chosen, flag).get("")
        return replace(table, date_order=settings["dates"], decimal_mark=settings["decimal"])

    def parse_items(self, source: Table, interactions: Table | None) -> None:
        """Build the catalogue. It takes the types of its own columns, and of any that `interactions` lack too."""
        maps = [option for option in self._choose_maps("items", source) if option.key not in _ROLES_OF_NO_ITEM]
        table = ColumnMapper(get_values(maps, "map")).map_item_columns(source)
        for option in maps:
            if option.key == "id" and "id" not in table.frame:  # it is the title too
                table = table.copy_column("title", "id")

        types = {}
        for name, option in self._choose_types("items", table, self._list_given("type")).items():
            if name != "title" and (name != "id" or option.value == "text"):
                types[name] = option
        types |= self._choose_derived_types(table, interactions, types)
        self._record_types("items", table, types)
        skipped = [name for name, option in types.items() if option.value == "skip"]
        shown = replace(table, frame=table.frame.drop(skipped, strict=False))
        self._record("items", "map", [option for option in maps if _is_applied(option, shown)])

        notes = list(source.notes)
        if not types.pop("id", None):
            table, id_notes = repair_decimal_ids(table, "id", is_key=True)
            notes += id_notes
        self.parsed.tables["items"] = table
        self.parsed.catalog, catalog_notes = build_catalog(table, {name: types[name].value for name in types})
        self.parsed.notes += notes + catalog_notes

    def parse_interactions(self, source: Table, catalog: Catalog | None) -> None:
        """Parse the interactions, and derive a catalogue from them if there is none."""
        parsed = self.parsed
        parsed.is_derived = catalog is None
        maps = self._choose_maps("interactions", source)
        if not parsed.is_derived:
            maps = [option for option in maps if option.key in (*INTERACTION_ROLES, "review")]
        table = map_interaction_columns(source, parsed.tables.get("items"), get_values(maps, "map"))
        table, types = self._apply_interaction_types(table)
        weights = self._choose_weights(table)
        parsed.notes += source.notes

        attributes = []
        if parsed.is_derived and len(table.frame):
            named = {*get_values(maps, "map"), *types}
            attributes = [name for name in table.columns if name in named and name not in INTERACTION_ROLES]
            attribute_types = {name: types[name] for name in attributes if name in types}
            catalog, notes = derive_catalog(table, attributes, attribute_types, keep_ids="id" in types)
            parsed.catalog = catalog
            parsed.notes += notes

        result = parse_interactions(table, catalog, weights, literal_roles=types)
        parsed.interactions = result.frame
        parsed.item_keys = result.item_keys
        parsed.notes += result.notes

        if not parsed.is_derived and "title" not in result.item_keys:
            table = replace(table, frame=table.frame.drop("title", strict=False))
        self._record("interactions", "map", [option for option in maps if _is_applied(option, table)])
        used = {table.original_name(name) for name in table.columns if name in (*INTERACTION_ROLES, *attributes)}
        parsed.unused_columns = [name for name in map(source.original_name, source.columns) if name not in used]
        parsed.tables["interactions"] = table

    def _apply_interaction_types(self, table: Table) -> tuple[Table, dict[str, Any]]:
        """Return the table without its skipped columns, and the types that are declared for others."""
        # A type that the items took is theirs alone: `rating=skip` there must not drop users' ratings.
        given = [option for option in self._list_given("type") if option not in self.taken]
        types = {}
        for name, option in self._choose_types("interactions", table, given).items():
            if option.value == "skip":
                is_possible = name not in ("user", "id")
            elif name in INTERACTION_ROLES:
                is_possible = option.value == _ROLE_TYPES.get(name)
            else:
                is_possible = self.parsed.is_derived
            if is_possible:
                types[name] = option
        self._record_types("interactions", table, types)
        skipped = [name for name, option in types.items() if option.value == "skip"]
        declared = {name: option.value for name, option in types.items() if name not in skipped}
        return replace(table, frame=table.frame.drop(skipped)), declared

    def _choose_maps(self, part: str, table: Table) -> list[Option]:
        """Return a `--map` for each role that has one with a column of this table."""
        candidates = [*self._list_given("map"), *self._list_kept(part, "map")]
        chosen: dict[str, Option] = {}
        given_columns = set()
        for option in candidates:
            column = _find_column(table, option.value)
            if column is None or option.key in chosen or (option.part and column in given_columns):
                continue
            chosen[option.key] = option
            if not option.part:
                given_columns.add(column)
        return list(chosen.values())

    def _choose_types(self, part: str, table: Table, given: Sequence[Option]) -> dict[str, Option]:
        """Return the `--type` of each column that has one, by the column's name in the table."""
        by_column = {option: _find_original_column(table, option.key) for option in self._list_kept(part, "type")}
        by_column.update({option: _find_column(table, option.key) for option in given})
        check_conflicts(replace(option, key=by_column[option] or option.key) for option in given)
        return {column: option for option, column in by_column.items() if column}

    def _choose_derived_types(
        self, items: Table, interactions: Table | None, chosen: Mapping[str, Option]
    ) -> dict[str, Option]:
        """Return the `--type` of each column that no file has. The catalogue derives it, or else raises an error."""
        options = [option for option in self._list_kept("items", "type") if option.is_derived]
        for option in self._list_given("type"):
            names_role = interactions and normalize_column_name(option.key) in INTERACTION_ROLES
            if not names_role and not any(_find_column(table, option.key) for table in (items, interactions) if table):
                self.taken.add(option)
                options.append(replace(option, is_derived=True))
        by_column = {normalize_column_name(option.key): option for option in options}
        return {column: option for column, option in by_column.items() if column not in chosen}

    def _choose_weights(self, table: Table) -> dict[str, float]:
        """Return the weights of the events that the table has."""
        candidates = [*self._list_kept("interactions", "weight"), *self._list_given("weight")]
        if not candidates:
            return {}
        events = table.text_column("event").drop_nulls().unique().sort().to_list() if "event" in table.frame else []
        names = set(map(normalize_column_name, events))
        chosen = {}
        for option in candidates:
            if normalize_column_name(option.key) in names:
                chosen[option.name] = option
            elif not option.part:
                remedy = "Name their column with --map event=COLUMN."
                if events:
                    remedy = f"They have: {', '.join(events[:20])}."
                raise RecgraphError(f"--weight names the event {option.key!r}, which the interactions lack. {remedy}")
        self._record("interactions", "weight", list(chosen.values()))
        return get_values(chosen.values(), "weight")

    def _record_types(self, part: str, table: Table, types: dict[str, Option]) -> None:
        """Record types under the file's names for their columns, which outlast any `--map`."""
        self.taken.update(types.values())
        renamed = []
        for name, option in types.items():
            renamed.append(option if option.part else replace(option, key=table.original_name(name)))
        self._record(part, "type", renamed)

    def _record(self, part: str, flag: str, applied: Sequence[Option]) -> None:
        """Record the options of one flag that a part applied. Its other kept ones stay, unless replaced."""
        self.taken.update(applied)
        for option in applied:
            self.parsed.option_statuses[replace(option, part=part)] = "kept" if option.part else "given"
        names = {option.name for option in applied}
        columns = {normalize_column_name(option.column) for option in applied if option.column}
        for option in self._list_kept(part, flag):
            if option.name not in names and normalize_column_name(option.column or "") not in columns:
                self.parsed.option_statuses[option] = "unused"

    def _list_given(self, flag: str) -> list[Option]:
        return [option for option in self.given if option.flag == flag]

    def _list_kept(self, part: str, flag: str) -> list[Option]:
        return [option for option in self.kept if option.flag == flag and option.part == part]


def _find_column(table: Table, name: str) -> str | None:
    """Return the column that has a name now, or had it in the file."""
    return find_column(table.columns, [normalize_column_name(name)]) or _find_original_column(table, name)


def _find_original_column(table: Table, name: str) -> str | None:
    """Return the column that had a name in the file."""
    by_original = {normalize_column_name(table.original_name(column)): column for column in table.columns}
    return by_original.get(find_column(list(by_original), [normalize_column_name(name)]) or "")


def _is_applied(option: Option, table: Table) -> bool:
    """Return whether the column of a `--map` has its role in the renamed table."""
    name = "text" if option.key == "review" and "review" not in table.frame else option.key
    if name not in table.frame:
        return False
    original = normalize_column_name(table.original_name(name))
    return find_column([original], [normalize_column_name(option.value)]) is not None


def _raise_unused_option(option: Option, tables: dict[str, Table]) -> NoReturn:
    """Raise a `RecgraphError` that says why no table took an option."""
    names = " and ".join(dict.fromkeys(table.name for table in tables.values()))
    owners = [part for part, table in tables.items() if _find_column(table, option.column or "")]
    if option.flag == "sheet":
        reason = f"no sheet of that name is read from {names}. Leave it out."
    elif option.flag == "weight" or (option.key in _ROLES_OF_NO_ITEM and "interactions" not in tables):
        reason = "it is for interactions, and none are given. Add --interactions FILE, or leave it out."
    elif option.flag == "type" and not owners:
        columns = [table.original_name(name) for table in tables.values() for name in table.columns]
        choices = format_choices(option.key, columns)
        raise RecgraphError(f"--type names {option.key!r}, which is no attribute in {names}. {choices}")
    elif option.flag == "type":
        reason = f"that column is no attribute of the items, and can't be read so in {names}. Leave it out."
    elif option.key in _ROLES_OF_NO_ITEM and "interactions" not in owners:
        reason = f"{tables['interactions'].name} lacks that column. Name one of its own."
    elif owners == ["interactions"] and (option.key == "title" or option.key not in INTERACTION_ROLES):
        reason = (
            f"the items come from a catalogue, and not from {tables['interactions'].name}. "
            "Put that column in the catalogue, or import the interactions alone under a new name."
        )
    else:
        reason = f"in {names}, another option takes that column or the role {option.key}. Leave one out."
    raise RecgraphError(f"{option} would have no effect: {reason}")
