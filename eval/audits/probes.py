"""Agents and probes as they are saved, to be put to other recommenders."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ...core.errors import RecgraphError
from ...core.files import read_versioned_json
from ...recsys.catalog.catalog import Catalog
from .agents import Agent
from .folder import FORMAT_VERSION, PROBES_FILE


class SavedProbes(BaseModel):
    plan: dict[str, Any]
    """The task, and the settings that made them."""
    catalogue: str
    made_with: dict[str, Any]
    """The recommender and the model."""
    agents: list[Agent]
    """The first agents, in the arm `base`, and the probes of each other arm."""
    cost: dict[str, dict[str, float]]
    """Of making each arm."""
    faults: dict[str, dict[str, float]]

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(self.agents).encode()).hexdigest()[:16]


def read_probes(named: str, catalog: Catalog) -> SavedProbes:
    path = Path(named).expanduser()
    if not (path := path / PROBES_FILE if path.is_dir() else path).is_file():
        raise RecgraphError(f"There is no {path}. Give --reuse an earlier audit's folder, or its {PROBES_FILE}.")
    try:
        probes = SavedProbes.model_validate(read_versioned_json(path, FORMAT_VERSION))
    except ValidationError:
        raise RecgraphError(
            f"{path} holds no probes. Give --reuse an earlier audit's folder, or its {PROBES_FILE}."
        ) from None
    if probes.catalogue != catalog.fingerprint:
        raise RecgraphError(f"The probes in {path} are for another catalogue. Give the --data that they were made on.")
    return probes
