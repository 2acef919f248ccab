"""The simulation graph: the evaluation graph's runner and reports, on a folder of simulated users."""

from pathlib import Path
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ...graphs.context import Context
from ...graphs.resources import Resources
from ..folder import RunFolder
from ..graph import Result, State, fan_out, report, score
from ..plan import form_fields
from .logs import write_logs
from .plan import SimulationPlan, checked_plan
from .preparing import open_simulation

Simulating = TypedDict("Simulating", form_fields(SimulationPlan), total=False)  # type: ignore[misc]


def load(state: Simulating, runtime: Runtime[Context]) -> dict[str, Any]:
    plan = checked_plan(state)
    folder, reach = open_simulation(plan, Resources(runtime.context))
    return {"plan": plan.model_dump(), "folder": str(folder.path), "reach": reach}


def export(state: State) -> dict[str, Any]:
    write_logs(RunFolder(Path(state["folder"])))
    return {}


def build() -> CompiledStateGraph[Any, Context, Any, Result]:
    graph = StateGraph(State, input_schema=Simulating, output_schema=Result, context_schema=Context)
    nodes: list[Any] = [load, fan_out, score, export, report]
    graph.add_sequence(nodes)
    graph.add_edge(START, "load")
    graph.set_finish_point("report")
    return graph.compile(name="simulation")


graph = build()
