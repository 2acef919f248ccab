"""Finds the likeliest weights, if a user picks an item with a probability that is the softmax of shield's scores."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import minimize

from ...recsys.scoring.request_log.features import LoggedFeatures
from ...recsys.scoring.request_log.store import LogWeights
from ...recsys.scoring.weights import DEFAULT_WEIGHTS, Weights
from .examples import TrainingExample

FREE_WEIGHTS = tuple(name for name in Weights.model_fields if name != "meaning")
"""Only the weights' ratios matter to an order, so one of them stays fixed."""
PRIOR_STD = 0.5
"""The prior's standard deviation, on the logarithm of each weight."""
LOG_PRIOR_STD = 1.5
"""The same for the log's signals, whose worth differs far more from one log to the next."""
LABEL_NOISE_RATE = 0.05
"""The share of targets that are taken to be picked at random, so that a few odd labels can't bend the fit."""
_INITIAL_SHARPNESS = 6.0
"""Sharpness is the softmax's inverse temperature."""
_LOG_FACTOR_BOUNDS = (-5, 5)
_LOG_SHARPNESS_BOUNDS = (-3, 3)


def fit_weights(
    sets: Sequence[Sequence[TrainingExample]],
    start: Weights = DEFAULT_WEIGHTS,
    free: Sequence[str] = FREE_WEIGHTS,
    spread: float = PRIOR_STD,
) -> Weights:
    """Return the maximum a posteriori weights, to two significant digits.

    Each free weight is its value in `start` times a fitted positive factor. So none changes sign, and
    one that the cases say little about stays where it was.

    Args:
        sets: Sets of examples, each of which gets a temperature of its own. An example is skipped if
            no target is among its candidates.
        start: The centre of the prior, which is returned as it is if every example is skipped.
        free: The names of the weights to fit.
        spread: The prior's standard deviation, on the logarithm of each weight.
    """
    fitted, _ = _maximize_posterior(sets, start.model_dump(), dict.fromkeys(free, spread))
    return Weights(**fitted)


def fit_weights_with_log(sets: Sequence[Sequence[TrainingExample]]) -> tuple[Weights, LogWeights]:
    """Fit shield's weights and those of the log's signals together, as `fit_weights` does, to one set of examples."""
    log_start = LogWeights().model_dump(exclude={"sharpness"})
    spreads = dict.fromkeys(FREE_WEIGHTS, PRIOR_STD) | dict.fromkeys(log_start, LOG_PRIOR_STD)
    fitted, sharpness = _maximize_posterior(sets, DEFAULT_WEIGHTS.model_dump() | log_start, spreads)
    log_weights = {name: fitted.pop(name) for name in log_start}
    return Weights(**fitted), LogWeights(**log_weights, sharpness=sharpness)


def _maximize_posterior(
    sets: Sequence[Sequence[TrainingExample]], start: Mapping[str, float], spreads: Mapping[str, float]
) -> tuple[dict[str, float], float]:
    """Return the weights by name, and the first set's sharpness. A weight that has no spread stays fixed."""
    names = list(start)
    batches = []
    for examples in sets:
        if usable := [example for example in examples if example.target_mask.any()]:
            batches.append(_ExampleBatch(usable, names))
    if not batches:
        return dict(start), _INITIAL_SHARPNESS
    initial = np.array(list(start.values()))
    variances = np.array([spreads.get(name, 1.0) for name in names]) ** 2
    example_count = sum(map(len, batches))

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the loss and its gradient. The parameters are a log factor for each weight, and
        then one for each batch's sharpness."""
        log_factors = parameters[: len(names)]
        weights = initial * np.exp(log_factors)
        sharpnesses = _INITIAL_SHARPNESS * np.exp(parameters[len(names) :])
        loss = (log_factors**2 / variances).sum() / 2
        gradient = np.concatenate([log_factors / variances, np.zeros(len(batches))])
        for index, (batch, sharpness) in enumerate(zip(batches, sharpnesses, strict=True)):
            batch_loss, weight_gradient, sharpness_gradient = batch.compute_loss(weights, sharpness)
            loss += batch_loss
            gradient[: len(names)] += weight_gradient * weights
            gradient[len(names) + index] = sharpness_gradient * sharpness
        return loss / example_count, gradient / example_count

    bounds = [_LOG_FACTOR_BOUNDS if name in spreads else (0, 0) for name in names]
    bounds += [_LOG_SHARPNESS_BOUNDS] * len(batches)
    solution = minimize(objective, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    fitted = initial * np.exp(solution[: len(names)])
    sharpness = _INITIAL_SHARPNESS * np.exp(solution[len(names)])
    return {name: _round(weight) for name, weight in zip(names, fitted, strict=True)}, _round(sharpness)


def _round(value: float) -> float:
    return float(f"{value:.2g}")


class _ExampleBatch:
    """The candidates of many examples, concatenated along one axis."""

    def __init__(self, examples: Sequence[TrainingExample], signal_names: list[str]) -> None:
        evidence = [example.evidence for example in examples if example.evidence]
        self._sizes = np.array([len(features.rows) for features in evidence])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._is_target = np.concatenate([example.target_mask for example in examples])
        self._score_offsets = np.concatenate([features.score_offsets for features in evidence])
        self._signals = np.zeros((len(signal_names), len(self._is_target)))
        for start, features in zip(self._starts, evidence, strict=True):
            log_signals = features.log_signals if isinstance(features, LoggedFeatures) else {}
            for name, signal in (features.signals | log_signals).items():
                self._signals[signal_names.index(name), start : start + len(signal)] = signal

    def __len__(self) -> int:
        return len(self._sizes)

    def compute_loss(self, weights: np.ndarray, sharpness: float) -> tuple[float, np.ndarray, float]:
        """Return the negative log-likelihood, and its gradients in the weights and in the sharpness."""
        scores = weights @ self._signals + self._score_offsets
        max_scores = np.maximum.reduceat(scores, self._starts)
        odds = np.exp(sharpness * (scores - self._broadcast(max_scores)))
        probabilities = odds / self._broadcast(np.add.reduceat(odds, self._starts))
        target_probability = np.add.reduceat(probabilities * self._is_target, self._starts)
        likelihood = (1 - LABEL_NOISE_RATE) * target_probability + LABEL_NOISE_RATE / self._sizes
        logit_gradient = (
            probabilities
            * (self._broadcast(target_probability) - self._is_target)
            * self._broadcast((1 - LABEL_NOISE_RATE) / likelihood)
        )
        loss = -np.log(likelihood).sum()
        return loss, sharpness * (self._signals @ logit_gradient), scores @ logit_gradient

    def _broadcast(self, per_example: np.ndarray) -> np.ndarray:
        """Repeat each example's value for all of its candidates."""
        return np.repeat(per_example, self._sizes)
