"""Cold start for a sequence model: the items that came after its training are scored by their text."""

from collections.abc import Callable, Sequence

import numpy as np

from ..data.dataset import Dataset
from ..retrieval.dense import DenseIndex, cosine_similarity, l2_normalize
from ..retrieval.topk import top_k_rows
from ..sequential.alignment import AlignedModel

RECENT_ITEM_COUNT = 5
"""New items are compared with this many of a history's latest items."""
TEXT_DEPTH = 1000
"""How many items are ranked by text."""
_TIE_MARGIN = 1e-3


class NewItemRanker:
    """A sequence model's scores, with new items placed among them by text.

    A log-probability and a cosine share no scale, so ranks are matched: the new item that is the r-th nearest of all
    items to the history is put just before the model's r-th best. The order of the model's own items never changes.

    An item is new if the catalogue lacked it at training, or if its first likes came since. One that nobody has ever
    chosen stays last, as it is when the data has not changed.

    Args:
        model: The model, on the data set's rows.
        dataset: The data set as it is now.
        load_index: Returns the items' embeddings. It is called only if an item is new.
    """

    def __init__(self, model: AlignedModel, dataset: Dataset, load_index: Callable[[], DenseIndex]) -> None:
        self._model = model
        self._load_index = load_index
        self._hidden_rows = dataset.catalog.hidden_rows
        self._is_trained = model.training_counts > 0
        self._is_new = model.added_mask | (~self._is_trained & (dataset.interactions.like_counts > 0))

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """Return a score for each catalogue row, given a user's rows, oldest first."""
        return self.batch_scores([history])[0]

    def batch_scores(self, histories: Sequence[Sequence[int]]) -> np.ndarray:
        """Return `scores` for each history, (histories, rows)."""
        scores = self._model.batch_scores(histories)
        if self._is_new.any():
            for history, user_scores in zip(histories, scores, strict=True):
                if len(history):
                    self._score_by_text(list(history), user_scores)
        return scores

    def _score_by_text(self, history: list[int], scores: np.ndarray) -> None:
        """Change the model's scores in place."""
        index = self._load_index()
        is_open = np.ones(len(scores), dtype=bool)
        is_open[history] = False
        is_open[self._hidden_rows] = False
        centroid = l2_normalize(index.take(history[-RECENT_ITEM_COUNT:]).mean(axis=0))
        nearest = index.find_nearest(centroid, is_open, TEXT_DEPTH)
        if not self._is_trained[history].any():
            # The model has only popularity to offer, which then orders the items beyond the nearest.
            scores[nearest] = scores.max() + 1 + cosine_similarity(index.take(nearest), centroid)
            return
        is_ranked = is_open & self._is_trained
        best_scores = scores[top_k_rows(scores, is_ranked, TEXT_DEPTH)]
        if not len(best_scores):
            best_scores = scores.max(keepdims=True)
        scores[self._is_new & is_open] = min(best_scores[-1], np.median(scores))
        ranks = np.flatnonzero(self._is_new[nearest])
        scores[nearest[ranks]] = best_scores[ranks.clip(max=len(best_scores) - 1)] + _TIE_MARGIN
