"""A table from any kind of file, by its extension, or from a data frame."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import orjson
import polars as pl
import polars.selectors as cs

from ....core.errors import RecgraphError, format_choices
from ...text.column_names import MAX_HEADER_ROWS, ColumnAliases, find_header_row, has_required_columns
from . import limits
from .table import Table, build_table, read_csv, read_utf8, require_content, trim_cells

WORKBOOK_EXTENSIONS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_EXTENSIONS = (".jsonl", ".ndjson", ".json")
PARQUET_EXTENSIONS = (".parquet", ".pq")
TABLE_EXTENSIONS = (".csv", ".tsv", *WORKBOOK_EXTENSIONS, *JSON_EXTENSIONS, *PARQUET_EXTENSIONS)


def file_extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, required: ColumnAliases, sheets: Sequence[str] = ()) -> Table:
    """`required` says which row is the header, and which sheet of a workbook is meant, of `sheets` or of all."""
    if file_extension(path) in WORKBOOK_EXTENSIONS:
        return _sheet(path, required, sheets)
    if file_extension(path) in JSON_EXTENSIONS:
        return _typed(path.name, _json(path))
    return _typed(path.name, _parquet(path)) if file_extension(path) in PARQUET_EXTENSIONS else read_csv(path, required)


def table_from_frame(name: str, data: Any) -> Table:
    """A Polars or pandas frame, or anything that Polars makes one from."""
    try:
        if hasattr(data, "iloc"):
            data = data.reset_index() if any(data.index.names) and not set(data.index.names) & set(data) else data
            data = {str(column): _from_pandas(cells) for column, cells in data.items()}
        frame = data.collect() if isinstance(data, pl.LazyFrame) else pl.DataFrame(data, strict=False)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise RecgraphError(
            f"Can't make a table of the {name} ({str(error).splitlines()[0]}). Give a Polars or pandas frame."
        ) from error
    return _typed(name, frame)


def _from_pandas(cells: Any) -> pl.Series:
    """Polars's own conversion needs pyarrow."""
    if cells.dtype.kind == "M":
        return pl.Series(cells.to_numpy("datetime64[us]"))
    if cells.dtype.kind in "iuf" and not hasattr(cells.dtype, "na_value"):
        return pl.Series(cells.to_numpy())
    values = [
        None if gap else cell.tolist() if hasattr(cell, "tolist") else cell
        for cell, gap in zip(cells.tolist(), cells.isna().tolist(), strict=True)
    ]
    if any(isinstance(cell, list | tuple | set) for cell in values):
        return pl.Series([[*map(str, c)] if isinstance(c, list | tuple | set) else c and [str(c)] for c in values])
    return pl.Series(values, strict=False)


def _typed(name: str, frame: pl.DataFrame) -> Table:
    """An object's fields become columns. Bytes, such as pictures, are no attribute."""
    while nested := frame.select(cs.struct()).columns:
        frame = frame.unnest(nested, separator=" ")
    frame = frame.drop(cs.binary(), cs.object())
    frame = frame.with_columns(cs.float().fill_nan(None), cs.duration().dt.total_minutes(fractional=True))
    return build_table(name, trim_cells(frame.lazy()), frame.columns, 1)


def _json(path: Path) -> pl.DataFrame:
    data = require_content(path, read_utf8(path)).replace(b'": NaN', b'": null')  # as Python writes a missing number
    try:
        if data[:1000].lstrip().startswith(b"["):
            return pl.read_json(data, infer_schema_length=None)
        limits.check_line_lengths(path, data)
        return pl.read_ndjson(data, infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        raise RecgraphError(
            f"{path}{_broken_line(data)} can't be read as JSON. Write one object on each line, or one list of objects."
        ) from error


def _broken_line(data: bytes) -> str:
    for number, line in enumerate(io.BytesIO(data), 1) if not data[:1000].lstrip().startswith(b"[") else ():
        try:
            if line.strip() and not isinstance(orjson.loads(line), dict):
                return f", line {number},"
        except orjson.JSONDecodeError:
            return f", line {number},"
    return ""


def _parquet(path: Path) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(limits.read_bytes(path))
        limits.check_shape(path, scan.select(pl.len()).collect().item(), scan.collect_schema().len())
        return scan.collect()
    except pl.exceptions.PolarsError as error:
        raise RecgraphError(f"{path} is not a whole Parquet file. Copy or save it again.") from error


def _sheet(path: Path, required: ColumnAliases, named: Sequence[str]) -> Table:
    import fastexcel

    data = limits.read_bytes(path)
    try:
        if zipfile.is_zipfile(packed := io.BytesIO(data)):
            limits.check_unpacked_size(path, sum(part.file_size for part in zipfile.ZipFile(packed).infolist()))
        book = fastexcel.read_excel(data)
        names = [name for name in book.sheet_names if not named or name.casefold() in map(str.casefold, named)]
        if not names:
            raise RecgraphError(f"{path} has no sheet {named[0]!r}. {format_choices(named[0], book.sheet_names)}")
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in names]
        cells = {
            sheet.name: trim_cells(sheet.to_polars().lazy()) for sheet in sheets if named or sheet.visible == "visible"
        }
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise RecgraphError(f"{path} can't be read as a workbook. Save it again, with no password.") from error
    above = {
        name: find_header_row(sheet.head(MAX_HEADER_ROWS).rows(), required)
        for name, sheet in cells.items()
        if len(sheet)
    }
    if not above:
        raise RecgraphError(f"{path} is empty. Give it a header row, and a row for each entry.")
    fitting = [name for name, at in above.items() if has_required_columns(cells[name].row(at), required)]
    if len(fitting) > 1 and required:
        raise RecgraphError(
            f"{path} has several sheets that could be meant: {', '.join(fitting)}. Name one with --sheet, "
            "or save it alone."
        )
    name = (fitting or list(above))[0]
    sheet, at = cells[name], above[name]
    called = path.name if len(book.sheet_names) == 1 else f"{path.name}, sheet {name}"
    return build_table(called, sheet.slice(at + 1), sheet.row(at), at + 2)
