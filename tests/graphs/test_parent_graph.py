"""The graphs inside a user's own LangGraph program: as a node, and as a tool."""

import asyncio
import json
import operator
from dataclasses import dataclass, replace
from typing import Annotated, Any

import pytest
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel
from typing_extensions import TypedDict

from recgraph import graphs
from recgraph.graphs import Context, Memory, RecgraphError, chat, popular, shield
from recgraph.graphs.registry import GRAPHS
from recgraph.graphs.runtime.method_graph import MethodGraph
from recgraph.graphs.runtime.resources import Resources, isolate_memory
from recgraph.llm.cache import SqliteReplyCache
from tests.conftest import HEADPHONES
from tests.scripted import get_codes, get_ids, script_model


class Shop(TypedDict, total=False):
    basket: list[str]
    request: str
    user: str
    items: list[dict]
    notes: Annotated[list[dict], operator.add]


class ShopChat(MessagesState):
    user: str
    items: list[dict]
    notes: list[dict]


class ShopChatWithConversation(ShopChat):
    conversation: dict


@dataclass
class Tenant:
    tenant: str = "acme"
    data: str | None = None
    model: str | None = None
    shop: Any = None


class TenantModel(BaseModel):
    data: str | None = None
    model: str | None = None
    shop: Any = None


def build_parent(node, state=Shop, **options):
    return StateGraph(state).add_node("rec", node).add_edge(START, "rec").compile(**options)


def get_genres(answer):
    return [item["attributes"]["genres"] for item in answer["items"]]


def call_tool(tool, *calls, context=None, **options):
    tool_calls = [{"name": tool.name, "args": args, "id": str(number)} for number, args in enumerate(calls)]
    parent = build_parent(ToolNode([tool]), MessagesState, checkpointer=InMemorySaver(), **options)
    inputs = {"messages": [AIMessage("", tool_calls=tool_calls)]}
    return parent.invoke(inputs, {"configurable": {"thread_id": "1"}}, context=context)["messages"][1:]


@pytest.mark.parametrize("name", GRAPHS)
def test_every_graph_makes_a_tool_that_requires_nothing(name):
    graph = getattr(graphs, name)
    assert isinstance(graph, MethodGraph)
    function = convert_to_openai_tool(graph.as_tool())["function"]
    assert not function["parameters"].get("required")
    assert function["parameters"]["properties"]["k"]["description"]
    assert len(json.dumps(function)) < 8000


@pytest.mark.parametrize("parent_context", [None, Tenant(), TenantModel(), {"tenant": "acme"}, object()])
def test_a_parents_own_context_leaves_the_defaults(parent_context):
    answer = build_parent(shield).invoke({"request": "a western", "basket": ["1"]}, context=parent_context)
    assert answer["items"] == shield.invoke({"request": "a western"})["items"]
    assert answer["basket"] == ["1"]
    assert "parent_context" not in get_codes(answer)


@pytest.mark.parametrize("kind", [Tenant, TenantModel, dict])
def test_a_parents_data_and_model_are_not_ours_and_that_is_said(kind):
    answer = build_parent(shield).invoke({}, context=kind(data="s3://bucket", model="gpt-5"))
    assert len(answer["items"]) == 10
    assert get_codes(answer).count("parent_context") == 1


@pytest.mark.parametrize("kind", [Tenant, TenantModel, dict])
def test_a_context_held_by_the_parents_is_used(kind):
    answer = build_parent(popular).invoke({}, context=kind(data="theirs", shop=Context(data=HEADPHONES)))
    assert "price" in answer["items"][0]["attributes"]
    assert "parent_context" not in get_codes(answer)


def test_a_parents_json_context_can_hold_ours():
    answer = build_parent(popular).invoke({}, context={"recgraph": {"data": HEADPHONES}})
    assert "price" in answer["items"][0]["attributes"]
    with pytest.raises(RecgraphError, match="Did you mean 'data'"):
        build_parent(popular).invoke({}, context={"recgraph": {"dta": HEADPHONES}})


def test_two_held_contexts_are_refused():
    with pytest.raises(RecgraphError, match="each of films and music"):
        build_parent(popular).invoke({}, context={"films": Context(), "music": Context(data=HEADPHONES)})


def test_a_bound_context_beats_the_parents_and_yields_to_a_given_one(context):
    bound = popular.bind(context=Context(data=HEADPHONES))
    parent = build_parent(bound)
    assert "price" in parent.invoke({}, context=context)["items"][0]["attributes"]
    assert "price" in asyncio.run(parent.ainvoke({}, context=Tenant()))["items"][0]["attributes"]
    assert "genres" in bound.invoke({}, context=context)["items"][0]["attributes"]
    assert "genres" in popular.invoke({})["items"][0]["attributes"]
    assert [name for name, _ in parent.get_subgraphs()] == ["rec"]


@pytest.mark.parametrize("name", ["search", "iagent", "recmind"])
def test_agents_run_under_a_parents_context_and_checkpointer(context, name):
    parent = build_parent(getattr(graphs, name), checkpointer=InMemorySaver())
    tenant = Tenant(shop=script_model(context)[1])
    assert (
        len(parent.invoke({"request": "a duel"}, {"configurable": {"thread_id": "1"}}, context=tenant)["items"]) == 10
    )


def test_rules_in_either_store_hold_under_a_parents_store(context):
    store = InMemoryStore()
    Memory("ann", context).add("only westerns")
    Memory("ann", context, store).add("never show me comedy")
    answer = build_parent(shield.bind(context=context), store=store).invoke({"user": "ann"}, context=Tenant())
    assert answer["items"]
    assert all("Western" in genres and "Comedy" not in genres for genres in get_genres(answer))
    assert [entry["text"] for entry in Memory("ann", context).entries()] == ["only westerns"]


def test_a_rule_stored_again_under_a_parent_is_gone_once_it_is_removed_at_home(context):
    store = InMemoryStore()
    rule = Memory("ann", context).add("only westerns")
    Memory("ann", context, store).add("only westerns")
    Memory("ann", context).remove(rule["id"])
    assert Memory("ann", context, store).entries() == []


def test_the_later_of_two_stores_feedback_counts_and_forgetting_clears_both(context):
    store = InMemoryStore()
    both = Memory("ann", context, store)
    both.feedback("Jaws", liked=True)
    Memory("ann", context).feedback("Jaws", liked=False)
    assert [entry["liked"] for entry in both.entries()] == [False]
    both.forget(everywhere=True)
    assert store.search(("recgraph",)) == []
    assert Memory("ann", context).entries() == []


def test_an_isolated_run_sees_neither_store(context, tmp_path):
    store = InMemoryStore()
    Memory("ann", context).add("only westerns")
    Memory("ann", context, store).add("never show me comedy")
    with isolate_memory(context, SqliteReplyCache(tmp_path / "replies.sqlite")):
        assert Resources(context, store).memory("ann").entries() == []


@pytest.mark.parametrize("name", ["chat", "core"])
def test_a_chat_goes_on_in_a_parent_that_keeps_its_conversation(context, name):
    node = getattr(graphs, name).bind(context=context)
    parent = build_parent(node, ShopChatWithConversation, checkpointer=InMemorySaver(), store=InMemoryStore())
    thread = {"configurable": {"thread_id": "1"}}
    parent.invoke({"messages": "a western", "user": "ann"}, thread, context=Tenant())
    answer = parent.invoke({"messages": "from before 1970"}, thread, context=Tenant())
    assert answer["conversation"]["turn"] == 2
    assert len(answer["messages"]) == 4
    assert all("Western" in genres for genres in get_genres(answer))
    assert "new_conversation" not in get_codes(answer)


def test_a_chat_says_so_if_its_parent_drops_the_conversation(context):
    parent = build_parent(chat.bind(context=context), ShopChat, checkpointer=InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    assert "new_conversation" not in get_codes(parent.invoke({"messages": "a western"}, thread))
    assert "new_conversation" in get_codes(parent.invoke({"messages": "from before 1970"}, thread))


def test_a_graphs_tool_takes_any_part_of_the_inputs(context):
    tool = shield.bind(context=context).as_tool()
    ask = {"request": "a western", "k": 3}
    expected = get_ids(shield.invoke(ask, context=context))
    assert get_ids(tool.invoke(ask)) == expected
    assert get_ids(asyncio.run(tool.ainvoke(ask | {"user": None, "filters": None}))) == expected
    assert get_ids(tool.invoke({"candidates": ["up-2009", {"id": "x", "title": "Balloons"}], "user": 7}))
    assert len(tool.invoke({})["items"]) == 10


def test_a_graphs_tool_has_the_parents_context_and_store_and_reports_mistakes(context):
    store = InMemoryStore()
    Memory("ann", context, store).add("only westerns")
    unknown_column = {"filters": [{"field": "yeer", "op": "min", "value": 1990}]}
    calls = [{"user": "ann", "k": 3}, unknown_column, {"query": "a duel"}]
    replies = call_tool(shield.as_tool(), *calls, context=Tenant(shop=context), store=store)
    assert [reply.status for reply in replies] == ["success", "error", "error"]
    assert all("Western" in genres for genres in get_genres(json.loads(replies[0].content)))
    assert "Did you mean 'year'" in replies[1].content


def test_a_chats_tool_answers_in_json(context):
    tool = chat.bind(context=replace(context, data=HEADPHONES)).as_tool(name="assistant")
    (reply,) = call_tool(tool, {"messages": [{"role": "user", "content": "under $20"}]})
    assert json.loads(reply.content)["messages"][-1]["role"] == "assistant"


def test_a_graphs_tool_takes_a_schema_of_ones_own():
    assert list(shield.as_tool(arg_types={"request": str}).args) == ["request"]
