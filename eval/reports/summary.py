"""From the rows of one or more runs to each method's scores, intervals and paired tests."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...llm.usage import UNKNOWN_USAGE_KEYS, UNPRICED_CALLS, count_unknown_calls, sum_usage
from ..metrics.intervals import Estimate
from ..simulation.fidelity.records import read_fidelity
from ..spec.variants import UNPERTURBED
from ..store.run_folder import TITLES_FILE, RunFolder
from .columns import USAGE_FIELDS, MethodColumns
from .comparisons import compare_methods
from .coverage import compute_exposure_metrics
from .feedback import compute_feedback_metrics
from .fidelity import compute_pooled_metrics
from .findings import describe_findings
from .format import better_direction, find_reference, headline_metrics, list_metrics, sort_metrics
from .jackknife import Jackknife
from .rows import read_rows
from .runs import (
    ReportedRun,
    find_run_with_slices,
    list_table_rows,
    load_comparable_runs,
    merge_protocols,
    perturbation_labels,
    read_catalog_titles,
    resolve_baseline_label,
)
from .scores import CaseScores, MetricScores, SeedColumns, SeedPooledMetrics
from .subsets import MAX_GROUPS, CaseSubset, find_subsets, keep_largest_groups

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
    answers = _read_columns(runs, max(protocol["cutoffs"]), seed)
    scored_keys = _select_shared_cases(answers)
    case_count = len(scored_keys)
    protocol["baseline"] = baseline_label
    protocol["complete"] = case_count >= protocol["cases"]
    protocol["scored_cases"] = case_count
    if perturbed_labels and baseline is None:
        protocol["compared_with"] = "each method's clean arm"
    if perturbed_labels:
        protocol["arms"] = [arms for label, arms in perturbed_labels.items() if label == arms[UNPERTURBED]]
    if key := runs[0].protocol.fidelity_key:  # it may have been measured since the run, or on another machine
        protocol["fidelity"] = read_fidelity(key) or runs[0].protocol.fidelity
    pooled_answers = _pool_metrics(runs, answers, protocol)
    methods: dict[str, SeedColumns] = {}
    pooled: dict[str, SeedPooledMetrics] = {}
    for label, names in list_table_rows(runs).items():
        methods[label] = {method_seed: answers[name] for method_seed, name in names.items()}
        pooled[label] = {method_seed: pooled_answers[name] for method_seed, name in names.items()}

    models = {run.table_labels[method]: run.protocol.get_model(method) for run in runs for method in run.labels}
    results = {label: {"model": models[label], **_summarize_method(methods[label], case_count)} for label in methods}
    _add_scores(results, methods, pooled, seed)
    _add_trainings(results, runs, protocol)
    for label, result in results.items():
        siblings = perturbed_labels.get(label)
        # The lists' items are only known where coverage is.
        if siblings and label != siblings[UNPERTURBED] and any(pooled[label].values()):
            clean = methods[siblings[UNPERTURBED]]
            result["metrics"] |= _compute_moved_shares(methods[label], clean, protocol["cutoffs"], seed)
        if not protocol["complete"]:
            result["finished"] = _summarize_finished_rows(methods[label])

    summary: dict[str, Any] = {"protocol": protocol, "results": results}
    _add_comparisons(summary, methods, pooled, seed)
    _add_slices_and_groups(summary, methods, runs, scored_keys, seed)
    summary["findings"] = describe_findings(summary)
    return summary


def _add_scores(
    results: dict[str, dict[str, Any]], methods: dict[str, SeedColumns], pooled: dict[str, SeedPooledMetrics], seed: int
) -> None:
    """Add each method's estimates to its result, and its figures with each seed if it has seeds."""
    pooled_metrics = [name for by_seed in pooled.values() for metrics in by_seed.values() for name in metrics]
    for metric in dict.fromkeys([*_list_case_metrics(methods), *sort_metrics(pooled_metrics)]):
        scores = MetricScores(metric, methods, pooled)
        for label, result in results.items():
            estimate = scores.estimate(label, seed)
            if estimate is None:
                continue
            result["metrics"][metric] = estimate
            if 0 < scores.count_cases(label) < result["cases"]:
                result.setdefault("metric_cases", {})[metric] = scores.count_cases(label)
            if "seeds" in result:
                for method_seed, mean in scores.compute_seed_means(label).items():
                    result["seeds"][str(method_seed)][metric] = mean


def _add_trainings(results: dict[str, dict[str, Any]], runs: Sequence[ReportedRun], protocol: dict[str, Any]) -> None:
    """Add what each trained agent has learned from. Its usage is the sum over its seeds."""
    for run in runs:
        for method, report in run.folder.training_reports().items():
            if method not in run.labels:
                continue
            result = results[run.table_labels[method]]
            training = _mark_unknown_usage(report)
            if earlier := result.get("training"):
                training = earlier | {"usage": sum_usage([earlier["usage"], training["usage"]])}
            result["training"] = training
            protocol["caveats"].append(_describe_training(run.labels[method], report))


def _add_slices_and_groups(
    summary: dict[str, Any],
    methods: dict[str, SeedColumns],
    runs: Sequence[ReportedRun],
    scored_keys: NDArray,
    seed: int,
) -> None:
    """Add the slices to the summary, and the groups to each method's result."""
    source = find_run_with_slices(runs)
    definitions = source.protocol.slice_definitions
    slices, groups = find_subsets(source.folder.cases(), definitions, scored_keys, seed)
    has_partial_cases = any(len(subset.partial_positions) for subset in slices.values())
    for run in runs:
        is_rescored = run.protocol.slice_definitions and (run.folder.path / TITLES_FILE).exists()
        if has_partial_cases and not is_rescored:
            summary["protocol"]["caveats"].append(
                f"For the run in {run.folder.path.resolve().name}, a slice leaves out the cases that have other "
                "targets too. Repeat the run's command with its folder as --out to score them."
            )
    for name, subset in slices.items():
        results = _summarize_subset(summary, methods, subset, seed)
        entry = {"definition": definitions[name], "cases": len(subset.positions), "results": results}
        summary.setdefault("slices", {})[name] = entry
    if len(groups) > MAX_GROUPS:
        caveat = f"Only the {MAX_GROUPS} largest of {len(groups):,} groups are reported. cases.csv has every case's."
        summary["protocol"]["caveats"].append(caveat)
    for name, subset in keep_largest_groups(groups).items():
        for label, result in _summarize_subset(summary, methods, subset, seed).items():
            summary["results"][label].setdefault("groups", {})[name] = {"cases": len(subset.positions), **result}


def _summarize_subset(
    summary: dict[str, Any], methods: dict[str, SeedColumns], subset: CaseSubset, seed: int
) -> dict[str, dict[str, Any]]:
    """Return each method's means on some of the cases, and its paired differences on the headline metrics."""
    results: dict[str, dict[str, Any]] = {label: {"metrics": {}} for label in methods}
    headline = headline_metrics(summary)
    for metric in _list_case_metrics(methods):
        scores = MetricScores(metric, methods, {}, subset)
        for label, result in results.items():
            if estimate := scores.estimate(label, seed):
                result["metrics"][metric] = estimate
            reference = find_reference(summary, label)
            if metric not in headline or label == reference:
                continue
            if difference := scores.estimate_difference(label, reference, seed):
                result.setdefault("differences", {})[metric] = difference
    return results


def _list_case_metrics(methods: dict[str, SeedColumns]) -> list[str]:
    """Return the metrics that are means over cases, sorted."""
    all_columns = [columns for by_seed in methods.values() for columns in by_seed.values()]
    return sort_metrics(name for columns in all_columns for name in columns.metrics.names())


def _add_comparisons(
    summary: dict[str, Any], methods: dict[str, SeedColumns], pooled: dict[str, SeedPooledMetrics], seed: int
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


def _summarize_finished_rows(by_seed: SeedColumns) -> dict[str, Any]:
    """Return the number and the cost of all of a method's rows, scored or not."""

    def read_usage(name: str) -> NDArray:
        return np.nan_to_num(np.concatenate([columns.usage.column(name) for columns in by_seed.values()]))

    costs = read_usage("cost_usd")
    finished = {"cases": len(costs), "cost_usd": math.fsum(costs)}
    if unpriced_calls := int(read_usage(UNPRICED_CALLS).sum()):
        finished[UNPRICED_CALLS] = unpriced_calls
    return finished


def _mark_unknown_usage(training: dict[str, Any]) -> dict[str, Any]:
    """Return a training report whose usage says what its notes do of unknown tokens and prices."""
    unknown = count_unknown_calls(training.get("notes", ()), training["usage"]["calls"])
    return training | {"usage": unknown | training["usage"]}


def _read_columns(runs: Sequence[ReportedRun], depth: int, seed: int) -> dict[str, MethodColumns]:
    """Return each label's rows, with the first `depth` items of each list."""
    item_numbers = {item: number for number, item in enumerate(read_catalog_titles(runs))}
    slice_names = find_run_with_slices(runs).protocol.slice_definitions
    methods = {}
    for run in runs:
        turns = run.protocol.turns
        ceilings = {"turns": turns + 1, "queries": turns} | run.protocol.ceilings
        run_columns = {method: MethodColumns(item_numbers, depth, seed, ceilings, slice_names) for method in run.labels}
        for row in read_rows(run.folder):
            if row["method"] in run_columns:  # the folder keeps the rows of a method that a later command left out
                run_columns[row["method"]].add(row)
        for method, columns in run_columns.items():
            columns.flush()
            methods[run.labels[method]] = columns
    return methods


def _select_shared_cases(methods: dict[str, MethodColumns]) -> NDArray:
    """Select the cases that every method has finished, and return their keys, sorted."""
    keys = reduce(np.intersect1d, (np.unique(columns.case_keys()) for columns in methods.values()))
    for columns in methods.values():
        columns.select_cases(keys)
    return keys


def _pool_metrics(
    runs: Sequence[ReportedRun], methods: dict[str, MethodColumns], protocol: dict[str, Any]
) -> dict[str, _PooledMetrics]:
    """Return each label's pooled metrics. If coverage and Gini can't be known, add a caveat to `protocol`."""
    if runs[0].protocol.held_out_feedback:
        return compute_feedback_metrics(runs)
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


def _summarize_method(by_seed: SeedColumns, case_count: int) -> dict[str, Any]:
    """Return a method's result without its scores. Its counts and its usage cover all its seeds."""

    def read_usage(name: str) -> NDArray:
        parts = [columns.selected_column(columns.usage, name) for columns in by_seed.values()]
        return np.nan_to_num(np.concatenate(parts))

    usage = {}
    medians = {}
    for name in USAGE_FIELDS:
        values = read_usage(name)
        if name in ("cost_usd", "seconds"):
            usage[name] = math.fsum(values)
        else:
            usage[name] = int(values.sum())
        medians[name] = float(np.median(values)) if case_count else 0.0
    for name in UNKNOWN_USAGE_KEYS:
        if calls := int(read_usage(name).sum()):
            usage[name] = calls
    faults: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    for columns in by_seed.values():
        faults.update(columns.count_cases(columns.failures) | columns.count_cases(columns.repairs))
        notes.update(columns.count_cases(columns.notes))
    result: dict[str, Any] = {
        "cases": case_count,
        "failures": faults["failed"],
        "repaired": faults["repaired"],
        "usage": usage,
        "medians": medians,
        "notes": dict(sorted(notes.items())),
        "metrics": {},
    }
    if None not in by_seed:
        result["seeds"] = {str(method_seed): {} for method_seed in by_seed}
    return result


def _compute_moved_shares(
    perturbed: SeedColumns, clean: SeedColumns, cutoffs: Sequence[int], seed: int
) -> dict[str, Estimate]:
    """Return `moved@k`. A list is compared with the clean one of the same seed."""
    shares = {}
    for k in cutoffs:
        moved = {
            method_seed: _compute_moved(columns.shown_items()[:, :k], clean[method_seed].shown_items()[:, :k])
            for method_seed, columns in perturbed.items()
        }
        shares[f"moved@{k}"] = CaseScores(moved).estimate(seed, max_score=1.0)
    return shares


def _compute_moved(lists: NDArray, clean_lists: NDArray) -> NDArray:
    """Return, of each perturbed list and its clean one, the share of the longer that the other lacks."""
    is_item = lists >= 0
    shared_counts = sum(((lists == items[:, None]) & is_item).sum(axis=1) for items in clean_lists.T)
    lengths = np.maximum(is_item.sum(axis=1), (clean_lists >= 0).sum(axis=1))
    return (lengths - shared_counts) / lengths.clip(min=1)
