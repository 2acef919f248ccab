"""Several audits as one summary, in which each arm is named for its recommender too."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ....core.errors import RecgraphError
from ..folder import AuditFolder

_DECIDING = ("catalogue", "target", "agents", "rounds", "k", "share", "seed")


def compare_audits(paths: Sequence[Path]) -> dict[str, Any]:
    summaries = {path.resolve(): AuditFolder(path).read_summary() for path in paths}
    (first_path, first), *others = summaries.items()
    if not others:
        return first
    for path, summary in others:
        if unlike := [key for key in _DECIDING if summary["protocol"][key] != first["protocol"][key]]:
            raise RecgraphError(
                f"{first_path} and {path} can't be compared: they differ in {', '.join(unlike)}. "
                "Report each alone, or audit both with the same data and settings."
            )
    counts = Counter(own["protocol"]["recommender"] for own in summaries.values())
    named = {}
    for path, own in summaries.items():
        name = own["protocol"]["recommender"]
        named[name if counts[name] == 1 else f"{name} in {path.parent.name}/{path.name}"] = own
    differing = {
        key: list(dict.fromkeys(str(own["protocol"][key]) for own in named.values())) for key in ("model", "encoder")
    }
    caveats = [f"{name}: {said}" for name, own in named.items() for said in own["protocol"]["caveats"]]
    shared = [
        said
        for said in first["protocol"]["caveats"]
        if all(said in own["protocol"]["caveats"] for own in named.values())
    ]
    protocol = first["protocol"] | {key: ", ".join(values) for key, values in differing.items()}
    protocol |= {"recommender": ", ".join(named), "recommenders": list(named)}
    protocol["caveats"] = shared + [said for said in caveats if not said.endswith(tuple(shared))]
    return {
        "protocol": protocol,
        "results": {f"{arm} ({name})": result for name, own in named.items() for arm, result in own["results"].items()},
        "findings": [own["findings"][0] for own in named.values()],
        "examples": [],
    }
