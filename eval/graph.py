"""The evaluation graph. Cases and rows stay in the run's folder, so its state is small whatever their number."""

from contextlib import nullcontext
from contextvars import Context as BareVariables
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ..core.errors import RecgraphError
from ..core.notes import Note, note
from ..graphs.context import Context
from ..graphs.registry import is_built_in_ranking_method
from ..graphs.runtime.resources import Resources
from .execution.failures import StopReason, report_stop
from .execution.ray import check_ray_compatible, connect_cluster
from .metrics.scorer import candidate_ids
from .reports.files import write_reports
from .reports.summary import summarize
from .runner.prepare import check_methods, open_run
from .runner.runner import EvalRunner
from .runner.worker import open_worker
from .simulation.config import Endpoints
from .simulation.fidelity.records import save_fidelity
from .spec.config import EvalConfig, graph_input_fields, parse_eval_config
from .spec.igd_variants import IgdSettings, build_igd_ablations, expand_igd_settings, igd_settings_by_label
from .spec.variants import Variant
from .store.run_folder import TITLES_FILE, RunFolder, shown_item_ids

Evaluation = TypedDict("Evaluation", graph_input_fields(EvalConfig), total=False)  # type: ignore[misc]
"""A plan's fields, left to `sweep` to check, so that a mistake gets a message of ours."""


class Result(TypedDict):
    summary: dict[str, Any]
    folder: str
    notes: list[Note]


class State(Result):
    plan: dict[str, Any]
    arms: dict[str, IgdSettings]
    choice: str | None
    """How validation chose among them, in words."""
    reach: Endpoints | None
    stop: StopReason | None


def sweep(state: Evaluation, runtime: Runtime[Context]) -> dict[str, Any]:
    """Where `igd` has several settings, a run of its own on the validation cases chooses the one to test."""
    plan, context = parse_eval_config(state), runtime.context or Context()
    arms = (
        igd_settings_by_label(expand_igd_settings((context.igd or {}) | (plan.igd or {})))
        if "igd" in plan.methods and is_built_in_ranking_method("igd")
        else {}
    )
    if len(arms) < 2 or plan.validation:
        return {"plan": plan.model_dump(), "arms": arms, "choice": None}
    if not plan.can_validate or plan.benchmark == "robustness":
        raise RecgraphError(
            "Several values for --igd need validation cases to choose by, which only d3 and next-item's own splits "
            "have. Give one value for each setting."
        )
    check_methods(plan.model_copy(update={"baseline": None}), Resources(context), arms)
    out = plan.out and f"{Path(plan.out).expanduser().absolute()}-validation"
    trial = plan.model_dump() | {"methods": ["igd"], "baseline": None, "validation": True, "out": out}
    result = BareVariables().run(graph.invoke, trial, context=context)
    protocol, results = result["summary"]["protocol"], result["summary"]["results"]
    metric = protocol["headline"][0]
    chosen = max(arms, key=lambda name: results[name]["metrics"][metric]["mean"])
    choice = f"{chosen} had the best {metric} of {len(arms)} settings, on {protocol['cases']:,} validation cases"
    return {
        "plan": plan.model_dump(),
        "arms": igd_settings_by_label(build_igd_ablations(arms[chosen])),
        "choice": choice,
    }


def load(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    variants = [Variant(label, "igd", igd=settings) for label, settings in state["arms"].items()]
    folder = open_run(EvalConfig(**state["plan"]), Resources(runtime.context), variants, state["choice"])
    return {"folder": str(folder.path)}


def fan_out(state: State, runtime: Runtime[Context]) -> dict[str, Any]:
    """The simulation graph has this node too, and `score` and `report`."""
    plan, folder = state["plan"], RunFolder(Path(state["folder"]))
    with folder.lock_rows():
        saved = folder.count_answers()
        notes = [note("resumed", f"{saved:,} answers were in {folder.path} already, and are kept.")] if saved else []
        if folder.is_finished():
            return {"stop": None, "notes": notes}
        given, about = runtime.context or Context(), folder.manifest
        make, model = partial(open_worker, folder.path.absolute(), given, state.get("reach")), about.protocol.model
        if plan["ray"]:
            check_ray_compatible(
                plan.get("methods") or plan["recommenders"], replace(given, data=about.data, model=model)
            )
        uses_gpu = model.startswith("local:") or bool(about.arms)
        with (
            connect_cluster(plan["ray"], make, plan["concurrency"], uses_gpu)
            if plan["ray"]
            else nullcontext() as cluster
        ):
            runner = EvalRunner(folder, make(), plan["max_cost"], cluster)
            return {"stop": runner.run(), "notes": notes}


def score(state: State) -> dict[str, Any]:
    folder = RunFolder(Path(state["folder"]))
    catalog = Resources(Context(data=folder.manifest.data)).engine.catalog
    named = (chain(c.history, c.targets, c.ask.get("liked", ()), candidate_ids(c.ask)) for c in folder.cases())
    planted = folder.manifest.changes["planted"] if folder.manifest.changes else {}
    ids = set(chain(planted, chain.from_iterable(chain(named, map(shown_item_ids, folder.rows())))))
    folder.write_json_lines(
        TITLES_FILE, [{item: catalog.titles[catalog.rows[item]] for item in sorted(ids) if item in catalog.rows}]
    )
    errors = {row["method"]: row for row in folder.rows() if row["error"]}
    failed = [
        note(
            "failed_cases",
            f"{name} failed on some cases, which count as misses. The case {row['case']}: {row['error']}",
        )
        for name, row in errors.items()
    ]
    return {"summary": summarize([folder], None), "notes": state["notes"] + failed}


def report(state: State) -> dict[str, Any]:
    folder, stop = RunFolder(Path(state["folder"])), state["stop"]
    write_reports([folder], state["summary"], folder.path)
    save_fidelity(state["summary"])
    if not stop:
        return {}
    advice = f"Its finished cases are in {folder.path}; run it again to go on."
    return {"notes": [*state["notes"], report_stop(stop, advice)]}


def build() -> CompiledStateGraph[Any, Context, Any, Result]:
    graph = StateGraph(State, input_schema=Evaluation, output_schema=Result, context_schema=Context)
    nodes: list[Any] = [sweep, load, fan_out, score, report]
    graph.add_sequence(nodes)
    graph.add_edge(START, "sweep")
    graph.set_finish_point("report")
    return graph.compile(name="evaluation")


graph = build()
