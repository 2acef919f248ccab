"""A ranker of one's own as a method."""

from collections.abc import Callable

import numpy as np

from ...core.cache import LRUCache
from ...core.errors import RecgraphError
from ...recsys.rankers.custom import CustomRanker, TrainableRanker
from ...recsys.retrieval.topk import top_k_rows
from ...recsys.scoring.baselines import keyed_rng
from ..nodes.page import count_items_to_rank
from ..runtime.run import Run, Update, step
from ..state import RankingGraph, State
from .builder import compile_single_step
from .experience_replay import data_fingerprint

MAX_FITTED_DATASETS = 8
"""Enough for the six copies of the data that the robustness benchmark makes."""


def build_ranker_graph(name: str, ranker_class: Callable[[], TrainableRanker]) -> RankingGraph:
    """Make a method of a class with `fit` and `score`. Filters, standing rules and seen items are enforced on it.

    Args:
        name: The graph's name, which its reasons give.
        ranker_class: Called with no arguments, and fitted, at the first request on each data set in a process, and
            again after an import or a fold. Items that were written since come last.

    Returns:
        A compiled graph, for `register_method` or for `--methods module:object`.
    """
    fitted = LRUCache(MAX_FITTED_DATASETS)

    def fit(run: Run) -> CustomRanker:
        model = ranker_class()
        if not (hasattr(model, "fit") and hasattr(model, "score")):
            raise RecgraphError(f"{name} is no ranker. Give a class with fit(interactions, items) and score(history).")
        return CustomRanker(model, run.engine.dataset.base)

    @step
    def score(state: State, run: Run) -> Update:
        engine = run.engine
        ranker = fitted.get_or_create(data_fingerprint(engine), lambda: fit(run))
        scores = ranker.scores(run.query.sequence)
        scores = np.pad(scores, (0, len(engine.catalog) - len(scores)), constant_values=scores.min() - 1)
        scores = engine.pad_for_external_items(scores)
        # Ties are shuffled as the baselines' are, so that a ranker that knows nothing gets chance.
        shuffle = keyed_rng(run.context.seed).permutation(len(engine))
        rows = shuffle[top_k_rows(scores[shuffle], run.allowed[shuffle], count_items_to_rank(state, run))]
        ids = engine.ids(rows)
        reasons = dict.fromkeys(ids, f"Ranked by {name}.")
        return {"slate": ids, "scores": scores[rows].tolist(), "reasons": reasons, "relevance": "none"}

    return compile_single_step(name, score)
