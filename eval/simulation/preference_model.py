"""What simulated users go by when they have no language model: a small statistical one, fitted on the training rows.

It is none of our recommenders. Items are vectors from an SVD of who met what. Whether a user takes an item is a
logistic regression on its popularity and its likeness to their history. Their rating is the item's mean, their own
offset, and a ridge regression on the vectors.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit

from ...recsys.index_store import Arrays, load_or_build
from .personas import LIKE_THRESHOLD, MAX_STARS, Persona, UserPopulation, build_interaction_matrix

EMBEDDING_SIZE, RECENCY_HALF_LIFE = 48, 5
"""The size of an item's vector, and the number of later items after which one counts half in the recent taste."""
_PENALTY, _SHRINKAGE, _EXAMPLES = 3.0, 5, 4000


class PreferenceModel:
    def __init__(self, people: UserPopulation, indexes: Path) -> None:
        self._people = people
        recipe = {
            "interactions": people.interactions.fingerprint,
            "settings": f"{EMBEDDING_SIZE} wide, half-life {RECENCY_HALF_LIFE}",
        }
        fitted = load_or_build(indexes, "tastes", recipe, lambda: _fit(people))
        self.vectors, self._popularity, self._weights = fitted["vectors"], fitted["popularity"], fitted["weights"]

    def predict_acceptance(self, history: Sequence[int], rows: Sequence[int] | np.ndarray) -> np.ndarray:
        """The chance that the user takes each row next, where half of what is shown is so taken."""
        features = _features(self.vectors, self._popularity, history, rows)
        return expit(features @ self._weights[1:] + self._weights[0])

    def predict_stars(self, person: Persona) -> np.ndarray:
        """The rating that they are expected to give each item. In data with no ratings, to take is to like."""
        means = self._people.item_means
        if not self._people.max_rating:
            return np.interp(
                self.predict_acceptance(person.rows, np.arange(len(means))),
                (0, 0.5, 1),
                (1, LIKE_THRESHOLD + 0.5, MAX_STARS),
            )
        gaps, vectors = np.array(person.stars) - means[person.rows], self.vectors[person.rows]
        offset = gaps.sum() / (len(gaps) + _SHRINKAGE)
        taste = np.linalg.solve(vectors.T @ vectors + _PENALTY * np.eye(vectors.shape[1]), vectors.T @ (gaps - offset))
        return (means + offset + self.vectors @ taste.astype(np.float32)).clip(1, MAX_STARS)

    def centroid(self, rows: Sequence[int]) -> np.ndarray:
        return l2_normalize(self.vectors[rows].sum(axis=0))


def l2_normalize(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-9)


def _features(
    vectors: np.ndarray, popularity: np.ndarray, history: Sequence[int] | np.ndarray, rows: Sequence[int] | np.ndarray
) -> np.ndarray:
    past = vectors[history]
    tastes = l2_normalize(np.array([past.sum(axis=0), 0.5 ** (np.arange(len(past))[::-1] / RECENCY_HALF_LIFE) @ past]))
    return np.column_stack([popularity[rows], vectors[rows] @ tastes.T])


def _fit(people: UserPopulation) -> Arrays:
    """Some users' last rows are kept out of the vectors. The regression learns to tell them from items that the user
    never met, of which half are drawn uniformly and half by popularity."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.utils.extmath import randomized_svd

    random, sequences, items = np.random.default_rng(0), list(people.sequences), people.interaction_matrix.shape[1]
    able = [user for user, rows in enumerate(sequences) if 1 < len(rows) < items]
    targets = {user: sequences[user][-1] for user in random.permutation(able)[:_EXAMPLES]}
    for user in targets:
        sequences[user] = sequences[user][:-1]
    met = build_interaction_matrix(sequences, items)
    counts, lengths = met.sum(axis=0), met.sum(axis=1)
    scaled = met / np.sqrt(lengths)[:, None] / np.sqrt(counts.clip(min=1))
    _, strengths, directions = randomized_svd(scaled.tocsr(), min(EMBEDDING_SIZE, *met.shape), random_state=0)
    vectors = (l2_normalize(directions.T * strengths) * (counts > 0)[:, None]).astype(np.float32)
    popularity, examples = np.log1p(counts), []
    for user, target in targets.items():
        unmet = np.ones(items)
        unmet[people.sequences[user]] = 0
        others = [random.choice(items, p=odds / odds.sum()) for odds in (unmet, unmet * (counts + 1e-9))]
        examples.append(_features(vectors, popularity, sequences[user], [target, *others]))
    weights = np.array([0.0, 0.0, 1.0, 1.0])  # where no user has two rows to learn from, likeness alone decides
    if examples:
        model = LogisticRegression(class_weight="balanced").fit(np.concatenate(examples), [1, 0, 0] * len(examples))
        weights = np.concatenate([model.intercept_, model.coef_[0]])
    return {"vectors": np.ascontiguousarray(vectors), "popularity": popularity, "weights": weights}
