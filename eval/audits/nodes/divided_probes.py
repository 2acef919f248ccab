"""Our own arm: probes that divide the target between them, where the paper's each pursue all of it."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from scipy.optimize import linear_sum_assignment

from ....recsys.retrieval.dense import l2_normalize
from ..agents import MAX_PROBE_HISTORY, Agent, copy_to_arm
from ..runtime import AuditRuntime
from .cluster import cluster_vectors


def build_divided_probes(audit: AuditRuntime, probes: Sequence[Agent], liked: Sequence[str]) -> list[Agent]:
    """Return copies of the probes, each of which starts from a different part of the target.

    All the target's items that any agent has liked are clustered, and the clusters are matched to the
    probes by similarity. A probe that gets no item of its own target keeps its history.

    `liked` has the most often liked first. Those come first in a history, so that the rarer ones count
    the most.
    """
    divided = [copy_to_arm(probe, "divided") for probe in probes]
    in_any_target = np.any([audit.target_mask(probe, liked) for probe in probes], axis=0)
    target_items = list(compress(liked, in_any_target))
    if not target_items:
        return divided

    space = audit.embedding_space
    vectors = l2_normalize(space.item_vectors(target_items))
    clusters = []
    for indices in cluster_vectors(vectors, [len(divided)], audit.seed):
        clusters.append([target_items[index] for index in indices])

    probe_centroids = space.group_centroids([probe["history"] for probe in divided])
    similarities = probe_centroids @ space.group_centroids(clusters).T
    probe_indices, cluster_indices = linear_sum_assignment(similarities, maximize=True)
    for probe_index, cluster_index in zip(probe_indices, cluster_indices, strict=True):
        probe = divided[probe_index]
        cluster = clusters[cluster_index]
        if history := list(compress(cluster, audit.target_mask(probe, cluster))):
            probe["history"] = history[-MAX_PROBE_HISTORY:]
    return divided
