"""The likeliest weights, if a user picks an item with a probability that is the softmax of shield's scores."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from ...recsys.scoring.weights import DEFAULT_WEIGHTS, Weights
from .examples import TrainingExample

FREE_WEIGHTS = tuple(name for name in Weights.model_fields if name != "meaning")
"""Only the weights' ratios matter to an order, so one of them stays."""
PRIOR_STD = 0.5
"""The prior's standard deviation, on the logarithm of each weight."""
LABEL_NOISE_RATE = 0.05
"""The share of targets that are taken to be picked at random, so that a few odd labels can't bend the fit."""
_SHARPNESS = 6.0


def fit_weights(
    sets: Sequence[Sequence[TrainingExample]],
    start: Weights = DEFAULT_WEIGHTS,
    free: Sequence[str] = FREE_WEIGHTS,
    spread: float = PRIOR_STD,
) -> Weights:
    """Each free weight is its value in `start` times a fitted factor. So none changes sign, and one that the cases say
    little about stays where it was. Each set has a temperature of its own."""
    names = list(Weights.model_fields)
    choices = [_Choices(usable, names) for own in sets if (usable := [each for each in own if each.target_mask.any()])]
    if not choices:
        return start
    initial = np.array([getattr(start, name) for name in names])
    size = sum(map(len, choices))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        factors, sharpnesses = point[: len(names)], point[len(names) :]
        weights = initial * np.exp(factors)
        loss, slope = (factors**2).sum() / (2 * spread**2), np.concatenate([factors / spread**2, 0 * sharpnesses])
        for at, (own, sharpness) in enumerate(zip(choices, _SHARPNESS * np.exp(sharpnesses), strict=True)):
            own_loss, by_weight, by_sharpness = own.loss(weights, sharpness)
            loss += own_loss
            slope[: len(names)] += by_weight * weights
            slope[len(names) + at] = by_sharpness * sharpness
        return loss / size, slope / size

    bounds = [(-5, 5) if name in free else (0, 0) for name in names] + [(-3, 3)] * len(choices)
    found = minimize(objective, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    fitted = initial * np.exp(found[: len(names)])
    return Weights(**{name: float(f"{weight:.2g}") for name, weight in zip(names, fitted, strict=True)})


class _Choices:
    """The candidates of many examples, end to end."""

    def __init__(self, examples: Sequence[TrainingExample], names: list[str]) -> None:
        evidence = [each.evidence for each in examples if each.evidence]
        self._sizes = np.array([len(own.rows) for own in evidence])
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._hits = np.concatenate([each.target_mask for each in examples])
        self._lift = np.concatenate([own.score_offsets for own in evidence])
        self._signals = np.zeros((len(names), len(self._hits)))
        for first, own in zip(self._starts, evidence, strict=True):
            for name, signal in own.signals.items():
                self._signals[names.index(name), first : first + len(signal)] = signal

    def __len__(self) -> int:
        return len(self._sizes)

    def loss(self, weights: np.ndarray, sharpness: float) -> tuple[float, np.ndarray, float]:
        """The negative log-likelihood, and its slopes along the weights and the sharpness."""
        scores = weights @ self._signals + self._lift
        odds = np.exp(sharpness * (scores - self._spread(np.maximum.reduceat(scores, self._starts))))
        chances = odds / self._spread(np.add.reduceat(odds, self._starts))
        right = np.add.reduceat(chances * self._hits, self._starts)
        likelihood = (1 - LABEL_NOISE_RATE) * right + LABEL_NOISE_RATE / self._sizes
        pull = chances * (self._spread(right) - self._hits) * self._spread((1 - LABEL_NOISE_RATE) / likelihood)
        return -np.log(likelihood).sum(), sharpness * (self._signals @ pull), scores @ pull

    def _spread(self, each: np.ndarray) -> np.ndarray:
        return np.repeat(each, self._sizes)
