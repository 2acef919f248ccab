"""A method whose own code raises."""

import json
import re
from pathlib import Path

import pytest

from recgraph.eval import audit, evaluation, simulate
from recgraph.graphs import Context, ModelError, RecgraphError, register_method
from tests.evaluations import evaluate, register_function, register_walkers
from tests.model_server import failure


def read_traceback(message):
    return Path(re.search(r"The traceback is in (\S+)\.(?: |$)", str(message))[1]).read_text()


def look_up_weights(*_, **__):
    return {}["weights"]


def test_a_method_that_always_raises_stops_the_run_which_goes_on_once_it_is_mended():
    asked = []
    data = register_walkers(30)
    sound = register_function(lambda ask: asked.append(ask["user"]) or [])
    broken = register_function(look_up_weights)
    with pytest.raises(RecgraphError, match=f"{broken} raised an error in 10 cases in a row.*KeyError") as stop:
        evaluate(data, ["popular", sound, broken])
    assert len(asked) == 10
    traceback = read_traceback(stop.value)
    assert traceback.count("Traceback") == 1
    assert 'in look_up_weights\n    return {}["weights"]' in traceback

    register_method(broken, lambda ask, context: {"items": []})
    summary, folder = evaluate(data, ["popular", sound, broken])
    assert [(result["cases"], result["failures"]) for result in summary["results"].values()] == [(30, 0)] * 3
    assert len(asked) == len(set(asked)) == 30
    assert not (folder.path / "traceback.txt").exists()


def test_cases_side_by_side_stop_early_too():
    calls = []
    with pytest.raises(RecgraphError, match="in a row"):
        evaluate(register_walkers(60), [register_function(lambda ask: calls.append(1) or 1 / 0)], concurrency=4)
    assert len(calls) < 10 + 4


def test_a_method_with_gaps_finishes_and_its_traceback_is_noted():
    name = register_function(lambda ask: [] if ask["user"] in ("u0", "u29") else look_up_weights())
    inputs = {"benchmark": "next-item", "methods": [name]}
    result = evaluation.invoke(inputs, context=Context(data=register_walkers(30), model="none"))
    assert result["summary"]["results"][name]["failures"] == 28
    assert read_traceback(result["notes"][-1]["message"]).startswith(f"{name}, on the case u28:\nTraceback")


def test_a_resumed_run_gets_past_the_cases_that_stopped_it(tmp_path):
    data = register_walkers(20)
    name = register_function(lambda ask: [] if int(ask["user"][1:]) >= 15 else look_up_weights())
    with pytest.raises(RecgraphError):
        evaluate(data, [name], out=tmp_path)
    assert evaluate(data, [name], out=tmp_path)[0]["results"][name]["failures"] == 15
    assert json.loads((tmp_path / "summary.json").read_text())["protocol"]["complete"]


def test_a_providers_error_leaves_no_traceback_since_it_may_quote_a_key(model_server, tmp_path):
    model_server.play(failure(402, "no balance"))
    with pytest.raises(ModelError):
        evaluate(register_walkers(1), ["iagent"], model="openai:gpt-4o-mini", negatives=4, out=tmp_path)
    assert not (tmp_path / "traceback.txt").exists()


class BrokenGraph:
    invoke = staticmethod(look_up_weights)


@pytest.mark.parametrize("recommender", [look_up_weights, BrokenGraph()], ids=["function", "graph"])
@pytest.mark.parametrize("graph", [simulate, audit], ids=lambda graph: graph.name)
def test_simulations_and_audits_stop_and_save_the_traceback_too(graph, recommender, context, tmp_path):
    register_method("broken", recommender)
    inputs = {"simulator": "suber", "recommenders": ["broken"], "users": 12}
    if graph is audit:
        inputs = {"recommender": "broken", "target": ["genres=Comedy"], "agents": 4}
    with pytest.raises(RecgraphError, match="KeyError") as stop:
        graph.invoke(inputs | {"out": tmp_path}, context=context)
    assert "in look_up_weights" in read_traceback(stop.value)
