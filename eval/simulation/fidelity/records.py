"""What `fidelity` has measured, kept under home for the reports of simulations."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....core.files import atomic_write, file_lock, read_versioned_json
from ....core.settings import read_settings

FORMAT_VERSION = 1


def fidelity_key(simulator: str, model: str, data: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    """Of all that decides a verdict. `data` says which, and what is built from it."""
    read = {key: str(value) for key, value in options.items() if is_verdict_option(key, simulator)}
    return hashlib.sha256(json.dumps([simulator, model, data, read], sort_keys=True).encode()).hexdigest()[:16]


def is_verdict_option(option: str, simulator: str) -> bool:
    return option.startswith(("limits.", f"{simulator}.retrieval"))


def save_fidelity(summary: Mapping[str, Any]) -> None:
    """Of a finished run with no failures. A measure on fewer users never replaces one on more."""
    protocol, results = summary["protocol"], summary["results"]
    for name, key in protocol.get("fidelity_keys", {}).items() if protocol["complete"] else ():
        with file_lock(path := _path(key)):
            earlier = read_fidelity(key)
            if not results[name]["failures"] and (not earlier or earlier["cases"] <= protocol["cases"]):
                record = {"format": FORMAT_VERSION, "cases": protocol["cases"], "metrics": results[name]["metrics"]}
                with atomic_write(path) as draft:
                    draft.write_text(json.dumps(record | {"popularity_rule": results["popular"]["metrics"]}))


def read_fidelity(key: str) -> dict[str, Any] | None:
    return read_versioned_json(path, FORMAT_VERSION) if (path := _path(key)).exists() else None


def _path(key: str) -> Path:
    return read_settings().home / "fidelity" / f"{key}.json"
