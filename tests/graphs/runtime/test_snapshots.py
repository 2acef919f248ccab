"""A run sees one version of the data from its first step to its last."""

from dataclasses import replace
from uuid import uuid4

import polars as pl
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from typing_extensions import TypedDict

from recgraph.graphs import Chat, Context, RecgraphError, import_data, method, register_data, shield
from recgraph.graphs.registry import CHAT_METHODS, RANKING_METHODS
from recgraph.graphs.runtime.run import Run
from recgraph.serve import explain
from tests.scripted import get_ids, script_model
from tests.shop import ITEMS, Shop

OTHER_ITEMS = pl.DataFrame({"id": ["x1", "x2"], "title": ["Oak Table", "Pine Chair"]})
NEEDS_TRAINING = {"igd", "sasrec", "narm"}
REQUEST = {"request": "an Acme kettle under 45", "user": "ann", "k": 2}


@pytest.fixture
def change_data(monkeypatch):
    """Has the data replaced before a run's second step, and returns the list that shows that it was."""

    def arrange(change):
        changes = []
        start_step = Run.__init__

        def change_and_start(run, state, runtime):
            if "ask" in state and not changes:
                changes.append(change())
            start_step(run, state, runtime)

        monkeypatch.setattr(Run, "__init__", change_and_start)
        return changes

    return arrange


@pytest.fixture
def shop(change_data):
    shop = Shop()
    shop.changes = change_data(lambda: import_data(shop.name, OTHER_ITEMS, embed=False))
    return shop


@pytest.fixture(scope="module")
def events():
    return pl.DataFrame({"user": ["ann", "ann", "bo", "bo"], "item_id": ["p1", "p13", "p1", "p12"]})


def is_of_first_version(answer):
    return answer["items"] and all(item.startswith("p") for item in get_ids(answer))


@pytest.mark.parametrize("name", sorted(RANKING_METHODS.keys() - NEEDS_TRAINING))
def test_every_method_keeps_registered_data(name, change_data, events):
    data = uuid4().hex
    register_data(data, pl.DataFrame(ITEMS), events)
    changes = change_data(lambda: register_data(data, OTHER_ITEMS))
    _, context = script_model(Context(data=data, memory=data, cache=False))
    assert is_of_first_version(method(name).invoke(REQUEST, context=context))
    assert changes


@pytest.mark.parametrize("name", CHAT_METHODS)
def test_every_chat_method_keeps_its_version(name, shop):
    _, context = script_model(replace(shop.context, cache=False))
    reply = Chat(context, user="ann", method=name).say("just show me an Acme kettle under 45")
    assert shop.changes
    assert is_of_first_version(reply) or reply["question"]


def test_a_stream_with_a_checkpointer_keeps_its_version(shop):
    graph = shield.builder.compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    *_, state = graph.stream(REQUEST, config, context=shop.context, stream_mode="values", durability="sync")
    assert is_of_first_version(state)
    assert set(get_ids(graph.invoke({}, config, context=shop.context))) == {"x1", "x2"}


def test_a_paused_run_whose_items_are_gone_is_refused():
    shop = Shop()
    graph = shield.builder.compile(checkpointer=InMemorySaver(), interrupt_before=["answer"])
    first, second = ({"configurable": {"thread_id": name}} for name in "12")
    for config in (first, second):
        graph.invoke(REQUEST, config, context=shop.context)
    assert is_of_first_version(graph.invoke(None, first, context=shop.context))
    import_data(shop.name, OTHER_ITEMS, embed=False)
    with pytest.raises(RecgraphError, match="has changed since this run was paused"):
        graph.invoke(None, second, context=shop.context)


def test_a_subgraph_keeps_its_version(shop):
    class ParentState(TypedDict):
        request: str
        items: list

    parent = StateGraph(ParentState).add_node("rank", shield.bind(context=shop.context)).add_edge(START, "rank")
    graph = parent.compile(checkpointer=InMemorySaver())
    assert is_of_first_version(graph.invoke({"request": "a kettle"}, {"configurable": {"thread_id": "1"}}))


def test_a_graph_as_a_tool_keeps_its_version(shop):
    assert "Steel Kettle" in str(shield.bind(context=shop.context).as_tool().invoke({"request": "a kettle"}))


def test_an_explanation_is_of_the_version_that_answered(shop):
    answer = explain.invoke_with_explanation(
        shield, {"request": "Acme, under 45, like Steel Kettle Alto"}, shop.context, True
    )
    assert is_of_first_version(answer)
    assert any("Steel Kettle Alto" in part["text"] for part in answer["understood"])
