"""Reading a platform's candidate list from a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...recsys.catalog.item_reference import ItemReference
from ...recsys.data.catalog_builder import build_catalog
from ...recsys.data.io.item_lists import DISAMBIGUATING_COLUMNS, read_item_list
from ...recsys.data.io.table import ROW_NUMBER, Table
from ...recsys.engine.base import Engine
from ...recsys.engine.record_linkage import get_matcher
from ..context import Context
from ..nodes.resolve_items import to_item_reference
from ..runtime.resources import Resources
from ..state import MAX_ITEMS, Candidate

_DESCRIPTION_ALIASES = ("description", "summary", "plot", "overview", "synopsis")


def read_candidates(path: str | Path, context: Context | None = None) -> list[str | Candidate]:
    """Read a file of items to rerank, for a graph's `candidates` input.

    Args:
        path: A table with a column of titles, of ids or both, or a plain list with a title on each line.
        context: The context that the graph will run with, or None for the default. If it or the settings name a
            catalogue, the rows are matched to it.

    Returns:
        The candidates in the file's order. A row that surely matches an item of the catalogue becomes that item's
        id. Any other is a dictionary of its non-empty cells, as text.

    Raises:
        RecgraphError: If the file can't be read, has no items or more than 1,000, or lacks a title where there is
            no catalogue.
    """
    table = read_item_list(Path(path).expanduser())
    resources = Resources(context)
    if table.frame.is_empty():
        raise RecgraphError(f"{path} has a header and no rows. Add a row for each item.")
    if table.frame.height > MAX_ITEMS:
        raise RecgraphError(f"{path} has {table.frame.height:,} items. Keep the first {MAX_ITEMS:,} or fewer.")
    if resources.has_catalog:
        table = table.resolve_columns({}, DISAMBIGUATING_COLUMNS | {"description": _DESCRIPTION_ALIASES})
        return _match_to_catalog(_read_rows(table), resources.engine)
    if "title" not in table.frame:
        raise RecgraphError(f"{path} has ids and no titles. Add a title column, or name their catalogue with --data.")
    # The graph builds this catalogue again, but only here can an error name its row in the file.
    titled = table.require_values("title")
    build_catalog(replace(titled, frame=table.frame.with_columns(id=table.text_column(ROW_NUMBER))), as_listed=True)
    return _read_rows(table)


def _read_rows(table: Table) -> list[Any]:
    """Return each row as a dictionary of its non-empty cells, as text."""
    columns = {name: table.text_column(name) for name in table.columns}
    rows = []
    for cells in zip(*columns.values(), strict=True):
        rows.append({name: cell for name, cell in zip(columns, cells, strict=True) if cell is not None})
    return rows


def _match_to_catalog(rows: list[dict[str, str]], engine: Engine) -> list[Any]:
    """Replace each row that surely matches an item by the item's id.

    A guess is left to the graph, which notes it. An external item loses an id that is some catalogue item's.
    """
    references: list[ItemReference] = [
        {**to_item_reference(row.get("title"), row), "id": row.get("id")} for row in rows
    ]
    candidates: list[Any] = []
    for row, match in zip(rows, get_matcher(engine).match_all(references), strict=True):
        if match.is_guess or row.get("id") in engine.catalog.rows:
            row.pop("id", None)
        if match.row is not None and not match.is_guess:
            candidates.append(engine.catalog.ids[match.row])
        elif "id" in row or "title" in row:
            candidates.append(row)
    return candidates
