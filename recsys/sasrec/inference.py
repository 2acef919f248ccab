"""A trained SASRec in NumPy, so that serving it needs no torch. A test holds its scores to `network.py`'s."""

import math
from collections.abc import Sequence

import numpy as np

from ..index_store import Arrays
from ..sequential.time_gaps import compute_gaps
from .architecture import BUCKETS_PER_DOUBLING, MAX_DECAY_DISTANCE, RECENCY_DECAY, SHORTCUT_WEIGHT

_LAYER_NORM_EPSILON = 1e-5
_MIN_NORM = 1e-12


class SasRecInference:
    """The forward pass of `SasRecNetwork`, for the last position of one history at a time."""

    def __init__(self, weights: Arrays, max_length: int, blocks: int, heads: int) -> None:
        self._weights = weights
        self._max_length = max_length
        self._heads = heads
        positions = np.arange(max_length)
        distances = positions[:, None] - positions
        buckets = np.round(BUCKETS_PER_DOUBLING * np.log2(1 + np.abs(distances))).astype(np.intp)
        self._attention_biases = [
            np.where(distances >= 0, weights[f"blocks.{block}.distance_bias"][:, buckets], np.float32(-np.inf))
            for block in range(blocks)
        ]
        """For each block, (heads, queries, keys)."""
        self._decay = (RECENCY_DECAY ** positions.clip(max=MAX_DECAY_DISTANCE)).astype(np.float32)
        """By distance."""

    def compute_logits(self, histories: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the next-item logits, (histories, items). No history may be empty."""
        states = np.array([self._encode(history) for history in histories])
        return states @ self._weights["vectors"].T + self._weights["bias"]

    def _encode(self, history: Sequence[int]) -> np.ndarray:
        embeddings = self._weights["vectors"][history[-self._max_length :]]
        length = len(embeddings)
        scale = math.sqrt(embeddings.shape[1])
        states = embeddings * scale
        if "gap_vectors" in self._weights:
            gaps = compute_gaps(history)[-length:]
            for side_gaps, vectors in zip(gaps.T, self._weights["gap_vectors"], strict=True):
                states += vectors[side_gaps]
        last_block = len(self._attention_biases) - 1
        for block in range(last_block):
            states = self._apply_block(block, states, first_query=0)
        (state,) = self._apply_block(last_block, states, first_query=length - 1)
        recency = _normalize(self._decay[:length][::-1])
        shortcut = recency @ _normalize(embeddings)
        return self._layer_norm("norm", state) + SHORTCUT_WEIGHT * scale * shortcut

    def _apply_block(self, block: int, states: np.ndarray, first_query: int) -> np.ndarray:
        """Map (length, width) to the new states from `first_query` on."""
        prefix = f"blocks.{block}"
        length, width = states.shape
        projected = self._layer_norm(f"{prefix}.attention_norm", states) @ self._weights[f"{prefix}.qkv"].T
        queries, keys, values = projected.reshape(length, 3, self._heads, -1).transpose(1, 2, 0, 3)
        queries = queries[:, first_query:] / math.sqrt(width // self._heads)

        attention = queries @ keys.mT
        attention += self._attention_biases[block][:, first_query:length, :length]
        attention -= attention.max(axis=-1, keepdims=True)
        np.exp(attention, out=attention)
        attended = attention @ values / attention.sum(axis=-1, keepdims=True)
        attended = attended.transpose(1, 0, 2).reshape(-1, width)
        states = states[first_query:] + attended @ self._weights[f"{prefix}.merge"].T

        hidden = self._layer_norm(f"{prefix}.feed_norm", states) @ self._weights[f"{prefix}.expand"].T
        return states + _gelu(hidden) @ self._weights[f"{prefix}.contract"].T

    def _layer_norm(self, name: str, states: np.ndarray) -> np.ndarray:
        centered = states - states.mean(axis=-1, keepdims=True)
        deviation = np.sqrt(np.square(centered).mean(axis=-1, keepdims=True) + _LAYER_NORM_EPSILON)
        return centered / deviation * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _gelu(values: np.ndarray) -> np.ndarray:
    """The tanh approximation, as in training."""
    inner = math.sqrt(2 / math.pi) * values * (1 + 0.044715 * np.square(values))
    return 0.5 * values * (1 + np.tanh(inner))


def _normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=_MIN_NORM)
