"""Rewrite and decompose. A model may rearrange the user's requirements, and can neither add one nor lose one."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any

from langchain_core.messages import convert_to_messages
from langgraph.runtime import Runtime
from pydantic import Field

from ....core.errors import RecgraphError
from ....core.text import truncate
from ....recsys.catalog.filters import Constraint, constraint_fields, constraint_values
from ....recsys.grammar.ignore import drop_ignored_parts
from ....recsys.grammar.parse import ParsedRequest, parse_request
from ...blocks.candidates import describe_request, merge_unique
from ...blocks.structured_output import generate_structured
from ...context import Context
from ...nodes.intake import intake
from ...nodes.profile import parse_request_with_notes
from ...runtime.run import Run, Update, step
from ...state import ResolvedRequest
from . import prompts
from .state import Options, Part, SearchRequest, SearchState

MAX_DIALOGUE_MESSAGES = 6
MAX_MESSAGE_LENGTH = 300
MAX_PARTS = 4
_JOINT = re.compile(r"[,;]?\s*\b(?:and also|and|or|plus|also|as well as|versus|vs)\b|;", re.IGNORECASE)
_NEXT_THING = re.compile(r",?\s+(?:and also|and|plus|as well as)\s+(?=(?:an?|some)\s)", re.IGNORECASE)
_QUOTES = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1, max_length=MAX_PARTS)]


def start_search(state: SearchRequest, runtime: Runtime[Context]) -> Update:
    dialogue, given = _dialogue(state.get("messages") or []), state.copy()
    if dialogue and not state.get("request"):
        speaker, given["request"] = dialogue.pop()
        if speaker != "user":
            raise RecgraphError("The last of the messages is not the user's. End with theirs, or give a request.")
    recent = [(speaker, truncate(text, MAX_MESSAGE_LENGTH)) for speaker, text in dialogue[-MAX_DIALOGUE_MESSAGES:]]
    anew: Update = {"searched": {"__overwrite__": []}, "answer": None, "attempts": 0, "faults": [], "turns": []}
    return intake(given, runtime) | {"dialogue": recent, **anew}


def _dialogue(messages: Any) -> list[tuple[str, str]]:
    try:
        spoken = convert_to_messages([messages] if isinstance(messages, str) else messages)
    except (ValueError, TypeError, NotImplementedError):
        raise RecgraphError(
            'The input messages is malformed. Give a list like [{"role": "user", "content": "a tent"}].'
        ) from None
    speakers = {"human": "user", "ai": "assistant"}
    return [(speakers[message.type], str(message.text)) for message in spoken if message.type in speakers]


@step
def rewrite_request(state: SearchState, run: Run) -> Update:
    """The user's own words are searched whatever the model makes of them."""
    given = state["ask"]
    request, _ = parse_request_with_notes(given["request"], run, bool(given["outsiders"]), given.get("ignore", []))
    earlier = [text for speaker, text in state["dialogue"] if speaker == "user"]
    standalone, queries = request, [" ".join([*earlier, request]).strip()]
    if request and run.has_model and run.options(Options).rewrite:
        facts = {"dialogue": [f"{speaker}: {text}" for speaker, text in state["dialogue"]], **describe_request(state)}
        fields: dict[str, Any] = {"request": str} if state["dialogue"] else {}
        if reply := generate_structured(run, prompts.REWRITE, facts, **fields, ideal_item=str):
            if _is_faithful(restated := reply.get("request", request), request, earlier, run):
                standalone = restated
            else:
                run.note("refused_rewrite", "The model's rewrite changed the requirements, so it was not used.")
            queries += [standalone, reply["ideal_item"]] if standalone != request else [reply["ideal_item"]]
            if said := state["person"]["statements"]:
                run.note("recalled", f"The search was prepared with what the user said before: {'; '.join(said)}")
    return {"standalone": standalone, "queries": merge_unique(filter(None, queries))}


def _is_faithful(restated: str, request: str, earlier: list[str], run: Run) -> bool:
    """It requires all that the request does, and nothing that the user never said."""

    def demands(*texts: str) -> set[tuple]:
        constraints = [own for text in texts for own in parse_request(text, run.engine.vocabulary)["constraints"]]
        return {
            (*constraint_fields(own), own["op"].replace("all", "any"), value)
            for own in constraints
            for value in constraint_values(own)
        }

    return demands(request) <= demands(restated) <= demands(request, *earlier)


@step
def decompose_request(state: SearchState, run: Run) -> Update:
    """What every part requires, and all that the request refuses, holds for the whole answer."""
    request = state["standalone"]
    whole, texts = parse_search_text(request, state["ask"], run), _cut(request, run)
    run.add_notes(whole["notes"])
    own = [parse_search_text(text, state["ask"], run)["constraints"] for text in texts]
    shared = [constraint for constraint in own[0] if all(constraint in other for other in own)]
    shared += _without([constraint for constraint in whole["constraints"] if constraint["op"] == "none"], shared)
    parts: list[Part] = [
        {
            "request": text,
            "constraints": _without(constraints, shared),
            "queries": [text] if len(texts) > 1 else state["queries"],
            "steps": [],
            "items": [],
        }
        for text, constraints in zip(texts, own, strict=True)
    ]
    excluded = {**state["excluded"], "the items that the request names": whole["known"]}
    return {"parts": parts, "constraints": [*shared, *state["constraints"]], "excluded": excluded, "reading": whole}


def parse_search_text(text: str, ask: ResolvedRequest, run: Run) -> ParsedRequest:
    return drop_ignored_parts(parse_request(text, run.engine.vocabulary), ask.get("ignore", []))


def _without(constraints: Iterable[Constraint], others: list[Constraint]) -> list[Constraint]:
    return [constraint for constraint in constraints if constraint not in others]


def _cut(request: str, run: Run) -> list[str]:
    """The model only says where the parts are. Each keeps the words before the first and after the last."""
    if not (run.has_model and run.options(Options).decompose and _JOINT.search(request)):
        return [request]
    reply = generate_structured(run, prompts.DECOMPOSE, {"request": request}, things=_QUOTES)
    quotes = merge_unique(quote.strip(" .,;") for quote in reply["things"]) if reply else []
    if len(quotes) < 2:
        return [request]
    if parts := _at_joints(request, quotes):
        return parts
    parts = [part.strip() for part in _NEXT_THING.split(request, MAX_PARTS - 1) if part.strip()]
    instead = "so it stayed whole" if len(parts) < 2 else "so it was cut where a new thing is named"
    run.note("refused_split", f"The model's parts were not separate things in the request's words, {instead}.")
    return parts if len(parts) > 1 else [request]


def _at_joints(request: str, quotes: list[str]) -> list[str]:
    """Nothing unless the request holds the quotes in their order, with a word such as "and" between each two."""
    spans = [(0, 0)]
    for quote in quotes:
        if not (found := re.compile(rf"(?<!\w){re.escape(quote)}(?!\w)", re.IGNORECASE).search(request, spans[-1][1])):
            return []
        spans.append(found.span())
    edges = [spans[1][0]]
    for (_, end), (start, _) in pairwise(spans[1:]):
        if not (joint := _JOINT.search(request, end, start) or re.compile(",").search(request, end, start)):
            return []
        edges += joint.span()
    edges.append(spans[-1][1])
    before, after = request[: edges[0]], request[edges[-1] :]
    return [before + request[start:end].strip() + after for start, end in zip(edges[::2], edges[1::2], strict=True)]
