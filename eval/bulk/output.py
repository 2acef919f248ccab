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
_TYPES = {"row": pl.Int64, "rank": pl.Int64, "score": pl.Float64}
_COLUMNS = "id row user request rank item_id title score reason notes error".split()
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}
"""JSON allows these in a string, but many readers would break the line at them."""


def select_writer(out: Path) -> OutputWriter:
    writers = {".jsonl": _json_lines, ".ndjson": _json_lines, ".csv": _csv, ".parquet": _parquet}
    if out.suffix.lower() not in writers or out.is_dir():
        raise RecgraphError(f"Can't write answers to {out}. Name a file that ends in .jsonl, .csv or .parquet.")
    return writers[out.suffix.lower()]


def _json_lines(records: Iterable[OutputRecord], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(json.dumps(record, ensure_ascii=False).translate(_LINE_ENDS) + "\n" for record in records)


def _csv(records: Iterable[OutputRecord], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        writer.writerows(
            [row.get(name) if name in _TYPES else escape_formula(row.get(name)) for name in _COLUMNS]
            for row in _flat(records)
        )


def _parquet(records: Iterable[OutputRecord], path: Path) -> None:
    """By way of a file that Polars can stream."""
    with TemporaryDirectory() as scratch:
        _json_lines(_flat(records), lines := Path(scratch, "rows.jsonl"))
        pl.scan_ndjson(lines, schema={name: _TYPES.get(name, pl.String) for name in _COLUMNS}).sink_parquet(path)


def _flat(records: Iterable[OutputRecord]) -> Iterator[OutputRecord]:
    """A request with no items still has a row, for its notes or its error."""
    for record in records:
        shared = {name: record[name] for name in ("id", "row", "user", "request", "error")}
        notes = " ".join(note["message"] for note in record["notes"]) or None
        if not record["items"]:
            yield shared | {"notes": notes}
        for rank, item in enumerate(record["items"], 1):
            own = {name: item.get(name) for name in ("title", "score", "reason")}
            yield shared | own | {"rank": rank, "item_id": item["id"], "notes": notes if rank == 1 else None}
