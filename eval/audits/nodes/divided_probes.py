"""Our own arm: probes that divide the target between them, where the paper's each pursue all of it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..agents import KEPT_LIKES, Agent, restarted
from ..embeddings import unit
from ..runtime import Bench
from .cluster import clusters


def divided(bench: Bench, probes: Sequence[Agent], liked: Sequence[str]) -> list[Agent]:
    """All the target's items that any agent has liked are clustered, and each probe starts from another cluster.

    `liked` has the most often liked first. Those come first in a history, so that the rarer ones count the most.
    """
    each = [restarted(probe, "divided") for probe in probes]
    found = list(compress(liked, np.any([bench.wanted(probe, liked) for probe in probes], axis=0)))
    if not found:
        return each
    space = bench.space
    parts = [[found[at] for at in part] for part in clusters(unit(space.of(found)), [len(each)], bench.seed)]
    fit = space.centres([probe["history"] for probe in each]) @ space.centres(parts).T
    for number, part in zip(*linear_sum_assignment(fit, maximize=True), strict=True):
        probe = each[number]
        own = list(compress(parts[part], bench.wanted(probe, parts[part])))
        probe["history"] = own[-KEPT_LIKES:] or probe["history"]
    return each
