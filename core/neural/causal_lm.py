"""Running a causal language model with a key-value cache, a deadline and cached prompt prefixes."""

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
from .devices import resolve_device, use_device
from .hub import fetch_model
from .load_lm import load_causal_lm, prepare_for_inference

MAX_CACHED_PREFIX_TOKENS = 2048
"""How many tokens the cached prefixes may hold in all: 168 MB for SmolLM2-360M."""
_CHUNK_TOKENS = 256


class CausalLM:
    """A loaded model and its tokenizer. Threads share one by running it inside `exclusive_use`."""

    def __init__(self, name: str, model: Any, tokenizer: Any, version: str = "", parameter_count: int = 0) -> None:
        self.name = name
        self.model = model
        self.tokenizer = tokenizer
        self.version = version
        """Changes when the weights do."""
        self.parameter_count = parameter_count or model.num_parameters()
        text_config = model.config.get_text_config()
        self.context_length: int = getattr(text_config, "max_position_embeddings", 2048)
        self.forward_parameters = set(inspect.signature(model.forward).parameters)
        # The model's `forward` ignores an unknown keyword, and its logits are then silently wrong.
        self._cache_argument = "cache" if "cache" in self.forward_parameters else "past_key_values"
        if not {self._cache_argument, "logits_to_keep"} <= self.forward_parameters:
            raise RecgraphError(f"{name} is a {type(model).__name__}, which can't run here. Use it through a server.")
        self.prefix_caches: OrderedDict[tuple[int, ...], DynamicCache] = OrderedDict()
        self._lock = Lock()
        self._time_limit = math.inf
        self._deadline = math.inf

    @classmethod
    def load(cls, name: str, device: str | None = None) -> Self:
        """Load a Hub id or a folder for inference, on the device that `resolve_device` chooses."""
        device = resolve_device(device)
        folder = fetch_model(name)
        model, tokenizer = load_causal_lm(name, folder)
        files = [(file.resolve(), file.stat()) for file in sorted(folder.glob("*.safetensors"))]
        file_stamps = [(path.name, stat.st_size, stat.st_mtime_ns) for path, stat in files]
        parameter_count = model.num_parameters()  # before its linear layers are packed, which hides their weights
        model = prepare_for_inference(name, model, device)
        return cls(name, model, tokenizer, version=f"{device} {file_stamps}", parameter_count=parameter_count)

    @contextmanager
    def exclusive_use(self, seconds: float = math.inf) -> Iterator[None]:
        """Lock the model for at most `seconds` of inference, not counting the wait for the lock.

        Raises:
            ModelError: Memory ran out meanwhile.
        """
        too_large = ModelError(f"{self.name} ran out of memory. Use fewer candidates, or a smaller model.")
        with self._lock, use_device(self.model.device, too_large), torch.inference_mode():
            self._time_limit = seconds
            self._deadline = time.monotonic() + seconds
            yield

    def check_context_length(self, token_count: int) -> None:
        """Raise `ModelError` if a prompt and answer of this total length don't fit the context."""
        if token_count > self.context_length:
            raise ModelError(
                f"The prompt and its answer need {token_count:,} tokens, "
                f"and {self.name} takes {self.context_length:,}. "
                "Use fewer candidates or a shorter history, or a model with a longer context."
            )

    def prefill_cache(self, tokens: Sequence[int], prefix_length: int = 0) -> DynamicCache:
        """Return a new key-value cache that holds `tokens`.

        The cache of the first `prefix_length` tokens is kept for later prompts that start the same.
        """
        prefix = tuple(tokens[: min(prefix_length, MAX_CACHED_PREFIX_TOKENS)])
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
        suffix = tokens[len(prefix) :]
        if suffix:
            self.extend_cache(suffix, cache)
        return cache

    def extend_cache(self, tokens: Sequence[int], cache: DynamicCache) -> torch.Tensor:
        """Add one or more tokens to `cache`, and return the next token's logits, (vocabulary,).

        They go in chunks, which bounds both the memory and the time by which a deadline is overrun.
        """
        for start in range(0, len(tokens), _CHUNK_TOKENS):
            logits = self.forward(tokens[start : start + _CHUNK_TOKENS], cache, logits_to_keep=1)
        return logits[0]

    def forward(self, tokens: Sequence[int], cache: DynamicCache, **options: Any) -> torch.Tensor:
        """Run one forward pass, which adds `tokens` to `cache`. `options` go to the model.

        Returns:
            Float32 logits, (positions, vocabulary): for every token, unless `logits_to_keep` is given.

        Raises:
            ModelError: The time limit of `exclusive_use` has passed.
        """
        if time.monotonic() > self._deadline:
            raise ModelError(
                f"{self.name} gave no answer within {self._time_limit:g} s. "
                "Raise RECGRAPH_DEADLINE, or use a smaller model."
            )
        input_ids = torch.tensor([tokens], device=self.model.device)
        cache_option = {self._cache_argument: cache}
        output = self.model(input_ids=input_ids, use_cache=True, **cache_option, **options)
        return output.logits[0].float()
