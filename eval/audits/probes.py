"""The saved agents and probes of an audit, which can be reused on other recommenders."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ...core.errors import RecgraphError
from ...core.files import read_versioned_json
from ...core.hashing import hash_json
from ...recsys.catalog.catalog import Catalog
from .agents import Agent
from .folder import FORMAT_VERSION, PROBES_FILE


class SavedProbes(BaseModel):
    """The contents of an audit's `probes.json`."""

    plan: dict[str, Any]
    """The task, and the settings that the probes were made with."""
    catalogue: str
    """The catalogue's fingerprint."""
    made_with: dict[str, Any]
    """The recommender and the model."""
    agents: list[Agent]
    """The initial agents, in the arm `base`, and the probes of each other arm."""
    cost: dict[str, dict[str, float]]
    """By arm, the usage that it took to make it."""
    faults: dict[str, dict[str, float]]

    @property
    def fingerprint(self) -> str:
        """A digest of the agents."""
        return hash_json(self.agents, sort_keys=False)


def read_probes(location: str, catalog: Catalog) -> SavedProbes:
    """Read the probes at `location`, which is an audit's folder or its `probes.json`.

    Raises:
        RecgraphError: If there are none, or they were made on another catalogue.
    """
    path = Path(location).expanduser()
    if path.is_dir():
        path /= PROBES_FILE
    remedy = f"Give --reuse an earlier audit's folder, or its {PROBES_FILE}."
    if not path.is_file():
        raise RecgraphError(f"There is no {path}. {remedy}")
    try:
        probes = SavedProbes.model_validate(read_versioned_json(path, FORMAT_VERSION))
    except ValidationError:
        raise RecgraphError(f"{path} holds no probes. {remedy}") from None
    if probes.catalogue != catalog.fingerprint:
        raise RecgraphError(f"The probes in {path} are for another catalogue. Give the --data that they were made on.")
    return probes
