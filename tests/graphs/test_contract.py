"""What every ranking method promises."""

import asyncio
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.store.memory import InMemoryStore

from recgraph import graphs
from recgraph.eval.execution.trained_baselines import ensure_baseline_trained
from recgraph.graphs import Memory, ModelError, RecgraphError
from recgraph.graphs.papers import RANKING_PAPERS
from recgraph.graphs.registry import GRAPHS, LLM_AGENTS, RANKING_METHODS, TRAINABLE_AGENTS
from tests.conftest import HEADPHONES
from tests.model_server import failure
from tests.scripted import KINDS, SENSIBLE, fill_schema, get_codes, get_ids, script_model, use_small_model

ASK = {"request": "a tense courtroom story", "user": "7", "k": 5}
ORDERED_BY_TOOLS = ("interecagent", "hybrid_macrs")
agents = pytest.mark.parametrize("graph", LLM_AGENTS, indirect=True)


@pytest.fixture(params=RANKING_METHODS)
def graph(request):
    return getattr(graphs, request.param)


@pytest.fixture
def modelled(context, graph, request, one_epoch):
    """sasrec and narm are trained in a copy of the demo, with a seed that gives no other test that copy."""
    if graph.name == "igd":
        return replace(context, igd={"tuned": request.getfixturevalue("tuned_for_demo")})
    return ensure_baseline_trained(graph.name, replace(script_model(context)[1], data="demo"), 1234)


def test_ten_of_fifty_are_distinct_known_and_in_descending_order(graph, modelled, demo):
    fifty = demo.catalog.ids[:50]
    answer = graph.invoke({"request": "a chase", "candidates": fifty}, context=modelled)
    scores = [item["score"] for item in answer["items"]]
    assert len(set(get_ids(answer)) & set(fifty)) == len(scores) == 10
    assert scores == sorted(scores, reverse=True)
    assert all(item["reason"] for item in answer["items"])
    assert json.loads(json.dumps(answer, allow_nan=False)) == answer
    extra_keys = {"parts", "answer"} if graph.name == "search" else set()
    assert set(answer) == {"items", "constraints", "notes", "usage", "total", "facets", "request_id", *extra_keys}
    assert set(answer["items"][0]) == {"id", "title", "score", "reason", "attributes"}
    usage = answer["usage"]
    assert usage.pop("unpriced_calls", 0) == usage["calls"]  # a scripted model has no price
    assert set(usage) == {"calls", "input_tokens", "output_tokens", "cost_usd", "seconds"}


def test_every_input_is_optional(graph, modelled):
    assert len(graph.invoke({}, context=modelled)["items"]) == 10


@pytest.mark.parametrize("graph", [*RANKING_PAPERS, "search"], indirect=True)
@pytest.mark.parametrize("data", [HEADPHONES, "none"])
def test_it_needs_no_films_no_interactions_and_no_catalogue(graph, context, data):
    listed = [{"title": title} for title in ("Green tea", "Black tea", "Cocoa")] if data == "none" else None
    ask = {"request": "something light", "liked": ["Oolong"], "candidates": listed, "k": 3}
    answer = graph.invoke(ask, context=replace(script_model(context)[1], data=data))
    assert len(set(get_ids(answer))) == 3 and answer["usage"]["calls"]


def test_filters_rules_dislikes_and_seen_items_hold(graph, modelled, demo):
    memory = Memory("7", modelled)
    memory.add("never show me crime")
    first = graph.invoke(ASK, context=modelled)
    memory.feedback(get_ids(first)[0], liked=False)
    old = [{"field": "year", "op": "below", "value": 2000}]
    ask = ASK | {"filters": old, "exclude": get_ids(first)[1:2], "liked": get_ids(first)[2:3], "k": 400}
    answer = graph.invoke(ask, context=modelled)
    barred = {*get_ids(first)[:3], *demo.ids(demo.dataset.interactions.history("7").rows)}
    items = map(demo.item, range(len(demo)))
    fit = {item.id for item in items if item.attributes["year"] < 2000 and "Crime" not in item.attributes["genres"]}
    assert sorted(get_ids(answer)) == sorted(fit - barred)
    assert "too_few" in get_codes(answer)


def test_invoke_ainvoke_batch_and_stream_agree(graph, modelled):
    graph.invoke(ASK, context=modelled)
    expected = graph.invoke(ASK, context=modelled)["items"]
    assert asyncio.run(graph.ainvoke(ASK, context=modelled))["items"] == expected
    assert [answer["items"] for answer in graph.batch([ASK] * 3, context=modelled)] == [expected] * 3
    updates = list(graph.stream(ASK, context=modelled))
    assert json.loads(json.dumps(updates))[-1]["answer"]["items"] == expected


@agents
@pytest.mark.parametrize("reply", ["", "I can't help with that.", '{"ranking": [1, 1, 99', '{"ranking": [2, 2]}'])
def test_nonsense_still_gives_a_whole_list_and_is_noted(graph, context, reply):
    model, context = script_model(context, **dict.fromkeys(KINDS, reply))
    (answer,) = graph.batch([ASK], context=context)
    assert len(set(get_ids(answer))) == 5
    assert ("unusable_reply" if graph.name in ORDERED_BY_TOOLS else "repaired_list") in get_codes(answer)
    assert answer["usage"]["calls"] == len(model.prompts())


@pytest.mark.parametrize(
    ("graph", "calls", "limit"),
    [
        ("interecagent", 4 * 2, "attempt_limit"),
        ("toolrec", 7 + 1 + 1, "step_limit"),  # six retrievals and one rerank, which is a call
        ("recmind", 8 + 2 + 1, "step_limit"),
        # A step is a thought, an action, look-ups and a report. The user analyst runs out of new look-ups.
        ("macrec", 1 + 2 * ((2 + 5 + 1) + 9 * (2 + 10 + 1) + 2), "attempt_limit"),
        ("afl", 5 * 3, "attempt_limit"),
        ("pms", 3 + 1 + 1, "step_limit"),
    ],
    indirect=["graph"],
)
def test_a_model_that_never_finishes_is_stopped_at_the_limit_and_that_is_said(graph, context, calls, limit):
    looping = {kind: partial(fill_schema, stubborn=True) for kind, reply in SENSIBLE.items() if reply is fill_schema}
    (answer,) = graph.batch([ASK], context=script_model(context, **looping)[1])
    assert len(set(get_ids(answer))) == 5
    assert limit in get_codes(answer) and answer["usage"]["calls"] == calls


def test_batch_lets_an_agent_pass_langchains_limit_of_25_steps(context):
    looping = {kind: partial(fill_schema, stubborn=True) for kind, reply in SENSIBLE.items() if reply is fill_schema}
    context = script_model(context, **looping)[1]
    updates = list(graphs.macrec.stream(ASK, context=context))
    assert len(updates) > 25
    expected = updates[-1]["answer"]["items"]
    assert graphs.macrec.batch([ASK], context=context)[0]["items"] == expected
    assert asyncio.run(graphs.macrec.abatch([ASK], context=context))[0]["items"] == expected
    with pytest.raises(GraphRecursionError):
        graphs.macrec.batch([ASK], {"recursion_limit": 25}, context=context)


def test_a_thread_carries_nothing_over_and_a_given_store_is_used(graph, modelled):
    store, thread = InMemoryStore(), {"configurable": {"thread_id": "1"}}
    Memory("new", modelled, store).add("only westerns")
    threaded = graph.builder.compile(checkpointer=InMemorySaver(), store=store)
    first = threaded.invoke(
        {"request": "a duel", "user": "new", "liked": ["Zorblat"], "k": 2}, thread, context=modelled
    )
    assert all("Western" in item["attributes"]["genres"] for item in first["items"])
    second, alone = threaded.invoke({}, thread, context=modelled), graph.invoke({}, context=modelled)
    second["usage"]["seconds"] = alone["usage"]["seconds"]
    assert len({answer.pop("request_id") for answer in (first, second, alone)}) == 3
    assert second == alone


def test_candidates_that_the_catalogue_lacks_are_ranked_too(graph, modelled):
    new = {"id": "new", "title": "The Last Juror", "description": "<b>A trial</b> for murder."}
    answer = graph.invoke({"request": "a trial", "candidates": ["up-2009", new, "up-2009", "gone"]}, context=modelled)
    assert sorted(get_ids(answer)) == ["new", "up-2009"]
    assert {"duplicate_candidate", "unknown_item"} <= set(get_codes(answer))
    assert answer["items"][get_ids(answer).index("new")]["attributes"] == {"description": "A trial for murder."}


@agents
def test_no_id_and_nothing_of_another_user_reaches_a_prompt(graph, context):
    model, context = script_model(context)
    Memory("ann", context).feedback("Jaws", True, "xylophone")
    Memory("ann", context).add("I am fond of marzipan")
    graph.invoke(ASK | {"user": "ann"}, context=context)
    assert "marzipan" in "".join(model.prompts())
    model.asked.clear()
    answer = graph.invoke(ASK | {"user": "bob", "liked": ["Up"]}, context=context)
    prompts = "".join(model.prompts())
    assert not [word for word in ("xylophone", "marzipan", "up-2009", *get_ids(answer)) if word in prompts]
    assert Memory("bob", context).entries() == []


@agents
def test_a_refusal_by_the_server_gives_its_status_and_reason(graph, context, model_server):
    model_server.play(failure(400, "this model has retired"))
    with pytest.raises(ModelError, match=r"400.*this model has retired"):
        graph.invoke(ASK, context=replace(context, model="deepseek:deepseek-flash"))


@agents
def test_it_answers_on_a_real_local_model(graph, context, demo):
    given = {"request": "a duel", "liked": ["Up", "Jaws"], "candidates": demo.catalog.ids[:5]}
    # These score the request apart from the history. With the same candidates they share the made-up users' scores.
    if graph.name in ("iagent", "i2agent", "recllm", "rec4agentverse", "pms"):
        unseen = demo.allowed_mask([], demo.ids(demo.dataset.interactions.history(ASK["user"]).rows))
        given = ASK | {"candidates": demo.ids(unseen.nonzero()[0][:5])}
    elif graph.name not in RANKING_PAPERS:
        given = ASK
    answer = graph.invoke(given, context=use_small_model(context))
    assert len(set(get_ids(answer))) == 5
    assert answer["usage"]["input_tokens" if graph.name in ("llmrank", *TRAINABLE_AGENTS) else "output_tokens"] > 0
    assert not {"unusable_reply", "repaired_list"} & set(get_codes(answer))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"k": 0}, "k is 0. Ask for between 1 and"),
        ({"k": "many"}, "input k is malformed.*whole number"),
        ({"request": "x" * 2001}, "2,001 characters. Shorten it to 2,000"),
        ({"liked": "Jaws"}, "input liked is malformed.*a list"),
        ({"filters": [{"field": "year", "value": 1}]}, "op is missing"),
        ({"filters": [{"field": "colour", "op": "any", "value": ["red"]}]}, "no column 'colour'"),
    ],
)
def test_bad_input_gets_one_message(graph, modelled, given, message):
    with pytest.raises(RecgraphError, match=message):
        graph.invoke(given, context=modelled)


def test_studio_lists_exactly_the_registry():
    listed = json.loads((Path(__file__).parents[2] / "langgraph.json").read_text())["graphs"]
    assert listed == {name: info.import_path for name, info in GRAPHS.items()} | {
        **{f"{name}_lesson": f"{RANKING_METHODS[name].module}:lesson" for name in TRAINABLE_AGENTS},
        "evaluation": "recgraph.eval.graph:graph",
        "simulation": "recgraph.eval.simulation_graph:graph",
        "audit": "recgraph.eval.audits.graph:graph",
    }
