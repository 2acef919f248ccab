"""The small statistical model that simulated users follow when they have no language model.

It is fitted on the training rows, and is none of our recommenders. Items are vectors from an SVD of
the interaction matrix. Whether a user takes an item is a logistic regression on its popularity and
its similarity to their history. Their rating is the sum of the item's mean, the user's bias, and a
ridge regression on the vectors.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit

from ...recsys.index_store import Arrays, load_or_build
from ...recsys.retrieval.dense import l2_normalize
from .personas import LIKE_THRESHOLD, MAX_STARS, Persona, UserPopulation, build_interaction_matrix

EMBEDDING_SIZE = 48
RECENCY_HALF_LIFE = 5
"""The number of later items after which an item counts half in the recency-weighted history."""
_RIDGE_PENALTY = 3.0
_USER_BIAS_SHRINKAGE = 5
_MAX_TRAINING_USERS = 4000


class PreferenceModel:
    """Predicts whether a user takes an item, and how they rate it."""

    def __init__(self, population: UserPopulation, indexes: Path) -> None:
        """Load the model from the folder `indexes`, or fit it and store it there."""
        self._population = population
        recipe = {
            "interactions": population.interactions.fingerprint,
            "settings": f"{EMBEDDING_SIZE} wide, half-life {RECENCY_HALF_LIFE}",
        }
        arrays = load_or_build(indexes, "tastes", recipe, lambda: _fit(population))
        self.vectors = arrays["vectors"]
        self._popularity = arrays["popularity"]
        self._weights = arrays["weights"]

    def predict_acceptance(self, history: Sequence[int], rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """Return the probability that the user takes each row next, at a base rate of one half."""
        features = _compute_features(self.vectors, self._popularity, history, rows)
        return expit(features @ self._weights[1:] + self._weights[0])

    def predict_stars(self, persona: Persona) -> np.ndarray:
        """Return the user's expected rating of every item.

        In data with no ratings, to take is to like: the probability of taking is mapped to stars.
        """
        item_means = self._population.item_means
        if not self._population.max_rating:
            acceptance = self.predict_acceptance(persona.rows, np.arange(len(item_means)))
            return np.interp(acceptance, (0, 0.5, 1), (1, LIKE_THRESHOLD + 0.5, MAX_STARS))

        residuals = np.array(persona.stars) - item_means[persona.rows]
        user_bias = residuals.sum() / (len(residuals) + _USER_BIAS_SHRINKAGE)
        vectors = self.vectors[persona.rows]
        gram = vectors.T @ vectors + _RIDGE_PENALTY * np.eye(vectors.shape[1])
        user_vector = np.linalg.solve(gram, vectors.T @ (residuals - user_bias))
        stars = item_means + user_bias + self.vectors @ user_vector.astype(np.float32)
        return stars.clip(1, MAX_STARS)

    def centroid(self, rows: Sequence[int]) -> np.ndarray:
        """Return the mean direction of the items' vectors, as a unit vector."""
        return l2_normalize(self.vectors[rows].sum(axis=0))


def _compute_features(
    vectors: np.ndarray,
    popularity: np.ndarray,
    history: Sequence[int] | np.ndarray,
    rows: Sequence[int] | np.ndarray,
) -> np.ndarray:
    """Return each row's popularity and its similarity to the whole and the recent history: (rows, 3)."""
    history_vectors = vectors[history]
    ages = np.arange(len(history_vectors))[::-1]
    recency_weights = 0.5 ** (ages / RECENCY_HALF_LIFE)
    profiles = l2_normalize(np.array([history_vectors.sum(axis=0), recency_weights @ history_vectors]))
    return np.column_stack([popularity[rows], vectors[rows] @ profiles.T])


def _fit(population: UserPopulation) -> Arrays:
    """Fit the item vectors and the logistic regression.

    Some users' last items are held out of the SVD. The regression learns to tell each from two
    negatives that the user has not seen, one drawn uniformly and one by popularity.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.utils.extmath import randomized_svd

    rng = np.random.default_rng(0)
    sequences = list(population.sequences)
    item_count = population.interaction_matrix.shape[1]
    eligible = [user for user, rows in enumerate(sequences) if 1 < len(rows) < item_count]
    targets = {user: sequences[user][-1] for user in rng.permutation(eligible)[:_MAX_TRAINING_USERS]}
    for user in targets:
        sequences[user] = sequences[user][:-1]

    matrix = build_interaction_matrix(sequences, item_count)
    item_degrees = matrix.sum(axis=0)
    user_degrees = matrix.sum(axis=1)
    normalized = matrix / np.sqrt(user_degrees)[:, None] / np.sqrt(item_degrees.clip(min=1))
    rank = min(EMBEDDING_SIZE, *matrix.shape)
    _, singular_values, components = randomized_svd(normalized.tocsr(), rank, random_state=0)
    vectors = l2_normalize(components.T * singular_values)
    vectors = (vectors * (item_degrees > 0)[:, None]).astype(np.float32)
    popularity = np.log1p(item_degrees)

    examples = []
    for user, target in targets.items():
        unseen = np.ones(item_count)
        unseen[population.sequences[user]] = 0
        unseen_by_popularity = unseen * (item_degrees + 1e-9)
        negatives = [rng.choice(item_count, p=odds / odds.sum()) for odds in (unseen, unseen_by_popularity)]
        examples.append(_compute_features(vectors, popularity, sequences[user], [target, *negatives]))

    if examples:
        labels = [1, 0, 0] * len(examples)
        model = LogisticRegression(class_weight="balanced").fit(np.concatenate(examples), labels)
        weights = np.concatenate([model.intercept_, model.coef_[0]])
    else:  # no user has two rows to learn from, so similarity alone decides
        weights = np.array([0.0, 0.0, 1.0, 1.0])
    return {"vectors": np.ascontiguousarray(vectors), "popularity": popularity, "weights": weights}
