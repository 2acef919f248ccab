"""The table of benchmarks. None is imported until it is asked for."""

import pkgutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...core.errors import RecgraphError
from ...graphs.registry import method
from ...graphs.runtime.resources import Resources
from ..spec.benchmark import Benchmark
from ..spec.config import EvalConfig, check_option_pairs, cli_flag, validate_config
from ..store.run_folder import RunFolder

PrepareFunction = Callable[[EvalConfig, Resources], Benchmark]

_BUILT_IN = {
    "next-item": "recgraph.eval.benchmarks.next_item:DEFINITION",
    "d3": "recgraph.eval.benchmarks.d3:DEFINITION",
    "instructrec": "recgraph.eval.benchmarks.registry:_INSTRUCTREC",
    "requests": "recgraph.eval.benchmarks.requests:DEFINITION",
    "robustness": "recgraph.eval.benchmarks.robustness.benchmark:DEFINITION",
    "dialogue": "recgraph.eval.benchmarks.dialogue:DEFINITION",
    "fidelity": "recgraph.eval.simulation.fidelity.benchmark:DEFINITION",
}
_SPECIAL_OPTIONS = {
    "split": "for next-item when it makes the split itself",
    "test_share": "for next-item when it makes the split itself",
    "simulator": "only for dialogue",
    "user_model": "only for dialogue",
    "turns": "only for dialogue",
    "validation": "for next-item when it makes the split itself, and for d3",
    "adverts": "for the robustness benchmark",
}
"""The fields of `EvalConfig` that are refused unless the benchmark takes them, each with what it is for."""


@dataclass(frozen=True)
class BenchmarkDefinition:
    """What an evaluation needs to know of a benchmark before it has any cases."""

    prepare: PrepareFunction | None = None
    open_run: Callable[[EvalConfig, Resources], RunFolder] | None = None
    """Takes the place of `prepare` if the benchmark scores no recommenders, and so writes its own manifest."""
    check_config: Callable[[EvalConfig], None] = lambda config: None
    """Raises `RecgraphError` for a common option that this benchmark can't take."""
    special_options: Callable[[EvalConfig], Collection[str]] = lambda config: ()
    """Returns those of `_SPECIAL_OPTIONS` that it takes with this config."""
    allows_sweep: bool = True
    """Whether its validation cases, if it has any, may choose among a method's settings."""
    load_method: Callable[[str], Any] = method
    """Returns the graph or function that a method's name stands for."""


def load_benchmark(name: str) -> BenchmarkDefinition:
    """Return the definition of a benchmark."""
    return pkgutil.resolve_name(_BUILT_IN[name])


def parse_eval_config(inputs: Mapping[str, Any]) -> EvalConfig:
    """Return an evaluation's config. Raise `RecgraphError` for an option that is wrong, or would go unread."""
    config = validate_config(EvalConfig, inputs)
    definition = load_benchmark(config.benchmark)
    definition.check_config(config)
    for name, purpose in _SPECIAL_OPTIONS.items():
        if getattr(config, name) and name not in definition.special_options(config):
            raise RecgraphError(f"{cli_flag(name)} is {purpose}. Leave it out.")
    check_option_pairs(config)
    return config


def _prepare_instructrec(config: EvalConfig, resources: Resources) -> Benchmark:
    """Its `--cases` is a whole data set, which then names the data in the reports."""
    from .instructrec import prepare

    benchmark = prepare(config, resources)
    if config.cases and not resources.context.data:
        return replace(benchmark, protocol={"data": Path(config.cases).resolve().name, **benchmark.protocol})
    return benchmark


_INSTRUCTREC = BenchmarkDefinition(_prepare_instructrec)
