"""Ranking the held-out items, and choosing the best epoch for early stopping."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .batches import ValidationSplit

MAX_CHUNK_SCORES = 2**21
"""How many scores exist at a time."""
MIN_VALIDATION_USERS = 30
"""Fewer validation users than this can't tell two epochs apart, so the latest is kept."""


@dataclass(frozen=True)
class ValidationMetrics:
    """Ranking metrics, averaged over the validation users."""

    ndcg: float
    """NDCG@10."""
    hr: float
    """HR@10."""

    @classmethod
    def from_ranks(cls, ranks: np.ndarray) -> "ValidationMetrics":
        """Compute the metrics from each user's target rank, counted from 1."""
        hits = ranks <= 10
        return cls(ndcg=float(np.mean(discounted_gains(ranks) * hits)), hr=float(np.mean(hits)))

    def __str__(self) -> str:
        return f"NDCG@10 {self.ndcg:.4f}, HR@10 {self.hr:.4f}"


def rank_targets(
    score: Callable[[Sequence[Sequence[int]]], np.ndarray],
    split: ValidationSplit,
    item_count: int,
) -> np.ndarray:
    """Rank each validation target among the items that its user hasn't seen.

    Args:
        score: Maps histories to scores, (histories, items).
        split: The validation users' histories and targets.
        item_count: The number of items, which sets how many users are scored at a time.

    Returns:
        (validation users,) ranks from 1. Ties get their middle rank. A user with any score that is
        not finite gets NaN.
    """
    ranks = []
    chunk_size = max(MAX_CHUNK_SCORES // item_count, 1)
    for start in range(0, len(split.targets), chunk_size):
        histories = split.histories[start : start + chunk_size]
        targets = split.targets[start : start + chunk_size]
        for scores, history, target in zip(score(histories), histories, targets, strict=True):
            if not np.isfinite(scores).all():
                ranks.append(np.nan)
                continue
            other_scores = np.delete(scores, [*history, target])
            higher = np.count_nonzero(other_scores > scores[target])
            tied = np.count_nonzero(other_scores == scores[target])
            ranks.append(1 + higher + tied / 2)
    return np.array(ranks)


def discounted_gains(ranks: np.ndarray) -> np.ndarray:
    """Return the NDCG, with no cut-off, of a single target at each rank."""
    return 1 / np.log2(1 + ranks)


def select_best_epoch(epoch_ranks: Sequence[np.ndarray]) -> int:
    """Return the epoch whose weights to keep, counted from 1, given each epoch's target ranks.

    That is the latest epoch that was within a standard error of the best one up to it, by paired
    differences in NDCG with no cut-off. The plain best would often be a lucky early epoch, from
    before the learning rate had fallen.
    """
    if len(epoch_ranks[0]) < MIN_VALIDATION_USERS:
        return len(epoch_ranks)
    selected_epoch = 1
    best_gains = discounted_gains(epoch_ranks[0])
    for epoch, ranks in enumerate(epoch_ranks, 1):
        gains = discounted_gains(ranks)
        differences = gains - best_gains
        standard_error = differences.std() / np.sqrt(len(differences))
        if differences.mean() >= -standard_error:
            selected_epoch = epoch
        if differences.mean() > 0:
            best_gains = gains
    return selected_epoch
