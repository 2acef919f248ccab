"""The loop that writes a reply. It ignores the checkpoint's own sampling settings."""

from dataclasses import dataclass

import torch

from ...core.errors import ModelError
from ...core.neural.causal_lm import CausalLM
from .grammar import GrammarMatcher

_CLOSING_TOKENS = 256


@dataclass(frozen=True)
class DecodeResult:
    tokens: list[int]
    hit_limit: bool
    is_complete: bool


def eos_token_ids(lm: CausalLM) -> list[int]:
    configured = lm.model.generation_config.eos_token_id
    ends = [lm.tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])]
    return [token for token in dict.fromkeys(ends) if token is not None]


def generate_tokens(
    lm: CausalLM,
    prompt: list[int],
    fixed: int,
    guide: GrammarMatcher | None,
    *,
    max_tokens: int,
    temperature: float,
    seed: int,
) -> DecodeResult:
    """Continue `prompt`, within `lm.turn`.

    Tokens that the grammar forces cost no pass of their own: they are read together when the model next has a choice.
    From `max_tokens` on, a guided reply closes whatever is open, so it ends a little later and still parses.
    """
    lm.check_context_length(len(prompt) + max_tokens)
    fixed = min(fixed, len(prompt) - 1)
    cache, unread = lm.prefill_cache(prompt[:fixed], fixed), prompt[fixed:]
    generator = torch.Generator().manual_seed(seed % 2**63)
    ends = eos_token_ids(lm)
    written: list[int] = []
    hit_limit = False
    while not (guide and guide.is_finished):
        if len(written) >= max_tokens + (_CLOSING_TOKENS if guide else 0):
            return DecodeResult(written, hit_limit=True, is_complete=False)
        tokens = guide.forced_tokens() if guide else []
        if guide and not tokens and len(written) >= max_tokens:
            tokens, hit_limit = guide.closing_tokens(written), True
        if not tokens:
            allowed = guide.allowed_tokens() if guide else None
            if allowed is not None and len(allowed) == 1:
                tokens = allowed.tolist()
            else:
                tokens, unread = (
                    [_choose(lm, lm.extend_cache(unread, cache).cpu(), allowed, temperature, generator)],
                    [],
                )
        if tokens[0] in ends:
            break
        if guide:
            guide.consume_tokens(tokens)
        written += tokens
        unread += tokens
    return DecodeResult(written, hit_limit, is_complete=True)


def _choose(
    lm: CausalLM, logits: torch.Tensor, allowed: torch.Tensor | None, temperature: float, generator: torch.Generator
) -> int:
    # Selecting the allowed tokens, not masking the others, leaves no way to pick a forbidden one.
    logits = logits if allowed is None else logits[allowed]
    if not logits.max().isfinite():
        raise ModelError(f"{lm.name} computed scores that are not finite. Download it again, or use another model.")
    if temperature:
        choice = torch.multinomial((logits / temperature).softmax(0), 1, generator=generator)
    else:
        choice = logits.argmax()
    return int(choice if allowed is None else allowed[choice])
