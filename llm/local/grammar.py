"""Grammars that make typed answers and tool calls parse, whatever the model prefers."""

import json
import re
from collections.abc import Sequence

import torch
from llguidance import LLMatcher, LLTokenizer

from ...core.errors import ModelError
from ..schemas import JsonSchema
from .template import DONE_WORD

# One line, with no optional white space: each such token would cost a pass through the model. The
# fixed spaces are free, and without them a small model is so far from the JSON it knows that it
# leaves its strings empty.
_COMPACT_JSON_OPTIONS = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "coerce_one_of": True,
    "lenient": True,
}
_WHOLE_STRINGS = re.compile(rb'"(?:[^"\\]|\\.)*"')


def json_grammar(schema: JsonSchema) -> str:
    """Return the Lark grammar of one JSON value that fits the schema."""
    return f"start: {_build_json_rule(schema)}"


def tool_grammar(tools: Sequence[JsonSchema], may_finish: bool) -> str:
    """Return the Lark grammar of one call, written `name {arguments}`.

    `may_finish` allows `DONE_WORD` too.
    """
    alternatives = []
    for tool in tools:
        function = tool["function"]
        name_literal = json.dumps(function["name"] + " ")
        parameters = function.get("parameters") or {"type": "object", "properties": {}}
        alternatives.append(f"{name_literal} {_build_json_rule(parameters)}")
    if may_finish:
        alternatives.append(json.dumps(DONE_WORD))
    return "start: " + " | ".join(alternatives)


class GrammarMatcher:
    """The state of one reply in its grammar.

    It raises `ModelError` for a grammar that it can't enforce.
    """

    def __init__(self, vocabulary: LLTokenizer, grammar: str) -> None:
        self._vocabulary = vocabulary
        self._matcher = LLMatcher(vocabulary, LLMatcher.grammar_from_lark(grammar), log_level=0)
        self._raise_if_failed()

    @property
    def is_finished(self) -> bool:
        """Whether the grammar allows no more tokens."""
        return self._matcher.is_stopped()

    def allowed_tokens(self) -> torch.Tensor:
        """Return the ids of the tokens that may come next."""
        bias = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        self._raise_if_failed()
        return bias.nonzero()[:, 0]

    def forced_tokens(self) -> list[int]:
        """Return the tokens that must come next, or none if there is a choice."""
        return self._matcher.compute_ff_tokens()

    def closing_tokens(self, generated: list[int]) -> list[int]:
        """Return the next tokens on the quickest way to the end of the JSON, or none if the model has to choose."""
        in_string = b'"' in _WHOLE_STRINGS.sub(b"", self._vocabulary.decode_bytes(generated))
        closers = ['"'] if in_string else ["}", "]", ",", " null", "null"]
        for text in closers:
            tokens = self._vocabulary.greedy_tokenize(text)
            if self._matcher.validate_tokens(tokens) == len(tokens):
                return tokens
        return []

    def consume_tokens(self, tokens: list[int]) -> None:
        """Advance past tokens that were added to the reply."""
        self._matcher.consume_tokens(tokens)
        self._raise_if_failed()

    def _raise_if_failed(self) -> None:
        if self._matcher.is_error():
            cause = self._matcher.get_error().strip().splitlines()[0]
            raise ModelError(f"The local model can't be held to this schema: {cause}. Simplify the schema.")


def _build_json_rule(schema: JsonSchema) -> str:
    guided_schema = _forbid_extra_fields(schema) | {"x-guidance": _COMPACT_JSON_OPTIONS}
    return f"%json {json.dumps(guided_schema)}"


def _forbid_extra_fields(node: JsonSchema) -> JsonSchema:
    """Return a copy of the schema whose objects allow no extra fields, unless they say otherwise.

    JSON Schema allows them by default, and a small model invents them without end.
    """
    result = dict(node)
    for key in {"properties", "$defs"} & node.keys():
        result[key] = {name: _forbid_extra_fields(child) for name, child in node[key].items()}
    for key in {"anyOf", "oneOf", "prefixItems"} & node.keys():
        result[key] = [_forbid_extra_fields(child) for child in node[key]]
    if isinstance(node.get("items"), dict):
        result["items"] = _forbid_extra_fields(node["items"])
    if "properties" in node:
        result.setdefault("additionalProperties", False)
    return result
