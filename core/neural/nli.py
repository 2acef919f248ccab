"""Natural language inference (NLI): whether an item's text entails or contradicts a claim."""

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
    """An NLI cross-encoder that loads at first use. Threads may share one.

    If loading fails, later calls raise the same error at once, without trying again.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self._model: CrossEncoder | None = None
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
            import torch

            pairs = [(text, claim) for text in texts]
            logits = model.predict(pairs, activation_fn=torch.nn.Identity(), show_progress_bar=False)
        columns = _get_label_columns(model)
        contradiction = logits[:, columns["contradiction"]]
        entailment = logits[:, columns["entailment"]]
        neutral = logits[:, columns["neutral"]]
        return contradiction - neutral, entailment - neutral

    def _get_model(self) -> "CrossEncoder":
        if self._load_error:
            raise RecgraphError(self._load_error)
        if self._model is None:
            try:
                self._model = self._load()
            except RecgraphError as error:
                self._load_error = str(error)
                raise
        return self._model

    def _load(self) -> "CrossEncoder":
        from .devices import best_device
        from .hub import fetch_model, quiet_loading

        folder = fetch_model(self.name)
        from sentence_transformers import CrossEncoder

        with quiet_loading():
            model = CrossEncoder(str(folder), device=best_device(), local_files_only=True, max_length=MAX_PAIR_TOKENS)
        if not set(_LABELS) <= set(_get_label_columns(model)):
            raise RecgraphError(f"{self.name} lacks the labels {', '.join(_LABELS)}. Name a model trained for NLI.")
        return model


def _get_label_columns(model: "CrossEncoder") -> dict[str, int]:
    """Return each lower-cased label's column in the model's logits."""
    assert model.model is not None
    labels = model.model.config.id2label or {}
    return {label.lower(): int(column) for column, label in labels.items()}
