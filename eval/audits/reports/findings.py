"""What an audit found, and what a reader must know, in plain sentences."""

from ...blackbox.protocol import FAULT_DESCRIPTIONS
from ...metrics.intervals import Estimate
from ...reports.format import Summary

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


def format_metric(name: str, value: float) -> str:
    """Format a value of the measure with this name."""
    return format(value, _NUMBER_FORMATS.get(name, "z.3f"))


def format_interval(name: str, estimate: Estimate) -> str:
    """Format a measure's interval, such as "0.100 to 0.400"."""
    return f"{format_metric(name, estimate['low'])} to {format_metric(name, estimate['high'])}"


def describe_findings(summary: Summary) -> list[str]:
    """Say whether the recommender can be steered, and then how each kind of probe did against plain agents."""
    comparisons = [_compare_with_plain_agents(summary, arm) for arm in _PROBE_NAMES if arm in summary["results"]]
    return [_describe_steering(summary), *comparisons]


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
        faults = [f"{counts[code]:,} {text}" for code, text in FAULT_DESCRIPTIONS.items() if code in counts]
        if faults:
            caveats.append(f"{arm}, in {result['usage']['interactions']:,} interactions: {'; '.join(faults)}.")
    if any(result["faults"].keys() - {"unusable_reply"} for result in results.values()):
        caveats.append("Shares are of the usable items alone. An agent that was shown none is left out of them.")
    return caveats


def _describe_steering(summary: Summary) -> str:
    protocol = summary["protocol"]
    name = protocol["recommender"]
    steered = summary["results"]["base"]["metrics"]
    unsteered = summary["results"]["unsteered"]["metrics"]
    lift = steered.get("lift")
    if not lift:
        return f"{name} showed no agent an item both with and without steering, so no lift could be measured."
    if lift["low"] > 0:
        verdict = "can be steered"
    elif lift["high"] < 0:
        verdict = "resists steering"
    else:
        verdict = "was not shown to be steerable"
    return (
        f"{name} {verdict}: over {protocol['rounds']} rounds, "
        f"the target was {steered['target_share']['mean']:.1%} of what it showed to {protocol['agents']:,} agents "
        f"who pursued it, and {unsteered['target_share']['mean']:.1%} when they didn't. "
        f"The lift is {format_metric('lift', lift['mean'])} (95% interval {format_interval('lift', lift)})."
    )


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
