"""The table of benchmarks: the built-in ones, none of which is imported until it is asked for, and users' own."""

import pkgutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...core.errors import RecgraphError, format_choices
from ...core.imports import import_object
from ...graphs.registry import method
from ...graphs.runtime.resources import Resources
from ..spec.benchmark import Benchmark
from ..spec.config import EvalConfig, check_option_pairs, cli_flag, validate_config
from ..store.run_folder import RunFolder
from .custom import prepare_and_check

PrepareFunction = Callable[[EvalConfig, Resources], Benchmark]

_BUILT_IN = {
    "next-item": "recgraph.eval.benchmarks.next_item:DEFINITION",
    "d3": "recgraph.eval.benchmarks.d3:DEFINITION",
    "instructrec": "recgraph.eval.benchmarks.instructrec.benchmark:DEFINITION",
    "requests": "recgraph.eval.benchmarks.requests:DEFINITION",
    "robustness": "recgraph.eval.benchmarks.robustness.benchmark:DEFINITION",
    "dialogue": "recgraph.eval.benchmarks.dialogue:DEFINITION",
    "fidelity": "recgraph.eval.simulation.fidelity.benchmark:DEFINITION",
    "rating": "recgraph.eval.feedback.rating.benchmark:DEFINITION",
    "explanation": "recgraph.eval.feedback.explanation.benchmark:DEFINITION",
    "user-tasks": "recgraph.eval.feedback.user_tasks.benchmark:DEFINITION",
}
_RESERVED = ("next-item", "d3", "instructrec", "requests", "robustness", "dialogue", "fidelity", "simulation")
"""Reports know a simulation by that name. Other built-in names may be registered, so that adding a built-in benchmark
breaks no program that uses its name."""
_registered: dict[str, PrepareFunction] = {}
_SPECIAL_OPTIONS = {
    "split": "for next-item when it makes the split itself",
    "test_share": "for next-item when it makes the split itself",
    "request_time": "for next-item when it makes the split itself",
    "simulator": "only for dialogue",
    "user_model": "only for dialogue",
    "turns": "only for dialogue",
    "validation": "for next-item when it makes the split itself, and for d3, rating and explanation",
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


def register_benchmark(name: str, prepare: PrepareFunction) -> None:
    """Make a benchmark of your own available by name, in this process.

    Without registering, `module:function` names it too, also on the command line.

    Args:
        name: What the `benchmark` input and the reports call it. Registering it again replaces it.
        prepare: Called as `prepare(config, resources)` whenever a run starts or resumes, and returns a `Benchmark`,
            most easily from `build_benchmark`. `config` has the run's options, `resources.engine.dataset` is the
            user's data, and `resources.context.seed` should seed any random choice, so that a run can resume.

    Raises:
        RecgraphError: The name is that of a built-in benchmark that can't be hidden, or `prepare` is no function.
    """
    if name in _RESERVED:
        raise RecgraphError(f"{name!r} is a built-in benchmark. Register yours under another name.")
    _check_callable(name, prepare)
    _registered[name] = prepare


def is_built_in_benchmark(name: str) -> bool:
    """Return whether the name is one of recgraph's own benchmarks, and no registered one hides it."""
    return name in _BUILT_IN and name not in _registered


def load_benchmark(name: str) -> BenchmarkDefinition:
    """Return the definition of a built-in or registered benchmark, or of the one that `module:function` names."""
    if is_built_in_benchmark(name):
        return pkgutil.resolve_name(_BUILT_IN[name])
    if name in _registered:
        prepare = _registered[name]
    elif ":" in name:
        prepare = import_object(name, "benchmark")
        _check_callable(name, prepare)
    else:
        choices = format_choices(name, dict.fromkeys([*_BUILT_IN, *_registered]))
        raise RecgraphError(f"The benchmark is {name!r}, which is unknown. {choices} Or give module:function.")
    return BenchmarkDefinition(partial(prepare_and_check, prepare))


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


def _check_callable(name: str, prepare: object) -> None:
    if not callable(prepare):
        raise RecgraphError(
            f"The benchmark {name} is a {type(prepare).__name__}. Give a function of (config, resources)."
        )
