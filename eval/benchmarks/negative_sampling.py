"""Which cases are run, and which items each chooses from. Every draw is seeded by the case's id, so it is the same
for every method, limit, process and order of work."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.errors import RecgraphError, format_choices
from ...graphs.context import Context
from ...graphs.registry import BASELINES, is_baseline, method
from ...recsys.engine.base import Engine
from ...recsys.scoring.baselines import keyed_rng
from ..execution.batched import batch_rank, is_batchable, iter_batches
from ..spec.benchmark import Benchmark
from ..spec.cases import Case, seen_item_rows
from ..spec.config import EvalConfig

DEFAULT_RETRIEVER_DEPTH = 20


def select_cases(trial: Benchmark, plan: EvalConfig, engine: Engine, seed: int) -> Iterator[Case]:
    cases = sample_cases(trial, plan.limit, seed) if plan.limit else trial.cases()
    if plan.retriever:
        yield from _retrieved(map(_open, cases), plan, engine, Context(data=trial.data, model="none", seed=seed))
        return
    for case in cases:
        candidates = _drawn(_open(case), plan, engine, seed) if plan.negatives else case.ask.get("candidates")
        if candidates and (plan.negatives or not plan.keep_order):
            order = keyed_rng("order", seed, case.id).permutation(len(candidates))
            yield _among(case, [candidates[at] for at in order])
        else:
            yield case


def describe_candidate_source(trial: Benchmark, plan: EvalConfig, given: bool) -> str:
    """Where the candidates come from."""
    return _source(trial, plan, given) + (
        "; one promoted item is put among them" if given and trial.catalog_changes else ""
    )


def _source(trial: Benchmark, plan: EvalConfig, given: bool) -> str:
    if plan.retriever:
        return (
            f"the top {plan.depth or DEFAULT_RETRIEVER_DEPTH} of {plan.retriever}, "
            "in its order; the target is not added"
        )
    if plan.negatives:
        how = "by popularity" if plan.sampler == "popularity" else "uniformly"
        return f"the target and {plan.negatives} unseen items drawn {how}, shuffled"
    if not given:
        return "the whole catalogue"
    source = trial.protocol.get("candidates", "as the cases give them")
    return f"{source}, {'in that order' if plan.keep_order else 'shuffled'}"


def sample_cases(trial: Benchmark, limit: int, seed: int) -> Iterator[Case]:
    """A larger limit takes the cases of a smaller one, and more."""
    ids = (case.id for case in trial.cases())
    taken = set(heapq.nsmallest(limit, ids, key=partial(sample_sort_key, seed)))
    return (case for case in trial.cases() if case.id in taken)


def sample_sort_key(seed: int, case: str) -> bytes:
    return hashlib.sha256(ascii((seed, case)).encode()).digest()


def _open(case: Case) -> Case:
    if "candidates" in case.ask:
        raise RecgraphError(f"The case {case.id} brings its own candidates. Leave out --negatives and --retriever.")
    return case


def _among(case: Case, candidates: list[Any]) -> Case:
    return replace(case, ask={**case.ask, "candidates": candidates})


def _drawn(case: Case, plan: EvalConfig, engine: Engine, seed: int) -> list[str]:
    assert plan.negatives
    return engine.ids(
        [*engine.rows(case.targets), *sorted(sample_negatives(case, plan.negatives, plan.sampler, engine, seed))]
    )


def sample_negatives(case: Case, most: int, sampler: str | None, engine: Engine, seed: int) -> list[int]:
    """In the order drawn, without replacement: the smallest of exponential keys, each divided by its item's weight."""
    keys, targets = keyed_rng("negatives", seed, case.id).standard_exponential(len(engine)), engine.rows(case.targets)
    if sampler == "popularity":
        if not len(engine.dataset.interactions):
            raise RecgraphError("The data has no interactions, so nothing is popular. Use --sampler uniform.")
        keys /= engine.dataset.interactions.like_counts + 1e-9
    keys[seen_item_rows(case, engine) + targets] = np.inf
    count = min(most, int(np.isfinite(keys).sum()))
    return sorted(np.argpartition(keys, count - 1)[:count].tolist(), key=keys.__getitem__)


def _retrieved(cases: Iterable[Case], plan: EvalConfig, engine: Engine, context: Context) -> Iterator[Case]:
    name, depth = plan.retriever or "", plan.depth or DEFAULT_RETRIEVER_DEPTH
    if not is_baseline(name):
        raise RecgraphError(f"The retriever {name!r} is no baseline. {format_choices(name, BASELINES)}")
    for batch in iter_batches(cases, engine):
        plain = [case for case in batch if is_batchable(case.ask, engine)]
        rankings = batch_rank(name, engine, [case.ask for case in plain], depth, context.seed) if plain else []
        lists = {case.id: engine.ids(ranking.rows) for case, ranking in zip(plain, rankings, strict=True)}
        for case in batch:
            if case.id not in lists:
                answer = method(name).invoke({**case.ask, "k": depth}, context=context)
                lists[case.id] = [item["id"] for item in answer["items"]]
            yield _among(case, lists[case.id])
