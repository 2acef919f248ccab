from dataclasses import replace

import pytest
from langchain_core.tools import tool

from recgraph.graphs import Memory, RecgraphError, catalog_tools, i2agent, iagent, register_tool
from recgraph.graphs.runtime import resources
from tests.scripted import get_codes, get_ids, parse_options, rank_by, script_model

FOUR = ["alien-1979", "casablanca-1942", "jaws-1975", "up-2009"]
ASK = {"request": "a courtroom story", "user": "7"}


def naming(*titles):
    """A reply that lists these titles' numbers, and 99 for a title that isn't offered."""

    def reply(prompt):
        numbers = {text.split(" (")[0]: number for number, text in parse_options(prompt).items()}
        return {"ranking": [numbers.get(title, 99) for title in titles], "reasons": []}

    return reply


@pytest.mark.parametrize(
    ("graph", "kinds"),
    [(iagent, ["parse", "order"]), (i2agent, ["choose", "revise", "parse", "extract", "order"])],
)
def test_the_calls_are_the_papers(context, graph, kinds):
    model, context = script_model(context)
    answer = graph.invoke(ASK, context=context)
    assert [kind for kind, _ in model.asked] == kinds
    assert (answer["usage"]["calls"], answer["usage"]["input_tokens"]) == (len(kinds), 10 * len(kinds))


@pytest.mark.parametrize("graph", [iagent, i2agent])
def test_they_say_that_they_need_a_model(context, graph):
    with pytest.raises(RecgraphError, match=r"needs a model.*shield"):
        graph.invoke(ASK, context=context)


def test_without_candidates_the_platforms_list_is_reranked(context):
    platform = catalog_tools(context)[-1].invoke({"history": ["Alien"], "k": 20})
    answer = iagent.invoke({"liked": ["Alien"], "k": 20}, context=script_model(context)[1])
    assert [item["title"] for item in answer["items"]] == sorted((f["title"] for f in platform), key="{} (".format)


def test_the_reranker_reads_knowledge_and_memory_and_its_explanations_are_kept(context):
    def explained(prompt):
        return rank_by(str)(prompt) | {
            "reasons": [{"option": n, "reason": t[:4]} for n, t in parse_options(prompt).items()]
        }

    parse = {"knowledge": "Trials and juries.", "tool": "search", "keywords": "great white shark"}
    model, context = script_model(context, parse=parse, order=explained)
    answer = iagent.invoke({"request": "a trial", "liked": ["Toy Story"], "candidates": FOUR[:2]}, context=context)
    assert all(part in model.prompts("order")[0] for part in ("Trials and juries.", "Jaws", "Toy Story", "a trial"))
    assert [item["reason"] for item in answer["items"]] == ["Alie", "Casa"]


def test_a_registered_tool_is_offered_and_called(context, monkeypatch):
    @tool
    def encyclopedia(topic: str) -> str:
        """Look a topic up."""
        return f"All about {topic}."

    monkeypatch.setitem(resources.knowledge_tools, "encyclopedia", None)  # so that it is removed afterwards
    register_tool(encyclopedia)
    model, context = script_model(context, parse={"knowledge": "", "tool": "encyclopedia", "keywords": "juries"})
    iagent.invoke(ASK, context=context)
    assert "encyclopedia: Look a topic up." in model.prompts("parse")[0]
    assert "All about juries." in model.prompts("order")[0]


def test_reflection_names_the_fault_and_stops_at_a_clean_list(context):
    replies = iter([naming("Up", "Up"), naming("Up", "Jaws", "Casablanca", "Alien")])
    model, context = script_model(context, order=lambda prompt: next(replies)(prompt))
    answer = iagent.invoke({"candidates": FOUR}, context=context)
    assert get_ids(answer) == FOUR[::-1]
    assert "duplicate" in model.prompts("order")[1] and "duplicate" not in model.prompts("order")[0]
    assert "invalid_list" in get_codes(answer) and "repaired_list" not in get_codes(answer)


def test_after_three_more_tries_the_list_is_repaired_and_that_is_said(context):
    model, context = script_model(context, order=naming("Jaws", "Jaws", "Zorblat", "Alien"))
    answer = iagent.invoke({"candidates": FOUR}, context=context)
    assert get_ids(answer) == [FOUR[2], FOUR[0], FOUR[1], FOUR[3]]
    assert len(model.prompts("order")) == 4
    assert get_codes(answer)[-4:] == ["invalid_list"] * 3 + ["repaired_list"]


def test_the_profile_is_stored_and_learns_only_from_new_feedback(context):
    model, context = script_model(context)
    memory = Memory("ann", context)
    memory.feedback("Jaws", True, "the score is unforgettable")
    for _ in range(2):
        i2agent.invoke(ASK | {"user": "ann"}, context=context)
    assert len(model.prompts("revise")) == 1
    assert "unforgettable" in model.prompts("revise")[0] and "unforgettable" not in model.prompts("choose")[0]
    assert memory.entries()[-1]["text"] == "Likes: slow dramas."
    assert "Likes: slow dramas." in model.prompts("extract")[1]
    assert "legal duels" in model.prompts("order")[1] and "likes dialogue" in model.prompts("order")[1]
    memory.feedback("Up", False)
    i2agent.invoke(ASK | {"user": "ann"}, context=context)
    assert "The user disliked: Up" in model.prompts("revise")[1] and "slow dramas" in model.prompts("revise")[1]
    assert memory.entries()[-1]["text"] == "Likes: slow dramas. Dislikes: noise."


def test_rounds_is_a_setting(context):
    model, context = script_model(context)
    i2agent.invoke(ASK, context=replace(context, profile_rounds=3))
    assert len(model.prompts("revise")) == 3


def test_a_corrected_profile_stands(context):
    model, context = script_model(context)
    Memory("7", context).correct_profile("I only pretend to like opera.")
    i2agent.invoke(ASK, context=context)
    assert model.prompts("revise") == []
    assert "pretend to like opera" in model.prompts("extract")[0]


def test_an_unusable_revision_stores_nothing(context):
    _, context = script_model(context, revise="")
    assert "unusable_reply" in get_codes(i2agent.invoke(ASK, context=context))
    assert Memory("7", context).entries() == []


def test_a_capable_models_detailed_profiles_reach_the_reranker_whole(context):
    likes = [f"theme {number}, {'for a reason that takes many words to give ' * 3}".strip() for number in range(12)]
    focus = {"interests": "legal duels " * 60 + "at dawn", "profile": "sharp dialogue " * 60 + "at dusk"}
    model, context = script_model(context, revise={"liked_kinds": likes, "disliked_kinds": []}, extract=focus)
    i2agent.invoke(ASK, context=context)
    (prompt,) = model.prompts("order")
    assert all(text in prompt for text in [*likes, *focus.values()])


def test_a_capable_models_knowledge_is_not_cut(context):
    knowledge = "Trials and juries. " * 50 + "Verdicts."
    model, context = script_model(context, parse={"knowledge": knowledge, "tool": "none", "keywords": ""})
    iagent.invoke(ASK, context=context)
    assert knowledge in model.prompts("order")[0]
