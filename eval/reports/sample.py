"""The cases that the page holds: all of a small run, and a bounded sample of a large one."""

import heapq
import json
from collections.abc import Mapping
from typing import Any

from ..feedback.measures import measure_gain
from ..spec.cases import Case
from ..store.run_folder import ResultRow
from .answers import RowsByMethod, candidate_ids, case_item_titles, find_target_rank
from .columns import case_shuffle_key
from .format import Summary, find_reference, format_count, headline_metrics, metric_label
from .runs import TableRowNames
from .transcripts import iter_turn_lines

MAX_CASES = 500
MAX_FAILED_CASES = 50
MAX_BYTES = 3_000_000
_MAX_HISTORY = 20
_MAX_CANDIDATES = 120
_MAX_LIST_LENGTH = 20
_MAX_TARGETS = 20

_HeapEntry = tuple[int, int, Case, RowsByMethod]
"""A case's negated shuffle key, its number in the run, the case and its rows."""


class _ItemTable:
    """The items of the page's cases, which name them by number so that each title is held once."""

    def __init__(self, catalog_titles: Mapping[str, str]) -> None:
        self._catalog_titles = catalog_titles
        self._numbers: dict[tuple[str, str], int] = {}
        self.items: list[tuple[str, str]] = []
        """Each one's id and title."""

    def encode(self, ids: list[str], part: slice, case_titles: Mapping[str, str]) -> dict[str, Any]:
        """Return the numbers of a part of a list, and the whole list's length."""
        numbers = []
        for item_id in map(str, ids[part]):
            title = case_titles.get(item_id) or self._catalog_titles.get(item_id, "")
            item = (item_id, _cut(title, 160))
            if item not in self._numbers:
                self._numbers[item] = len(self.items)
                self.items.append(item)
            numbers.append(self._numbers[item])
        return {"items": numbers, "count": len(ids)}


class CaseSample:
    """Keeps the first cases of a seeded shuffle, and the first failed ones, which a sample could otherwise miss.

    `table_rows` is from `list_table_rows`. The page shows each seed's answer, as if it were another method's.
    """

    def __init__(self, summary: Summary, table_rows: TableRowNames, titles: Mapping[str, str], seed: int) -> None:
        self._table_rows = table_rows
        self._names = [name for names in table_rows.values() for name in names.values()]
        self._summary = summary
        self._titles = titles
        self._seed = seed
        self._metric = next(iter(headline_metrics(summary)), "")
        self._sampled: list[_HeapEntry] = []
        self._failed: list[_HeapEntry] = []
        self._case_count = 0

    def add(self, case: Case, rows: RowsByMethod) -> None:
        """Offer a scored case to the sample."""
        self._case_count += 1
        entry = (-case_shuffle_key(case.id, self._seed), self._case_count, case, rows)
        _push_bounded(self._sampled, entry, MAX_CASES)
        if any(row["error"] is not None for row in rows.values()):
            _push_bounded(self._failed, entry, MAX_FAILED_CASES)

    def to_page_data(self) -> dict[str, Any]:
        """Return what the page's scripts show: as many of the kept cases as fit in `MAX_BYTES`, in the run's order."""
        cases: dict[int, dict[str, Any]] = {}
        item_table = _ItemTable(self._titles)
        size = 0

        def include(entries: list[_HeapEntry], max_size: int) -> int:
            """Add entries in shuffled order until the page has this size. Return how many lead up to there."""
            nonlocal size
            for count, (_, number, case, rows) in enumerate(sorted(entries, reverse=True)):
                if number in cases:
                    continue
                if size > max_size:
                    return count
                known_item_count = len(item_table.items)
                cases[number] = self._encode_case(case, rows, item_table)
                size += len(json.dumps([cases[number], item_table.items[known_item_count:]]))
            return len(entries)

        include(self._failed, MAX_BYTES // 5)
        sampled_count = include(self._sampled, MAX_BYTES)
        return {
            "statement": self._describe_sample(len(cases), sampled_count),
            "methods": self._names,
            "colors": [index for index, names in enumerate(self._table_rows.values()) for _ in names],
            "references": self._find_references(),
            "hit_is_score": "simulator" in self._summary["protocol"],
            "metric": metric_label(self._metric),
            "items": item_table.items,
            "cases": [cases[number] for number in sorted(cases)],
        }

    def _find_references(self) -> list[int]:
        """Return the index of what each answer is compared with: its reference's with the same seed, or its first."""
        indexes = []
        for label, names in self._table_rows.items():
            references = self._table_rows[find_reference(self._summary, label)]
            first = next(iter(references.values()))
            indexes += [self._names.index(references.get(seed, first)) for seed in names]
        return indexes

    def _describe_sample(self, shown_count: int, sampled_count: int) -> str:
        if shown_count == self._case_count:
            return f"All {format_count(self._case_count, 'scored case')}."
        text = f"A seeded random sample of {sampled_count:,} of the {self._case_count:,} scored cases"
        if shown_count > sampled_count:
            text += f", and {shown_count - sampled_count:,} more in which a method failed"
        return f"{text}."

    def _encode_case(self, case: Case, rows: RowsByMethod, item_table: _ItemTable) -> dict[str, Any]:
        titles = case_item_titles(case)
        latest = slice(-_MAX_HISTORY, None)
        filters = ""
        if case.ask.get("filters"):
            filters = json.dumps(case.ask["filters"], ensure_ascii=False)
        return {
            "id": case.id,
            "group": case.group,
            "user": case.ask.get("user") or ", ".join(case.ask.get("users", ())) or None,
            "request": _cut(case.ask.get("request") or "", 3000),
            "filters": _cut(filters, 1000),
            "history": item_table.encode(case.history, latest, titles),
            "liked": item_table.encode(case.ask.get("liked") or [], latest, titles),
            "targets": item_table.encode(case.targets, slice(_MAX_TARGETS), titles),
            "candidates": item_table.encode(candidate_ids(case), slice(_MAX_CANDIDATES), titles),
            "answers": [
                item_table.encode(row["items"], slice(_MAX_LIST_LENGTH), titles) | self._describe_answer(case, row)
                for row in map(rows.__getitem__, self._names)
            ],
        }

    def _describe_answer(self, case: Case, row: ResultRow) -> dict[str, Any]:
        items = row["items"]
        answer: dict[str, Any] = {
            "hits": [index for index, item in enumerate(items[:_MAX_LIST_LENGTH]) if item in case.targets],
            "rank": find_target_rank(case, row),
        }
        if "outcome" in row:
            answer["outcome"] = row["outcome"]
            answer["gain"] = measure_gain(row["metrics"])
        elif case.truth:
            answer["outcome"] = f"said yes to {format_count(len(items), 'item')}"
        elif not case.targets:
            answer["outcome"] = f"took {format_count(len(items), 'item')}"
        turns = []
        for turn in row.get("transcript", ()):
            lines = iter_turn_lines(turn, case, self._titles)
            turns.append([[heading, _cut(text, 600)] for heading, text in lines])
        return answer | {
            "score": row["metrics"].get(self._metric),
            "reasons": [_cut(reason, 300) for reason in row.get("reasons", [])[:_MAX_LIST_LENGTH]],
            "turns": turns,
            "notes": row["notes"],
            "error": row["error"] and _cut(row["error"], 1000),
        }


def _push_bounded(heap: list[_HeapEntry], entry: _HeapEntry, max_size: int) -> None:
    if len(heap) < max_size:
        heapq.heappush(heap, entry)
    else:
        heapq.heappushpop(heap, entry)


def _cut(text: str, max_length: int) -> str:
    if len(text) <= max_length:
        return text
    return text[: max_length - 1] + "…"
