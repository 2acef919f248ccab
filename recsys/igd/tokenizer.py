"""Titles and histories as tokens. A prompt is a header and then titles, one a line."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ...core.errors import RecgraphError

PROMPT_HEADER = "Titles:\n"
MAX_TITLE_TOKENS = 64
"""A title is cut to this many tokens, its end marker included."""
_CHUNK = 10_000


class TitleTokenizer:
    """Each title is tokenised alone, so it has the same tokens in a prompt, in a target and in the trie."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        newline = self._encode(["\n"])[0][-1:]
        self.end_token: int = newline[0] if tokenizer.decode(newline) == "\n" else tokenizer.eos_token_id
        if self.end_token is None:
            raise RecgraphError("The tokenizer has no token for a new line or for an end. Choose another model.")
        begins = tokenizer(PROMPT_HEADER)["input_ids"][:1] == [tokenizer.bos_token_id]
        self.header_tokens: list[int] = (
            [tokenizer.bos_token_id] * begins + self._encode([PROMPT_HEADER.strip()])[0] + [self.end_token]
        )

    @cached_property
    def fingerprint(self) -> str:
        vocabulary = sorted(self.tokenizer.get_vocab().items())
        return hashlib.sha256(json.dumps([vocabulary, self.header_tokens]).encode()).hexdigest()[:16]

    def encode_titles(self, titles: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """All the titles' tokens end to end, and where each title starts, with one more start for the last's end."""
        tokens, lengths = [np.zeros(0, np.int32)], [0]
        for start in range(0, len(titles), _CHUNK):
            lines = [" ".join(title.split()) for title in titles[start : start + _CHUNK]]
            spelled = [[*own[: MAX_TITLE_TOKENS - 1], self.end_token] for own in self._encode(lines)]
            tokens.append(np.fromiter(chain.from_iterable(spelled), np.int32))
            lengths += map(len, spelled)
        return np.concatenate(tokens), np.cumsum(lengths)

    def _encode(self, texts: list[str]) -> list[list[int]]:
        """A title that quotes a special token stays text."""
        options = {"add_special_tokens": False, "split_special_tokens": True, "return_attention_mask": False}
        return self.tokenizer(texts, verbose=False, **options)["input_ids"]
