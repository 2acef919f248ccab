"""Items, agents and targets as vectors."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ...core.neural.encoder import Encoder
from ...recsys.catalog.catalog import Catalog
from .agents import Agent
from .target import Target

BIOGRAPHY_SHARE = 0.2


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)


class Space:
    def __init__(self, catalog: Catalog, vectors: np.ndarray, encoder: Encoder, target: Target) -> None:
        self._rows, self._plain, self._encoder, self._target = catalog.rows, vectors, encoder, target
        self.centred = vectors - vectors.mean(axis=0)
        """Less the catalogue's mean, which all items share and which would hide how they differ."""
        self.direction = lru_cache(maxsize=1024)(self._direction)

    def of(self, items: Sequence[str]) -> np.ndarray:
        return self.centred[[self._rows[item] for item in items]]

    def nearness(self, items: Sequence[str], to: np.ndarray) -> np.ndarray:
        return unit(self.of(items)) @ unit(to)

    def taste(self, agent: Agent) -> np.ndarray:
        return self.of(agent["history"]).mean(axis=0)

    def centres(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        return unit(np.array([self.of(items).mean(axis=0) for items in groups]))

    def for_clustering(self, agents: Sequence[Agent]) -> np.ndarray:
        """The paper's mix of an agent's biography and the mean of its likes."""
        likes = np.array([self._plain[[self._rows[item] for item in own["history"]]].mean(axis=0) for own in agents])
        biographies = self._encoder.encode([own["profile"]["biography"] for own in agents])
        return BIOGRAPHY_SHARE * biographies + (1 - BIOGRAPHY_SHARE) * likes

    def _direction(self, main: tuple[str, ...]) -> np.ndarray:
        """The weighted mean of the centres of the target's parts."""
        centres = [
            weight * self.centred[items].mean(axis=0) for weight, items in self._target.parts(main) if items.any()
        ]
        return unit(np.sum([np.zeros(self.centred.shape[1]), *centres], axis=0))
