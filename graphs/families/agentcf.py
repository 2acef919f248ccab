"""AgentCF's steps, which KGLA builds on. Users and items are described by texts, which each interaction rewrites."""

from typing import Any, Literal

import numpy as np
from langgraph.graph import END

from ...recsys.retrieval.dense import cosine_similarity
from ...tools.item_text import describe_items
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
from ..blocks.structured_output import OPTIONAL_PHRASES, generate_structured, generate_text
from ..roles import assign_roles
from ..runtime.run import Run, Update, step
from ..state import RankingGraph

MAX_HISTORY_ITEMS = 20
MAX_ROUNDS = 2
_DEFAULT_ITEM_TEXT_LENGTH = 80
"""The characters that describe an item in a lesson when the limits allow only titles."""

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
DISLIKES_PROMPT = """Keep what you dislike as well, as far as your choices show it."""
REWRITE_ITEM_PROMPT = """\
You are an item that keeps a description of itself. This user chose you over another. Rewrite the \
description as a few features, so that it stays true, and says what such users like in you."""
RANK_PROMPT = """Order the items by how likely the user who describes themselves below is to want each one next."""


class CollaborativeOptions(LearningOptions):
    """The options of AgentCF and KGLA."""

    recall: Literal["none", "retrieval", "history"] = "history"
    """What the ranking prompt holds besides the user's latest profile: nothing, the earlier profile that is most
    similar to the candidates, or the user's last likes."""


class PairLessonState(LessonState):
    pair: list[str]
    """The positive item, and then a sampled negative if there is one."""
    texts: list[str]
    """The descriptions of the pair, in the same order."""
    evidence: list[str]
    """Further facts about the pair."""
    choice: str
    """The id that the user agent chose."""
    explanation: str
    """The user agent's reason. A small model gives one only for a wrong choice."""


class CollaborativeRankState(AgentState):
    facts: PromptSections
    """The prompt sections about the user."""
    texts: list[str]
    """The descriptions of the slate's items."""
    evidence: list[str]
    """Further facts about the slate's items."""


def build_lesson_graph(options_class: type[CollaborativeOptions], *evidence_nodes: tuple[str, Any]) -> LessonGraph:
    """Build the lesson graph. The `evidence_nodes`, each a name and a step, add further facts about the pair."""

    @step
    def draw_pair(state: PairLessonState, run: Run) -> Update:
        pair = [state["item"], *sample_negative_items(state, run, state["item"], 1)]
        catalog_texts = describe_items(run.engine, pair, run.limits.item_text or _DEFAULT_ITEM_TEXT_LENGTH)
        texts = _load_item_texts(run, options_class, pair, catalog_texts)
        return {"pair": pair, "texts": texts, "evidence": []}

    graph = start_lesson_graph(PairLessonState, options_class, "pair")
    graph.add_sequence(
        [
            ("pair", draw_pair),
            *evidence_nodes,
            ("choice", choose_from_pair),
            ("user_agent", rewrite_user),
            ("item_agent", rewrite_item),
        ]
    )
    add_retry_loop(graph, "item_agent", again="choice", then=END)
    evidence_names = [name for name, _ in evidence_nodes]
    assign_roles(graph, profile=["user_agent", "item_agent"], memory=evidence_names, actor=["choice"])
    return graph.compile(name=f"{options_class.title}_lesson")


def build_ranking_graph(options_class: type[CollaborativeOptions], *evidence_nodes: tuple[str, Any]) -> RankingGraph:
    """Build the ranking graph. The `evidence_nodes`, each a name and a step, add further facts about the candidates."""

    @step
    def recall_texts(state: CollaborativeRankState, run: Run) -> Update:
        ids = state["slate"]
        recall = run.options(options_class).recall
        profiles = load_profile_versions(state, run, options_class)
        texts = _load_item_texts(run, options_class, ids, describe_candidates(run, ids))
        sections: PromptSections = {"the_user": profiles[-1] if profiles else ""}
        if recall == "retrieval" and len(profiles) > 1:
            profile_vectors = np.array([run.engine.encoder.encode_one(profile) for profile in profiles[:-1]])
            similarity = cosine_similarity(profile_vectors, run.engine.item_vectors(run.engine.rows(ids)))
            sections["they_once_said"] = profiles[similarity.mean(axis=1).argmax()]
        if recall == "history" or not profiles:
            sections |= describe_user(state, run, MAX_HISTORY_ITEMS)
        else:
            sections |= describe_request(state)
        return {"facts": sections, "texts": texts, "evidence": []}

    graph = start_agent_graph(CollaborativeRankState, "learned")
    graph.add_sequence([("learned", recall_texts), *evidence_nodes, ("ranker", rank_candidates)])
    evidence_names = [name for name, _ in evidence_nodes]
    assign_roles(graph, profile=["learned"], memory=evidence_names, actor=["ranker"])
    return compile_method(graph, options_class.title, last="ranker")


@step
def choose_from_pair(state: PairLessonState, run: Run) -> Update:
    """Have the user agent choose one of the pair, and explain why. A small model explains only a wrong choice."""
    # The positive item is passed last, so that an unreadable reply is never taken for a right choice.
    pair = state["pair"][::-1]
    texts = state["texts"][::-1]
    sections = {"you": state["of_user"] or DEFAULT_USER_PROFILE, "evidence": state["evidence"]}
    choice = rerank_with_llm(run, CHOOSE_PROMPT, sections, pair, texts=texts, attempt=state["attempts"])[0]
    if len(pair) == 1 or (choice == state["item"] and run.model.is_small):
        return {"choice": choice, "explanation": ""}
    chosen = pair.index(choice)
    sections |= {"you_chose": texts[chosen], "over": texts[1 - chosen]}
    return {"choice": choice, "explanation": generate_text(run, EXPLAIN_PROMPT, sections, "reason")}


@step
def rewrite_user(state: PairLessonState, run: Run) -> Update:
    """Revise the user's profile after a wrong choice, or after one that was right at the first attempt."""
    is_right = state["choice"] == state["item"]
    if is_right and state["attempts"]:
        return {}
    guess = "right" if is_right else "wrong"
    if state["explanation"]:
        guess += f". You thought: {state['explanation']}"
    sections = {
        "your_description": state["of_user"] or DEFAULT_USER_PROFILE,
        "evidence": state["evidence"],
        "your_guess": guess,
        "you_passed_over": "".join(state["texts"][1:]),
        "you_really_chose": state["texts"][0],
    }
    return {"of_user": _write_self_description(run, sections) or state["of_user"]}


@step
def rewrite_item(state: PairLessonState, run: Run) -> Update:
    """Revise the positive item's description, through which this user's taste reaches the item's other users."""
    positive_text, *negative_texts = state["texts"]
    is_right = state["choice"] == state["item"]
    reason_heading = "they_chose_you_because" if is_right else "they_first_guessed_the_other_because"
    sections = {
        "the_user": state["of_user"] or DEFAULT_USER_PROFILE,
        "evidence": state["evidence"],
        reason_heading: state["explanation"],
        "your_description": positive_text,
    }
    fault = None if is_right else state["explanation"]
    update = record_attempt(state, run, fault, MAX_ROUNDS)
    features = _generate_phrases(run, REWRITE_ITEM_PROMPT, sections, "features")
    if not features:
        return update
    title = get_titles(run, [state["item"]])[0]
    return update | {"of_item": features, "texts": [f"{title}. {features}", *negative_texts]}


@step
def rank_candidates(state: CollaborativeRankState, run: Run) -> Update:
    """Have the model order the candidates by the learned texts."""
    sections = {**state["facts"], "evidence": state["evidence"]}
    return {"slate": rerank_with_llm(run, RANK_PROMPT, sections, state["slate"], texts=state["texts"])}


def _write_self_description(run: Run, sections: PromptSections) -> str:
    """Return the user's new text, or an empty one if the reply was unusable.

    A small model is asked only for likes: asked for dislikes, it makes some up.
    """
    if run.model.is_small:
        liked_kinds = _generate_phrases(run, REWRITE_USER_PROMPT, sections, "liked_kinds")
        return f"I like {liked_kinds}." if liked_kinds else ""
    system = f"{REWRITE_USER_PROMPT} {DISLIKES_PROMPT}"
    reply = generate_structured(run, system, sections, liked_kinds=list, disliked_kinds=OPTIONAL_PHRASES)
    if not reply:
        return ""
    phrases_by_opening = {"I like": reply["liked_kinds"], "I dislike": reply["disliked_kinds"]}
    return " ".join(f"{opening} {', '.join(phrases)}." for opening, phrases in phrases_by_opening.items() if phrases)


def _generate_phrases(run: Run, system: str, sections: PromptSections, field_name: str) -> str:
    """Ask for a few phrases, and join them. Asked for a sentence, a small model copies one from its prompt."""
    fields: dict[str, Any] = {field_name: list}
    reply = generate_structured(run, system, sections, **fields)
    return ", ".join(reply[field_name]) if reply else ""


def _load_item_texts(
    run: Run, options_class: type[CollaborativeOptions], ids: list[str], catalog_texts: list[str]
) -> list[str]:
    """Return each item's title and learned description, or its text from the catalogue if it has none."""
    learned = load_lesson_store(run, options_class).item_descriptions(ids)
    texts = []
    for item, title, catalog_text in zip(ids, get_titles(run, ids), catalog_texts, strict=True):
        texts.append(f"{title}. {learned[item]}" if item in learned else catalog_text)
    return texts
