"""Loading is no part of a case's seconds. The clock here moves only when a test says that time passes."""

import threading
from functools import cache
from types import SimpleNamespace

import pytest

from recgraph.core.cache import LazyValues
from recgraph.eval import evaluation, simulate
from recgraph.extend import State, build_ranker_graph, compile_method, start_pipeline_graph, step
from recgraph.graphs import Context, register_method
from tests.evaluations import evaluate, register_function, register_walkers


@pytest.fixture
def spend(monkeypatch):
    """Return a function that lets so many seconds pass."""
    passed = []
    monkeypatch.setattr("recgraph.core.stopwatch.time", SimpleNamespace(perf_counter=lambda: sum(passed)))
    return passed.append


def seconds(folder):
    return [row["usage"]["seconds"] for row in folder.rows()]


def test_a_model_that_an_agent_sets_training_is_not_timed_even_in_its_only_case(spend, monkeypatch):
    monkeypatch.setattr("recgraph.recsys.rankers.registry.RankerRegistry._train", lambda *_, **__: spend(500))

    @step
    def rank(state, run):
        spend(2)
        return {"slate": run.engine.ids(run.engine.rank(run.ranker_history(), run.allowed, 3)[0])}

    register_method("agent", compile_method(start_pipeline_graph(State, ("actor", rank)), "agent", last="actor"))
    assert seconds(evaluate(register_walkers(1, items=31), ["agent"])[1]) == [2]


def test_an_index_that_a_later_case_first_needs_is_not_timed(spend):
    indexes = LazyValues()

    def rank(ask):
        if ask["user"] == "u2":
            indexes("dense", lambda: spend(500))
        spend(2)
        return []

    assert seconds(evaluate(register_walkers(3), [register_function(rank)])[1]) == [2, 2, 2]


def test_what_a_function_loads_itself_is_left_out_and_noted_with_no_extra_call(spend):
    asked = []
    load = cache(lambda: spend(500))
    name = register_function(lambda ask: load() or spend(int(ask["user"][1]) + 1) or asked.append(ask["user"]) or [])
    inputs = {"benchmark": "next-item", "methods": [name]}
    result = evaluation.invoke(inputs, context=Context(data=register_walkers(3), model="none"))
    assert asked == ["u0", "u1", "u2"]
    assert result["summary"]["results"][name]["usage"]["seconds"] == 2.5 + 2 + 3
    assert f"{name} took 498.5 s longer on its first call" in result["notes"][0]["message"]


def test_every_case_that_waited_for_the_loading_is_corrected(spend):
    loaded = threading.Barrier(3, action=lambda: spend(500), timeout=30)

    def rank(ask):
        if ask["user"] in ("u0", "u1", "u2"):
            loaded.wait()
        return []

    _, folder = evaluate(register_walkers(9), [register_function(rank)], concurrency=3)
    assert seconds(folder) == [0] * 9


def test_a_first_case_that_is_only_somewhat_slower_and_a_slow_later_one_keep_their_seconds(spend):
    name = register_function(lambda ask: spend({"u0": 9, "u1": 1, "u2": 1, "u3": 20}[ask["user"]]) or [])
    assert seconds(evaluate(register_walkers(4), [name])[1]) == [9, 1, 1, 20]


def test_fitting_a_ranker_is_not_timed(spend):
    class Ranker:
        def fit(self, interactions, items):
            spend(500)

        def score(self, history):
            return {"1": 1.0}

    register_method("fitted", build_ranker_graph("fitted", Ranker))
    assert max(seconds(evaluate(register_walkers(3), ["fitted"])[1])) < 100


def test_a_simulation_and_a_dialogue_leave_loading_out_too(spend, context):
    load = cache(lambda _: spend(500))
    register_method("box", lambda history, shown, k: load("box") or [])
    inputs = {"simulator": "suber", "recommenders": ["box"], "users": 2, "pages": 1}
    assert simulate.invoke(inputs, context=context)["summary"]["results"]["box"]["usage"]["seconds"] == 0
    name = register_function(lambda ask: load("talk") or [])
    assert seconds(evaluate("demo", [name], "dialogue", limit=2, turns=1)[1]) == [0, 0]
