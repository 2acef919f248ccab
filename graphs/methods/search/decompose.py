"""Rewrite the request and split it into parts. A model may rearrange its constraints, but can't add or drop one."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any

from langchain_core.messages import convert_to_messages
from langgraph.runtime import Runtime
from pydantic import Field

from ....core.errors import RecgraphError
from ....core.text import truncate
from ....recsys.catalog.filters import (
    Constraint,
    constraint_fields,
    constraint_values,
    describe_constraint,
    is_compound,
    is_refusal,
)
from ....recsys.grammar.ignore import drop_ignored_parts
from ....recsys.grammar.parse import ParsedRequest, parse_request
from ...blocks.candidates import describe_request, merge_unique
from ...blocks.structured_output import generate_structured
from ...context import Context
from ...nodes.intake import intake
from ...nodes.named_items import find_named_items, read_as_search, unhide_items
from ...nodes.profile import NAMED_ITEMS, parse_request_with_notes
from ...runtime.run import Run, Update, step
from ...state import ResolvedRequest
from . import prompts
from .state import Options, Part, SearchRequest, SearchState

MAX_DIALOGUE_MESSAGES = 6
MAX_MESSAGE_LENGTH = 300
MAX_PARTS = 4
_CONJUNCTION = re.compile(r"[,;]?\s*\b(?:and also|and|or|plus|also|as well as|versus|vs)\b|;", re.IGNORECASE)
_COMMA = re.compile(",")
_CONJUNCTION_BEFORE_ARTICLE = re.compile(r",?\s+(?:and also|and|plus|as well as)\s+(?=(?:an?|some)\s)", re.IGNORECASE)
_Quotes = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1, max_length=MAX_PARTS)]
_SPEAKERS = {"human": "user", "ai": "assistant"}


def start_search(state: SearchRequest, runtime: Runtime[Context]) -> Update:
    """Run `intake`, with the last message as the request if none is given, and clear what a thread's last run left."""
    dialogue = _parse_messages(state.get("messages") or [])
    inputs = state.copy()
    if dialogue and not state.get("request"):
        speaker, text = dialogue.pop()
        if speaker != "user":
            raise RecgraphError("The last of the messages is not the user's. End with theirs, or give a request.")
        inputs["request"] = text
    recent = [(speaker, truncate(text, MAX_MESSAGE_LENGTH)) for speaker, text in dialogue[-MAX_DIALOGUE_MESSAGES:]]
    reset: Update = {"searched": {"__overwrite__": []}, "answer": None, "attempts": 0, "faults": [], "turns": []}
    return intake(inputs, runtime) | {"dialogue": recent, **reset}


def _parse_messages(raw_messages: Any) -> list[tuple[str, str]]:
    """Return the speaker and text of each of the user's and the assistant's messages."""
    if isinstance(raw_messages, str):
        raw_messages = [raw_messages]
    try:
        messages = convert_to_messages(raw_messages)
    except (ValueError, TypeError, NotImplementedError):
        raise RecgraphError(
            'The input messages is malformed. Give a list like [{"role": "user", "content": "a tent"}].'
        ) from None
    return [(_SPEAKERS[message.type], str(message.text)) for message in messages if message.type in _SPEAKERS]


@step
def rewrite_request(state: SearchState, run: Run) -> Update:
    """Have the model make the request stand alone and describe an ideal item. The user's words stay the first query."""
    inputs = state["ask"]
    request, _ = parse_request_with_notes(inputs["request"], run, bool(inputs["outsiders"]), inputs.get("ignore", []))
    earlier = [text for speaker, text in state["dialogue"] if speaker == "user"]
    queries = [" ".join([*earlier, request]).strip()]
    standalone = request
    reply = None
    if request and run.has_model and run.options(Options).rewrite:
        lines = [f"{speaker}: {text}" for speaker, text in state["dialogue"]]
        sections = {"dialogue": lines, **describe_request(state)}
        fields: dict[str, Any] = {"request": str} if lines else {}
        reply = generate_structured(run, prompts.REWRITE, sections, **fields, ideal_item=str)
    if reply:
        rewrite = reply.get("request", request)
        if not _is_faithful(rewrite, request, earlier, run):
            run.note("refused_rewrite", "The model's rewrite changed the requirements, so it was not used.")
        elif rewrite != request:
            standalone = rewrite
            queries.append(rewrite)
        queries.append(reply["ideal_item"])
        if rules := state["person"]["statements"]:
            run.note("recalled", f"The search was prepared with what the user said before: {'; '.join(rules)}")
    return {"standalone": standalone, "queries": merge_unique(filter(None, queries))}


def _is_faithful(rewrite: str, request: str, earlier: list[str], run: Run) -> bool:
    """Tell whether the rewrite requires all that the request does, and nothing that the user never said."""

    def parse_requirements(*texts: str) -> set[tuple]:
        requirements: set[tuple] = set()
        for text in texts:
            for constraint in parse_request(text, run.engine.vocabulary)["constraints"]:
                if is_compound(constraint):
                    requirements.add((describe_constraint(constraint),))
                op = constraint["op"].replace("all", "any")
                for value in constraint_values(constraint):
                    requirements.add((*constraint_fields(constraint), op, value))
        return requirements

    return parse_requirements(request) <= parse_requirements(rewrite) <= parse_requirements(request, *earlier)


@step
def decompose_request(state: SearchState, run: Run) -> Update:
    """Split the request into parts. Constraints that all parts share, and all negations, hold for the whole answer."""
    request = state["standalone"]
    parsed = parse_search_text(request, state["ask"], run)
    texts = _split_request(request, run)
    run.add_notes(parsed["notes"])
    constraints_per_part = [parse_search_text(text, state["ask"], run)["constraints"] for text in texts]
    shared = [
        constraint
        for constraint in constraints_per_part[0]
        if all(constraint in constraints for constraints in constraints_per_part)
    ]
    negations = [constraint for constraint in parsed["constraints"] if is_refusal(constraint)]
    shared += _subtract(negations, shared)
    parts: list[Part] = [
        {
            "request": text,
            "constraints": _subtract(constraints, shared),
            "queries": [text] if len(texts) > 1 else state["queries"],
            "steps": [],
            "items": [],
        }
        for text, constraints in zip(texts, constraints_per_part, strict=True)
    ]
    named = find_named_items(request, parsed, run)
    return {
        "ask": state["ask"] | {"named": named},
        "parts": parts,
        "constraints": [*shared, *state["constraints"]],
        "excluded": unhide_items(state["excluded"], named) | {NAMED_ITEMS: parsed["known"]},
        "reading": parsed,
    }


def parse_search_text(text: str, inputs: ResolvedRequest, run: Run) -> ParsedRequest:
    """Parse a request, a part or a query, less what the inputs say to ignore. Nothing is noted."""
    parsed = parse_request(text, run.engine.vocabulary, judge=run.resources.judge_polarity)
    parsed = read_as_search(parsed, text, find_named_items(text, parsed, run), run.engine)
    return drop_ignored_parts(parsed, inputs.get("ignore", []))


def _subtract(constraints: Iterable[Constraint], others: list[Constraint]) -> list[Constraint]:
    return [constraint for constraint in constraints if constraint not in others]


def _split_request(request: str, run: Run) -> list[str]:
    """Return a text for each thing that the request asks for. The model only says where to split, by quoting."""
    if not (run.has_model and run.options(Options).decompose and _CONJUNCTION.search(request)):
        return [request]
    reply = generate_structured(run, prompts.DECOMPOSE, {"request": request}, things=_Quotes)
    if not reply:
        return [request]
    quotes = merge_unique(quote.strip(" .,;") for quote in reply["things"])
    if len(quotes) < 2:
        return [request]
    if parts := _split_between_quotes(request, quotes):
        return parts
    pieces = _CONJUNCTION_BEFORE_ARTICLE.split(request, MAX_PARTS - 1)
    parts = [piece.strip() for piece in pieces if piece.strip()]
    refusal = "The model's parts were not separate things in the request's words"
    if len(parts) < 2:
        run.note("refused_split", f"{refusal}, so it stayed whole.")
        return [request]
    run.note("refused_split", f"{refusal}, so it was cut where a new thing is named.")
    return parts


def _split_between_quotes(request: str, quotes: list[str]) -> list[str]:
    """Split the request at the conjunction or comma between each two quotes.

    Every part keeps the words before the first quote and after the last. The result is empty unless the request holds
    the quotes in their order, with such a separator between each two.
    """
    matches = []
    position = 0
    for quote in quotes:
        pattern = re.compile(rf"(?<!\w){re.escape(quote)}(?!\w)", re.IGNORECASE)
        match = pattern.search(request, position)
        if not match:
            return []
        matches.append(match)
        position = match.end()
    starts = [matches[0].start()]
    ends = []
    for left, right in pairwise(matches):
        gap = (left.end(), right.start())
        separator = _CONJUNCTION.search(request, *gap) or _COMMA.search(request, *gap)
        if not separator:
            return []
        ends.append(separator.start())
        starts.append(separator.end())
    ends.append(matches[-1].end())
    prefix = request[: starts[0]]
    suffix = request[ends[-1] :]
    return [prefix + request[start:end].strip() + suffix for start, end in zip(starts, ends, strict=True)]
