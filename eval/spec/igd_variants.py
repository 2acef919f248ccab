"""The variants of `igd` that a run compares, and the tuned model that each needs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError, format_choices
from ...core.hashing import hash_text
from ...recsys.engine.base import Engine
from ...recsys.igd.checkpoints import TunedModelFolder
from ...recsys.igd.settings import PAPER_ALPHA, Decoding, Tuning
from .variants import Variant, expand_grid

IgdSettings = dict[str, Any]
"""Any fields of `Tuning` and `Decoding`."""
_SETTING_NAMES = [*Decoding.model_fields, *Tuning.model_fields]


def expand_igd_settings(settings: Mapping[str, Any]) -> list[Variant]:
    """Return a variant for each combination, where a setting has a list of values."""
    return _build_variants(expand_grid(settings, noun="IGD's"))


def build_igd_ablations(settings: IgdSettings) -> list[Variant]:
    """Return the variant with these settings, and those without IGD's decoding, without its tuning, and without both.

    A model that is tuned already can only be decoded both ways. With no alpha given, the paper's is tried.
    """
    tuning, decoding = split_igd_settings(settings)
    tunings: list[IgdSettings]
    if decoding.tuned:
        tunings = [{}]
    elif tuning.loss == "cft":
        tunings = [{"beta": tuning.loss_weights[0]}, {"beta": 1, "cft_alpha": 0}]
    else:
        tunings = [{"beta": tuning.loss_weights[0]}, {"beta": 1}]
    alphas = (decoding.alpha if "alpha" in settings else PAPER_ALPHA, 0)
    return _build_variants([settings | loss | {"alpha": alpha} for loss in tunings for alpha in alphas])


def igd_settings_by_label(variants: Iterable[Variant]) -> dict[str, IgdSettings]:
    """Return the variants of `igd` as plain data, as the graph's state and run.json hold them."""
    return {variant.base_label: variant.igd for variant in variants if variant.igd is not None}


def split_igd_settings(settings: IgdSettings) -> tuple[Tuning, Decoding]:
    """Check the settings, and return those of tuning and those of decoding."""
    for key in settings:
        if key not in _SETTING_NAMES:
            choices = format_choices(key, _SETTING_NAMES, len(_SETTING_NAMES))
            raise RecgraphError(f"IGD has no setting {key!r}. {choices}")
    tuning = {key: value for key, value in settings.items() if key in Tuning.model_fields}
    decoding = {key: value for key, value in settings.items() if key not in tuning}
    if tuning and settings.get("tuned"):
        raise RecgraphError(f"{settings['tuned']} is tuned already, so it can't take {min(tuning)}. Leave one out.")
    return Tuning(**tuning), Decoding(**decoding)


def resolve_tuned_model(settings: IgdSettings, training: Engine, training_data: str, whole: Engine) -> IgdSettings:
    """Put into the settings the folder of a model that has seen only the training data, if the user has one.

    Args:
        settings: One variant's. They come back unchanged if a model must still be tuned.
        training: The engine of the benchmark's training data.
        training_data: That data's name, for the error.
        whole: The engine of the user's own data set, whose installed model may serve.

    Raises:
        RecgraphError: The settings name a model that was tuned on other data.
    """
    tuning, decoding = split_igd_settings(settings)
    models = training.igd_models
    if decoding.tuned:
        folder = models.resolve_folder(decoding)
        if folder.read_record().data != models.fingerprint and training is not whole:
            raise RecgraphError(
                f"{folder.path} was not tuned on this benchmark's training data, so it may have seen the targets. "
                f"Tune it with --data {training_data}, or leave out tuned, and the benchmark tunes its own."
            )
        return settings | {"tuned": str(folder.path)}

    installed = whole.igd_models.default_folder
    if installed.record_path.exists():
        record = installed.read_record()
        takes_any_tuning = settings.keys().isdisjoint(Tuning.model_fields)
        if record.data == models.fingerprint and (takes_any_tuning or record.settings == tuning.to_canonical()):
            return decoding.model_dump(exclude_unset=True) | {"tuned": str(installed.path)}
    return settings


def ensure_tuned_model(settings: IgdSettings, training: Engine) -> IgdSettings:
    """Tune a model on the training data unless that was done, and return the settings that decode with it."""
    tuning, decoding = split_igd_settings(settings)
    if not decoding.tuned:
        digest = hash_text(tuning.to_canonical().model_dump_json(exclude_defaults=True), 8)
        folder = TunedModelFolder(training.models_dir / f"igd-{digest}")
        training.igd_models.tune(tuning, folder.path, decoding.device)
        decoding = decoding.model_copy(update={"tuned": str(folder.path)})
    return decoding.model_dump()


def identify_igd_settings(settings: IgdSettings, training: Engine) -> IgdSettings:
    """Return what a resumed run must repeat. A given model goes by its weights, wherever its folder is."""
    if "tuned" not in settings:
        return settings
    _, decoding = split_igd_settings(settings)
    return settings | {"tuned": training.igd_models.resolve_folder(decoding).read_record().weights}


def find_common_igd_settings(all_settings: Iterable[IgdSettings]) -> IgdSettings:
    """Return the decoding and the given tuning that all variants share, for the reports. Their labels have the rest."""
    with_defaults = []
    for settings in all_settings:
        _, decoding = split_igd_settings(settings)
        with_defaults.append(decoding.model_dump(exclude={"tuned", "device"}) | settings)
    first, *others = with_defaults
    common = {key: value for key, value in first.items() if all(other.get(key) == value for other in others)}
    if common.get("tuned"):
        common["tuned"] = Path(common["tuned"]).name
    return common


def _build_variants(combinations: Sequence[IgdSettings]) -> list[Variant]:
    """Check each combination of settings, and label it by what sets it apart. Equal ones become one variant."""
    combinations = [_parse_values(settings) for settings in combinations]
    first = combinations[0]
    varied_keys = [key for key in first if any(settings.get(key) != first[key] for settings in combinations)]
    variants = {}
    for settings in combinations:
        label = " ".join(["igd", *(f"{key}={_format_value(settings[key])}" for key in varied_keys)])
        variants[label] = Variant(label, "igd", igd=settings)
    return list(variants.values())


def _parse_values(settings: IgdSettings) -> IgdSettings:
    """Give each value its setting's type, since the command line has only text."""
    tuning, decoding = split_igd_settings(settings)
    parsed = dict(tuning) | dict(decoding)
    return {key: parsed[key] for key in settings}


def _format_value(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
