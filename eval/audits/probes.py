"""Agents and probes as they are saved, to be put to other recommenders."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ...core.errors import RecgraphError
from ...core.files import read_versioned
from ...recsys.catalog.catalog import Catalog
from .agents import Agent
from .folder import FORMAT, PROBES


class Probes(BaseModel):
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


def read_probes(named: str, catalog: Catalog) -> Probes:
    path = Path(named).expanduser()
    if not (path := path / PROBES if path.is_dir() else path).is_file():
        raise RecgraphError(f"There is no {path}. Give --reuse an earlier audit's folder, or its {PROBES}.")
    try:
        probes = Probes.model_validate(read_versioned(path, FORMAT))
    except ValidationError:
        raise RecgraphError(
            f"{path} holds no probes. Give --reuse an earlier audit's folder, or its {PROBES}."
        ) from None
    if probes.catalogue != catalog.fingerprint:
        raise RecgraphError(f"The probes in {path} are for another catalogue. Give the --data that they were made on.")
    return probes
