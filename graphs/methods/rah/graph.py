"""RAH: a personal assistant learns traits from its user's reactions, checks that they predict those reactions, and
then reacts to items on the user's behalf."""

from typing import Any

from typing_extensions import TypedDict

from ....core.markup import strip_markup
from ....core.text import truncate
from ....tools.item_text import describe_items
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
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

OPINIONS = (1, -1)
"""The opinions that training replays: likes and dislikes."""
MAX_ATTEMPTS = 3
MAX_HISTORY_ITEMS = 10
MIN_KEPT_SHARE = 1 / 5
"""A merge is refused if it shrinks the profile's likes or dislikes to less than this share."""
_ITEM_TEXT_LENGTH = 200


class Options(LearningOptions):
    title = "rah"


class Traits(TypedDict):
    likes: list[str]
    dislikes: list[str]


class TraitState(LessonState):
    perceived: str
    """The description of the lesson's item."""
    traits: Traits
    """The traits learned from this one reaction."""
    predicted: str | None
    """`like` or `dislike`, as predicted from `traits`. None if the reply was unusable."""


@step
def perceive(state: TraitState, run: Run) -> Update:
    """Have the model describe the item's features, unless an earlier lesson, of any user, has done so."""
    item = state["item"]
    (catalog_text,) = describe_items(run.engine, [item], _ITEM_TEXT_LENGTH)
    features = load_lesson_store(run, Options).item_descriptions([item]).get(item)
    if not features:
        features = generate_text(run, prompts.PERCEIVE, {"item": catalog_text}, "features")
    if not features:
        return {"perceived": catalog_text, "of_item": None}
    title = get_titles(run, [item])[0]
    return {"perceived": f"{title}. {features}", "of_item": features}


@step
def learn(state: TraitState, run: Run) -> Update:
    """Have the model name the traits that the user's reaction shows."""
    reaction = _get_reaction(state)
    comment = truncate(strip_markup(state["truth"]["review"]), 2 * run.limits.text)
    sections = {"item": state["perceived"], "reaction": reaction, "comment": comment, "advice": state["faults"]}
    # Asked for traits that it has no sign of, a model makes some up. So only a comment can give both kinds.
    fields: dict[str, Any] = {}
    if comment:
        fields = {"likes": OPTIONAL_PHRASES, "dislikes": OPTIONAL_PHRASES}
    fields[f"{reaction}s"] = list
    reply = generate_structured(run, prompts.LEARN, sections, attempt=state["attempts"], **fields)
    return {"traits": {"likes": [], "dislikes": [], **(reply or {})}}


@step
def act(state: TraitState, run: Run) -> Update:
    """Have the model predict the user's reaction from the new traits alone."""
    sections = {**_describe_traits(state["traits"]), "item": state["perceived"]}
    reply = generate_structured(run, prompts.ACT, sections, reaction=("like", "dislike"))
    return {"predicted": reply["reaction"] if reply else None}


@step
def criticize(state: TraitState, run: Run) -> Update:
    """If the prediction was wrong, have the critic suggest how to correct the traits."""
    reaction = _get_reaction(state)
    suggestion = None
    if state["predicted"] != reaction:
        sections = {**_describe_traits(state["traits"]), "item": state["perceived"], "real_reaction": reaction}
        suggestion = generate_text(run, prompts.CRITIC, sections, "suggestion")
    return record_attempt(state, run, suggestion, MAX_ATTEMPTS)


@step
def reflect(state: TraitState, run: Run) -> Update:
    """Have the model merge the new traits into the user's profile."""
    profile = state["of_user"]
    traits = state["traits"]
    if not traits["likes"] and not traits["dislikes"]:
        return {}
    if not profile:
        return {"of_user": traits}
    sections = _describe_traits(profile)
    sections |= {f"new_{name}": text for name, text in _describe_traits(traits).items()}
    fields = {name: list for name, phrases in traits.items() if phrases or profile[name]}
    merged = generate_structured(run, prompts.REFLECT, sections, attempt=0, **fields)
    if merged and any(len(merged[name]) < MIN_KEPT_SHARE * len(profile[name]) for name in fields):
        run.note("refused_merge", "The model's merge would have lost most of the profile, which was kept as it was.")
        return {}
    return {"of_user": profile | (merged or {})}


@step
def rank_by_profile(state: AgentState, run: Run) -> Update:
    """Have the model order the candidates by the learned profile, or by the history if there is none."""
    profiles = load_profile_versions(state, run, Options)
    if profiles:
        sections = {**_describe_traits(profiles[-1]), **describe_request(state)}
    else:
        sections = describe_user(state, run, MAX_HISTORY_ITEMS)
    return {"slate": rerank_with_llm(run, prompts.ASSIST, sections, state["slate"])}


def _get_reaction(state: TraitState) -> str:
    return "like" if state["truth"]["liked"] else "dislike"


def _describe_traits(traits: Traits) -> PromptSections:
    return {"likes": "; ".join(traits["likes"]), "dislikes": "; ".join(traits["dislikes"])}


def build_lesson_graph() -> LessonGraph:
    """Build the graph that learns from one interaction."""
    graph = start_lesson_graph(TraitState, Options, "perceive")
    graph.add_sequence([("perceive", perceive), ("learn", learn), ("act", act), ("critic", criticize)])
    add_retry_loop(graph, "critic", again="learn", then="reflect")
    graph.add_node("reflect", reflect)
    graph.set_finish_point("reflect")
    assign_roles(graph, profile=["learn", "reflect"], memory=["perceive"], planner=["critic"], actor=["act"])
    return graph.compile(name="rah_lesson")


def build() -> RankingGraph:
    """Build RAH's ranking graph."""
    graph = start_agent_graph(AgentState, "assistant")
    graph.add_node("assistant", rank_by_profile)
    assign_roles(graph, actor=["assistant"])
    return compile_method(graph, "rah", last="assistant")


lesson = build_lesson_graph()
graph = build()
