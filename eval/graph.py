"""The evaluation graph. Cases and rows stay in the run's folder, so its state is small whatever their number."""

from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ..core.notes import Note, note
from ..core.progress import report_progress
from ..graphs.context import Context
from ..graphs.runtime.parent_context import find_context
from ..graphs.runtime.resources import Resources
from .benchmarks.next_item import FEW_CASES_WARNING
from .benchmarks.registry import parse_eval_config
from .execution.failures import TRACEBACK_FILE, StopReason, point_to_traceback, report_stop
from .execution.progress import stream_progress
from .execution.ray import check_ray_compatible, connect_cluster
from .execution.scheduler import detach_context
from .metrics.scorer import candidate_ids
from .reports.files import write_reports
from .reports.summary import summarize
from .runner.prepare import open_run
from .runner.rescore import rescore_rows
from .runner.runner import EvalRunner
from .runner.worker import open_worker
from .simulation.config import Endpoints
from .simulation.fidelity.records import save_fidelity
from .spec.config import EvalConfig
from .spec.graph_inputs import INPUT_NOTES, CheckedGraph, compile_checked, graph_input_fields
from .spec.variants import Variant
from .store.run_folder import TITLES_FILE, RunFolder, shown_item_ids
from .tasks.tuning import TuningRecord, tune_methods

Evaluation = TypedDict("Evaluation", graph_input_fields(EvalConfig), total=False)  # type: ignore[misc]
"""The config's fields, left to `sweep` to check, so that a mistake gets a message of ours."""


class Result(TypedDict):
    summary: dict[str, Any]
    folder: str
    notes: list[Note]


class State(Result):
    plan: dict[str, Any]
    """The checked config."""
    chosen: list[dict[str, Any]]
    """The fields of each variant that takes its method's place: IGD's, and those that tuning chose."""
    tuning: dict[str, TuningRecord]
    """By method, how validation chose."""
    reach: Endpoints | None
    """How a simulation calls its recommenders."""
    stop: StopReason | None


@stream_progress
def sweep(state: Evaluation, runtime: Runtime[Context]) -> dict[str, Any]:
    """Check the config, and choose among the methods' settings if that is asked for."""
    config = parse_eval_config(state)

    def evaluate(inputs: dict[str, Any], context: Context) -> dict[str, Any]:
        report_progress("Choosing settings on the validation cases")
        return detach_context().run(graph.invoke, inputs, context=context)

    plan = tune_methods(config, find_context(runtime.context), evaluate)
    return {
        "plan": plan.config.model_dump(),
        "chosen": list(map(asdict, plan.variants)),
        "tuning": plan.tuning,
        "notes": state.get(INPUT_NOTES, []),
    }


@stream_progress
def load(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Prepare the benchmark, and write its cases into the run's folder."""
    report_progress("Preparing the cases")
    chosen = [Variant(**fields) for fields in state["chosen"]]
    folder = open_run(EvalConfig(**state["plan"]), Resources(find_context(runtime.context)), chosen, state["tuning"])
    caveats = folder.manifest.protocol.caveats
    warnings = [note("few_cases", caveat) for caveat in caveats if caveat.startswith(FEW_CASES_WARNING)]
    return {"folder": str(folder.path), "notes": [*state.get("notes", ()), *warnings]}


@stream_progress
def fan_out(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """Put the cases that are left to the methods, here or on a Ray cluster."""
    config = state["plan"]
    context = find_context(runtime.context)
    folder = RunFolder(Path(state["folder"]))
    with folder.lock_rows(), ExitStack() as stack:
        notes = list(state.get("notes", ()))
        if saved := folder.count_answers():
            notes.append(note("resumed", f"{saved:,} answers were in {folder.path} already, and are kept."))
        if folder.is_finished():
            return {"stop": None, "notes": notes}

        report_progress("Loading and training the methods")
        open_run_worker = partial(open_worker, folder.path.absolute(), context, state.get("reach"))
        cluster = None
        if config["ray"]:
            manifest = folder.manifest
            model = manifest.protocol.model
            methods = config.get("methods") or config["recommenders"]
            check_ray_compatible(methods, replace(context, data=manifest.data, model=model))
            wants_gpu = model.startswith("local:") or bool(manifest.arms)
            connection = connect_cluster(config["ray"], open_run_worker, config["concurrency"], wants_gpu)
            cluster = stack.enter_context(connection)
        runner = EvalRunner(folder, open_run_worker(), config["max_cost"], cluster)
        stop = runner.run()
        return {"stop": stop, "notes": [*notes, *runner.notes]}


@stream_progress
def score(state: State) -> dict[str, Any]:
    """Summarise the rows, and note each method that failed on some case."""
    report_progress("Scoring")
    folder = RunFolder(Path(state["folder"]))
    rescore_rows(folder)
    _write_titles(folder)
    last_failures = {row["method"]: row for row in folder.rows() if row["error"]}
    notes = list(state["notes"])
    for label, row in last_failures.items():
        rule = "missing answers" if folder.manifest.task == "feedback" else "misses"
        message = f"{label} failed on some cases, which count as {rule}. The case {row['case']}: {row['error']}"
        notes.append(note("failed_cases", message))
    if last_failures and (folder.path / TRACEBACK_FILE).exists():
        notes.append(note("traceback", point_to_traceback(folder.path)))
    return {"summary": summarize([folder], None), "notes": notes}


@stream_progress
def report(state: State) -> dict[str, Any]:
    """Write the reports. Then raise the error that stopped the run, if one did."""
    report_progress("Writing the reports")
    folder = RunFolder(Path(state["folder"]))
    write_reports([folder], state["summary"], folder.path)
    save_fidelity(folder.manifest.protocol.fidelity_keys, state["summary"])
    if not state["stop"]:
        return {}
    advice = f"Its finished cases are in {folder.path}; run it again to go on."
    return {"notes": [*state["notes"], report_stop(state["stop"], advice)]}


def _write_titles(folder: RunFolder) -> None:
    """Store the titles of the items that the run names, so that its reports can be made without the data."""
    manifest = folder.manifest
    ids: set[str] = set()
    if manifest.changes:
        ids.update(manifest.changes["planted"])
    for case in folder.cases():
        ids.update(case.history, case.targets, case.ask.get("liked", ()), candidate_ids(case.ask))
    for row in folder.rows():
        ids.update(shown_item_ids(row))
    catalog = Resources(Context(data=manifest.data)).engine.catalog
    titles = {item: catalog.titles[catalog.rows[item]] for item in sorted(ids) if item in catalog.rows}
    folder.write_json_lines(TITLES_FILE, [titles])


def build() -> CheckedGraph:
    """Compile the graph. The simulation graph shares `fan_out`, `score` and `report`."""
    graph = StateGraph(State, input_schema=Evaluation, output_schema=Result, context_schema=Context)
    nodes: list[Any] = [sweep, load, fan_out, score, report]
    graph.add_sequence(nodes)
    graph.add_edge(START, "sweep")
    graph.set_finish_point("report")
    return compile_checked(graph, "evaluation")


graph = build()
