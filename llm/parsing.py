"""Parsing a model's reply: removing its reasoning, finding its JSON, and validating that."""

import json
import re
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

T = TypeVar("T", bound=BaseModel)

# Some chat templates open the block themselves, and a truncated reply never closes it.
_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_FENCED = re.compile(r"```[\w-]*\n(.*?)\n?```", re.DOTALL)
# A key or the closing brace must follow, so that braces in prose are passed over.
_OBJECT_START = re.compile(r'\{\s*["}]')

# Whole escapes are matched first, so that only a surrogate without its partner is left for the group.
_LONE_SURROGATE = re.compile(
    r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2}|[\ud800-\udfff])", re.IGNORECASE
)


class UnusableReply(Exception):
    """A reply that holds no usable answer. The message is worded to follow "The reply"."""


def strip_reasoning(text: str) -> str:
    """Return the answer without `<think>` blocks, and without a code fence around it."""
    text = _THINKING.sub("", text).strip()
    if fenced := _FENCED.fullmatch(text):
        return fenced[1].strip()
    return text


def remove_lone_surrogates(text: str) -> str:
    """Return the text without halves of characters, raw or as JSON escapes, which can't be encoded or stored."""
    return _LONE_SURROGATE.sub(lambda match: "" if match[1] else match[0], text)


def extract_json_object(text: str) -> dict[str, Any]:
    """Return the first JSON object in `text`, whatever prose surrounds it.

    Raise `UnusableReply` if there is none. A truncated one is refused, never completed by guessing.
    """
    if match := _OBJECT_START.search(text):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder(strict=False).raw_decode(text, match.start())[0]
    raise UnusableReply("held no whole JSON object")


def validate_and_truncate(data: dict[str, Any], schema: type[T]) -> tuple[T, list[str]]:
    """Return `data` as `schema`, and the paths of the fields that were truncated to their maximum length.

    They are truncated in `data` itself. Raise `UnusableReply` if the data doesn't fit for another
    reason.
    """
    truncated_fields: list[str] = []
    while True:
        try:
            # As JSON, so that a strict schema accepts a list for a tuple and a string for an enum.
            return schema.model_validate_json(json.dumps(data)), truncated_fields
        except ValidationError as error:
            faults = error.errors()
            repaired_fields = []
            for fault in faults:
                if _truncate_field(data, fault):
                    repaired_fields.append(_format_path(fault))
            if not repaired_fields:
                path = _format_path(faults[0]) or "the object"
                raise UnusableReply(f"did not fit the schema ({path}: {faults[0]['msg']})") from error
            truncated_fields += repaired_fields


def _format_path(fault: Any) -> str:
    return ".".join(map(str, fault["loc"]))


def _truncate_field(data: Any, fault: Any) -> bool:
    """Truncate in place the string or list that a pydantic error calls too long.

    Return whether there was one.
    """
    if fault["type"] not in ("string_too_long", "too_long"):
        return False
    parent = None
    key = None
    value = data
    for step in fault["loc"]:
        # A location also names the members of unions, which are no steps into the data.
        in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
        in_dict = isinstance(value, dict) and step in value
        if in_list or in_dict:
            parent = value
            key = step
            value = value[step]
    max_length = fault["ctx"]["max_length"]
    if parent is None or not isinstance(value, str | list) or len(value) <= max_length:
        return False
    parent[key] = value[:max_length]
    return True
