"""Trie-constrained decoding: from users' histories to their best allowed items."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import torch

from ...core.errors import RecgraphError
from ...core.neural.devices import use_device
from ..index_store import Arrays
from .batched_search import DecodingState, ScoredRows, TrieSearch, run_searches
from .beam import beam_search
from .best_first import best_first_search, exhaustive_search
from .heuristic import DEFAULT_TOKEN_COST, NO_NODE_PRIORS, build_heuristic, compute_node_priors
from .settings import Decoding
from .tokenizer import TitleTokenizer
from .tree_attention import CachedTokenForest, select_forest_class
from .trie import Trie

DecodeRequest = tuple[Sequence[int], np.ndarray]
"""A history, as catalogue rows, oldest first; and a boolean mask of the allowed rows."""
_MAX_BATCH_CELLS = 2**22
"""The limit on users times items in a batch: each search keeps a few numbers for every item."""
_WELL_TUNED_TOKEN_COST = 0.2
"""A model that loses fewer nats on a zero-gain token seldom doubts a title that it has begun."""


class IgdDecoder:
    """Generates recommendations with a tuned model. Threads may share one, and take turns."""

    def __init__(
        self, model: Any, tokenizer: TitleTokenizer, trie: Trie, history: int, token_cost: float = DEFAULT_TOKEN_COST
    ) -> None:
        """`history` is how many of a user's latest titles a prompt holds, as in tuning.

        `token_cost` is the model's mean loss on zero-gain tokens, which the heuristic expects of those it hasn't seen.
        """
        if trie.tokenizer != tokenizer.fingerprint:
            raise RecgraphError(
                "The trie was built with another tokenizer than the model's. Build it with the model's own."
            )
        self.model = model
        self.trie = trie
        self._tokenizer = tokenizer
        self._max_history_titles = history
        self._token_cost = token_cost
        self._is_well_tuned = token_cost < _WELL_TUNED_TOKEN_COST
        self._lock = Lock()
        context_length = getattr(model.config.get_text_config(), "max_position_embeddings", np.inf)
        self._max_history_tokens = context_length - len(tokenizer.header_tokens) - trie.title_lengths.max()
        self._forest_class = select_forest_class(model)
        self.load_node_priors: Callable[[float], Arrays] = lambda penalty: NO_NODE_PRIORS
        """Gives the heuristic its node priors for a length penalty. The default gives none."""
        self.get_heuristic = lru_cache(maxsize=8)(self._build_heuristic)
        """Gives best-first search's heuristic for an alpha and a length penalty, and caches it."""

    @property
    def has_kv_cache(self) -> bool:
        """Whether the model supports tree attention with a cache. Without it decoding is slow."""
        return self._forest_class is CachedTokenForest

    def build_prompt(self, history: Sequence[int]) -> list[int]:
        """Return the tokens of the header and of the history's latest titles.

        There are as many titles as tuning showed the model, or fewer if they wouldn't fit its context.
        """
        latest_rows = np.asarray(history[-self._max_history_titles :], int)
        tokens_to_end = np.cumsum(self.trie.title_lengths[latest_rows][::-1])[::-1]
        prompt = list(self._tokenizer.header_tokens)
        for row in latest_rows[tokens_to_end <= self._max_history_tokens]:
            prompt += self.trie.title_tokens(row).tolist()
        return prompt

    def decode(self, requests: Sequence[DecodeRequest], k: int, settings: Decoding) -> list[ScoredRows]:
        """Return each user's `k` best items, or all the allowed ones if they are fewer."""
        return [ranking for (ranking,) in self.decode_variants(requests, k, [settings])]

    def decode_variants(
        self, requests: Sequence[DecodeRequest], k: int, variants: Sequence[Decoding]
    ) -> list[list[ScoredRows]]:
        """Return the `k` best items for each user and each variant of the settings, in that nesting.

        A user's searches share the model's output, so a node is expanded only once for all variants.
        """
        batch_size = self.user_batch_size(k, variants)
        rankings: list[ScoredRows] = []
        for start in range(0, len(requests), batch_size):
            batch = requests[start : start + batch_size]
            searches = []
            for history, allowed in batch:
                state = DecodingState(self.trie, self.build_prompt(history), allowed)
                for settings in variants:
                    searches.append((state, self._start_search(state, k, settings, len(batch))))
            rankings += self._run_searches(searches)
        per_user = len(variants)
        return [rankings[start : start + per_user] for start in range(0, len(rankings), per_user)]

    def score_titles(self, history: Sequence[int], titles: Sequence[str], penalty: float) -> list[float]:
        """Return a score for each of these titles, which need not be in the catalogue.

        Such titles have no information gain, so alpha plays no part. `penalty` is the length penalty.
        """
        with self._lock:  # a fast tokenizer can't be shared between threads
            trie = Trie.build(self._tokenizer, titles, np.ones(len(titles)))
        state = DecodingState(trie, self.build_prompt(history), np.ones(len(titles), bool))
        search = exhaustive_search(state, Decoding(alpha=0, penalty=penalty))
        (ranking,) = self._run_searches([(state, search)])
        return [score for _, score in sorted(ranking)]

    def user_batch_size(self, k: int, variants: Sequence[Decoding]) -> int:
        """Return how many users to decode together: enough to keep the device busy."""
        users_for_ten_items = 64 if self.model.device.type == "cuda" else 8
        users = users_for_ten_items * 10 // max(k, 10)
        if any(settings.decoder == "exact" and (settings.penalty or not self._is_well_tuned) for settings in variants):
            users //= 4  # little can be pruned, so its passes are wide already, and it holds the most in memory
        return max(min(users, _MAX_BATCH_CELLS // len(self.trie.rows)), 1)

    def estimate_node_priors(self, histories: Sequence[Any], penalty: float) -> Arrays:
        """Return the heuristic's node priors, from searches after these sample histories."""
        if not self.has_kv_cache:  # it would take hours
            return NO_NODE_PRIORS
        prompts = [self.build_prompt(history) for history in histories]
        return compute_node_priors(self.trie, prompts, penalty, self._run_searches)

    def _build_heuristic(self, alpha: float, penalty: float) -> np.ndarray:
        return build_heuristic(self.trie, self.load_node_priors(penalty), alpha, self._token_cost)

    def _start_search(self, state: DecodingState, k: int, settings: Decoding, batch_size: int) -> TrieSearch:
        if k >= len(state.allowed_rows):
            return exhaustive_search(state, settings)
        if settings.decoder == "beam":
            # On a busy CPU a wasted token costs more than an extra pass.
            is_busy = self.model.device.type == "cpu" and batch_size >= 4
            return beam_search(state, k, settings, lookahead=2 if is_busy else 6)
        heuristic = self.get_heuristic(settings.alpha, settings.penalty)
        return best_first_search(state, k, settings, heuristic, self._is_well_tuned)

    def _run_searches(self, searches: list[tuple[DecodingState, TrieSearch]]) -> list[ScoredRows]:
        device = self.model.device
        too_large = RecgraphError(
            f"Decoding ran out of memory on {device}. "
            "Use the best-first decoder with a lower budget, ask for fewer items, or tune a smaller model."
        )
        with self._lock, use_device(device, too_large), torch.inference_mode():
            return run_searches(self._forest_class(self.model), searches)
