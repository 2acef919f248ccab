"""What the folders of a simulation and of `fidelity` have in common: the split, the users' models and the manifest."""

import hashlib
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from ...core.errors import RecgraphError
from ...graphs.runtime.resources import Resources
from ...recsys.data.dataset import Dataset
from ...recsys.engine.base import Engine
from ..benchmarks.next_item import hold_out_last_items
from ..spec.benchmark import store_training_data
from ..spec.cases import Case
from ..spec.episode import SimulationSettings
from ..spec.manifest import RunManifest, RunProtocol
from ..spec.splits import hold_out_pairs
from ..store.run_folder import CASES_FILE, RunFolder, serialize_case, to_json_line


@dataclass(frozen=True)
class SimulationSplit:
    """next-item's leave-one-out split.

    So one SASRec serves both, and `fidelity` tests the very users who are simulated.
    """

    data: str
    """The training rows without ratings, which the recommenders get."""
    engine: Engine
    users_data: str
    """The training rows with ratings, from which the users are built."""
    users_dataset: Dataset
    targets: pl.DataFrame
    """Each user's held-out `row`, by `user`."""
    identity: dict[str, Any]
    """The `data`, `encoder` and `version` that a measured fidelity holds for."""


def build_simulation_split(resources: Resources, training_seed: int) -> SimulationSplit:
    """Split the context's data, and store both forms of its training rows."""
    dataset = resources.engine.dataset
    home = resources.settings.home
    if not len(dataset.interactions):
        raise RecgraphError("The data has no interactions, so there are no users to simulate. Use data that has some.")
    data, targets = hold_out_last_items(dataset, home, training_seed)
    engine = Resources(replace(resources.context, data=data)).engine
    users_dataset = hold_out_pairs(dataset, targets)
    users_data = store_training_data(users_dataset, home, None)
    identity = {
        "data": [Path(data).name, Path(users_data).name],
        "encoder": engine.encoder.identity,
        "version": version("recgraph"),
    }
    return SimulationSplit(data, engine, users_data, users_dataset, targets, identity)


def resolve_simulator_model(simulator: str, resources: Resources) -> str:
    """Return the name of a simulator's chat model, or "none". billp's user never has one."""
    if simulator == "billp":
        return "none"
    resources.check_model()
    return resources.model_name


def warn_about_model_calls(folder: RunFolder, models: Iterable[str]) -> None:
    """Say on standard error that an unfinished run will call these models many times."""
    names = sorted(set(models) - {"none"})
    if names and not folder.is_finished():
        print(f"Each user takes several calls to {' and '.join(names)}; --model none needs none.", file=sys.stderr)


def open_simulation_folder(
    resources: Resources,
    split: SimulationSplit,
    cases: Iterable[Case],
    out: str | None,
    *,
    settings: dict[str, Any],
    methods: list[str],
    baseline: str,
    protocol: dict[str, Any],
    simulation: SimulationSettings,
    **more_fields: Any,
) -> RunFolder:
    """Return a new folder for the run, or the one that an earlier try left.

    The keyword arguments are fields of `RunManifest`. To `settings` and `protocol`, it adds what every such run has.
    """
    context = resources.context
    digest = hashlib.sha256()
    for part in (
        [split.identity["data"]],
        [simulation["simulator"], simulation["pages"], simulation["k"], simulation["options"]],
        [context.seed, protocol.get("user_model")],
    ):
        digest.update(to_json_line(part).encode())

    with TemporaryDirectory() as scratch:
        cases_file = Path(scratch, CASES_FILE)
        case_count = 0
        with cases_file.open("w", encoding="utf-8") as file:
            for line in map(serialize_case, cases):
                file.write(line)
                digest.update(line.encode())
                case_count += 1
        fingerprint = digest.hexdigest()[:16]
        protocol = {
            "data": Path(context.data or resources.settings.data).resolve().name,
            "seed": context.seed,
            "split": "leave-one-out: each user's last item is held out, and no profile or model has seen it",
            "seen_items": "never shown",
            "cases": case_count,
            "items": len(split.engine),
            "cutoffs": [1],
            "fingerprint": fingerprint,
            "version": split.identity["version"],
            **protocol,
            "caveats": [*protocol["caveats"], *(note["message"] for note in split.engine.dataset.notes)],
        }
        settings = settings | {"seed": context.seed, "encoder": split.identity["encoder"], "data or cases": fingerprint}
        manifest = RunManifest(
            settings=settings,
            methods=methods,
            baseline=baseline,
            protocol=RunProtocol(**protocol),
            simulation=simulation,
            **more_fields,
            data=split.data,
        )
        return RunFolder.open_or_resume(out, resources.settings.home, manifest, cases_file)
