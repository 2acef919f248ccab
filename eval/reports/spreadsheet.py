"""cases.csv, with a row for each case, method and seed; and table.csv, with one for each figure of the summary."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TextIO

from ...llm.usage import UNKNOWN_USAGE_KEYS
from ..spec.cases import Case
from .answers import RowsByMethod, case_item_titles, find_target_rank
from .breakdown import list_breakdowns
from .columns import USAGE_FIELDS
from .comparisons import find_test
from .format import Summary, find_reference, is_unknown, list_tests
from .runs import TableRowNames

_FIRST_COLUMNS = ("case", "method", "group", "user", "request", "target", "target_title", "rank", "items")
_LAST_COLUMNS = (*USAGE_FIELDS, "notes", "error", "scored", *UNKNOWN_USAGE_KEYS, "seed", "slices")
_TABLE_COLUMNS = (
    "method slice group metric cases seeds mean sd low high "
    "versus difference difference_low difference_high p adjusted_p"
).split()
_to_json = json.JSONEncoder(ensure_ascii=False).encode


class CaseCsvWriter:
    """Writes the header at once, with a column for each of `metrics`, and then the cases as they are added."""

    def __init__(
        self, file: TextIO, metrics: Sequence[str], table_rows: TableRowNames, titles: Mapping[str, str]
    ) -> None:
        self._methods = {name: (label, seed) for label, names in table_rows.items() for seed, name in names.items()}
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
                escape_formula(self._methods[label][0]),
                *case_cells,
                find_target_rank(case, row),
                _to_json(row["items"]),
                *map(row["metrics"].get, self._metrics),
                *(None if is_unknown(row["usage"], name) else row["usage"].get(name) for name in USAGE_FIELDS),
                escape_formula(" ".join(row["notes"])),
                escape_formula(row["error"]),
                int(is_scored),
                *(row["usage"].get(name, 0) for name in UNKNOWN_USAGE_KEYS),
                self._methods[label][1],
                " ".join(case.slices or ()),
            ]
            for label, row in rows.items()
        )


def render_table_csv(summary: Summary) -> str:
    """Return table.csv: every metric of each method, over all the cases and then in each slice and group."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _TABLE_COLUMNS)
    writer.writeheader()
    for label, result in summary["results"].items():
        for metric, record in _iter_records(summary, label, result):
            record["cases"] = result.get("metric_cases", {}).get(metric, result["cases"])
            if test := find_test(list_tests(summary, metric), label, find_reference(summary, label)):
                record |= {"p": test["p"], "adjusted_p": test["adjusted_p"]}
            writer.writerow(record)
    for breakdown in list_breakdowns(summary):
        for subset in breakdown.subsets:
            place = {breakdown.kind: escape_formula(subset.name), "cases": subset.case_count}
            for label, result in subset.results.items():
                writer.writerows({**record, **place} for _, record in _iter_records(summary, label, result))
    return text.getvalue()


def _iter_records(summary: Summary, label: str, scores: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each metric in `scores`, which has a method's `metrics` and `differences`, with its cells."""
    seed_count = len(summary["results"][label].get("seeds", ())) or 1
    for metric, estimate in scores["metrics"].items():
        record = {"method": escape_formula(label), "metric": escape_formula(metric), "seeds": seed_count, **estimate}
        if difference := scores.get("differences", {}).get(metric):
            record["versus"] = escape_formula(find_reference(summary, label))
            record["difference"] = difference["mean"]
            record["difference_low"] = difference["low"]
            record["difference_high"] = difference["high"]
        yield metric, record


def escape_formula(value: object) -> str:
    """Return a value as a cell's text, behind an apostrophe if a spreadsheet would run it as a formula."""
    if value is None:
        return ""
    text = str(value).replace("\0", " ")
    if text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{text}"
    return text
