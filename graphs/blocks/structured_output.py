"""Short typed questions. A field is `str` for a sentence, `list` for a few phrases, or a tuple of allowed answers."""

from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model

from ...recsys.data.io.numbers import strip_markup
from ..nodes.prompts import make_literal_type
from ..runtime.run import Run
from .candidates import PromptSections, build_prompt

OPTIONAL_PHRASES = "any phrases"
"""Like `list`, but there may be none."""
_STRUCTURE = 96
"""Tokens for a reply's keys and choices."""


def generate_structured(
    run: Run, system: str, facts: PromptSections, *, attempt: int = 0, **fields: Any
) -> dict[str, Any] | None:
    """The fields as the model fills them in. None for an unusable reply, which is noted."""
    length, count = run.limits.text, run.limits.shown
    schema = build_reply_schema("Reply", length, count, **fields)
    most = _STRUCTURE + len(fields) * length
    reply = run.model.typed(build_prompt(system, facts), schema, max_tokens=most, attempt=attempt)
    return None if reply is None else _tidied(reply.model_dump(), fields, length)


def generate_text(run: Run, system: str, facts: PromptSections, what: str, attempt: int = 0) -> str:
    """One short text, under the name `what`. It is empty if the reply was unusable."""
    fields: dict[str, Any] = {what: str}
    return (generate_structured(run, system, facts, attempt=attempt, **fields) or {what: ""})[what]


@lru_cache(maxsize=256)
def build_reply_schema(title: str, length: int, count: int, /, **fields: Any) -> type[BaseModel]:
    """Besides those kinds, a field may be any type that pydantic knows."""
    phrase = Annotated[str, Field(min_length=1, max_length=length // 2)]
    kinds: dict[Any, Any] = {
        str: Annotated[str, Field(min_length=1, max_length=length, description="a short sentence")],
        list: Annotated[list[phrase], Field(min_length=1, max_length=count)],
        OPTIONAL_PHRASES: Annotated[list[phrase], Field(max_length=count)],
    }
    types = {
        name: make_literal_type(own) if isinstance(own, tuple) else kinds.get(own, own) for name, own in fields.items()
    }
    return create_model(title, **types)


def _tidied(reply: dict[str, Any], fields: dict[str, Any], length: int) -> dict[str, Any]:
    for name, kind in fields.items():
        if kind is str:
            reply[name] = _whole_words(reply[name], length)
        elif kind in (list, OPTIONAL_PHRASES):
            phrases = (_whole_words(own, length // 2).strip(" ,;.") for own in reply[name])
            reply[name] = list(dict.fromkeys(filter(None, phrases)))
    return reply


def _whole_words(text: str, length: int) -> str:
    """A text that fills its field was stopped there, most likely within a word."""
    return strip_markup(text.rsplit(" ", 1)[0] if len(text) == length else text)
