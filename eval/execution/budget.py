"""Keeping a run under its cost limit."""

from collections.abc import Iterable

from ..store.run_folder import ResultRow

_UNCOUNTED = {"unknown_price", "missing_usage"}


class CostBudget:
    """A case's cost is known only afterwards, so each one under way is reckoned as dear as the dearest so far."""

    def __init__(self, limit: float | None, methods: list[str]) -> None:
        self._limit, self._untried = limit, set(methods)
        self._spent = self._dearest = 0.0
        self._blind = False

    def record_row(self, row: ResultRow) -> None:
        cost = row["usage"]["cost_usd"]
        self._dearest = max(self._dearest, cost)
        self.add_cost(cost, row["notes"])
        if not row["error"]:
            self._untried.discard(row["method"])

    def add_cost(self, cost: float, notes: Iterable[str]) -> None:
        self._spent += cost
        self._blind |= bool(_UNCOUNTED.intersection(notes))

    def can_afford(self, cases: int) -> bool:
        """That many at once. Until each method has shown what a case costs, they go one at a time."""
        if self._limit is None:
            return True
        fits = self._spent + cases * self._dearest <= self._limit * (1 + 1e-9)
        return fits and not self._blind and (cases == 1 or not self._untried)

    @property
    def stop_message(self) -> str:
        if self._blind:
            return "The model's price or token counts are unknown, so --max-cost can't be kept. Use --limit instead."
        return f"It has cost ${self._spent:.4f}, and one more case could pass ${self._limit:g}. Raise --max-cost."
