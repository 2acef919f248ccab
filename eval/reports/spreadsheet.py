"""cases.csv: a row for each case and method."""

import csv
import json
from collections.abc import Mapping, Sequence
from typing import TextIO

from ..spec.cases import Case
from .answers import RowsByMethod, case_item_titles, find_target_rank
from .columns import USAGE_FIELDS

_ids = json.JSONEncoder(ensure_ascii=False).encode


class CaseCsvWriter:
    def __init__(self, file: TextIO, metrics: Sequence[str], titles: Mapping[str, str]) -> None:
        self._writer, self._metrics, self._titles = csv.writer(file), metrics, titles
        first = ["case", "method", "group", "user", "request", "target", "target_title", "rank", "items"]
        self._writer.writerow([*first, *map(escape_formula, metrics), *USAGE_FIELDS, "notes", "error", "scored"])

    def add(self, case: Case, answers: RowsByMethod, scored: bool) -> None:
        own = case_item_titles(case)
        titles = "; ".join(filter(None, (own.get(target) or self._titles.get(target) for target in case.targets)))
        shared = case.group, case.ask.get("user"), case.ask.get("request"), _ids(case.targets), titles
        case_id, about = escape_formula(case.id), [escape_formula(text) for text in shared]
        self._writer.writerows(
            [
                *(case_id, escape_formula(label), *about, find_target_rank(case, row), _ids(row["items"])),
                *map(row["metrics"].get, self._metrics),
                *map(row["usage"].get, USAGE_FIELDS),
                *(escape_formula(" ".join(row["notes"])), escape_formula(row["error"]), int(scored)),
            ]
            for label, row in answers.items()
        )


def escape_formula(value: object) -> str:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    if value is None:
        return ""
    text = str(value).replace("\0", " ")
    return f"'{text}" if text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@")) else text
