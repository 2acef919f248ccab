"""The paper's way to decode: transformers' `generate`, with beams and a logits processor that keeps to the trie.

The processor is written for speed: it finds a beam's node in a dictionary, and sets all beams' scores in one step.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from transformers import GenerationConfig, LogitsProcessor

from recgraph.recsys.igd.batched_search import DecodingState, ScoredRows
from recgraph.recsys.igd.settings import Decoding
from recgraph.recsys.igd.trie import ROOT

_MAX_FILLER_SCORE = -1e6
"""When too few beams are legal, `generate` makes up filler beams, whose scores lie below this."""


class TrieProcessor(LogitsProcessor):
    """Masks the tokens that lead to no allowed title, and scales the others by information gain.

    Args:
        states: One for each user in the batch.
        prompt_length: The length of the padded prompts, after which the titles start.
        settings: Gives alpha and the number of beams for each user.
    """

    def __init__(self, states: Sequence[DecodingState], prompt_length: int, settings: Decoding) -> None:
        self._states = states
        self._prompt_length = prompt_length
        self._settings = settings
        self._trie = states[0].trie
        self._node_by_prefix: dict[tuple[int, ...], int] = {(): ROOT}

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        trie = self._trie
        beams = []
        allowed_children = []
        for beam, prefix in enumerate(input_ids[:, self._prompt_length :].tolist()):
            node = self.find_node(tuple(prefix))
            if node is None:
                continue
            state = self._states[beam // self._settings.beams]
            children = np.arange(trie.first_child[node], trie.first_child[node + 1])
            children = children[state.subtree_sizes(children) > 0]
            allowed_children.append(children)
            beams += [beam] * len(children)
        nodes = np.concatenate(allowed_children)
        cells = torch.tensor(beams, dtype=torch.long), torch.from_numpy(trie.token[nodes]).long()
        weights = torch.from_numpy(1 - self._settings.alpha * trie.scale[nodes]).to(scores)
        masked_scores = torch.full_like(scores, -torch.inf)
        masked_scores[cells] = scores[cells] * weights
        return masked_scores

    def find_node(self, prefix: tuple[int, ...]) -> int | None:
        """Return the trie's node for these tokens, or None for a filler beam, which is off the trie."""
        if prefix in self._node_by_prefix:
            return self._node_by_prefix[prefix]
        parent = self.find_node(prefix[:-1])
        if parent is None:
            return None
        children = self._trie.children(parent)
        matches = np.flatnonzero(self._trie.token[children] == prefix[-1])
        if not len(matches):
            return None
        self._node_by_prefix[prefix] = children.start + matches[0]
        return self._node_by_prefix[prefix]


def generate(
    model: Any, states: Sequence[DecodingState], end_token: int, k: int, settings: Decoding
) -> list[ScoredRows]:
    """Return up to k items for each user's state, by transformers' beam search."""
    prompt_length = max(len(state.prompt) for state in states)
    input_ids = []
    attention_mask = []
    for state in states:
        padding = prompt_length - len(state.prompt)
        input_ids.append([end_token] * padding + list(state.prompt))
        attention_mask.append([0] * padding + [1] * len(state.prompt))
    config = GenerationConfig(
        num_beams=settings.beams,
        num_return_sequences=settings.beams,
        length_penalty=settings.penalty,
        do_sample=False,
        max_new_tokens=int(states[0].trie.title_lengths.max()),
        eos_token_id=end_token,
        pad_token_id=end_token,
        return_dict_in_generate=True,
        output_scores=True,
    )
    processor = TrieProcessor(states, prompt_length, settings)
    output = model.generate(
        input_ids=torch.tensor(input_ids).to(model.device),
        attention_mask=torch.tensor(attention_mask).to(model.device),
        generation_config=config,
        logits_processor=[processor],
    )

    rankings: list[ScoredRows] = [[] for _ in states]
    scored_beams = zip(output.sequences.tolist(), output.sequences_scores, strict=True)
    for beam, (tokens, score) in enumerate(scored_beams):
        if score > _MAX_FILLER_SCORE:
            title_end = tokens.index(end_token, prompt_length) + 1
            leaf = processor.find_node(tuple(tokens[prompt_length:title_end]))
            assert leaf is not None
            user = beam // settings.beams
            rows = states[user].allowed_rows[states[user].subtree_slice(leaf)]
            rankings[user] += [(int(row), float(score)) for row in rows]
    return [ranking[:k] for ranking in rankings]
