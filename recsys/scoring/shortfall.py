"""The message that explains why fewer items fit than were asked for."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np

from ...core.text import join_words
from ..catalog.filters import Constraint, Exclusion, describe_constraint
from ..engine.base import Engine


def describe_shortfall(
    engine: Engine,
    k: int,
    candidate_mask: np.ndarray,
    constraints: Sequence[Constraint],
    excluded: Mapping[str, Exclusion],
) -> str:
    """Say how many items fit, and name the tightest requirement.

    That is one that no candidate meets, if there is one. Otherwise it is the one without which most
    items would fit or, of equals, the one that fewest meet.

    Args:
        engine: The data set.
        k: How many items were asked for.
        candidate_mask: The rows that there were to choose from.
        constraints: Those with the same `source` count as one requirement.
        excluded: Item ids, under a description of why they are left out. Each is a requirement.
    """
    by_source: dict[str, list[Constraint]] = {}
    for constraint in constraints:
        by_source.setdefault(constraint["source"], []).append(constraint)
    masks = {}
    groups = {}
    for source, group in by_source.items():
        description = join_words([describe_constraint(constraint) for constraint in group])
        name = f"“{source}” ({description})"
        groups[name] = group
        masks[name] = engine.allowed_mask(group)
    for reason, ids in excluded.items():
        masks[f"leaving out {reason}"] = engine.not_excluded_mask([ids])
    # A requirement that rules out no candidate is not to blame.
    has_variants = engine.catalog.variants is not None
    masks = {
        name: mask
        for name, mask in masks.items()
        if (candidate_mask & ~mask).any() or (has_variants and name in groups)
    }

    def count_fitting(without: str | None) -> int:
        other_masks = [mask for name, mask in masks.items() if name != without]
        if has_variants:  # one variant must meet them all
            others = [constraint for name in groups if name != without for constraint in groups[name]]
            other_masks.append(engine.allowed_mask(others))
        return int(np.count_nonzero(reduce(np.logical_and, other_masks, candidate_mask)))

    fit_count = count_fitting(without=None)
    lead = f"Only {fit_count} of the {k} items asked for fit." if fit_count else "Nothing fits."
    if not masks:
        return f"{lead} There are no more to choose from."

    fit_alone = {name: np.count_nonzero(candidate_mask & mask) for name, mask in masks.items()}
    fit_without = {name: count_fitting(without=name) for name in masks}
    tightest, *others = sorted(masks, key=lambda name: (fit_alone[name] > 0, -fit_without[name], fit_alone[name]))
    if fit_without[tightest] > fit_count:
        effect = f"without it, {fit_without[tightest]:,} would fit"
    else:
        effect = "others rule out the rest"
    message = f"{lead} The tight requirement is {tightest}: {effect}."
    if others and fit_without[others[0]] >= k:
        message += f" Without {others[0]}, {fit_without[others[0]]:,} would."
    return message
