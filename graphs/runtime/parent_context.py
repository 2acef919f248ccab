"""Finding recgraph's `Context` in that of a parent graph, which LangGraph hands down to every subgraph."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from pydantic import BaseModel

from ...core.errors import RecgraphError, format_choices
from ...core.notes import Note, note
from ...core.text import join_words
from ..context import Context

CONTEXT_KEY = "recgraph"
"""The field of a parent's context that may hold ours as a dictionary, as it arrives from JSON."""
_LOOKALIKE_FIELDS = ("data", "model")


def find_context(context: object) -> Context:
    """Return a runtime's context if it is a `Context`, or else the one that it holds, or else the defaults.

    A parent's own fields are never read by name, since its `model` or `data` means something else.

    Raises:
        RecgraphError: If it holds several that differ, or its field `recgraph` is no context.
    """
    return _find_given_context(context) or Context()


def note_unread_fields(context: object) -> list[Note]:
    """Return a note if a parent's context has fields that look like ours, and the defaults are used in their place."""
    if _find_given_context(context):
        return []
    values = _read_fields(context)
    names = [name for name in _LOOKALIKE_FIELDS if values.get(name)]
    if not names:
        return []
    message = (
        f"recgraph uses its settings, and not the {join_words(names, 'and')} of the parent graph's context. "
        "To choose, add the node as graph.bind(context=Context(...))."
    )
    return [note("parent_context", message)]


def build_context(values: object) -> Context:
    """Return a `Context`, given one or a dictionary of its fields. Raises `RecgraphError` for anything else."""
    if isinstance(values, Context):
        return values
    if not isinstance(values, Mapping):
        raise RecgraphError(
            f"recgraph's context is a {type(values).__name__}. Give a Context, such as Context(data=...)."
        )
    known = [field.name for field in fields(Context)]
    for name in values:
        if name not in known:
            raise RecgraphError(f"Context has no field {name!r}. {format_choices(str(name), known)}")
    return Context(**values)


def _find_given_context(context: object) -> Context | None:
    if context is None or isinstance(context, Context):
        return context
    values = _read_fields(context)
    if values.get(CONTEXT_KEY) is not None:
        return build_context(values[CONTEXT_KEY])
    held = {name: value for name, value in values.items() if isinstance(value, Context)}
    first = next(iter(held.values()), None)
    if any(other != first for other in held.values()):
        raise RecgraphError(
            f"The parent graph's context holds a Context in each of {join_words(list(held), 'and')}. "
            "Choose one with graph.bind(context=...)."
        )
    return first


def _read_fields(context: Any) -> Mapping[str, Any]:
    if isinstance(context, Mapping):
        return context
    if isinstance(context, BaseModel):
        return dict(context)
    if is_dataclass(context):
        return {field.name: getattr(context, field.name, None) for field in fields(context)}
    if hasattr(context, "_asdict"):
        return context._asdict()
    return getattr(context, "__dict__", {})
