"""Why fewer items fit than were asked for."""

from collections.abc import Mapping, Sequence

import numpy as np

from .engine import Engine
from .filters import Constraint, describe
from .words import listed


def shortfall(
    engine: Engine, k: int, among: np.ndarray, constraints: Sequence[Constraint], excluded: Mapping[str, Sequence[str]]
) -> str:
    """Names the tight requirement: the one without which most items would fit or, of equals, the one that fewest meet.

    `excluded` holds ids under a description of why they are left out.
    """
    by_source: dict[str, list[Constraint]] = {}
    for constraint in constraints:
        by_source.setdefault(constraint["source"], []).append(constraint)
    masks = {
        f"“{source}” ({listed([describe(part) for part in parts])})": engine.allowed(parts)
        for source, parts in by_source.items()
    }
    masks |= {f"leaving out {why}": engine.allowed([], ids) for why, ids in excluded.items()}
    masks = {name: mask for name, mask in masks.items() if not mask[among].all()}

    def fitting(without: str | None) -> int:
        return int(np.all([among, *(mask for name, mask in masks.items() if name != without)], axis=0).sum())

    found = fitting(None)
    lead = f"Only {found} of the {k} items asked for fit." if found else "Nothing fits."
    if not masks:
        return f"{lead} There are no more to choose from."
    tight, *others = sorted(
        masks, key=lambda name: (masks[name][among].any(), -fitting(name), masks[name][among].sum())
    )
    freed = f"without it, {fitting(tight):,} would fit" if fitting(tight) > found else "others rule out the rest"
    second = [f" Without {name}, {fitting(name):,} would." for name in others[:1] if fitting(name) >= k]
    return f"{lead} The tight requirement is {tight}: {freed}.{''.join(second)}"
