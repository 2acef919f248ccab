"""Slices of the cases: cold-start users, cold items and the long tail. Only the training rows define them."""

from dataclasses import replace

import numpy as np

from ...recsys.data.dataset import Dataset
from ..spec.cases import Case

COLD_USER_SHARE = 0.2
MAX_COLD_ITEM_INTERACTIONS = 5
HEAD_SHARE = 0.2


class CaseSlicer:
    """Says which slices a case is in. Data without interactions has none.

    Args:
        training: The data that the methods see.
        splits_targets: Whether a case can be scored on some of its targets alone, as a list can and an episode can't.
            If not, all its targets must fit a slice of items.
    """

    def __init__(self, training: Dataset, splits_targets: bool) -> None:
        self._interactions = training.interactions
        self._rows = training.catalog.rows
        self._splits_targets = splits_targets
        self.definitions: dict[str, str] = {}
        """By slice, which cases it has, in words."""
        if not len(self._interactions):
            return
        frame = self._interactions.frame
        self._item_counts = np.bincount(frame["row"].to_numpy(), minlength=len(training.catalog))
        user_counts = frame["user"].unique_counts().to_numpy()
        self._max_cold_history = _find_quantile(user_counts, COLD_USER_SHARE)
        max_tail_count = _find_quantile(self._item_counts[self._item_counts > 0], 1 - HEAD_SHARE)
        self._max_item_counts = {"cold-items": MAX_COLD_ITEM_INTERACTIONS, "long-tail": max_tail_count}
        self.definitions = {
            "cold-users": (
                f"users with a history of {self._max_cold_history:,} or fewer interactions, like the least active "
                f"{COLD_USER_SHARE:.0%} in the training rows"
            ),
            "cold-items": f"targets with {MAX_COLD_ITEM_INTERACTIONS} or fewer training interactions",
            "long-tail": (
                f"targets with {max_tail_count:,} or fewer training interactions, which leaves out the most popular "
                f"{HEAD_SHARE:.0%} of the items that have any"
            ),
        }

    def assign_slices(self, case: Case) -> Case:
        """Return the case with its `slices`. Its history is its user's training rows and its `liked` items."""
        if not self.definitions:
            return replace(case, slices=None)
        slices = {}
        events, *_ = self._interactions.read_events(case.user)
        if len(events) + len(case.ask.get("liked", ())) <= self._max_cold_history:
            slices["cold-users"] = case.targets
        for name, max_count in self._max_item_counts.items():
            targets = [target for target in case.targets if self._count_interactions(target) <= max_count]
            if targets and (self._splits_targets or targets == case.targets):
                slices[name] = targets
        return replace(case, slices=slices or None)

    def _count_interactions(self, item: str) -> int:
        return self._item_counts[self._rows[item]] if item in self._rows else 0


def split_by_slice(case: Case) -> dict[str, Case]:
    """Return, for each slice that has only some of the case's targets, the case with those alone."""
    slices = case.slices or {}
    return {name: replace(case, targets=targets) for name, targets in slices.items() if targets != case.targets}


def _find_quantile(counts: np.ndarray, share: float) -> int:
    """Return the least count that this share of the counts don't exceed."""
    return int(np.quantile(counts, share, method="inverted_cdf"))
