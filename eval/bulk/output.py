"""The file of answers: a line for each request in JSON Lines, and a row for each item in CSV and Parquet."""

import csv
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from ...core.errors import RecgraphError
from ..reports.spreadsheet import escape_formula

OutputRecord = dict[str, Any]
"""id, row, user, request, items, constraints, notes and error."""
OutputWriter = Callable[[Iterable[OutputRecord], Path], None]
_COLUMNS = "id row user request rank item_id title score reason notes error".split()
_NUMBER_TYPES = {"row": pl.Int64, "rank": pl.Int64, "score": pl.Float64}
_LINE_END_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
"""JSON allows these in a string, but many readers would break the line at them."""


def select_writer(out: Path) -> OutputWriter:
    """Return the writer for the file's extension. Raise `RecgraphError` if there is none."""
    writers = {
        ".jsonl": _write_json_lines,
        ".ndjson": _write_json_lines,
        ".csv": _write_csv,
        ".parquet": _write_parquet,
    }
    if out.suffix.lower() not in writers or out.is_dir():
        raise RecgraphError(f"Can't write answers to {out}. Name a file that ends in .jsonl, .csv or .parquet.")
    return writers[out.suffix.lower()]


def _write_json_lines(records: Iterable[OutputRecord], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        for record in records:
            file.write(json.dumps(record, ensure_ascii=False).translate(_LINE_END_ESCAPES) + "\n")


def _write_csv(records: Iterable[OutputRecord], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        for row in _flatten(records):
            cells = [row.get(name) if name in _NUMBER_TYPES else escape_formula(row.get(name)) for name in _COLUMNS]
            writer.writerow(cells)


def _write_parquet(records: Iterable[OutputRecord], path: Path) -> None:
    """Go by way of a file that Polars can stream."""
    schema = {name: _NUMBER_TYPES.get(name, pl.String) for name in _COLUMNS}
    with TemporaryDirectory() as scratch:
        json_lines = Path(scratch, "rows.jsonl")
        _write_json_lines(_flatten(records), json_lines)
        pl.scan_ndjson(json_lines, schema=schema).sink_parquet(path)


def _flatten(records: Iterable[OutputRecord]) -> Iterator[dict[str, Any]]:
    """Yield a row for each item. A request with no items still has a row, for its notes or its error."""
    for record in records:
        request_cells = {name: record[name] for name in ("id", "row", "user", "request", "error")}
        notes = " ".join(note["message"] for note in record["notes"]) or None
        if not record["items"]:
            yield request_cells | {"notes": notes}
        for rank, item in enumerate(record["items"], 1):
            item_cells = {name: item.get(name) for name in ("title", "score", "reason")}
            yield request_cells | item_cells | {"rank": rank, "item_id": item["id"], "notes": notes}
            notes = None  # only a request's first row has them
