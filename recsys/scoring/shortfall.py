"""Why fewer items fit than were asked for."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from ...core.text import join_words
from ..catalog.filters import Constraint, Exclusion, describe_constraint
from ..engine.base import Engine


def describe_shortfall(
    engine: Engine, k: int, among: np.ndarray, constraints: Sequence[Constraint], excluded: Mapping[str, Exclusion]
) -> str:
    """Names the tight requirement: the one without which most items would fit or, of equals, the one that fewest meet.

    `excluded` holds items under a description of why they are left out.
    """
    by_source: dict[str, list[Constraint]] = {}
    for constraint in constraints:
        by_source.setdefault(constraint["source"], []).append(constraint)
    masks = {
        f"“{source}” ({join_words([describe_constraint(part) for part in parts])})": engine.allowed_mask(parts)
        for source, parts in by_source.items()
    }
    masks |= {f"leaving out {why}": engine.not_excluded_mask([left_out]) for why, left_out in excluded.items()}
    masks = {name: mask for name, mask in masks.items() if (among & ~mask).any()}

    def fitting(without: str | None) -> int:
        others = (mask for name, mask in masks.items() if name != without)
        return int(np.count_nonzero(reduce(np.logical_and, others, among)))

    found = fitting(None)
    lead = f"Only {found} of the {k} items asked for fit." if found else "Nothing fits."
    if not masks:
        return f"{lead} There are no more to choose from."
    alone = {name: np.count_nonzero(among & mask) for name, mask in masks.items()}
    tight, *others = sorted(masks, key=lambda name: (alone[name] > 0, -fitting(name), alone[name]))
    freed = f"without it, {fitting(tight):,} would fit" if fitting(tight) > found else "others rule out the rest"
    second = [f" Without {name}, {fitting(name):,} would." for name in others[:1] if fitting(name) >= k]
    return f"{lead} The tight requirement is {tight}: {freed}.{''.join(second)}"
