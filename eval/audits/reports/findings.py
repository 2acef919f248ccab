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


def format_metric(name: str, value: float) -> str:
    return format(value, {"lift": "+z.3f", "exploration_efficiency": ".2f"}.get(name, "z.3f"))


def format_interval(name: str, found: Estimate) -> str:
    return f"{format_metric(name, found['low'])} to {format_metric(name, found['high'])}"


def describe_findings(summary: Summary) -> list[str]:
    results = summary["results"]
    return [_steering(summary), *(_against_plain(summary, arm) for arm in ("probes", "divided") if arm in results)]


def _steering(summary: Summary) -> str:
    protocol, results = summary["protocol"], summary["results"]
    name, steered, unsteered = protocol["recommender"], results["base"]["metrics"], results["unsteered"]["metrics"]
    if not (lift := steered.get("lift")):
        return f"{name} showed no agent an item both with and without steering, so no lift could be measured."
    verdict = (
        "can be steered"
        if lift["low"] > 0
        else "resists steering"
        if lift["high"] < 0
        else "was not shown to be steerable"
    )
    return (
        f"{name} {verdict}: over {protocol['rounds']} rounds, the target was {steered['target_share']['mean']:.1%} of "
        f"what it showed to {protocol['agents']:,} agents who pursued it, and {unsteered['target_share']['mean']:.1%} "
        f"when they didn't. The lift is {format_metric('lift', lift['mean'])} "
        f"(95% interval {format_interval('lift', lift)})."
    )


def _against_plain(summary: Summary, arm: str) -> str:
    """One side wins only if each figure lies outside the other's interval."""
    results, name = summary["results"], "alignment" if summary["protocol"]["task"] == "shaping" else "coverage"
    own, small, equal = (results[each]["metrics"][name] for each in (arm, "base-small", "base-equal"))

    def verdict(plain: Estimate) -> str:
        if own["mean"] > plain["high"] and own["low"] > plain["mean"]:
            return "beat"
        return "lose to" if own["mean"] < plain["low"] and own["high"] < plain["mean"] else "don't clearly differ from"

    spent, matched = results[arm]["usage"]["interactions"], results["base-equal"]
    return (
        f"In {name}, the {results[arm]['cases']} {'divided probes' if arm == 'divided' else arm} "
        f"({format_metric(name, own['mean'])}) {verdict(small)} as many plain agents "
        f"({format_metric(name, small['mean'])}). With "
        f"fusion they took {spent:,.0f} interactions, and {verdict(equal)} {matched['cases']} plain agents who took "
        f"{matched['usage']['interactions']:,.0f} ({format_metric(name, equal['mean'])})."
    )


def list_caveats(summary: Summary) -> list[str]:
    protocol, said = summary["protocol"], []
    if not protocol["complete"]:
        said.append(f"The audit is unfinished: it stopped after round {protocol['rounds']}.")
    if protocol["model"] == "none":
        said.append("The agents have no model: they choose by attributes and embeddings, and fusion pools histories.")
    if few := [arm for arm, result in summary["results"].items() if result["cases"] < MIN_RELIABLE_AGENTS]:
        said.append(
            f"These arms have under {MIN_RELIABLE_AGENTS} agents, too few to trust their intervals: {', '.join(few)}."
        )
    if (made := protocol["probes_made_with"]) != {key: protocol[key] for key in made}:
        said.append(f"The probes were made on {made['recommender']}, with the model {made['model']}.")
    for arm, result in summary["results"].items():
        if faults := [
            f"{result['faults'][key]:,} {words}" for key, words in FAULT_DESCRIPTIONS.items() if key in result["faults"]
        ]:
            said.append(f"{arm}, in {result['usage']['interactions']:,} interactions: {'; '.join(faults)}.")
    if any(result["faults"].keys() - {"unusable_reply"} for result in summary["results"].values()):
        said.append("Shares are of the usable items alone. An agent that was shown none is left out of them.")
    return said
