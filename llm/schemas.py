"""JSON schemas and tools, worded for prompts and reshaped for providers."""

import json
from collections.abc import Sequence
from typing import Any

JsonSchema = dict[str, Any]

# Strict mode is reported to reject these. Replies are checked against the full schema afterwards.
_NOT_STRICT = {"default", "title", "minLength", "maxLength", "uniqueItems"}


def json_instruction(schema: JsonSchema) -> str:
    """JSON mode wants the word "json" and an example, and some servers ignore a schema that is not in the prompt."""
    return (
        f"Reply with one json object and nothing else, shaped like {_compact(_example(schema, schema))}. "
        f"It must fit this schema: {_compact(schema)}"
    )


def tool_instruction(tools: Sequence[JsonSchema]) -> str:
    """For a model that has no tool calling of its own."""
    return (
        'To call a tool, reply with only {"tool": NAME, "args": {...}}. When you need no more, reply "done". '
        f"The tools: {_compact([tool['function'] for tool in tools])}"
    )


def to_strict_schema(schema: JsonSchema) -> JsonSchema | None:
    """The schema as OpenAI's strict mode wants it: every field required and no others. None if it holds a free map."""
    try:
        return _strict(schema)
    except LookupError:
        return None


def _strict(node: JsonSchema) -> JsonSchema:
    if "$ref" in node:
        return {"$ref": node["$ref"]}
    result = {key: value for key, value in node.items() if key not in _NOT_STRICT}
    for key in {"properties", "$defs"} & node.keys():
        result[key] = {name: _strict(child) for name, child in node[key].items()}
    if "anyOf" in node:
        result["anyOf"] = [_strict(child) for child in node["anyOf"]]
    if node.get("type") == "array":
        result["items"] = _strict(node["items"])
    if node.get("type") == "object":
        result |= {"required": list(node["properties"]), "additionalProperties": False}
    if not {"type", "anyOf", "enum"} & node.keys():
        raise LookupError("type")
    return result


def _example(node: JsonSchema, root: JsonSchema, depth: int = 0) -> object:
    if depth > 8:
        return None
    if "$ref" in node:
        return _example(root["$defs"][node["$ref"].rpartition("/")[2]], root, depth + 1)
    if members := node.get("anyOf") or node.get("oneOf"):
        return _example(members[0], root, depth + 1)
    if node.get("type") == "object":
        return {name: _example(child, root, depth + 1) for name, child in node.get("properties", {}).items()}
    if node.get("type") == "array":
        return [_example(node.get("items", {}), root, depth + 1)]
    return {"integer": 1, "number": 1.0, "boolean": True}.get(str(node.get("type")), "...")


def _compact(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))
