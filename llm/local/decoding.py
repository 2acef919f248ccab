"""The loop that generates a reply's tokens. It ignores the checkpoint's own sampling settings."""

from dataclasses import dataclass

import torch

from ...core.errors import ModelError
from ...core.neural.causal_lm import CausalLM
from .grammar import GrammarMatcher

_MAX_CLOSING_TOKENS = 256


@dataclass(frozen=True)
class DecodeResult:
    """A reply's tokens, and how it ended."""

    tokens: list[int]
    hit_limit: bool
    """Whether the token limit cut the reply off, or made it close early."""
    is_complete: bool
    """Whether it reached an end-of-sequence token, or the end of its grammar."""


def eos_token_ids(lm: CausalLM) -> list[int]:
    """Return the end-of-sequence tokens of the tokenizer and of the generation config, each once."""
    configured = lm.model.generation_config.eos_token_id
    if not isinstance(configured, list):
        configured = [configured]
    tokens = dict.fromkeys([lm.tokenizer.eos_token_id, *configured])
    return [token for token in tokens if token is not None]


def generate_tokens(
    lm: CausalLM,
    prompt: list[int],
    prefix_length: int,
    matcher: GrammarMatcher | None,
    *,
    max_tokens: int,
    temperature: float,
    seed: int,
) -> DecodeResult:
    """Continue a prompt. Call it within `lm.exclusive_use`.

    Tokens that the grammar forces cost no forward pass of their own: they are read together when
    the model next has a choice.

    Args:
        lm: The model.
        prompt: The prompt's tokens.
        prefix_length: How many of them are a fixed prefix, whose key-value cache is kept for later
            calls.
        matcher: The grammar that constrains the reply, or None for free text.
        max_tokens: Where free text is cut off. From there on, a constrained reply closes whatever
            is open, so it ends a little later and still parses.
        temperature: The sampling temperature. 0 decodes greedily.
        seed: Seeds the sampling.
    """
    lm.check_context_length(len(prompt) + max_tokens)
    prefix_length = min(prefix_length, len(prompt) - 1)
    cache = lm.prefill_cache(prompt[:prefix_length], prefix_length)
    unread = prompt[prefix_length:]
    generator = torch.Generator().manual_seed(seed % 2**63)
    eos_tokens = eos_token_ids(lm)
    hard_limit = max_tokens + _MAX_CLOSING_TOKENS if matcher else max_tokens
    generated: list[int] = []
    hit_limit = False
    while not (matcher and matcher.is_finished):
        if len(generated) >= hard_limit:
            return DecodeResult(generated, hit_limit=True, is_complete=False)
        tokens: list[int] = []
        allowed = None
        if matcher:
            tokens = matcher.forced_tokens()
            if not tokens and len(generated) >= max_tokens:
                tokens = matcher.closing_tokens(generated)
                hit_limit = True
            if not tokens:
                allowed = matcher.allowed_tokens()
                if len(allowed) == 1:
                    tokens = allowed.tolist()
        if not tokens:
            logits = lm.extend_cache(unread, cache).cpu()
            unread = []
            tokens = [_choose_token(lm, logits, allowed, temperature, generator)]
        if tokens[0] in eos_tokens:
            break
        if matcher:
            matcher.consume_tokens(tokens)
        generated += tokens
        unread += tokens
    return DecodeResult(generated, hit_limit, is_complete=True)


def _choose_token(
    lm: CausalLM,
    logits: torch.Tensor,
    allowed: torch.Tensor | None,
    temperature: float,
    generator: torch.Generator,
) -> int:
    """Choose the next token from the ids in `allowed`, or with None from the whole vocabulary."""
    # Selecting the allowed tokens, not masking the others, leaves no way to pick a forbidden one.
    if allowed is not None:
        logits = logits[allowed]
    if not logits.max().isfinite():
        raise ModelError(f"{lm.name} computed scores that are not finite. Download it again, or use another model.")
    if temperature:
        choice = torch.multinomial((logits / temperature).softmax(0), 1, generator=generator)
    else:
        choice = logits.argmax()
    if allowed is not None:
        choice = allowed[choice]
    return int(choice)
