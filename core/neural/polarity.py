"""Whether a message wants or refuses something that it mentions, by a linear probe on a small language model.

The model generates nothing. Its state after a fixed prompt is the probe's input, and `benchmarks/fit_polarity.py`
fits the probe.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from ..errors import RecgraphError

PROBE_FILE = Path(__file__).with_name("polarity.json")
LAYER_COUNT = 24
"""The probe reads this layer of the 32. Later ones are no better, and are not run."""
_PROMPT = '"{message}"\nSo the speaker\'s opinion of {mention} is very'


class PolarityClassifier:
    """Loads its model at first use. Threads may share one.

    If loading fails, later calls raise the same error at once, without trying again.

    Args:
        name: The Hub id or folder of the model that the probe was fitted on.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.predict = lru_cache(maxsize=4096)(self._predict)
        """Given a message and a mention in it, returns the probability that the mention is wanted."""
        self._loaded: tuple[Any, Any] | None = None
        self._load_error = ""
        self._lock = Lock()

    def embed(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Return the probe's input for each (message, mention), as (pairs, dimension).

        Raises:
            RecgraphError: The model can't be loaded.
        """
        prompts = [_PROMPT.format(message=message, mention=mention) for message, mention in pairs]
        with self._lock:  # a fast tokenizer can't be shared between threads
            model, tokenizer = self._get_model()
            import torch

            batch = tokenizer(prompts, padding=True, padding_side="right", return_tensors="pt")
            with torch.inference_mode():
                states = model(**batch, use_cache=False).last_hidden_state
        last_positions = batch["attention_mask"].sum(dim=1) - 1
        return states[torch.arange(len(prompts)), last_positions].numpy()

    def _predict(self, message: str, mention: str) -> float:
        (state,) = self.embed([(message, mention)])
        probe = json.loads(PROBE_FILE.read_bytes())
        if len(state) != len(probe["weights"]):
            raise RecgraphError(f"{self.name} is not the model that the probe was fitted on. Name {probe['model']}.")
        return float(1 / (1 + np.exp(-(state @ probe["weights"] + probe["bias"]))))

    def _get_model(self) -> tuple[Any, Any]:
        if self._load_error:
            raise RecgraphError(self._load_error)
        if self._loaded is None:
            try:
                self._loaded = self._load()
            except RecgraphError as error:
                self._load_error = str(error)
                raise
        return self._loaded

    def _load(self) -> tuple[Any, Any]:
        from .hub import fetch_model

        folder = fetch_model(self.name)
        from .load_lm import load_causal_lm, prepare_for_inference

        language_model, tokenizer = load_causal_lm(self.name, folder)
        model = language_model.base_model
        del model.layers[LAYER_COUNT:]
        return prepare_for_inference(self.name, model, "cpu"), tokenizer
