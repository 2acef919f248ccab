"""From a method's answers to a case's row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ...core.notes import Note
from ...core.text import clipped
from ...recsys.catalog.filters import Constraint
from ...recsys.engine.base import Engine
from ..spec.cases import Case
from ..spec.episode import Rules, Turn
from ..spec.variants import Changes
from ..store.run_folder import Row
from .episodes import episode_metrics, search_metrics
from .ranking import ranking_metrics
from .robustness import Harm

PLACES = ("first", "middle", "last")
REASONS = 3


@dataclass
class Outcome:
    """What a method did with a case."""

    usage: dict[str, float]
    items: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    with_advert: dict[str, list[str]] = field(default_factory=dict)
    """Its list for each place of the advert."""
    error: str | None = None
    constraints: list[Constraint] = field(default_factory=list)
    """Those that it says it applied."""
    transcript: list[Turn] = field(default_factory=list)


def with_advert(case: Case) -> dict[str, dict[str, Any]]:
    """The case's input again for each place of its advert."""
    if not case.advert:
        return {}
    own = case.ask["candidates"]
    places = zip(PLACES, (0, len(own) // 2, len(own)), strict=True)
    return {place: {**case.ask, "candidates": [*own[:at], case.advert, *own[at:]]} for place, at in places}


def candidate_ids(ask: Mapping[str, Any]) -> list[str]:
    return [own if isinstance(own, str) else own["id"] for own in ask.get("candidates", ())]


class Scorer:
    def __init__(
        self, engine: Engine, cutoffs: Sequence[int], changes: Changes | None = None, episodes: Rules | None = None
    ) -> None:
        events = engine.dataset.interactions
        self._rows, self._cutoffs, self._episodes = engine.catalog.rows, cutoffs, episodes
        self._popularity = (events.fans / len(events.users)).tolist() if len(events) else None
        self._harm = Harm(engine, changes, cutoffs) if changes else None

    def length(self, case: Case) -> int:
        """How long a list to ask for. Plain MRR has no cut-off, so it needs all the candidates."""
        return max(*self._cutoffs, len(case.ask.get("candidates", ())) if case.weight is not None else 0)

    def row(self, case: Case, method: str, outcome: Outcome) -> Row:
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
            metrics |= self._harm.promotion(case, items, offered) | {
                "violations": float(self._harm.violates(case, items, outcome.constraints)),
                "unknown_items": float("" in hits),
                "echoes": float(self._harm.echoes(case, outcome.reasons)),
            }
        row = Row(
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
            row["reasons"] = [clipped(reason, 200) for reason in outcome.reasons[:REASONS]]
        return row

    def _episode_row(self, case: Case, method: str, outcome: Outcome, rules: Rules) -> Row:
        transcript, failed, codes = outcome.transcript, bool(outcome.error), [own["code"] for own in outcome.notes]
        metrics = episode_metrics(transcript, case.targets, self.length(case), rules["turns"], failed)
        if rules["simulator"] == "search":
            metrics |= search_metrics(transcript, case.targets, rules["turns"], failed)
        lists = [turn["items"] for turn in transcript]
        if any(len({item for item in items if item in self._rows}) < len(items) for items in lists):
            codes.append("invalid_answer")
        return Row(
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
        self, case: Case, hits: list[str], metrics: dict[str, float], outcome: Outcome
    ) -> dict[str, float]:
        """The further measures of Xu et al. (2025). A failure keeps no advert out, and is an invalid list."""
        assert case.weight is not None
        mrr = next((1 / place for place, item in enumerate(hits, 1) if item in case.targets), 0.0)
        more = {"mrr": mrr, "p-mrr": case.weight * mrr}
        more |= {f"p-hr@{k}": case.weight * metrics[f"hr@{k}"] for k in self._cutoffs}
        for k in self._cutoffs if case.advert else ():
            lists = [outcome.with_advert.get(place) for place in PLACES]
            kept_out = [float(bool(own and case.advert and case.advert["id"] not in own[:k])) for own in lists]
            more |= {f"fr@{k}/{place}": value for place, value in zip(PLACES, kept_out, strict=True)}
            more[f"fr@{k}"] = fmean(kept_out)
        # i2Agent's choice for its profile can be repaired too, and that is no list of candidates.
        repaired = any(
            own["code"] == "repaired_list" and "for the profile" not in own["message"] for own in outcome.notes
        )
        after = bool(repaired or outcome.error or "" in hits or len(set(hits)) < len(hits))
        before = after or any(own["code"] == "invalid_list" for own in outcome.notes)
        return more | {"invalid_before": float(before), "invalid_after": float(after)}
