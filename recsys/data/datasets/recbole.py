"""RecBole's atomic files (Zhao et al., CIKM 2021): NAME.inter and NAME.item, whose headers read `field:type`."""

from pathlib import Path

import polars as pl

from ....core.errors import RecgraphError
from ...text.column_names import tidy
from ..io.column_roles import ITEM_ID, TITLE
from ..io.column_types import LISTS
from ..io.table import Table, read_utf8, table_of, trimmed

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


def is_atomic(path: Path) -> bool:
    return path.suffix in _SUFFIXES


def read_atomic(path: Path) -> Table:
    """Its cells are never quoted: a quote belongs to the title."""
    try:
        rows = pl.scan_csv(read_utf8(path), separator="\t", quote_char=None, infer_schema=False, has_header=False)
        cells = trimmed(rows)
    except pl.exceptions.PolarsError as error:
        raise RecgraphError(f"{path} is empty, or has a row with more tabs than its header. Mend the row.") from error
    fields = [(cell or "").rpartition(":") for cell in cells.row(0)]
    if not all(name for name, _, _ in fields):
        raise RecgraphError(
            f"{path} has no header of RecBole's. Start it like user_id:token, with tabs between fields."
        )
    names = [_OUR_NAMES.get(name, name) for name, _, _ in fields]
    table = table_of(path.name, cells.slice(1), names, 2)
    lists = [tidy(name) for name, (*_, kind) in zip(names, fields, strict=True) if kind == "token_seq"]
    frame = table.frame.with_columns(_joined(table.frame[name]) for name in lists if name in (*LISTS, "specs"))
    if path.suffix == ".inter" and "rating" in frame:
        frame = frame.with_columns(pl.col("rating").replace(["-1", "-1.0"], None))  # Anime's "watched, not rated"
    table = Table(table.name, frame, written=table.written)
    # Each set names its own item field, and Steam's two files disagree on it.
    keys = [name for name in table.columns if name.endswith("_id") and name != "user_id"]
    table = table.named({"item_id": (*ITEM_ID, *keys[:1])})
    if path.suffix == ".inter":
        return table
    # Of Steam's `title` and `app_name`, only the second is always there.
    table = table.named({}, {"title": ("app_name", *TITLE)})
    return table if "title" in table.frame else Table(table.name, table.frame.with_columns(title="item_id"))


def _joined(cells: pl.Series) -> pl.Series:
    """A sequence is split at spaces, but some sets keep their source's commas, and brackets."""
    bare = cells.str.strip_chars("[]").str.replace_all(r"(^|, ?)['\"]|['\"](,|$)", "$1$2")
    return bare.str.replace_all(", ?" if bare.str.contains(",").any() else " ", "|").replace("", None)
