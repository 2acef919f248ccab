"""Natural language inference (NLI): whether an item's text entails or contradicts a claim."""

from collections.abc import Callable, Mapping, Sequence
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from ..errors import RecgraphError
from ..settings import DEFAULT_VERIFIER
from ..stopwatch import exclude_from_timing
from .devices import resolve_device, use_device
from .hub import fetch_model, find_model_folder, quiet_loading

MAX_PAIR_TOKENS = 128
_LABELS = ("contradiction", "entailment", "neutral")


class _Classifier(NamedTuple):
    predict: Callable[[list[tuple[str, str]]], np.ndarray]
    """Returns the logits of pairs of texts, (pairs, labels)."""
    labels: Mapping[Any, str]
    """The label of each column of the logits."""

    @property
    def columns(self) -> dict[str, int]:
        """Each lower-cased label's column."""
        return {label.lower(): int(column) for column, label in self.labels.items()}


class Verifier:
    """An NLI cross-encoder that loads at first use. Threads may share one.

    The default model runs on NumPy, and any other on sentence-transformers. If loading fails, later calls raise the
    same error at once, without trying again.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._model: _Classifier | None = None
        self._load_error = ""
        self._lock = Lock()

    def score_claim(self, texts: Sequence[str], claim: str) -> tuple[np.ndarray, np.ndarray]:
        """Score each text as a premise for the claim.

        Returns:
            The log-odds of contradiction and of entailment, both against neutral, each (texts,).

        Raises:
            RecgraphError: The model can't be loaded, or lacks the NLI labels.
        """
        with self._lock:  # a fast tokenizer can't be shared between threads
            model = self._get_model()
            logits = model.predict([(text, claim) for text in texts])
        contradiction, entailment, neutral = (logits[:, model.columns[label]] for label in _LABELS)
        return contradiction - neutral, entailment - neutral

    def _get_model(self) -> _Classifier:
        if self._load_error:
            raise RecgraphError(self._load_error)
        if self._model is None:
            try:
                self._model = self._load()
            except RecgraphError as error:
                self._load_error = str(error)
                raise
        return self._model

    @exclude_from_timing()
    def _load(self) -> _Classifier:
        if self.name != DEFAULT_VERIFIER or find_model_folder(self.name):
            return self._load_with_torch()
        from .bert import Bert

        bert = Bert(fetch_model(self.name), MAX_PAIR_TOKENS)
        return _Classifier(bert.classify, bert.config["id2label"])

    def _load_with_torch(self) -> _Classifier:
        folder = fetch_model(self.name)
        import torch
        from sentence_transformers import CrossEncoder

        device = resolve_device()
        too_large = f"{self.name} ran out of memory on {device}. Use a smaller verifier, or another RECGRAPH_DEVICE."
        with use_device(device, RecgraphError(too_large)), quiet_loading():
            model = CrossEncoder(str(folder), device=device, local_files_only=True, max_length=MAX_PAIR_TOKENS)

        def predict(pairs: list[tuple[str, str]]) -> np.ndarray:
            with use_device(device, RecgraphError(too_large)):
                return model.predict(pairs, activation_fn=torch.nn.Identity(), show_progress_bar=False)

        assert model.model is not None
        classifier = _Classifier(predict, model.model.config.id2label or {})
        if not set(_LABELS) <= set(classifier.columns):
            raise RecgraphError(f"{self.name} lacks the labels {', '.join(_LABELS)}. Name a model trained for NLI.")
        return classifier
