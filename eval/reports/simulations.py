"""What the reports of a simulation, and of `fidelity`, say and show beyond those of other runs."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from ..feedback.measures import DETAIL_TABLES
from ..simulation.fidelity.records import is_verdict_option
from .format import Summary, TableRows, build_marked_rows, list_metrics, metric_label

_FIDELITY_METRICS = {"uniform": "accuracy@1:1/uniform", "popular": "accuracy@1:1/popular"}
"""By sampler of negatives, the metric that a simulation's reports quote."""
_FIDELITY_LIMITS = (
    "Fidelity checks only a first yes or no to an item, and its rating. No real data checks when users leave, how "
    "satisfied they are, how their taste moves or what they tell each other, nor that real users would rank "
    "recommenders in the same order."
)
_FIRST_COLUMN_HEADINGS = {"simulation": "Recommender", "fidelity": "Simulator"}


def is_simulation(summary: Summary) -> bool:
    """Return whether the summary is of `recgraph simulate`."""
    return summary["protocol"]["benchmark"] == "simulation"


def first_column_heading(summary: Summary) -> str:
    """Return the word for what the run compares, which heads a table's first column."""
    return _FIRST_COLUMN_HEADINGS.get(str(summary["protocol"]["benchmark"]), "Method")


def describe_simulation_conditions(protocol: Mapping[str, Any]) -> dict[str, str]:
    """Return, by heading, the conditions that only a simulation has."""
    model = "no model"
    if protocol["user_model"] != "none":
        model = f"the model {protocol['user_model']}"
    unit = "round" if protocol["simulator"] == "recagent" else "page"
    length = _format_plain_count(protocol["pages"], unit)
    page_size = _format_plain_count(protocol["page_size"], "item")
    return {
        "Users": f"{protocol['simulator']}, with {model}",
        "Episodes": f"up to {length}; a page has {page_size}",
        "Reward": protocol["reward"],
        "Fidelity": _describe_fidelity(protocol),
    }


def list_fidelity_caveats(summary: Summary) -> list[str]:
    """Say what fidelity doesn't check, and whether the simulator did badly in it. Other runs get no caveat."""
    if summary["protocol"]["benchmark"] not in ("simulation", "fidelity"):
        return []
    return [*_warn_of_low_fidelity(summary), _FIDELITY_LIMITS]


def _warn_of_low_fidelity(summary: Summary) -> list[str]:
    """Return a warning if the simulator was measured, and was not shown to beat a popularity rule."""
    fidelity = summary["protocol"].get("fidelity")
    if not fidelity:
        return []
    metrics = fidelity["metrics"]
    weak_samplers = [
        sampler
        for sampler, name in _FIDELITY_METRICS.items()
        if name in metrics and metrics[name]["low"] <= fidelity["popularity_rule"][name]["mean"]
    ]
    if not weak_samplers:
        return []
    return [
        f"With {' and '.join(weak_samplers)} negatives, this simulator was not shown to pick real users' items "
        "any better than a popularity rule does. Give the results little weight."
    ]


def build_simulation_tables(summary: Summary) -> list[tuple[str, list[str], TableRows]]:
    """Return the caption, headings and rows of each table that only simulations and tests against real people have."""
    measured = list_metrics(summary)

    def columns_of_measure(measure: str, suffix: str = "") -> dict[str, str]:
        prefix = f"{measure}@"
        return {
            name: name.removeprefix(prefix).removesuffix(suffix).replace("round", "Round ")
            for name in measured
            if name.startswith(prefix) and name.endswith(suffix)
        }

    def columns_of(*metrics: str) -> dict[str, str]:
        return {name: metric_label(name) for name in metrics if name in measured}

    tables: dict[str, dict[str, str]] = {}  # by caption, the heading of each metric
    if is_simulation(summary):
        tables = {
            "Entropy of the kinds shown; a fall is a filter bubble": columns_of_measure("entropy"),
            "What each user did": columns_of("visits", "searches", "chats", "posts"),
            "The share of items that won each vote": columns_of("keyword_vote", "meaning_vote", "sasrec_vote"),
        }
    elif "held_out_feedback" in summary["protocol"]:
        tables = {caption: columns_of(*metrics) for caption, metrics in DETAIL_TABLES.items()}
    elif summary["protocol"]["benchmark"] == "fidelity":
        for measure, sampler in product(("accuracy", "f1"), ("uniform", "popular")):
            caption = f"{metric_label(measure)} with {sampler} negatives"
            tables[caption] = columns_of_measure(measure, f"/{sampler}")
        ratings = columns_of("rating_rmse", "rating_spread", "real_spread")
        tables["Ratings of the held-out items, from 1 to 5"] = ratings
    return [
        (caption, list(columns.values()), build_marked_rows(summary, list(columns)))
        for caption, columns in tables.items()
        if columns
    ]


def _format_plain_count(number: int, noun: str) -> str:
    """Return a number with its noun. Unlike `format_count`, it doesn't separate thousands."""
    return f"{number} {noun}{'s' if number > 1 else ''}"


def _describe_fidelity(protocol: Mapping[str, Any]) -> str:
    fidelity = protocol.get("fidelity")
    if not fidelity:
        return (
            "none was measured for this simulator, model and data. "
            f"To measure it, run `{_format_fidelity_command(protocol)}` with the same --data"
        )
    metrics = fidelity["metrics"]
    accuracies = []
    for sampler, name in _FIDELITY_METRICS.items():
        if name in metrics:
            accuracy = "{mean:.2f} [{low:.2f}, {high:.2f}]".format(**metrics[name])
            rule_accuracy = fidelity["popularity_rule"][name]["mean"]
            accuracies.append(f"{accuracy} with {sampler} negatives (a popularity rule: {rule_accuracy:.2f})")
    text = f"on {fidelity['cases']:,} real users, accuracy at 1:1 was {' and '.join(accuracies)}"
    if "rating_spread" in metrics:
        text += (
            f"; ratings were {metrics['rating_mae']['mean']:.2f} stars off, "
            f"and had a spread of {metrics['rating_spread']['mean']:.2f} "
            f"against a real {metrics['real_spread']['mean']:.2f}"
        )
    return text


def _format_fidelity_command(protocol: Mapping[str, Any]) -> str:
    simulator = protocol["simulator"]
    command = f"recgraph eval fidelity --methods {simulator} --model {protocol['user_model']}"
    for option, value in (protocol["options"] or {}).items():
        if is_verdict_option(option, simulator):
            command += f" --set {option}={value}"
    return command
