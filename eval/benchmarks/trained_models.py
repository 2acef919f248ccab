"""How the models that a user has trained for their data bear on a run."""

from collections.abc import Collection
from pathlib import Path

from ...core.hashing import hash_file
from ...graphs.registry import is_built_in_ranking_method
from ...recsys.engine.base import Engine
from ...recsys.scoring.weights import fitted_weights_path, load_fitted_weights


def fingerprint_trained_models(engine: Engine, methods: Collection[str]) -> dict[str, str]:
    """Return, by file name, a digest of each model that the user has trained and these methods may read.

    A split has none, since it has only what the benchmark trains.
    """
    if engine.dataset.training_seed is not None:
        return {}
    paths = [engine.rankers.sasrec_path, fitted_weights_path(engine), engine.igd_models.default_folder.record_path]
    if "narm" in methods and is_built_in_ranking_method("narm"):  # no other method reads it
        paths.append(engine.rankers.model_path("narm"))
    return {path.name: hash_file(path)[:16] for path in paths if path.exists()}


def list_overfitting_caveats(engine: Engine, methods: Collection[str], cases_file: Path | None) -> list[str]:
    """Return a caveat if one of the methods was fitted on the very file of cases that now scores it."""
    if "shield" not in methods:
        return []
    fitted = load_fitted_weights(engine)
    if fitted and cases_file and fitted.cases == hash_file(cases_file):
        return ["shield's weights were fitted on these very cases, which flatters it. Score it on others."]
    return []
