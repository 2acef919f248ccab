"""Reads a table from a file of any supported format, chosen by its extension, or from a frame."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import replace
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
    """Return the extension in lower case, looking past a final `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_table(path: Path, required: ColumnAliases, sheets: Sequence[str] = ()) -> Table:
    """Read a file as a table.

    Args:
        path: The file, which may be gzipped. One with an unknown extension is read as CSV.
        required: The columns by which the header row, and a workbook's sheet, are recognised.
        sheets: The sheets of a workbook to choose from. By default, all visible ones.
    """
    extension = file_extension(path)
    if extension in WORKBOOK_EXTENSIONS:
        return _read_workbook(path, required, sheets)
    if extension in JSON_EXTENSIONS:
        return _build_typed_table(path.name, _read_json(path))
    if extension in PARQUET_EXTENSIONS:
        return _build_typed_table(path.name, _read_parquet(path))
    return read_csv(path, required)


def table_from_frame(name: str, data: Any) -> Table:
    """Build a table from a Polars or pandas frame, or from anything that Polars makes one from.

    `name` is what messages call the table.
    """
    try:
        if hasattr(data, "iloc"):
            data = _convert_pandas_frame(data)
        frame = data.collect() if isinstance(data, pl.LazyFrame) else pl.DataFrame(data, strict=False)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        reason = str(error).splitlines()[0]
        message = f"Can't make a table of the {name} ({reason}). Give a Polars or pandas frame."
        raise RecgraphError(message) from error
    return _build_typed_table(name, frame)


def _convert_pandas_frame(frame: Any) -> dict[str, pl.Series]:
    """Convert the columns, and a named index. Polars's own conversion would need pyarrow."""
    if any(frame.index.names) and not set(frame.index.names) & set(frame):
        frame = frame.reset_index()
    return {str(name): _convert_pandas_column(cells) for name, cells in frame.items()}


def _convert_pandas_column(cells: Any) -> pl.Series:
    if cells.dtype.kind == "M":
        return pl.Series(cells.to_numpy("datetime64[us]"))
    if cells.dtype.kind in "iuf" and not hasattr(cells.dtype, "na_value"):
        return pl.Series(cells.to_numpy())

    values: list[Any] = []
    for cell, is_missing in zip(cells.tolist(), cells.isna().tolist(), strict=True):
        if is_missing:
            values.append(None)
        elif hasattr(cell, "tolist"):  # a NumPy scalar or array
            values.append(cell.tolist())
        else:
            values.append(cell)
    if not any(isinstance(value, list | tuple | set) for value in values):
        return pl.Series(values, strict=False)

    lists = []
    for value in values:
        if isinstance(value, list | tuple | set):
            lists.append(list(map(str, value)))
        elif value:
            lists.append([str(value)])
        else:
            lists.append(value)
    return pl.Series(lists)


def _build_typed_table(name: str, frame: pl.DataFrame) -> Table:
    """Build a table from a frame that has types.

    An object's fields become columns. Bytes, such as pictures, are no attribute and are dropped.
    """
    while struct_columns := frame.select(cs.struct()).columns:
        frame = frame.unnest(struct_columns, separator=" ")
    frame = frame.drop(cs.binary(), cs.object())
    frame = frame.with_columns(
        cs.float().fill_nan(None),
        cs.duration().dt.total_minutes(fractional=True),
    )
    return build_table(name, trim_cells(frame.lazy()), frame.columns, first_row=1)


def _read_json(path: Path) -> pl.DataFrame:
    data = require_content(path, read_utf8(path))
    data = data.replace(b'": NaN', b'": null')  # Python writes a missing number as NaN
    is_array = data[:1000].lstrip().startswith(b"[")
    try:
        if is_array:
            return pl.read_json(data, infer_schema_length=None)
        limits.check_line_lengths(path, data)
        return pl.read_ndjson(data, infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        location = str(path)
        if not is_array:
            line_number = _find_invalid_json_line(data)
            if line_number is not None:
                location += f", line {line_number},"
        raise RecgraphError(
            f"{location} can't be read as JSON. Write one object on each line, or one list of objects."
        ) from error


def _find_invalid_json_line(data: bytes) -> int | None:
    """Return the number of the first line that is neither blank nor a JSON object."""
    for number, line in enumerate(io.BytesIO(data), 1):
        try:
            if line.strip() and not isinstance(orjson.loads(line), dict):
                return number
        except orjson.JSONDecodeError:
            return number
    return None


def _read_parquet(path: Path) -> pl.DataFrame:
    try:
        scan = pl.scan_parquet(limits.read_bytes(path))
        row_count = scan.select(pl.len()).collect().item()
        limits.check_shape(path, row_count, scan.collect_schema().len())
        return scan.collect()
    except pl.exceptions.PolarsError as error:
        message = f"{path} is not a whole Parquet file. Copy or save it again."
        raise RecgraphError(message) from error


def _read_workbook(path: Path, required: ColumnAliases, sheet_names: Sequence[str]) -> Table:
    """Read the one sheet that has the required columns, or else the first that isn't empty."""
    sheets, sheet_count = _load_sheets(path, sheet_names)
    header_rows = {}
    matching = []
    for name, cells in sheets.items():
        if not len(cells):
            continue
        header_rows[name] = find_header_row(cells.head(MAX_HEADER_ROWS).rows(), required)
        if has_required_columns(cells.row(header_rows[name]), required):
            matching.append(name)
    if not header_rows:
        raise RecgraphError(f"{path} is empty. Give it a header row, and a row for each entry.")
    if len(matching) > 1 and required:
        raise RecgraphError(
            f"{path} has several sheets that could be meant: {', '.join(matching)}. "
            "Name one with --sheet, or save it alone."
        )

    name = (matching or list(header_rows))[0]
    cells = sheets[name]
    header_row = header_rows[name]
    table_name = path.name
    if sheet_count != 1:
        table_name += f", sheet {name}"
    body = cells.slice(header_row + 1)
    table = build_table(table_name, body, cells.row(header_row), first_row=header_row + 2)
    return replace(table, sheet=name)


def _load_sheets(path: Path, sheet_names: Sequence[str]) -> tuple[dict[str, pl.DataFrame], int]:
    """Return the cells of the named sheets, or of all visible ones, and the count of all sheets."""
    import fastexcel

    data = limits.read_bytes(path)
    try:
        buffer = io.BytesIO(data)
        if zipfile.is_zipfile(buffer):
            members = zipfile.ZipFile(buffer).infolist()
            limits.check_unpacked_size(path, sum(member.file_size for member in members))
        workbook = fastexcel.read_excel(data)
        wanted = {name.casefold() for name in sheet_names}
        names = [name for name in workbook.sheet_names if not wanted or name.casefold() in wanted]
        if not names:
            choices = format_choices(sheet_names[0], workbook.sheet_names)
            raise RecgraphError(f"{path} has no sheet {sheet_names[0]!r}. {choices}")
        sheets = {}
        for name in names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if wanted or sheet.visible == "visible":
                sheets[sheet.name] = trim_cells(sheet.to_polars().lazy())
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        message = f"{path} can't be read as a workbook. Save it again, with no password."
        raise RecgraphError(message) from error
    return sheets, len(workbook.sheet_names)
