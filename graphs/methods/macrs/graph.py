"""MACRS: three responders each draft a reply, and a planner chooses one. Before that it reflects on what the user has
told, and, after a list that failed, on its own strategy."""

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
    price_and_year_columns,
    update_method_state,
)
from ...conversation.state import ConversationGraph, TurnState
from ...conversation.templates import format_question
from ...conversation.turn import turn_graph
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from . import prompts

MAX_HISTORY_ITEMS = 5
MAX_STORED_ACTS = 5


class Options(ModelSettings):
    title = "macrs"

    turns: int = Field(default=TURNS_PER_LIST, ge=1)
    """A list is shown at the latest in this turn, and in each multiple of it."""


class MacrsState(TurnState):
    """Each responder has a key for its draft, so none sees another's. An empty draft is none."""

    to_ask: Question | None
    to_recommend: list[str]
    to_chat: str


@step
def reflect_on_information(state: MacrsState, run: Run) -> Update:
    run.require_model()
    reply = generate_structured(
        run,
        prompts.PROFILE,
        {"your_notes": _own(state, "wants"), **build_dialogue_sections(state)},
        wants=OPTIONAL_PHRASES,
    )
    return update_method_state(state, wants="; ".join(reply["wants"])) if reply else {}


@step
def reflect_on_strategy(state: MacrsState, run: Run) -> Update:
    facts = {**_briefing(state), "past_acts": ", ".join(_acts(state)), "your_last_lesson": _own(state, "lesson")}
    reply = generate_structured(run, prompts.STRATEGY, facts, diagnosis=str, advice=str, lesson=str)
    return update_method_state(state, advice=reply["advice"], lesson=reply["lesson"]) if reply else {}


@step
def draft_question(state: MacrsState, run: Run) -> Update:
    catalog = run.engine.catalog
    columns = filter_open_columns(
        [*catalog.label_columns, *price_and_year_columns(run.engine), *catalog.people_columns], state["draft"]
    )
    if not columns or _must_recommend(state, run):
        return {"to_ask": None}
    reply = generate_structured(run, prompts.ASKER, _briefing(state), attribute=tuple(columns))
    return {"to_ask": {"field": reply["attribute"], "values": []} if reply else None}


@step
def draft_list(state: MacrsState, run: Run) -> Update:
    facts = {
        **describe_user(state, run, MAX_HISTORY_ITEMS),
        "profile": _own(state, "wants"),
        "advice": _own(state, "advice"),
    }
    return {
        "to_recommend": rerank_with_llm(run, prompts.RECOMMENDER, facts, get_initial_candidates(state, run))[
            : state["ask"]["k"]
        ]
    }


@step
def draft_chat(state: MacrsState, run: Run) -> Update:
    is_wanted = not _must_recommend(state, run)
    return {"to_chat": generate_message(run, prompts.CHATTER, _briefing(state)) if is_wanted else ""}


@step
def choose_act(state: MacrsState, run: Run) -> Update:
    """With no other draft, or no usable choice, it recommends."""
    drafts = {
        "recommend": "; ".join(get_titles(run, state["to_recommend"][: run.limits.shown])),
        "ask": format_question(state["to_ask"], [], run.engine) if state["to_ask"] else "",
        "chat": state["to_chat"],
    }
    acts = tuple(act for act, text in drafts.items() if text)
    facts = {
        "profile": _own(state, "wants"),
        "lesson": _own(state, "lesson"),
        "past_acts": ", ".join(_acts(state)),
        **build_dialogue_sections(state),
        "drafts": [f"{act}: {drafts[act]}" for act in acts],
    }
    reply = generate_structured(run, prompts.PLANNER, facts, reason=str, act=acts) if len(acts) > 1 else None
    act = reply["act"] if reply else "recommend"
    replies: dict[str, Update] = {
        "recommend": {"slate": state["to_recommend"]},
        "ask": {"question": state["to_ask"]},
        "chat": {"words": state["to_chat"]},
    }
    return replies[act] | update_method_state(state, acts=[*_acts(state), act][-MAX_STORED_ACTS:])


def _briefing(state: MacrsState) -> PromptSections:
    return {"profile": _own(state, "wants"), "advice": _own(state, "advice"), **build_dialogue_sections(state)}


def _own(state: MacrsState, name: str) -> str:
    return str(state["draft"]["own"].get(name, ""))


def _acts(state: MacrsState) -> list[str]:
    return list(state["draft"]["own"].get("acts", []))


def _must_recommend(state: MacrsState, run: Run) -> bool:
    return is_list_due(state, run.options(Options).turns) or not run.allowed.any()


RESPONDERS = {"asking_responder": draft_question, "recommending_responder": draft_list, "chat_responder": draft_chat}


def _after_information(state: MacrsState) -> list[str]:
    """A list has failed if the user wants another, and not one like some item of it."""
    draft = state["draft"]
    has_failed = _acts(state)[-1:] == ["recommend"] and draft["listed"].keys().isdisjoint(draft["wishes"]["liked"])
    return ["strategy_reflection"] if has_failed else list(RESPONDERS)


def build() -> ConversationGraph:
    graph = turn_graph(MacrsState, first="information_reflection")
    graph.add_node("information_reflection", reflect_on_information)
    graph.add_node("strategy_reflection", reflect_on_strategy)
    graph.add_sequence([("planner", choose_act), ("phrase", introduce_list)])
    for name, responder in RESPONDERS.items():
        graph.add_node(name, responder).add_edge("strategy_reflection", name).add_edge(name, "planner")
    graph.add_conditional_edges("information_reflection", _after_information, ["strategy_reflection", *RESPONDERS])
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
