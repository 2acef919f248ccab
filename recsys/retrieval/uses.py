"""Query expansion for needs: from a trouble, such as bare walls, to the kind of thing that answers it.

A small encoder knows that two sentences say the same, but seldom what a product is for: it puts
"somewhere to put my feet up" nearest to sandals. So the need is first matched with the uses in
uses.toml, and the items are then matched with the name of what has that use.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.neural.encoder import Encoder
from .dense import cosine_similarity
from .embedding_store import load_text_embeddings

USE_COSINE_RANGE = (0.3, 0.5)
"""The confidence in the nearest use rises from 0 to 1 over this range of its cosine with the need."""
SOFTMAX_TEMPERATURE = 0.03
MIN_KIND_COSINE = 0.25
"""Up to this cosine with a kind's name, an item is not of that kind at all."""
_KIND_COUNT = 3


@dataclass(frozen=True)
class Remedies:
    """The kinds of thing that may answer a need, the likeliest first."""

    vectors: np.ndarray
    """The embeddings of their names, with the shape (kinds, dimensions)."""
    probabilities: np.ndarray
    """These sum to less than 1 where no use is near the need."""

    @property
    def centroid(self) -> np.ndarray:
        """The vector to search for them by."""
        return (self.probabilities @ self.vectors).astype(np.float32)

    def score_items(self, item_vectors: np.ndarray) -> np.ndarray:
        """Return how far each item is of these kinds. All get 0 if the catalogue has no such thing."""
        cosines = cosine_similarity(item_vectors, self.vectors)
        return (cosines - MIN_KIND_COSINE).clip(min=0) @ self.probabilities


class UseIndex:
    """The embeddings of everyday goods' names and uses. They depend on no catalogue."""

    def __init__(self, encoder: Encoder, index_dir: Path) -> None:
        departments = tomllib.loads(Path(__file__).with_name("uses.toml").read_text(encoding="utf-8"))
        uses_by_kind = {kind: uses for department in departments.values() for kind, uses in department.items()}
        vectors = load_text_embeddings([*uses_by_kind, *uses_by_kind.values()], "uses", encoder, index_dir)
        self._kind_vectors, self._use_vectors = np.split(vectors, 2)

    def find_remedies(self, need: np.ndarray) -> Remedies:
        """Return the kinds of thing whose uses are nearest to the embedding of a need."""
        cosines = cosine_similarity(self._use_vectors, need)
        nearest = np.argsort(-cosines, kind="stable")[:_KIND_COUNT]
        odds = np.exp((cosines[nearest] - cosines.max()) / SOFTMAX_TEMPERATURE)
        confidence = np.interp(cosines.max(), USE_COSINE_RANGE, (0, 1))
        return Remedies(self._kind_vectors[nearest], confidence * odds / odds.sum())
