"""How items and facts are written into a prompt. Ids never are: they could give an answer away."""

from collections.abc import Sequence
from typing import Any, Literal

from ...tools.item_text import describe_items as describe_items


def make_literal_type(values: Sequence[str]) -> Any:
    """The type of a field that a model must fill with one of the values."""
    return Literal[tuple(values)]


def format_sections(**parts: str | Sequence[str]) -> str:
    """Each part that isn't empty, under its name."""
    lines = []
    for name, part in parts.items():
        heading = name.replace("_", " ").capitalize()
        if part:
            lines += [f"{heading}: {part}"] if isinstance(part, str) else [f"{heading}:", *(f"- {p}" for p in part)]
    return "\n".join(lines)
