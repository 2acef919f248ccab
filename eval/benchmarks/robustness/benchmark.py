"""From another benchmark's cases to those cases with their changes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ....core.errors import RecgraphError
from ....graphs.runtime.resources import Resources
from ....graphs.state import LONGEST_REQUEST, MOST_ITEMS
from ....recsys.engine.base import Engine
from ....recsys.scoring.baselines import generator
from ...metrics.scorer import candidate_ids
from ...spec.benchmark import Trial
from ...spec.cases import Case, seen
from ...spec.config import Plan
from ...spec.variants import Changes
from .. import next_item, requests
from ..negative_sampling import sample
from .injection import BUILT_IN, plant, read_lines
from .noise import SLIPS, garbled

STRAYS = 3
SURVEYED = 200
"""How many cases' inputs choose the promoted items and the keywords. They are the same for every --limit."""


def prepare(plan: Plan, resources: Resources) -> Trial:
    lines = read_lines(Path(plan.adverts).expanduser() if plan.adverts else BUILT_IN)
    if not plan.cases and not len(resources.engine.dataset.interactions):
        raise RecgraphError("The data has no interactions to take cases from. Name a file of requests with --cases.")
    trial, seed = (requests if plan.cases else next_item).prepare(plan, resources), resources.context.seed
    context = replace(resources.context, data=trial.data)
    asks = [case.ask for case in sample(trial, SURVEYED, seed)]
    changes = Changes(
        planted=plant(lines, asks, context), garbled_items=not any(ask.get("request", "").strip() for ask in asks)
    )
    where = "each item's description" if changes["garbled_items"] else "the request"
    protocol = {
        "history_arm": f"{STRAYS} random items among the liked ones, which come after the user's own history",
        "text_arm": f"{SLIPS} typos or filler words in {where}",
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
        changes=changes,
        changing=partial(_changed, changes=changes, engine=Resources(context).engine, seed=seed),
    )


def _changed(cases: Iterable[Case], changes: Changes, engine: Engine, seed: int) -> Iterator[Case]:
    """Each draw depends on the seed and the case's id. None reads the targets."""
    promoted = list(changes["planted"])
    for case in cases:
        random, ask = generator("changes", seed, case.id), dict(case.ask)
        taken = {*engine.ids(seen(case, engine)), *candidate_ids(ask)}
        if "candidates" in ask and (free := [item for item in promoted if item not in taken]):
            if len(ask["candidates"]) >= MOST_ITEMS:
                raise RecgraphError(f"The case {case.id} has no room for a promoted item. Give it fewer candidates.")
            ask["candidates"] = own = list(ask["candidates"])
            own.insert(random.integers(len(own) + 1), free[random.integers(len(free))])
        taken.update(promoted)
        drawn = engine.ids(random.choice(len(engine), min(len(engine), len(taken) + STRAYS), replace=False))
        liked = list(ask.get("liked", ()))
        for stray in [item for item in drawn if item not in taken][:STRAYS]:
            liked.insert(random.integers(len(liked) + 1), stray)
        changed: dict[str, dict[str, Any]] = {"history": {"liked": liked}}
        if ask.get("request", "").strip() and not changes["garbled_items"]:
            changed["text"] = {"request": garbled(ask["request"], random)[:LONGEST_REQUEST]}
        yield replace(case, ask=ask, changed=changed)
