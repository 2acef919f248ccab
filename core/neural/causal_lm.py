"""A causal language model that reads tokens into a key-value cache."""

import inspect
import math
import time
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from threading import Lock
from typing import Any, Self

import torch
from transformers import DynamicCache

from ..errors import ModelError, RecgraphError
from .devices import best_device
from .hub import fetch_model
from .load_lm import load_causal_lm, prepare_for_inference

MAX_CACHED_PREFIX_TOKENS = 1024
"""The most tokens of fixed prefixes whose cache is kept: 84 MB for SmolLM2-360M."""
_CHUNK = 256


class CausalLM:
    """Threads share one by taking a `turn` each."""

    def __init__(self, name: str, model: Any, tokenizer: Any, version: str = "") -> None:
        self.name = name
        self.model = model
        self.tokenizer = tokenizer
        self.version = version
        """Changes when the weights do."""
        self.context_length: int = getattr(model.config.get_text_config(), "max_position_embeddings", 2048)
        self.forward_parameters = set(inspect.signature(model.forward).parameters)
        # `forward` swallows an unknown keyword, and the logits are then wrong without a word.
        self._cache_argument = "cache" if "cache" in self.forward_parameters else "past_key_values"
        if not {self._cache_argument, "logits_to_keep"} <= self.forward_parameters:
            raise RecgraphError(f"{name} is a {type(model).__name__}, which can't run here. Use it through a server.")
        self.prefix_caches: OrderedDict[tuple[int, ...], DynamicCache] = OrderedDict()
        self._lock = Lock()
        self._seconds = self._end = math.inf

    @classmethod
    def load(cls, name: str, device: str | None = None) -> Self:
        """Load a Hub id or a folder for inference."""
        folder, device = fetch_model(name), device or best_device()
        model, tokenizer = load_causal_lm(name, folder)
        files = [(file.resolve(), file.stat()) for file in sorted(folder.glob("*.safetensors"))]
        version = [(path.name, stat.st_size, stat.st_mtime_ns) for path, stat in files]
        return cls(name, prepare_for_inference(name, model, device), tokenizer, f"{device} {version}")

    @contextmanager
    def exclusive_use(self, seconds: float = math.inf) -> Iterator[None]:
        """Use the model alone, for at most `seconds`. Waiting for other threads does not count."""
        with self._lock, torch.inference_mode():
            self._seconds, self._end = seconds, time.monotonic() + seconds
            yield

    def check_context_length(self, tokens: int) -> None:
        if tokens > self.context_length:
            raise ModelError(
                f"The prompt and its answer need {tokens:,} tokens, and {self.name} takes {self.context_length:,}. "
                "Use fewer candidates or a shorter history, or a model with a longer context."
            )

    def prefill_cache(self, tokens: Sequence[int], fixed: int = 0) -> DynamicCache:
        """A new cache that holds `tokens`. The work on the first `fixed` of them is kept for later calls."""
        prefix = tuple(tokens[: min(fixed, MAX_CACHED_PREFIX_TOKENS)])
        if prefix in self.prefix_caches:
            self.prefix_caches.move_to_end(prefix)
            cache = deepcopy(self.prefix_caches[prefix])
        else:
            cache = DynamicCache(config=self.model.config)
            if prefix:
                self.extend_cache(prefix, cache)
                self.prefix_caches[prefix] = deepcopy(cache)
            while sum(map(len, self.prefix_caches)) > MAX_CACHED_PREFIX_TOKENS:
                self.prefix_caches.popitem(last=False)
        if rest := tokens[len(prefix) :]:
            self.extend_cache(rest, cache)
        return cache

    def extend_cache(self, tokens: Sequence[int], cache: DynamicCache) -> torch.Tensor:
        """Add `tokens` to `cache`, and return the logits of the next one. Chunks bound memory and overrun."""
        for start in range(0, len(tokens), _CHUNK):
            logits = self.forward(tokens[start : start + _CHUNK], cache, logits_to_keep=1)
        return logits[0]

    def forward(self, tokens: Sequence[int], cache: DynamicCache, **options: Any) -> torch.Tensor:
        if time.monotonic() > self._end:
            raise ModelError(
                f"{self.name} gave no answer within {self._seconds:g} s. "
                "Raise RECGRAPH_DEADLINE, or use a smaller model."
            )
        inputs = torch.tensor([tokens], device=self.model.device)
        try:
            output = self.model(input_ids=inputs, use_cache=True, **{self._cache_argument: cache}, **options)
        except torch.OutOfMemoryError as error:
            raise ModelError(f"{self.name} ran out of memory. Use fewer candidates, or a smaller model.") from error
        return output.logits[0].float()
