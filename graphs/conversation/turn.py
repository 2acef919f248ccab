"""The wiring that all conversing methods share, and the first step of a turn."""

from collections.abc import Mapping
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from pydantic import TypeAdapter, ValidationError

from ...core.errors import RecgraphError
from ...core.text import truncate
from ...recsys.catalog.filters import constraint_fields
from ...recsys.dialogue.preferences import empty_preferences
from ...recsys.engine.base import Engine
from ..context import Context
from ..nodes.intake import initialize_state, validate_request, validate_text
from ..runtime.run import Run, Update
from .memory import load_turn_memory
from .respond import write_reply
from .state import (
    CONVERSATION_FORMAT,
    MAX_LINE_LENGTH,
    MAX_TRANSCRIPT_LINES,
    Conversation,
    Reply,
    TurnState,
    Utterance,
    new_conversation,
)
from .understand import understand_message

_CONVERSATION = TypeAdapter(Conversation)


def turn_graph(state: type[TurnState], first: str) -> StateGraph[Any, Context, Utterance, Reply]:
    """intake → listen → memory → `first`. The method adds its own nodes, and leads the last of them to "answer"."""
    graph = StateGraph(state, input_schema=Utterance, output_schema=Reply, context_schema=Context)
    graph.add_sequence([("intake", begin_turn), ("listen", understand_message), ("memory", load_turn_memory)])
    graph.add_node("answer", write_reply)
    graph.add_edge(START, "intake")
    graph.add_conditional_edges("memory", wants_list, {True: first, False: "answer"})
    graph.set_finish_point("answer")
    return graph


def wants_list(state: TurnState) -> bool:
    return state["wants_list"]


def format_transcript(state: TurnState) -> list[str]:
    """The last few messages, for a prompt."""
    return [f"{line['role'].capitalize()}: {line['text']}" for line in state["draft"]["lines"]]


def begin_turn(state: Utterance, runtime: Runtime[Context]) -> Update:
    run = Run(state, runtime)
    messages = state.get("messages") or []
    if not messages or messages[-1].type != "human":
        raise RecgraphError('The last message must be the user\'s. Add one, as in {"role": "user", "content": "hi"}.')
    message = validate_text(str(messages[-1].text), "message")
    given = validate_request({"user": state.get("user"), "k": state.get("k")})
    draft = _resumed(state.get("conversation"), given.get("user", "").strip() or None, run.resources.source.name)
    draft["k"] = given.get("k", draft["k"])
    draft["lines"] = [
        *draft["lines"][1 - MAX_TRANSCRIPT_LINES :],
        {"role": "user", "text": truncate(message, MAX_LINE_LENGTH)},
    ]
    _fit_to_catalogue(draft, run.resources.engine, run)
    fresh = initialize_state({"user": draft["user"] or "", "k": draft["k"]}, run)
    return fresh | {"draft": draft, "message": message, "question": None, "examples": [], "words": ""}


def _resumed(earlier: Mapping[str, Any] | None, user: str | None, data: str) -> Conversation:
    if not earlier:
        return new_conversation(user, data)
    if isinstance(earlier, Mapping) and isinstance(found := earlier.get("format"), int) and found > CONVERSATION_FORMAT:
        raise RecgraphError(
            f"The conversation has format {found} and this release reads {CONVERSATION_FORMAT}. Upgrade recgraph."
        )
    try:
        conversation = _CONVERSATION.validate_python(earlier)
    except ValidationError:
        raise RecgraphError("The input conversation is malformed. Pass the last output's, or leave it out.") from None
    if user and user != conversation["user"]:
        raise RecgraphError(f"This conversation is not {user!r}'s. Start another thread for them.")
    if data != conversation["data"]:
        raise RecgraphError(f"This conversation is about {conversation['data']}, not {data}. Start another thread.")
    return conversation


def _fit_to_catalogue(draft: Conversation, engine: Engine, run: Run) -> None:
    """The catalogue may have changed since a thread was last used."""
    catalog, wishes = engine.catalog, draft["wishes"]
    draft["listed"] = {item: reason for item, reason in draft["listed"].items() if item in catalog.rows}
    draft["focus"] = draft["focus"] if draft["focus"] in catalog.rows else None
    needed = {
        field
        for own in filter(None, [wishes, draft["before"]])
        for part in (own["constraints"], own["preferences"], own["moods"], *own["alternatives"])
        for constraint in part
        for field in constraint_fields(constraint)
    }
    needed |= {own["field"] for own in [*wishes["leanings"], draft["question"]] if own and own["field"]}
    if lost := sorted(needed - catalog.column_types.keys()):
        draft.update({"wishes": empty_preferences(), "before": None, "question": None, "offer": None})
        run.note("changed_catalogue", f"The catalogue no longer has {', '.join(lost)}, so the wishes start anew.")
