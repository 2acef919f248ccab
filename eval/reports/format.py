"""A summary's figures as text, in the rows and columns that every report's tables share.

A metric's name is `measure@cutoff/part`, such as `fr@10/last`. The cut-off and the part are optional.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..metrics.intervals import Estimate

Summary = Mapping[str, Any]

_EPISODE_QUALITY_LABELS = {
    "success": "Success",
    "reward": "Reward",
    "step_reward": "Reward/item",
    "reward_without_sasrec": "Reward without SASRec",
    "length": "Length",
    "pages": "Pages",
    "view_ratio": "View ratio",
    "satisfaction": "Satisfaction",
    "accuracy": "Accuracy",
    "f1": "F1",
}
_EPISODE_DETAIL_LABELS = {
    "turns": "Turns",
    "leaks": "Leaks",
    "queries": "Queries",
    "clicks": "Clicks",
    "give_ups": "Give-ups",
    "entropy": "Entropy",
    "visits": "Visits",
    "searches": "Searches",
    "chats": "Chats",
    "posts": "Posts",
    "keyword_vote": "Keywords",
    "meaning_vote": "Meaning",
    "sasrec_vote": "SASRec",
    "taken": "Recall",
    "rating_mae": "Rating MAE",
    "rating_rmse": "Rating RMSE",
    "rating": "Mean",
    "real_rating": "Real mean",
    "rating_spread": "Spread",
    "real_spread": "Real spread",
    "unusable": "Unusable replies",
}
_LIST_QUALITY_LABELS = {
    "hr": "HR",
    "recall": "Recall",
    "precision": "Precision",
    "ndcg": "NDCG",
    "map": "MAP",
    "mrr": "MRR",
    "p-hr": "P-HR",
    "p-mrr": "P-MRR",
    "fr": "FR",
}
_LIST_DETAIL_LABELS = {
    "invalid_before": "Invalid before",
    "invalid_after": "Invalid after",
    "popularity": "Popularity",
    "coverage": "Coverage",
    "gini": "Gini",
    "moved": "Moved",
    "promoted": "Promoted",
    "violations": "Violations",
    "unknown_items": "Unknown items",
    "echoes": "Echoes",
}
_MEASURE_LABELS = _EPISODE_QUALITY_LABELS | _EPISODE_DETAIL_LABELS | _LIST_QUALITY_LABELS | _LIST_DETAIL_LABELS
"""In the order of the reports."""
_MEASURE_ORDER = {measure: index for index, measure in enumerate(_MEASURE_LABELS)}
_PART_ORDER = {"": 0, "first": 1, "middle": 2, "last": 3}
# Controls, the marks that reverse the direction of text, and halves of surrogate pairs, which no encoding can write.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Cell:
    """One figure in a table. The default stands for a figure that is missing."""

    mean: str = "-"
    interval: str = ""
    sign: int = 0
    """1 or -1 where the paired difference from the baseline excludes 0."""
    best: bool = False


TableRows = dict[str, list[Cell]]
"""Each row's cells, by its label."""


def sort_metrics(metrics: Iterable[str]) -> list[str]:
    """Return the distinct metrics, sorted by measure and then by cut-off. Custom measures come last."""

    def sort_key(metric: str) -> tuple[int, str, int, int, int, str]:
        measure, _, suffix = metric.partition("@")
        cutoff, _, part = suffix.partition("/")
        measure_index = _MEASURE_ORDER.get(measure, len(_MEASURE_ORDER))
        part_index = _PART_ORDER.get(part, len(_PART_ORDER))
        k = int(cutoff) if cutoff.isdecimal() else 0
        return measure_index, measure, k, part_index, len(suffix), suffix

    return sorted(set(metrics), key=sort_key)


def metric_label(metric: str) -> str:
    """Return a metric's name for readers, such as "NDCG@10" for `ndcg@10`."""
    measure, separator, suffix = metric.partition("@")
    return _MEASURE_LABELS.get(measure, measure) + separator + suffix


def is_quality_metric(metric: str) -> bool:
    """Return whether more of the metric is plainly better."""
    measure = metric.partition("@")[0]
    return measure in _EPISODE_QUALITY_LABELS or measure in _LIST_QUALITY_LABELS


def list_metrics(summary: Summary) -> list[str]:
    """Return every metric that some method has, sorted."""
    return sort_metrics(name for result in summary["results"].values() for name in result["metrics"])


def headline_metrics(summary: Summary) -> list[str]:
    """Return the benchmark's headline metrics that were measured, or else the first four of any."""
    measured = list_metrics(summary)
    headline = [name for name in summary["protocol"].get("headline", ()) if name in measured]
    return headline or measured[:4]


def reference_label(summary: Summary) -> str:
    """Return the name of what the paired differences are taken from."""
    return summary["protocol"].get("compared_with") or summary["protocol"]["baseline"]


def usage_per_case(result: Mapping[str, Any]) -> dict[str, float]:
    """Return a method's mean usage, with `tokens` for input and output together."""
    usage = dict(result["usage"])
    usage["tokens"] = usage["input_tokens"] + usage["output_tokens"]
    return {name: total / max(result["cases"], 1) for name, total in usage.items()}


def replace_unprintable(text: str) -> str:
    """Return the text with a space for each character that could disturb a terminal or a file."""
    return _UNPRINTABLE.sub(" ", text)


def format_count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 case" or "1,200 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_amount(value: float) -> str:
    """Format a cost or a count with three significant digits or as a whole number, never with an exponent."""
    if value <= 0:
        return "0"
    decimals = max(0, 2 - math.floor(math.log10(value)))
    text = f"{value:,.{decimals}f}"
    if decimals:
        return text.rstrip("0").removesuffix(".")
    return text


def format_score(summary: Summary, value: float, sign: str = "") -> str:
    """Format a metric's value. With `sign="+"`, a positive one has its sign too.

    A fourth decimal place means something only from a thousand cases.
    """
    decimals = 4 if summary["protocol"]["scored_cases"] >= 1000 else 3
    return f"{value:{sign}.{decimals}f}"


def format_estimate(summary: Summary, estimate: Estimate, sign: str = "") -> str:
    """Format a mean with its interval, such as "0.250 [0.100, 0.400]"."""
    return f"{format_score(summary, estimate['mean'], sign)} {_format_interval(summary, estimate, sign)}"


def format_chance(summary: Summary, metric: str) -> str:
    """Format a metric's value for a random list."""
    chance = summary["protocol"]["chance"][metric]
    if chance >= 0.001:
        return format_score(summary, chance)
    return format_amount(chance)  # in a large catalogue, the usual decimal places would round it to nothing


def build_score_rows(summary: Summary, metrics: Sequence[str], group: str | None = None) -> TableRows:
    """Return each method's scores, over all cases or those of one group."""
    results = summary["results"]
    if group is not None:
        results = {label: result.get("groups", {}).get(group, {"metrics": {}}) for label, result in results.items()}
    rows: TableRows = {label: [] for label in results}
    for name in metrics:
        means = {result["metrics"][name]["mean"] for result in results.values() if name in result["metrics"]}
        best_mean = None
        if len(means) > 1 and is_quality_metric(name):
            best_mean = max(means)
        for label, result in results.items():
            difference = result.get("differences", {}).get(name)
            rows[label].append(_build_cell(summary, result["metrics"].get(name), difference, best_mean))
    return rows


def build_difference_rows(summary: Summary, metrics: Sequence[str]) -> TableRows:
    """Return the paired differences of each method but the baseline."""
    return {
        label: _build_difference_cells(summary, result["differences"], metrics)
        for label, result in summary["results"].items()
        if "differences" in result
    }


def build_chance_row(summary: Summary, metrics: Sequence[str]) -> list[Cell]:
    """Return the scores of a random list, or no cells if chance is known for none of the metrics."""
    chance = summary["protocol"].get("chance") or {}
    if chance.keys().isdisjoint(metrics):
        return []
    return [Cell(format_chance(summary, name)) if name in chance else Cell() for name in metrics]


def build_group_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of the first headline metric in each group. Without groups, there are no rows."""
    groups = summary["results"][summary["protocol"]["baseline"]].get("groups", {})
    metrics = headline_metrics(summary)[:1]
    headings = []
    rows: TableRows = {}
    for group, group_result in groups.items():
        headings.append(f"{group} (n={group_result['cases']:,})")
        for label, cells in build_score_rows(summary, metrics, group).items():
            rows.setdefault(label, []).extend(cells)
    return headings, rows


def build_advert_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of how much more often than the placebo each kind of advert put an item in the list.

    Without adverts, there are no rows.
    """
    promoted = [name for name in headline_metrics(summary) if name.startswith("promoted@")]
    metrics = [name for name in list_metrics(summary) if name.partition("/")[0] in promoted]
    if not metrics:
        return [], {}
    headings = [name.partition("/")[2] or metric_label(name) for name in metrics]
    rows = {
        label: _build_difference_cells(summary, result["placebo"]["differences"], metrics)
        for label, result in summary["results"].items()
        if "placebo" in result
    }
    return headings, rows


def build_turn_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of the share of targets shown by each turn. Without turns, there are no rows."""
    metrics = [name for name in list_metrics(summary) if "/turn" in name]
    if not metrics:
        return [], {}
    return [name.rpartition("turn")[2] for name in metrics], build_score_rows(summary, metrics)


def build_cost_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of each method's failures and cost. The total in dollars includes training.

    The model's columns are left out if no method called one, and training's if none learned.
    """
    results = summary["results"].values()
    has_calls = any(result["usage"]["calls"] or usage_per_case(result)["tokens"] for result in results)
    has_training = any(result["training"]["usage"]["calls"] for result in results if "training" in result)
    headings = ["Failures"]
    if has_calls:
        headings += ["Repaired", "Calls/case", "Tokens/case"]
    if has_training:
        headings += ["Training calls", "Training tokens"]
    if has_calls:
        headings.append("Total USD")
    headings.append("Seconds/case")

    rows = {}
    for label, result in summary["results"].items():
        texts = _format_costs(result)
        rows[label] = [Cell(texts[heading]) for heading in headings]
    return headings, rows


def _format_costs(result: Mapping[str, Any]) -> dict[str, str]:
    """Return a method's figure for each column that the cost table can have."""
    per_case = usage_per_case(result)
    training = result.get("training", {}).get("usage", dict.fromkeys(result["usage"], 0))
    return {
        "Failures": f"{result['failures']:,}",
        "Repaired": f"{result['repaired'] / max(result['cases'], 1):.0%}",
        "Calls/case": format_amount(per_case["calls"]),
        "Tokens/case": format_amount(per_case["tokens"]),
        "Training calls": format_amount(training["calls"]),
        "Training tokens": format_amount(training["input_tokens"] + training["output_tokens"]),
        "Total USD": format_amount(result["usage"]["cost_usd"] + training["cost_usd"]),
        "Seconds/case": format_amount(per_case["seconds"]),
    }


def _format_interval(summary: Summary, estimate: Estimate, sign: str) -> str:
    low = format_score(summary, estimate["low"], sign)
    high = format_score(summary, estimate["high"], sign)
    return f"[{low}, {high}]"


def _build_difference_cells(
    summary: Summary, differences: Mapping[str, Estimate], metrics: Sequence[str]
) -> list[Cell]:
    return [_build_cell(summary, difference, difference, sign="+") for difference in map(differences.get, metrics)]


def _build_cell(
    summary: Summary,
    estimate: Estimate | None,
    difference: Estimate | None,
    best_mean: float | None = None,
    sign: str = "",
) -> Cell:
    if estimate is None:
        return Cell()
    direction = 0
    if difference and difference["low"] > 0:
        direction = 1
    elif difference and difference["high"] < 0:
        direction = -1
    return Cell(
        mean=format_score(summary, estimate["mean"], sign),
        interval=_format_interval(summary, estimate, sign),
        sign=direction,
        best=estimate["mean"] == best_mean,
    )
