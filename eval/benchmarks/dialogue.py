"""`dialogue`: can a method find, in a few turns, the item that a simulated user has in mind?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...core.errors import RecgraphError
from ...graphs.registry import load_chat_or_ranking_graph
from ...graphs.runtime.resources import Resources
from ...recsys.data.dataset import Dataset
from ..episodes.scripts.oracle import attach_plans
from ..spec.benchmark import Benchmark, store_training_data
from ..spec.cases import Case
from ..spec.config import EvalConfig, cli_flag
from ..spec.episode import MIXED_SIMULATOR, SCRIPTED_SIMULATORS, EpisodeConfig
from ..spec.splits import attach_histories, hold_out_targets
from ..store.run_folder import RunFolder
from . import requests
from .registry import BenchmarkDefinition

DEFAULT_MAX_TURNS = 5
DEFAULT_ITEMS_PER_TURN = 10
_CHAT_INPUTS = ("request", "user")
_EFFORT_METRICS = {
    "search": ["mrr", "queries", "clicks", "give_ups"],
    "impatient": ["turns", "give_ups"],
    MIXED_SIMULATOR: ["turns", "give_ups"],
}


def prepare(config: EvalConfig, resources: Resources) -> Benchmark:
    """Take the openings and targets from `--cases`, or else make each user's latest like a target."""
    simulator = config.simulator or _find_default_simulator(config)
    episode_config = EpisodeConfig(
        simulator=simulator,
        turns=config.turns or DEFAULT_MAX_TURNS,
        user_model=_resolve_user_model(simulator, config, resources),
    )
    if config.cases:
        benchmark = _keep_chat_inputs(requests.prepare(config, resources))
    else:
        benchmark = _prepare_from_data(config, resources)
    caveats = list(benchmark.caveats)
    if episode_config["user_model"] != "none":
        caveats.append("Calls, tokens, cost and seconds include the simulated user's.")
    cutoffs = tuple(config.k or [DEFAULT_ITEMS_PER_TURN])
    if simulator in SCRIPTED_SIMULATORS:
        engine = Resources(replace(resources.context, data=benchmark.data)).engine
        plan = partial(attach_plans, engine=engine, config=episode_config, k=cutoffs[0], seed=resources.context.seed)
        benchmark = replace(benchmark, transform_cases=plan)
    return replace(
        benchmark,
        protocol=benchmark.protocol | dict(episode_config),
        caveats=caveats,
        cutoffs=cutoffs,
        headline_metrics=("success", *_EFFORT_METRICS.get(simulator, ["turns"]), "leaks"),
        episode_config=episode_config,
    )


def _check_config(config: EvalConfig) -> None:
    for name in ("negatives", "retriever", "keep_order"):
        if getattr(config, name):
            raise RecgraphError(f"{cli_flag(name)} is not for dialogue. Leave it out.")
    if config.k and len(config.k) > 1:
        raise RecgraphError("In dialogue, -k is the number of items a turn. Give one number.")


def _find_default_simulator(config: EvalConfig) -> str:
    """Return `mixed`, unless `--out` holds a run with the `simple` user, which its command may have left unnamed."""
    if config.out:
        settings = RunFolder(Path(config.out).expanduser()).read_settings() or {}
        if settings.get("simulator") == "simple":
            return "simple"
    return MIXED_SIMULATOR


def _resolve_user_model(simulator: str, config: EvalConfig, resources: Resources) -> str:
    if simulator in ("simple", *SCRIPTED_SIMULATORS):
        if config.user_model not in (None, "none"):
            raise RecgraphError(
                f"The {simulator} user has no model. Leave out --user-model, or name another --simulator."
            )
        return "none"
    if config.user_model:
        resources = Resources(replace(resources.context, model=config.user_model))
    resources.check_model()
    if simulator == "search":
        return resources.model_name
    if not resources.allows_model:
        raise RecgraphError(
            f"The user {simulator} needs a model, and its model is 'none'. Name one with --user-model, or use "
            "--simulator mixed."
        )
    return resources.required_model_name


def _prepare_from_data(config: EvalConfig, resources: Resources) -> Benchmark:
    dataset = resources.engine.dataset
    catalog = dataset.catalog
    if not (catalog.label_columns or catalog.flag_columns or catalog.number_columns or catalog.prose_columns):
        raise RecgraphError(
            "The catalogue has no categories, numbers or descriptions, so a simulated user would have nothing to say. "
            "Use one that has some, or give openings with --cases."
        )
    cases = list(_iter_latest_likes(dataset))
    if not cases:
        protocol = {"split": "none: no user has liked anything, so each item is the target of one case"}
        return Benchmark(resources.source.name, lambda: (Case(item, {}, [item]) for item in catalog.ids), protocol)
    training = hold_out_targets(dataset, cases)
    return Benchmark(
        store_training_data(training, resources.settings.home, config.training_seed),
        attach_histories(lambda: cases, training),
        {"split": "each user's latest like is the target, and is held out", "training_seed": config.training_seed},
    )


def _iter_latest_likes(dataset: Dataset) -> Iterator[Case]:
    for user in dataset.interactions.users:
        history = dataset.interactions.history(user)
        likes = [row for row, opinion in zip(history.rows, history.opinions, strict=True) if opinion > 0]
        if likes:
            yield Case(user, {"user": user}, [dataset.catalog.ids[likes[-1]]])


def _keep_chat_inputs(benchmark: Benchmark) -> Benchmark:
    """Drop the inputs that a conversing graph doesn't take, so that no method gets more than another."""

    def cases() -> Iterator[Case]:
        for case in benchmark.cases():
            yield replace(case, ask={name: case.ask[name] for name in _CHAT_INPUTS if name in case.ask})

    dropped = sorted({name for case in benchmark.cases() for name in case.ask}.difference(_CHAT_INPUTS))
    caveats = []
    if dropped:
        caveats.append(f"Methods get only a case's request and user, and not its {', '.join(dropped)}.")
    return replace(benchmark, cases=cases, caveats=caveats)


DEFINITION = BenchmarkDefinition(
    prepare,
    check_config=_check_config,
    special_options=lambda config: ["simulator", "user_model", "turns"],
    load_method=load_chat_or_ranking_graph,
)
