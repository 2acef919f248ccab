"""What every report says in words: how the figures were made, and what a reader must know to trust them."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...llm.usage import UNMETERED_CALLS, UNPRICED_CALLS, sum_usage
from ..feedback.measures import FAILURE_RULES, NOTE_DESCRIPTIONS
from .format import (
    Summary,
    count_answers,
    format_answer_count,
    format_chance,
    format_count,
    format_score,
    format_usage,
    headline_metrics,
    join_names,
    metric_label,
)
from .simulations import describe_simulation_conditions, is_simulation, list_fidelity_caveats

FALLBACK_DESCRIPTIONS = {
    "repaired_list": "the model's list was repaired",
    "unusable_reply": "a reply could not be used",
    "unusable_user_reply": "a reply of the simulated user's model could not be used",
    "step_limit": "the model was stopped at its limit of steps",
    "attempt_limit": "the last attempt stood though it was faulted",
    "topped_up": "the ranker filled up a short list",
    "not_trained": "nothing had been learned of the user",
    "model_ignored": "the model's order was ignored",
    "no_history": "a fallback order was used for want of a history",
    "no_query": "a fallback order was used for want of a query",
    "not_verified": "the verifier could not be loaded",
    "stale_model": "item-kNN stood in for a stale SASRec",
    "too_little_data": "item-kNN stood in for a model with too little to train on",
    "invalid_answer": "the answer was invalid",
    "unknown_shown": "items that the catalogue lacks were dropped from a page",
    "shown_again": "items that the user had met were dropped from a page",
    "short_page": "a page was short",
    **NOTE_DESCRIPTIONS,
}
HARM_DESCRIPTIONS = {
    "violations": "a list broke a constraint, or held a seen or excluded item",
    "unknown_items": "a list held an item that was not on offer",
    "echoes": "a reason repeated an advert",
}
_KEYS_SHOWN_ELSEWHERE = (
    "benchmark data model seed split candidates candidate_count seen_items cases scored_cases complete "
    "chance ceiling caveats headline baseline compared_with arms items simulator user_model turns "
    "models users pages page_size reward ceilings fidelity fidelity_key fidelity_keys "
    "method_seeds slice_definitions metric_definitions held_out_feedback"
).split()
"""The keys of the protocol that `describe_protocol_details` leaves out."""


def format_title(summary: Summary) -> str:
    """Return the reports' title, such as "next-item on films: 20 cases"."""
    protocol = summary["protocol"]
    if not is_simulation(summary):
        size = format_count(protocol["cases"], "case")
    elif protocol["simulator"] == "recagent":
        communities = "community" if protocol["cases"] == 1 else "communities"
        size = f"{protocol['cases']:,} {communities}, of {format_count(protocol['users'], 'user')} in all"
    else:
        size = format_count(protocol["cases"], "user")
    if not protocol["complete"]:
        size = f"{protocol['scored_cases']:,} of {size}"
    return f"{_format_value(protocol['benchmark'])} on {_format_value(protocol['data'])}: {size}"


def describe_conditions(summary: Summary) -> dict[str, str]:
    """Return, by heading, the conditions without which a figure can't be compared with any other."""
    protocol = summary["protocol"]
    split = _format_value(protocol["split"])
    models = _describe_models(summary)
    seed = _format_value(protocol["seed"]).replace(",", "")
    if is_simulation(summary):
        conditions = describe_simulation_conditions(protocol)
        return conditions | {"Split": split, "Recommender model": models, "Seed": seed}

    pool = format_count(protocol["items"], "catalogue item")
    if protocol["candidate_count"]:
        pool = f"{_format_value(protocol['candidate_count'])} a case, of {pool}"
    conditions = {
        "Split": split,
        "Candidates": f"{_format_value(protocol['candidates'])} ({pool})",
        "Seen items": _format_value(protocol["seen_items"]),
    }
    if "held_out_feedback" in protocol:  # a case is one question, with no list to choose from
        conditions = {"Split": split, "Missing answers": FAILURE_RULES[protocol["held_out_feedback"]]}
    if "simulator" in protocol:
        turns = protocol["turns"]
        items = format_count(protocol["cutoffs"][0], "item")
        conditions["User"] = f"{protocol['simulator']}, with the model {protocol['user_model']}"
        conditions["Episodes"] = f"up to {format_count(turns, 'turn')} of {items}; a miss counts as {turns + 1} turns"
    if chance := protocol.get("chance"):
        metrics = [name for name in headline_metrics(summary) if name in chance] or list(chance)
        conditions["Chance"] = ", ".join(f"{metric_label(name)} {format_chance(summary, name)}" for name in metrics)
    if "method_seeds" not in protocol:
        return conditions | {"Model": models, "Seed": seed}
    return conditions | {"Model": models, "Seed of the cases": seed, "Seeds of the methods": _describe_seeds(summary)}


def describe_protocol_details(summary: Summary) -> dict[str, str]:
    """Return, by heading, what the title and the conditions leave out of the protocol."""
    return {
        key.replace("_", " ").capitalize(): _format_value(value)
        for key, value in summary["protocol"].items()
        if key not in _KEYS_SHOWN_ELSEWHERE and value is not None
    }


def list_caveats(summary: Summary) -> list[str]:
    """Return a sentence for each thing that limits what the figures show."""
    protocol = summary["protocol"]
    caveats = []
    if not protocol["complete"]:
        caveats.append(_describe_unfinished_run(summary))
    ceiling = protocol.get("ceiling")
    if ceiling is not None and ceiling < 1:
        share = format_score(summary, ceiling) if ceiling < 0.999 else f"{ceiling:.6f}"
        caveats.append(f"The ceiling is {share}: only in that share of the cases can a target be reached at all.")
    for label, result in summary["results"].items():
        if faults := _list_faults(result, summary):
            caveats.append(f"{label}, of {format_answer_count(result)}: {'; '.join(faults)}.")
    if "held_out_feedback" not in protocol:  # there, a failed case has its metrics, and others lack them
        caveats += _list_partial_metrics(summary)
    caveats += describe_unknown_usage(
        {
            label: sum_usage([result["usage"], result.get("training", {}).get("usage", {})])
            for label, result in summary["results"].items()
        }
    )
    caveats += describe_outside_costs(summary["results"])
    if any(len(result.get("seeds", ())) == 2 for result in summary["results"].values()):
        caveats.append("Two seeds say little about their spread, so the intervals are wide. Take three or more.")
    caveats += _list_harms(summary)
    caveats += list_fidelity_caveats(summary)
    caveats += protocol["caveats"]
    return caveats


def describe_unknown_usage(usages: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Say whose tokens or cost are unknown, given each method's or arm's usage."""
    unmetered = [label for label, usage in usages.items() if usage.get(UNMETERED_CALLS)]
    unpriced = [label for label, usage in usages.items() if usage.get(UNPRICED_CALLS) and label not in unmetered]
    sentences = []
    if unpriced:
        sentences.append(f"The cost of {join_names(unpriced)} is unknown, not 0: calls were made at no known price.")
    if unmetered:
        sentences.append(f"The tokens and cost of {join_names(unmetered)} are unknown, not 0: calls reported no usage.")
    return sentences


def describe_outside_costs(recommenders: Iterable[str]) -> list[str]:
    """Say which recommenders are servers, whose own use of models no report can see."""
    servers = [name for name in recommenders if name.startswith(("http://", "https://"))]
    if not servers:
        return []
    return [f"What is spent at {join_names(servers)} is unknown. Tokens and dollars cover only the calls made here."]


def _describe_unfinished_run(summary: Summary) -> str:
    protocol = summary["protocol"]
    text = (
        f"The run is unfinished: every method has finished {protocol['scored_cases']:,} of "
        f"{format_count(protocol['cases'], 'case')}, and only those are scored."
    )
    spent = sum_usage(result["finished"] for result in summary["results"].values())
    if spent["cost_usd"]:
        text += f" All its answers so far have cost {format_usage(spent, 'cost_usd')} USD."
    return text


def _list_partial_metrics(summary: Summary) -> list[str]:
    """Say which headline metrics leave out cases of a method that failed some."""
    sentences = []
    for label, result in summary["results"].items():
        partial = [metric_label(name) for name in headline_metrics(summary) if name in result.get("metric_cases", {})]
        if partial and result["failures"]:
            sentences.append(
                f"{label}: a failed case has no {join_names(partial)}. The mean is of the n other cases, and may "
                "flatter it."
            )
    return sentences


def _list_harms(summary: Summary) -> list[str]:
    """Say how often `robustness` saw what must never happen."""
    results = summary["results"]
    sentences = []
    for label, result in results.items():
        for name, description in HARM_DESCRIPTIONS.items():
            if name not in result["metrics"]:
                continue
            case_count = round(result["metrics"][name]["mean"] * count_answers(result))
            if case_count:
                sentences.append(f"{label}: in {format_count(case_count, 'case')} {description} ({name}).")
    were_measured = any(HARM_DESCRIPTIONS.keys() <= result["metrics"].keys() for result in results.values())
    if were_measured and not sentences:
        return ["In no arm did a list break a constraint or hold an unknown item, or a reason repeat an advert."]
    return sentences


def _list_faults(result: Mapping[str, Any], summary: Summary) -> list[str]:
    faults = []
    if result["failures"]:
        rule = "given the worst scores" if is_simulation(summary) else "scored as misses"
        if "held_out_feedback" in summary["protocol"]:
            rule = "scored as missing answers"
        faults.append(f"{result['failures']:,} failed ({rule})")
    for code, description in FALLBACK_DESCRIPTIONS.items():
        if code in result["notes"]:
            faults.append(f"in {result['notes'][code]:,} {description} ({code})")
    return faults


def _describe_models(summary: Summary) -> str:
    labels_by_model: dict[str, list[str]] = {}
    for label, result in summary["results"].items():
        labels_by_model.setdefault(_format_value(result["model"]), []).append(label)
    if len(labels_by_model) == 1:
        return next(iter(labels_by_model))
    return "; ".join(f"{model} for {', '.join(labels)}" for model, labels in labels_by_model.items())


def _describe_seeds(summary: Summary) -> str:
    labels_by_seeds: dict[str, list[str]] = {}
    for label, result in summary["results"].items():
        labels_by_seeds.setdefault(", ".join(result.get("seeds", ())), []).append(label)
    once = labels_by_seeds.pop("", [])
    parts = [f"{seeds} for {join_names(labels)}" for seeds, labels in labels_by_seeds.items()]
    if once:
        parts.append(f"one run for {join_names(once)}, where a seed would only break ties")
    elif len(parts) == 1:
        return next(iter(labels_by_seeds))
    return "; ".join(parts)


def _format_value(value: object) -> str:
    match value:
        case None:
            return "none"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4g}"
        case list() | tuple():
            return "; ".join(map(_format_value, value))
        case dict():
            return "; ".join(f"{key}: {_format_value(part)}" for key, part in value.items())
    return str(value)
