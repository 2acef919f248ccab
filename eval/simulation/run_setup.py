"""What the folders of a simulation and of `fidelity` have in common: the split, the users' models and the record."""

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
from ..spec.splits import hold_out_pairs
from ..store.run_folder import CASES_FILE, RunFolder, to_json_line


@dataclass(frozen=True)
class SimulationSplit:
    """next-item's leave-one-out split, so that one SASRec serves both, and `fidelity` tests the very users who are
    simulated."""

    data: str
    engine: Engine
    users_data: str
    users_dataset: Dataset
    targets: pl.DataFrame
    """Each user's held-out `row`, by `user`."""
    identity: dict[str, Any]


def build_simulation_split(resources: Resources, training_seed: int) -> SimulationSplit:
    dataset, home = resources.engine.dataset, resources.settings.home
    if not len(dataset.interactions):
        raise RecgraphError("The data has no interactions, so there are no users to simulate. Use data that has some.")
    data, targets = hold_out_last_items(dataset, home, training_seed)
    users = hold_out_pairs(dataset, targets)
    engine, users_data = Resources(replace(resources.context, data=data)).engine, store_training_data(users, home, None)
    identity = {"data": [Path(data).name, Path(users_data).name], "encoder": engine.encoder.identity}
    return SimulationSplit(data, engine, users_data, users, targets, identity | {"version": version("recgraph")})


def resolve_simulator_model(simulator: str, resources: Resources) -> str:
    """lusim distils keywords with a model only if one is named, and billp's user never has one."""
    named = resources.context.model or resources.settings.model
    if simulator == "billp" or (simulator == "lusim" and not named) or not resources.has_model:
        return "none"
    resources.check_model()
    return resources.model_name


def warn_about_model_calls(folder: RunFolder, models: Iterable[str]) -> None:
    if (named := sorted(set(models) - {"none"})) and not folder.is_finished():
        print(f"Each user takes several calls to {' and '.join(named)}; --model none needs none.", file=sys.stderr)


def open_simulation_folder(
    resources: Resources, split: SimulationSplit, cases: Iterable[Case], out: str | None, about: dict[str, Any]
) -> RunFolder:
    """`about` has the run's own `settings` and `protocol`, to which what all such runs state is added."""
    context, digest, count = resources.context, hashlib.sha256(to_json_line([split.identity["data"]]).encode()), 0
    digest.update(to_json_line([about["simulation"][name] for name in ("simulator", "pages", "k", "options")]).encode())
    digest.update(to_json_line([context.seed, about["protocol"].get("user_model")]).encode())
    with TemporaryDirectory() as scratch:
        with (path := Path(scratch, CASES_FILE)).open("w", encoding="utf-8") as file:
            for count, case in enumerate(cases, 1):  # noqa: B007 (the last is the number of cases)
                file.write(
                    text := to_json_line({name: value for name, value in vars(case).items() if value is not None})
                )
                digest.update(text.encode())
        protocol = {
            "data": Path(context.data or resources.settings.data).resolve().name,
            "seed": context.seed,
            "split": "leave-one-out: each user's last item is held out, and no profile or model has seen it",
            "seen_items": "never shown",
            "cases": count,
            "items": len(split.engine),
            "cutoffs": [1],
            "fingerprint": digest.hexdigest()[:16],
            "version": split.identity["version"],
            **about["protocol"],
        }
        protocol["caveats"] += [own["message"] for own in split.engine.dataset.notes]
        settings = about["settings"] | {
            "seed": context.seed,
            "encoder": split.identity["encoder"],
            "data or cases": protocol["fingerprint"],
        }
        about = about | {"settings": settings, "protocol": protocol, "data": split.data}
        return RunFolder.open_or_resume(out, resources.settings.home, about, path)
