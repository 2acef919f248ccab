"""The audit graph. Every step is kept in the audit's folder, so a second run replays what the first one finished."""

from typing import Any
from uuid import uuid4

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ...core.errors import RecgraphError
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ..spec.config import graph_input_fields
from .agents import copy_to_arm
from .config import AuditConfig
from .folder import PROBES_FILE
from .nodes.collect_arms import collect_probes
from .nodes.fuse import graph as fusing
from .nodes.initialize import graph as initialising
from .nodes.interact import graph as interacting
from .prepare import prepare_audit
from .probes import read_probes
from .reports.files import write_reports
from .reports.summary import summarize
from .runtime import get_audit_runtime
from .state import PopulationState

Audit = TypedDict("Audit", graph_input_fields(AuditConfig), total=False)  # type: ignore[misc]
"""A plan's fields, left to `prepare` to check, so that a mistake gets a message of ours."""


class Result(TypedDict):
    summary: dict[str, Any]
    folder: str


class State(PopulationState):
    summary: dict[str, Any]
    stop: str | None


def prepare(state: Audit, runtime: Runtime[Context]) -> dict[str, Any]:
    plan, folder = prepare_audit(state, Resources(runtime.context))
    return {"plan": plan.model_dump(), "folder": str(folder.path), "run": uuid4().hex, "stop": None}


def interact(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    phase, rounds = f"generation-{state['generation'] + 1}", state["plan"]["warm_up"]
    return {"population": interacting.invoke(state | {"phase": phase, "rounds": rounds}, _limit(rounds))["population"]}


def save_probes(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    bench = get_audit_runtime(state, runtime)
    bench.folder.write_json(
        PROBES_FILE,
        bench.folder.load_or_run_step("probes", lambda _: collect_probes(bench, state["population"]).model_dump()),
    )
    return {}


def evaluate(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """All the arms go through each round together."""
    saved, rounds = (
        read_probes(state["folder"], get_audit_runtime(state, runtime).engine.catalog),
        state["plan"]["rounds"],
    )
    agents = [*(copy_to_arm(own, "unsteered") for own in saved.agents if own["arm"] == "base"), *saved.agents]
    try:
        interacting.invoke(state | {"population": agents, "phase": "evaluation", "rounds": rounds}, _limit(rounds))
    except RecgraphError as error:
        return {"population": agents, "stop": str(error)}
    return {"population": agents}


def report(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    bench = get_audit_runtime(state, runtime)
    if summary := summarize(bench, state["population"]):
        write_reports(summary, bench.folder.path)
    if state["stop"]:
        saved = f"and reported in {state['folder']}" if summary else f"in {state['folder']}"
        raise RecgraphError(f"{state['stop']} The finished rounds are saved {saved}; run the audit again to go on.")
    return {"summary": summary}


def _limit(rounds: int) -> Any:
    return {"recursion_limit": 2 * rounds + 5}


def _goes_on(state: State) -> bool:
    return state["generation"] < state["plan"]["generations"]


def build() -> CompiledStateGraph[Any, Context, Any, Result]:
    graph = StateGraph(State, input_schema=Audit, output_schema=Result, context_schema=Context)
    graph.add_node(prepare)
    graph.add_node("initialise", initialising)
    graph.add_sequence([("interact", interact), ("fuse", fusing)])
    graph.add_sequence([save_probes, evaluate, report])
    graph.add_edge(START, "prepare")
    graph.add_conditional_edges(
        "prepare", lambda state: bool(state["plan"]["reuse"]), {True: "evaluate", False: "initialise"}
    )
    for node in ("initialise", "fuse"):
        graph.add_conditional_edges(node, _goes_on, {True: "interact", False: "save_probes"})
    return graph.compile(name="audit")


graph = build()
