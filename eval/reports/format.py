"""A summary's figures as text, in the rows and columns that every report's tables share."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..metrics.intervals import Estimate

Summary = Mapping[str, Any]

_COUNTS = {"turns": "Turns", "leaks": "Leaks", "queries": "Queries", "clicks": "Clicks", "give_ups": "Give-ups"}
_REWARDS = {"reward": "Reward", "step_reward": "Reward/item", "reward_without_sasrec": "Reward without SASRec"}
_REWARDS |= {"length": "Length", "pages": "Pages", "view_ratio": "View ratio", "satisfaction": "Satisfaction"}
_REWARDS |= {"accuracy": "Accuracy", "f1": "F1"}
_COUNTS |= {"entropy": "Entropy", "visits": "Visits", "searches": "Searches", "chats": "Chats", "posts": "Posts"}
_COUNTS |= {"keyword_vote": "Keywords", "meaning_vote": "Meaning", "sasrec_vote": "SASRec", "taken": "Recall"}
_COUNTS |= {"rating_mae": "Rating MAE", "rating_rmse": "Rating RMSE", "rating": "Mean", "real_rating": "Real mean"}
_COUNTS |= {"rating_spread": "Spread", "real_spread": "Real spread", "unusable": "Unusable replies"}
_NAMES = {"success": "Success", **_REWARDS, **_COUNTS}
_NAMES |= {"hr": "HR", "recall": "Recall", "precision": "Precision", "ndcg": "NDCG", "map": "MAP", "mrr": "MRR"}
_NAMES |= {"p-hr": "P-HR", "p-mrr": "P-MRR", "fr": "FR", "invalid_before": "Invalid before"}
_NAMES |= {"invalid_after": "Invalid after", "popularity": "Popularity", "coverage": "Coverage", "gini": "Gini"}
_HARMS = {"moved": "Moved", "promoted": "Promoted", "violations": "Violations", "unknown_items": "Unknown items"}
_HARMS |= {"echoes": "Echoes"}
_NAMES |= _HARMS
_PLACES = {"": 0, "first": 1, "middle": 2, "last": 3}
_NOT_QUALITY = ("popularity", "coverage", "gini", "invalid_before", "invalid_after", *_HARMS, *_COUNTS)


@dataclass(frozen=True)
class Cell:
    mean: str = "-"
    interval: str = ""
    sign: int = 0
    """1 or -1 where the paired difference from the baseline excludes 0."""
    best: bool = False


TableRows = dict[str, list[Cell]]


def sort_metrics(metrics: Iterable[str]) -> list[str]:
    """Each once: by measure, then cut-off. Measures of the user's own come last."""
    known = list(_NAMES)

    def place(name: str) -> tuple[int, str, int, int, int, str]:
        measure, _, rest = name.partition("@")
        k, _, part = rest.partition("/")
        family = known.index(measure) if measure in known else len(known)
        return family, measure, int(k) if k.isdecimal() else 0, _PLACES.get(part, len(_PLACES)), len(rest), rest

    return sorted(set(metrics), key=place)


def metric_label(metric: str) -> str:
    measure, at, rest = metric.partition("@")
    return _NAMES.get(measure, measure) + at + rest


def is_quality_metric(metric: str) -> bool:
    """Whether more is plainly better."""
    measure = metric.partition("@")[0]
    return measure in _NAMES and measure not in _NOT_QUALITY


def list_metrics(summary: Summary) -> list[str]:
    return sort_metrics(name for result in summary["results"].values() for name in result["metrics"])


def headline_metrics(summary: Summary) -> list[str]:
    measured = list_metrics(summary)
    return [name for name in summary["protocol"].get("headline", ()) if name in measured] or measured[:4]


def format_score(summary: Summary, value: float, sign: str = "") -> str:
    """A fourth decimal place means something only from a thousand cases."""
    return f"{value:{sign}.{4 if summary['protocol']['scored_cases'] >= 1000 else 3}f}"


def build_score_rows(summary: Summary, metrics: Sequence[str], group: str | None = None) -> TableRows:
    results = summary["results"]
    if group is not None:
        results = {label: result.get("groups", {}).get(group, {"metrics": {}}) for label, result in results.items()}
    rows: TableRows = {label: [] for label in results}
    for name in metrics:
        means = {result["metrics"][name]["mean"] for result in results.values() if name in result["metrics"]}
        best = max(means) if len(means) > 1 and is_quality_metric(name) else None
        for label, result in results.items():
            rows[label].append(
                _cell(summary, result["metrics"].get(name), result.get("differences", {}).get(name), best)
            )
    return rows


def build_difference_rows(summary: Summary, metrics: Sequence[str]) -> TableRows:
    return {
        label: [_cell(summary, found, found, sign="+") for found in map(result["differences"].get, metrics)]
        for label, result in summary["results"].items()
        if "differences" in result
    }


def build_group_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Headings and rows of the chief metric in each group. There are no rows if there are no groups."""
    groups = summary["results"][summary["protocol"]["baseline"]].get("groups", {})
    chief = headline_metrics(summary)[:1]
    rows: TableRows = {}
    for group in groups:
        for label, cells in build_score_rows(summary, chief, group).items():
            rows.setdefault(label, []).extend(cells)
    return [f"{group} (n={found['cases']:,})" for group, found in groups.items()], rows


def reference_label(summary: Summary) -> str:
    """What the paired differences are taken from."""
    return summary["protocol"].get("compared_with") or summary["protocol"]["baseline"]


def build_advert_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Headings and rows of how much more often than the placebo each kind of advert put an item in the list. There
    are no rows if there are no adverts."""
    lifts = {label: own["placebo"]["differences"] for label, own in summary["results"].items() if "placebo" in own}
    chief = [name for name in headline_metrics(summary) if name.startswith("promoted@")]
    names = [name for name in list_metrics(summary) if name.partition("/")[0] in chief]
    rows = {label: [_cell(summary, own, own, sign="+") for own in map(lifts[label].get, names)] for label in lifts}
    return [name.partition("/")[2] or metric_label(name) for name in names], rows if names else {}


def build_turn_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Headings and rows of the share of targets that were shown by each turn. There are no rows without turns."""
    names = [name for name in list_metrics(summary) if "/turn" in name]
    return [name.rpartition("turn")[2] for name in names], build_score_rows(summary, names) if names else {}


def format_chance(summary: Summary, metric: str) -> str:
    """In a large catalogue, the usual decimal places would round it to nothing."""
    chance = summary["protocol"]["chance"][metric]
    return format_score(summary, chance) if chance >= 0.001 else format_amount(chance)


def build_chance_row(summary: Summary, metrics: Sequence[str]) -> list[Cell]:
    """Empty if chance is known for none of the metrics."""
    chance = summary["protocol"].get("chance") or {}
    cells = [Cell(format_chance(summary, name)) if name in chance else Cell() for name in metrics]
    return cells if chance.keys() & set(metrics) else []


def usage_per_case(result: Mapping[str, Any]) -> dict[str, float]:
    usage = dict(result["usage"], tokens=result["usage"]["input_tokens"] + result["usage"]["output_tokens"])
    return {name: total / max(result["cases"], 1) for name, total in usage.items()}


def build_cost_table(summary: Summary) -> tuple[list[str], TableRows]:
    """Headings and rows. The model's columns are left out if no method called one, and training's if none learned.
    The total in dollars includes training."""
    results = summary["results"]
    called = any(result["usage"]["calls"] or usage_per_case(result)["tokens"] for result in results.values())
    trained = any(result["training"]["usage"]["calls"] for result in results.values() if "training" in result)
    rows = {}
    for label, result in results.items():
        each, texts = usage_per_case(result), [f"{result['failures']:,}"]
        training = result.get("training", {}).get("usage", dict.fromkeys(result["usage"], 0))
        if called:
            texts += [
                f"{result['repaired'] / max(result['cases'], 1):.0%}",
                format_amount(each["calls"]),
                format_amount(each["tokens"]),
            ]
        if trained:
            texts += [
                format_amount(training["calls"]),
                format_amount(training["input_tokens"] + training["output_tokens"]),
            ]
        if called:
            texts.append(format_amount(result["usage"]["cost_usd"] + training["cost_usd"]))
        rows[label] = [Cell(text) for text in (*texts, format_amount(each["seconds"]))]
    model, learning = ["Repaired", "Calls/case", "Tokens/case"], ["Training calls", "Training tokens"]
    return ["Failures", *model * called, *learning * trained, *["Total USD"] * called, "Seconds/case"], rows


def format_amount(value: float) -> str:
    """Three significant digits, and no exponent."""
    if value <= 0:
        return "0"
    text = f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"
    return re.sub(r"\.?0+$", "", text) if "." in text else text


def _cell(
    summary: Summary, found: Estimate | None, difference: Estimate | None, best: float | None = None, sign: str = ""
) -> Cell:
    if found is None:
        return Cell()
    mean, low, high = (format_score(summary, found[part], sign) for part in ("mean", "low", "high"))
    side = (difference["low"] > 0) - (difference["high"] < 0) if difference else 0
    return Cell(mean, f"[{low}, {high}]", side, found["mean"] == best)
