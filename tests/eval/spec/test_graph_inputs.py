"""The inputs of the graphs that can spend: their form, and keys that they don't have."""

import asyncio
from typing import Any

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

from recgraph.eval import audit, evaluation, simulate
from recgraph.graphs import Context, RecgraphError
from tests.evaluations import register_walkers

EVALUATION = {"benchmark": "next-item", "methods": ["popular"], "limit": 2}
AUDIT = {"recommender": "popular", "target": ["genres=Comedy"], "agents": 2, "generations": 0, "rounds": 1}
SIMULATION = {"simulator": "suber", "recommenders": ["popular"], "users": 1, "pages": 1}
PLANS = {evaluation: EVALUATION, audit: AUDIT, simulate: SIMULATION}
each_graph = pytest.mark.parametrize("graph", PLANS, ids=lambda graph: graph.name)


async def collect(stream):
    return [chunk async for chunk in stream]


CALLS = {
    "invoke": lambda graph, inputs: graph.invoke(inputs),
    "ainvoke": lambda graph, inputs: asyncio.run(graph.ainvoke(inputs)),
    "stream": lambda graph, inputs: list(graph.stream(inputs)),
    "astream": lambda graph, inputs: asyncio.run(collect(graph.astream(inputs))),
    "astream_events": lambda graph, inputs: asyncio.run(collect(graph.astream_events(inputs, version="v2"))),
    "batch": lambda graph, inputs: graph.batch([inputs]),
    "abatch": lambda graph, inputs: asyncio.run(graph.abatch([inputs])),
    "with_config": lambda graph, inputs: graph.with_config(tags=["mine"]).invoke(inputs),
}


@pytest.fixture(scope="module")
def walkers():
    return Context(data=register_walkers(4, items=20), model="none")


def messages(result):
    return [note["message"] for note in result["notes"] if note["code"] == "unknown_input"]


def build_parent(node, *keys):
    state = TypedDict("Parent", dict.fromkeys([*keys, "summary", "notes"], Any), total=False)
    return StateGraph(state).add_node("run", node).add_edge(START, "run").compile()


@each_graph
@pytest.mark.parametrize("call", CALLS)
def test_a_mistyped_key_is_refused_however_the_graph_is_called(graph, call, tmp_path):
    with pytest.raises(RecgraphError, match=r"no input 'concurency', so nothing was run. Did you mean 'concurrency'"):
        CALLS[call](graph, PLANS[graph] | {"concurency": 2, "out": tmp_path / "out"})
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("graph", "key", "remedy"),
    [
        (evaluation, "limt", "'limit'"),
        (evaluation, "LIMIT", "'limit'"),
        (evaluation, "max-cost", "'max_cost'"),
        (evaluation, "maxCost", "'max_cost'"),
        (evaluation, "otu", "'out'"),
        (evaluation, "top_k", "'k'"),
        (evaluation, "data", r"Context\(data=...\)"),
        (evaluation, "set", r"Context\(options=...\)"),
        (simulate, "recommender", "'recommenders'"),
        (simulate, "limit", "its own inputs: .*users"),
        (audit, "max_cost", "its own inputs: .*agents"),
        (audit, "model", r"Context\(model=...\)"),
    ],
)
def test_a_key_that_was_meant_to_be_read_is_refused_with_its_remedy(graph, key, remedy):
    with pytest.raises(RecgraphError, match=f"no input '{key}'.*{remedy}"):
        graph.invoke(PLANS[graph] | {key: 1})


@each_graph
def test_any_other_key_is_noted(graph, context):
    result = graph.invoke(PLANS[graph] | {"colour": "red"}, context=context)
    assert messages(result) == [f"The {graph.name} has no input 'colour', and ignored it."]


def test_a_threads_next_run_has_no_note_of_the_last_ones_key(walkers):
    graph = evaluation.copy({"checkpointer": InMemorySaver()})
    thread = {"configurable": {"thread_id": "1"}}
    assert messages(graph.invoke(EVALUATION | {"colour": "red"}, thread, context=walkers))
    assert not messages(graph.invoke(EVALUATION, thread, context=walkers))


@pytest.mark.parametrize("is_async", [False, True])
def test_as_a_node_it_refuses_none_of_its_parents_keys(walkers, is_async):
    inputs = EVALUATION | {"colour": "red", "model": "theirs", "limits": [], "retrieved": []}
    parent = build_parent(evaluation, *inputs)
    if is_async:
        result = asyncio.run(parent.ainvoke(inputs, context=walkers))
    else:
        result = parent.invoke(inputs, context=walkers)
    assert result["summary"]["protocol"]["cases"] == 2
    assert messages(result) == [
        "The evaluation does not read the parent graph's 'retrieved'. Its own input is 'retriever'."
    ]


def test_a_node_that_calls_it_with_a_mistyped_key_is_refused():
    parent = build_parent(lambda state: evaluation.invoke({**state, "limt": 5}), *EVALUATION, "limits")
    with pytest.raises(RecgraphError, match="no input 'limt'"):
        parent.invoke(EVALUATION | {"limits": []})


@each_graph
def test_each_input_of_the_form_has_a_description_and_its_default(graph):
    form = graph.get_input_jsonschema()
    assert list(form["properties"]) == graph.input_names
    for name, field in form["properties"].items():
        assert field["description"], name
        assert ("default" in field) != (name in form["required"]), name
        if field.get("default", "") is None:
            assert "unless given" in field["description"], name


def test_the_form_has_the_configs_defaults_and_bounds():
    form = audit.get_input_jsonschema()
    assert form["required"] == ["recommender"]
    assert form["properties"]["agents"].items() >= {"default": 100, "minimum": 2, "maximum": 100_000}.items()
