"""From what a model wrote to checked values."""

import json
import re
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

T = TypeVar("T", bound=BaseModel)

# Some chat templates open the block themselves, and a cut reply never closes it.
_THINKING = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)
_FENCED = re.compile(r"```[\w-]*\n(.*?)\n?```", re.DOTALL)


class UnusableReply(Exception):
    """Its message is worded to follow "The reply"."""


def strip_reasoning(text: str) -> str:
    """The answer without reasoning, and without a code fence around it."""
    text = _THINKING.sub("", text).strip()
    fenced = _FENCED.fullmatch(text)
    return fenced[1].strip() if fenced else text


def extract_json_object(text: str) -> dict[str, Any]:
    """The JSON object in `text`, whatever prose surrounds it. A cut one is refused, never completed by guessing."""
    # A key must follow, so that braces in the prose are passed over.
    if start := re.search(r'\{\s*["}]', text):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
    raise UnusableReply("held no whole JSON object")


def validate_and_truncate(data: dict[str, Any], schema: type[T]) -> tuple[T, list[str]]:
    """`data` as `schema`, and the fields that had to be clipped to their maximum length, which is done in place."""
    clipped: list[str] = []
    while True:
        try:
            # As JSON, so that a strict schema accepts a list for a tuple and a string for an enum.
            return schema.model_validate_json(json.dumps(data)), clipped
        except ValidationError as error:
            faults = error.errors()
            fields = [".".join(map(str, fault["loc"])) for fault in faults if _clip(data, fault)]
            if not fields:
                place = ".".join(map(str, faults[0]["loc"])) or "the object"
                raise UnusableReply(f"did not fit the schema ({place}: {faults[0]['msg']})") from error
            clipped += fields


def _clip(data: Any, fault: Any) -> bool:
    if fault["type"] not in ("string_too_long", "too_long"):
        return False
    parent, key, value = None, None, data
    for step in fault["loc"]:
        # A location also names the members of unions, which are no steps into the data.
        in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
        if in_list or (isinstance(value, dict) and step in value):
            parent, key, value = value, step, value[step]
    most = fault["ctx"]["max_length"]
    if parent is None or not isinstance(value, str | list) or len(value) <= most:
        return False
    parent[key] = value[:most]
    return True
