"""AgentCF's steps, which KGLA builds on: users and items are texts, and each rewrites the other's as they meet."""

from typing import Any, Literal

import numpy as np
from langgraph.graph import END

from ...recsys.retrieval.dense import cosines
from ..blocks.builder import AgentState, begin, finish
from ..blocks.candidates import Facts, about_user, described, ranked, titles, wishes
from ..blocks.experience_replay import Learning, LessonGraph, LessonState, begin_lesson, learned, versions
from ..blocks.reflection import add_retry, judged, unmet_items
from ..blocks.structured_output import ask, write
from ..nodes.prompts import describe_items
from ..runtime.run import Run, Update, step
from ..state import RankingGraph

HISTORY = 20
ROUNDS = 2
_METADATA = 80

NEWCOMER = "I enjoy many things."
CHOOSE = (
    """You are the user who describes themselves below. Of the two items, put first the one that you would choose."""
)
EXPLAIN = """You are the user who describes themselves below. Say in one short sentence why you chose as you did."""
REWRITE_USER = """You are a user who keeps a description of your own taste. You guessed which of two items you would \
choose, and now you learn the truth. If you were wrong, correct the description; if right, add what this shows. Name \
kinds and themes, not titles."""
REWRITE_ITEM = """You are an item that keeps a description of itself. This user chose you over another. Rewrite the \
description as a few features, so that it stays true, and says what such users like in you."""
RANK = """Order the items by how likely the user who describes themselves below is to want each one next."""


class Collaborative(Learning):
    recall: Literal["none", "retrieval", "history"] = "history"
    """What is ranked by besides the user's latest text: nothing, the earlier text that is nearest to the candidates,
    or their last likes."""


class PairState(LessonState):
    pair: list[str]
    """The item that the user had, and one that they never did."""
    texts: list[str]
    evidence: list[str]
    """Further facts about the pair."""
    choice: str
    explanation: str


class RecallState(AgentState):
    facts: Facts
    texts: list[str]
    evidence: list[str]


def build_lesson(kind: type[Collaborative], *evidence: tuple[str, Any]) -> LessonGraph:
    """`evidence` is any nodes that find more to say of the pair."""

    @step
    def draw_pair(state: PairState, run: Run) -> Update:
        pair = [state["item"], *unmet_items(state, run, state["item"], 1)]
        metadata = describe_items(run.engine, pair, run.limits.item_text or _METADATA)
        return {"pair": pair, "texts": _with_learned(run, kind, pair, metadata), "evidence": []}

    graph = begin_lesson(PairState, kind, "pair")
    graph.add_sequence(
        [("pair", draw_pair), *evidence, ("choice", choose), ("user_agent", rewrite_user), ("item_agent", rewrite_item)]
    )
    add_retry(graph, "item_agent", again="choice", then=END)
    return graph.compile(name=f"{kind.title}_lesson")


def build_ranker(kind: type[Collaborative], *evidence: tuple[str, Any]) -> RankingGraph:
    @step
    def recall_texts(state: RecallState, run: Run) -> Update:
        ids, mode, selves = state["slate"], run.options(kind).recall, versions(state, run, kind)
        texts = _with_learned(run, kind, ids, described(run, ids))
        facts: Facts = {"the_user": selves[-1] if selves else ""}
        if mode == "retrieval" and len(selves) > 1:
            vector = run.engine.encoder.vector
            likeness = cosines(np.array([vector(own) for own in selves[:-1]]), run.engine.vectors(run.engine.rows(ids)))
            facts["they_once_said"] = selves[likeness.mean(axis=1).argmax()]
        facts |= about_user(state, run, HISTORY) if mode == "history" or not selves else wishes(state)
        return {"facts": facts, "texts": texts, "evidence": []}

    graph = begin(RecallState, "learned")
    graph.add_sequence([("learned", recall_texts), *evidence, ("ranker", rank)])
    return finish(graph, kind.title, "ranker")


@step
def choose(state: PairState, run: Run) -> Update:
    """The true item is passed last, so that a reply that can't be read is never taken for a right choice."""
    pair, texts = state["pair"][::-1], state["texts"][::-1]
    facts = {"you": state["of_user"] or NEWCOMER, "evidence": state["evidence"]}
    choice = ranked(run, CHOOSE, facts, pair, texts=texts, attempt=state["attempts"])[0]
    if choice == state["item"]:
        return {"choice": choice, "explanation": ""}
    return {
        "choice": choice,
        "explanation": write(run, EXPLAIN, {**facts, "you_chose": texts[0], "over": texts[1]}, "reason"),
    }


@step
def rewrite_user(state: PairState, run: Run) -> Update:
    """After a wrong choice, and after one that was right the first time."""
    right = state["choice"] == state["item"]
    if right and state["attempts"]:
        return {}
    facts = {
        "your_description": state["of_user"] or NEWCOMER,
        "evidence": state["evidence"],
        "your_guess": "right" if right else f"wrong. You thought: {state['explanation']}",
        "you_passed_over": "".join(state["texts"][1:]),
        "you_really_chose": state["texts"][0],
    }
    kinds = _phrases(run, REWRITE_USER, facts, "liked_kinds")
    return {"of_user": f"I like {kinds}." if kinds else state["of_user"]}


@step
def rewrite_item(state: PairState, run: Run) -> Update:
    """Only the item that the user had keeps a new text. Through it, their taste reaches its other users."""
    own, *others = state["texts"]
    facts = {
        "the_user": state["of_user"] or NEWCOMER,
        "evidence": state["evidence"],
        "they_first_guessed_the_other_because": state["explanation"],
        "your_description": own,
    }
    verdict = judged(state, run, None if state["choice"] == state["item"] else state["explanation"], ROUNDS)
    if not (text := _phrases(run, REWRITE_ITEM, facts, "features")):
        return verdict
    return verdict | {"of_item": text, "texts": [f"{titles(run, [state['item']])[0]}. {text}", *others]}


@step
def rank(state: RecallState, run: Run) -> Update:
    facts = {**state["facts"], "evidence": state["evidence"]}
    return {"slate": ranked(run, RANK, facts, state["slate"], texts=state["texts"])}


def _phrases(run: Run, system: str, facts: Facts, what: str) -> str:
    """Asked for a sentence, a small model copies one from its prompt."""
    fields: dict[str, Any] = {what: list}
    return ", ".join((ask(run, system, facts, **fields) or {}).get(what, ()))


def _with_learned(run: Run, kind: type[Collaborative], ids: list[str], plain: list[str]) -> list[str]:
    known = learned(run, kind).of_items(ids)
    each = zip(ids, titles(run, ids), plain, strict=True)
    return [f"{title}. {known[item]}" if item in known else text for item, title, text in each]
