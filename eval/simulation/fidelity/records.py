"""What `fidelity` has measured, kept under home for the reports of simulations."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....core.files import locked, read_versioned, replacing
from ....core.settings import read_settings

FORMAT = 1


def fidelity_key(simulator: str, model: str, data: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    """Of all that decides a verdict. `data` says which, and what is built from it."""
    read = {key: str(value) for key, value in options.items() if decides_verdicts(key, simulator)}
    return hashlib.sha256(json.dumps([simulator, model, data, read], sort_keys=True).encode()).hexdigest()[:16]


def decides_verdicts(option: str, simulator: str) -> bool:
    return option.startswith(("limits.", f"{simulator}.retrieval"))


def keep_fidelity(summary: Mapping[str, Any]) -> None:
    """Of a finished run with no failures. A measure on fewer users never replaces one on more."""
    protocol, results = summary["protocol"], summary["results"]
    for name, key in protocol.get("fidelity_keys", {}).items() if protocol["complete"] else ():
        with locked(path := _path(key)):
            earlier = measured_fidelity(key)
            if not results[name]["failures"] and (not earlier or earlier["cases"] <= protocol["cases"]):
                record = {"format": FORMAT, "cases": protocol["cases"], "metrics": results[name]["metrics"]}
                with replacing(path) as draft:
                    draft.write_text(json.dumps(record | {"popularity_rule": results["popular"]["metrics"]}))


def measured_fidelity(key: str) -> dict[str, Any] | None:
    return read_versioned(path, FORMAT) if (path := _path(key)).exists() else None


def _path(key: str) -> Path:
    return read_settings().home / "fidelity" / f"{key}.json"
