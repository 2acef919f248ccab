"""A ranker of one's own as a method."""

from collections.abc import Callable
from functools import cache

from ...recsys.rankers.custom import RankerFactory, TrainableRanker
from ...recsys.scoring.baselines import rank_with_ranker
from ..nodes.page import count_items_to_rank
from ..runtime.own_methods import ranker_factories
from ..runtime.rankers import fit_own_ranker
from ..runtime.run import Run, Update, step
from ..state import RankingGraph, State
from .builder import compile_single_step


def build_ranker_graph(name: str, ranker_class: Callable[..., TrainableRanker]) -> RankingGraph:
    """Make a method of a class with `fit` and `score`. Filters, standing rules and seen items are enforced on it.

    Args:
        name: The graph's name, which its reasons give. The option `NAME.KEY` is the class's argument `KEY`.
        ranker_class: Called, and fitted, at the first request on each data set in a process, and again after an import
            or a fold. Items that were written since come last.

    Returns:
        A compiled graph, for `register_method` or for `--methods module:object`. Both take the class itself too.

    Raises:
        RecgraphError: The class lacks `fit` or `score`.
    """
    factory = RankerFactory(name, ranker_class)

    @step
    def score(state: State, run: Run) -> Update:
        context = run.context
        ranker = fit_own_ranker(factory, run.engine, context.seed, context.options)
        (ranking,) = rank_with_ranker(ranker, run.engine, [run.query], count_items_to_rank(state, run), context.seed)
        ids = run.engine.ids(ranking.rows)
        reasons = dict.fromkeys(ids, f"Ranked by {name}.")
        return {"slate": ids, "scores": ranking.scores, "reasons": reasons, "relevance": "none"}

    graph = compile_single_step(name, score)
    ranker_factories[graph] = factory
    return graph


@cache
def get_class_graph(ranker_class: type[TrainableRanker]) -> RankingGraph:
    """Return the method that a class stands for. It is the same graph each time, so the class is fitted once."""
    return build_ranker_graph(ranker_class.__name__, ranker_class)
