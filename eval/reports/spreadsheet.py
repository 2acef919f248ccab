"""cases.csv: a row for each case and method."""

import csv
import json
from collections.abc import Mapping, Sequence
from typing import TextIO

from ...llm.usage import UNKNOWN_USAGE_KEYS
from ..spec.cases import Case
from .answers import RowsByMethod, case_item_titles, find_target_rank
from .columns import USAGE_FIELDS
from .format import is_unknown

_FIRST_COLUMNS = ("case", "method", "group", "user", "request", "target", "target_title", "rank", "items")
_LAST_COLUMNS = (*USAGE_FIELDS, "notes", "error", "scored", *UNKNOWN_USAGE_KEYS)
_to_json = json.JSONEncoder(ensure_ascii=False).encode


class CaseCsvWriter:
    """Writes the header at once, with a column for each of `metrics`, and then the cases as they are added."""

    def __init__(self, file: TextIO, metrics: Sequence[str], titles: Mapping[str, str]) -> None:
        self._writer = csv.writer(file)
        self._metrics = metrics
        self._titles = titles
        self._writer.writerow([*_FIRST_COLUMNS, *map(escape_formula, metrics), *_LAST_COLUMNS])

    def add(self, case: Case, rows: RowsByMethod, is_scored: bool) -> None:
        """Write a line for each of the case's rows. An unknown cost or count of tokens is left empty.

        A case is scored if every method has finished it.
        """
        case_titles = case_item_titles(case)
        target_titles = [case_titles.get(target) or self._titles.get(target) for target in case.targets]
        case_id = escape_formula(case.id)
        case_cells = [
            escape_formula(case.group),
            escape_formula(case.ask.get("user")),
            escape_formula(case.ask.get("request")),
            escape_formula(_to_json(case.targets)),
            escape_formula("; ".join(filter(None, target_titles))),
        ]
        self._writer.writerows(
            [
                case_id,
                escape_formula(label),
                *case_cells,
                find_target_rank(case, row),
                _to_json(row["items"]),
                *map(row["metrics"].get, self._metrics),
                *(None if is_unknown(row["usage"], name) else row["usage"].get(name) for name in USAGE_FIELDS),
                escape_formula(" ".join(row["notes"])),
                escape_formula(row["error"]),
                int(is_scored),
                *(row["usage"].get(name, 0) for name in UNKNOWN_USAGE_KEYS),
            ]
            for label, row in rows.items()
        )


def escape_formula(value: object) -> str:
    """Return a value as a cell's text, behind an apostrophe if a spreadsheet would run it as a formula."""
    if value is None:
        return ""
    text = str(value).replace("\0", " ")
    if text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{text}"
    return text
