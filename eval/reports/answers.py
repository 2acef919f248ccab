"""Each case with every method's row for it."""

import marshal
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, cast

from ...core.errors import RecgraphError
from ..spec.cases import Case
from ..store.run_folder import ResultRow, shown_item_ids
from .format import sort_metrics
from .runs import ReportedRun, read_catalog_titles

RowsByMethod = dict[str, ResultRow]
"""By label, in the order of the methods. A method that hasn't finished the case is absent."""


@dataclass(frozen=True)
class CaseResults:
    metrics: list[str]
    """Every metric that some row has."""
    cases: Iterator[tuple[Case, RowsByMethod]]
    """In the order of the case file."""


@contextmanager
def open_case_results(runs: Sequence[ReportedRun]) -> Iterator[CaseResults]:
    """Rows come in the order in which they finished. SQLite regroups them on disk, so that memory stays flat."""
    labels = [label for run in runs for label in run.labels.values()]
    places = {label: place for place, label in enumerate(labels)}
    metrics: set[str] = set()

    def records() -> Iterator[tuple[bytes, int, bytes]]:
        for run in runs:
            for row in run.folder.rows():
                if row["method"] in run.labels:
                    metrics.update(row["metrics"])
                    yield _key(row["case"]), places[run.labels[row["method"]]], marshal.dumps(cast(dict, row))

    with closing(sqlite3.connect("")) as database:

        def rows_of(case: Case) -> RowsByMethod:
            found = database.execute("SELECT place, row FROM rows WHERE id = ? ORDER BY place", [_key(case.id)])
            return {labels[place]: marshal.loads(row) for place, row in found}

        database.execute("CREATE TABLE rows (id, place, row, UNIQUE (id, place))")
        database.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?, ?)", records())
        yield CaseResults(sort_metrics(metrics), ((case, rows_of(case)) for case in runs[0].folder.cases()))


def find_target_rank(case: Case, row: ResultRow) -> int | None:
    """The place of the first target in the list, from 1. A target that was not on offer is no hit, and has none."""
    rank = min((row["items"].index(target) + 1 for target in case.targets if target in row["items"]), default=None)
    if rank and "invalid_answer" in row["notes"]:
        hits = {int(name[3:]): hit for name, hit in row["metrics"].items() if name.startswith("hr@")}
        return None if any(k >= rank and not hit for k, hit in hits.items()) else rank
    return rank


def candidate_ids(case: Case) -> list[str]:
    return [str(item["id"] if isinstance(item, dict) else item) for item in case.ask.get("candidates") or ()]


def case_item_titles(case: Case) -> dict[str, str]:
    """Of the items that the case itself describes."""
    described = [item for item in [*(case.ask.get("candidates") or ()), case.advert] if isinstance(item, dict)]
    return {str(item["id"]): item["title"] for item in described if item.get("title")}


def read_case_details(runs: Sequence[ReportedRun], case_id: str) -> dict[str, Any]:
    """All that was shown and answered in one case, and how its candidates were drawn."""
    first = runs[0]
    case = next((case for case in first.folder.cases() if case.id == case_id), None)
    if case is None:
        some = ", ".join(repr(case.id) for case, _ in zip(first.folder.cases(), range(5), strict=False))
        raise RecgraphError(f"{first.folder.path} has no case {case_id!r}. Give an id from cases.csv, such as {some}.")
    rows: RowsByMethod = {}
    for run in runs:
        own = {row["method"]: row for row in run.folder.rows() if row["case"] == case.id}
        rows |= {label: own[method] for method, label in run.labels.items() if method in own}
    titles = read_catalog_titles(runs) | case_item_titles(case)
    named = [
        *case.history,
        *case.targets,
        *candidate_ids(case),
        *(i for row in rows.values() for i in shown_item_ids(row)),
    ]
    extras = {
        name: value
        for name in ("group", "weight", "advert", "changed", "truth")
        if (value := getattr(case, name)) is not None
    }
    return {
        "id": case.id,
        **case.ask,
        "history": case.history,
        "targets": case.targets,
        "candidates": case.ask.get("candidates"),
        **extras,
        "sampler": first.protocol.candidates,
        "seed": first.protocol.seed,
        "protocol": {
            "benchmark": first.protocol.benchmark,
            "data": first.protocol.data,
            "split": first.protocol.split,
            "candidates": first.protocol.candidates,
            "seen_items": first.protocol.seen_items,
        },
        "methods": rows,
        "titles": {item: titles[item] for item in named if item in titles},
    }


def _key(case: str) -> bytes:
    return case.encode(errors="surrogatepass")
