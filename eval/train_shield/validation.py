"""How good weights are, case by case."""

from collections.abc import Callable, Sequence

from ...recsys.scoring.baselines import keyed_rng
from ...recsys.scoring.weights import Weights
from ..metrics.ranking import ranking_metrics
from .examples import TrainingExample

NUM_FOLDS = 5
METRIC_CUTOFF = 10
ExampleSets = Sequence[Sequence[TrainingExample]]
CaseScores = list[dict[str, float]]
"""The ranking metrics of each case, at 1 and at K."""


def score_example(example: TrainingExample, weights: Weights) -> dict[str, float]:
    """Of the very list that shield would show."""
    slate = example.evidence.select_slate(weights, METRIC_CUTOFF) if example.evidence else []
    return ranking_metrics([str(row) for row, _ in slate], [str(row) for row in example.targets], (1, METRIC_CUTOFF))


def cross_validate(sets: ExampleSets, fit: Callable[[ExampleSets], Weights], seed: int) -> list[CaseScores]:
    """Each set's scores, in which every case is scored by weights that were fitted without it."""
    folds = [keyed_rng(seed, "folds").permutation(len(own)) % NUM_FOLDS for own in sets]
    placed = [list(zip(own, numbers, strict=True)) for own, numbers in zip(sets, folds, strict=True)]
    without = [
        fit([[example for example, fold in own if fold != left_out] for own in placed]) for left_out in range(NUM_FOLDS)
    ]
    return [[score_example(example, without[fold]) for example, fold in own] for own in placed]
