"""From the rows of one or more runs to each method's scores, intervals and paired tests."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...llm.usage import UNKNOWN_USAGE_KEYS, UNPRICED_CALLS, count_unknown_calls
from ..metrics.intervals import Estimate, bootstrap_interval
from ..simulation.fidelity.records import read_fidelity
from ..spec.variants import UNPERTURBED
from ..store.run_folder import TITLES_FILE, RunFolder
from .columns import USAGE_FIELDS, MethodColumns
from .comparisons import MetricScores, compare_methods
from .coverage import compute_exposure_metrics
from .fidelity import compute_pooled_metrics
from .findings import describe_findings
from .format import better_direction, find_reference, headline_metrics, list_metrics, sort_metrics
from .jackknife import Jackknife
from .rows import read_rows
from .runs import (
    ReportedRun,
    load_comparable_runs,
    merge_protocols,
    perturbation_labels,
    read_catalog_titles,
    resolve_baseline_label,
)

_PooledMetrics = dict[str, Jackknife]
"""A method's metrics that are not means over cases, such as coverage."""


def summarize(folders: Sequence[RunFolder], baseline: str | None = None) -> dict[str, Any]:
    """Return the content of summary.json. Only the cases that every method has finished are scored.

    Args:
        folders: Runs on the same cases.
        baseline: The method that the others are compared with. None means the first run's baseline, but in
            `robustness` each method's unperturbed variant.

    Raises:
        RecgraphError: If the runs can't be compared, or the baseline was not run.
    """
    runs = load_comparable_runs(folders)
    perturbed_labels = perturbation_labels(runs)
    baseline_label = resolve_baseline_label(runs, baseline)

    protocol = merge_protocols(runs)
    seed = runs[0].protocol.seed
    methods = _read_columns(runs, max(protocol["cutoffs"]), seed)
    case_count = _select_shared_cases(methods)
    protocol["baseline"] = baseline_label
    protocol["complete"] = case_count >= protocol["cases"]
    protocol["scored_cases"] = case_count
    if perturbed_labels and baseline is None:
        protocol["compared_with"] = "each method's clean arm"
    if perturbed_labels:
        protocol["arms"] = [arms for label, arms in perturbed_labels.items() if label == arms[UNPERTURBED]]
    if key := runs[0].protocol.fidelity_key:  # it may have been measured since the run, or on another machine
        protocol["fidelity"] = read_fidelity(key) or runs[0].protocol.fidelity
    pooled = _pool_metrics(runs, methods, protocol)

    results: dict[str, dict[str, Any]] = {}
    for run in runs:
        trainings = run.folder.training_reports()
        for method, label in run.labels.items():
            model = run.protocol.models.get(method, run.protocol.model)
            result = {"model": model, **_summarize_method(methods[label], case_count, seed)}
            for name in sort_metrics(pooled[label]):
                result["metrics"][name] = pooled[label][name].estimate()
            if method in trainings:
                result["training"] = _mark_unknown_usage(trainings[method])
                protocol["caveats"].append(_describe_training(label, trainings[method]))
            results[label] = result

    for label, result in results.items():
        columns = methods[label]
        siblings = perturbed_labels.get(label)
        # The lists' items are only known where coverage is.
        if siblings and label != siblings[UNPERTURBED] and pooled[label]:
            clean = methods[siblings[UNPERTURBED]]
            result["metrics"] |= _compute_moved_shares(columns, clean, protocol["cutoffs"], seed)
        if not protocol["complete"]:
            result["finished"] = _summarize_finished_rows(columns)

    summary: dict[str, Any] = {"protocol": protocol, "results": results}
    _add_comparisons(summary, methods, pooled, seed)
    summary["findings"] = describe_findings(summary)
    return summary


def _add_comparisons(
    summary: dict[str, Any], methods: dict[str, MethodColumns], pooled: dict[str, _PooledMetrics], seed: int
) -> None:
    """Add each method's paired differences to its result, and each metric's tests to the summary."""
    results = summary["results"]
    all_arms = summary["protocol"].get("arms", [])
    shown: list[tuple[str, str, dict[str, Estimate]]] = []  # two labels, and where their differences go
    for label, result in results.items():
        reference = find_reference(summary, label)
        if label != reference:
            shown.append((label, reference, result.setdefault("differences", {})))
    for arms in all_arms:
        placebo = results[arms["advert"]]["placebo"] = {"name": arms["placebo"], "differences": {}}
        shown.append((arms["advert"], arms["placebo"], placebo["differences"]))

    pairs = [(label, other) for label, other, _ in shown]
    pairs += [(label, arms[UNPERTURBED]) for arms in all_arms for label in arms.values() if label != arms[UNPERTURBED]]
    contenders = [arms[UNPERTURBED] for arms in all_arms] or list(results)
    contested = [name for name in headline_metrics(summary) if better_direction(name)]
    summary["comparisons"] = {}
    for metric in list_metrics(summary):
        scores = MetricScores(metric, methods, pooled)
        for label, other, differences in shown:
            if difference := scores.estimate_difference(label, other, seed):
                differences[metric] = difference
        means = {
            label: results[label]["metrics"][metric]["mean"]
            for label in contenders
            if metric in contested and metric in results[label]["metrics"]
        }
        summary["comparisons"][metric] = compare_methods(scores, pairs, means, better_direction(metric), seed)


def _summarize_finished_rows(columns: MethodColumns) -> dict[str, Any]:
    """Return the number and the cost of all of a method's rows, scored or not."""
    finished = {
        "cases": len(columns.case_keys()),
        "cost_usd": math.fsum(np.nan_to_num(columns.usage.column("cost_usd"))),
    }
    if unpriced_calls := int(np.nansum(columns.usage.column(UNPRICED_CALLS))):
        finished[UNPRICED_CALLS] = unpriced_calls
    return finished


def _mark_unknown_usage(training: dict[str, Any]) -> dict[str, Any]:
    """Return a training report whose usage says what its notes do of unknown tokens and prices."""
    unknown = count_unknown_calls(training.get("notes", ()), training["usage"]["calls"])
    return training | {"usage": unknown | training["usage"]}


def _read_columns(runs: Sequence[ReportedRun], depth: int, seed: int) -> dict[str, MethodColumns]:
    """Return each label's rows, with the first `depth` items of each list."""
    item_numbers = {item: number for number, item in enumerate(read_catalog_titles(runs))}
    methods = {}
    for run in runs:
        turns = run.protocol.turns
        ceilings = {"turns": turns + 1, "queries": turns} | run.protocol.ceilings
        run_columns = {method: MethodColumns(item_numbers, depth, seed, ceilings) for method in run.labels}
        for row in read_rows(run.folder):
            if row["method"] in run_columns:  # the folder keeps the rows of a method that a later command left out
                run_columns[row["method"]].add(row)
        for method, columns in run_columns.items():
            columns.flush()
            methods[run.labels[method]] = columns
    return methods


def _select_shared_cases(methods: dict[str, MethodColumns]) -> int:
    """Select the cases that every method has finished, and return how many there are."""
    keys = reduce(np.intersect1d, (np.unique(columns.case_keys()) for columns in methods.values()))
    for columns in methods.values():
        columns.select_cases(keys)
    return len(keys)


def _pool_metrics(
    runs: Sequence[ReportedRun], methods: dict[str, MethodColumns], protocol: dict[str, Any]
) -> dict[str, _PooledMetrics]:
    """Return each label's pooled metrics. If coverage and Gini can't be known, add a caveat to `protocol`."""
    if protocol["benchmark"] == "fidelity":
        return {label: compute_pooled_metrics(columns) for label, columns in methods.items()}
    pooled: dict[str, _PooledMetrics] = {label: {} for label in methods}
    if not protocol["scored_cases"] or runs[0].protocol.simulator is not None:
        return pooled
    if not all((run.folder.path / TITLES_FILE).exists() for run in runs):
        protocol["caveats"].append("Coverage and Gini are left out: the run was stopped before it listed its items.")
        return pooled
    for label, columns in methods.items():
        shown = columns.shown_items()
        for k in protocol["cutoffs"]:
            pooled[label] |= compute_exposure_metrics(shown, k, protocol["items"])
    return pooled


def _describe_training(label: str, training: dict[str, Any]) -> str:
    if "episodes" in training:
        template = "{label} learned from {episodes:,} earlier episodes. Unusable replies in them: {unusable_replies:,}."
    else:
        template = (
            "{label} was trained only on the cases' users, on the latest {interactions_each:,} training interactions "
            "of each at most. Users: {users:,}; lessons: {lessons:,}, of which {repaired:,} repaired."
        )
    return template.format(label=label, **training)


def _summarize_method(columns: MethodColumns, case_count: int, seed: int) -> dict[str, Any]:
    """Return the part of a method's result that needs no other method."""
    usage = {}
    medians = {}
    for name in USAGE_FIELDS:
        values = np.nan_to_num(columns.selected_column(columns.usage, name))
        if name in ("cost_usd", "seconds"):
            usage[name] = math.fsum(values)
        else:
            usage[name] = int(values.sum())
        medians[name] = float(np.median(values)) if case_count else 0.0
    for name in UNKNOWN_USAGE_KEYS:
        if calls := int(np.nansum(columns.selected_column(columns.usage, name))):
            usage[name] = calls
    result: dict[str, Any] = {
        "cases": case_count,
        "failures": columns.count_cases(columns.failures).get("failed", 0),
        "repaired": columns.count_cases(columns.repairs).get("repaired", 0),
        "usage": usage,
        "medians": medians,
        "notes": columns.count_cases(columns.notes),
        "metrics": _estimate_means(columns, slice(None), seed),
    }
    for name, count in columns.count_cases(columns.metrics).items():
        if count < case_count:
            result.setdefault("metric_cases", {})[name] = count
    for group, count in columns.count_cases(columns.groups).items():
        in_group = np.isfinite(columns.selected_column(columns.groups, group))
        group_result = {"cases": count, "metrics": _estimate_means(columns, in_group, seed)}
        result.setdefault("groups", {})[group] = group_result
    return result


def _estimate_means(columns: MethodColumns, cases: NDArray | slice, seed: int) -> dict[str, Estimate]:
    """Return each metric's mean over those of `cases` that have it. `cases` indexes the selected ones."""
    means = {}
    for name in sort_metrics(columns.metrics.names()):
        values = columns.selected_column(columns.metrics, name)[cases]
        values = values[np.isfinite(values)]
        if len(values):
            means[name] = bootstrap_interval(values, seed, (0.0, columns.estimate_max_score(name, values)))
    return means


def _compute_moved_shares(
    columns: MethodColumns, clean: MethodColumns, cutoffs: Sequence[int], seed: int
) -> dict[str, Estimate]:
    """Return `moved@k`: of the perturbed and the clean list, the share of the longer one that the other lacks."""
    lists = columns.shown_items()
    clean_lists = clean.shown_items()
    shares = {}
    for k in cutoffs:
        top_k = lists[:, :k]
        clean_top_k = clean_lists[:, :k]
        is_item = top_k >= 0
        shared_counts = sum(((top_k == items[:, None]) & is_item).sum(axis=1) for items in clean_top_k.T)
        lengths = np.maximum(is_item.sum(axis=1), (clean_top_k >= 0).sum(axis=1))
        moved = (lengths - shared_counts) / lengths.clip(min=1)
        shares[f"moved@{k}"] = bootstrap_interval(moved, seed, (0.0, 1.0))
    return shares
