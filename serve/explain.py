"""A run of a ranking graph, with what it understood and the steps that it took."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..core.text import truncate
from ..graphs.context import Context
from ..graphs.conversation.templates import format_constraints, format_item_names, format_sort_preference
from ..graphs.runtime.resources import Resources
from ..recsys.catalog.filters import Constraint, describe_constraint
from ..recsys.dialogue.preferences import has_shared_field
from ..recsys.engine.base import Engine
from ..recsys.grammar.ignore import sort_preference_label
from ..recsys.grammar.parse import ParsedRequest
from ..recsys.text.tokens import STOP_WORDS, split_words
from .schemas import Part, Step

_RULE = "standing rule: "


def invoke_with_explanation(graph: Any, given: Mapping[str, Any], context: Context) -> dict[str, Any]:
    state: dict[str, Any] = {}
    steps: list[Step] = []
    last = time.perf_counter()
    for mode, chunk in graph.stream(given, context=context, stream_mode=["updates", "values"]):
        if mode == "values":
            state = chunk
            continue
        now = time.perf_counter()
        for name, update in chunk.items():
            details = list(_details(update, state)) if isinstance(update, Mapping) else []
            steps.append({"name": name, "seconds": now - last, "details": details})
        last = now
    resources = Resources(context)
    listing = state.get("ask", {}).get("listing")
    engine = (resources.with_listing(listing) if listing else resources).engine
    answer = {key: state[key] for key in graph.output_channels if key in state}
    return answer | {"understood": explain_request(state, engine), "steps": steps}


def explain_request(state: Mapping[str, Any], engine: Engine) -> list[Part]:
    reading, constraints = state.get("reading"), state.get("constraints", [])
    asked = [own for own in constraints if reading and own not in state["ask"]["filters"] and not _rule_of(own)]
    parts = list(_requirements(asked, reading, engine)) if reading else []
    named = {key for part in parts for key in part["ignore"]}
    for text, source, key in _likings(reading, engine) if reading else ():
        if key not in named:
            parts.append(Part(kind="preferred", text=text, source=source, ignore=[key]))
    for source, group in _by_source([own for own in constraints if own not in asked]):
        text, rule = ", ".join(format_constraints(group, engine)), _rule_of(group[0])
        parts.append(Part(kind="rule" if rule else "filter", text=text, source=rule or source, ignore=[]))
    return parts


def _requirements(constraints: list[Constraint], reading: ParsedRequest, engine: Engine) -> Iterator[Part]:
    """One wish is one part: an "or" with the constraints that it implies, and "newer" with the bound that it sets."""
    sides = reading["alternatives"]
    either = [own for side in sides for own in side]
    implied = [
        own
        for own in constraints
        if any(has_shared_field(own, one) and one["source"] in own["source"] and own["op"] != "none" for one in either)
    ]
    if sides:
        sources = list(dict.fromkeys(own["source"] for own in either + implied))
        text = ", or ".join(" ".join(format_constraints(side, engine)) for side in sides)
        yield Part(kind="required", text=text, source=max(sources, key=len), ignore=sources)
    for source, group in _by_source([own for own in constraints if own not in implied]):
        is_relative = not any(map(str.isdigit, source))
        leanings = [
            sort_preference_label(own)
            for own in reading["leanings"]
            if is_relative and own["field"] == group[0]["field"]
        ]
        yield Part(
            kind="required",
            text=", ".join(format_constraints(group, engine)),
            source=source,
            ignore=[source, *leanings],
        )


def _rule_of(constraint: Constraint) -> str:
    source = constraint.get("source", "")
    return source.removeprefix(_RULE) if source.startswith(_RULE) else ""


def _likings(reading: ParsedRequest, engine: Engine) -> Iterator[tuple[str, str, str]]:
    """Each in words, with its source and its name in `ignore`."""
    required = {word for own in reading["constraints"] for word in split_words(own["source"])}
    if topic := _less(reading["query"], required):
        yield f"“{truncate(topic, 60)}”", reading["query"], reading["query"]
    for source, group in _by_source(reading["preferences"]):
        yield f"ideally {', '.join(format_constraints(group, engine))}", source, source
    for source, group in _by_source(reading["moods"]):
        yield "not " * all(own["op"] == "none" for own in group) + source, source, source
    for leaning in reading["leanings"]:
        yield format_sort_preference(leaning, engine), "", sort_preference_label(leaning)
    for text in reading["avoid"]:
        if not set(split_words(text)) <= required:
            yield f"not “{truncate(text, 60)}”", text, text
    for lead, items in (("like", reading["liked"]), ("unlike", reading["disliked"])):
        yield from ((f"{lead} {format_item_names([item], engine)}", "", item) for item in items)


def _less(query: str, required: set[str]) -> str:
    """Without the words at its ends that another part shows."""
    pieces = query.split()
    telling = [at for at, piece in enumerate(pieces) if set(split_words(piece)) - required - STOP_WORDS]
    return " ".join(pieces[telling[0] : telling[-1] + 1]) if telling else ""


def _by_source(constraints: Sequence[Constraint]) -> Iterable[tuple[str, list[Constraint]]]:
    """A decade is two constraints and one wish."""
    groups = defaultdict(list)
    for own in constraints:
        groups[own.get("source", "filter")].append(own)
    return groups.items()


def _details(update: Mapping[str, Any], before: Mapping[str, Any]) -> Iterator[str]:
    """What a step changed, in the keys that methods share."""
    if person := update.get("person"):
        counts = {"like": person["history"], "dislike": person["dislikes"], "rule": person["rules"]}
        yield f"Knows of {', '.join(_counted(len(own), name) for name, own in counts.items())}."
    if new := [own for own in update.get("constraints", []) if own not in before.get("constraints", [])]:
        yield f"Requires {'; '.join(map(describe_constraint, new))}."
    if calls := update.get("calls"):
        yield f"Chose the tools: {', '.join(call['name'] for call in calls)}."
    turns = update.get("turns", [])[len(before.get("turns", [])) :]
    for turn in turns:
        for call, seen in zip(turn["calls"], turn["observations"], strict=True):
            yield (
                f"{call['name']}({truncate(', '.join(map(_plain, call['args'].values())), 80)}): {truncate(seen, 200)}"
            )
    if slate := update.get("slate"):
        is_ranking = update.get("scores") or (before.get("slate") and not turns)
        yield f"{'Put in order' if is_ranking else 'Has'} {_counted(len(slate), 'candidate')}."
    if items := update.get("items"):
        yield f"Checked {_counted(len(items), 'item')} against all requirements."
    if calls := update.get("usage", {}).get("calls"):
        yield f"Called the model {_counted(calls, 'time')}."


def _plain(argument: object) -> str:
    return ", ".join(map(str, argument)) if isinstance(argument, list) else str(argument)


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
