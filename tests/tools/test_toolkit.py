import asyncio
import json

import polars as pl
import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import ToolException
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from pydantic import ValidationError

from recgraph.graphs import Context, RecgraphError, catalog_tools, import_data, remove_items, set_policy, upsert_items
from tests.conftest import HEADPHONES
from tests.model_server import answer

WESTERNS = [{"field": "genres", "op": "all", "value": ["Western"]}]


def call(name, data="demo", **arguments):
    tool = next(tool for tool in catalog_tools(Context(data=data)) if tool.name == name)
    return [found["id"] for found in tool.invoke(arguments)]


def test_look_up_forgives():
    assert call("look_up", title="matrix, the") == ["the-matrix-1999"]


def test_filter_lists_what_fits():
    assert call("filter", HEADPHONES, filters=[{"field": "price", "op": "below", "value": 20}]) == ["007", "h6"]


def test_search_finds_by_meaning_and_by_rare_words():
    assert call("search", HEADPHONES, query="swimming", k=1) == ["h10"]
    assert call("search", HEADPHONES, query="Quenby Commuter", k=1) == ["h5"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("search", {"query": "robots in space"}), ("similar", {"items": ["Alien"]}), ("rank", {"history": ["Alien"]})],
)
def test_a_narrow_filter_still_fills_the_list(demo, name, arguments):
    found = call(name, filters=WESTERNS, k=8, **arguments)
    assert len(set(found)) == 8
    assert all("Western" in demo.item(row).attributes["genres"] for row in demo.rows(found))


def test_similar_and_rank_leave_out_what_they_were_given():
    assert call("similar", items=["Alien"], k=1) == ["aliens-1986"]
    assert not {"alien-1979", "aliens-1986"} & set(call("rank", history=["Alien"], exclude=["aliens-1986"], k=400))


def test_with_no_interactions_rank_goes_by_text():
    assert call("rank", HEADPHONES, history=["007"], k=1) == ["7"]


def test_bad_arguments_are_refused():
    with pytest.raises(ValidationError, match="greater than or equal to 1"):
        call("search", query="sharks", k=0)
    with pytest.raises(ToolException, match="'Zorblat' is not in the catalogue"):
        call("similar", items=["Zorblat"])


def test_a_bound_model_is_offered_them_and_its_call_is_answered(model_server):
    tools = catalog_tools()
    model_server.play(answer(calls=[("look_up", {"title": "jaws"})]))
    model = ChatOpenAI(base_url=model_server.url, api_key="none", model="any").bind_tools(tools)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": model.invoke(state["messages"])})
    graph.add_node("tools", ToolNode(tools)).add_edge(START, "model").add_edge("model", "tools")
    result = graph.compile().invoke({"messages": "Have you got Jaws?"})["messages"][-1]
    offered = {
        tool["function"]["name"]: tool["function"]["parameters"] for tool in model_server.requests[0].body["tools"]
    }
    assert list(offered) == ["look_up", "filter", "search", "similar", "rank"]
    assert offered["search"]["required"] == ["query"]
    (hit,) = json.loads(result.content)
    assert hit.pop("attributes")["year"] == 1975
    assert hit == {"id": "jaws-1975", "title": "Jaws", "score": 1.0}


@pytest.mark.parametrize(
    ("name", "arguments", "words"),
    [
        ("similar", {"items": ["Zorblat"]}, "'Zorblat' is not in the catalogue"),
        ("rank", {"history": ["Zorblat"]}, "'Zorblat' is not in the catalogue"),
        ("filter", {"filters": [{"field": "yeer", "op": "min", "value": 1990}]}, "Did you mean 'year'"),
        ("filter", {"genre": "Comedy"}, "no argument 'genre'"),
        ("search", {"query": "sharks", "k": 0}, "argument k"),
    ],
)
def test_a_models_mistake_is_a_tool_message(name, arguments, words):
    message = AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": "1"}])
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(catalog_tools())).add_edge(START, "tools")
    graph = builder.compile()
    for state in (graph.invoke({"messages": [message]}), asyncio.run(graph.ainvoke({"messages": [message]}))):
        reply = state["messages"][-1]
        assert (reply.status, reply.name, reply.tool_call_id) == ("error", name, "1")
        assert words in reply.content


def test_a_programs_unknown_column_raises():
    with pytest.raises(RecgraphError, match="yeer"):
        call("filter", filters=[{"field": "yeer", "op": "min", "value": 1990}])


def test_a_model_is_told_that_nothing_was_found():
    tool_call = {"type": "tool_call", "id": "1", "name": "look_up", "args": {"title": "Zorblat"}}
    assert catalog_tools()[0].invoke(tool_call).content == "[]"


def test_tools_follow_imports_and_live_writes():
    import_data("tool-teas", pl.DataFrame({"id": ["1"], "title": ["Green tea"], "price": [3]}))
    look_up = catalog_tools(Context(data="tool-teas"))[0]
    import_data("tool-teas", pl.DataFrame({"id": ["2", "1"], "title": ["Cocoa", "Green tea"], "price": [5, 4]}))
    assert look_up.invoke({"title": "Green tea"})[0]["attributes"] == {"price": 4}
    assert look_up.invoke({"title": "Cocoa"})[0]["id"] == "2"
    upsert_items("tool-teas", [{"id": "1", "price": 2}])
    remove_items("tool-teas", ["2"])
    assert look_up.invoke({"title": "Green tea"})[0]["attributes"] == {"price": 2}
    assert look_up.invoke({"title": "Cocoa"}) == []


def test_tools_obey_a_policy_that_was_set_after_they_were_made():
    teas = {"id": ["1", "2"], "title": ["Green tea", "Cocoa"], "stock": [0, 3], "margin": [0.2, 0.4]}
    import_data("policed-teas", teas)
    listing = catalog_tools(Context(data="policed-teas"))[1]
    set_policy("policed-teas", {"filters": [{"field": "stock", "op": "min", "value": 1}], "private": ["margin"]})
    assert [(hit["id"], hit["attributes"]) for hit in listing.invoke({})] == [("2", {"stock": 3})]
