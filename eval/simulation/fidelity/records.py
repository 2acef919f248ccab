"""What `fidelity` has measured, kept under home for the reports of simulations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ....core.checksums import read_checked_json, write_checked_json
from ....core.files import file_lock
from ....core.hashing import hash_json
from ....core.settings import read_settings
from ..config import POPULARITY_RULE

FORMAT_VERSION = 1


def fidelity_key(simulator: str, model: str, split_identity: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    """Return a digest of all that decides a simulator's verdicts, under which its fidelity is stored."""
    verdict_options = {key: str(value) for key, value in options.items() if is_verdict_option(key, simulator)}
    return hash_json([simulator, model, split_identity, verdict_options])


def is_verdict_option(option: str, simulator: str) -> bool:
    """Return whether an option can change how the simulator judges an item."""
    return option.startswith(("limits.", f"{simulator}.retrieval"))


def save_fidelity(keys: Mapping[str, str], summary: Mapping[str, Any]) -> None:
    """Store the measure of each simulator in `keys`, if the run is finished and the simulator never failed.

    A measure on fewer users never replaces one on more.
    """
    if not summary["protocol"]["complete"]:
        return
    case_count = summary["protocol"]["cases"]
    results = summary["results"]
    for simulator, key in keys.items():
        path = _record_path(key)
        with file_lock(path):
            earlier = read_fidelity(key)
            if results[simulator]["failures"] or (earlier and earlier["cases"] > case_count):
                continue
            record = {
                "format": FORMAT_VERSION,
                "cases": case_count,
                "metrics": results[simulator]["metrics"],
                "popularity_rule": results[POPULARITY_RULE]["metrics"],
            }
            write_checked_json(path, record)


def read_fidelity(key: str) -> dict[str, Any] | None:
    """Return the stored measure, or None if there is none."""
    path = _record_path(key)
    if not path.exists():
        return None
    return read_checked_json(path, FORMAT_VERSION, "Delete it, and run `recgraph eval fidelity` again.")


def _record_path(key: str) -> Path:
    return read_settings().home / "fidelity" / f"{key}.json"
