"""Explanations of a graph's run: how it understood the request, and the steps that it took."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..core.text import truncate
from ..graphs.context import Context
from ..graphs.conversation.templates import format_constraints, format_item_names, format_sort_preference
from ..graphs.runtime.resources import Resources
from ..recsys.catalog.filters import Constraint, describe_constraint
from ..recsys.dialogue.preferences import RULE_SOURCE_PREFIX
from ..recsys.engine.base import Engine
from ..recsys.grammar.ignore import sort_preference_label
from ..recsys.grammar.parse import ParsedRequest
from ..recsys.text.tokens import STOP_WORDS, split_words
from .schemas import Part, Step

_MAX_PHRASE_LENGTH = 60
_MAX_ARGUMENTS_LENGTH = 80
_MAX_OBSERVATION_LENGTH = 200


class StepRecorder:
    """Follows a graph's stream, and keeps its steps and its latest state.

    A step's details may quote what an agent's tools read of other users. Without `with_details` it has none.
    """

    def __init__(self, with_details: bool) -> None:
        self.state: dict[str, Any] = {}
        self.steps: list[Step] = []
        self._with_details = with_details
        self._step_start: float | None = None

    def observe(self, mode: str, chunk: Any) -> None:
        """Take one part of a stream with the modes "updates" and "values"."""
        now = time.perf_counter()
        if self._step_start is None:  # the time before it was spent in a queue
            self._step_start = now
        if mode == "values":
            self.state = chunk
            return
        for name, update in chunk.items():
            has_details = self._with_details and isinstance(update, Mapping)
            details = list(_describe_update(update, self.state)) if has_details else []
            self.steps.append({"name": name, "seconds": now - self._step_start, "details": details})
        self._step_start = now


def invoke_with_explanation(
    graph: Any,
    inputs: Mapping[str, Any],
    context: Context,
    with_details: bool = True,
) -> dict[str, Any]:
    """Run a ranking graph, and return its output with the keys `understood` and `steps` added."""
    recorder = StepRecorder(with_details)
    for mode, chunk in graph.stream(inputs, context=context, stream_mode=["updates", "values"]):
        recorder.observe(mode, chunk)
    state = recorder.state
    answer = {key: state[key] for key in graph.output_channels if key in state}
    return answer | {"understood": explain_request(state, _find_engine(state, context)), "steps": recorder.steps}


def explain_conversation(state: Mapping[str, Any], context: Context) -> list[Part]:
    """Return the dialogue state after a turn, and the standing rules. Every part can be ignored, a rule too."""
    engine = _find_engine(state, context)
    parsed = state["reading"]
    required_words = _collect_required_words(parsed)
    parts = []
    for topic in state["draft"]["wishes"]["topics"]:
        if text := _trim_query(topic, required_words):
            parts.append(Part(kind="preferred", text=_quote(text), source=topic, ignore=[topic]))
    as_request = {"reading": parsed | {"query": ""}, "constraints": state["constraints"], "ask": {"filters": []}}
    for part in explain_request(as_request, engine):
        if part["kind"] == "rule":
            part["ignore"] = [RULE_SOURCE_PREFIX + part["source"]]
        parts.append(part)
    return parts


def explain_request(state: Mapping[str, Any], engine: Engine) -> list[Part]:
    """Return what a final state understood: requirements, then preferences, then filters and standing rules."""
    parsed = state.get("reading")
    constraints = state.get("constraints", [])
    from_request: list[Constraint] = []
    parts: list[Part] = []
    if parsed:
        for constraint in constraints:
            if constraint not in state["ask"]["filters"] and not _get_rule_text(constraint):
                from_request.append(constraint)
        parts.extend(_explain_requirements(from_request, parsed, engine))
        required_keys = {key for part in parts for key in part["ignore"]}
        for text, source, key in _explain_preferences(parsed, engine):
            if key not in required_keys:
                parts.append(Part(kind="preferred", text=text, source=source, ignore=[key]))
    filters_and_rules = [constraint for constraint in constraints if constraint not in from_request]
    for source, group in _group_by_source(filters_and_rules):
        text = ", ".join(format_constraints(group, engine))
        rule = _get_rule_text(group[0])
        if rule:
            parts.append(Part(kind="rule", text=text, source=rule, ignore=[]))
        else:
            parts.append(Part(kind="filter", text=text, source=source, ignore=[]))
    return parts


def _find_engine(state: Mapping[str, Any], context: Context) -> Engine:
    """Return the data as the run saw it, since a write or an import may have changed it meanwhile."""
    inputs = state.get("ask", {})
    resources = Resources(context)
    if inputs.get("listing"):
        resources = resources.with_listing(inputs["listing"])
    resources.pin(inputs.get("snapshot"))
    return resources.engine


def _explain_requirements(
    constraints: list[Constraint],
    parsed: ParsedRequest,
    engine: Engine,
) -> Iterator[Part]:
    """Yield one part for each thing that the user required. "newer" is one part with the bound that it sets."""
    for source, group in _group_by_source(constraints):
        ignore_keys = [source]
        is_relative = not any(map(str.isdigit, source))
        if is_relative:
            for sort_preference in parsed["leanings"]:
                if sort_preference["field"] == group[0]["field"]:
                    ignore_keys.append(sort_preference_label(sort_preference))
        text = ", ".join(format_constraints(group, engine))
        yield Part(kind="required", text=text, source=source, ignore=ignore_keys)


def _get_rule_text(constraint: Constraint) -> str:
    """Return the standing rule that a constraint comes from, or "" if it comes from none."""
    source = constraint.get("source", "")
    if source.startswith(RULE_SOURCE_PREFIX):
        return source.removeprefix(RULE_SOURCE_PREFIX)
    return ""


def _explain_preferences(parsed: ParsedRequest, engine: Engine) -> Iterator[tuple[str, str, str]]:
    """Yield each soft preference as its description, the words that it came from, and its key in `ignore`."""
    required_words = _collect_required_words(parsed)
    query = parsed["query"]
    topic = _trim_query(query, required_words)
    if topic:
        yield _quote(topic), query, query
    for source, group in _group_by_source(parsed["preferences"]):
        yield f"ideally {', '.join(format_constraints(group, engine))}", source, source
    for source, group in _group_by_source(parsed["moods"]):
        is_negated = all(constraint["op"] == "none" for constraint in group)
        text = f"not {source}" if is_negated else source
        yield text, source, source
    for sort_preference in parsed["leanings"]:
        yield format_sort_preference(sort_preference, engine), "", sort_preference_label(sort_preference)
    for phrase in parsed["avoid"]:
        if not set(split_words(phrase)) <= required_words:
            yield f"not {_quote(phrase)}", phrase, phrase
    for item in parsed["liked"]:
        yield f"like {format_item_names([item], engine)}", "", item
    for item in parsed["disliked"]:
        yield f"unlike {format_item_names([item], engine)}", "", item


def _collect_required_words(parsed: ParsedRequest) -> set[str]:
    return {word for constraint in parsed["constraints"] for word in split_words(constraint["source"])}


def _quote(phrase: str) -> str:
    return f"“{truncate(phrase, _MAX_PHRASE_LENGTH)}”"


def _trim_query(query: str, required_words: set[str]) -> str:
    """Strip from both ends of the query the stop words, and the words that a requirement already shows."""
    tokens = query.split()
    informative = []
    for index, token in enumerate(tokens):
        if set(split_words(token)) - required_words - STOP_WORDS:
            informative.append(index)
    if not informative:
        return ""
    return " ".join(tokens[informative[0] : informative[-1] + 1])


def _group_by_source(constraints: Sequence[Constraint]) -> Iterable[tuple[str, list[Constraint]]]:
    """Group constraints by the words that they came from: a decade is two constraints but one requirement."""
    groups = defaultdict(list)
    for constraint in constraints:
        groups[constraint.get("source", "filter")].append(constraint)
    return groups.items()


def _describe_update(update: Mapping[str, Any], before: Mapping[str, Any]) -> Iterator[str]:
    """Yield a sentence for each change that a step made to the state `before`, in the keys that methods share."""
    user_state = update.get("person")
    if user_state:
        likes = _format_count(len(user_state["history"]), "like")
        dislikes = _format_count(len(user_state["dislikes"]), "dislike")
        rules = _format_count(len(user_state["rules"]), "rule")
        yield f"Knows of {likes}, {dislikes}, {rules}."

    old_constraints = before.get("constraints", [])
    new_constraints = [constraint for constraint in update.get("constraints", []) if constraint not in old_constraints]
    if new_constraints:
        yield f"Requires {'; '.join(map(describe_constraint, new_constraints))}."

    if update.get("calls"):
        yield f"Chose the tools: {', '.join(call['name'] for call in update['calls'])}."
    old_round_count = len(before.get("turns", []))
    new_rounds = update.get("turns", [])[old_round_count:]
    for tool_round in new_rounds:
        for call, observation in zip(tool_round["calls"], tool_round["observations"], strict=True):
            arguments = ", ".join(map(_format_argument, call["args"].values()))
            arguments = truncate(arguments, _MAX_ARGUMENTS_LENGTH)
            yield f"{call['name']}({arguments}): {truncate(observation, _MAX_OBSERVATION_LENGTH)}"

    if update.get("slate"):
        is_ranking = update.get("scores") or (before.get("slate") and not new_rounds)
        verb = "Put in order" if is_ranking else "Has"
        yield f"{verb} {_format_count(len(update['slate']), 'candidate')}."
    if update.get("items"):
        yield f"Checked {_format_count(len(update['items']), 'item')} against all requirements."
    model_calls = update.get("usage", {}).get("calls")
    if model_calls:
        yield f"Called the model {_format_count(model_calls, 'time')}."


def _format_argument(argument: object) -> str:
    if isinstance(argument, list):
        return ", ".join(map(str, argument))
    return str(argument)


def _format_count(count: int, noun: str) -> str:
    if count != 1:
        noun += "s"
    return f"{count:,} {noun}"
