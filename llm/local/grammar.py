"""Grammars that make typed answers and tool calls parse, whatever the model prefers."""

import json
import re
from collections.abc import Sequence

import torch
from llguidance import LLMatcher, LLTokenizer

from ...core.errors import ModelError
from ..schemas import JsonSchema
from .template import DONE_WORD

# One line, with no optional white space: each such token would cost a pass through the model. The fixed spaces are
# free, and without them a small model is so far from the JSON it knows that it leaves its strings empty.
_COMPACT = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "coerce_one_of": True,
    "lenient": True,
}
_WHOLE_STRINGS = re.compile(rb'"(?:[^"\\]|\\.)*"')


def json_grammar(schema: JsonSchema) -> str:
    return f"start: {_json_rule(schema)}"


def tool_grammar(tools: Sequence[JsonSchema], may_finish: bool) -> str:
    """One call, written `name {arguments}`, or the word that ends the calling."""
    calls = [
        f"{json.dumps(tool['name'] + ' ')} {_json_rule(tool.get('parameters') or {'type': 'object', 'properties': {}})}"
        for tool in (tool["function"] for tool in tools)
    ]
    return "start: " + " | ".join([*calls, json.dumps(DONE_WORD)] if may_finish else calls)


class GrammarMatcher:
    """Follows one reply through its grammar."""

    def __init__(self, vocabulary: LLTokenizer, grammar: str) -> None:
        self._vocabulary = vocabulary
        self._matcher = LLMatcher(vocabulary, LLMatcher.grammar_from_lark(grammar), log_level=0)
        self._check()

    @property
    def is_finished(self) -> bool:
        return self._matcher.is_stopped()

    def allowed_tokens(self) -> torch.Tensor:
        """The ids of the tokens that may come next."""
        bias = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        self._check()
        return bias.nonzero()[:, 0]

    def forced_tokens(self) -> list[int]:
        return self._matcher.compute_ff_tokens()

    def closing_tokens(self, written: list[int]) -> list[int]:
        """The token that leads most quickly to the end of the JSON, or none if the model has to choose."""
        in_string = b'"' in _WHOLE_STRINGS.sub(b"", self._vocabulary.decode_bytes(written))
        for text in ['"'] if in_string else ["}", "]", ",", " null", "null"]:
            tokens = self._vocabulary.greedy_tokenize(text)
            if self._matcher.validate_tokens(tokens) == len(tokens):
                return tokens
        return []

    def consume_tokens(self, tokens: list[int]) -> None:
        self._matcher.consume_tokens(tokens)
        self._check()

    def _check(self) -> None:
        if self._matcher.is_error():
            cause = self._matcher.get_error().strip().splitlines()[0]
            raise ModelError(f"The local model can't be held to this schema: {cause}. Simplify the schema.")


def _json_rule(schema: JsonSchema) -> str:
    return f"%json {json.dumps(_closed(schema) | {'x-guidance': _COMPACT})}"


def _closed(node: JsonSchema) -> JsonSchema:
    """JSON Schema allows extra fields by default, and a small model invents them without end."""
    result = dict(node)
    for key in {"properties", "$defs"} & node.keys():
        result[key] = {name: _closed(child) for name, child in node[key].items()}
    for key in {"anyOf", "oneOf", "prefixItems"} & node.keys():
        result[key] = [_closed(child) for child in node[key]]
    if isinstance(node.get("items"), dict):
        result["items"] = _closed(node["items"])
    if "properties" in node:
        result.setdefault("additionalProperties", False)
    return result
