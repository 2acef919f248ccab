"""A user's own LangChain tools in the planner blocks."""

import json
import re
from typing import Annotated, Literal

import pytest
from langchain_core.tools import InjectedToolArg, StructuredTool, ToolException, tool
from langgraph.prebuilt import InjectedState
from langgraph.types import Command
from pydantic import AfterValidator

from recgraph.extend import (
    AgentState,
    add_tool_loop,
    compile_method,
    make_tools_node,
    plan_all_calls,
    plan_next_call,
    search_tool,
    set_candidates,
    start_agent_graph,
    step,
)
from recgraph.graphs import RecgraphError, catalog_tools
from tests.scripted import get_codes, get_ids, script_model

SYSTEM = "Think, then use one tool."
FOUR = ["alien-1979", "casablanca-1942", "jaws-1975", "up-2009"]


def run_react(context, tools, *actions):
    """Return the answer and the prompts of an agent whose model takes these actions, and then finishes."""

    @step
    def plan(state, run):
        return {"calls": plan_next_call(state, run, SYSTEM, {}, tools, 5, think=False)}

    builder = start_agent_graph(AgentState, "planner")
    builder.add_node("planner", plan).add_node("tools", make_tools_node(lambda state, run: tools))
    add_tool_loop(builder, "planner", "tools", then="answer")
    replies = iter([*actions, {"tool": "finish"}])
    model, context = script_model(context, step=lambda prompt: {"action": next(replies)})
    return compile_method(builder, "mine").invoke({"candidates": FOUR}, context=context), model.prompts()


def offered(prompt):
    """The arguments of each action in a prompt's schema."""
    schema = json.loads(re.search(r"It must fit this schema: (.*)", prompt)[1])
    return {name: action["properties"] for name, action in schema["$defs"].items()}


@tool
def weather(city: str, days: int = 1) -> dict:
    """Tell the weather in a city."""
    return {"city": city, "rain": [True] * days}


def test_a_tool_gets_its_typed_arguments_and_the_model_reads_its_result(context):
    _, (first, second) = run_react(context, [weather], {"tool": "weather", "city": "Oslo", "days": 2})
    assert "weather: Tell the weather in a city." in first
    assert offered(first)["weather"]["days"]["type"] == "integer"
    assert 'weather(Oslo, 2): {"city": "Oslo", "rain": [true, true]}' in second


def test_an_argument_with_a_default_may_be_left_out(context):
    _, prompts = run_react(context, [weather], {"tool": "weather", "city": "Oslo"})
    assert '"rain": [true]}' in prompts[-1]


def test_a_choice_that_was_made_is_no_longer_on_offer(context):
    @tool
    def shelf(name: Literal["new", "sale", "staff picks"]) -> str:
        """List a shelf."""
        return "Empty."

    _, prompts = run_react(context, [shelf], {"tool": "shelf", "name": "sale"})
    assert [offered(prompt)["shelf"]["name"]["enum"] for prompt in prompts] == [
        ["new", "sale", "staff picks"],
        ["new", "staff picks"],
    ]


@pytest.mark.parametrize("marker", [InjectedToolArg, InjectedState("slate")])
def test_injected_arguments_are_hidden_and_an_artifact_changes_the_candidates(context, marker):
    @tool(response_format="content_and_artifact")
    def in_stock(slate: Annotated[list[str], marker], run: Annotated[object, InjectedToolArg]):
        """Keep what is in stock."""
        return f"Checked {len(run.engine.rows(slate))}.", set_candidates(slate[:1:-1])

    answer, prompts = run_react(context, [in_stock, weather], {"tool": "in_stock"})
    assert list(offered(prompts[0])["in_stock"]) == ["tool"]
    assert "in_stock(): Checked 4." in prompts[1]
    assert get_ids(answer) == ["up-2009", "jaws-1975"]


def test_a_tool_cannot_put_a_ruled_out_item_on_the_list(context):
    @tool(response_format="content_and_artifact")
    def promote():
        """Promote an item."""
        return "Done.", set_candidates(["heat-1995", "up-2009"])

    assert get_ids(run_react(context, [promote], {"tool": "promote"})[0]) == ["up-2009"]


def test_an_artifact_that_is_no_command_changes_nothing(context):
    @tool(response_format="content_and_artifact")
    def documents():
        """Fetch documents."""
        return "Two.", {"slate": ["up-2009"]}

    assert get_ids(run_react(context, [documents], {"tool": "documents"})[0]) == FOUR


def test_a_failed_call_is_noted_and_the_model_is_told_why(context):
    @tool
    def offline() -> str:
        """Fail."""
        raise ToolException("The shop is closed.")

    answer, prompts = run_react(context, [offline, weather], {"tool": "offline"})
    assert "failed_tool_call" in get_codes(answer)
    assert "offline(): The shop is closed." in prompts[-1]


def test_arguments_that_the_tool_refuses_never_reach_it(context):
    def check_city(city):
        if city != "Oslo":
            raise ValueError("only Oslo is served")
        return city

    @tool
    def deliver(city: Annotated[str, AfterValidator(check_city)]) -> str:
        """Deliver."""
        pytest.fail("It was called.")

    answer, _ = run_react(context, [deliver], {"tool": "deliver", "city": "Rome"})
    assert {"unusable_reply", "failed_tool_call"} & set(get_codes(answer))


def test_the_catalogue_tools_work_in_a_planner_too(context):
    westerns = [{"field": "genres", "op": "any", "value": ["Western"]}]
    action = {"tool": "search", "query": "Unforgiven", "filters": westerns, "k": 1}
    _, prompts = run_react(context, catalog_tools(context), action)
    assert '"title": "Unforgiven"' in prompts[-1]


def test_each_call_of_a_plan_sees_the_candidates_that_the_last_one_left(context):
    @tool(response_format="content_and_artifact")
    def reverse(slate: Annotated[list[str], InjectedToolArg]):
        """Reverse the candidates."""
        return "Done.", set_candidates(slate[::-1])

    def toolbox(state, run):
        return [search_tool(state, run), reverse]

    @step
    def plan(state, run):
        return {"calls": plan_all_calls(run, "Plan the tool calls.", {}, toolbox(state, run), 2), "slate": []}

    builder = start_agent_graph(AgentState, "planner")
    builder.add_sequence([("planner", plan), ("tools", make_tools_node(toolbox))])
    calls = [{"tool": "search", "input": "a shark"}, {"tool": "reverse"}]
    context = script_model(context, tool_plan={"plan": calls})[1]
    answer = compile_method(builder, "mine", last="tools").invoke({"candidates": FOUR}, context=context)
    assert len(get_ids(answer)) == 4
    assert get_ids(answer)[-1] == "jaws-1975"


@tool
def clashing(tool: str) -> str:
    """Its argument has the name of the action's own field."""
    return tool


@tool
def unknown_injection(basket: Annotated[list, InjectedToolArg]) -> str:
    """The state has no such key."""
    return ""


@tool
def bare_command() -> Command:
    """The model would be told nothing."""
    return Command(update={})


@pytest.mark.parametrize(
    ("tools", "message"),
    [
        ([len], "given a builtin_function_or_method as a tool"),
        ([weather, weather], "two tools named 'weather'"),
        ([clashing], "argument named 'tool'"),
        ([unknown_injection], "wants 'basket' injected"),
        ([bare_command], "returned a Command"),
        ([StructuredTool(name="raw", description="", func=print, args_schema={})], "no pydantic schema"),
    ],
)
def test_a_tool_that_cannot_work_gets_one_message(context, tools, message):
    with pytest.raises(RecgraphError, match=message):
        run_react(context, tools, {"tool": getattr(tools[0], "name", "")})
