"""Baselines and users' own rankers by name, fitted with the options that a `Context` has for them."""

from collections.abc import Mapping, Sequence
from typing import Any

from ...recsys.engine.base import Engine
from ...recsys.rankers.base import Ranker
from ...recsys.rankers.custom import RankerFactory
from ...recsys.rankers.registry import SEQUENCE_MODELS
from ...recsys.scoring.baselines import (
    Ranking,
    RankingQuery,
    load_baseline_ranker,
    rank_with_baseline,
    rank_with_ranker,
)
from ..context import Context
from .options import find_chosen_ranker, select_options, select_ranker_options
from .own_methods import find_own_ranker


def rank_queries(
    name: str, engine: Engine, queries: Sequence[RankingQuery], k: int, seed: int, options: Mapping[str, Any] | None
) -> list[Ranking]:
    """Return, for each query, the ranking of a baseline or a user's ranker, given a context's seed and options."""
    if factory := find_own_ranker(name):
        return rank_with_ranker(fit_own_ranker(factory, engine, seed, options), engine, queries, k, seed)
    return rank_with_baseline(name, engine, queries, k, seed, select_options(options, name))


def fit_own_ranker(factory: RankerFactory, engine: Engine, seed: int, options: Mapping[str, Any] | None) -> Ranker:
    """Return a user's ranker, fitted on the engine's data. On a split, the seed of SASRec takes the place of `seed`."""
    dataset = engine.dataset
    if dataset.training_seed is not None:
        seed = dataset.training_seed
    return factory.load_or_fit(dataset, select_ranker_options(options, factory), seed)


def load_ranker(name: str, engine: Engine, context: Context) -> Ranker:
    """Return a user's ranker or one of `HISTORY_BASELINES`, after fitting it if need be."""
    if factory := find_own_ranker(name):
        return fit_own_ranker(factory, engine, context.seed, context.options)
    return load_baseline_ranker(name, engine, select_options(context.options, name))


def apply_chosen_ranker(engine: Engine, context: Context) -> Engine:
    """Return the engine with the ranker that the option `rank.ranker` names, or as it is if none is named."""
    name = find_chosen_ranker(context.options)
    if name is None:
        return engine
    reads_sequences = name in SEQUENCE_MODELS or find_own_ranker(name) is not None
    return engine.with_ranker(load_ranker(name, engine, context), reads_sequences)
