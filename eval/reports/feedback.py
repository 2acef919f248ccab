"""The measures of `rating` and `user-tasks` that are not means over cases, with jackknife intervals."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...recsys.text.tokens import extract_terms
from ..feedback.metrics import CHANCE, compute_concordance, compute_diversity, compute_entropy, count_terms
from ..spec.cases import Case
from ..store.run_folder import ResultRow
from .jackknife import JACKKNIFE_BLOCKS, Jackknife
from .runs import ReportedRun

_Answers = list[tuple[dict[str, Any], ResultRow]]
"""Each case's `truth` with one method's row, in an order that all methods share."""
_Measures = dict[str, Jackknife | None]


def compute_feedback_metrics(runs: Sequence[ReportedRun]) -> dict[str, dict[str, Jackknife]]:
    """Return each label's pooled metrics, on the cases that every method has finished."""
    rows_by_label: dict[str, dict[str, ResultRow]] = {label: {} for run in runs for label in run.labels.values()}
    for run in runs:
        for row in run.folder.rows():
            if row["method"] in run.labels:
                rows_by_label[run.labels[row["method"]]][row["case"]] = row
    cases_by_task: dict[str, list[Case]] = defaultdict(list)
    for case in runs[0].folder.cases():
        if all(case.id in rows for rows in rows_by_label.values()):
            case.history = []
            cases_by_task[case.ask.get("task", runs[0].protocol.benchmark)].append(case)

    pooled = {}
    for label, rows in rows_by_label.items():
        measures: _Measures = {}
        for task, cases in cases_by_task.items():
            answers = [(case.truth or {}, rows[case.id]) for case in cases]
            if all("task_left_out" in row["notes"] for _, row in answers):
                continue
            if task == "rating":
                measures |= _measure_ratings(answers, runs[0].protocol.ceilings["mae"])
            elif task == "like":
                measures |= _measure_likes(answers)
            elif task in ("name", "review", "request"):
                measures |= _measure_variety(task, [row.get("answer") for _, row in answers], "")
                measures |= _measure_variety(task, [truth["answer"] for truth, _ in answers], "real_")
        pooled[label] = {name: measure for name, measure in measures.items() if measure}
    return pooled


def _measure_ratings(answers: _Answers, max_error: float) -> _Measures:
    predicted = np.array([row["metrics"]["prediction"] for _, row in answers])
    real = np.array([truth["rating"] for truth, _ in answers])
    return {
        "rmse": _jackknife(lambda errors: math.sqrt(np.mean(errors**2)), [predicted - real], max_error),
        "concordance": _jackknife(compute_concordance, [predicted, real]),
    }


def _measure_likes(answers: _Answers) -> _Measures:
    said = np.array([row.get("answer") for _, row in answers], float)
    real = np.array([truth["answer"] for truth, _ in answers], float)
    item_means = np.array([truth["item_mean"] for truth, _ in answers], float)
    return {
        "like_accuracy": _jackknife(_compute_balanced_accuracy, [np.nan_to_num(said, nan=CHANCE), real]),
        "conformity": _jackknife(compute_concordance, [item_means, said]),
        "real_conformity": _jackknife(compute_concordance, [item_means, real]),
    }


def _compute_balanced_accuracy(said: NDArray, real: NDArray) -> float:
    if len(np.unique(real)) < 2:
        return np.nan
    return (said[real == 1].mean() + 1 - said[real == 0].mean()) / 2


def _measure_variety(task: str, texts: list[str | None], prefix: str) -> _Measures:
    if task == "name":
        counts = count_terms([[name.casefold()] if name else [] for name in texts])
    else:
        counts = count_terms([extract_terms(text or "") for text in texts])
    max_entropy = math.log2(max(counts.sum(), 2))
    subject = "item" if task == "name" else task
    measures = {f"{prefix}{subject}_entropy": _jackknife(compute_entropy, [counts], max_entropy)}
    if task == "request":
        measures[f"{prefix}request_diversity"] = _jackknife(compute_diversity, [counts])
    return measures


def _jackknife(measure: Callable[..., float], columns: list[Any], max_value: float = 1.0) -> Jackknife | None:
    """Apply `measure` to the columns, whose first axis is the cases. Return None if that gives NaN."""
    value = float(measure(*columns))
    if math.isnan(value):
        return None
    case_count = columns[0].shape[0]
    blocks = np.arange(case_count) % JACKKNIFE_BLOCKS
    replicates = []
    for block in np.unique(blocks):
        kept = np.flatnonzero(blocks != block)
        replicates.append(measure(*(column[kept] for column in columns)) if len(kept) else np.nan)
    return Jackknife(value, np.array(replicates), max_value / case_count, max_value)
