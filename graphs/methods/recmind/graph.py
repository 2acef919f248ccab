"""RecMind with Self-Inspiring: after each step the model may open another path, and no path is ever dropped."""

from pydantic import Field

from ....core.options import ModelSettings
from ...blocks import lookups
from ...blocks.builder import AgentState, begin, finish
from ...blocks.candidates import Facts, ranked, wishes
from ...blocks.planners import Tools, branch, on_path, paths, react, tools_node
from ...blocks.tool_loop import has_calls, made, scratchpad
from ...runtime.run import Run, Update, step
from ...state import RankingGraph
from . import prompts

STEPS = 8


class Options(ModelSettings):
    title = "recmind"

    branches: int = Field(2, ge=0, le=8)
    """How many further paths may be opened. With 0 it is a single chain of thought."""


def toolbox(state: AgentState, run: Run) -> Tools:
    """Personal memory and then knowledge of the world. The model reaches both through tools alone."""
    return {
        "history": lookups.history(state, run),
        "tastes": lookups.tastes(state, run),
        "details": lookups.details(state, run),
        "search": lookups.search(state, run),
    }


@step
def plan(state: AgentState, run: Run) -> Update:
    """It goes on along the newest path, and reads them all. Only its own steps count towards the limit."""
    most = min(STEPS, run.limits.steps) + paths(state) - 1
    calls = react(state, run, prompts.PLANNER, _task(state, run), toolbox(state, run), most)
    return {"calls": on_path(calls, paths(state))}


@step
def inspire(state: AgentState, run: Run) -> Update:
    """Only a planned step has an alternative: one that opened a path is an alternative itself."""
    if "thought" not in made(state)[-1] or paths(state) > run.options(Options).branches:
        return {}
    return {"calls": branch(state, run, prompts.INSPIRE, _task(state, run), toolbox(state, run))}


@step
def conclude(state: AgentState, run: Run) -> Update:
    return {"slate": ranked(run, prompts.ANSWER, {**wishes(state), "found": scratchpad(state)}, state["slate"])}


def _task(state: AgentState, run: Run) -> Facts:
    return {**wishes(state), "some_candidates": "; ".join(lookups.leading(state, run))}


def build() -> RankingGraph:
    graph = begin(AgentState, "planner")
    graph.add_node("planner", plan).add_node("ranker", conclude)
    graph.add_sequence([("tools", tools_node(toolbox)), ("inspire", inspire)])
    graph.add_conditional_edges("planner", has_calls, {True: "tools", False: "ranker"})
    graph.add_conditional_edges("inspire", has_calls, {True: "tools", False: "planner"})
    return finish(graph, "recmind", "ranker")


graph = build()
