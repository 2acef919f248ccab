"""AgentCF's steps, which KGLA builds on: users and items are texts, and each rewrites the other's as they meet."""

from typing import Any, Literal

import numpy as np
from langgraph.graph import END

from ...recsys.retrieval.dense import cosine_similarity
from ..blocks.builder import AgentState, compile_method, start_agent_graph
from ..blocks.candidates import (
    PromptSections,
    describe_candidates,
    describe_request,
    describe_user,
    get_titles,
    rerank_with_llm,
)
from ..blocks.experience_replay import (
    LearningOptions,
    LessonGraph,
    LessonState,
    load_lesson_store,
    load_profile_versions,
    start_lesson_graph,
)
from ..blocks.reflection import add_retry_loop, record_attempt, sample_negative_items
from ..blocks.structured_output import generate_structured, generate_text
from ..nodes.prompts import describe_items
from ..roles import assign_roles
from ..runtime.run import Run, Update, step
from ..state import RankingGraph

MAX_HISTORY_ITEMS = 20
MAX_ROUNDS = 2
_METADATA = 80

DEFAULT_USER_PROFILE = "I enjoy many things."
CHOOSE_PROMPT = (
    """You are the user who describes themselves below. Of the two items, put first the one that you would choose."""
)
EXPLAIN_PROMPT = (
    """You are the user who describes themselves below. Say in one short sentence why you chose as you did."""
)
REWRITE_USER_PROMPT = """\
You are a user who keeps a description of your own taste. You guessed which of two items you would \
choose, and now you learn the truth. If you were wrong, correct the description; if right, add what this shows. Name \
kinds and themes, not titles."""
REWRITE_ITEM_PROMPT = """\
You are an item that keeps a description of itself. This user chose you over another. Rewrite the \
description as a few features, so that it stays true, and says what such users like in you."""
RANK_PROMPT = """Order the items by how likely the user who describes themselves below is to want each one next."""


class CollaborativeOptions(LearningOptions):
    recall: Literal["none", "retrieval", "history"] = "history"
    """What is ranked by besides the user's latest text: nothing, the earlier text that is nearest to the candidates,
    or their last likes."""


class PairLessonState(LessonState):
    pair: list[str]
    """The item that the user had, and one that they never did."""
    texts: list[str]
    evidence: list[str]
    """Further facts about the pair."""
    choice: str
    explanation: str


class CollaborativeRankState(AgentState):
    facts: PromptSections
    texts: list[str]
    evidence: list[str]


def build_lesson_graph(kind: type[CollaborativeOptions], *evidence: tuple[str, Any]) -> LessonGraph:
    """`evidence` is any nodes that find more to say of the pair."""

    @step
    def draw_pair(state: PairLessonState, run: Run) -> Update:
        pair = [state["item"], *sample_negative_items(state, run, state["item"], 1)]
        metadata = describe_items(run.engine, pair, run.limits.item_text or _METADATA)
        return {"pair": pair, "texts": _with_learned(run, kind, pair, metadata), "evidence": []}

    graph = start_lesson_graph(PairLessonState, kind, "pair")
    graph.add_sequence(
        [
            ("pair", draw_pair),
            *evidence,
            ("choice", choose_from_pair),
            ("user_agent", rewrite_user),
            ("item_agent", rewrite_item),
        ]
    )
    add_retry_loop(graph, "item_agent", again="choice", then=END)
    assign_roles(graph, profile=["user_agent", "item_agent"], memory=[name for name, _ in evidence], actor=["choice"])
    return graph.compile(name=f"{kind.title}_lesson")


def build_ranking_graph(kind: type[CollaborativeOptions], *evidence: tuple[str, Any]) -> RankingGraph:
    @step
    def recall_texts(state: CollaborativeRankState, run: Run) -> Update:
        ids, mode, selves = state["slate"], run.options(kind).recall, load_profile_versions(state, run, kind)
        texts = _with_learned(run, kind, ids, describe_candidates(run, ids))
        facts: PromptSections = {"the_user": selves[-1] if selves else ""}
        if mode == "retrieval" and len(selves) > 1:
            vector = run.engine.encoder.encode_one
            likeness = cosine_similarity(
                np.array([vector(own) for own in selves[:-1]]), run.engine.item_vectors(run.engine.rows(ids))
            )
            facts["they_once_said"] = selves[likeness.mean(axis=1).argmax()]
        facts |= (
            describe_user(state, run, MAX_HISTORY_ITEMS) if mode == "history" or not selves else describe_request(state)
        )
        return {"facts": facts, "texts": texts, "evidence": []}

    graph = start_agent_graph(CollaborativeRankState, "learned")
    graph.add_sequence([("learned", recall_texts), *evidence, ("ranker", rank_candidates)])
    assign_roles(graph, profile=["learned"], memory=[name for name, _ in evidence], actor=["ranker"])
    return compile_method(graph, kind.title, "ranker")


@step
def choose_from_pair(state: PairLessonState, run: Run) -> Update:
    """The true item is passed last, so that a reply that can't be read is never taken for a right choice."""
    pair, texts = state["pair"][::-1], state["texts"][::-1]
    facts = {"you": state["of_user"] or DEFAULT_USER_PROFILE, "evidence": state["evidence"]}
    choice = rerank_with_llm(run, CHOOSE_PROMPT, facts, pair, texts=texts, attempt=state["attempts"])[0]
    if choice == state["item"]:
        return {"choice": choice, "explanation": ""}
    return {
        "choice": choice,
        "explanation": generate_text(run, EXPLAIN_PROMPT, {**facts, "you_chose": texts[0], "over": texts[1]}, "reason"),
    }


@step
def rewrite_user(state: PairLessonState, run: Run) -> Update:
    """After a wrong choice, and after one that was right the first time."""
    right = state["choice"] == state["item"]
    if right and state["attempts"]:
        return {}
    facts = {
        "your_description": state["of_user"] or DEFAULT_USER_PROFILE,
        "evidence": state["evidence"],
        "your_guess": "right" if right else f"wrong. You thought: {state['explanation']}",
        "you_passed_over": "".join(state["texts"][1:]),
        "you_really_chose": state["texts"][0],
    }
    kinds = _phrases(run, REWRITE_USER_PROMPT, facts, "liked_kinds")
    return {"of_user": f"I like {kinds}." if kinds else state["of_user"]}


@step
def rewrite_item(state: PairLessonState, run: Run) -> Update:
    """Only the item that the user had keeps a new text. Through it, their taste reaches its other users."""
    own, *others = state["texts"]
    facts = {
        "the_user": state["of_user"] or DEFAULT_USER_PROFILE,
        "evidence": state["evidence"],
        "they_first_guessed_the_other_because": state["explanation"],
        "your_description": own,
    }
    verdict = record_attempt(state, run, None if state["choice"] == state["item"] else state["explanation"], MAX_ROUNDS)
    if not (text := _phrases(run, REWRITE_ITEM_PROMPT, facts, "features")):
        return verdict
    return verdict | {"of_item": text, "texts": [f"{get_titles(run, [state['item']])[0]}. {text}", *others]}


@step
def rank_candidates(state: CollaborativeRankState, run: Run) -> Update:
    facts = {**state["facts"], "evidence": state["evidence"]}
    return {"slate": rerank_with_llm(run, RANK_PROMPT, facts, state["slate"], texts=state["texts"])}


def _phrases(run: Run, system: str, facts: PromptSections, what: str) -> str:
    """Asked for a sentence, a small model copies one from its prompt."""
    fields: dict[str, Any] = {what: list}
    return ", ".join((generate_structured(run, system, facts, **fields) or {}).get(what, ()))


def _with_learned(run: Run, kind: type[CollaborativeOptions], ids: list[str], plain: list[str]) -> list[str]:
    known = load_lesson_store(run, kind).item_descriptions(ids)
    each = zip(ids, get_titles(run, ids), plain, strict=True)
    return [f"{title}. {known[item]}" if item in known else text for item, title, text in each]
