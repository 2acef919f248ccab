"""How good weights are, case by case."""

from collections.abc import Callable, Sequence

from ...recsys.scoring.baselines import generator
from ...recsys.scoring.weights import Weights
from ..metrics.ranking import ranking_metrics
from .examples import Example

FOLDS = 5
K = 10
Sets = Sequence[Sequence[Example]]
Scores = list[dict[str, float]]
"""The ranking metrics of each case, at 1 and at K."""


def scored(example: Example, weights: Weights) -> dict[str, float]:
    """Of the very list that shield would show."""
    slate = example.evidence.slate(weights, K) if example.evidence else []
    return ranking_metrics([str(row) for row, _ in slate], [str(row) for row in example.targets], (1, K))


def cross_validated(sets: Sets, fit: Callable[[Sets], Weights], seed: int) -> list[Scores]:
    """Each set's scores, in which every case is scored by weights that were fitted without it."""
    folds = [generator(seed, "folds").permutation(len(own)) % FOLDS for own in sets]
    placed = [list(zip(own, numbers, strict=True)) for own, numbers in zip(sets, folds, strict=True)]
    without = [
        fit([[example for example, fold in own if fold != left_out] for own in placed]) for left_out in range(FOLDS)
    ]
    return [[scored(example, without[fold]) for example, fold in own] for own in placed]
