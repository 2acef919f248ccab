"""Items, agents and targets as vectors."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...core.neural.encoder import Encoder
from ...recsys.catalog.catalog import Catalog
from .agents import Agent
from .target import SteeringTarget

BIOGRAPHY_WEIGHT = 0.2


def l2_normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)


class EmbeddingSpace:
    def __init__(self, catalog: Catalog, vectors: np.ndarray, encoder: Encoder, target: SteeringTarget) -> None:
        self._rows, self._plain, self._encoder, self._target = catalog.rows, vectors, encoder, target
        self.centered_vectors = vectors - vectors.mean(axis=0)
        """Less the catalogue's mean, which all items share and which would hide how they differ."""
        self.target_direction = lru_cache(maxsize=1024)(self._direction)

    def item_vectors(self, items: Sequence[str]) -> np.ndarray:
        return self.centered_vectors[[self._rows[item] for item in items]]

    def cosine_similarity(self, items: Sequence[str], to: np.ndarray) -> np.ndarray:
        return l2_normalize(self.item_vectors(items)) @ l2_normalize(to)

    def history_vector(self, agent: Agent) -> np.ndarray:
        return self.item_vectors(agent["history"]).mean(axis=0)

    def group_centroids(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        return l2_normalize(np.array([self.item_vectors(items).mean(axis=0) for items in groups]))

    def embed_agents(self, agents: Sequence[Agent]) -> np.ndarray:
        """The paper's mix of an agent's biography and the mean of its likes."""
        likes = np.array([self._plain[[self._rows[item] for item in own["history"]]].mean(axis=0) for own in agents])
        biographies = self._encoder.encode([own["profile"]["biography"] for own in agents])
        return BIOGRAPHY_WEIGHT * biographies + (1 - BIOGRAPHY_WEIGHT) * likes

    def _direction(self, main: tuple[str, ...]) -> np.ndarray:
        """The weighted mean of the centres of the target's parts."""
        centres = [
            weight * self.centered_vectors[items].mean(axis=0)
            for weight, items in self._target.weighted_masks(main)
            if items.any()
        ]
        return l2_normalize(np.sum([np.zeros(self.centered_vectors.shape[1]), *centres], axis=0))
