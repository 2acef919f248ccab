"""RAH: a personal assistant learns traits from its user's reactions, checks that they predict those reactions, and
then reacts to items on the user's behalf."""

from typing import Any

from typing_extensions import TypedDict

from ....core.text import clipped
from ....recsys.data.io.numbers import plain_text
from ...blocks.builder import AgentState, begin, finish
from ...blocks.candidates import Facts, about_user, ranked, titles, wishes
from ...blocks.experience_replay import Learning, LessonGraph, LessonState, begin_lesson, learned, versions
from ...blocks.reflection import add_retry, judged
from ...blocks.structured_output import ANY_PHRASES, ask, write
from ...nodes.prompts import describe_items
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

OPINIONS = (1, -1)
"""It learns from likes and dislikes."""
ATTEMPTS = 3
HISTORY = 10
LEAST_KEPT = 1 / 5
"""A merge that leaves less of a list than this is refused."""


class Options(Learning):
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
    (text,), known = describe_items(run.engine, [item], 200), learned(run, Options).of_items([item]).get(item)
    features = known or write(run, prompts.PERCEIVE, {"item": text}, "features")
    return {"perceived": f"{titles(run, [item])[0]}. {features}" if features else text, "of_item": features or None}


@step
def learn(state: TraitState, run: Run) -> Update:
    """Asked for dislikes that it has no sign of, a model makes some up; so only a comment can show both kinds."""
    truth = state["truth"]
    comment = clipped(plain_text(truth["review"]), 2 * run.limits.text)
    facts = {"item": state["perceived"], "reaction": _reaction(state), "comment": comment, "advice": state["faults"]}
    kinds: dict[str, Any] = dict.fromkeys(("likes", "dislikes") if comment else (), ANY_PHRASES)
    reply = ask(run, prompts.LEARN, facts, attempt=state["attempts"], **kinds | {f"{_reaction(state)}s": list})
    return {"traits": {"likes": [], "dislikes": [], **(reply or {})}}


@step
def act(state: TraitState, run: Run) -> Update:
    facts = {**_in_words(state["traits"]), "item": state["perceived"]}
    reply = ask(run, prompts.ACT, facts, reaction=("like", "dislike"))
    return {"predicted": reply["reaction"] if reply else None}


@step
def criticise(state: TraitState, run: Run) -> Update:
    if state["predicted"] == _reaction(state):
        return judged(state, run, None, ATTEMPTS)
    facts = {**_in_words(state["traits"]), "item": state["perceived"], "real_reaction": _reaction(state)}
    return judged(state, run, write(run, prompts.CRITIC, facts, "suggestion"), ATTEMPTS)


@step
def reflect(state: TraitState, run: Run) -> Update:
    old, new = state["of_user"], state["traits"]
    if not new["likes"] + new["dislikes"]:
        return {}
    if not old:
        return {"of_user": new}
    facts = {**_in_words(old), **{f"new_{name}": text for name, text in _in_words(new).items()}}
    kinds = [kind for kind, own in new.items() if own or old[kind]]
    merged = ask(run, prompts.REFLECT, facts, attempt=0, **dict.fromkeys(kinds, list))
    if merged and any(len(merged[kind]) < LEAST_KEPT * len(old[kind]) for kind in kinds):
        run.note("refused_merge", "The model's merge would have lost most of the profile, which was kept as it was.")
        return {}
    return {"of_user": old | (merged or {})}


@step
def assist(state: AgentState, run: Run) -> Update:
    """By the profile alone, where there is one."""
    profiles = versions(state, run, Options)
    facts = {**_in_words(profiles[-1]), **wishes(state)} if profiles else about_user(state, run, HISTORY)
    return {"slate": ranked(run, prompts.ASSIST, facts, state["slate"])}


def _reaction(state: TraitState) -> str:
    return "like" if state["truth"]["liked"] else "dislike"


def _in_words(traits: Traits) -> Facts:
    return {"likes": "; ".join(traits["likes"]), "dislikes": "; ".join(traits["dislikes"])}


def build_lesson() -> LessonGraph:
    graph = begin_lesson(TraitState, Options, "perceive")
    graph.add_sequence([("perceive", perceive), ("learn", learn), ("act", act), ("critic", criticise)])
    graph.add_node("reflect", reflect).set_finish_point("reflect")
    add_retry(graph, "critic", again="learn", then="reflect")
    return graph.compile(name="rah_lesson")


def build() -> RankingGraph:
    return finish(begin(AgentState, "assistant").add_node("assistant", assist), "rah", "assistant")


lesson = build_lesson()
graph = build()
