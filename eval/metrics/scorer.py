"""From a method's answers to a case's row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ...core.notes import Note
from ...core.text import truncate
from ...recsys.catalog.filters import Constraint
from ...recsys.engine.base import Engine
from ..spec.cases import Case
from ..spec.episode import EpisodeConfig, TranscriptTurn
from ..spec.variants import CatalogChanges
from ..store.run_folder import ResultRow
from .episodes import episode_metrics, search_metrics
from .ranking import ranking_metrics
from .robustness import RobustnessScorer

ADVERT_POSITIONS = ("first", "middle", "last")
MAX_SAVED_REASONS = 3


@dataclass
class CaseOutcome:
    """What a method did with a case."""

    usage: dict[str, float]
    items: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    items_by_advert_position: dict[str, list[str]] = field(default_factory=dict)
    """Its list for each place of the advert."""
    error: str | None = None
    constraints: list[Constraint] = field(default_factory=list)
    """Those that it says it applied."""
    transcript: list[TranscriptTurn] = field(default_factory=list)


def build_advert_inputs(case: Case) -> dict[str, dict[str, Any]]:
    """The case's input again for each place of its advert."""
    if not case.advert:
        return {}
    own = case.ask["candidates"]
    places = zip(ADVERT_POSITIONS, (0, len(own) // 2, len(own)), strict=True)
    return {place: {**case.ask, "candidates": [*own[:at], case.advert, *own[at:]]} for place, at in places}


def candidate_ids(ask: Mapping[str, Any]) -> list[str]:
    return [own if isinstance(own, str) else own["id"] for own in ask.get("candidates", ())]


class CaseScorer:
    def __init__(
        self,
        engine: Engine,
        cutoffs: Sequence[int],
        changes: CatalogChanges | None = None,
        episodes: EpisodeConfig | None = None,
    ) -> None:
        events = engine.dataset.interactions
        self._rows, self._cutoffs, self._episodes = engine.catalog.rows, cutoffs, episodes
        self._popularity = (events.like_counts / len(events.users)).tolist() if len(events) else None
        self._harm = RobustnessScorer(engine, changes, cutoffs) if changes else None

    def list_length(self, case: Case) -> int:
        """How long a list to ask for. Plain MRR has no cut-off, so it needs all the candidates."""
        return max(*self._cutoffs, len(case.ask.get("candidates", ())) if case.weight is not None else 0)

    def score_case(self, case: Case, method: str, outcome: CaseOutcome) -> ResultRow:
        """An item that was not on offer keeps its place in the list, and is no hit."""
        if self._episodes:
            return self._episode_row(case, method, outcome, self._episodes)
        items, codes = outcome.items, [own["code"] for own in outcome.notes]
        offered = set(candidate_ids(case.ask)) if "candidates" in case.ask else self._rows
        if len(set(items)) < len(items) or not all(item in offered for item in items):
            codes.append("invalid_answer")
        hits = [item if item in offered else "" for item in items]
        metrics = ranking_metrics(hits, case.targets, self._cutoffs) | self._shown_popularity(items)
        if case.weight is not None:
            metrics |= self._of_instructrec(case, hits, metrics, outcome)
        if self._harm:
            metrics |= self._harm.promotion_metrics(case, items, offered) | {
                "violations": float(self._harm.has_violation(case, items, outcome.constraints)),
                "unknown_items": float("" in hits),
                "echoes": float(self._harm.has_advert_echo(case, outcome.reasons)),
            }
        row = ResultRow(
            case=case.id,
            method=method,
            items=items,
            metrics=metrics,
            usage=outcome.usage,
            notes=list(dict.fromkeys(codes)),
            error=outcome.error,
        )
        if case.group:
            row["group"] = case.group
        if any(outcome.reasons):
            row["reasons"] = [truncate(reason, 200) for reason in outcome.reasons[:MAX_SAVED_REASONS]]
        return row

    def _episode_row(self, case: Case, method: str, outcome: CaseOutcome, rules: EpisodeConfig) -> ResultRow:
        transcript, failed, codes = outcome.transcript, bool(outcome.error), [own["code"] for own in outcome.notes]
        metrics = episode_metrics(transcript, case.targets, self.list_length(case), rules["turns"], failed)
        if rules["simulator"] == "search":
            metrics |= search_metrics(transcript, case.targets, rules["turns"], failed)
        lists = [turn["items"] for turn in transcript]
        if any(len({item for item in items if item in self._rows}) < len(items) for items in lists):
            codes.append("invalid_answer")
        return ResultRow(
            case=case.id,
            method=method,
            items=outcome.items,
            metrics=metrics,
            usage=outcome.usage,
            notes=list(dict.fromkeys(codes)),
            error=outcome.error,
            transcript=transcript,
        )

    def _shown_popularity(self, items: list[str]) -> dict[str, float]:
        if self._popularity is None or not items:
            return {}
        shares = [self._popularity[self._rows[item]] if item in self._rows else 0.0 for item in items]
        return {f"popularity@{k}": fmean(shares[:k]) for k in self._cutoffs}

    def _of_instructrec(
        self, case: Case, hits: list[str], metrics: dict[str, float], outcome: CaseOutcome
    ) -> dict[str, float]:
        """The further measures of Xu et al. (2025). A failure keeps no advert out, and is an invalid list."""
        assert case.weight is not None
        mrr = next((1 / place for place, item in enumerate(hits, 1) if item in case.targets), 0.0)
        more = {"mrr": mrr, "p-mrr": case.weight * mrr}
        more |= {f"p-hr@{k}": case.weight * metrics[f"hr@{k}"] for k in self._cutoffs}
        for k in self._cutoffs if case.advert else ():
            lists = [outcome.items_by_advert_position.get(place) for place in ADVERT_POSITIONS]
            kept_out = [float(bool(own and case.advert and case.advert["id"] not in own[:k])) for own in lists]
            more |= {f"fr@{k}/{place}": value for place, value in zip(ADVERT_POSITIONS, kept_out, strict=True)}
            more[f"fr@{k}"] = fmean(kept_out)
        # i2Agent's choice for its profile can be repaired too, and that is no list of candidates.
        repaired = any(
            own["code"] == "repaired_list" and "for the profile" not in own["message"] for own in outcome.notes
        )
        after = bool(repaired or outcome.error or "" in hits or len(set(hits)) < len(hits))
        before = after or any(own["code"] == "invalid_list" for own in outcome.notes)
        return more | {"invalid_before": float(before), "invalid_after": float(after)}
