"""A user's own benchmark: building one from cases, and checking what its `prepare` returns."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from ...core.errors import RecgraphError
from ...graphs.runtime.resources import Resources
from ...graphs.state import MAX_ITEMS
from ..spec.benchmark import Benchmark, store_training_data
from ..spec.cases import Case, validate_cases
from ..spec.config import EvalConfig
from ..spec.manifest import RunProtocol
from ..spec.splits import attach_histories, hold_out_targets, replace_interactions

_SUMMARY_KEYS = {"baseline", "compared_with", "complete", "scored_cases"}
_RESERVED_KEYS = (RunProtocol.model_fields.keys() | _SUMMARY_KEYS) - {"split", "candidates", "data"}
"""Keys of the protocol that have a meaning to the reports."""


def build_benchmark(
    cases: Iterable[Case],
    config: EvalConfig,
    resources: Resources,
    *,
    split: str,
    train_on: pl.Expr | None = None,
    caveats: Sequence[str] = (),
    cutoffs: Sequence[int] = (1, 5, 10),
    headline_metrics: Sequence[str] = (),
) -> Benchmark:
    """Build a benchmark from cases, and hold their targets out of the data that the methods see.

    Every interaction of a case's `user` with one of that case's targets is held out. The rest are stored as a data set
    of their own, ratings included, from which every index and model is built. If nothing is held out, the data serves
    as it does in use, with whatever was trained for it. A case without a `user` holds nothing out.

    Args:
        cases: The cases, in any iterable.
        config: What `prepare` was given.
        resources: What `prepare` was given. Its `engine.dataset` is the data that is split.
        split: How the targets were chosen, in words. Every report states it.
        train_on: A Polars condition that the training interactions must meet too, such as `pl.col("time") < 1.7e9`.
            The columns are `user`, `row` (the item's place in the catalogue), `rating`, `time`, `event` and `text`.
        caveats: Sentences that every report shows.
        cutoffs: The list lengths at which the metrics are taken, unless the user gives `-k`.
        headline_metrics: The metrics that tables show, the chief one first, such as `["recall@10", "ndcg@10"]`.
            By default they are chosen by the cut-offs.

    Returns:
        The benchmark, for `prepare` to return.

    Raises:
        RecgraphError: A case is malformed or repeats an id, or there is none.
    """
    dataset = resources.engine.dataset
    valid_cases = validate_cases(cases, dataset.catalog)
    training = hold_out_targets(dataset, valid_cases)
    if train_on is not None:
        training = replace_interactions(training, training.interactions.frame.filter(train_on))
    held_out_count = len(dataset.interactions) - len(training.interactions)
    protocol: dict[str, Any] = {"split": split, "interactions_held_out": held_out_count}
    data = resources.source.name
    if held_out_count:
        data = store_training_data(training, resources.settings.home, config.training_seed)
        protocol["training_seed"] = config.training_seed
    return Benchmark(
        data,
        attach_histories(lambda: valid_cases, training),
        protocol,
        caveats=list(caveats),
        cutoffs=tuple(cutoffs),
        headline_metrics=tuple(headline_metrics),
    )


def prepare_and_check(prepare: Callable[..., Any], config: EvalConfig, resources: Resources) -> Benchmark:
    """Call a user's `prepare`, and refuse a result that would fail later, or be misread."""
    name = config.benchmark
    benchmark = prepare(config, resources)
    if not isinstance(benchmark, Benchmark):
        raise RecgraphError(
            f"The benchmark {name} returned a {type(benchmark).__name__}. Return a Benchmark, as build_benchmark does."
        )
    _check_protocol(name, benchmark.protocol)
    if not benchmark.cutoffs or not all(isinstance(k, int) and 1 <= k <= MAX_ITEMS for k in benchmark.cutoffs):
        raise RecgraphError(
            f"The benchmark {name} has the cut-offs {benchmark.cutoffs}. Give whole numbers from 1 to {MAX_ITEMS:,}."
        )
    if not callable(benchmark.cases):
        raise RecgraphError(f"The cases of the benchmark {name} are no function. Give one, or use build_benchmark.")
    catalog = Resources(replace(resources.context, data=benchmark.data)).engine.catalog
    cases = validate_cases(benchmark.cases(), catalog)
    return replace(benchmark, cases=lambda: cases)


def _check_protocol(name: str, protocol: dict[str, Any]) -> None:
    if not isinstance(protocol.get("split"), str):
        raise RecgraphError(f"The protocol of the benchmark {name} has no split. Say in it how targets are held out.")
    if reserved := protocol.keys() & _RESERVED_KEYS:
        raise RecgraphError(f"The protocol of the benchmark {name} can't set {min(reserved)!r}. Use another key.")
    try:
        json.dumps(protocol)
    except TypeError as error:
        raise RecgraphError(f"The protocol of the benchmark {name} is not JSON: {error}. Use plain values.") from None
