"""A platform's list, from a file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...recsys.catalog.item_reference import ItemReference
from ...recsys.data.dataset import build_catalog
from ...recsys.data.io.item_lists import DISAMBIGUATING_COLUMNS, read_item_list
from ...recsys.data.io.table import ROW_NUMBER
from ...recsys.engine.base import Engine
from ...recsys.engine.record_linkage import get_matcher
from ..context import Context
from ..nodes.resolve_items import to_item_reference
from ..runtime.resources import Resources
from ..state import MAX_ITEMS, Candidate


def read_candidates(path: str | Path, context: Context | None = None) -> list[str | Candidate]:
    """The input `candidates`, in the file's order. Where the context names a catalogue, rows that it has become ids."""
    table, resources = read_item_list(Path(path).expanduser()), Resources(context)
    if table.frame.is_empty():
        raise RecgraphError(f"{path} has a header and no rows. Add a row for each item.")
    if table.frame.height > MAX_ITEMS:
        raise RecgraphError(f"{path} has {table.frame.height:,} items. Keep the first {MAX_ITEMS:,} or fewer.")
    if resources.has_catalog:
        table = table.resolve_columns(
            {}, DISAMBIGUATING_COLUMNS | {"description": ("description", "summary", "plot", "overview", "synopsis")}
        )
    elif "title" not in table.frame:
        raise RecgraphError(f"{path} has ids and no titles. Add a title column, or name their catalogue with --data.")
    else:
        # The graph types the cells again, but only here can a fault be given its row in the file.
        build_catalog(
            replace(table.require_values("title"), frame=table.frame.with_columns(id=table.text_column(ROW_NUMBER)))
        )
    columns = {name: table.text_column(name) for name in table.columns}
    rows: list[Any] = [
        {name: cell for name, cell in zip(columns, cells, strict=True) if cell is not None}
        for cells in zip(*columns.values(), strict=True)
    ]
    return _matched(rows, resources.engine) if resources.has_catalog else rows


def _matched(rows: list[dict[str, str]], engine: Engine) -> list[Any]:
    """A guess is left to the graph, which notes it. An outsider gives up an id that is some other item's."""
    entries: list[ItemReference] = [{**to_item_reference(row.get("title"), row), "id": row.get("id")} for row in rows]
    candidates: list[Any] = []
    for row, match in zip(rows, get_matcher(engine).match_all(entries), strict=True):
        if match.is_guess or row.get("id") in engine.catalog.rows:
            row.pop("id", None)
        if match.row is not None and not match.is_guess:
            candidates.append(engine.catalog.ids[match.row])
        elif "id" in row or "title" in row:
            candidates.append(row)
    return candidates
