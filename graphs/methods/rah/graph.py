"""RAH: a personal assistant learns traits from its user's reactions, checks that they predict those reactions, and
then reacts to items on the user's behalf."""

from typing import Any

from typing_extensions import TypedDict

from ....core.text import truncate
from ....recsys.data.io.numbers import strip_markup
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import PromptSections, describe_request, describe_user, get_titles, rerank_with_llm
from ...blocks.experience_replay import (
    LearningOptions,
    LessonGraph,
    LessonState,
    load_lesson_store,
    load_profile_versions,
    start_lesson_graph,
)
from ...blocks.reflection import add_retry_loop, record_attempt
from ...blocks.structured_output import OPTIONAL_PHRASES, generate_structured, generate_text
from ...nodes.prompts import describe_items
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

OPINIONS = (1, -1)
"""It learns from likes and dislikes."""
MAX_ATTEMPTS = 3
MAX_HISTORY_ITEMS = 10
MIN_KEPT_SHARE = 1 / 5
"""A merge that leaves less of a list than this is refused."""


class Options(LearningOptions):
    title = "rah"


class Traits(TypedDict):
    likes: list[str]
    dislikes: list[str]


class TraitState(LessonState):
    perceived: str
    traits: Traits
    predicted: str | None


@step
def perceive(state: TraitState, run: Run) -> Update:
    """An item is described once, for all users."""
    item = state["item"]
    (text,), known = (
        describe_items(run.engine, [item], 200),
        load_lesson_store(run, Options).item_descriptions([item]).get(item),
    )
    features = known or generate_text(run, prompts.PERCEIVE, {"item": text}, "features")
    return {"perceived": f"{get_titles(run, [item])[0]}. {features}" if features else text, "of_item": features or None}


@step
def learn(state: TraitState, run: Run) -> Update:
    """Asked for dislikes that it has no sign of, a model makes some up; so only a comment can show both kinds."""
    truth = state["truth"]
    comment = truncate(strip_markup(truth["review"]), 2 * run.limits.text)
    facts = {"item": state["perceived"], "reaction": _reaction(state), "comment": comment, "advice": state["faults"]}
    kinds: dict[str, Any] = dict.fromkeys(("likes", "dislikes") if comment else (), OPTIONAL_PHRASES)
    reply = generate_structured(
        run, prompts.LEARN, facts, attempt=state["attempts"], **kinds | {f"{_reaction(state)}s": list}
    )
    return {"traits": {"likes": [], "dislikes": [], **(reply or {})}}


@step
def act(state: TraitState, run: Run) -> Update:
    facts = {**_in_words(state["traits"]), "item": state["perceived"]}
    reply = generate_structured(run, prompts.ACT, facts, reaction=("like", "dislike"))
    return {"predicted": reply["reaction"] if reply else None}


@step
def criticize(state: TraitState, run: Run) -> Update:
    if state["predicted"] == _reaction(state):
        return record_attempt(state, run, None, MAX_ATTEMPTS)
    facts = {**_in_words(state["traits"]), "item": state["perceived"], "real_reaction": _reaction(state)}
    return record_attempt(state, run, generate_text(run, prompts.CRITIC, facts, "suggestion"), MAX_ATTEMPTS)


@step
def reflect(state: TraitState, run: Run) -> Update:
    old, new = state["of_user"], state["traits"]
    if not new["likes"] + new["dislikes"]:
        return {}
    if not old:
        return {"of_user": new}
    facts = {**_in_words(old), **{f"new_{name}": text for name, text in _in_words(new).items()}}
    kinds = [kind for kind, own in new.items() if own or old[kind]]
    merged = generate_structured(run, prompts.REFLECT, facts, attempt=0, **dict.fromkeys(kinds, list))
    if merged and any(len(merged[kind]) < MIN_KEPT_SHARE * len(old[kind]) for kind in kinds):
        run.note("refused_merge", "The model's merge would have lost most of the profile, which was kept as it was.")
        return {}
    return {"of_user": old | (merged or {})}


@step
def rank_by_profile(state: AgentState, run: Run) -> Update:
    """By the profile alone, where there is one."""
    profiles = load_profile_versions(state, run, Options)
    facts = (
        {**_in_words(profiles[-1]), **describe_request(state)}
        if profiles
        else describe_user(state, run, MAX_HISTORY_ITEMS)
    )
    return {"slate": rerank_with_llm(run, prompts.ASSIST, facts, state["slate"])}


def _reaction(state: TraitState) -> str:
    return "like" if state["truth"]["liked"] else "dislike"


def _in_words(traits: Traits) -> PromptSections:
    return {"likes": "; ".join(traits["likes"]), "dislikes": "; ".join(traits["dislikes"])}


def build_lesson_graph() -> LessonGraph:
    graph = start_lesson_graph(TraitState, Options, "perceive")
    graph.add_sequence([("perceive", perceive), ("learn", learn), ("act", act), ("critic", criticize)])
    graph.add_node("reflect", reflect).set_finish_point("reflect")
    add_retry_loop(graph, "critic", again="learn", then="reflect")
    assign_roles(graph, profile=["learn", "reflect"], memory=["perceive"], planner=["critic"], actor=["act"])
    return graph.compile(name="rah_lesson")


def build() -> RankingGraph:
    graph = start_agent_graph(AgentState, "assistant")
    graph.add_node("assistant", rank_by_profile)
    assign_roles(graph, actor=["assistant"])
    return compile_method(graph, "rah", last="assistant")


lesson = build_lesson_graph()
graph = build()
