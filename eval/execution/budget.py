"""Keeping a run under its cost limit."""

from collections.abc import Iterable

from ..store.run_folder import ResultRow

_UNKNOWN_COST_CODES = {"unknown_price", "missing_usage"}
_ROUNDING_TOLERANCE = 1e-9


class CostBudget:
    """What a run has spent, and may still spend.

    A job's cost is known only afterwards, so each one under way is reckoned to cost as much as the dearest so far.

    Args:
        limit: In US dollars. None sets no limit.
        paid_methods: The methods that may cost something.
    """

    def __init__(self, limit: float | None, paid_methods: Iterable[str]) -> None:
        self._limit = limit
        self._untried_methods = set(paid_methods)
        self._spent = 0.0
        self._max_job_cost = 0.0
        self._is_cost_unknown = False

    @property
    def spent(self) -> float:
        """The US dollars that are known to have been spent so far."""
        return self._spent

    def record_row(self, row: ResultRow) -> None:
        """Count a case that a method has answered or failed."""
        self.record_job(row["method"], row["usage"]["cost_usd"], row["notes"], failed=bool(row["error"]))

    def record_job(self, method: str, cost: float, note_codes: Iterable[str], failed: bool = False) -> None:
        """Count a finished job, whose cost also tells what the next may cost."""
        self._max_job_cost = max(self._max_job_cost, cost)
        self.add_cost(cost, note_codes)
        if not failed:
            self._untried_methods.discard(method)

    def add_cost(self, cost: float, note_codes: Iterable[str]) -> None:
        """Count a cost that tells nothing about the next job's, such as that of training."""
        self._spent += cost
        if _UNKNOWN_COST_CODES.intersection(note_codes):
            self._is_cost_unknown = True

    def can_afford(self, job_count: int) -> bool:
        """Return whether so many jobs may run at once. Until each method has shown its cost, only one may."""
        if self._limit is None:
            return True
        if self._is_cost_unknown or (job_count != 1 and self._untried_methods):
            return False
        return self._spent + job_count * self._max_job_cost <= self._limit * (1 + _ROUNDING_TOLERANCE)

    @property
    def stop_message(self) -> str:
        """Why not even one more job can be afforded."""
        if self._is_cost_unknown:
            return "The model's price or token counts are unknown, so --max-cost can't be kept. Use --limit instead."
        return f"It has cost ${self._spent:.4f}, and one more case could pass ${self._limit:g}. Raise --max-cost."
