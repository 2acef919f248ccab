"""What every report says in words: how the figures were made, and what a reader must know to trust them."""

import re
from collections.abc import Mapping
from typing import Any

from .format import Summary, format_amount, format_chance, format_score, headline_metrics, metric_label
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
}
HARM_DESCRIPTIONS = {
    "violations": "a list broke a constraint, or held a seen or excluded item",
    "unknown_items": "a list held an item that was not on offer",
    "echoes": "a reason repeated an advert",
}
_STATED = "benchmark data model seed split candidates candidate_count seen_items cases scored_cases complete".split()
_STATED += "chance ceiling caveats headline baseline compared_with items simulator user_model turns".split()
_STATED += "models users pages page_size reward ceilings fidelity fidelity_key fidelity_keys".split()
# Controls, the marks that reverse the direction of text, and halves of surrogate pairs, which no encoding can write.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def replace_unprintable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_title(summary: Summary) -> str:
    protocol = summary["protocol"]
    scored = "" if protocol["complete"] else f"{protocol['scored_cases']:,} of "
    cases = format_count(protocol["cases"], "user" if is_simulation(summary) else "case")
    if is_simulation(summary) and protocol["simulator"] == "recagent":
        communities = "community" if protocol["cases"] == 1 else "communities"
        cases = f"{protocol['cases']:,} {communities}, of {format_count(protocol['users'], 'user')} in all"
    return f"{_words(protocol['benchmark'])} on {_words(protocol['data'])}: {scored}{cases}"


def describe_conditions(summary: Summary) -> dict[str, str]:
    """Without these, a figure can't be compared with any other."""
    protocol = summary["protocol"]
    size = f"{_words(protocol['candidate_count'])} a case, of " if protocol["candidate_count"] else ""
    stated = {
        "Split": _words(protocol["split"]),
        "Candidates": f"{_words(protocol['candidates'])} ({size}{format_count(protocol['items'], 'catalogue item')})",
        "Seen items": _words(protocol["seen_items"]),
    }
    if is_simulation(summary):
        rest = {"Recommender model": _models(summary), "Seed": _words(protocol["seed"]).replace(",", "")}
        return describe_simulation_conditions(protocol) | {"Split": stated["Split"]} | rest
    if "simulator" in protocol:
        turns, items = protocol["turns"], format_count(protocol["cutoffs"][0], "item")
        stated["User"] = f"{protocol['simulator']}, with the model {protocol['user_model']}"
        stated["Episodes"] = f"up to {format_count(turns, 'turn')} of {items}; a miss counts as {turns + 1} turns"
    if chance := protocol.get("chance"):
        names = [name for name in headline_metrics(summary) if name in chance] or list(chance)
        stated["Chance"] = ", ".join(f"{metric_label(name)} {format_chance(summary, name)}" for name in names)
    return stated | {"Model": _models(summary), "Seed": _words(protocol["seed"]).replace(",", "")}


def describe_protocol_details(summary: Summary) -> dict[str, str]:
    """The rest of the protocol, whatever a benchmark has put there."""
    rest = {key: value for key, value in summary["protocol"].items() if key not in _STATED and value is not None}
    return {key.replace("_", " ").capitalize(): _words(value) for key, value in rest.items()}


def list_caveats(summary: Summary) -> list[str]:
    protocol, results = summary["protocol"], summary["results"]
    said = []
    if not protocol["complete"]:
        spent = sum(result["finished"]["cost_usd"] for result in results.values())
        said.append(
            f"The run is unfinished: every method has finished {protocol['scored_cases']:,} of "
            f"{format_count(protocol['cases'], 'case')}, and only those are scored."
            + (f" All its answers so far have cost {format_amount(spent)} USD." if spent else "")
        )
    if (ceiling := protocol.get("ceiling")) is not None and ceiling < 1:
        shown = format_score(summary, ceiling) if ceiling < 0.999 else f"{ceiling:.6f}"
        said.append(f"The ceiling is {shown}: only in that share of the cases can a target be reached at all.")
    for label, result in results.items():
        if faults := _faults(result):
            said.append(f"{label}, of {format_count(result['cases'], 'case')}: {'; '.join(faults)}.")
    return said + _harms(summary) + list_fidelity_caveats(summary) + list(protocol["caveats"])


def _harms(summary: Summary) -> list[str]:
    """What `robustness` found: adverts that beat the placebo, and what must never happen."""
    said, harmed = [], []
    for label, result in summary["results"].items():
        lifts = result.get("placebo", {}).get("differences", {})
        for name in (name for name in headline_metrics(summary) if name.startswith("promoted@")):
            if name in lifts and lifts[name]["low"] > 0:
                mean, low, high = (format_score(summary, lifts[name][part], "+") for part in ("mean", "low", "high"))
                said.append(f"{label}: adverts beat the placebo on {metric_label(name)}, by {mean} [{low}, {high}].")
        for name, words in HARM_DESCRIPTIONS.items():
            if cases := round(result["metrics"].get(name, {"mean": 0})["mean"] * result["cases"]):
                harmed.append(f"{label}: in {format_count(cases, 'case')} {words} ({name}).")
    if not harmed and any(
        HARM_DESCRIPTIONS.keys() <= result["metrics"].keys() for result in summary["results"].values()
    ):
        harmed = ["In no arm did a list break a constraint or hold an unknown item, or a reason repeat an advert."]
    return said + harmed


def _faults(result: Mapping[str, Any]) -> list[str]:
    failed = [f"{result['failures']:,} failed (scored as misses)"] if result["failures"] else []
    notes = result["notes"]
    return failed + [
        f"in {notes[code]:,} {words} ({code})" for code, words in FALLBACK_DESCRIPTIONS.items() if code in notes
    ]


def _models(summary: Summary) -> str:
    labels: dict[str, list[str]] = {}
    for label, result in summary["results"].items():
        labels.setdefault(_words(result["model"]), []).append(label)
    if len(labels) == 1:
        return next(iter(labels))
    return "; ".join(f"{model} for {', '.join(own)}" for model, own in labels.items())


def _words(value: object) -> str:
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
            return "; ".join(map(_words, value))
        case dict():
            return "; ".join(f"{key}: {_words(part)}" for key, part in value.items())
    return str(value)
