"""The simulation graph: the evaluation graph's runner and reports, on a folder of simulated users."""

from pathlib import Path
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ..graphs.context import Context
from ..graphs.runtime.parent_context import find_context
from ..graphs.runtime.resources import Resources
from .graph import Result, State, fan_out, report, score
from .reports.simulation_logs import write_interaction_logs
from .simulation.config import SimulationConfig, validate_simulation_config
from .simulation.prepare import open_simulation
from .spec.config import graph_input_fields
from .store.run_folder import RunFolder

Simulating = TypedDict("Simulating", graph_input_fields(SimulationConfig), total=False)  # type: ignore[misc]


def load(state: Simulating, runtime: Runtime[Context]) -> dict[str, Any]:
    """Check the config, and write the simulated users into the run's folder."""
    config = validate_simulation_config(state)
    folder, endpoints = open_simulation(config, Resources(find_context(runtime.context)))
    return {"plan": config.model_dump(), "folder": str(folder.path), "reach": endpoints}


def export(state: State) -> dict[str, Any]:
    """Write what the users did, as a data set for each recommender."""
    write_interaction_logs(RunFolder(Path(state["folder"])))
    return {}


def build() -> CompiledStateGraph[Any, Context, Any, Result]:
    """Compile the graph."""
    graph = StateGraph(State, input_schema=Simulating, output_schema=Result, context_schema=Context)
    nodes: list[Any] = [load, fan_out, score, export, report]
    graph.add_sequence(nodes)
    graph.add_edge(START, "load")
    graph.set_finish_point("report")
    return graph.compile(name="simulation")


graph = build()
