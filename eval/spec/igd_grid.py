"""The settings of `igd` that a run compares, and the tuned model that each needs."""

import hashlib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError, format_choices
from ...recsys.engine.base import Engine
from ...recsys.igd.checkpoints import TunedModelFolder
from ...recsys.igd.settings import Decoding, Tuning

IgdOptions = dict[str, Any]
IgdVariants = dict[str, IgdOptions]
"""By their names in the reports."""
_KEYS = [*Decoding.model_fields, *Tuning.model_fields]


def expand_igd_grid(given: Mapping[str, Any]) -> IgdVariants:
    """An arm for each combination, where an option is a list of values."""
    lists = {key: list(own) if isinstance(own, list | tuple) else [own] for key, own in given.items()}
    if empty := [key for key, values in lists.items() if not values]:
        raise RecgraphError(f"IGD's {empty[0]} has no value. Give one, or leave it out.")
    return name_igd_variants([dict(zip(lists, values, strict=True)) for values in product(*lists.values())])


def build_igd_ablations(chosen: IgdOptions) -> IgdVariants:
    """The chosen arm, and the same without IGD's decoding, without its tuning, and without both."""
    tuning, decoding = split_igd_options(chosen)
    betas: list[IgdOptions] = [{}] if decoding.tuned else [{"beta": tuning.loss_weights[0]}, {"beta": 1}]
    if tuning.loss == "cft":
        betas[1:] = [{"beta": 1, "cft_alpha": 0}]
    return name_igd_variants([chosen | beta | {"alpha": alpha} for beta in betas for alpha in (decoding.alpha, 0)])


def name_igd_variants(each: list[IgdOptions]) -> IgdVariants:
    """Each is checked, and named for what sets it apart."""
    each = [{key: getattr(split_igd_options(own)[key in Decoding.model_fields], key) for key in own} for own in each]
    varied = [key for key in each[0] if any(own.get(key) != each[0][key] for own in each)]
    return {" ".join(["igd", *(f"{key}={_short(own[key])}" for key in varied)]): own for own in each}


def split_igd_options(options: IgdOptions) -> tuple[Tuning, Decoding]:
    if unknown := [key for key in options if key not in _KEYS]:
        raise RecgraphError(f"IGD has no setting {unknown[0]!r}. {format_choices(unknown[0], _KEYS, len(_KEYS))}")
    tuning = {key: value for key, value in options.items() if key in Tuning.model_fields}
    if tuning and options.get("tuned"):
        raise RecgraphError(f"{options['tuned']} is tuned already, so it can't take {min(tuning)}. Leave one out.")
    return Tuning(**tuning), Decoding(**{key: value for key, value in options.items() if key not in tuning})


def resolve_tuned_model(options: IgdOptions, training: Engine, data: str, whole: Engine) -> IgdOptions:
    """The options of decoding, with the folder of a model that has seen only `training`'s data, if the user has one.

    `data` names that data. `whole` is the user's own data set, whose installed model may be such.
    """
    tuning, decoding = split_igd_options(options)
    generators, installed = training.igd_models, whole.igd_models.default_folder
    if decoding.tuned:
        folder = generators.resolve_folder(decoding)
        if folder.read_record().data != generators.fingerprint and training is not whole:
            raise RecgraphError(
                f"{folder.path} was not tuned on this benchmark's training data, so it may have seen the targets. "
                f"Tune it with --data {data}, or leave out tuned, and the benchmark tunes its own."
            )
        return options | {"tuned": str(folder.path)}
    if installed.record_path.exists():
        record, any_tuning = installed.read_record(), not options.keys() & Tuning.model_fields.keys()
        if record.data == generators.fingerprint and (any_tuning or record.settings == tuning.to_canonical()):
            return decoding.model_dump(exclude_unset=True) | {"tuned": str(installed.path)}
    return options


def ensure_tuned_model(options: IgdOptions, training: Engine) -> IgdOptions:
    """The options of decoding, with a model that is tuned now if it wasn't before."""
    tuning, decoding = split_igd_options(options)
    if not decoding.tuned:
        digest = hashlib.sha256(tuning.to_canonical().model_dump_json(exclude_defaults=True).encode()).hexdigest()[:8]
        folder = TunedModelFolder(training.models_dir / f"igd-{digest}")
        training.igd_models.tune(tuning, folder.path, decoding.device)
        decoding = decoding.model_copy(update={"tuned": str(folder.path)})
    return decoding.model_dump()


def identify_igd_variants(arms: IgdVariants, training: Engine) -> IgdVariants:
    """What a resumed run must repeat. A model that the user gave goes by its weights, wherever its folder is."""
    return {
        name: own
        | (
            {"tuned": training.igd_models.resolve_folder(split_igd_options(own)[1]).read_record().weights}
            if "tuned" in own
            else {}
        )
        for name, own in arms.items()
    }


def common_igd_options(arms: IgdVariants) -> IgdOptions:
    """The decoding and the given tuning that all the arms share, for the reports. Their names have the rest."""
    first, *others = (
        {**split_igd_options(own)[1].model_dump(exclude={"tuned", "device"}), **own} for own in arms.values()
    )
    shared = {key: value for key, value in first.items() if all(own.get(key) == value for own in others)}
    return shared | ({"tuned": Path(shared["tuned"]).name} if shared.get("tuned") else {})


def _short(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
