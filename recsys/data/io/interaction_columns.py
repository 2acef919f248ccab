"""Finds which column of an interactions table is the user, the item, the quantity and so on."""

import tomllib
from collections.abc import Mapping
from pathlib import Path

from ...text.column_names import ColumnAliases, find_column, normalize_column_name
from .column_roles import INTERACTION_COLUMNS, TITLE_ALIASES, USER_ALIASES
from .table import Table

_TOML = tomllib.loads(Path(__file__).with_name("interaction_columns.toml").read_text("utf-8"))


def _split_names(section: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    return {key: tuple(names.split()) for key, names in section.items()}


_ROLES = _split_names(_TOML["roles"])
_ROLES["user"] = (*USER_ALIASES, *_ROLES["user"])
_ROLES["id"] = (*INTERACTION_COLUMNS["id"], *_ROLES["id"])
_ORDER_ROLES = _split_names(_TOML["order_roles"])
_EXPORTS = [_split_names(export) for export in _TOML["exports"].values()]

INTERACTION_ROLES = (*_ROLES, *_ORDER_ROLES)
STATUS_WORDS = _split_names(_TOML["values"])
CATALOG_CODE_COLUMNS = _split_names(_TOML["catalogue"])["codes"]


def list_header_aliases(user_columns: list[str]) -> ColumnAliases:
    """Return the names by which the header row is recognised, given those mapped to `user`."""
    return {"user": (*map(normalize_column_name, user_columns), *_ROLES["user"])}


def map_interaction_columns(table: Table, items: Table | None, columns: Mapping[str, str] | None = None) -> Table:
    """Return the table with its columns renamed to their roles, of which it must have `user` and `id`.

    Args:
        table: The interactions.
        items: The items with their columns renamed, if they are read too. The item's column may
            have the name that they give their ids.
        columns: The user's column for a role, or for an attribute's name. Such a column is guessed
            for no other role.

    Raises:
        RecgraphError: If no column names the user, or none the item.
    """
    export = next((export for export in _EXPORTS if find_column(table.columns, export["marks"])), {})
    aliases = {role: (*export.get(role, ()), *names) for role, names in _ROLES.items()}
    titles = (*export.get("title", ()), *TITLE_ALIASES)
    aliases["title"] = titles
    aliases["id"] = (*aliases["id"], *titles)
    if items and "id" in items.frame:
        catalog_id_name = normalize_column_name(items.original_name("id"))
        if catalog_id_name != "id":
            aliases["id"] = (catalog_id_name, *aliases["id"])

    renames: dict[str, str] = {}

    def claim(role: str, names: tuple[str, ...]) -> None:
        column = find_column([name for name in table.columns if name not in renames], names)
        if column and role not in renames.values():
            renames[column] = role

    for name, column in (columns or {}).items():
        claim("text" if name == "review" else name, (normalize_column_name(column),))
    claim("order", export.get("order", ()))
    for role, names in aliases.items():
        claim(role, names)
    if {"order", "quantity"} & set(renames.values()):
        for role, names in _ORDER_ROLES.items():
            claim(role, names)

    # Titles that the user named may be all that tells the items apart.
    has_titles_only = "id" not in renames.values() and "title" in (columns or {})
    if "id" not in renames.values() and not has_titles_only:
        table.raise_missing_column("item_id")
    if "user" not in renames.values():
        table.raise_missing_column("user_id")

    # A column that has a role's name, but was not taken for it, must not pass for it.
    for name in table.columns:
        if name in INTERACTION_ROLES and name not in renames:
            renames[name] = f"unused {name}"
    table = table.rename_columns(renames)
    return table.copy_column("title", "id") if has_titles_only else table
