"""RecBole's atomic files (Zhao et al., CIKM 2021).

A data set is NAME.inter and NAME.item: tab-separated files whose headers read `field:type`.
"""

from pathlib import Path

import polars as pl

from ....core.errors import RecgraphError
from ...text.column_names import normalize_column_name
from ..io.column_roles import ITEM_ID_ALIASES, TITLE_ALIASES
from ..io.column_types import LIST_COLUMN_NAMES
from ..io.table import Table, build_table, read_utf8, trim_cells

_SUFFIXES = (".item", ".inter")
_FIELD_RENAMES = {"class": "genres"}
_LIST_FIELDS = {*LIST_COLUMN_NAMES, "specs"}


def find_files(path: Path) -> tuple[Path | None, Path] | None:
    """Find the files that a path means: FOLDER/NAME, either file, or a folder of one data set.

    Returns:
        The items' file, which is None if it is missing, and the interactions' file. None if there
        are no interactions.

    Raises:
        RecgraphError: If the path is a folder of several data sets.
    """
    if path.is_dir():
        files = sorted(path.glob("[!.]*.inter"))
        if len(files) > 1:
            names = ", ".join(file.name for file in files)
            raise RecgraphError(f"{path} holds several RecBole sets: {names}. Name one, like {files[0]}.")
        stem = files[0].with_suffix("") if files else path / path.name
    elif is_atomic_file(path):
        stem = path.with_suffix("")
    else:
        stem = path

    items = Path(f"{stem}.item")
    interactions = Path(f"{stem}.inter")
    if not interactions.is_file():
        return None
    if not items.is_file():
        return None, interactions
    return items, interactions


def is_atomic_file(path: Path) -> bool:
    """Return whether the path ends in .item or .inter."""
    return path.suffix in _SUFFIXES


def read_atomic_file(path: Path) -> Table:
    """Read an atomic file as a table with the column `item_id`, and for items `title` too."""
    cells = _read_cells(path)
    names = []
    list_columns = []
    for header_cell in cells.row(0):
        field_name, _, field_type = (header_cell or "").rpartition(":")
        if not field_name:
            raise RecgraphError(
                f"{path} has no header of RecBole's. Start it like user_id:token, with tabs between fields."
            )
        name = _FIELD_RENAMES.get(field_name, field_name)
        names.append(name)
        column = normalize_column_name(name)
        if field_type == "token_seq" and column in _LIST_FIELDS:
            list_columns.append(column)

    table = build_table(path.name, cells.slice(1), names, first_row=2)
    frame = table.frame.with_columns(_join_tokens(table.frame[name]) for name in list_columns)
    if path.suffix == ".inter" and "rating" in frame:
        # In the Anime set, -1 means "watched, not rated".
        frame = frame.with_columns(pl.col("rating").replace(["-1", "-1.0"], None))
    table = Table(table.name, frame, original_names=table.original_names)

    # Each set names its own item field, and Steam's two files disagree on it.
    id_columns = [name for name in table.columns if name.endswith("_id") and name != "user_id"]
    table = table.resolve_columns({"item_id": (*ITEM_ID_ALIASES, *id_columns[:1])})
    if path.suffix == ".inter":
        return table
    # Of Steam's `title` and `app_name`, only the second is always there.
    table = table.resolve_columns({}, {"title": ("app_name", *TITLE_ALIASES)})
    if "title" in table.frame:
        return table
    return Table(table.name, table.frame.with_columns(title="item_id"))


def _read_cells(path: Path) -> pl.DataFrame:
    """Read the header and the rows as text. Cells are never quoted: a quote belongs to the title."""
    try:
        rows = pl.scan_csv(
            read_utf8(path),
            separator="\t",
            quote_char=None,
            infer_schema=False,
            has_header=False,
        )
        return trim_cells(rows)
    except pl.exceptions.PolarsError as error:
        message = f"{path} is empty, or has a row with more tabs than its header. Mend the row."
        raise RecgraphError(message) from error


def _join_tokens(cells: pl.Series) -> pl.Series:
    """Put `|` between the tokens of a `token_seq` field.

    RecBole separates tokens with spaces, but some sets keep their source's commas and brackets.
    """
    bare = cells.str.strip_chars("[]").str.replace_all(r"(^|, ?)['\"]|['\"](,|$)", "$1$2")
    separator = ", ?" if bare.str.contains(",").any() else " "
    return bare.str.replace_all(separator, "|").replace("", None)
