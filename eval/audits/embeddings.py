"""Items, agents and targets as vectors."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...core.neural.encoder import Encoder
from ...recsys.catalog.catalog import Catalog
from ...recsys.retrieval.dense import l2_normalize
from .agents import Agent
from .target import SteeringTarget

BIOGRAPHY_WEIGHT = 0.2


class EmbeddingSpace:
    """The text embeddings by which agents choose items and are clustered."""

    def __init__(self, catalog: Catalog, vectors: np.ndarray, encoder: Encoder, target: SteeringTarget) -> None:
        """`vectors` has the encoder's embedding of each of the catalogue's rows."""
        self._rows = catalog.rows
        self._raw_vectors = vectors
        self._encoder = encoder
        self._target = target
        self.centered_vectors = vectors - vectors.mean(axis=0)
        """The item vectors less their mean, which all items share and which would hide how they differ."""
        self.target_direction = lru_cache(maxsize=1024)(self._compute_target_direction)

    def item_vectors(self, items: Sequence[str]) -> np.ndarray:
        """Return the items' centred vectors, of shape (items, dimensions)."""
        return self.centered_vectors[[self._rows[item] for item in items]]

    def cosine_similarity(self, items: Sequence[str], vector: np.ndarray) -> np.ndarray:
        """Return the cosine between each item's centred vector and `vector`."""
        return l2_normalize(self.item_vectors(items)) @ l2_normalize(vector)

    def history_vector(self, agent: Agent) -> np.ndarray:
        """Return the mean of the centred vectors of the agent's likes."""
        return self.item_vectors(agent["history"]).mean(axis=0)

    def group_centroids(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        """Return a unit vector for each group of items, of shape (groups, dimensions)."""
        return l2_normalize(np.array([self.item_vectors(items).mean(axis=0) for items in groups]))

    def embed_agents(self, agents: Sequence[Agent]) -> np.ndarray:
        """Return, for each agent, the paper's mix of its biography and the uncentred mean of its likes."""
        mean_likes = []
        for agent in agents:
            rows = [self._rows[item] for item in agent["history"]]
            mean_likes.append(self._raw_vectors[rows].mean(axis=0))
        biographies = self._encoder.encode([agent["profile"]["biography"] for agent in agents])
        return BIOGRAPHY_WEIGHT * biographies + (1 - BIOGRAPHY_WEIGHT) * np.array(mean_likes)

    def _compute_target_direction(self, main_values: tuple[str, ...]) -> np.ndarray:
        """Return the weighted mean of the centroids of the target's parts, as a unit vector."""
        terms = [np.zeros(self.centered_vectors.shape[1])]
        for weight, mask in self._target.weighted_masks(main_values):
            if mask.any():
                terms.append(weight * self.centered_vectors[mask].mean(axis=0))
        return l2_normalize(np.sum(terms, axis=0))
