"""Scores weights case by case, with cross-validation in which a conversation stays in one fold."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ...recsys.scoring.baselines import keyed_rng
from ...recsys.scoring.request_log.features import LoggedFeatures
from ...recsys.scoring.request_log.index import number_groups
from ...recsys.scoring.request_log.store import LogWeights
from ...recsys.scoring.weights import Weights
from ..metrics.intervals import BOOTSTRAP_SAMPLES, Estimate, bootstrap_interval
from ..metrics.ranking import ranking_metrics
from .examples import TrainingExample

NUM_FOLDS = 5
METRIC_CUTOFF = 10
ExampleSets = Sequence[Sequence[TrainingExample]]
CaseScores = list[dict[str, float]]
"""The ranking metrics of each case, at 1 and at `METRIC_CUTOFF`."""
FitT = TypeVar("FitT")


def score_example(example: TrainingExample, weights: Weights) -> dict[str, float]:
    """Return the ranking metrics of the very list that shield would show with these weights."""
    slate = example.evidence.select_slate(weights, METRIC_CUTOFF) if example.evidence else []
    ranked = [str(row) for row, _ in slate]
    targets = [str(row) for row in example.targets]
    return ranking_metrics(ranked, targets, (1, METRIC_CUTOFF))


def score_example_with_log(example: TrainingExample, fitted: tuple[Weights, LogWeights]) -> dict[str, float]:
    """Return what `score_example` does, with these weights for the log's signals too."""
    weights, log_weights = fitted
    if isinstance(example.evidence, LoggedFeatures):
        example = replace(example, evidence=replace(example.evidence, log_weights=log_weights))
    return score_example(example, weights)


def assign_folds(conversations: Sequence[str | None], seed: int) -> list[int]:
    """Return each case's fold, given its conversation. A case without one is placed on its own."""
    groups = number_groups(conversations)
    group_folds = keyed_rng(seed, "folds").permutation(groups.max(initial=-1) + 1) % NUM_FOLDS
    return group_folds[groups].tolist()


def cross_validate(
    sets: ExampleSets,
    fit: Callable[[ExampleSets], FitT],
    seed: int,
    score: Callable[[TrainingExample, Any], dict[str, float]] = score_example,
) -> list[CaseScores]:
    """Return each set's scores, in which every case is scored by weights that were fitted without its fold.

    Args:
        sets: Sets of examples. An example that has a `fold` keeps it.
        fit: Returns the weights for some sets of examples.
        seed: Draws the folds.
        score: Returns an example's metrics under what `fit` returned.
    """
    sets_with_folds = []
    for examples in sets:
        drawn = assign_folds([example.conversation for example in examples], seed)
        folds = [fold if example.fold is None else example.fold for example, fold in zip(examples, drawn, strict=True)]
        sets_with_folds.append(list(zip(examples, folds, strict=True)))

    weights_by_fold = []
    for held_out in range(NUM_FOLDS):
        training_sets = []
        for pairs in sets_with_folds:
            training_sets.append([example for example, fold in pairs if fold != held_out])
        weights_by_fold.append(fit(training_sets))

    scores = []
    for pairs in sets_with_folds:
        scores.append([score(example, weights_by_fold[fold]) for example, fold in pairs])
    return scores


def bootstrap_by_conversation(
    values: Sequence[float], conversations: Sequence[str | None], seed: int, bounds: tuple[float, float] = (0, 1)
) -> Estimate:
    """Return the mean over cases, with a 95% interval that allows for a conversation's cases being alike.

    It spans both `bootstrap_interval`, which takes `bounds`, and a Bayesian bootstrap of whole conversations.
    """
    estimate = bootstrap_interval(values, seed, bounds)
    groups = number_groups(conversations)
    sizes = np.bincount(groups)
    if len(sizes) == len(values):
        return estimate
    weights = keyed_rng(seed, "conversations").standard_exponential((BOOTSTRAP_SAMPLES, len(sizes)))
    low, high = np.percentile(weights @ np.bincount(groups, values) / (weights @ sizes), [2.5, 97.5]).tolist()
    return {"mean": estimate["mean"], "low": min(low, estimate["low"]), "high": max(high, estimate["high"])}
