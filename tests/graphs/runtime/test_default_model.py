"""With no model named, only what can't run without one loads the default. A named model is always used."""

import subprocess
import sys
from dataclasses import replace

import pytest

from recgraph.eval import audit, evaluation, recommend_many, simulate
from recgraph.graphs import Chat, RecgraphError, method
from recgraph.graphs.runtime import resources
from recgraph.graphs.runtime.resources import Resources
from recgraph.recsys.sasrec.settings import SasRecSettings
from recgraph.recsys.sequential.train import train
from recgraph.serve.deployment import Deployment
from tests.scripted import script_model
from tests.tiny import write_cycle_data

REQUEST = "a spy who wants out"


@pytest.fixture
def default(context, monkeypatch):
    """The name of a scripted model that is the default."""
    name = script_model(context)[1].model
    monkeypatch.setattr(resources, "default_model", lambda: name)
    return name


@pytest.fixture
def unnamed(context, default):
    return replace(context, model=None)


@pytest.fixture
def loads(monkeypatch):
    """The names of the chat models that are loaded."""
    names, load = set(), Resources.model
    monkeypatch.setattr(
        Resources,
        "model",
        lambda self, *args, **options: names.add(self.required_model_name) or load(self, *args, **options),
    )
    return names


@pytest.mark.parametrize(("name", "needs_one"), [("shield", False), ("search", False), ("iagent", True)])
def test_a_ranking_method(unnamed, default, name, needs_one):
    def count_calls(context):
        return method(name).invoke({"request": REQUEST}, context=context)["usage"]["calls"]

    assert bool(count_calls(unnamed)) == needs_one
    assert count_calls(replace(unnamed, model=default))


def test_a_model_in_the_settings_counts_as_named(unnamed, default, monkeypatch):
    monkeypatch.setenv("RECGRAPH_MODEL", default)
    assert method("shield").invoke({"request": REQUEST}, context=unnamed)["usage"]["calls"]


@pytest.mark.parametrize("name", ["shield", "core", "autoconcierge", "macrs", "interecagent"])
def test_a_chat(unnamed, loads, name):
    chat = Chat(unnamed, method=name)
    chat.prepare(models=True)
    chat.say(REQUEST)
    assert bool(loads) == (name in ("macrs", "interecagent"))


def test_an_evaluation_gives_the_default_only_to_the_method_that_needs_it(unnamed, default, tmp_path):
    cases = tmp_path / "cases.jsonl"
    cases.write_text(f'{{"request": "{REQUEST}", "target": "jaws-1975"}}\n')
    config = {"benchmark": "requests", "methods": ["shield", "iagent"], "cases": cases, "out": tmp_path / "run"}
    results = evaluation.invoke(config, context=unnamed)["summary"]["results"]
    assert {name: result["model"] for name, result in results.items()} == {"shield": "none", "iagent": default}
    assert [bool(result["usage"]["calls"]) for result in results.values()] == [False, True]
    with pytest.raises(RecgraphError, match="but none for shield"):
        evaluation.invoke(config, context=replace(unnamed, model=default))


def test_a_simulation_gives_it_only_to_the_recommender_that_needs_it(unnamed, default):
    config = {"simulator": "agent4rec", "recommenders": ["shield", "llmrank"], "users": 2, "pages": 1}
    summary = simulate.invoke(config, context=unnamed)["summary"]
    assert summary["protocol"]["user_model"] == "none"
    assert [bool(result["usage"]["calls"]) for result in summary["results"].values()] == [False, True]


def test_an_audit_and_a_batch_load_none(unnamed, loads, tmp_path):
    config = {"recommender": "shield", "target": ["genres=Horror"], "agents": 4, "generations": 1, "rounds": 1}
    audit.invoke(config, context=unnamed)
    (requests := tmp_path / "requests.csv").write_text(f"request\n{REQUEST}\n")
    assert recommend_many(requests, tmp_path / "answers.jsonl", context=unnamed)["answered"] == 1
    assert not loads


@pytest.mark.parametrize("name", ["shield", "iagent"])
def test_a_server_still_offers_the_default_by_name(unnamed, default, loads, name):
    deployment = Deployment(unnamed, methods=[name])
    deployment.warm_up(print)
    assert bool(loads) == (name == "iagent")
    assert list(deployment.models) == ["auto", default]
    assert [deployment.build_context(model=choice).model for choice in (None, default)] == [None, default]


def test_a_request_imports_neither_torch_nor_transformers_even_with_sasrec(context, tmp_path):
    data = write_cycle_data(tmp_path / "data")
    engine = Resources(replace(context, data=data)).engine
    train(engine.dataset, engine.rankers.sasrec_path, SasRecSettings(width=16, blocks=1, epochs=20, length=8))
    program = f"""
import sys
from recgraph.cli.app import app
app(["recommend", {REQUEST!r}, "--liked", "i3", "--data", {data!r}], standalone_mode=False)
app(["recommend", "--liked", "i3", "--data", {data!r}, "--method", "sasrec", "-k", "1"], standalone_mode=False)
assert not {{"torch", "transformers"}} & sys.modules.keys()
"""
    result = subprocess.run([sys.executable, "-P", "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "[i4]" in result.stdout.splitlines()[-2]
