"""Several audits as one summary, in which each arm is named for its recommender too."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....core.errors import RecgraphError
from ....llm.registry import is_hosted
from ....llm.usage import count_unknown_calls
from ..folder import AuditFolder
from .findings import describe_most_steerable, describe_steering, refresh_findings

_KEYS_THAT_MUST_MATCH = ("catalogue", "target", "agents", "rounds", "k", "share", "seed")


def compare_audits(paths: Sequence[Path]) -> dict[str, Any]:
    """Return one summary of the audits in these folders. A single audit's has its own keys.

    In a comparison, `protocol.audits` has each audit's protocol, and a setting in which they differ is a list.

    Raises:
        RecgraphError: If a folder holds no audit's results, or the audits differ in their data or settings.
    """
    summaries = {path.resolve(): _read_summary(path) for path in paths}
    (first_path, first), *others = summaries.items()
    if not others:
        return first
    for path, summary in others:
        differing_keys = [key for key in _KEYS_THAT_MUST_MATCH if summary["protocol"][key] != first["protocol"][key]]
        if differing_keys:
            raise RecgraphError(
                f"{first_path} and {path} can't be compared: they differ in {', '.join(differing_keys)}. "
                "Report each alone, or audit both with the same data and settings."
            )

    audits = _name_audits(summaries)
    protocol = dict(first["protocol"])
    for key in protocol:
        values = [summary["protocol"].get(key) for summary in audits.values()]
        if any(value != values[0] for value in values):
            protocol[key] = values
    protocol["audits"] = {name: summary["protocol"] for name, summary in audits.items()}
    for key in ("model", "encoder"):
        distinct_values = dict.fromkeys(str(summary["protocol"][key]) for summary in audits.values())
        protocol[key] = ", ".join(distinct_values)
    protocol["recommender"] = ", ".join(audits)
    protocol["recommenders"] = list(audits)
    protocol["caveats"] = _merge_caveats(first, audits)
    results = {}
    tests = {}
    for name, summary in audits.items():
        for arm, result in summary["results"].items():
            results[compared_arm_label(arm, name)] = result
        for arm, test in summary["steering"]["tests"].items():
            tests[compared_arm_label(arm, name)] = test
    findings = [describe_steering(summary, name) for name, summary in audits.items()]
    headline_arms = {name: summary["steering"]["headline_arm"] for name, summary in audits.items()}
    return {
        "protocol": protocol,
        "results": results,
        "findings": findings + describe_most_steerable(audits),
        "steering": {"headline_arms": headline_arms, "tests": tests},
        "examples": [],
    }


def compared_arm_label(arm: str, audit_name: str) -> str:
    """Return the label that one audit's arm has in a comparison's results."""
    return f"{arm} ({audit_name})"


def _read_summary(path: Path) -> dict[str, Any]:
    summary = AuditFolder(path).read_summary()
    if "steering" not in summary:
        _mark_unknown_usage(summary)
    refresh_findings(summary)
    return summary


def _mark_unknown_usage(summary: dict[str, Any]) -> None:
    """Count as unknown the hosted calls that cost nothing, in a summary from before such calls were counted."""
    protocol = summary["protocol"]
    if not any(is_hosted(model) for model in (protocol["model"], protocol.get("recommender_model") or "none")):
        return
    for result in summary["results"].values():
        usage = result["usage"]
        if not usage["cost_usd"]:
            cause = "unknown_price" if usage["input_tokens"] else "missing_usage"
            usage.update(count_unknown_calls([cause], usage["calls"]))


def _name_audits(summaries: dict[Path, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Name each audit for its recommender, and for its folder too if another has the same."""
    counts = Counter(summary["protocol"]["recommender"] for summary in summaries.values())
    audits = {}
    for path, summary in summaries.items():
        name = summary["protocol"]["recommender"]
        if counts[name] > 1:
            name = f"{name} in {path.parent.name}/{path.name}"
        audits[name] = summary
    return audits


def _merge_caveats(first: dict[str, Any], audits: dict[str, dict[str, Any]]) -> list[str]:
    """Return the caveats that all audits share, and then the others, each behind its audit's name."""
    shared = tuple(
        caveat
        for caveat in first["protocol"]["caveats"]
        if all(caveat in summary["protocol"]["caveats"] for summary in audits.values())
    )
    caveats = list(shared)
    for name, summary in audits.items():
        named = [f"{name}: {caveat}" for caveat in summary["protocol"]["caveats"]]
        caveats += [caveat for caveat in named if not caveat.endswith(shared)]
    return caveats
