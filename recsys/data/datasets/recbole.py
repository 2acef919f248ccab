"""RecBole's atomic files (Zhao et al., CIKM 2021): NAME.inter and NAME.item, whose headers read `field:type`."""

from pathlib import Path

import polars as pl

from ....core.errors import RecgraphError
from ...text.column_names import normalize_column_name
from ..io.column_roles import ITEM_ID_ALIASES, TITLE_ALIASES
from ..io.column_types import LIST_COLUMN_NAMES
from ..io.table import Table, build_table, read_utf8, trim_cells

_SUFFIXES = (".item", ".inter")
_OUR_NAMES = {"class": "genres"}


def find_files(path: Path) -> tuple[Path | None, Path] | None:
    """The items and the interactions that `path` means: FOLDER/NAME, either file, or a folder of one set."""
    if not path.is_dir():
        stem = path.with_suffix("") if path.suffix in _SUFFIXES else path
    elif len(found := sorted(path.glob("[!.]*.inter"))) > 1:
        names = ", ".join(file.name for file in found)
        raise RecgraphError(f"{path} holds several RecBole sets: {names}. Name one, like {found[0]}.")
    else:
        stem = found[0].with_suffix("") if found else path / path.name
    items, events = (Path(f"{stem}{suffix}") for suffix in _SUFFIXES)
    return (items if items.is_file() else None, events) if events.is_file() else None


def is_atomic_file(path: Path) -> bool:
    return path.suffix in _SUFFIXES


def read_atomic_file(path: Path) -> Table:
    """Its cells are never quoted: a quote belongs to the title."""
    try:
        rows = pl.scan_csv(read_utf8(path), separator="\t", quote_char=None, infer_schema=False, has_header=False)
        cells = trim_cells(rows)
    except pl.exceptions.PolarsError as error:
        raise RecgraphError(f"{path} is empty, or has a row with more tabs than its header. Mend the row.") from error
    fields = [(cell or "").rpartition(":") for cell in cells.row(0)]
    if not all(name for name, _, _ in fields):
        raise RecgraphError(
            f"{path} has no header of RecBole's. Start it like user_id:token, with tabs between fields."
        )
    names = [_OUR_NAMES.get(name, name) for name, _, _ in fields]
    table = build_table(path.name, cells.slice(1), names, 2)
    lists = [normalize_column_name(name) for name, (*_, kind) in zip(names, fields, strict=True) if kind == "token_seq"]
    frame = table.frame.with_columns(
        _joined(table.frame[name]) for name in lists if name in (*LIST_COLUMN_NAMES, "specs")
    )
    if path.suffix == ".inter" and "rating" in frame:
        frame = frame.with_columns(pl.col("rating").replace(["-1", "-1.0"], None))  # Anime's "watched, not rated"
    table = Table(table.name, frame, original_names=table.original_names)
    # Each set names its own item field, and Steam's two files disagree on it.
    keys = [name for name in table.columns if name.endswith("_id") and name != "user_id"]
    table = table.resolve_columns({"item_id": (*ITEM_ID_ALIASES, *keys[:1])})
    if path.suffix == ".inter":
        return table
    # Of Steam's `title` and `app_name`, only the second is always there.
    table = table.resolve_columns({}, {"title": ("app_name", *TITLE_ALIASES)})
    return table if "title" in table.frame else Table(table.name, table.frame.with_columns(title="item_id"))


def _joined(cells: pl.Series) -> pl.Series:
    """A sequence is split at spaces, but some sets keep their source's commas, and brackets."""
    bare = cells.str.strip_chars("[]").str.replace_all(r"(^|, ?)['\"]|['\"](,|$)", "$1$2")
    return bare.str.replace_all(", ?" if bare.str.contains(",").any() else " ", "|").replace("", None)
