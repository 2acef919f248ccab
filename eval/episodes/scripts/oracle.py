"""The oracle: a recommender that understands every word, and knows nothing else."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ....recsys.catalog.catalog import Catalog
from ....recsys.engine.base import Engine
from ....recsys.scoring.baselines import keyed_rng
from ...metrics.leakage import TitleLeakDetector
from ...spec.cases import Case
from ...spec.episode import MIXED_SIMULATOR, EpisodeConfig, EpisodePlan
from .script import Line, ScriptWriter
from .wishes import Wish, match_meaning


def attach_plans(cases: Iterable[Case], engine: Engine, config: EpisodeConfig, k: int, seed: int) -> Iterator[Case]:
    """Yield each case with an `EpisodePlan` as its `truth`, for which the oracle plays its episode.

    Where the users are mixed, a case that has no group gets its kind of user as one.
    """
    writer = ScriptWriter(engine, config, k, TitleLeakDetector(engine.catalog.titles))
    for case in cases:
        script = writer.write_script(case, seed)
        rng = keyed_rng("oracle", seed, case.id)
        lists = iter_oracle_lists(engine.catalog, script.turns, writer.find_available_items(case), k, rng)
        hits = (number for number, items in enumerate(lists, 1) if not set(items).isdisjoint(case.targets))
        plan = EpisodePlan(
            user=script.kind,
            says=[" ".join(line.text for line in lines) for lines in script.turns],
            oracle_turns=next(hits, None),
        )
        group = case.group
        if group is None and config["simulator"] == MIXED_SIMULATOR:
            group = script.kind
        yield replace(case, group=group, truth=dict(plan))


def iter_oracle_lists(
    catalog: Catalog, turns: Iterable[Sequence[Line]], available: np.ndarray, k: int, rng: np.random.Generator
) -> Iterator[list[str]]:
    """Yield, for each turn, up to k new items that fit all the wishes that stand, drawn at random.

    It is given no target, asks no question, and has no use of popularity or of the user's taste.

    Args:
        catalog: The items.
        turns: What the user says in each turn.
        available: A boolean mask of the items that may be shown.
        k: The most items in a list.
        rng: Draws among the items that fit.
    """
    unshown = available.copy()
    wishes: list[Wish] = []
    for lines in turns:
        for line in lines:
            if line.retracts:
                wishes.remove(line.retracts)
            wishes.append(line.wish)
        fitting = unshown & match_meaning(catalog, (constraint for wish in wishes for constraint in wish.meaning))
        rows = rng.permutation(np.flatnonzero(fitting))[:k]
        unshown[rows] = False
        yield [catalog.ids[row] for row in rows]
