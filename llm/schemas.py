"""JSON schemas and tools, worded for prompts and reshaped for providers."""

import json
from collections.abc import Sequence
from typing import Any

JsonSchema = dict[str, Any]

# Strict mode is reported to reject these. Replies are checked against the full schema afterwards.
_NON_STRICT_KEYWORDS = {"default", "title", "minLength", "maxLength", "uniqueItems"}
_MAX_STRICT_ENUM_VALUES = 250
"""Strict mode limits the total length of a longer enum."""
_MAX_EXAMPLE_DEPTH = 10
_EXAMPLE_VALUES = {"integer": 1, "number": 1.0, "boolean": True}


def json_instruction(schema: JsonSchema) -> str:
    """Return the instruction that asks for a reply in this schema.

    JSON mode needs the word "json" and an example, and some servers ignore a schema that is not in
    the prompt.
    """
    example = _build_example(schema, schema)
    return (
        f"Reply with one json object and nothing else, shaped like {_dump_compact(example)}. "
        f"It must fit this schema: {_dump_compact(schema)}"
    )


def tool_instruction(tools: Sequence[JsonSchema]) -> str:
    """Return the instruction that lets a model without native tool calling call these tools."""
    functions = [tool["function"] for tool in tools]
    return (
        'To call a tool, reply with only {"tool": NAME, "args": {...}}. When you need no more, reply "done". '
        f"The tools: {_dump_compact(functions)}"
    )


def to_strict_schema(schema: JsonSchema) -> JsonSchema | None:
    """Return the schema as OpenAI's strict mode needs it: every field required, and no others allowed.

    Return None if strict mode can't express it, as with a free-form map.
    """
    try:
        return _make_strict(schema)
    except LookupError:
        return None


def _make_strict(node: JsonSchema) -> JsonSchema:
    """Convert one node.

    Raise `LookupError` if it lacks a type, an object's properties or an array's items, or if a property's name
    can't be written in strict mode.
    """
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    result = {key: value for key, value in node.items() if key not in _NON_STRICT_KEYWORDS}
    values = [node["const"]] if "const" in node else node.get("enum", [])
    if len(values) > _MAX_STRICT_ENUM_VALUES or any(map(_needs_escaping, values)):
        # The prompt still lists the values, and the reply is checked against them.
        result = {key: value for key, value in result.items() if key not in ("enum", "const")}
    if any(map(_needs_escaping, node.get("properties", ()))):
        raise LookupError("properties")
    for key in {"properties", "$defs"} & node.keys():
        result[key] = {name: _make_strict(child) for name, child in node[key].items()}
    if "anyOf" in node:
        result["anyOf"] = [_make_strict(child) for child in node["anyOf"]]
    if node.get("type") == "array":
        result["items"] = _make_strict(node["items"])
    if node.get("type") == "object":
        result |= {"required": list(node["properties"]), "additionalProperties": False}
    if not {"type", "anyOf", "enum"} & result.keys():
        raise LookupError("type")
    return result


def _needs_escaping(value: object) -> bool:
    """Tell whether a value is a text with a quotation mark, a backslash or a line break, which strict mode refuses."""
    return isinstance(value, str) and json.dumps(value, ensure_ascii=False) != f'"{value}"'


def _build_example(node: JsonSchema, root: JsonSchema, depth: int = 0) -> object:
    """Return a value of the node's shape. The depth is bounded, since a schema may be recursive."""
    if depth > _MAX_EXAMPLE_DEPTH:
        return None
    if "$ref" in node:
        definition_name = node["$ref"].rpartition("/")[2]
        return _build_example(root["$defs"][definition_name], root, depth + 1)
    members = node.get("anyOf") or node.get("oneOf")
    if members:
        return _build_example(members[0], root, depth + 1)
    if node.get("type") == "object":
        properties = node.get("properties", {})
        return {name: _build_example(child, root, depth + 1) for name, child in properties.items()}
    if node.get("type") == "array":
        return [_build_example(node.get("items", {}), root, depth + 1)]
    return _EXAMPLE_VALUES.get(str(node.get("type")), "...")


def _dump_compact(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))
