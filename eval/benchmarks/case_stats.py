"""What a reader must know of a run's cases to trust its figures, gathered as they go by."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ...core.errors import RecgraphError
from ...recsys.engine.base import Engine
from ..metrics.scorer import candidate_ids
from ..spec.benchmark import Benchmark
from ..spec.cases import Case, seen_item_rows
from ..store.run_folder import serialize_case, to_json_line


class CaseStats:
    """Counts of a run's cases. They are whole once `count_and_serialize` has gone through all of them."""

    def __init__(self, engine: Engine, cutoffs: list[int], benchmark: Benchmark) -> None:
        self.cutoffs = cutoffs
        self._engine = engine
        data_fingerprint = f"{engine.catalog.fingerprint} {engine.dataset.interactions.fingerprint}"
        self._digest = hashlib.sha256(data_fingerprint.encode())
        for settings in (benchmark.catalog_changes, benchmark.episode_config):
            if settings:
                self._digest.update(to_json_line(settings).encode())
        self._counts: Counter[str] = Counter()
        self._candidate_counts: set[int] = set()
        self._oracle_turns: list[int | None] = []
        self._items_shown = {f"hr@{k}": k for k in cutoffs}
        """For each metric with a chance level, how many items a method gets to show."""
        if benchmark.episode_config:
            self._items_shown = {"success": cutoffs[0] * benchmark.episode_config["turns"]}
        self._chance_totals = dict.fromkeys(self._items_shown, 0.0)
        self._missing_example = ""
        self._has_recall = not benchmark.episode_config
        self._best_recall_total = 0.0

    def count_and_serialize(self, cases: Iterable[Case], hashes_groups: bool) -> Iterator[str]:
        """Yield each case's line. At the end, raise `RecgraphError` if the catalogue has none of the targets.

        The fingerprint leaves out the cases' slices, and their groups unless `hashes_groups`.
        """
        for case in cases:
            self._count(case)
            hashed = replace(case, slices=None, group=case.group if hashes_groups else None)
            self._digest.update(serialize_case(hashed).encode())
            yield serialize_case(case)
        if self._counts["missing"] == self._counts["cases"]:
            raise RecgraphError(
                f"No case's target is in the catalogue: {self._missing_example}. "
                "Name the cases' own catalogue with --data."
            )

    @property
    def has_candidates(self) -> bool:
        """Whether any case has a list of candidates."""
        return bool(self._candidate_counts)

    @property
    def candidate_count(self) -> int | None:
        """The number of candidates, if every case has the same."""
        if len(self._candidate_counts) != 1 or self._counts["open"]:
            return None
        return max(self._candidate_counts)

    @property
    def fingerprint(self) -> str:
        """A digest of the training data and the cases."""
        return self._digest.hexdigest()[:16]

    def to_protocol(self) -> dict[str, Any]:
        """Return the fields of the run's protocol that depend on the cases."""
        counts = self._counts
        return {
            "cases": counts["cases"],
            "items": len(self._engine),
            "candidate_count": self.candidate_count,
            "missing_targets": counts["missing"],
            "seen_targets": counts["seen"],
            "ceiling": counts["reachable"] / counts["cases"],
            "chance": {metric: total / counts["cases"] for metric, total in self._chance_totals.items()},
            **self._summarize_oracle(),
            "cutoffs": list(self.cutoffs),
            "fingerprint": self.fingerprint,
        }

    def list_caveats(self) -> list[str]:
        """Return a sentence for each kind of odd case that there is."""
        counts = self._counts
        sentences = {
            "missing": f"The catalogue lacks the target ({self._missing_example}), so it is a miss for every method",
            "seen": "The user has seen the target already, so no method may recommend it",
            "unknown_candidates": "Some candidates are not in the catalogue, and are ignored",
            "open": "No candidates are given, so the whole catalogue is ranked",
            "advert": "The request is made four times, three of them with an advert, and usage covers all four",
        }
        if not self.has_candidates:
            del sentences["open"]  # it is the rule, then
        caveats = [
            f"{sentence}: {counts[kind]:,} of {counts['cases']:,} cases."
            for kind, sentence in sentences.items()
            if counts[kind]
        ]
        if counts["overfull"] and self._has_recall:
            k = self.cutoffs[-1]
            caveats.append(
                f"A list of {k} can't hold all the targets in {counts['overfull']:,} of {counts['cases']:,} cases. "
                f"A case has {counts['targets'] / counts['cases']:,.1f} on average. Recall and MAP divide by them all, "
                f"so a perfect method's Recall@{k} is {self._best_recall_total / counts['cases']:.3f}."
            )
        sizes = self._candidate_counts
        if len(sizes) > 1:
            caveats.append(f"Cases have from {min(sizes)} to {max(sizes)} candidates.")
        if oracle := self._summarize_oracle():
            caveats.append(
                f"The ceiling of success is {oracle['oracle_success']:.3f}: the score of an oracle that knows what "
                "the users' words mean, and nothing else."
            )
        return caveats

    def _summarize_oracle(self) -> dict[str, float]:
        """Return the oracle's success, where a dialogue's users follow scripts."""
        if not self._oracle_turns:
            return {}
        return {"oracle_success": sum(map(bool, self._oracle_turns)) / len(self._oracle_turns)}

    def _count(self, case: Case) -> None:
        counts = self._counts
        rows = self._engine.catalog.rows
        candidates = case.ask.get("candidates")
        external_ids = {item["id"] for item in candidates or () if not isinstance(item, str) and item.get("title")}
        seen = set(self._engine.ids(seen_item_rows(case, self._engine)))
        known_targets = [target for target in case.targets if target in rows or target in external_ids]
        unseen_targets = [target for target in known_targets if target not in seen]
        if candidates is None:
            choice_count = len(rows) - len(seen)
            reachable_count = len(unseen_targets)
        else:
            listed = set(candidate_ids(case.ask))
            offered = {item for item in listed if item in rows or item in external_ids}
            choice_count = len(offered - seen)
            reachable_count = len(offered.intersection(unseen_targets))
            counts["unknown_candidates"] += len(offered) < len(listed)
            self._candidate_counts.add(len(candidates))

        items_shown = self._items_shown
        if case.truth and "oracle_turns" in case.truth:  # an `EpisodePlan`, whose user may leave early
            self._oracle_turns.append(case.truth["oracle_turns"])
            items_shown = {"success": self.cutoffs[0] * len(case.truth["says"])}

        counts["cases"] += 1
        counts["targets"] += len(case.targets)
        counts["overfull"] += len(case.targets) > self.cutoffs[-1]
        self._best_recall_total += min(reachable_count, self.cutoffs[-1]) / max(len(case.targets), 1)
        counts["open"] += candidates is None
        counts["advert"] += bool(case.advert)
        if not known_targets:
            counts["missing"] += 1
            self._missing_example = self._missing_example or f"the case {case.id} has {case.targets[0]!r}"
        elif not unseen_targets:
            counts["seen"] += 1
        elif reachable_count:
            counts["reachable"] += 1
            for metric, k in items_shown.items():
                self._chance_totals[metric] += 1 - _compute_miss_probability(choice_count, reachable_count, k)


def _compute_miss_probability(choice_count: int, target_count: int, k: int) -> float:
    """Return the chance that k of the choices, drawn at random, hold none of the targets."""
    probability = 1.0
    for missed in range(target_count):
        probability *= max(choice_count - k - missed, 0) / (choice_count - missed)
    return probability
