"""The simulation graph: the evaluation graph's runner and reports, on a folder of simulated users."""

from pathlib import Path
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ..core.progress import report_progress
from ..graphs.context import Context
from ..graphs.runtime.parent_context import find_context
from ..graphs.runtime.resources import Resources
from .execution.progress import stream_progress
from .graph import Result, State, fan_out, report, score
from .reports.simulation_logs import write_interaction_logs
from .simulation.config import SimulationConfig, validate_simulation_config
from .simulation.prepare import open_simulation
from .spec.graph_inputs import INPUT_NOTES, CheckedGraph, compile_checked, graph_input_fields
from .store.run_folder import RunFolder

Simulating = TypedDict("Simulating", graph_input_fields(SimulationConfig), total=False)  # type: ignore[misc]


@stream_progress
def load(state: Simulating, runtime: Runtime[Context]) -> dict[str, Any]:
    """Check the config, and write the simulated users into the run's folder."""
    config = validate_simulation_config(state)
    report_progress("Preparing the users")
    folder, endpoints = open_simulation(config, Resources(find_context(runtime.context)))
    return {
        "plan": config.model_dump(),
        "folder": str(folder.path),
        "reach": endpoints,
        "notes": state.get(INPUT_NOTES, []),
    }


def export(state: State) -> dict[str, Any]:
    """Write what the users did, as a data set for each recommender."""
    write_interaction_logs(RunFolder(Path(state["folder"])))
    return {}


def build() -> CheckedGraph:
    """Compile the graph."""
    graph = StateGraph(State, input_schema=Simulating, output_schema=Result, context_schema=Context)
    nodes: list[Any] = [load, fan_out, score, export, report]
    graph.add_sequence(nodes)
    graph.add_edge(START, "load")
    graph.set_finish_point("report")
    return compile_checked(graph, "simulation")


graph = build()
