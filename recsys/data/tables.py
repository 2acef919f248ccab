"""Tables of text, from a CSV file as people save it or from a data frame."""

import csv
import gzip
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import polars as pl
import polars.selectors as cs
from charset_normalizer import from_bytes

from ...core.errors import RecgraphError

ROW = "#row"
"""The column that holds each row's number, as a spreadsheet shows it."""
Aliases = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Table:
    name: str
    frame: pl.DataFrame
    separator: str = ","

    def named(self, required: Aliases, optional: Aliases | None = None) -> "Table":
        """The table with each known column under our name for it. The required ones must be there."""
        renames = {}
        for name, aliases in {**required, **(optional or {})}.items():
            if found := _column(self.frame.columns, aliases):
                renames[found] = name
            elif name in required:
                raise RecgraphError(f"{self.name} has no {aliases[0]} column. Name one {' or '.join(aliases[:2])}.")
        shadowed = {name: f"other_{name}" for name in renames.values() if name in self.frame and name not in renames}
        return replace(self, frame=self.frame.rename(renames | shadowed))

    def filled(self, *columns: str) -> "Table":
        for name in columns:
            if self.frame[name].has_nulls():
                row = self.frame.filter(pl.col(name).is_null())[ROW][0]
                raise RecgraphError(f"{self.name}, row {row}: the {name} is empty. Fill it in, or remove the row.")
        return self

    def refuse(self, column: str, bad: pl.Series, problem: str) -> NoReturn:
        first = self.frame.filter(bad).row(0, named=True)
        raise RecgraphError(f"{self.name}, row {first[ROW]}: {column} is {first[column]!r}, {problem}")


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise RecgraphError(f"Can't read {path}: {error.strerror}. Check that the file is there.") from error
    if path.suffix == ".gz":
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise RecgraphError(f"Can't unpack {path} ({error}). Copy or download it again.") from error
    # Left to choose among all code pages, the detector takes MovieLens's Latin-1 for Central European.
    text = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise RecgraphError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")


def read_csv(path: Path, required: Aliases) -> Table:
    """The header is the first line that names the required columns; lines above it are a title."""
    text = read_text(path)
    for above, line in enumerate(islice(re.finditer(".*\n?", text), 20)):
        for separator in ",;\t|":
            header = [_tidy(cell) for cell in next(csv.reader([line[0][:10_000]], delimiter=separator), [])]
            if all(_column(header, aliases) for aliases in required.values()):
                return Table(path.name, _body(path, text[line.start() :], header, separator, above), separator)
    names = " and ".join(aliases[0] for aliases in required.values())
    raise RecgraphError(f"{path} has no header row that names {names}. Add one as its first line.")


def from_frame(name: str, data: Any) -> Table:
    """A Polars or pandas frame, or anything that Polars makes one from, as if it had been saved as CSV."""
    frame = pl.DataFrame(
        data.astype(object).where(data.notna(), None).to_dict("list") if hasattr(data, "iloc") else data
    )
    whole = [column.name for column in frame.select(cs.float()) if (column % 1 == 0).all() and column.is_finite().all()]
    frame = frame.with_columns(pl.col(whole).cast(pl.Int64, strict=False))  # pandas makes ids 1.0 when one is missing
    frame = frame.with_columns(cs.list().cast(pl.List(pl.String)).list.join("|")).cast(pl.String)
    return Table(name, _trimmed(frame.rename(_tidy), 1))


def _body(path: Path, text: str, header: list[str], separator: str, above: int) -> pl.DataFrame:
    names = [name or f"#{position}" for position, name in enumerate(header)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise RecgraphError(f"{path} has two columns named {twice[0]!r}. Rename one.")
    try:
        frame = pl.read_csv(text.encode(), separator=separator, infer_schema=False, new_columns=names)
    except pl.exceptions.PolarsError as error:
        rows = enumerate(csv.reader(text.splitlines(keepends=True), delimiter=separator), above + 1)
        wide = next((f", row {number}," for number, cells in rows if len(cells) > len(names)), "")
        raise RecgraphError(
            f"{path}{wide} has more cells than its header, or a stray quote. "
            f'Put quotes around a cell that holds {separator!r}, and write a quote inside it as "".'
        ) from error
    return _trimmed(frame.drop(name for name in names if name.startswith("#")), above + 2)


def _trimmed(frame: pl.DataFrame, first_row: int) -> pl.DataFrame:
    frame = frame.with_columns(pl.all().str.strip_chars().replace("", None)).with_row_index(ROW, first_row)
    return frame.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))


def _tidy(name: str) -> str:
    """`Item ID`, `itemId` and `item-id` are all `item_id`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _column(columns: list[str], aliases: tuple[str, ...]) -> str | None:
    bare = {name.replace("_", ""): name for name in columns}
    return next((bare[key] for alias in aliases if (key := alias.replace("_", "")) in bare), None)
