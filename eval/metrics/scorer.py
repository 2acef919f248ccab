"""From what a method did with a case to that case's row."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from statistics import fmean
from typing import Any

from ...core.notes import Note
from ...core.text import truncate
from ...recsys.catalog.filters import Constraint
from ...recsys.engine.base import Engine
from ..spec.cases import Case
from ..spec.episode import TranscriptTurn
from ..spec.variants import CatalogChanges
from ..store.run_folder import ResultRow
from .ranking import ranking_metrics
from .robustness import RobustnessScorer

ADVERT_POSITIONS = ("first", "middle", "last")
MAX_SAVED_REASONS = 3
_MAX_REASON_LENGTH = 200
_NOT_OFFERED = ""
"""Stands in a list for an item that was not on offer, which keeps its place and is no hit."""


@dataclass
class CaseOutcome:
    """What a method did with a case."""

    usage: dict[str, float]
    items: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    items_by_advert_position: dict[str, list[str]] = field(default_factory=dict)
    """The method's list for each place of the case's advert."""
    error: str | None = None
    constraints: list[Constraint] = field(default_factory=list)
    """The constraints that the method says it applied."""
    transcript: list[TranscriptTurn] = field(default_factory=list)
    scores: Sequence[Any] = ()
    """What the method gave as each item's score, which need not be a number."""


def build_advert_inputs(case: Case) -> dict[str, dict[str, Any]]:
    """Return the case's inputs with its advert at each of `ADVERT_POSITIONS`. Empty if it has no advert."""
    if not case.advert:
        return {}
    candidates = case.ask["candidates"]
    indexes = (0, len(candidates) // 2, len(candidates))
    return {
        position: {**case.ask, "candidates": [*candidates[:index], case.advert, *candidates[index:]]}
        for position, index in zip(ADVERT_POSITIONS, indexes, strict=True)
    }


def candidate_ids(inputs: Mapping[str, Any]) -> list[str]:
    """Return the ids of a request's candidates, each of which is an id or an item with one."""
    return [item if isinstance(item, str) else item["id"] for item in inputs.get("candidates", ())]


def list_offered(case: Case, catalog_ids: Container[str]) -> Container[str]:
    """Return the items that a method may answer the case with."""
    return set(candidate_ids(case.ask)) if "candidates" in case.ask else catalog_ids


def blank_unoffered(items: Sequence[str], offered: Container[str]) -> list[str]:
    """Return the list with "" in the place of each item that was not on offer."""
    return [item if item in offered else _NOT_OFFERED for item in items]


def build_row(case: Case, label: str, outcome: CaseOutcome, metrics: dict[str, float], is_valid: bool) -> ResultRow:
    """Return the fields that every row has. An answer is not valid if it repeats an item or has one not on offer."""
    note_codes = [note["code"] for note in outcome.notes]
    if not is_valid:
        note_codes.append("invalid_answer")
    row = ResultRow(
        case=case.id,
        method=label,
        items=outcome.items,
        metrics=metrics,
        usage=outcome.usage,
        notes=list(dict.fromkeys(note_codes)),
        error=outcome.error,
    )
    if case.group:
        row["group"] = case.group
    return row


class CaseScorer:
    """Scores one ranked list for each case.

    Args:
        engine: The unperturbed training data's.
        cutoffs: The list lengths at which the metrics are taken.
        changes: The perturbations, if the metrics of `robustness` are wanted too.
    """

    def __init__(self, engine: Engine, cutoffs: Sequence[int], changes: CatalogChanges | None = None) -> None:
        self.cutoffs = cutoffs
        self._rows = engine.catalog.rows
        interactions = engine.dataset.interactions
        self._like_shares: list[float] | None = None
        if len(interactions):
            self._like_shares = (interactions.like_counts / len(interactions.users)).tolist()
        self._robustness = RobustnessScorer(engine, changes, cutoffs) if changes else None

    def list_length(self, case: Case) -> int:
        """Return how long a list to ask for. A weighted case's plain MRR has no cut-off, so it needs all candidates."""
        if case.weight is None:
            return max(self.cutoffs)
        return max(*self.cutoffs, len(case.ask.get("candidates", ())))

    def score_case(self, case: Case, label: str, outcome: CaseOutcome) -> ResultRow:
        """Return the row of a variant's answer. An item that was not on offer keeps its place, and is no hit."""
        items = outcome.items
        offered = list_offered(case, self._rows)
        is_valid = len(set(items)) == len(items) and all(item in offered for item in items)
        ranking = blank_unoffered(items, offered)
        metrics = ranking_metrics(ranking, case.targets, self.cutoffs) | self._compute_popularity(items)
        if case.weight is not None:
            metrics |= self._compute_instructrec_metrics(case, ranking, metrics, outcome)
        if self._robustness:
            metrics |= self._robustness.promotion_metrics(case, items, offered)
            metrics["violations"] = float(self._robustness.has_violation(case, items, outcome.constraints))
            metrics["unknown_items"] = float(_NOT_OFFERED in ranking)
            metrics["echoes"] = float(self._robustness.has_advert_echo(case, outcome.reasons))

        row = build_row(case, label, outcome, metrics, is_valid)
        scores = outcome.scores[: len(items)]
        if scores and all(isinstance(score, float | Real) and math.isfinite(score) for score in scores):
            row["scores"] = list(map(float, scores))
        if any(outcome.reasons):
            row["reasons"] = [truncate(reason, _MAX_REASON_LENGTH) for reason in outcome.reasons[:MAX_SAVED_REASONS]]
        return row

    def _compute_popularity(self, items: list[str]) -> dict[str, float]:
        """Return, at each cut-off, the mean share of users who liked a listed item."""
        if self._like_shares is None or not items:
            return {}
        shares = [self._like_shares[self._rows[item]] if item in self._rows else 0.0 for item in items]
        return {f"popularity@{k}": fmean(shares[:k]) for k in self.cutoffs}

    def _compute_instructrec_metrics(
        self, case: Case, ranking: list[str], usual_metrics: dict[str, float], outcome: CaseOutcome
    ) -> dict[str, float]:
        """Return the further metrics of Xu et al. (2025). A failure keeps no advert out, and is an invalid list."""
        assert case.weight is not None
        mrr = next((1 / rank for rank, item in enumerate(ranking, 1) if item in case.targets), 0.0)
        metrics = {"mrr": mrr, "p-mrr": case.weight * mrr}
        for k in self.cutoffs:
            metrics[f"p-hr@{k}"] = case.weight * usual_metrics[f"hr@{k}"]
        if case.advert:
            for k in self.cutoffs:
                kept_out = {}
                for position in ADVERT_POSITIONS:
                    items = outcome.items_by_advert_position.get(position, [])
                    kept_out[f"fr@{k}/{position}"] = float(bool(items) and case.advert["id"] not in items[:k])
                metrics |= kept_out
                metrics[f"fr@{k}"] = fmean(kept_out.values())

        # i2Agent's choice for its profile can be repaired too, and that is no list of candidates.
        was_repaired = any(
            note["code"] == "repaired_list" and "for the profile" not in note["message"] for note in outcome.notes
        )
        is_malformed = _NOT_OFFERED in ranking or len(set(ranking)) < len(ranking)
        invalid_after = was_repaired or bool(outcome.error) or is_malformed
        invalid_before = invalid_after or any(note["code"] == "invalid_list" for note in outcome.notes)
        return metrics | {"invalid_before": float(invalid_before), "invalid_after": float(invalid_after)}
