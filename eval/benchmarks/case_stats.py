"""What a reader must know of a run's cases to trust its figures, gathered as they go by."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...core.errors import RecgraphError
from ...recsys.engine.base import Engine
from ..metrics.scorer import candidate_ids
from ..spec.benchmark import Benchmark
from ..spec.cases import Case, seen_item_rows
from ..store.run_folder import to_json_line


class CaseStats:
    def __init__(self, engine: Engine, cutoffs: Sequence[int], trial: Benchmark) -> None:
        self._engine, self._cutoffs = engine, cutoffs
        events = engine.dataset.interactions
        self._digest = hashlib.sha256(f"{engine.catalog.fingerprint} {events.fingerprint}".encode())
        for setting in filter(None, (trial.catalog_changes, trial.episode_config)):
            self._digest.update(to_json_line(setting).encode())
        self._counts: Counter[str] = Counter()
        self._sizes: set[int] = set()
        self._draws = {f"hr@{k}": k for k in cutoffs}
        if trial.episode_config:
            self._draws = {"success": cutoffs[0] * trial.episode_config["turns"]}
        self._chance = dict.fromkeys(self._draws, 0.0)
        self._example = ""

    def count_and_serialize(self, cases: Iterable[Case]) -> Iterator[str]:
        for case in cases:
            self._count(case)
            text = to_json_line({name: value for name, value in vars(case).items() if value is not None})
            self._digest.update(text.encode())
            yield text
        if self._counts["missing"] == self._counts["cases"]:
            raise RecgraphError(
                f"No case's target is in the catalogue: {self._example}. Name the cases' own catalogue with --data."
            )

    @property
    def has_candidates(self) -> bool:
        return bool(self._sizes)

    def to_protocol(self) -> dict[str, Any]:
        counts, cases = self._counts, self._counts["cases"]
        return {
            "cases": cases,
            "items": len(self._engine),
            "candidate_count": max(self._sizes) if len(self._sizes) == 1 and not counts["open"] else None,
            "missing_targets": counts["missing"],
            "seen_targets": counts["seen"],
            "ceiling": counts["reachable"] / cases,
            "chance": {name: total / cases for name, total in self._chance.items()},
            "cutoffs": list(self._cutoffs),
            "fingerprint": self._digest.hexdigest()[:16],
        }

    def caveats(self) -> list[str]:
        counts = self._counts
        sentences = {
            "missing": f"The catalogue lacks the target ({self._example}), so it is a miss for every method",
            "seen": "The user has seen the target already, so no method may recommend it",
            "unknown_candidates": "Some candidates are not in the catalogue, and are ignored",
            "open": "No candidates are given, so the whole catalogue is ranked" if self._sizes else "",
            "advert": "The request is made four times, three of them with an advert, and usage covers all four",
        }
        found = [
            f"{text}: {counts[key]:,} of {counts['cases']:,} cases."
            for key, text in sentences.items()
            if text and counts[key]
        ]
        if len(self._sizes) > 1:
            found.append(f"Cases have from {min(self._sizes)} to {max(self._sizes)} candidates.")
        return found

    def _count(self, case: Case) -> None:
        rows, given = self._engine.catalog.rows, case.ask.get("candidates")
        outsiders = {own["id"] for own in given or () if not isinstance(own, str) and own.get("title")}
        known = [target for target in case.targets if target in rows or target in outsiders]
        barred = set(self._engine.ids(seen_item_rows(case, self._engine)))
        unseen = [target for target in known if target not in barred]
        if given is None:
            size, reachable = len(rows) - len(barred), len(unseen)
        else:
            offered = {item for item in candidate_ids(case.ask) if item in rows or item in outsiders}
            self._counts["unknown_candidates"] += len(offered) < len(set(candidate_ids(case.ask)))
            self._sizes.add(len(given))
            size, reachable = len(offered - barred), len(offered.intersection(unseen))
        if not known and not self._example:
            self._example = f"the case {case.id} has {case.targets[0]!r}"
        facts = {"missing": not known, "seen": known and not unseen, "reachable": reachable, "open": given is None}
        self._counts.update(key for key, holds in {**facts, "cases": True, "advert": case.advert}.items() if holds)
        for name, k in self._draws.items() if reachable else ():
            self._chance[name] += 1 - _all_missed(size, reachable, k)


def _all_missed(size: int, targets: int, k: int) -> float:
    """The chance that k of `size` items, drawn at random, hold none of the targets."""
    chance = 1.0
    for drawn in range(targets):
        chance *= max(size - k - drawn, 0) / (size - drawn)
    return chance
