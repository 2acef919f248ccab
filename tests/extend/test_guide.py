"""The examples of the guide to extending do what it says. tests/docs runs its commands."""

from dataclasses import replace

import pytest

from recgraph.eval.benchmarks import registry as benchmarks
from recgraph.graphs import Chat, registry
from tests.docs.pages import read_blocks
from tests.evaluations import evaluate, get_mean, register_events, register_walkers
from tests.scripted import get_codes, get_ids, script_model

PLAIN, AGENT, TOOL, RANKER, BENCHMARK, CHAT = (
    code for language, code in read_blocks("docs/guides/extending.md") if language == "python"
)


@pytest.fixture(autouse=True)
def nothing_registered(monkeypatch):
    monkeypatch.setattr(registry, "_registered_methods", {})
    monkeypatch.setattr(benchmarks, "_registered", {})


def run_example(code):
    exec(code, names := {"__name__": "mine"})
    return names


def test_the_plain_method_lists_the_most_liked(demo):
    most_liked = demo.dataset.interactions.like_counts.argmax()
    assert get_ids(run_example(PLAIN)["result"])[0] == demo.catalog.ids[most_liked]


def test_the_critic_sends_the_list_back_as_often_as_the_option_allows(context):
    model, context = script_model(context, critic={"reason": "Too dark.", "verdict": "reject"})
    context = replace(context, options={"second_opinion.tries": 3})
    answer = run_example(AGENT)["graph"].invoke({"user": "7"}, context=context)
    assert ["Too dark." in prompt for prompt in model.prompts("order")] == [False, True, True]
    assert "attempt_limit" in get_codes(answer)


@pytest.mark.parametrize("checks_stock", [True, False])
def test_the_tool_drops_what_is_sold_out(context, monkeypatch, checks_stock):
    first = {"tool": "check_stock"} if checks_stock else {"tool": "search", "input": "a shark"}
    actions = iter([first, {"tool": "finish"}])
    _, context = script_model(context, step=lambda prompt: {"thought": "Next.", "action": next(actions)})
    monkeypatch.setenv("RECGRAPH_MODEL", context.model)
    assert ("jaws-1975" in get_ids(run_example(TOOL)["result"])) != checks_stock


def test_the_markov_chain_learns_what_follows_what():
    registry.register_method("markov", run_example(RANKER)["MarkovChain"])
    summary, _ = evaluate(register_walkers(100, items=20, steps=5), ["markov"])
    assert get_mean(summary, "markov", "hr@1") == 1


def test_the_benchmark_asks_for_each_users_rarest_item():
    run_example(BENCHMARK)
    events = [("ann", 1), ("ann", 2), ("bob", 3), ("bob", 1), ("cy", 1)]
    _, folder = evaluate(register_events(events), ["popular"], benchmark="rarest-item")
    assert {case.id: (case.history, case.targets) for case in folder.cases()} == {
        "ann": (["1"], ["2"]),
        "bob": (["1"], ["3"]),
    }


def test_the_chat_method_asks_for_a_year_once(context):
    run_example(CHAT)
    chat = Chat(context, method="plain_talk", k=2)
    assert [bool(chat.say(message)["question"]) for message in ("a comedy", "more")] == [True, False]
