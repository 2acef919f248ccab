"""The agents on a model that orders by likelihood. A stand-in with known scores plays it."""

from dataclasses import replace
from uuid import uuid4

import pytest

from recgraph.graphs import Memory, i2agent, iagent, llmrank
from recgraph.graphs.runtime import resources
from recgraph.llm.backend import ModelReply
from tests.scripted import get_codes

CARTOONS = ["Toy Story", "Up", "Finding Nemo", "Ratatouille", "Frozen"]


class GenreScorer:
    """Any request is likeliest after a horror film, and any history is followed by an animation."""

    name = identity = "genres"
    is_small = True

    def __init__(self):
        self.scored = []

    def complete(self, call):
        return ModelReply()

    def score(self, prompt, options, query, baselines=()):
        self.scored.append((prompt, query, baselines))
        if query:
            return ModelReply(scores=[3.0 * ("Horror" in option) for option in options])
        return ModelReply(scores=[50.0 * ("Animation" in option) + ("Jaws" in option) for option in options])


@pytest.fixture
def scorer():
    return GenreScorer()


@pytest.fixture
def local(context, scorer, monkeypatch):
    monkeypatch.setattr(resources, "load_backend", lambda name, settings: scorer)
    monkeypatch.setattr(resources, "_backends", resources.LRUCache(1))
    return replace(context, model=f"local:stand-in/{uuid4().hex}")


def get_genres(answer):
    return [item["attributes"]["genres"] for item in answer["items"]]


@pytest.mark.parametrize("graph", [iagent, i2agent])
def test_an_instruction_outweighs_the_history(graph, local):
    answer = graph.invoke({"request": "something scary for tonight", "liked": CARTOONS, "k": 3}, context=local)
    assert all("Horror" in genres for genres in get_genres(answer))


def test_the_history_decides_between_items_that_fit_alike(local, scorer, monkeypatch):
    def score(prompt, options, query, baselines=()):
        return ModelReply(scores=[float(not query and "Jaws" in option) for option in options])

    monkeypatch.setattr(scorer, "score", score)
    ask = {"request": "something scary", "liked": CARTOONS, "candidates": ["alien-1979", "jaws-1975"]}
    assert iagent.invoke(ask, context=local)["items"][0]["id"] == "jaws-1975"


def test_with_no_request_the_history_decides(local):
    answer = iagent.invoke({"liked": CARTOONS, "k": 2}, context=local)
    assert all("Animation" in genres for genres in get_genres(answer))


def test_with_no_request_a_small_model_reads_only_a_profile_that_the_user_wrote(local, scorer, monkeypatch):
    monkeypatch.setattr(scorer, "complete", lambda call: ModelReply('{"liked_kinds": ["yodelling"]}'))
    memory = Memory("ann", local)
    memory.feedback("Jaws", True)
    i2agent.invoke({"user": "ann"}, context=local)
    assert memory.entries()[-1]["text"] == "Likes: yodelling."
    assert "yodelling" not in scorer.scored[-1][0].user
    memory.correct_profile("I like opera.")
    i2agent.invoke({"user": "ann"}, context=local)
    assert "I like opera." in scorer.scored[-1][0].user


@pytest.mark.parametrize("request_text", ["nothing scary", "a comedy, no horror", "fun but not too violent"])
def test_what_a_request_refuses_goes_last(request_text, local):
    ask = {"request": request_text, "candidates": ["alien-1979", "up-2009"]}
    assert iagent.invoke(ask, context=local)["items"][0]["id"] == "up-2009"


def test_a_refusal_that_no_column_can_check_is_noted(local):
    assert "not_checked" in get_codes(iagent.invoke({"request": "a film without sharks"}, context=local))


@pytest.mark.parametrize("graph", [iagent, llmrank])
def test_every_user_is_measured_against_the_same_baselines(graph, local, scorer):
    for liked in (CARTOONS, ["Alien"]):
        graph.invoke({"liked": liked}, context=local)
    (_, _, first), (_, _, second) = scorer.scored
    assert len(set(first)) == 2
    assert first == second


@pytest.mark.parametrize(("is_small", "count"), [(True, 8), (False, 12)])
def test_only_a_small_model_has_its_history_cut(is_small, count, local, scorer):
    scorer.is_small = is_small
    liked = [*CARTOONS, "Alien", "Jaws", "Casablanca", "Scream", "Halloween", "Get Out", "Soul"]
    iagent.invoke({"liked": liked}, context=local)
    ((prompt, _, _),) = scorer.scored
    assert prompt.user.count("\n- ") == count
