"""Likelihoods of many continuations of one prompt, which is read once."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from ...core.neural.causal_lm import CausalLM

_PASS_TOKENS = 768
_LOGIT_ROWS = 256


@dataclass(frozen=True)
class Continuation:
    context_ids: Sequence[int]
    """Read after the prompt, and not scored. It holds at least the token that comes before `scored`."""
    target_ids: Sequence[int]

    @property
    def input_ids(self) -> list[int]:
        return [*self.context_ids, *self.target_ids[:-1]]


def log_likelihoods(
    lm: CausalLM, prompt: Sequence[int], continuations: Sequence[Continuation], fixed: int = 0
) -> list[float]:
    """log P(scored | prompt, given) for each continuation, as if it were alone. Call it within `lm.turn`.

    The continuations are laid end to end, under a mask that shows each only the prompt and itself. Unlike a batch,
    that needs no padding and no copies of the prompt's cache. `fixed` is as in `CausalLM.start`.
    """
    if not continuations:
        return []
    if not all(each.context_ids and each.target_ids for each in continuations):
        raise ValueError("A continuation needs at least one given token and one scored token.")
    lm.check_context_length(len(prompt) + max(len(each.input_ids) for each in continuations))
    cache = lm.prefill_cache(prompt, fixed)
    # Sliding windows, recurrent layers and ALiBi go by a token's place in the input, so they take one at a time.
    if "position_ids" not in lm.forward_parameters or any(type(layer) is not DynamicLayer for layer in cache.layers):
        return [score for each in continuations for score in _score(lm, deepcopy(cache), len(prompt), [each])]
    scores = []
    for pack in _packs(continuations):
        scores += _score(lm, cache, len(prompt), pack)
        cache.crop(-sum(len(each.input_ids) for each in pack))
    return scores


def _packs(continuations: Sequence[Continuation]) -> Iterator[list[Continuation]]:
    """Groups that are small enough for one pass. Each scored token costs a row of logits as wide as the vocabulary."""
    pack: list[Continuation] = []
    tokens = rows = 0
    for each in continuations:
        if pack and (tokens + len(each.input_ids) > _PASS_TOKENS or rows + len(each.target_ids) > _LOGIT_ROWS):
            yield pack
            pack, tokens, rows = [], 0, 0
        pack.append(each)
        tokens += len(each.input_ids)
        rows += len(each.target_ids)
    yield pack


def _score(lm: CausalLM, cache: DynamicCache, past: int, pack: list[Continuation]) -> list[float]:
    device = lm.model.device
    tokens: list[int] = []
    rows: list[int] = []
    for each in pack:
        tokens += each.input_ids
        rows += range(len(tokens) - len(each.target_ids), len(tokens))
    options = {"logits_to_keep": torch.tensor(rows, device=device)}
    if len(pack) > 1:
        lengths = [len(each.input_ids) for each in pack]
        options["position_ids"] = torch.cat([past + torch.arange(length) for length in lengths])[None].to(device)
        options["attention_mask"] = _mask(past, lengths, lm.model.dtype).to(device)
    logits = lm.forward(tokens, cache, **options)
    targets = torch.tensor([token for each in pack for token in each.target_ids], device=device)
    losses = torch.nn.functional.cross_entropy(logits, targets, reduction="none").cpu()
    return [-float(part.sum()) for part in losses.split([len(each.target_ids) for each in pack])]


def _mask(past: int, lengths: list[int], dtype: torch.dtype) -> torch.Tensor:
    own = torch.block_diag(*(torch.ones(length, length).tril() for length in lengths))
    seen = torch.cat([torch.ones(len(own), past), own], dim=1)
    return torch.zeros_like(seen, dtype=dtype).masked_fill(seen == 0, torch.finfo(dtype).min)[None, None]
