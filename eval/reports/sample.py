"""The cases that the page holds: all of a small run, and a bounded sample of a large one."""

import heapq
import json
from collections.abc import Mapping
from typing import Any

from ..spec.cases import Case
from ..store.run_folder import ResultRow
from .answers import RowsByMethod, candidate_ids, case_item_titles, find_target_rank
from .caveats import format_count
from .columns import case_shuffle_key
from .format import Summary, headline_metrics, metric_label
from .transcripts import iter_turn_lines

MAX_CASES, MAX_FAILED_CASES, MAX_BYTES = 500, 50, 3_000_000
_HISTORY, _CANDIDATES, _LIST, _TARGETS = 20, 120, 20, 20


class CaseSample:
    """Keeps the first cases of a seeded shuffle, and the first failed ones, which a sample could otherwise miss."""

    def __init__(self, summary: Summary, titles: Mapping[str, str], seed: int) -> None:
        self._summary, self._titles, self._seed = summary, titles, seed
        self._chief = next(iter(headline_metrics(summary)), "")
        self._drawn: list[tuple[int, int, Case, RowsByMethod]] = []
        self._failed: list[tuple[int, int, Case, RowsByMethod]] = []
        self._seen = 0

    def add(self, case: Case, answers: RowsByMethod) -> None:
        self._seen += 1
        entry = (-case_shuffle_key(case.id, self._seed), self._seen, case, answers)
        _keep(self._drawn, entry, MAX_CASES)
        if any(row["error"] is not None for row in answers.values()):
            _keep(self._failed, entry, MAX_FAILED_CASES)

    def to_page_data(self) -> dict[str, Any]:
        """What the page's script shows. Items are numbers in `items`, so that each title is held once."""
        kept: dict[int, dict[str, Any]] = {}
        items: dict[tuple[str, str], int] = {}
        size = drawn = 0
        for entries, room in (self._failed, MAX_BYTES // 5), (self._drawn, MAX_BYTES):
            drawn = 0
            for _, place, case, answers in sorted(entries, reverse=True):
                if place not in kept:
                    if size > room:
                        break
                    new: list[tuple[str, str]] = []
                    kept[place] = self._shown(case, answers, items, new)
                    size += len(json.dumps([kept[place], new]))
                drawn += 1
        statement = f"All {format_count(self._seen, 'scored case')}."
        if len(kept) < self._seen:
            failed = f", and {len(kept) - drawn:,} more in which a method failed" if len(kept) > drawn else ""
            statement = f"A seeded random sample of {drawn:,} of the {self._seen:,} scored cases{failed}."
        return {
            "statement": statement,
            "methods": list(self._summary["results"]),
            "baseline": self._summary["protocol"]["baseline"],
            "metric": metric_label(self._chief),
            "items": list(items),
            "cases": [kept[place] for place in sorted(kept)],
        }

    def _shown(
        self, case: Case, answers: RowsByMethod, items: dict[tuple[str, str], int], new: list[tuple[str, str]]
    ) -> dict[str, Any]:
        own = case_item_titles(case)

        def number(item: str) -> int:
            named = (item, _cut(own.get(item) or self._titles.get(item, ""), 160))
            if named not in items:
                items[named] = len(items)
                new.append(named)
            return items[named]

        def some(ids: list[str], part: slice) -> dict[str, Any]:
            return {"items": [number(str(item)) for item in ids[part]], "count": len(ids)}

        def answer(row: ResultRow) -> dict[str, Any]:
            return some(row["items"], slice(_LIST)) | {
                "hits": [place for place, item in enumerate(row["items"][:_LIST]) if item in case.targets],
                "rank": find_target_rank(case, row),
                **({} if case.targets else {"outcome": f"took {format_count(len(row['items']), 'item')}"}),
                **({"outcome": f"said yes to {format_count(len(row['items']), 'item')}"} if case.truth else {}),
                "score": row["metrics"].get(self._chief),
                "reasons": [_cut(reason, 300) for reason in row.get("reasons", [])[:_LIST]],
                "turns": [
                    [[who, _cut(text, 600)] for who, text in iter_turn_lines(turn, case, self._titles)]
                    for turn in row.get("transcript", ())
                ],
                "notes": row["notes"],
                "error": None if row["error"] is None else _cut(row["error"], 1000),
            }

        return {
            "id": case.id,
            "group": case.group,
            "user": case.ask.get("user") or ", ".join(case.ask.get("users", ())) or None,
            "request": _cut(case.ask.get("request") or "", 3000),
            "filters": _cut(json.dumps(case.ask["filters"], ensure_ascii=False), 1000)
            if case.ask.get("filters")
            else "",
            "history": some(case.history, slice(-_HISTORY, None)),
            "liked": some(case.ask.get("liked") or [], slice(-_HISTORY, None)),
            "targets": some(case.targets, slice(_TARGETS)),
            "candidates": some(candidate_ids(case), slice(_CANDIDATES)),
            "answers": [answer(row) for row in answers.values()],
        }


def _keep(heap: list, entry: tuple, most: int) -> None:
    (heapq.heappush if len(heap) < most else heapq.heappushpop)(heap, entry)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
