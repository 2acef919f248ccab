"""How the models that a user has trained for their data bear on a run."""

from collections.abc import Collection
from itertools import product

from ...core.hashing import hash_file
from ...graphs.registry import is_built_in_ranking_method
from ...recsys.engine.base import Engine
from ...recsys.scoring.request_log.store import LogStore
from ...recsys.scoring.weights import fitted_weights_path, load_fitted_weights
from ...recsys.text.tokens import split_words
from ..spec.benchmark import Benchmark

_METHODS_WITH_SHIELDS_SCORES = {"shield", "core"}


def fingerprint_trained_models(engine: Engine, methods: Collection[str]) -> dict[str, str]:
    """Return, by file name, a digest of each model that the user has trained and these methods may read.

    A split has none, since it has only what the benchmark trains.
    """
    if engine.dataset.training_seed is not None:
        return {}
    paths = [engine.rankers.sasrec_path, fitted_weights_path(engine), engine.igd_models.default_folder.record_path]
    paths.append(LogStore(engine.models_dir).path)
    if "narm" in methods and is_built_in_ranking_method("narm"):  # no other method reads it
        paths.append(engine.rankers.model_path("narm"))
    return {path.name: hash_file(path)[:16] for path in paths if path.exists()}


def list_overfitting_caveats(engine: Engine, methods: Collection[str], benchmark: Benchmark) -> list[str]:
    """Return a caveat if shield was fitted on the very file that now scores it, and one if its log has some cases."""
    if _METHODS_WITH_SHIELDS_SCORES.isdisjoint(methods):
        return []
    caveats = []
    logged_count, case_count = _count_logged_cases(engine, benchmark)
    if logged_count:
        caveats.append(
            f"shield's log holds {logged_count:,} of the benchmark's {case_count:,} cases, or their conversations, so "
            "it has seen their answers. Score it on others, or read the figures of `recgraph train shield`."
        )
    fitted = load_fitted_weights(engine)
    if fitted and benchmark.cases_file and fitted.cases == hash_file(benchmark.cases_file):
        caveats.append("shield's weights were fitted on these very cases, which flatters it. Score it on others.")
    return caveats


def _count_logged_cases(engine: Engine, benchmark: Benchmark) -> tuple[int, int]:
    """Return how many cases the stored log gives away, and of how many. Both are 0 if there is no log.

    It gives a case away if it has the case's conversation, or has its target chosen for the same words or by the
    same user. A case with neither words nor a user is compared by its likes.
    """
    store = LogStore(engine.models_dir)
    if not store.path.exists():
        return 0, 0
    _, logged_cases = store.read()
    conversations = {logged.conversation for logged in logged_cases} - {None}
    choices: set[tuple[tuple[str, str], str]] = set()
    for logged in logged_cases:
        keys = _list_case_keys(logged.request, logged.user, logged.named)
        choices.update(product(keys, logged.chosen))

    is_logged = []
    for case in benchmark.cases():
        liked = [item for name in case.ask.get("liked", [])[-1:] for item in engine.ids(engine.look_up_item(name)[:1])]
        keys = _list_case_keys(case.ask.get("request", ""), case.user, liked)
        is_logged.append(case.conversation in conversations or not choices.isdisjoint(product(keys, case.targets)))
    return sum(is_logged), len(is_logged)


def _list_case_keys(request: str, user: str | None, liked: list[str]) -> list[tuple[str, str]]:
    keys = []
    if words := split_words(request):
        keys.append(("request", " ".join(words)))
    if user:
        keys.append(("user", user))
    return keys or [("last like", item) for item in liked[-1:]]
