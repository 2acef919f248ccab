"""Ask a model for a short typed reply."""

from functools import lru_cache
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model

from ...core.markup import strip_markup
from ..nodes.prompts import make_literal_type
from ..runtime.run import Run
from .candidates import PromptSections, build_prompt

OPTIONAL_PHRASES = "any phrases"
"""The field type of a list of phrases that may be empty, or left out."""
_OVERHEAD_TOKENS = 96
"""The tokens allowed for a reply's keys and choices."""


def generate_structured(
    run: Run, system: str, facts: PromptSections, *, attempt: int = 0, **fields: Any
) -> dict[str, Any] | None:
    """Have the model fill in the fields, within the lengths of `run.limits`.

    Args:
        run: The step's `Run`.
        system: The fixed part of the prompt.
        facts: The prompt's sections, by heading.
        attempt: Distinguishes a retry from the cached reply to the same prompt.
        **fields: Each field's type: `str` for a sentence, `list` for a few phrases, a tuple of the allowed answers,
            or any other type that pydantic knows.

    Returns:
        The fields' values, or None if the reply was unusable, which is noted.
    """
    max_length = run.limits.text
    schema = build_reply_schema("Reply", max_length, run.limits.shown, **fields)
    max_tokens = _OVERHEAD_TOKENS + len(fields) * max_length
    reply = run.model.typed(build_prompt(system, facts), schema, max_tokens=max_tokens, attempt=attempt)
    if reply is None:
        return None
    return _clean_reply(reply.model_dump(), fields, max_length)


def generate_text(run: Run, system: str, facts: PromptSections, what: str, attempt: int = 0) -> str:
    """Have the model write one short text.

    Args:
        run: The step's `Run`.
        system: The fixed part of the prompt.
        facts: The prompt's sections, by heading.
        what: The name of the reply's one field, such as `reason`. The model sees it.
        attempt: Distinguishes a retry from the cached reply to the same prompt.

    Returns:
        The text. It is empty if the reply was unusable, which is noted.
    """
    fields: dict[str, Any] = {what: str}
    reply = generate_structured(run, system, facts, attempt=attempt, **fields)
    return reply[what] if reply else ""


@lru_cache(maxsize=256)
def build_reply_schema(title: str, length: int, count: int, /, **fields: Any) -> type[BaseModel]:
    """Build the pydantic model of a reply.

    Args:
        title: The schema's name, which the model sees.
        length: The most characters in a sentence. A phrase may have half as many.
        count: The most phrases in a list.
        **fields: Each field's type, as for `generate_structured`.
    """
    phrase = Annotated[str, Field(min_length=1, max_length=length // 2)]
    shorthands: dict[Any, Any] = {
        str: Annotated[str, Field(min_length=1, max_length=length, description="a short sentence")],
        list: Annotated[list[phrase], Field(min_length=1, max_length=count)],
        OPTIONAL_PHRASES: Annotated[list[phrase], Field(default_factory=list, max_length=count)],
    }
    annotations = {}
    for name, field_type in fields.items():
        if isinstance(field_type, tuple):
            annotations[name] = make_literal_type(field_type)
        else:
            annotations[name] = shorthands.get(field_type, field_type)
    return create_model(title, **annotations)


def _clean_reply(reply: dict[str, Any], fields: dict[str, Any], max_length: int) -> dict[str, Any]:
    for name, field_type in fields.items():
        if field_type is str:
            reply[name] = _clean_text(reply[name], max_length)
        elif field_type in (list, OPTIONAL_PHRASES):
            phrases = [_clean_text(phrase, max_length // 2).strip(" ,;.") for phrase in reply[name]]
            reply[name] = list(dict.fromkeys(filter(None, phrases)))
    return reply


def _clean_text(text: str, max_length: int) -> str:
    if len(text) == max_length:
        # A text that fills its field was cut off there, most likely within a word.
        text = text.rsplit(" ", 1)[0]
    return strip_markup(text)
