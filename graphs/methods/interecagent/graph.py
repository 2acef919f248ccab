"""InteRecAgent: a model plans all its tool calls first, each narrows or reorders the candidates that the last one
left, and a critic may ask for a new plan."""

from ...blocks.builder import compile_method, start_agent_graph
from ...blocks.reflection import add_retry_loop
from ...blocks.tool_calls import make_tools_node
from ...roles import assign_roles
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from .steps import PlanState, build_tools, find_examples, make_plan, map_to_items, review_plan


@step
def plan(state: PlanState, run: Run) -> Update:
    """Have the model plan all its tool calls."""
    return make_plan(state, run, build_tools(state, run), dialogue={})


@step
def criticize(state: PlanState, run: Run) -> Update:
    """Have the critic judge the plan against the request."""
    return review_plan(state, run, dialogue={})


def build() -> RankingGraph:
    """Build InteRecAgent's ranking graph."""
    graph = start_agent_graph(PlanState, "examples")
    graph.add_sequence(
        [
            ("examples", find_examples),
            ("planner", plan),
            ("tools", make_tools_node(build_tools)),
            ("mapper", map_to_items),
            ("critic", criticize),
        ]
    )
    add_retry_loop(graph, "critic", again="planner", then="answer")
    assign_roles(graph, memory=["examples"], planner=["planner", "critic"], actor=["tools", "mapper"])
    return compile_method(graph, "interecagent")


graph = build()
