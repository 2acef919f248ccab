"""The audit graph. Every step is kept in the audit's folder, so a second run replays what the first one finished."""

from typing import Any
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...core.notes import Note
from ...core.progress import report_progress
from ...graphs.context import Context
from ...graphs.runtime.parent_context import find_context
from ...graphs.runtime.resources import Resources
from ..execution.progress import stream_progress
from ..spec.graph_inputs import INPUT_NOTES, CheckedGraph, compile_checked, graph_input_fields
from .agents import copy_to_arm
from .config import AuditConfig
from .folder import PROBES_FILE
from .nodes.collect_arms import collect_probes
from .nodes.fuse import graph as fuse_graph
from .nodes.initialize import graph as initialize_graph
from .nodes.interact import graph as interact_graph
from .prepare import prepare_audit
from .probes import read_probes
from .reports.files import write_reports
from .reports.summary import summarize
from .runtime import get_audit_runtime
from .state import PopulationState

Audit = TypedDict("Audit", graph_input_fields(AuditConfig), total=False)  # type: ignore[misc]
"""The config's fields, left to `prepare` to check, so that a mistake gets a message of ours."""


class Result(TypedDict):
    summary: dict[str, Any]
    folder: str
    notes: list[Note]


class State(PopulationState):
    summary: dict[str, Any]
    notes: list[Note]
    stop: str | None
    """The error that ended the evaluation early, if one did."""


@stream_progress
def prepare(state: Audit, runtime: Runtime[Context]) -> dict[str, Any]:
    """Check the config, and open the audit's folder."""
    report_progress("Preparing the audit")
    config, folder = prepare_audit(state, Resources(find_context(runtime.context)))
    if not config.reuse:
        report_progress("Creating the agents")
    return {
        "plan": config.model_dump(),
        "folder": str(folder.path),
        "run": uuid4().hex,
        "stop": None,
        "notes": state.get(INPUT_NOTES, []),
    }


@stream_progress
def interact(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Play the rounds that come before this generation's fusion."""
    rounds = state["plan"]["warm_up"]
    inputs = state | {"phase": f"generation-{state['generation'] + 1}", "rounds": rounds}
    # LangGraph shows a subgraph only if the node's own function names it.
    population = interact_graph.invoke(inputs, _allow_rounds(rounds))["population"]
    # `fuse` is a subgraph, whose own events a stream leaves out unless it asks for subgraphs.
    report_progress("Fusing the agents")
    return {"population": population}


def save_probes(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Write probes.json, which this audit and later ones evaluate."""
    audit = get_audit_runtime(state, runtime)
    probes = audit.folder.load_or_run_step("probes", lambda _: collect_probes(audit, state["population"]).model_dump())
    audit.folder.write_json(PROBES_FILE, probes)
    return {}


@stream_progress
def evaluate(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Play the rounds that are measured. All the arms go through each round together."""
    probes = read_probes(state["folder"], get_audit_runtime(state, runtime).engine.catalog)
    unsteered = [copy_to_arm(agent, "unsteered") for agent in probes.agents if agent["arm"] == "base"]
    agents = [*unsteered, *probes.agents]
    rounds = state["plan"]["rounds"]
    inputs = state | {"population": agents, "phase": "evaluation", "rounds": rounds}
    try:
        interact_graph.invoke(inputs, _allow_rounds(rounds))
    except RecgraphError as error:
        return {"population": agents, "stop": str(error)}
    return {"population": agents}


@stream_progress
def report(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Report on the finished rounds. Then raise the error that stopped the audit, if one did."""
    report_progress("Writing the reports")
    audit = get_audit_runtime(state, runtime)
    summary = summarize(audit, state["population"])
    if summary:
        write_reports(summary, audit.folder.path)
    if state["stop"]:
        saved = "saved and reported" if summary else "saved"
        raise RecgraphError(
            f"{state['stop']} The finished rounds are {saved} in {state['folder']}; run the audit again to go on."
        )
    return {"summary": summary}


def _allow_rounds(rounds: int) -> RunnableConfig:
    """Return a config under which the subgraph can play so many rounds, of two steps each."""
    return {"recursion_limit": 2 * rounds + 5}


def _has_generations_left(state: State) -> bool:
    return state["generation"] < state["plan"]["generations"]


def build() -> CheckedGraph:
    """Compile the graph. With saved probes, it goes straight to `evaluate`."""
    graph = StateGraph(State, input_schema=Audit, output_schema=Result, context_schema=Context)
    graph.add_node(prepare)
    graph.add_node("initialise", initialize_graph)
    graph.add_sequence([("interact", interact), ("fuse", fuse_graph)])
    graph.add_sequence([save_probes, evaluate, report])
    graph.add_edge(START, "prepare")
    graph.add_conditional_edges(
        "prepare", lambda state: bool(state["plan"]["reuse"]), {True: "evaluate", False: "initialise"}
    )
    for node in ("initialise", "fuse"):
        graph.add_conditional_edges(node, _has_generations_left, {True: "interact", False: "save_probes"})
    return compile_checked(graph, "audit")


graph = build()
