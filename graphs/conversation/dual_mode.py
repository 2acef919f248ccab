"""Building blocks for an agent whose nodes serve both a single request and a turn of a conversation."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeGuard

from langgraph.graph import StateGraph

from ...core.markup import strip_markup
from ...core.text import truncate
from ..blocks.builder import AgentState, load_candidates
from ..blocks.candidates import PromptSections, build_prompt, describe_candidates, describe_user, get_recent_likes
from ..blocks.likelihood_ranking import order_locally
from ..context import Context
from ..runtime.run import Run, Update
from ..state import State
from .respond import is_grounded
from .shared import introduce_list, is_list_due
from .state import MAX_LINE_LENGTH, ConversationGraph, Reply, TurnState, Utterance
from .turn import format_transcript, turn_graph

MAX_HISTORY_ITEMS = 20
REASON_RULES = "A reason may use only what is said here of the item and the user, and names no other item or person."
_LOCAL_ITEM_LENGTH = 200
TurnBuilder = StateGraph[Any, Context, Utterance, Reply]


class AgentTurnState(TurnState, AgentState):
    """The working state of such an agent's turn. Subclass it together with the agent's own state."""


def build_agent_turn(
    name: str, state: type[AgentTurnState], add_agents: Callable[[TurnBuilder], None], first: str, last: str
) -> ConversationGraph:
    """Build the turn intake → listen → memory → candidates → `first` … `last` → phrase → answer.

    `add_agents` adds the nodes from `first` to `last`, and "phrase" has the model introduce the list. With no
    candidates the turn only answers.
    """
    graph = turn_graph(state, first="candidates")
    graph.add_node("candidates", load_candidates)
    graph.add_conditional_edges("candidates", has_slate, {True: first, False: "answer"})
    add_agents(graph)
    graph.add_node("phrase", introduce_list, metadata={"role": "actor"})
    graph.add_edge(last, "phrase")
    graph.add_edge("phrase", "answer")
    return graph.compile(name=name)


def has_slate(state: State) -> bool:
    """Tell whether there are items to go on with."""
    return bool(state["slate"])


def is_turn(state: Mapping[str, Any]) -> TypeGuard[TurnState]:
    """Tell whether a state is that of a conversation's turn, and not of a single request."""
    return "draft" in state


def may_withhold_list(state: State, run: Run) -> bool:
    """Tell whether the model may answer with words alone. A small one may not, since it would choose at random."""
    return is_turn(state) and not is_list_due(state) and not run.model.is_small


def describe_situation(state: State, run: Run) -> PromptSections:
    """Return the prompt sections for the user and their request, and for the dialogue if there is one."""
    sections = describe_user(state, run, MAX_HISTORY_ITEMS)
    if is_turn(state):
        sections["dialogue"] = format_transcript(state)
    return sections


def rank_for_user(
    state: State, run: Run, system: str, facts: PromptSections, ids: Sequence[str], *, explain: bool = False
) -> Update:
    """Have the model order items for the user, their request and the dialogue.

    Args:
        state: The step's state.
        run: The step's `Run`.
        system: The fixed part of the prompt.
        facts: What the agent has found out besides, by heading.
        ids: The items to order.
        explain: Whether the model also gives a reason for each. A local model gives none.

    Returns:
        An update of `slate` and `reasons`. A faulty list is repaired, which is noted.
    """
    if run.model.is_local:
        facts = {"the_user_said": state["person"]["statements"], **facts}
        ordering = order_locally(state, run, ids, facts, item_length=_LOCAL_ITEM_LENGTH)
    else:
        instructions = f"{system} {REASON_RULES}" if explain else system
        prompt = build_prompt(instructions, describe_situation(state, run) | facts)
        ordering = run.model.order(prompt, describe_candidates(run, ids), explain=explain)
    if ordering.faults:
        run.note("repaired_list", f"The model's list was repaired. {' '.join(dict.fromkeys(ordering.faults))}")
    slate = [ids[position] for position in ordering.positions]
    reasons = {ids[position]: reason for position, reason in ordering.reasons.items() if explain}
    shown_reasons = {item: reasons[item] for item in slate[: state["ask"]["k"]] if item in reasons}
    return {"slate": slate, "reasons": keep_grounded_reasons(state, run, shown_reasons)}


def keep_grounded_reasons(state: State, run: Run, reasons: Mapping[str, str]) -> dict[str, str]:
    """Return a model's reasons, by id, less those that name anything but their item and the user's likes."""
    likes = get_recent_likes(state, run, MAX_HISTORY_ITEMS)
    if state["reading"]:
        likes = [*likes, *state["reading"]["liked"]]
    cleaned = {item: truncate(strip_markup(reason), MAX_LINE_LENGTH) for item, reason in reasons.items()}
    kept = {item: reason for item, reason in cleaned.items() if is_grounded(reason, [item, *likes], run.engine)}
    if len(kept) < len(cleaned):
        run.note("ungrounded_reply", "Some of the model's reasons named what the data doesn't, so code wrote those.")
    return kept
