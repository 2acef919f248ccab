"""Log-likelihoods of many continuations of one prompt, which is read once."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

from ...core.neural.causal_lm import CausalLM

_MAX_PASS_TOKENS = 768
_MAX_LOGIT_ROWS = 256


@dataclass(frozen=True)
class Continuation:
    """Tokens that follow a prompt: some context, and then the target whose likelihood is wanted."""

    context_ids: Sequence[int]
    """Read after the prompt, and not scored.

    It holds at least the token that comes before the target.
    """
    target_ids: Sequence[int]

    @property
    def input_ids(self) -> list[int]:
        """The tokens that the model reads: all but the last, which it only predicts."""
        return [*self.context_ids, *self.target_ids[:-1]]


def log_likelihoods(
    lm: CausalLM,
    prompt: Sequence[int],
    continuations: Sequence[Continuation],
    prefix_length: int = 0,
) -> list[float]:
    """Return log P(target | prompt, context) for each continuation, as if it were alone.

    Call it within `lm.exclusive_use`. The continuations are packed end to end, under a mask that
    shows each only the prompt and itself. Unlike a batch, that needs no padding and no copies of
    the prompt's cache. The key-value cache of the prompt's first `prefix_length` tokens is kept for
    later calls.
    """
    if not continuations:
        return []
    if not all(continuation.context_ids and continuation.target_ids for continuation in continuations):
        raise ValueError("A continuation needs at least one given token and one scored token.")
    max_length = max(len(continuation.input_ids) for continuation in continuations)
    lm.check_context_length(len(prompt) + max_length)
    cache = lm.prefill_cache(prompt, prefix_length)
    # Sliding windows, recurrent layers and ALiBi go by a token's place in the input, so they take
    # one at a time.
    has_plain_layers = all(type(layer) is DynamicLayer for layer in cache.layers)
    scores = []
    if has_plain_layers and "position_ids" in lm.forward_parameters:
        for pack in _split_into_packs(continuations):
            scores += _score_pack(lm, cache, len(prompt), pack)
            cache.crop(-sum(len(continuation.input_ids) for continuation in pack))
    else:
        for continuation in continuations:
            scores += _score_pack(lm, deepcopy(cache), len(prompt), [continuation])
    return scores


def _split_into_packs(continuations: Sequence[Continuation]) -> Iterator[list[Continuation]]:
    """Yield groups that fit one forward pass.

    Each target token costs a row of logits as wide as the vocabulary.
    """
    pack: list[Continuation] = []
    pack_tokens = pack_rows = 0
    for continuation in continuations:
        tokens = len(continuation.input_ids)
        rows = len(continuation.target_ids)
        if pack and (pack_tokens + tokens > _MAX_PASS_TOKENS or pack_rows + rows > _MAX_LOGIT_ROWS):
            yield pack
            pack = []
            pack_tokens = pack_rows = 0
        pack.append(continuation)
        pack_tokens += tokens
        pack_rows += rows
    yield pack


def _score_pack(
    lm: CausalLM,
    cache: DynamicCache,
    prompt_length: int,
    pack: list[Continuation],
) -> list[float]:
    """Return each continuation's log-likelihood, from one forward pass that adds the pack to `cache`."""
    device = lm.model.device
    tokens: list[int] = []
    logit_rows: list[int] = []
    target_ids: list[int] = []
    for continuation in pack:
        tokens += continuation.input_ids
        logit_rows += range(len(tokens) - len(continuation.target_ids), len(tokens))
        target_ids += continuation.target_ids
    options = {"logits_to_keep": torch.tensor(logit_rows, device=device)}
    if len(pack) > 1:
        lengths = [len(continuation.input_ids) for continuation in pack]
        position_ids = torch.cat([prompt_length + torch.arange(length) for length in lengths])
        options["position_ids"] = position_ids[None].to(device)
        options["attention_mask"] = _build_mask(prompt_length, lengths, lm.model.dtype).to(device)
    logits = lm.forward(tokens, cache, **options)
    targets = torch.tensor(target_ids, device=device)
    losses = torch.nn.functional.cross_entropy(logits, targets, reduction="none").cpu()
    target_lengths = [len(continuation.target_ids) for continuation in pack]
    return [-float(token_losses.sum()) for token_losses in losses.split(target_lengths)]


def _build_mask(prompt_length: int, lengths: list[int], dtype: torch.dtype) -> torch.Tensor:
    """Return an additive attention mask of shape (1, 1, sum(lengths), prompt_length + sum(lengths))."""
    causal_blocks = torch.block_diag(*(torch.ones(length, length).tril() for length in lengths))
    visible = torch.cat([torch.ones(len(causal_blocks), prompt_length), causal_blocks], dim=1)
    mask = torch.zeros_like(visible, dtype=dtype).masked_fill(visible == 0, torch.finfo(dtype).min)
    return mask[None, None]
