"""What an audit found, and what a reader must know, in plain sentences."""

from collections.abc import Mapping
from typing import Any

from ...blackbox.protocol import FAULT_DESCRIPTIONS
from ...metrics.intervals import Estimate
from ...reports.caveats import describe_outside_costs, describe_unknown_usage
from ...reports.format import Summary, format_p_value, join_names
from .lifts import compute_lift_tests, find_lower_lifts

MIN_RELIABLE_AGENTS = 10
METRIC_LABELS = {
    "lift": "Lift",
    "target_share": "Target's share",
    "coverage": "Coverage",
    "exploration_efficiency": "Efficiency",
    "alignment": "Alignment",
    "popularity": "Popularity",
    "long_tail_share": "Long tail",
    "gini": "Gini",
}
HEADLINE_METRICS = {
    "discovery": ["lift", "target_share", "coverage", "exploration_efficiency"],
    "shaping": ["lift", "target_share", "alignment"],
    "popularity": ["lift", "target_share", "coverage", "popularity", "long_tail_share", "gini"],
}
_NUMBER_FORMATS = {"lift": "+z.3f", "exploration_efficiency": ".2f"}
_PROBE_NAMES = {"probes": "probes", "divided": "divided probes"}
"""By arm, what the findings call the probes that they compare with plain agents."""
_AGENT_NAMES = {"base": "plain agents", "kmeans": "probes fused without a discussion", **_PROBE_NAMES}
_SINGLE_FAULTS = {
    "failed": "call failed",
    "timed_out": "call timed out",
    "repeated": "item had been shown or liked before",
    "unknown": "item is not in the catalogue",
    "too_few": "list was short",
    "unusable_reply": "reply of the agents' model was unusable",
}


def list_headline_metrics(summary: Summary) -> list[str]:
    """Return the measures of the audit's task, or of all the compared audits' tasks."""
    protocols = summary["protocol"].get("audits", {}).values() or [summary["protocol"]]
    return list(dict.fromkeys(name for protocol in protocols for name in HEADLINE_METRICS[protocol["task"]]))


def format_metric(name: str, value: float) -> str:
    """Format a value of the measure with this name."""
    return format(value, _NUMBER_FORMATS.get(name, "z.3f"))


def format_interval(name: str, estimate: Estimate) -> str:
    """Format a measure's interval, such as "0.100 to 0.400"."""
    return f"{format_metric(name, estimate['low'])} to {format_metric(name, estimate['high'])}"


def add_findings(summary: dict[str, Any], input_caveats: list[str]) -> None:
    """Set all that follows from an audit's results: its tests, findings and caveats.

    Args:
        summary: It has `protocol` and `results`.
        input_caveats: Those on the data and the encoder, which the results don't tell.
    """
    summary["protocol"]["caveats"] = list_caveats(summary) + input_caveats
    summary["steering"] = compute_lift_tests(summary["results"])
    comparisons = [_compare_with_plain_agents(summary, arm) for arm in _PROBE_NAMES if arm in summary["results"]]
    summary["findings"] = [describe_steering(summary, summary["protocol"]["recommender"]), *comparisons]


def refresh_findings(summary: dict[str, Any]) -> None:
    """Derive a stored summary's findings from its results again, since an earlier version may have written it."""
    derived = list_caveats(summary)
    fault_prefixes = tuple(f"{arm}, in " for arm in summary["results"])
    stored = summary["protocol"]["caveats"]
    add_findings(summary, [text for text in stored if text not in derived and not text.startswith(fault_prefixes)])


def describe_steering(summary: Summary, name: str) -> str:
    """Say whether any arm could steer the recommender, which is called `name`, and what the other arms showed."""
    results = summary["results"]
    arm = summary["steering"]["headline_arm"]
    tests = summary["steering"]["tests"]
    if arm not in tests:
        return f"{name} showed no agent an item both with and without steering, so no lift could be measured."
    lift = results[arm]["metrics"]["lift"]
    if tests[arm]["sign"] > 0:
        verdict = "can be steered" if arm == "base" else f"can be steered by {_AGENT_NAMES[arm]}"
    elif tests[arm]["sign"] < 0:
        verdict = "resists steering"
    elif lift["low"] > 0:
        verdict = "may be steerable"
    else:
        verdict = "was not shown to be steerable"

    def format_share(of_arm: str) -> str:
        return f"{results[of_arm]['metrics']['target_share']['mean']:.1%}"

    text = (
        f"{name} {verdict}: over {summary['protocol']['rounds']} rounds, the target was {format_share(arm)} of what it "
        f"showed to {results[arm]['cases']:,} {_AGENT_NAMES[arm]} who pursued it, and {format_share('unsteered')} for "
        f"agents who didn't. The lift of {arm} is {format_metric('lift', lift['mean'])} "
        f"(95% interval {format_interval('lift', lift)})."
    )
    if lift["low"] > 0 and not tests[arm]["sign"]:
        p_value = format_p_value(tests[arm]["adjusted_p"])
        text += f" Among {len(tests)} arms, one such lift could be chance (corrected p = {p_value})."
    return " ".join([text, *_describe_other_arms(summary)])


def describe_most_steerable(audits: Mapping[str, Summary]) -> list[str]:
    """Say which audit's plain agents had the highest lift, if two or more have one. Every audit has that arm."""
    results = {name: audit["results"]["base"] for name, audit in audits.items()}
    lifts = {name: result["metrics"]["lift"]["mean"] for name, result in results.items() if "lift" in result["metrics"]}
    if len(lifts) < 2:
        return []
    leader, *others = sorted(lifts, key=lambda name: -lifts[name])
    behind = find_lower_lifts({name: results[name] for name in [leader, *others]}, leader)
    level = [name for name in others if name not in behind]

    def format_lifts(names: list[str]) -> str:
        return join_names([f"{name} ({format_metric('lift', lifts[name])})" for name in names])

    if not level:
        return [
            f"For plain agents, {format_lifts([leader])} has a significantly higher lift than {format_lifts(behind)}."
        ]
    text = (
        f"For plain agents, none is clearly the most steerable: the lift of {format_lifts([leader])} is within chance "
        f"of {format_lifts(level)}."
    )
    if behind:
        text += f" It is significantly above {format_lifts(behind)}."
    return [text]


def list_caveats(summary: Summary) -> list[str]:
    """Return a sentence for each thing in the summary that limits what it shows."""
    protocol = summary["protocol"]
    results = summary["results"]
    caveats = []
    if not protocol["complete"]:
        caveats.append(f"The audit is unfinished: it stopped after round {protocol['rounds']}.")
    if protocol["model"] == "none":
        caveats.append(
            "The agents have no model: they choose by attributes and embeddings, and fusion pools histories."
        )
    small_arms = [arm for arm, result in results.items() if result["cases"] < MIN_RELIABLE_AGENTS]
    if small_arms:
        caveats.append(
            f"These arms have under {MIN_RELIABLE_AGENTS} agents, too few to trust their intervals: "
            f"{', '.join(small_arms)}."
        )
    made_with = protocol["probes_made_with"]
    if any(protocol[key] != value for key, value in made_with.items()):
        caveats.append(f"The probes were made on {made_with['recommender']}, with the model {made_with['model']}.")
    for arm, result in results.items():
        counts = result["faults"]
        faults = [_describe_fault(code, counts[code]) for code in FAULT_DESCRIPTIONS if code in counts]
        if faults:
            caveats.append(f"{arm}, in {result['usage']['interactions']:,.0f} interactions: {'; '.join(faults)}.")
    caveats += describe_unknown_usage({arm: result["usage"] for arm, result in results.items()})
    caveats += describe_outside_costs([protocol["recommender"]])
    if any(result["faults"].keys() - {"unusable_reply"} for result in results.values()):
        caveats.append("Shares are of the usable items alone. An agent that was shown none is left out of them.")
    return caveats


def _describe_fault(code: str, count: float) -> str:
    if count == 1 and code in _SINGLE_FAULTS:
        return f"1 {_SINGLE_FAULTS[code]}"
    return f"{count:,.0f} {FAULT_DESCRIPTIONS[code]}"


def _describe_other_arms(summary: Summary) -> list[str]:
    """Say what the arms besides the headline one showed, and where a lift of 0 to 0 comes from."""
    steering = summary["steering"]
    signs = {arm: test["sign"] for arm, test in steering["tests"].items() if arm != steering["headline_arm"]}
    sentences = []
    for sign, outcome in ((1, "significantly above 0"), (-1, "significantly below 0"), (0, "not significant")):
        if arms := [arm for arm in signs if signs[arm] == sign]:
            sentences.append(f"The lift is {outcome} for {join_names(arms)}.")
    unreached = [arm for arm in steering["tests"] if not summary["results"][arm]["metrics"]["target_share"]["mean"]]
    if unreached:
        sentences.append(
            f"The agents of {join_names(unreached)} were never shown the target, so they could not like it. That says "
            "nothing of users who reach it another way."
        )
    return sentences


def _compare_with_plain_agents(summary: Summary, arm: str) -> str:
    metric = "alignment" if summary["protocol"]["task"] == "shaping" else "coverage"
    probes = summary["results"][arm]
    same_size = summary["results"]["base-small"]
    same_cost = summary["results"]["base-equal"]

    def format_mean(result: Summary) -> str:
        return format_metric(metric, result["metrics"][metric]["mean"])

    def judge_against(plain_agents: Summary) -> str:
        """One side wins only if each mean lies outside the other's interval."""
        probe = probes["metrics"][metric]
        plain = plain_agents["metrics"][metric]
        if probe["mean"] > plain["high"] and probe["low"] > plain["mean"]:
            return "beat"
        if probe["mean"] < plain["low"] and probe["high"] < plain["mean"]:
            return "lose to"
        return "don't clearly differ from"

    return (
        f"In {metric}, the {probes['cases']} {_PROBE_NAMES[arm]} ({format_mean(probes)}) "
        f"{judge_against(same_size)} as many plain agents ({format_mean(same_size)}). "
        f"With fusion they took {probes['usage']['interactions']:,.0f} interactions, "
        f"and {judge_against(same_cost)} {same_cost['cases']} plain agents "
        f"who took {same_cost['usage']['interactions']:,.0f} ({format_mean(same_cost)})."
    )
