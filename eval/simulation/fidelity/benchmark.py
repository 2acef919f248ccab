"""`fidelity`: can a simulator tell its user's held-out item from others, and does it rate that as the user did?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....core.errors import RecgraphError, format_choices
from ....graphs.runtime.resources import Resources
from ....recsys.scoring.baselines import keyed_rng
from ...benchmarks.negative_sampling import sample_negatives, sample_sort_key
from ...execution.scheduler import resolve_concurrency
from ...spec.cases import Case
from ...spec.config import EvalConfig
from ...spec.splits import attach_histories
from ...store.run_folder import RunFolder
from ..config import POPULARITY_RULE, SIMULATORS, SimulationSettings, split_simulator_options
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

_DRAWS = dict(zip(NEGATIVE_SAMPLERS, ("uniform", "popularity"), strict=True))


def open_fidelity(plan: EvalConfig, resources: Resources) -> RunFolder:
    """The popularity rule always takes part, and is the baseline unless another is named."""
    names = list(dict.fromkeys([POPULARITY_RULE, *plan.methods]))
    for name in (*names, *filter(None, [plan.baseline])):
        if name not in (known := [POPULARITY_RULE, *SIMULATORS] if name in names else names):
            raise RecgraphError(f"{name!r} is no simulator of this run. {format_choices(name, known)}")
    options, theirs = split_simulator_options(resources.context.options, names)
    if unread := theirs.keys() - options.keys():
        raise RecgraphError(f"No simulator reads the option {min(unread)}. Leave it out.")
    models = {name: "none" if name == POPULARITY_RULE else resolve_simulator_model(name, resources) for name in names}
    model, split = (
        max(models.values(), key=lambda own: own != "none"),
        build_simulation_split(resources, plan.training_seed),
    )
    accuracies = {
        f"accuracy@1:{ratio}/{sampler}": ratio / (1 + ratio)
        for sampler in NEGATIVE_SAMPLERS
        for ratio in NEGATIVE_RATIOS
    }
    protocol = {
        "benchmark": "fidelity",
        "model": model,
        "models": models,
        "options": options or None,
        "training_seed": plan.training_seed,
        "candidates": "the held-out item, 9 unseen ones drawn uniformly and 9 by popularity, shuffled; each gets a yes "
        "or a no, and 1:m scores the first m",
        "candidate_count": None,
        "chance": accuracies,
        "headline": ["accuracy@1:1/uniform", "accuracy@1:1/popular", "rating_mae"],
        "ceilings": {"rating": MAX_STARS, "real_rating": MAX_STARS, "rating_mae": MAX_STARS - 1},
        "fidelity_keys": {name: fidelity_key(name, models[name], split.identity, options) for name in names[1:]},
        "concurrency": resolve_concurrency(plan.concurrency, model),
        "caveats": [
            "popular is a rule: it takes what more users have met than the average item, and gives the item's mean "
            "rating. Chance is the accuracy of always saying no."
        ],
    }
    rules = SimulationSettings(
        simulator=None,
        pages=1,
        k=1,
        users_data=split.users_data,
        models=models,
        recommender_model="none",
        options=options,
    )
    settings = plan.model_dump(include={"benchmark", "limit", "training_seed"}) | {"methods": names}
    settings |= {"model": model, "each one's model": models, "set": {key: str(own) for key, own in options.items()}}
    about = {"settings": settings, "methods": names, "baseline": plan.baseline or POPULARITY_RULE, "protocol": protocol}
    folder = open_simulation_folder(
        resources, split, _cases(split, plan.limit, resources), plan.out, about | {"simulation": rules}
    )
    warn_about_model_calls(folder, [model])
    return folder


def _cases(split: SimulationSplit, limit: int | None, resources: Resources) -> Iterator[Case]:
    seed, engine = resources.context.seed, split.engine
    ratings = resources.engine.dataset.interactions.frame.select("user", "row", "rating", "time").drop_nulls("rating")
    top = float(ratings["rating"].to_numpy().max(initial=0))
    held = ratings.join(split.targets, on=["user", "row"], how="semi", maintain_order="left")
    real = dict(held.sort("time", maintain_order=True).select("user", "rating").iter_rows()) if top else {}
    targets = sorted(split.targets.iter_rows(), key=lambda pair: sample_sort_key(seed, pair[0]))[:limit]
    cases = attach_histories(
        lambda: (Case(user, {"user": user}, engine.ids([row])) for user, row in targets), split.users_dataset
    )
    for case in cases():
        drawn = {
            own: engine.ids(sample_negatives(case, NEGATIVE_RATIOS[-1], _DRAWS[own], engine, seed))
            for own in NEGATIVE_SAMPLERS
        }
        items = list(dict.fromkeys([*case.targets, *(item for own in drawn.values() for item in own)]))
        shuffled = [items[at] for at in keyed_rng("order", seed, case.id).permutation(len(items))]
        stars = float(to_stars(np.array(real[case.id]), top)) if case.id in real else None
        yield replace(case, ask=case.ask | {"candidates": shuffled}, truth={**drawn, "stars": stars})
