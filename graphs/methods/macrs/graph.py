"""MACRS: three responders each draft a reply, and a planner chooses one.

Before that it reflects on what the user has said, and, after a list that failed, on its own strategy.
"""

from pydantic import Field

from ....core.options import ModelSettings
from ....recsys.dialogue.questions import Question
from ...blocks.candidates import PromptSections, describe_user, get_initial_candidates, get_titles, rerank_with_llm
from ...blocks.structured_output import OPTIONAL_PHRASES, generate_structured
from ...conversation.shared import (
    TURNS_PER_LIST,
    build_dialogue_sections,
    filter_open_columns,
    generate_message,
    introduce_list,
    is_list_due,
    list_question_columns,
    update_method_state,
)
from ...conversation.state import ConversationGraph, TurnState
from ...conversation.templates import format_question
from ...conversation.turn import turn_graph
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from . import prompts

MAX_STORED_ACTS = 5


class Options(ModelSettings):
    title = "macrs"

    turns: int = Field(default=TURNS_PER_LIST, ge=1)
    """A list is shown at the latest in this turn, and in each multiple of it."""


class MacrsState(TurnState):
    """Each responder has a key for its draft, so that none sees another's. The key is empty if it has no draft."""

    to_ask: Question | None
    to_recommend: list[str]
    to_chat: str


@step
def reflect_on_information(state: MacrsState, run: Run) -> Update:
    """Have the model update its notes on what the user wants."""
    run.require_model()
    sections = {"your_notes": _get_memo(state, "wants"), **build_dialogue_sections(state)}
    reply = generate_structured(run, prompts.PROFILE, sections, wants=OPTIONAL_PHRASES)
    if not reply:
        return {}
    return update_method_state(state, wants="; ".join(reply["wants"]))


@step
def reflect_on_strategy(state: MacrsState, run: Run) -> Update:
    """Have the model diagnose a failed list, and advise the responders and the planner."""
    sections = {
        **_build_briefing(state),
        "past_acts": ", ".join(_get_past_acts(state)),
        "your_last_lesson": _get_memo(state, "lesson"),
    }
    reply = generate_structured(run, prompts.STRATEGY, sections, diagnosis=str, advice=str, lesson=str)
    if not reply:
        return {}
    return update_method_state(state, advice=reply["advice"], lesson=reply["lesson"])


@step
def draft_question(state: MacrsState, run: Run) -> Update:
    """Have the asking responder choose a column to ask about."""
    open_columns = filter_open_columns(list_question_columns(run.engine), state["draft"])
    if not open_columns or _must_recommend(state, run):
        return {"to_ask": None}
    reply = generate_structured(run, prompts.ASKER, _build_briefing(state), attribute=tuple(open_columns))
    if not reply:
        return {"to_ask": None}
    return {"to_ask": {"field": reply["attribute"], "values": []}}


@step
def draft_list(state: MacrsState, run: Run) -> Update:
    """Have the recommending responder order the candidates."""
    sections = {
        **describe_user(state, run, run.limits.history),
        "profile": _get_memo(state, "wants"),
        "advice": _get_memo(state, "advice"),
    }
    order = rerank_with_llm(run, prompts.RECOMMENDER, sections, get_initial_candidates(state, run))
    return {"to_recommend": order[: state["ask"]["k"]]}


@step
def draft_chat(state: MacrsState, run: Run) -> Update:
    """Have the chat responder write a sentence that draws out the user's taste."""
    if _must_recommend(state, run):
        return {"to_chat": ""}
    return {"to_chat": generate_message(run, prompts.CHATTER, _build_briefing(state))}


@step
def choose_act(state: MacrsState, run: Run) -> Update:
    """Have the planner choose among the drafts. With no other draft, or no usable choice, it recommends."""
    drafts = {
        "recommend": "; ".join(get_titles(run, state["to_recommend"][: run.limits.shown])),
        "ask": format_question(state["to_ask"], [], run.engine) if state["to_ask"] else "",
        "chat": state["to_chat"],
    }
    acts = tuple(act for act, text in drafts.items() if text)
    past_acts = _get_past_acts(state)
    reply = None
    if len(acts) > 1:
        sections = {
            "profile": _get_memo(state, "wants"),
            "lesson": _get_memo(state, "lesson"),
            "past_acts": ", ".join(past_acts),
            **build_dialogue_sections(state),
            "drafts": [f"{act}: {drafts[act]}" for act in acts],
        }
        reply = generate_structured(run, prompts.PLANNER, sections, reason=str, act=acts)
    act = reply["act"] if reply else "recommend"
    update_by_act: dict[str, Update] = {
        "recommend": {"slate": state["to_recommend"]},
        "ask": {"question": state["to_ask"]},
        "chat": {"words": state["to_chat"]},
    }
    return update_by_act[act] | update_method_state(state, acts=[*past_acts, act][-MAX_STORED_ACTS:])


def _build_briefing(state: MacrsState) -> PromptSections:
    return {
        "profile": _get_memo(state, "wants"),
        "advice": _get_memo(state, "advice"),
        **build_dialogue_sections(state),
    }


def _get_memo(state: MacrsState, name: str) -> str:
    """Return a text that a reflection stored with `update_method_state`."""
    return str(state["draft"]["own"].get(name, ""))


def _get_past_acts(state: MacrsState) -> list[str]:
    return list(state["draft"]["own"].get("acts", []))


def _must_recommend(state: MacrsState, run: Run) -> bool:
    return is_list_due(state, run.options(Options).turns) or not run.allowed.any()


RESPONDERS = {
    "asking_responder": draft_question,
    "recommending_responder": draft_list,
    "chat_responder": draft_chat,
}


def _route_after_information(state: MacrsState) -> list[str]:
    """Reflect on strategy first if the last act was a list, and the user liked nothing that was listed."""
    draft = state["draft"]
    has_just_recommended = _get_past_acts(state)[-1:] == ["recommend"]
    if has_just_recommended and draft["listed"].keys().isdisjoint(draft["wishes"]["liked"]):
        return ["strategy_reflection"]
    return list(RESPONDERS)


def build() -> ConversationGraph:
    """Build the graph of one MACRS turn."""
    graph = turn_graph(MacrsState, first="information_reflection")
    graph.add_node("information_reflection", reflect_on_information)
    graph.add_conditional_edges(
        "information_reflection", _route_after_information, ["strategy_reflection", *RESPONDERS]
    )
    graph.add_node("strategy_reflection", reflect_on_strategy)
    graph.add_sequence([("planner", choose_act), ("phrase", introduce_list)])
    for name, responder in RESPONDERS.items():
        graph.add_node(name, responder)
        graph.add_edge("strategy_reflection", name)
        graph.add_edge(name, "planner")
    graph.add_edge("phrase", "answer")
    assign_roles(
        graph,
        profile=["information_reflection"],
        memory=["strategy_reflection"],
        planner=["planner"],
        actor=[*RESPONDERS, "phrase"],
    )
    return graph.compile(name="macrs")


graph = build()
