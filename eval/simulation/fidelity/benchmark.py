"""`fidelity`: can a simulator tell its user's held-out item from others, and does it rate that as the user did?"""

from collections.abc import Iterator
from dataclasses import replace

from ....core.errors import RecgraphError, format_choices
from ....graphs.runtime.resources import Resources
from ....recsys.scoring.baselines import keyed_rng
from ...benchmarks.negative_sampling import sample_negatives, sample_sort_key
from ...benchmarks.registry import BenchmarkDefinition
from ...execution.scheduler import resolve_concurrency
from ...spec.cases import Case
from ...spec.config import EvalConfig, cli_flag
from ...spec.episode import SimulationSettings
from ...spec.splits import attach_histories
from ...store.run_folder import RunFolder
from ..config import POPULARITY_RULE, SIMULATORS, split_simulator_options
from ..personas import MAX_STARS, to_stars
from ..run_setup import (
    SimulationSplit,
    build_simulation_split,
    open_simulation_folder,
    resolve_simulator_model,
    warn_about_model_calls,
)
from .metrics import NEGATIVE_RATIOS, NEGATIVE_SAMPLERS
from .records import fidelity_key

_SAMPLER_OPTIONS = dict(zip(NEGATIVE_SAMPLERS, ("uniform", "popularity"), strict=True))
"""From a sampler's name in the metrics to its name as `--sampler`."""


def open_fidelity(config: EvalConfig, resources: Resources) -> RunFolder:
    """Return the folder of a run whose methods are simulators, new or resumed.

    The popularity rule always takes part, and is the baseline unless another is named.
    """
    names = list(dict.fromkeys([POPULARITY_RULE, *config.methods]))
    simulators = names[1:]
    baseline = config.baseline or POPULARITY_RULE
    for name in simulators:
        _check_name(name, [POPULARITY_RULE, *SIMULATORS])
    _check_name(baseline, names)
    options, recommender_options = split_simulator_options(resources.context.options, names)
    if unread := recommender_options.keys() - options.keys():
        raise RecgraphError(f"No simulator reads the option {min(unread)}. Leave it out.")
    models = {POPULARITY_RULE: "none"} | {name: resolve_simulator_model(name, resources) for name in simulators}
    model = next((model for model in models.values() if model != "none"), "none")
    split = build_simulation_split(resources, config.training_seed)

    chance = {
        f"accuracy@1:{ratio}/{sampler}": ratio / (1 + ratio)
        for sampler in NEGATIVE_SAMPLERS
        for ratio in NEGATIVE_RATIOS
    }
    protocol = {
        "benchmark": "fidelity",
        "model": model,
        "models": models,
        "options": options or None,
        "training_seed": config.training_seed,
        "candidates": "the held-out item, 9 unseen ones drawn uniformly and 9 by popularity, shuffled; each gets a yes "
        "or a no, and 1:m scores the first m",
        "candidate_count": None,
        "chance": chance,
        "headline": ["accuracy@1:1/uniform", "accuracy@1:1/popular", "rating_mae"],
        "ceilings": {"rating": MAX_STARS, "real_rating": MAX_STARS, "rating_mae": MAX_STARS - 1},
        "fidelity_keys": {name: fidelity_key(name, models[name], split.identity, options) for name in simulators},
        "concurrency": resolve_concurrency(config.concurrency, model),
        "caveats": [
            "popular is a rule: it takes what more users have met than the average item, and gives the item's mean "
            "rating. Chance is the accuracy of always saying no."
        ],
    }
    simulation = SimulationSettings(
        simulator=None,
        pages=1,
        k=1,
        users_data=split.users_data,
        models=models,
        recommender_model="none",
        options=options,
    )
    settings = config.model_dump(include={"benchmark", "limit", "training_seed"}) | {
        "methods": names,
        "model": model,
        "each one's model": models,
        "set": {key: str(value) for key, value in options.items()},
    }
    folder = open_simulation_folder(
        resources,
        split,
        _build_cases(split, config.limit, resources),
        config.out,
        settings=settings,
        methods=names,
        baseline=baseline,
        protocol=protocol,
        simulation=simulation,
    )
    warn_about_model_calls(folder, [model])
    return folder


def _check_config(config: EvalConfig) -> None:
    for name in ("cases", "k", "negatives", "sampler", "retriever", "keep_order"):
        if getattr(config, name):
            raise RecgraphError(
                f"fidelity makes its own cases, at each ratio and by both samplers. Leave out {cli_flag(name)}."
            )


def _check_name(name: str, choices: list[str]) -> None:
    if name not in choices:
        raise RecgraphError(f"{name!r} is no simulator of this run. {format_choices(name, choices)}")


def _build_cases(split: SimulationSplit, limit: int | None, resources: Resources) -> Iterator[Case]:
    """Yield a case for each sampled user: the held-out item, shuffled among both samplers' negatives."""
    seed = resources.context.seed
    engine = split.engine
    real_stars = _read_held_out_stars(split, resources)
    targets = sorted(split.targets.iter_rows(), key=lambda pair: sample_sort_key(seed, pair[0]))[:limit]
    cases = [Case(user, {"user": user}, engine.ids([row])) for user, row in targets]
    for case in attach_histories(lambda: cases, split.users_dataset)():
        negatives = {}
        items = list(case.targets)
        for sampler, option in _SAMPLER_OPTIONS.items():
            negatives[sampler] = engine.ids(sample_negatives(case, NEGATIVE_RATIOS[-1], option, engine, seed))
            items += negatives[sampler]
        items = list(dict.fromkeys(items))
        order = keyed_rng("order", seed, case.id).permutation(len(items))
        ask = case.ask | {"candidates": [items[index] for index in order]}
        yield replace(case, ask=ask, truth={**negatives, "stars": real_stars.get(case.id)})


def _read_held_out_stars(split: SimulationSplit, resources: Resources) -> dict[str, float]:
    """Return, by user, the latest rating that they gave their held-out item, from 1 to 5."""
    frame = resources.engine.dataset.interactions.frame
    ratings = frame.select("user", "row", "rating", "time").drop_nulls("rating")
    max_rating = float(ratings["rating"].to_numpy().max(initial=0))
    if not max_rating:
        return {}
    held_out = ratings.join(split.targets, on=["user", "row"], how="semi", maintain_order="left")
    held_out = held_out.sort("time", maintain_order=True)
    stars = to_stars(held_out["rating"].to_numpy(), max_rating)
    return dict(zip(held_out["user"], stars.tolist(), strict=True))


DEFINITION = BenchmarkDefinition(open_run=open_fidelity, check_config=_check_config)
