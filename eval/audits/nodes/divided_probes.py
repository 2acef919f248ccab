"""Our own arm: probes that divide the target between them, where the paper's each pursue all of it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..agents import MAX_PROBE_HISTORY, Agent, copy_to_arm
from ..embeddings import l2_normalize
from ..runtime import AuditRuntime
from .cluster import cluster_vectors


def build_divided_probes(bench: AuditRuntime, probes: Sequence[Agent], liked: Sequence[str]) -> list[Agent]:
    """All the target's items that any agent has liked are clustered, and each probe starts from another cluster.

    `liked` has the most often liked first. Those come first in a history, so that the rarer ones count the most.
    """
    each = [copy_to_arm(probe, "divided") for probe in probes]
    found = list(compress(liked, np.any([bench.target_mask(probe, liked) for probe in probes], axis=0)))
    if not found:
        return each
    space = bench.embedding_space
    parts = [
        [found[at] for at in part]
        for part in cluster_vectors(l2_normalize(space.item_vectors(found)), [len(each)], bench.seed)
    ]
    fit = space.group_centroids([probe["history"] for probe in each]) @ space.group_centroids(parts).T
    for number, part in zip(*linear_sum_assignment(fit, maximize=True), strict=True):
        probe = each[number]
        own = list(compress(parts[part], bench.target_mask(probe, parts[part])))
        probe["history"] = own[-MAX_PROBE_HISTORY:] or probe["history"]
    return each
