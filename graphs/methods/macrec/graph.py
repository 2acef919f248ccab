"""MACRec: a manager thinks and delegates to agents that have loops of their own, and a reflector may send it back."""

from ....tools.base import make_planner_tool
from ...blocks.builder import AgentState, compile_method, start_agent_graph
from ...blocks.candidates import PromptSections, describe_request, describe_user, rerank_with_llm
from ...blocks.planners import has_reached_step_limit, plan_next_call, run_react_loop
from ...blocks.reflection import add_retry_loop, ask_critic, record_attempt
from ...blocks.structured_output import generate_text
from ...blocks.tool_calls import Tools, make_tools_node
from ...blocks.tool_loop import format_scratchpad
from ...blocks.toolbox import (
    details_tool,
    fans_tool,
    get_askable_items,
    get_leading_candidates,
    history_tool,
    list_titles,
    search_tool,
    tastes_tool,
)
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

MAX_HISTORY_ITEMS = 10
MAX_MANAGER_STEPS = 10
MAX_ATTEMPTS = 2
TEAM_MEMBERS = ("user_analyst", "item_analyst", "searcher")


class TeamState(AgentState):
    task: str
    thought: str | None
    """None once the manager has no step left."""


def build_team_tools(state: TeamState, run: Run) -> Tools:
    """Return the members as the manager's tools. They call the model, so they are here and not in `tools/`."""

    def delegate(job: str, tools: Tools) -> str:
        """Let a member run a tool loop of its own. The manager reads only its report."""
        sections: PromptSections = {"task": state["task"], "your_job": job}
        trace = run_react_loop(state, run, prompts.GATHER, sections, tools, run.limits.nested_steps)
        return generate_text(run, prompts.REPORT, {**sections, "found": trace}, "finding") or "No report."

    def analyze_user() -> str:
        return delegate("Analyse the user.", [history_tool(state, run), tastes_tool(state, run)])

    def analyze_item(title: str) -> str:
        return delegate(f"Analyse {title}.", [details_tool(state, run), fans_tool(state, run)])

    def research_topic(topic: str) -> str:
        return delegate(f"Find out about {topic}.", [search_tool(state, run), details_tool(state, run)])

    return [
        make_planner_tool("user_analyst", "Analyses the user's taste.", analyze_user),
        make_planner_tool("item_analyst", "Analyses one item.", analyze_item, takes=get_askable_items(state, run)),
        make_planner_tool("searcher", "Finds out about a topic.", research_topic, takes=str),
    ]


@step
def interpret_task(state: TeamState, run: Run) -> Update:
    """Have the interpreter restate the request and the standing rules as one task."""
    sections = describe_request(state)
    task = ""
    if any(sections.values()):
        task = generate_text(run, prompts.INTERPRETER, sections, "task")
    return {"task": task or state["ask"]["request"] or "Find what the user would want next."}


@step
def think(state: TeamState, run: Run) -> Update:
    """Have the manager say what it needs to know next."""
    if has_reached_step_limit(state, run, min(MAX_MANAGER_STEPS, run.limits.nested_steps)):
        return {"thought": None}
    sections = {**_describe_task(state, run), "steps_so_far": format_scratchpad(state)}
    return {"thought": generate_text(run, prompts.THOUGHT, sections, "thought", state["attempts"])}


@step
def act(state: TeamState, run: Run) -> Update:
    """Have the manager call on one member, or finish."""
    if state["thought"] is None:
        return {}
    sections = {**_describe_task(state, run), "your_thought": state["thought"]}
    tools = build_team_tools(state, run)
    return {"calls": plan_next_call(state, run, prompts.ACTION, sections, tools, MAX_MANAGER_STEPS, think=False)}


@step
def rank_candidates(state: TeamState, run: Run) -> Update:
    """Have the manager order the candidates by the members' reports."""
    sections = {
        **describe_user(state, run, MAX_HISTORY_ITEMS),
        "reports": format_scratchpad(state),
        "reflections": state["faults"],
    }
    return {"slate": rerank_with_llm(run, prompts.ANSWER, sections, state["slate"], attempt=state["attempts"])}


@step
def reflect(state: TeamState, run: Run) -> Update:
    """Have the reflector judge the answer. A new attempt starts with an empty trace and the critique."""
    sections = {
        "task": state["task"],
        "reports": format_scratchpad(state),
        "answer": list_titles(run, state["slate"]),
    }
    fault = ask_critic(run, prompts.REFLECTOR, sections)
    return record_attempt(state, run, fault, MAX_ATTEMPTS) | {"turns": []}


def _describe_task(state: TeamState, run: Run) -> PromptSections:
    leading_titles = "; ".join(get_leading_candidates(state, run))
    return {"task": state["task"], "some_candidates": leading_titles, "reflections": state["faults"]}


def _route_action(state: TeamState) -> str:
    return state["calls"][0]["name"] if state["calls"] else "ranker"


def build() -> RankingGraph:
    """Build MACRec's graph."""
    graph = start_agent_graph(TeamState, "interpreter")
    graph.add_sequence([("interpreter", interpret_task), ("manager_thought", think), ("manager_action", act)])
    graph.add_conditional_edges("manager_action", _route_action, [*TEAM_MEMBERS, "ranker"])
    for name in TEAM_MEMBERS:
        graph.add_node(name, make_tools_node(build_team_tools))
        graph.add_edge(name, "manager_thought")
    graph.add_sequence([("ranker", rank_candidates), ("reflector", reflect)])
    add_retry_loop(graph, "reflector", again="manager_thought", then="answer")
    assign_roles(
        graph,
        profile=["user_analyst"],
        planner=["interpreter", "manager_thought", "manager_action", "reflector"],
        actor=["item_analyst", "searcher", "ranker"],
    )
    return compile_method(graph, "macrec")


graph = build()
