"""K-means, with K chosen by silhouette."""

import math

import numpy as np

MAX_CLUSTERING_RUNS = 10


def candidate_cluster_counts(agents: int) -> list[int]:
    """From half the agents to three quarters."""
    least = math.ceil(agents / 2)
    return np.unique(np.linspace(least, max(agents * 3 // 4, least), MAX_CLUSTERING_RUNS).round().astype(int)).tolist()


def cluster_vectors(vectors: np.ndarray, sizes: list[int], seed: int) -> list[list[int]]:
    """The members of each cluster, for the best of these numbers of clusters. Equal vectors stay together."""
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances, silhouette_score

    distinct = len(np.unique(vectors, axis=0))
    tried = [
        KMeans(size, n_init=1, random_state=seed % 2**32).fit_predict(vectors)
        for size in sorted({min(size, distinct) for size in sizes})
    ]
    if len(tried) > 1:
        distances = pairwise_distances(vectors)
        tried = [max(tried, key=lambda labels: silhouette_score(distances, labels, metric="precomputed"))]
    return [np.flatnonzero(tried[0] == label).tolist() for label in dict.fromkeys(tried[0].tolist())]
