"""Scores weights case by case, with cross-validation."""

from collections.abc import Callable, Sequence

from ...recsys.scoring.baselines import keyed_rng
from ...recsys.scoring.weights import Weights
from ..metrics.ranking import ranking_metrics
from .examples import TrainingExample

NUM_FOLDS = 5
METRIC_CUTOFF = 10
ExampleSets = Sequence[Sequence[TrainingExample]]
CaseScores = list[dict[str, float]]
"""The ranking metrics of each case, at 1 and at `METRIC_CUTOFF`."""


def score_example(example: TrainingExample, weights: Weights) -> dict[str, float]:
    """Return the ranking metrics of the very list that shield would show with these weights."""
    slate = example.evidence.select_slate(weights, METRIC_CUTOFF) if example.evidence else []
    ranked = [str(row) for row, _ in slate]
    targets = [str(row) for row in example.targets]
    return ranking_metrics(ranked, targets, (1, METRIC_CUTOFF))


def cross_validate(sets: ExampleSets, fit: Callable[[ExampleSets], Weights], seed: int) -> list[CaseScores]:
    """Return each set's scores, in which every case is scored by weights that were fitted without it."""
    sets_with_folds = []
    for examples in sets:
        folds = keyed_rng(seed, "folds").permutation(len(examples)) % NUM_FOLDS
        sets_with_folds.append(list(zip(examples, folds, strict=True)))

    weights_by_fold = []
    for held_out in range(NUM_FOLDS):
        training_sets = []
        for pairs in sets_with_folds:
            training_sets.append([example for example, fold in pairs if fold != held_out])
        weights_by_fold.append(fit(training_sets))

    scores = []
    for pairs in sets_with_folds:
        scores.append([score_example(example, weights_by_fold[fold]) for example, fold in pairs])
    return scores
