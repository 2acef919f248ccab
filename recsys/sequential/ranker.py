"""Serving a trained sequence model: scores and recommendations for any history."""

import hashlib
import json
import math
import zlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ..catalog.timed_history import TimedHistory, renumber_rows
from ..data.dataset import Dataset
from ..index_store import Arrays
from . import checkpoints
from .settings import SequenceSettings
from .validation import MAX_CHUNK_SCORES


class LogitModel(Protocol):
    """The part of a network that serving needs."""

    def compute_logits(self, histories: Sequence[Sequence[int]]) -> np.ndarray:
        """Return the next-item logits, (histories, items)."""
        ...


def fingerprint_training_data(dataset: Dataset) -> str:
    """Return a digest of the catalogue's ids and the users' sequences."""
    sequences = dataset.interactions.sequences()
    lengths = [len(sequence) for sequence in sequences]
    digest = hashlib.sha256(json.dumps([dataset.catalog.ids, lengths]).encode())
    for sequence in sequences:
        digest.update(sequence.astype("<i8").tobytes())
    return digest.hexdigest()[:16]


def pack_catalog_arrays(ids: Sequence[str], titles: Sequence[str], counts: np.ndarray) -> Arrays:
    """Return what a model's file keeps of the data: each row's id, its title's hash and its number of interactions."""
    packed_ids = np.frombuffer(json.dumps(list(ids)).encode(), np.uint8)
    return {"ids": packed_ids, "title_hashes": hash_titles(titles), "counts": counts}


def hash_titles(titles: Sequence[str]) -> np.ndarray:
    """Return a checksum of each title."""
    return np.array([zlib.crc32(title.encode()) for title in titles], np.uint32)


def map_rows_to_embeddings(counts: np.ndarray) -> np.ndarray:
    """Return each catalogue row's embedding index, or -1 if it has no interactions."""
    has_interactions = counts > 0
    return np.where(has_interactions, np.cumsum(has_interactions) - 1, -1)


class SequenceRanker:
    """A trained sequence model, which needs nothing but its file.

    It runs on the CPU, and any number of threads may share it.

    Attributes:
        ids: The item id of each catalogue row.
        counts: How many interactions with each row it learned from.
        title_hashes: The checksum of each row's title, or None if its file has none.
        training: The record of how the model was trained.
        fingerprint: The digest of the data that it was trained on.
    """

    kind: ClassVar[type[SequenceSettings]]
    """The model's settings class."""

    def __init__(self, training: checkpoints.TrainingRecord, weights: Arrays, catalog: Arrays) -> None:
        self.training = training
        self.fingerprint = training.fingerprint
        self.ids: list[str] = json.loads(catalog["ids"].tobytes())
        self._weights = weights
        self.counts = counts = catalog["counts"]
        self.title_hashes = catalog.get("title_hashes")
        self._embedding_indices = map_rows_to_embeddings(counts)
        self._trained_rows = np.flatnonzero(counts)
        self._popularity_logits = np.log(counts[self._trained_rows]).astype(np.float32)

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Load a trained model.

        Args:
            path: The safetensors file that `recgraph train` wrote.

        Returns:
            The model, ready to recommend.

        Raises:
            RecgraphError: The file is missing or damaged, holds another kind of model, has another
                format version, or is the checkpoint of an unfinished run.
        """
        training, parts = checkpoints.load_checkpoint(Path(path), cls.kind)
        if "catalogue" not in parts:
            raise RecgraphError(f"{path} is the checkpoint of an unfinished run. Train again to finish it.")
        return cls(training, parts["weights"], parts["catalogue"])

    def scores(self, history: Sequence[int]) -> np.ndarray:
        """Return the log-probability of each catalogue row being next, (rows,).

        `history` is catalogue rows, oldest first. The model says nothing about the items in it, or
        about items without interactions: they get the lowest score.
        """
        return self.batch_scores([history])[0]

    def batch_scores(self, histories: Sequence[Sequence[int]]) -> np.ndarray:
        """Return `scores` for each history, (histories, rows)."""
        scores = np.empty((len(histories), len(self.ids)), np.float32)
        chunk_size = max(MAX_CHUNK_SCORES // len(self.ids), 1)
        for start in range(0, len(histories), chunk_size):
            chunk = scores[start : start + chunk_size]
            self._write_logits(histories[start : start + chunk_size], out=chunk)
            # Log-softmax, in place.
            chunk -= chunk.max(1, keepdims=True)
            chunk -= np.log(np.exp(chunk).sum(1, keepdims=True))
        return scores

    def recommend(
        self, ids: Sequence[str], k: int = 10, times: Sequence[float] | None = None, request_time: float | None = None
    ) -> tuple[list[str], list[Note]]:
        """Recommend the items that are most likely to follow a history, leaving out those in it.

        Args:
            ids: The history, as item ids, oldest first. With no usable id, the most popular items
                are returned.
            k: How many items to return.
            times: When the user took each item, in seconds since 1970. Only a SASRec that was trained with times reads
                them.
            request_time: When the user asks, likewise.

        Returns:
            Up to `k` item ids, best first, and notes. Their codes are `unknown_item` for an id that
            the model doesn't know, `untrained_item` for one that had no interactions,
            `popular_fallback` for no usable history, and `few_items` for a list shorter than `k`.

        Raises:
            RecgraphError: `k` is below 1, `ids` is a single string, or `times` has another length.
        """
        if k < 1:
            raise RecgraphError(f"k is {k}. Ask for 1 item or more.")
        if isinstance(ids, str):
            raise RecgraphError(f"The history is the string {ids!r}. Give a list of ids, such as [{ids!r}].")
        if times is None:
            times = [math.nan] * len(ids)
        if len(times) != len(ids):
            raise RecgraphError(f"The history has {len(ids)} ids and {len(times)} times. Give one time for each id.")
        history = []
        history_times = []
        notes = []
        for item, time in zip(map(str, ids), times, strict=True):
            if item not in self._rows_by_id:
                notes.append(note("unknown_item", f"The model knows no item {item!r}, so it is left out."))
                continue
            row = self._rows_by_id[item]
            history.append(row)
            history_times.append(time)
            if self._embedding_indices[row] < 0:
                notes.append(note("untrained_item", f"Item {item!r} had no interactions to learn from."))
        if not (self._embedding_indices[history] >= 0).any():
            message = "There is no history to go by, so these are the most popular items."
            notes.append(note("popular_fallback", message))

        scores = self.scores(TimedHistory(history, history_times, request_time))
        scores[history] = -np.inf
        kth_score = np.partition(scores, -k)[-k] if k < len(scores) else -np.inf
        candidates = np.flatnonzero((scores >= kth_score) & np.isfinite(scores))
        top_rows = candidates[np.argsort(-scores[candidates], kind="stable")[:k]]
        if len(top_rows) < k:
            notes.append(note("few_items", f"Only {len(top_rows)} items are not in the history."))
        return [self.ids[row] for row in top_rows], notes

    def find_rows(self, ids: Sequence[str]) -> np.ndarray:
        """Return the model's row for each id, or -1 for one that it doesn't know."""
        return np.array([self._rows_by_id.get(item, -1) for item in ids], np.int64)

    def _write_logits(self, histories: Sequence[Sequence[int]], out: np.ndarray) -> None:
        """Fill `out`, (histories, rows). A history with no trained item is scored by popularity."""
        inputs = [renumber_rows(history, self._embedding_indices) for history in histories]
        logits = np.tile(self._popularity_logits, (len(histories), 1))
        warm_users = [user for user, indices in enumerate(inputs) if len(indices)]
        if warm_users:
            logits[warm_users] = self._network.compute_logits([inputs[user] for user in warm_users])
        for user_out, user_logits, seen in zip(out, logits, inputs, strict=True):
            lowest = user_logits.min() - 1
            user_logits[seen] = lowest
            user_out[:] = lowest
            user_out[self._trained_rows] = user_logits

    @cached_property
    def _rows_by_id(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.ids)}

    @cached_property
    def _network(self) -> LogitModel:
        """The network that was trained, which imports torch. A subclass may serve its weights another way."""
        network = self.training.settings.build_network(len(self._trained_rows), self.training.plan.reads_times)
        network.load_weights(self._weights)
        return network
