"""An unknown cost reaches the summary from wherever a model is called."""

import pytest

from recgraph.eval import simulate
from recgraph.graphs import Context, method, register_method
from recgraph.llm.usage import describe_usage
from tests.eval.audits.audits import audited
from tests.evaluations import evaluate, register_walkers
from tests.model_server import answer

UNPRICED = "compatible:some-model"


@pytest.fixture
def unpriced_model(model_server):
    model_server.play(answer("I would rather not say."))
    return UNPRICED


def assert_every_call_is_unpriced(usage):
    assert usage["unpriced_calls"] == usage["calls"] > 0


def test_an_answers_usage_says_that_its_cost_is_unknown(unpriced_model):
    context = Context(data=register_walkers(4), model=unpriced_model, cache=False)
    usage = method("llmrank").invoke({"user": "u0"}, context=context)["usage"]
    assert_every_call_is_unpriced(usage)
    assert usage["cost_usd"] == 0 and describe_usage(usage).endswith("; cost unknown")


def test_an_audit_counts_unpriced_calls(unpriced_model):
    summary = audited("popular", unpriced_model, agents=2, rounds=1, generations=0)
    assert_every_call_is_unpriced(summary["results"]["base"]["usage"])


def test_a_simulation_counts_unpriced_calls(unpriced_model):
    config = {"simulator": "suber", "recommenders": ["popular"], "users": 1, "pages": 1}
    summary = simulate.invoke(config, context=Context(data="demo", model=unpriced_model))["summary"]
    assert_every_call_is_unpriced(summary["results"]["popular"]["usage"])


def test_a_method_that_states_calls_but_no_cost_is_not_free():
    register_method("uncosted", lambda inputs, context: {"items": ["1"], "usage": {"calls": 2}})
    summary, _ = evaluate(register_walkers(2), ["uncosted"])
    assert summary["results"]["uncosted"]["usage"].items() >= {"unpriced_calls": 4, "unmetered_calls": 4}.items()
