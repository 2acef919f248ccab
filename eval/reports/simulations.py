"""What the reports of a simulation, and of `fidelity`, say and show beyond those of other runs."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from ..simulation.fidelity.records import is_verdict_option
from .format import Summary, TableRows, build_score_rows, list_metrics, metric_label

_MEASURED = ("accuracy@1:1/uniform", "accuracy@1:1/popular")


def is_simulation(summary: Summary) -> bool:
    return summary["protocol"]["benchmark"] == "simulation"


def first_column_heading(summary: Summary) -> str:
    """What heads a table's first column."""
    return {"simulation": "Recommender", "fidelity": "Simulator"}.get(str(summary["protocol"]["benchmark"]), "Method")


def describe_simulation_conditions(protocol: Mapping[str, Any]) -> dict[str, str]:
    model, unit = protocol["user_model"], "round" if protocol["simulator"] == "recagent" else "page"
    pages, size = protocol["pages"], protocol["page_size"]
    return {
        "Users": f"{protocol['simulator']}, with {'no model' if model == 'none' else f'the model {model}'}",
        "Episodes": f"up to {pages} {unit}{'s' * (pages > 1)}; a page has {size} item{'s' * (size > 1)}",
        "Reward": protocol["reward"],
        "Fidelity": _fidelity(protocol),
    }


def list_fidelity_caveats(summary: Summary) -> list[str]:
    if not (found := summary["protocol"].get("fidelity")):
        return []
    ours, rule = found["metrics"], found["popularity_rule"]
    weak = [name.partition("/")[2] for name in _MEASURED if name in ours and ours[name]["low"] <= rule[name]["mean"]]
    said = (
        f"With {' and '.join(weak)} negatives, this simulator was not shown to pick real users' items any better than "
        "a popularity rule does. Give the results little weight."
    )
    return [said] if weak else []


def build_simulation_tables(summary: Summary) -> list[tuple[str, list[str], TableRows]]:
    """Each one's caption, headings and rows."""
    measured = list_metrics(summary)

    def of(measure: str, part: str = "") -> dict[str, str]:
        own = (name for name in measured if name.startswith(f"{measure}@") and name.endswith(part))
        return {name: name.partition("@")[2].removesuffix(part).replace("round", "Round ") for name in own}

    def named(*names: str) -> dict[str, str]:
        return {name: metric_label(name) for name in names if name in measured}

    tables: dict[str, dict[str, str]] = {}
    if is_simulation(summary):
        tables = {
            "Entropy of the kinds shown; a fall is a filter bubble": of("entropy"),
            "What each user did": named("visits", "searches", "chats", "posts"),
            "The share of items that won each vote": named("keyword_vote", "meaning_vote", "sasrec_vote"),
        }
    elif summary["protocol"]["benchmark"] == "fidelity":
        for measure, sampler in product(("accuracy", "f1"), ("uniform", "popular")):
            tables[f"{metric_label(measure)} with {sampler} negatives"] = of(measure, f"/{sampler}")
        ratings = named("rating_rmse", "rating_spread", "real_spread")
        tables["Ratings of the held-out items, from 1 to 5"] = ratings
    return [(text, list(own.values()), build_score_rows(summary, list(own))) for text, own in tables.items() if own]


def _fidelity(protocol: Mapping[str, Any]) -> str:
    simulator, model = protocol["simulator"], protocol["user_model"]
    if not (found := protocol.get("fidelity")):
        read = {key: own for key, own in (protocol["options"] or {}).items() if is_verdict_option(key, simulator)}
        options = "".join(f" --set {key}={own}" for key, own in read.items())
        return (
            "none was measured for this simulator, model and data. To measure it, run `recgraph eval fidelity "
            f"--methods {simulator} --model {model}{options}` with the same --data"
        )
    ours, rule = found["metrics"], found["popularity_rule"]
    parts = [
        "{mean:.2f} [{low:.2f}, {high:.2f}] with ".format(**ours[name])
        + f"{name.partition('/')[2]} negatives (a popularity rule: {rule[name]['mean']:.2f})"
        for name in _MEASURED
        if name in ours
    ]
    said = f"on {found['cases']:,} real users, accuracy at 1:1 was {' and '.join(parts)}"
    if "rating_spread" not in ours:
        return said
    error, spread, real = (ours[name]["mean"] for name in ("rating_mae", "rating_spread", "real_spread"))
    return f"{said}; ratings were {error:.2f} stars off, and had a spread of {spread:.2f} against a real {real:.2f}"
