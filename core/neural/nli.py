"""A cross-encoder for natural language inference, which tells whether an item's text bears a wish out."""

from collections.abc import Sequence
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from ..errors import RecgraphError

if TYPE_CHECKING:
    from sentence_transformers import CrossEncoder

MAX_PAIR_TOKENS = 128
_LABELS = ("contradiction", "entailment", "neutral")


class Verifier:
    """It loads at first use. One that could not be loaded raises the same error again, without another wait."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._model: CrossEncoder | None = None
        self._failure = ""
        self._lock = Lock()

    def score_claim(self, texts: Sequence[str], claim: str) -> tuple[np.ndarray, np.ndarray]:
        """For each text, the log-odds that it contradicts the claim, and that it entails it, against neither."""
        with self._lock:  # a fast tokenizer can't be shared between threads
            model = self._loaded()
            import torch

            pairs = [(text, claim) for text in texts]
            logits = model.predict(pairs, activation_fn=torch.nn.Identity(), show_progress_bar=False)
        contradiction, entailment, neutral = (logits[:, _columns(model)[label]] for label in _LABELS)
        return contradiction - neutral, entailment - neutral

    def _loaded(self) -> "CrossEncoder":
        if self._failure:
            raise RecgraphError(self._failure)
        if self._model is None:
            try:
                self._model = self._load()
            except RecgraphError as error:
                self._failure = str(error)
                raise
        return self._model

    def _load(self) -> "CrossEncoder":
        from .devices import best_device
        from .hub import fetch_model, quiet_loading

        folder = fetch_model(self.name)
        from sentence_transformers import CrossEncoder

        with quiet_loading():
            model = CrossEncoder(str(folder), device=best_device(), local_files_only=True, max_length=MAX_PAIR_TOKENS)
        if not set(_LABELS) <= set(_columns(model)):
            raise RecgraphError(f"{self.name} lacks the labels {', '.join(_LABELS)}. Name a model trained for NLI.")
        return model


def _columns(model: "CrossEncoder") -> dict[str, int]:
    assert model.model is not None
    return {label.lower(): int(column) for column, label in (model.model.config.id2label or {}).items()}
