"""The settings of `igd` that a run compares, and the tuned model that each needs."""

import hashlib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError, choices
from ...recsys.engine.base import Engine
from ...recsys.igd.checkpoints import TunedFolder
from ...recsys.igd.settings import Decoding, Tuning

Options = dict[str, Any]
Arms = dict[str, Options]
"""By their names in the reports."""
_KEYS = [*Decoding.model_fields, *Tuning.model_fields]


def grid(given: Mapping[str, Any]) -> Arms:
    """An arm for each combination, where an option is a list of values."""
    lists = {key: list(own) if isinstance(own, list | tuple) else [own] for key, own in given.items()}
    if empty := [key for key, values in lists.items() if not values]:
        raise RecgraphError(f"IGD's {empty[0]} has no value. Give one, or leave it out.")
    return named([dict(zip(lists, values, strict=True)) for values in product(*lists.values())])


def two_by_two(chosen: Options) -> Arms:
    """The chosen arm, and the same without IGD's decoding, without its tuning, and without both."""
    tuning, decoding = parted(chosen)
    betas: list[Options] = [{}] if decoding.tuned else [{"beta": tuning.weighting[0]}, {"beta": 1}]
    if tuning.loss == "cft":
        betas[1:] = [{"beta": 1, "cft_alpha": 0}]
    return named([chosen | beta | {"alpha": alpha} for beta in betas for alpha in (decoding.alpha, 0)])


def named(each: list[Options]) -> Arms:
    """Each is checked, and named for what sets it apart."""
    each = [{key: getattr(parted(own)[key in Decoding.model_fields], key) for key in own} for own in each]
    varied = [key for key in each[0] if any(own.get(key) != each[0][key] for own in each)]
    return {" ".join(["igd", *(f"{key}={_short(own[key])}" for key in varied)]): own for own in each}


def parted(options: Options) -> tuple[Tuning, Decoding]:
    if unknown := [key for key in options if key not in _KEYS]:
        raise RecgraphError(f"IGD has no setting {unknown[0]!r}. {choices(unknown[0], _KEYS, len(_KEYS))}")
    tuning = {key: value for key, value in options.items() if key in Tuning.model_fields}
    if tuning and options.get("tuned"):
        raise RecgraphError(f"{options['tuned']} is tuned already, so it can't take {min(tuning)}. Leave one out.")
    return Tuning(**tuning), Decoding(**{key: value for key, value in options.items() if key not in tuning})


def with_model(options: Options, training: Engine, data: str, whole: Engine) -> Options:
    """The options of decoding, with the folder of a model that has seen only `training`'s data, if the user has one.

    `data` names that data. `whole` is the user's own data set, whose installed model may be such.
    """
    tuning, decoding = parted(options)
    generators, installed = training.generators, whole.generators.installed
    if decoding.tuned:
        folder = generators.folder(decoding)
        if folder.record().data != generators.fingerprint and training is not whole:
            raise RecgraphError(
                f"{folder.path} was not tuned on this benchmark's training data, so it may have seen the targets. "
                f"Tune it with --data {data}, or leave out tuned, and the benchmark tunes its own."
            )
        return options | {"tuned": str(folder.path)}
    if installed.record_path.exists():
        record, any_tuning = installed.record(), not options.keys() & Tuning.model_fields.keys()
        if record.data == generators.fingerprint and (any_tuning or record.settings == tuning.canonical()):
            return decoding.model_dump(exclude_unset=True) | {"tuned": str(installed.path)}
    return options


def ready(options: Options, training: Engine) -> Options:
    """The options of decoding, with a model that is tuned now if it wasn't before."""
    tuning, decoding = parted(options)
    if not decoding.tuned:
        digest = hashlib.sha256(tuning.canonical().model_dump_json(exclude_defaults=True).encode()).hexdigest()[:8]
        folder = TunedFolder(training.models / f"igd-{digest}")
        training.generators.tune(tuning, folder.path, decoding.device)
        decoding = decoding.model_copy(update={"tuned": str(folder.path)})
    return decoding.model_dump()


def identities(arms: Arms, training: Engine) -> Arms:
    """What a resumed run must repeat. A model that the user gave goes by its weights, wherever its folder is."""
    return {
        name: own | ({"tuned": training.generators.folder(parted(own)[1]).record().weights} if "tuned" in own else {})
        for name, own in arms.items()
    }


def in_common(arms: Arms) -> Options:
    """The decoding and the given tuning that all the arms share, for the reports. Their names have the rest."""
    first, *others = ({**parted(own)[1].model_dump(exclude={"tuned", "device"}), **own} for own in arms.values())
    shared = {key: value for key, value in first.items() if all(own.get(key) == value for own in others)}
    return shared | ({"tuned": Path(shared["tuned"]).name} if shared.get("tuned") else {})


def _short(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
