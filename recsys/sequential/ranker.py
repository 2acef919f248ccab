"""A trained model, as a ranker for any history."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..data.dataset import Dataset
from ..index_store import Arrays
from . import checkpoints
from .settings import SequenceSettings
from .validation import MAX_CHUNK_SCORES

if TYPE_CHECKING:
    from .network import SequenceNetwork


def fingerprint_training_data(dataset: Dataset) -> str:
    """The fingerprint of all that training reads: the catalogue's ids and the sequences."""
    sequences = dataset.interactions.sequences()
    digest = hashlib.sha256(json.dumps([dataset.catalog.ids, [len(rows) for rows in sequences]]).encode())
    for rows in sequences:
        digest.update(rows.astype("<i8").tobytes())
    return digest.hexdigest()[:16]


def pack_catalog_arrays(ids: Sequence[str], counts: np.ndarray) -> Arrays:
    """What a model's file keeps of the data: each row's id, and its number of interactions."""
    return {"ids": np.frombuffer(json.dumps(list(ids)).encode(), np.uint8), "counts": counts}


def map_rows_to_embeddings(counts: np.ndarray) -> np.ndarray:
    """Each catalogue row's number in the network, or -1 if it has no interactions and so no vector."""
    return np.where(counts > 0, np.cumsum(counts > 0) - 1, -1)


class SequenceRanker:
    """It runs on the CPU, and any number of threads may share it. torch is loaded for the first history."""

    kind: ClassVar[type[SequenceSettings]]

    def __init__(self, training: checkpoints.TrainingRecord, weights: Arrays, catalogue: Arrays) -> None:
        self.training, self.fingerprint = training, training.fingerprint
        self.ids: list[str] = json.loads(catalogue["ids"].tobytes())
        self._weights, self._numbers = weights, map_rows_to_embeddings(catalogue["counts"])
        self._known = np.flatnonzero(catalogue["counts"])
        self._popularity = np.log(catalogue["counts"][self._known]).astype(np.float32)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        training, parts = checkpoints.load_checkpoint(Path(path), cls.kind)
        if "catalogue" not in parts:
            raise RecgraphError(f"{path} is the checkpoint of an unfinished run. Train again to finish it.")
        return cls(training, parts["weights"], parts["catalogue"])

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """The log-probability of each catalogue row being next, given the user's rows, oldest first.

        The model says nothing of the history's own items or of those without interactions: they get the lowest score.
        """
        return self.batch_scores([history])[0]

    def batch_scores(self, histories: Sequence[Sequence[int]]) -> np.ndarray:
        """Users by catalogue rows."""
        scores = np.empty((len(histories), len(self.ids)), np.float32)
        size = max(MAX_CHUNK_SCORES // len(self.ids), 1)
        for start in range(0, len(histories), size):
            own = scores[start : start + size]
            self._write_logits(histories[start : start + size], own)
            own -= own.max(1, keepdims=True)
            own -= np.log(np.exp(own).sum(1, keepdims=True))
        return scores

    def recommend(self, ids: Sequence[str], k: int = 10) -> tuple[list[str], list[Note]]:
        """The best k items that are not in this history of ids, oldest first."""
        if k < 1:
            raise RecgraphError(f"k is {k}. Ask for 1 item or more.")
        if isinstance(ids, str):
            raise RecgraphError(f"The history is the string {ids!r}. Give a list of ids, such as [{ids!r}].")
        history, notes = [], []
        for item in map(str, ids):
            if item not in self._rows:
                notes.append(note("unknown_item", f"The model knows no item {item!r}, so it is left out."))
                continue
            history.append(self._rows[item])
            if self._numbers[history[-1]] < 0:
                notes.append(note("untrained_item", f"Item {item!r} had no interactions to learn from."))
        if not (self._numbers[history] >= 0).any():
            notes.append(note("popular_fallback", "There is no history to go by, so these are the most popular items."))
        scores = self.scores(history)
        scores[history] = -np.inf
        least = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
        near = np.flatnonzero((scores >= least) & np.isfinite(scores))
        best = near[np.argsort(-scores[near], kind="stable")[:k]]
        if len(best) < k:
            notes.append(note("few_items", f"Only {len(best)} items are not in the history."))
        return [self.ids[row] for row in best], notes

    def _write_logits(self, histories: Sequence[Sequence[int]], table: np.ndarray) -> None:
        numbered = [self._numbers[np.asarray(history, np.int64)] for history in histories]
        numbered = [numbers[numbers >= 0] for numbers in numbered]
        logits = np.tile(self._popularity, (len(histories), 1))
        if warm := [user for user, numbers in enumerate(numbered) if len(numbers)]:
            logits[warm] = self._network.compute_logits([numbered[user] for user in warm])
        for row, own, numbers in zip(table, logits, numbered, strict=True):
            row[:] = own[numbers] = own.min() - 1
            row[self._known] = own

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.ids)}

    @cached_property
    def _network(self) -> "SequenceNetwork":
        network = self.training.settings.build_network(len(self._known))
        network.load_weights(self._weights)
        return network
