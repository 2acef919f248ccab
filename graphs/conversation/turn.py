"""The wiring that all conversational methods share, and the first node of a turn."""

from collections.abc import Mapping
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from pydantic import TypeAdapter, ValidationError

from ...core.errors import RecgraphError
from ...core.text import truncate
from ...recsys.catalog.filters import constraint_fields
from ...recsys.dialogue.preferences import empty_preferences
from ..context import Context
from ..nodes.intake import initialize_state, validate_request, validate_text
from ..roles import assign_roles
from ..runtime.method_graph import MethodGraphBuilder
from ..runtime.run import Run, Update
from .controls import validate_controls
from .memory import load_turn_memory
from .respond import write_reply
from .state import (
    CONVERSATION_FORMAT,
    MAX_LINE_LENGTH,
    MAX_TRANSCRIPT_LINES,
    Conversation,
    Reply,
    TranscriptLine,
    TurnState,
    Utterance,
    new_conversation,
    upgrade_conversation,
)
from .understand import understand_message, understand_message_with_model

_CONVERSATION_ADAPTER = TypeAdapter(Conversation)


def turn_graph(
    state: type[TurnState], first: str, parses_with_model: bool = False
) -> StateGraph[Any, Context, Utterance, Reply]:
    """Start the graph of a conversational method, with the nodes that all of them share.

    A turn runs intake → listen → memory → `first` → ... → answer. A message that needs no new list, such as thanks
    or "why that one?", goes from "memory" straight to "answer".

    Args:
        state: The graph's state schema: `TurnState`, or a subclass with the method's own keys.
        first: The name of the method's first node, which the caller must add.
        parses_with_model: Whether a capable model, if one is named, reads each request too.

    Returns:
        An uncompiled graph. Add the method's nodes, lead the last of them to "answer", and compile it.
        `TurnState` says what those nodes can read and what they should set.
    """
    graph = MethodGraphBuilder(state, input_schema=Utterance, output_schema=Reply, context_schema=Context)
    listen = understand_message_with_model if parses_with_model else understand_message
    graph.add_sequence([("intake", begin_turn), ("listen", listen), ("memory", load_turn_memory)])
    graph.add_node("answer", write_reply)
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("memory", wants_list, {True: first, False: "answer"})
    graph.set_finish_point("answer")
    assign_roles(graph, profile=["listen"], memory=["memory"])
    return graph


def wants_list(state: TurnState) -> bool:
    """Return whether the message needs the method's own nodes."""
    return state["wants_list"]


def format_transcript(state: TurnState) -> list[str]:
    """Return the last few messages as "User: ..." and "Assistant: ..." lines, for a prompt."""
    return [f"{line['role'].capitalize()}: {line['text']}" for line in state["draft"]["lines"]]


def begin_turn(state: Utterance, runtime: Runtime[Context]) -> Update:
    """Validate the input, start or resume the conversation, and reset the working state."""
    run = Run(state, runtime)
    messages = state.get("messages") or []
    if not messages or messages[-1].type != "human":
        raise RecgraphError('The last message must be the user\'s. Add one, as in {"role": "user", "content": "hi"}.')
    message = validate_text(str(messages[-1].text), "message")
    inputs = validate_request({"user": state.get("user"), "k": state.get("k")})
    user = inputs.get("user", "").strip() or None
    draft = _resume_conversation(state.get("conversation"), user, run.resources.source.name)
    if not state.get("conversation") and any(earlier.type == "human" for earlier in messages[:-1]):
        run.note(
            "new_conversation",
            "Only the last message was read. Pass the last output's `conversation`, or keep that key in the parent "
            "graph's state.",
        )
    draft["k"] = inputs.get("k", draft["k"])
    line = TranscriptLine(role="user", text=truncate(message, MAX_LINE_LENGTH))
    draft["lines"] = [*draft["lines"], line][-MAX_TRANSCRIPT_LINES:]
    _reconcile_with_catalog(draft, run)
    request: dict[str, Any] = {"user": draft["user"], "k": draft["k"]}
    controls = None
    if state.get("controls") is not None:
        controls = validate_controls(state["controls"], draft["k"])
        request |= {name: controls.get(name) for name in ("filters", "sort", "facets")}
    return initialize_state(validate_request(request), run) | {
        "draft": draft,
        "message": message,
        "turn_controls": controls,
        "question": None,
        "examples": [],
        "words": "",
    }


def _resume_conversation(previous: Mapping[str, Any] | None, user: str | None, data: str) -> Conversation:
    """Return a validated copy of the previous turn's conversation, or a new one if there is none."""
    if not previous:
        return new_conversation(user, data)
    version = previous.get("format") if isinstance(previous, Mapping) else None
    if isinstance(version, int) and version > CONVERSATION_FORMAT:
        raise RecgraphError(
            f"The conversation has format {version} and this release reads {CONVERSATION_FORMAT}. Upgrade recgraph."
        )
    try:
        if version == 1:
            previous = upgrade_conversation(previous)
        conversation = _CONVERSATION_ADAPTER.validate_python(previous)
    except (ValidationError, KeyError, TypeError):
        raise RecgraphError("The input conversation is malformed. Pass the last output's, or leave it out.") from None
    if user and user != conversation["user"]:
        raise RecgraphError(f"This conversation is not {user!r}'s. Start another thread for them.")
    if data != conversation["data"]:
        raise RecgraphError(f"This conversation is about {conversation['data']}, not {data}. Start another thread.")
    return conversation


def _reconcile_with_catalog(draft: Conversation, run: Run) -> None:
    """Drop what refers to items or columns that the catalogue has lost since the thread was last used."""
    catalog = run.resources.engine.catalog
    draft["listed"] = {item: reason for item, reason in draft["listed"].items() if item in catalog.rows}
    if draft["focus"] not in catalog.rows:
        draft["focus"] = None
    if "counts" in draft:
        facets = draft["counts"]["facets"]
        draft["counts"]["facets"] = {field: facets[field] for field in facets if field in catalog.column_types}
    lost_columns = sorted(_find_used_columns(draft) - catalog.column_types.keys())
    if lost_columns:
        draft.update({"wishes": empty_preferences(), "before": None, "question": None, "offer": None})
        private = run.resources.engine.policy.private
        names = ", ".join(dict.fromkeys("a column" if name in private else name for name in lost_columns))
        run.note("changed_catalogue", f"The catalogue no longer has {names}, so the wishes start anew.")


def _find_used_columns(draft: Conversation) -> set[str]:
    constraints = []
    for preferences in filter(None, [draft["wishes"], draft["before"]]):
        constraints += preferences["constraints"] + preferences["preferences"] + preferences["moods"]
    columns = {field for constraint in constraints for field in constraint_fields(constraint)}
    columns |= {sort["field"] for sort in draft["wishes"]["leanings"] if sort["field"]}
    if draft["question"] and draft["question"]["field"]:
        columns.add(draft["question"]["field"])
    return columns
