"""Tokenising titles. A prompt is a header and then titles, one on each line."""

from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ...core.errors import RecgraphError
from ...core.hashing import hash_json

PROMPT_HEADER = "Titles:\n"
MAX_TITLE_TOKENS = 64
"""A title is cut to this many tokens, its end token included."""
_TITLES_PER_CHUNK = 10_000


class TitleTokenizer:
    """Tokenises each title alone, so it has the same tokens in a prompt, in a target and in the trie.

    Attributes:
        tokenizer: The wrapped tokenizer of transformers.
        end_token: The token that ends a title: a newline if that is one token, or else EOS.
        header_tokens: The tokens that begin every prompt, with BOS if the tokenizer adds it.
    """

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        newline = self._encode(["\n"])[0][-1:]
        has_newline_token = tokenizer.decode(newline) == "\n"
        self.end_token: int = newline[0] if has_newline_token else tokenizer.eos_token_id
        if self.end_token is None:
            raise RecgraphError("The tokenizer has no token for a new line or for an end. Choose another model.")
        adds_bos = tokenizer(PROMPT_HEADER)["input_ids"][:1] == [tokenizer.bos_token_id]
        self.header_tokens: list[int] = [*self._encode([PROMPT_HEADER.strip()])[0], self.end_token]
        if adds_bos:
            self.header_tokens.insert(0, tokenizer.bos_token_id)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the vocabulary and the header's tokens."""
        vocabulary = sorted(self.tokenizer.get_vocab().items())
        return hash_json([vocabulary, self.header_tokens])

    def encode_titles(self, titles: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Tokenise the titles, each as one line that ends with `end_token`.

        Returns:
            All the tokens concatenated, (tokens,), and the offsets `starts`, (titles + 1,). Title i
            is `tokens[starts[i] : starts[i + 1]]`.
        """
        chunks = [np.zeros(0, np.int32)]
        lengths = [0]
        for start in range(0, len(titles), _TITLES_PER_CHUNK):
            lines = [" ".join(title.split()) for title in titles[start : start + _TITLES_PER_CHUNK]]
            encoded = [[*tokens[: MAX_TITLE_TOKENS - 1], self.end_token] for tokens in self._encode(lines)]
            chunks.append(np.fromiter(chain.from_iterable(encoded), np.int32))
            lengths += map(len, encoded)
        return np.concatenate(chunks), np.cumsum(lengths)

    def _encode(self, texts: list[str]) -> list[list[int]]:
        encoding = self.tokenizer(
            texts,
            verbose=False,
            add_special_tokens=False,
            split_special_tokens=True,  # a title that quotes a special token stays text
            return_attention_mask=False,
        )
        return encoding["input_ids"]
