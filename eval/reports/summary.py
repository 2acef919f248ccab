"""From the rows of one or more runs to each method's scores, intervals and paired differences."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..metrics.intervals import Estimate, bootstrap_interval, paired_difference
from ..simulation.fidelity.records import read_fidelity
from ..spec.variants import UNPERTURBED
from ..store.run_folder import TITLES_FILE, RunFolder
from .columns import USAGE_FIELDS, MethodColumns
from .coverage import Jackknife, compute_exposure_metrics
from .fidelity import compute_pooled_metrics
from .format import sort_metrics
from .runs import (
    ReportedRun,
    load_comparable_runs,
    merge_protocols,
    perturbation_labels,
    read_catalog_titles,
    resolve_baseline_label,
)


def summarize(folders: Sequence[RunFolder], baseline: str | None = None) -> dict[str, Any]:
    """The content of summary.json. Only the cases that every method has finished are scored."""
    runs = load_comparable_runs(folders)
    arms, given, baseline = perturbation_labels(runs), baseline, resolve_baseline_label(runs, baseline)
    references = {label: own[UNPERTURBED] for label, own in arms.items()} if given is None else {}
    protocol, seed = merge_protocols(runs), runs[0].protocol.seed
    methods = _read(runs, max(protocol["cutoffs"]), seed)
    scored = reduce(np.intersect1d, (np.unique(columns.case_keys()) for columns in methods.values()))
    for columns in methods.values():
        columns.select_cases(scored)
    protocol |= {"baseline": baseline, "complete": len(scored) >= protocol["cases"], "scored_cases": len(scored)}
    protocol |= {"compared_with": "each method's clean arm"} if references else {}

    spread: dict[str, dict[str, Jackknife]] = {label: {} for label in methods}
    is_one_list = len(scored) > 0 and runs[0].protocol.simulator is None
    if key := runs[0].protocol.fidelity_key:  # it may have been measured since the run, or on another machine
        protocol["fidelity"] = read_fidelity(key) or runs[0].protocol.fidelity
    if protocol["benchmark"] == "fidelity":
        spread = {label: compute_pooled_metrics(columns) for label, columns in methods.items()}
    elif is_one_list and all((run.folder.path / TITLES_FILE).exists() for run in runs):
        spread = {label: _exposure(columns, protocol) for label, columns in methods.items()}
    elif is_one_list:
        protocol["caveats"].append("Coverage and Gini are left out: the run was stopped before it listed its items.")

    results: dict[str, dict[str, Any]] = {}
    for run in runs:
        trainings = run.folder.training_reports()
        for method, label in run.labels.items():
            columns = methods[label]
            model = run.protocol.models.get(method, run.protocol.model)
            results[label] = {"model": model, **_result(columns, len(scored), seed)}
            result = results[label]
            if method in trainings:
                result["training"] = trainings[method]
                protocol["caveats"].append(_training_in_words(label, trainings[method]))
            result["metrics"] |= {name: spread[label][name].estimate() for name in sort_metrics(spread[label])}
            if label != (other := references.get(label, baseline)):
                result["differences"] = _differences(columns, methods[other], seed) | {
                    name: spread[label][name].difference(spread[other][name])
                    for name in sort_metrics(spread[label].keys() & spread[other].keys())
                }
            if label in arms and label != arms[label][UNPERTURBED] and spread[label]:
                result["metrics"] |= _moved(columns, methods[arms[label][UNPERTURBED]], protocol["cutoffs"], seed)
            if label in arms and label == arms[label]["advert"]:
                placebo = arms[label]["placebo"]
                result["placebo"] = {"name": placebo, "differences": _differences(columns, methods[placebo], seed)}
            if not protocol["complete"]:
                spent = math.fsum(np.nan_to_num(columns.usage.column("cost_usd")))
                result["finished"] = {"cases": len(columns.case_keys()), "cost_usd": spent}
    return {"protocol": protocol, "results": results}


def _training_in_words(label: str, training: dict[str, Any]) -> str:
    if "episodes" in training:
        said = "{label} learned from {episodes:,} earlier episodes. Unusable replies in them: {unusable_replies:,}."
        return said.format(label=label, **training)
    return (
        "{label} was trained only on the cases' users, on the latest {interactions_each:,} training interactions of "
        "each at most. Users: {users:,}; lessons: {lessons:,}, of which {repaired:,} repaired."
    ).format(label=label, **training)


def _read(runs: Sequence[ReportedRun], depth: int, seed: int) -> dict[str, MethodColumns]:
    catalogue = {item: number for number, item in enumerate(read_catalog_titles(runs))}
    methods = {}
    for run in runs:
        turns = run.protocol.turns
        ceilings = {"turns": turns + 1, "queries": turns} | run.protocol.ceilings
        own = {method: MethodColumns(catalogue, depth, seed, ceilings) for method in run.labels}
        for row in run.folder.rows():
            if row["method"] in own:  # the folder keeps the rows of a method that a later command left out
                own[row["method"]].add(row)
        for method, columns in own.items():
            columns.flush()
            methods[run.labels[method]] = columns
    return methods


def _result(columns: MethodColumns, cases: int, seed: int) -> dict[str, Any]:
    usage, medians = {}, {}
    for name in USAGE_FIELDS:
        values = np.nan_to_num(columns.selected_column(columns.usage, name))
        usage[name] = math.fsum(values) if name in ("cost_usd", "seconds") else int(values.sum())
        medians[name] = float(np.median(values)) if cases else 0.0
    result: dict[str, Any] = {
        "cases": cases,
        "failures": columns.count_cases(columns.failures).get("failed", 0),
        "repaired": columns.count_cases(columns.repairs).get("repaired", 0),
        "usage": usage,
        "medians": medians,
        "notes": columns.count_cases(columns.notes),
        "metrics": _means(columns, slice(None), seed),
    }
    if fewer := {name: count for name, count in columns.count_cases(columns.metrics).items() if count < cases}:
        result["metric_cases"] = fewer
    for group, count in columns.count_cases(columns.groups).items():
        members = np.isfinite(columns.selected_column(columns.groups, group))
        result.setdefault("groups", {})[group] = {"cases": count, "metrics": _means(columns, members, seed)}
    return result


def _means(columns: MethodColumns, members: NDArray | slice, seed: int) -> dict[str, Estimate]:
    means = {}
    for name in sort_metrics(columns.metrics.names()):
        values = columns.selected_column(columns.metrics, name)[members]
        if len(values := values[np.isfinite(values)]):
            means[name] = bootstrap_interval(values, seed, (0.0, _greatest(columns, name, values)))
    return means


def _differences(columns: MethodColumns, baseline: MethodColumns, seed: int) -> dict[str, Estimate]:
    differences = {}
    for name in sort_metrics(columns.metrics.names()):
        ours, theirs = columns.selected_column(columns.metrics, name), baseline.selected_column(baseline.metrics, name)
        if (both := np.isfinite(ours) & np.isfinite(theirs)).any():
            greatest = max(_greatest(columns, name, ours[both]), _greatest(baseline, name, theirs[both]))
            differences[name] = paired_difference(ours[both], theirs[both], seed, greatest)
    return differences


def _moved(columns: MethodColumns, clean: MethodColumns, cutoffs: Sequence[int], seed: int) -> dict[str, Estimate]:
    """The share of a list's items that are not in the clean list, or of that list's which it lacks if that is more."""
    moved, lists = {}, (columns.shown_items(), clean.shown_items())
    for k in cutoffs:
        ours, theirs = (own[:, :k] for own in lists)
        shared = sum(((ours == item[:, None]) & (ours >= 0)).sum(axis=1) for item in theirs.T)
        longer = np.maximum((ours >= 0).sum(axis=1), (theirs >= 0).sum(axis=1))
        moved[f"moved@{k}"] = bootstrap_interval((longer - shared) / longer.clip(min=1), seed, (0.0, 1.0))
    return moved


def _greatest(columns: MethodColumns, name: str, values: NDArray) -> float:
    """The best score that one more case could have. Taking 1 would swamp a metric that never comes near it."""
    measure, _, k = name.partition("@")
    if measure == "precision" and k.isdigit():
        return max(1 / int(k), float(values.max()))
    if measure == "popularity" and values.any():
        return min(1.0, float(values.max()) * (1 + 1 / len(values)))  # the unbiased estimate of a uniform's maximum
    return max(columns.ceilings.get(name, 1.0), float(values.max()))


def _exposure(columns: MethodColumns, protocol: dict[str, Any]) -> dict[str, Jackknife]:
    shown = columns.shown_items()
    return {
        name: found
        for k in protocol["cutoffs"]
        for name, found in compute_exposure_metrics(shown, k, protocol["items"]).items()
    }
