"""InteRecAgent: a model plans all its tool calls first, they pass candidates along a bus, and a critic may ask for a
new plan."""

from ...blocks.builder import begin, finish
from ...blocks.planners import tools_node
from ...blocks.reflection import add_retry
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from .steps import PlanState, criticised, find_examples, map_to_items, planned
from .tools import toolbox


@step
def plan(state: PlanState, run: Run) -> Update:
    return planned(state, run, toolbox(state, run), {})


@step
def criticise(state: PlanState, run: Run) -> Update:
    return criticised(state, run, {})


def build() -> RankingGraph:
    graph = begin(PlanState, "examples")
    graph.add_sequence(
        [
            ("examples", find_examples),
            ("planner", plan),
            ("tools", tools_node(toolbox)),
            ("mapper", map_to_items),
            ("critic", criticise),
        ]
    )
    add_retry(graph, "critic", again="planner", then="answer")
    return finish(graph, "interecagent")


graph = build()
