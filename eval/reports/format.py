"""A summary's figures as text, in the rows and columns that every report's tables share.

A metric's name is `measure@cutoff/part`, such as `fr@10/last`. The cut-off and the part are optional.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...llm.usage import UNMETERED_CALLS, UNPRICED_CALLS, sum_usage
from ..feedback.measures import FEEDBACK_MEASURES
from ..metrics.intervals import Estimate
from .comparisons import find_test, significant_sign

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
    "novelty": "Novelty",
    "diversity": "Diversity",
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
_MEASURE_LABELS |= {name: measure.label for name, measure in FEEDBACK_MEASURES.items()}
_MEASURE_ORDER = {measure: index for index, measure in enumerate(_MEASURE_LABELS)}
_MODEL_USAGE_FIELDS = ("calls", "input_tokens", "output_tokens", "cost_usd")
_PART_ORDER = {"": 0, "first": 1, "middle": 2, "last": 3}
# Controls, the marks that reverse the direction of text, and halves of surrogate pairs, which no encoding can write.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Cell:
    """One figure in a table. The default stands for a figure that is missing."""

    mean: str = "-"
    interval: str = ""
    sign: int = 0
    """1 or -1 where a difference is significant, after the correction for the number of tests."""
    best: bool = False
    """Whether it is the leader's, or within chance of it, in a column where some method is behind."""
    spread: str = ""
    """The standard deviation over seeds."""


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
    if metric in FEEDBACK_MEASURES:
        return FEEDBACK_MEASURES[metric].direction > 0
    measure = metric.partition("@")[0]
    return measure in _EPISODE_QUALITY_LABELS or measure in _LIST_QUALITY_LABELS


def better_direction(metric: str) -> int:
    """Return 1 if methods can be ranked by more of the metric, -1 if by less, and 0 if by neither.

    Other measures of effort and error are better when low too, but a failed case lacks them, which would reward it.
    """
    if metric in FEEDBACK_MEASURES:
        return FEEDBACK_MEASURES[metric].direction
    if is_quality_metric(metric):
        return 1
    return -1 if metric == "turns" else 0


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


def find_reference(summary: Summary, label: str) -> str:
    """Return the label that a method's paired differences are taken from. It is its own, if it has none."""
    protocol = summary["protocol"]
    if protocol.get("compared_with"):
        for arms in protocol["arms"]:
            if label in arms.values():
                return arms["clean"]
    return protocol["baseline"]


def list_tests(summary: Summary, metric: str) -> list[Mapping[str, Any]]:
    """Return the paired tests on a metric."""
    return summary["comparisons"].get(metric, {}).get("tests", [])


def is_unknown(usage: Mapping[str, Any], name: str) -> bool:
    """Return whether a figure of a usage, such as `cost_usd` or `tokens`, leaves out calls for which it is unknown."""
    if name == "cost_usd":
        return bool(usage.get(UNPRICED_CALLS))
    return name.endswith("tokens") and bool(usage.get(UNMETERED_CALLS))


def usage_per_case(result: Mapping[str, Any]) -> dict[str, float]:
    """Return a method's mean usage, with `tokens` for input and output together."""
    usage = dict(result["usage"])
    usage["tokens"] = usage["input_tokens"] + usage["output_tokens"]
    return {name: total / max(count_answers(result), 1) for name, total in usage.items()}


def count_answers(result: Mapping[str, Any]) -> int:
    """Return how many scored answers a method gave: one for each case and seed."""
    return result["cases"] * (len(result.get("seeds", ())) or 1)


def format_answer_count(result: Mapping[str, Any]) -> str:
    """Return what a method's failures and notes are counted among, such as "20 cases" or "60 answers (3 seeds)"."""
    seed_count = len(result.get("seeds", ()))
    if seed_count < 2:
        return format_count(result["cases"], "case")
    return f"{count_answers(result):,} answers ({seed_count} seeds)"


def replace_unprintable(text: str) -> str:
    """Return the text with a space for each character that could disturb a terminal or a file."""
    return _UNPRINTABLE.sub(" ", text)


def format_count(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 case" or "1,200 cases"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def join_names(names: Sequence[str]) -> str:
    """Return names as a phrase, such as "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def format_p_value(p_value: float) -> str:
    """Format a p-value with three decimal places, rounded down so that a significant one never reads 0.050."""
    return "<0.001" if p_value < 0.001 else f"{math.floor(round(p_value * 1000, 6)) / 1000:.3f}"


def format_usage(usage: Mapping[str, Any], name: str) -> str:
    """Format a figure of a usage, or `tokens` for input and output together. What is unknown never reads 0."""
    amount = usage["input_tokens"] + usage["output_tokens"] if name == "tokens" else usage[name]
    if not is_unknown(usage, name):
        return format_amount(amount)
    return f"at least {format_amount(amount)}" if amount else "unknown"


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


def build_score_rows(summary: Summary, metrics: Sequence[str]) -> TableRows:
    """Return each method's scores."""
    return {label: [_build_score_cell(summary, label, name) for name in metrics] for label in summary["results"]}


def build_seed_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of the first headline metric with each seed. Without several, there are no rows."""
    seeds = [str(seed) for seed in summary["protocol"].get("method_seeds", ())]
    rows = {}
    for metric in headline_metrics(summary)[:1]:
        for label, result in summary["results"].items():
            if len(result.get("seeds", ())) > 1:
                means = [result["seeds"].get(seed, {}).get(metric) for seed in seeds]
                rows[label] = [Cell() if mean is None else Cell(format_score(summary, mean)) for mean in means]
    return [f"Seed {seed}" for seed in seeds], rows


def build_marked_rows(summary: Summary, metrics: Sequence[str]) -> TableRows:
    """Return each method's scores, marked where they differ significantly from its reference's."""
    rows = build_score_rows(summary, metrics)
    for label, cells in rows.items():
        reference = find_reference(summary, label)
        signs = [significant_sign(list_tests(summary, name), label, reference) for name in metrics]
        rows[label] = [replace(cell, sign=sign) for cell, sign in zip(cells, signs, strict=True)]
    return rows


def build_headline_rows(summary: Summary, metrics: Sequence[str]) -> TableRows:
    """Return the main table's rows. They are marked only in `robustness`, whose finding is what the arms changed."""
    if summary["protocol"].get("compared_with"):
        return build_marked_rows(summary, metrics)
    return build_score_rows(summary, metrics)


def build_lead_table(summary: Summary, metric: str) -> tuple[list[str], TableRows]:
    """Return headings and rows of the leader's lead over each other method, with its test."""
    comparison = summary["comparisons"][metric]
    rows = {}
    for label, lead in comparison["leads"].items():
        test = find_test(comparison["tests"], comparison["leader"], label)
        assert test is not None
        rows[label] = [
            build_cell(summary, lead, "+"),
            Cell(format_p_value(test["p"])),
            Cell(format_p_value(test["adjusted_p"])),
            Cell("behind" if label in comparison["behind"] else "within chance"),
        ]
    return ["Lead", "p", "Corrected p", "Verdict"], rows


def build_difference_rows(summary: Summary, metrics: Sequence[str]) -> TableRows:
    """Return the paired differences of each method but the baseline."""
    return {
        label: _build_difference_cells(summary, label, find_reference(summary, label), result["differences"], metrics)
        for label, result in summary["results"].items()
        if "differences" in result
    }


def build_chance_row(summary: Summary, metrics: Sequence[str]) -> list[Cell]:
    """Return the scores of a random list, or no cells if chance is known for none of the metrics."""
    chance = summary["protocol"].get("chance") or {}
    if chance.keys().isdisjoint(metrics):
        return []
    return [Cell(format_chance(summary, name)) if name in chance else Cell() for name in metrics]


def build_advert_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of how much more often than the placebo each kind of advert put an item in the list.

    Without adverts, there are no rows.
    """
    promoted = [name for name in headline_metrics(summary) if name.startswith("promoted@")]
    metrics = [name for name in list_metrics(summary) if name.partition("/")[0] in promoted]
    if not metrics:
        return [], {}
    headings = [name.partition("/")[2] or metric_label(name) for name in metrics]
    rows = {}
    for label, result in summary["results"].items():
        if placebo := result.get("placebo"):
            rows[label] = _build_difference_cells(summary, label, placebo["name"], placebo["differences"], metrics)
    return headings, rows


def build_turn_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of the share of targets shown by each turn. Without turns, there are no rows."""
    metrics = [name for name in list_metrics(summary) if "/turn" in name]
    if not metrics:
        return [], {}
    return [name.rpartition("turn")[2] for name in metrics], build_marked_rows(summary, metrics)


def build_cost_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Return headings and rows of each method's failures and cost. The total in dollars includes training.

    The model's columns are left out if no method called one, and training's if none learned.
    """
    results = summary["results"].values()
    has_calls = any(result["usage"][name] for result in results for name in _MODEL_USAGE_FIELDS)
    has_training = any(result["training"]["usage"]["calls"] for result in results if "training" in result)
    headings = ["Failures"]
    if has_calls:
        headings += ["Repaired", "Calls/case", "Tokens/case"]
    if has_training:
        headings += ["Training calls", "Training tokens"]
    if has_calls or has_training:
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
        "Repaired": f"{result['repaired'] / max(count_answers(result), 1):.0%}",
        "Calls/case": format_amount(per_case["calls"]),
        "Tokens/case": format_usage(per_case, "tokens"),
        "Training calls": format_amount(training["calls"]),
        "Training tokens": format_usage(training, "tokens"),
        "Total USD": format_usage(sum_usage([result["usage"], training]), "cost_usd"),
        "Seconds/case": format_amount(per_case["seconds"]),
    }


def _format_interval(summary: Summary, estimate: Estimate, sign: str) -> str:
    low = format_score(summary, estimate["low"], sign)
    high = format_score(summary, estimate["high"], sign)
    return f"[{low}, {high}]"


def _build_difference_cells(
    summary: Summary, label: str, other: str, differences: Mapping[str, Estimate], metrics: Sequence[str]
) -> list[Cell]:
    cells = []
    for name in metrics:
        sign = significant_sign(list_tests(summary, name), label, other)
        cells.append(replace(build_cell(summary, differences.get(name), "+"), sign=sign))
    return cells


def _build_score_cell(summary: Summary, label: str, metric: str) -> Cell:
    """Return a method's score, with the number of its cases if some lack the metric."""
    result = summary["results"][label]
    cell = build_cell(summary, result["metrics"].get(metric))
    if case_count := result.get("metric_cases", {}).get(metric):
        cell = replace(cell, interval=f"{cell.interval} n={case_count:,}")
    comparison = summary["comparisons"].get(metric, {})
    if comparison.get("behind"):
        cell = replace(cell, best=label == comparison["leader"] or label in comparison["level"])
    return cell


def build_cell(summary: Summary, estimate: Estimate | None, sign: str = "") -> Cell:
    """Return an estimate's cell, or the empty one for None. `sign` is as in `format_score`."""
    if estimate is None:
        return Cell()
    spread = format_score(summary, estimate["sd"]) if "sd" in estimate else ""
    return Cell(format_score(summary, estimate["mean"], sign), _format_interval(summary, estimate, sign), spread=spread)
