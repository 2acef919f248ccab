"""Helpers for writing a prompt's sections and its reply schema."""

from collections.abc import Sequence
from typing import Any, Literal


def make_literal_type(values: Sequence[str]) -> Any:
    """Return the type of a field that a model must fill with one of the values."""
    return Literal[tuple(values)]


def format_sections(**sections: str | Sequence[str]) -> str:
    """Write each section that isn't empty under its name: a text on the same line, and a list as bullets."""
    lines = []
    for name, content in sections.items():
        if not content:
            continue
        heading = name.replace("_", " ").capitalize()
        if isinstance(content, str):
            lines.append(f"{heading}: {content}")
        else:
            lines.append(f"{heading}:")
            lines += [f"- {line}" for line in content]
    return "\n".join(lines)
