"""Each case of a run, joined with every method's row for it."""

import marshal
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from ...core.errors import RecgraphError
from ..spec.cases import Case
from ..store.run_folder import ResultRow, RunFolder, shown_item_ids
from .format import sort_metrics
from .rows import read_rows
from .runs import ReportedRun, find_run_with_slices, read_catalog_titles

RowsByMethod = dict[str, ResultRow]
"""By label, in the order of the methods. A method that hasn't finished the case is absent."""

_OPTIONAL_CASE_FIELDS = ("group", "slices", "weight", "advert", "changed", "truth")


@dataclass(frozen=True)
class CaseResults:
    metrics: list[str]
    """Every metric that some row has."""
    cases: Iterator[tuple[Case, RowsByMethod]]
    """In the order of the case file."""


@contextmanager
def open_case_results(runs: Sequence[ReportedRun]) -> Iterator[CaseResults]:
    """Group the runs' rows by case.

    Rows are stored in the order in which they finished. SQLite regroups them on disk, so that memory stays flat.
    """
    labels = [label for run in runs for label in run.labels.values()]
    positions = {label: position for position, label in enumerate(labels)}
    metrics: set[str] = set()

    def iter_records() -> Iterator[tuple[bytes, int, bytes]]:
        for run in runs:
            for row in read_rows(run.folder):
                if row["method"] in run.labels:
                    metrics.update(row["metrics"])
                    position = positions[run.labels[row["method"]]]
                    yield _encode_id(row["case"]), position, marshal.dumps(cast(dict, row))

    with closing(sqlite3.connect("")) as database:

        def select_rows(case: Case) -> RowsByMethod:
            query = "SELECT position, row FROM rows WHERE id = ? ORDER BY position"
            records = database.execute(query, [_encode_id(case.id)])
            return {labels[position]: marshal.loads(row) for position, row in records}

        database.execute("CREATE TABLE rows (id, position, row, UNIQUE (id, position))")
        database.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?, ?)", iter_records())
        cases = ((case, select_rows(case)) for case in find_run_with_slices(runs).folder.cases())
        yield CaseResults(sort_metrics(metrics), cases)


def find_target_rank(case: Case, row: ResultRow) -> int | None:
    """Return the rank of the first target in the row's list, from 1, or None for a miss.

    A target that was not on offer is no hit, so it has no rank either.
    """
    ranks = [row["items"].index(target) + 1 for target in case.targets if target in row["items"]]
    if not ranks:
        return None
    rank = min(ranks)
    if "invalid_answer" in row["notes"]:
        for name, hit in row["metrics"].items():
            if name.startswith("hr@") and int(name.removeprefix("hr@")) >= rank and not hit:
                return None
    return rank


def candidate_ids(case: Case) -> list[str]:
    """Return the ids of the case's candidates. There are none if it ranks the whole catalogue."""
    candidates = case.ask.get("candidates") or ()
    return [str(item["id"] if isinstance(item, dict) else item) for item in candidates]


def case_item_titles(case: Case) -> dict[str, str]:
    """Return, by id, the titles of the candidates and the advert that the case itself describes."""
    items = [*(case.ask.get("candidates") or ()), case.advert]
    return {str(item["id"]): item["title"] for item in items if isinstance(item, dict) and item.get("title")}


def read_case_details(runs: Sequence[ReportedRun], case_id: str) -> dict[str, Any]:
    """Return all that was shown and answered in one case, and how its candidates were drawn.

    Raises:
        RecgraphError: If the runs have no such case.
    """
    case = _find_case(find_run_with_slices(runs).folder, case_id)
    rows: RowsByMethod = {}
    for run in runs:
        run_rows = {row["method"]: row for row in read_rows(run.folder) if row["case"] == case.id}
        rows |= {label: run_rows[method] for method, label in run.labels.items() if method in run_rows}

    titles = read_catalog_titles(runs) | case_item_titles(case)
    items = [*case.history, *case.targets, *candidate_ids(case)]
    for row in rows.values():
        items += shown_item_ids(row)

    optional_fields = {name: getattr(case, name) for name in _OPTIONAL_CASE_FIELDS}
    protocol = runs[0].protocol
    return {
        "id": case.id,
        **case.ask,
        "history": case.history,
        "targets": case.targets,
        "candidates": case.ask.get("candidates"),
        **{name: value for name, value in optional_fields.items() if value is not None},
        "sampler": protocol.candidates,
        "seed": protocol.seed,
        "protocol": {
            "benchmark": protocol.benchmark,
            "data": protocol.data,
            "split": protocol.split,
            "candidates": protocol.candidates,
            "seen_items": protocol.seen_items,
        },
        "methods": rows,
        "titles": {item: titles[item] for item in items if item in titles},
    }


def _find_case(folder: RunFolder, case_id: str) -> Case:
    for case in folder.cases():
        if case.id == case_id:
            return case
    examples = ", ".join(repr(case.id) for case in islice(folder.cases(), 5))
    raise RecgraphError(f"{folder.path} has no case {case_id!r}. Give an id from cases.csv, such as {examples}.")


def _encode_id(case_id: str) -> bytes:
    return case_id.encode(errors="surrogatepass")
