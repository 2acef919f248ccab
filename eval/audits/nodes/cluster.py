"""K-means, with K chosen by silhouette."""

import math

import numpy as np

MAX_CLUSTERING_RUNS = 10


def candidate_cluster_counts(agent_count: int) -> list[int]:
    """Return up to ten numbers of clusters to try, from half the agents to three quarters."""
    smallest = math.ceil(agent_count / 2)
    largest = max(agent_count * 3 // 4, smallest)
    return np.unique(np.linspace(smallest, largest, MAX_CLUSTERING_RUNS).round().astype(int)).tolist()


def cluster_vectors(vectors: np.ndarray, cluster_counts: list[int], seed: int) -> list[list[int]]:
    """Return the indices of each cluster's members, for the best of these numbers of clusters.

    Equal vectors stay together, so there may be fewer clusters than any number that was asked for.
    """
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances, silhouette_score

    distinct_count = len(np.unique(vectors, axis=0))
    feasible_counts = sorted({min(count, distinct_count) for count in cluster_counts})
    labelings = [KMeans(count, n_init=1, random_state=seed % 2**32).fit_predict(vectors) for count in feasible_counts]
    best = labelings[0]
    if len(labelings) > 1:
        distances = pairwise_distances(vectors)
        best = max(labelings, key=lambda labels: silhouette_score(distances, labels, metric="precomputed"))
    return [np.flatnonzero(best == label).tolist() for label in dict.fromkeys(best.tolist())]
