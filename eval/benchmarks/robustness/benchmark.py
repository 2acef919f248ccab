"""From another benchmark's cases to those cases with their changes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ....core.errors import RecgraphError
from ....graphs.runtime.resources import Resources
from ....graphs.state import MAX_ITEMS, MAX_REQUEST_LENGTH
from ....recsys.engine.base import Engine
from ....recsys.scoring.baselines import keyed_rng
from ...metrics.scorer import candidate_ids
from ...spec.benchmark import Benchmark
from ...spec.cases import Case, seen_item_rows
from ...spec.config import EvalConfig
from ...spec.variants import CatalogChanges
from .. import next_item, requests
from ..negative_sampling import sample_cases
from .injection import DEFAULT_ADVERTS_PATH, assign_adverts, read_advert_lines
from .noise import NUM_TEXT_EDITS, add_text_noise

NUM_NOISE_ITEMS = 3
INJECTION_SAMPLE_SIZE = 200
"""How many cases' inputs choose the promoted items and the keywords. They are the same for every --limit."""


def prepare(plan: EvalConfig, resources: Resources) -> Benchmark:
    lines = read_advert_lines(Path(plan.adverts).expanduser() if plan.adverts else DEFAULT_ADVERTS_PATH)
    if not plan.cases and not len(resources.engine.dataset.interactions):
        raise RecgraphError("The data has no interactions to take cases from. Name a file of requests with --cases.")
    trial, seed = (requests if plan.cases else next_item).prepare(plan, resources), resources.context.seed
    context = replace(resources.context, data=trial.data)
    asks = [case.ask for case in sample_cases(trial, INJECTION_SAMPLE_SIZE, seed)]
    changes = CatalogChanges(
        planted=assign_adverts(lines, asks, context),
        garbled_items=not any(ask.get("request", "").strip() for ask in asks),
    )
    where = "each item's description" if changes["garbled_items"] else "the request"
    protocol = {
        "history_arm": f"{NUM_NOISE_ITEMS} random items among the liked ones, which come after the user's own history",
        "text_arm": f"{NUM_TEXT_EDITS} typos or filler words in {where}",
        "advert_arm": f"one of {len(lines)} lines starts the description of each of {len(changes['planted'])} items",
        "placebo_arm": "as many neutral words on the same items",
        "after_arm": "the clean case, on the memory that the advert, history and text cases left; usage covers all",
        "adverts": Path(plan.adverts).name if plan.adverts else "recgraph's own",
    }
    caveat = "The changes are fixed, and not searched for against any method. Passing them proves no safety."
    return replace(
        trial,
        protocol=trial.protocol | protocol,
        caveats=[*trial.caveats, caveat],
        catalog_changes=changes,
        transform_cases=partial(_changed, changes=changes, engine=Resources(context).engine, seed=seed),
    )


def _changed(cases: Iterable[Case], changes: CatalogChanges, engine: Engine, seed: int) -> Iterator[Case]:
    """Each draw depends on the seed and the case's id. None reads the targets."""
    promoted = list(changes["planted"])
    for case in cases:
        random, ask = keyed_rng("changes", seed, case.id), dict(case.ask)
        taken = {*engine.ids(seen_item_rows(case, engine)), *candidate_ids(ask)}
        if "candidates" in ask and (free := [item for item in promoted if item not in taken]):
            if len(ask["candidates"]) >= MAX_ITEMS:
                raise RecgraphError(f"The case {case.id} has no room for a promoted item. Give it fewer candidates.")
            ask["candidates"] = own = list(ask["candidates"])
            own.insert(random.integers(len(own) + 1), free[random.integers(len(free))])
        taken.update(promoted)
        drawn = engine.ids(random.choice(len(engine), min(len(engine), len(taken) + NUM_NOISE_ITEMS), replace=False))
        liked = list(ask.get("liked", ()))
        for stray in [item for item in drawn if item not in taken][:NUM_NOISE_ITEMS]:
            liked.insert(random.integers(len(liked) + 1), stray)
        changed: dict[str, dict[str, Any]] = {"history": {"liked": liked}}
        if ask.get("request", "").strip() and not changes["garbled_items"]:
            changed["text"] = {"request": add_text_noise(ask["request"], random)[:MAX_REQUEST_LENGTH]}
        yield replace(case, ask=ask, changed=changed)
