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


class TrieProcessor(LogitsProcessor):
    def __init__(self, readings: Sequence[DecodingState], start: int, settings: Decoding) -> None:
        self._readings, self._start, self._settings = readings, start, settings
        self._trie = readings[0].trie
        self.nodes: dict[tuple[int, ...], int] = {(): ROOT}

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        trie, beams, children = self._trie, [], []
        for beam, written in enumerate(map(tuple, input_ids[:, self._start :].tolist())):
            if (node := self.node(written)) is not None:
                own = np.arange(trie.first_child[node], trie.first_child[node + 1])
                children.append(own[self._readings[beam // self._settings.beams].subtree_sizes(own) > 0])
                beams += [beam] * len(children[-1])
        nodes = np.concatenate(children)
        cells = torch.tensor(beams, dtype=torch.long), torch.from_numpy(trie.token[nodes]).long()
        kept = torch.full_like(scores, -torch.inf)
        kept[cells] = scores[cells] * torch.from_numpy(1 - self._settings.alpha * trie.scale[nodes]).to(scores)
        return kept

    def node(self, written: tuple[int, ...]) -> int | None:
        """None for a filler beam, which `generate` makes up when too few are legal."""
        if written not in self.nodes and (parent := self.node(written[:-1])) is not None:
            children = self._trie.children(parent)
            if len(found := np.flatnonzero(self._trie.token[children] == written[-1])):
                self.nodes[written] = children.start + found[0]
        return self.nodes.get(written)


def generate(model: Any, readings: Sequence[DecodingState], end: int, k: int, settings: Decoding) -> list[ScoredRows]:
    start, beams = max(len(own.prompt) for own in readings), settings.beams
    inputs = torch.tensor([[end] * (start - len(own.prompt)) + list(own.prompt) for own in readings])
    mask = torch.tensor([[0] * (start - len(own.prompt)) + [1] * len(own.prompt) for own in readings])
    config = GenerationConfig(
        num_beams=beams,
        num_return_sequences=beams,
        length_penalty=settings.penalty,
        do_sample=False,
        max_new_tokens=int(readings[0].trie.title_lengths.max()),
        eos_token_id=end,
        pad_token_id=end,
        return_dict_in_generate=True,
        output_scores=True,
    )
    processor = TrieProcessor(readings, start, settings)
    given = {"input_ids": inputs.to(model.device), "attention_mask": mask.to(model.device)}
    output = model.generate(**given, generation_config=config, logits_processor=[processor])
    found: list[ScoredRows] = [[] for _ in readings]
    for beam, (tokens, score) in enumerate(zip(output.sequences.tolist(), output.sequences_scores, strict=True)):
        if score > -1e6:
            leaf, reading = processor.node(tuple(tokens[start : tokens.index(end, start) + 1])), readings[beam // beams]
            found[beam // beams] += [
                (int(row), float(score)) for row in reading.allowed_rows[reading.subtree_slice(leaf)]
            ]
    return [own[:k] for own in found]
