"""Which of the scored cases are in each slice and each group."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..spec.cases import Case
from .columns import case_shuffle_key

MAX_GROUPS = 50


@dataclass(frozen=True)
class CaseSubset:
    """Some of the scored cases."""

    positions: NDArray
    """Their places among the selected cases, in order."""
    slice_name: str | None = None
    partial_positions: NDArray = field(default_factory=lambda: np.empty(0, np.intp))
    """The places of the cases that have only some of their targets in that slice, and are scored on those."""


def find_subsets(
    cases: Iterable[Case], slice_names: Iterable[str], scored_keys: NDArray, seed: int
) -> tuple[dict[str, CaseSubset], dict[str, CaseSubset]]:
    """Return the slices, empty ones too, and the groups that have a scored case, sorted by name.

    `scored_keys` has the `case_shuffle_key` of each scored case, sorted.
    """
    slice_keys = {name: array("Q") for name in slice_names}
    partial_keys = {name: array("Q") for name in slice_keys}
    group_keys: dict[str, array[int]] = defaultdict(lambda: array("Q"))
    for case in cases:
        key = case_shuffle_key(case.id, seed)
        for name, targets in (case.slices or {}).items():
            slice_keys[name].append(key)
            if targets != case.targets:
                partial_keys[name].append(key)
        if case.group:
            group_keys[case.group].append(key)

    def locate(keys: "array[int]") -> NDArray:
        if not len(scored_keys):
            return np.empty(0, np.intp)
        wanted = np.sort(np.array(keys, np.uint64))
        positions = np.searchsorted(scored_keys, wanted).clip(max=len(scored_keys) - 1)
        return positions[scored_keys[positions] == wanted]

    slices = {name: CaseSubset(locate(keys), name, locate(partial_keys[name])) for name, keys in slice_keys.items()}
    groups = {name: CaseSubset(locate(group_keys[name])) for name in sorted(group_keys)}
    return slices, {name: group for name, group in groups.items() if len(group.positions)}


def keep_largest_groups(groups: dict[str, CaseSubset]) -> dict[str, CaseSubset]:
    """Return the `MAX_GROUPS` groups with the most cases, in the order given."""
    largest = set(sorted(groups, key=lambda name: -len(groups[name].positions))[:MAX_GROUPS])
    return {name: group for name, group in groups.items() if name in largest}
