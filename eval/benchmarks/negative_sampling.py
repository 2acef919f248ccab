"""Which cases are run, and which candidates each has.

Every draw is seeded by the case's id, so it is the same for every method, limit, process and order of work.
"""

import hashlib
import heapq
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.errors import RecgraphError, format_choices
from ...graphs.context import Context
from ...graphs.registry import BASELINES, is_baseline, method
from ...graphs.runtime.own_methods import find_own_ranker
from ...recsys.engine.base import Engine
from ...recsys.scoring.baselines import keyed_rng
from ..execution.batched import batch_rank, is_batchable, iter_batches
from ..spec.benchmark import Benchmark
from ..spec.cases import Case, seen_item_rows
from ..spec.config import EvalConfig

DEFAULT_RETRIEVER_DEPTH = 20
_MIN_SAMPLING_WEIGHT = 1e-9
"""So that an item that nobody liked can still be drawn, last."""


def select_cases(
    benchmark: Benchmark, config: EvalConfig, engine: Engine, seed: int, options: Mapping[str, Any] | None = None
) -> Iterator[Case]:
    """Yield the cases that the run takes, each with the candidates that the config asks for.

    `options` are the retriever's, as `Context.options`.
    """
    cases = sample_cases(benchmark, config.limit, seed) if config.limit else benchmark.cases()
    if config.retriever:
        context = Context(data=benchmark.data, model="none", seed=seed, options=dict(options or {}))
        depth = config.depth or DEFAULT_RETRIEVER_DEPTH
        yield from _retrieve_candidates(cases, config.retriever, depth, engine, context)
        return
    for case in cases:
        if config.negatives:
            _check_no_candidates(case)
            negatives = sample_negatives(case, config.negatives, config.sampler, engine, seed)
            yield _shuffle_candidates(case, engine.ids([*engine.rows(case.targets), *sorted(negatives)]), seed)
        elif config.keep_order:
            yield case
        else:
            yield _shuffle_candidates(case, case.ask.get("candidates"), seed)


def describe_candidate_source(benchmark: Benchmark, config: EvalConfig, has_candidates: bool) -> str:
    """Say where the candidates come from, for the reports."""
    if config.retriever:
        depth = config.depth or DEFAULT_RETRIEVER_DEPTH
        text = f"the top {depth} of {config.retriever}, in its order; the target is not added"
    elif config.negatives:
        sampling = "by popularity" if config.sampler == "popularity" else "uniformly"
        targets = "all the targets" if config.targets == "all" else "the target"
        text = f"{targets} and {config.negatives} unseen items drawn {sampling}, shuffled"
    elif has_candidates:
        order = "in that order" if config.keep_order else "shuffled"
        text = f"{benchmark.protocol.get('candidates', 'as the cases give them')}, {order}"
    else:
        text = "the whole catalogue"
    if has_candidates and benchmark.catalog_changes:
        text += "; one promoted item is put among them"
    return text


def sample_cases(benchmark: Benchmark, limit: int, seed: int) -> Iterator[Case]:
    """Return a seeded sample of the cases, in their own order. A larger limit takes those of a smaller one too."""
    ids = (case.id for case in benchmark.cases())
    sampled_ids = set(heapq.nsmallest(limit, ids, key=partial(sample_sort_key, seed)))
    return (case for case in benchmark.cases() if case.id in sampled_ids)


def sample_sort_key(seed: int, case_id: str) -> bytes:
    """Return a case's place in a seeded shuffle, whatever other cases there are."""
    return hashlib.sha256(ascii((seed, case_id)).encode()).digest()


def sample_negatives(case: Case, count: int, sampler: str | None, engine: Engine, seed: int) -> list[int]:
    """Draw up to `count` rows that are neither seen nor targets, without replacement, and return them in that order.

    They are those with the smallest exponential keys. The `popularity` sampler divides each key by its item's likes.
    """
    keys = keyed_rng("negatives", seed, case.id).standard_exponential(len(engine))
    if sampler == "popularity":
        if not len(engine.dataset.interactions):
            raise RecgraphError("The data has no interactions, so nothing is popular. Use --sampler uniform.")
        keys /= engine.dataset.interactions.like_counts + _MIN_SAMPLING_WEIGHT
    keys[seen_item_rows(case, engine) + engine.rows(case.targets)] = np.inf
    count = min(count, int(np.isfinite(keys).sum()))
    return sorted(np.argpartition(keys, count - 1)[:count].tolist(), key=keys.__getitem__)


def _check_no_candidates(case: Case) -> None:
    if "candidates" in case.ask:
        raise RecgraphError(f"The case {case.id} brings its own candidates. Leave out --negatives and --retriever.")


def _with_candidates(case: Case, candidates: list[Any]) -> Case:
    return replace(case, ask={**case.ask, "candidates": candidates})


def _shuffle_candidates(case: Case, candidates: list[Any] | None, seed: int) -> Case:
    if not candidates:
        return case
    order = keyed_rng("order", seed, case.id).permutation(len(candidates))
    return _with_candidates(case, [candidates[index] for index in order])


def _retrieve_candidates(
    cases: Iterable[Case], retriever: str, depth: int, engine: Engine, context: Context
) -> Iterator[Case]:
    if not is_baseline(retriever) and not find_own_ranker(retriever):
        choices = format_choices(retriever, BASELINES)
        raise RecgraphError(f"The retriever {retriever!r} is no baseline. {choices} Or give a ranker's module:Class.")
    for batch in iter_batches(cases, engine):
        for case in batch:
            _check_no_candidates(case)
        retrieved = {}
        if batchable := [case for case in batch if is_batchable(case.ask, engine)]:
            rankings = batch_rank(
                retriever, engine, [case.ask for case in batchable], depth, context.seed, context.options
            )
            retrieved = {case.id: engine.ids(ranking.rows) for case, ranking in zip(batchable, rankings, strict=True)}
        for case in batch:
            if case.id not in retrieved:
                output = method(retriever).invoke({**case.ask, "k": depth}, context=context)
                retrieved[case.id] = [item["id"] for item in output["items"]]
            yield _with_candidates(case, retrieved[case.id])
