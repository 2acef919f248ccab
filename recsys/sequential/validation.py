"""How well held-out items are ranked, and when to stop on that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .batches import ValidationSplit

MAX_CHUNK_SCORES = 2**21
"""How many scores exist at a time."""
MIN_VALIDATION_USERS = 30
"""Fewer validation users than this can't tell two epochs apart, and the latest is kept."""


@dataclass(frozen=True)
class ValidationMetrics:
    ndcg: float
    """NDCG@10."""
    hr: float
    """HR@10."""

    @classmethod
    def from_ranks(cls, ranks: np.ndarray) -> "ValidationMetrics":
        return cls(float(np.mean(discounted_gains(ranks) * (ranks <= 10))), float(np.mean(ranks <= 10)))

    def __str__(self) -> str:
        return f"NDCG@10 {self.ndcg:.4f}, HR@10 {self.hr:.4f}"


def rank_targets(score: Callable[[Sequence[np.ndarray]], np.ndarray], split: ValidationSplit, items: int) -> np.ndarray:
    """Each target's rank among the items that its user hasn't seen, from 1. Ties get their middle rank."""
    ranks, size = [], max(MAX_CHUNK_SCORES // items, 1)
    for start in range(0, len(split.targets), size):
        histories, targets = split.histories[start : start + size], split.targets[start : start + size]
        for scores, history, target in zip(score(histories), histories, targets, strict=True):
            others = np.delete(scores, [*history, target])
            ahead = np.count_nonzero(others > scores[target]) + np.count_nonzero(others == scores[target]) / 2
            ranks.append(1 + ahead if np.isfinite(scores).all() else np.nan)
    return np.array(ranks)


def discounted_gains(ranks: np.ndarray) -> np.ndarray:
    return 1 / np.log2(1 + ranks)


def select_best_epoch(ranks: Sequence[np.ndarray]) -> int:
    """Given each epoch's ranks, the epoch whose weights to keep, from 1.

    That is the latest that was within a standard error of the best up to it, by paired differences in NDCG with no
    cut-off. The plain best would often be a lucky early epoch, from before the learning rate had fallen.
    """
    if len(ranks[0]) < MIN_VALIDATION_USERS:
        return len(ranks)
    kept, best = 1, discounted_gains(ranks[0])
    for epoch, own in enumerate(map(discounted_gains, ranks), 1):
        lead = own - best
        if lead.mean() >= -lead.std() / np.sqrt(len(lead)):
            kept = epoch
        if lead.mean() > 0:
            best = own
    return kept
