"""A tuned model with a trie: from histories to the best allowed items."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import torch

from ...core.errors import RecgraphError
from ...core.neural.devices import is_out_of_memory
from ..index_store import Arrays
from .batched_search import DecodingState, ScoredRows, TrieSearch, run_searches
from .beam import beam_search
from .best_first import best_first_search, exhaustive_search
from .heuristic import NO_NODE_PRIORS, build_heuristic, compute_node_priors
from .settings import Decoding
from .tokenizer import TitleTokenizer
from .tree_attention import CachedTokenForest, select_forest_class
from .trie import Trie

DecodeRequest = tuple[Sequence[int], np.ndarray]
"""A history, as catalogue rows, oldest first; and whether each row is allowed."""
_CELLS = 2**22
"""A search keeps some figures for every item. This bounds the items of all the users at once."""


class IgdDecoder:
    """Threads may share one, and take turns."""

    def __init__(self, model: Any, speller: TitleTokenizer, trie: Trie, history: int) -> None:
        if trie.tokenizer != speller.fingerprint:
            raise RecgraphError(
                "The trie was built with another tokenizer than the model's. Build it with the model's own."
            )
        self.model, self.trie = model, trie
        self._speller, self._history, self._lock = speller, history, Lock()
        context = getattr(model.config.get_text_config(), "max_position_embeddings", np.inf)
        self._room = context - len(speller.header_tokens) - trie.title_lengths.max()
        self._forest = select_forest_class(model)
        self.load_node_priors: Callable[[float], Arrays] = lambda penalty: NO_NODE_PRIORS
        """Where the guide finds the model's survey, which is made for a length penalty."""
        self.get_heuristic = lru_cache(maxsize=8)(
            lambda alpha, penalty: build_heuristic(trie, self.load_node_priors(penalty), alpha)
        )

    @property
    def has_kv_cache(self) -> bool:
        return self._forest is CachedTokenForest

    def build_prompt(self, history: Sequence[int]) -> list[int]:
        """The latest titles, as many as tuning showed the model, if they fit."""
        latest = np.asarray(history[-self._history :], int)
        latest = latest[np.cumsum(self.trie.title_lengths[latest][::-1])[::-1] <= self._room]
        return [
            *self._speller.header_tokens,
            *(token for row in latest for token in self.trie.title_tokens(row).tolist()),
        ]

    def decode(self, asks: Sequence[DecodeRequest], k: int, settings: Decoding) -> list[ScoredRows]:
        """Each user's k best items, or all the allowed ones if they are fewer."""
        return [own for (own,) in self.decode_variants(asks, k, [settings])]

    def decode_variants(
        self, asks: Sequence[DecodeRequest], k: int, each: Sequence[Decoding]
    ) -> list[list[ScoredRows]]:
        """For each user, a list for each of the settings. What one search has read, the others needn't."""
        size, found = self.user_batch_size(k, each), []
        for start in range(0, len(asks), size):
            readings = [
                DecodingState(self.trie, self.build_prompt(past), allowed)
                for past, allowed in asks[start : start + size]
            ]
            searches = [(own, self._search(own, k, settings, len(readings))) for own in readings for settings in each]
            found += self._conducted(searches)
        return [found[start : start + len(each)] for start in range(0, len(found), len(each))]

    def score_titles(self, history: Sequence[int], titles: Sequence[str], penalty: float) -> list[float]:
        """For titles that the trie lacks. They have no gain, so alpha waives nothing."""
        with self._lock:  # a fast tokenizer can't be shared between threads
            trie = Trie.build(self._speller, titles, np.ones(len(titles)))
        reading = DecodingState(trie, self.build_prompt(history), np.ones(len(titles), bool))
        (found,) = self._conducted([(reading, exhaustive_search(reading, Decoding(alpha=0, penalty=penalty)))])
        return [score for _, score in sorted(found)]

    def user_batch_size(self, k: int, each: Sequence[Decoding]) -> int:
        """Enough to keep the device busy. `exact` has wide passes by itself, and holds the most in memory."""
        users = (64 if self.model.device.type == "cuda" else 8) * 10 // max(k, 10)
        users //= 4 if any(settings.decoder == "exact" for settings in each) else 1
        return max(min(users, _CELLS // len(self.trie.rows)), 1)

    def estimate_node_priors(self, histories: Sequence[Any], penalty: float) -> Arrays:
        if not self.has_kv_cache:  # it would take hours
            return NO_NODE_PRIORS
        return compute_node_priors(
            self.trie, [self.build_prompt(history) for history in histories], penalty, self._conducted
        )

    def _search(self, reading: DecodingState, k: int, settings: Decoding, users: int) -> TrieSearch:
        if k >= len(reading.allowed_rows):
            return exhaustive_search(reading, settings)
        if settings.decoder == "beam":
            is_busy = self.model.device.type == "cpu" and users >= 4  # so a token costs more than a pass
            return beam_search(reading, k, settings, ahead=2 if is_busy else 6)
        return best_first_search(reading, k, settings, self.get_heuristic(settings.alpha, settings.penalty))

    def _conducted(self, searches: list[tuple[DecodingState, TrieSearch]]) -> list[ScoredRows]:
        try:
            with self._lock, torch.inference_mode():
                return run_searches(self._forest(self.model), searches)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise RecgraphError(
                f"Decoding ran out of memory on {self.model.device}. "
                "Use the best-first decoder with a lower budget, ask for fewer items, or tune a smaller model."
            ) from error
