"""From a simulation's config to its folder. What would fail later is refused here."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

from ...core.errors import RecgraphError, format_choices
from ...core.hashing import hash_text
from ...graphs.registry import LLM_AGENTS, is_built_in_ranking_method
from ...graphs.runtime.options import resolve_options
from ...graphs.runtime.resources import Resources
from ..benchmarks.negative_sampling import sample_sort_key
from ..blackbox.external import is_url, redact_url
from ..blackbox.resolve import can_use_model, check_recommender
from ..execution.scheduler import resolve_concurrency
from ..spec.cases import Case
from ..spec.episode import SimulationSettings
from ..spec.igd_variants import resolve_tuned_model
from ..spec.manifest import describe_model_use
from ..spec.splits import attach_histories
from ..store.run_folder import RunFolder
from .community import MAX_PAGES_PER_VISIT
from .config import (
    POLICIES,
    SIMULATORS,
    BillpOptions,
    Endpoints,
    RecAgentOptions,
    SimulationConfig,
    split_simulator_options,
)
from .fidelity.records import fidelity_key, read_fidelity
from .run_setup import (
    SimulationSplit,
    build_simulation_split,
    open_simulation_folder,
    resolve_simulator_model,
    warn_about_model_calls,
)

_HEADLINE_METRICS = {
    "agent4rec": ["reward", "view_ratio", "pages", "satisfaction"],
    "recagent": ["reward", "step_reward", "entropy"],
    "suber": ["reward", "step_reward"],
    "lusim": ["reward", "step_reward", "reward_without_sasrec"],
    "billp": ["reward", "length", "step_reward"],
}
_FEW_USERS = 200
_MAX_SATISFACTION = 10
_NOT_IN_SETTINGS = {"recommenders", "baseline", "concurrency", "rate", "deadline", "ray", "max_cost", "out"}
"""What may change when a run resumes; and the recommenders, whose addresses may hold a key."""


def open_simulation(config: SimulationConfig, resources: Resources) -> tuple[RunFolder, Endpoints]:
    """Return the simulation's folder, new or resumed, and how its recommenders are called.

    `config` comes from `validate_simulation_config`, which fills in the simulator's defaults.
    """
    assert config.recommenders and config.pages and config.k
    context = resources.context
    simulator = config.simulator
    addresses = _name_addresses(config.recommenders)
    names = list(addresses)
    baseline = redact_url(config.baseline or config.recommenders[0])
    if baseline not in names:
        raise RecgraphError(
            f"The baseline {baseline!r} is not among the recommenders. {format_choices(baseline, names)}"
        )
    simulator_options, recommender_options = split_simulator_options(context.options, [simulator, *names])
    all_options = simulator_options | recommender_options
    user_model = resolve_simulator_model(simulator, resources)
    models = _resolve_recommender_models(config, addresses, resources)
    recommender_model = next((model for model in models.values() if model != "none"), "none")

    split = build_simulation_split(resources, config.training_seed)
    shuffled_users = sorted(split.targets["user"], key=lambda user: sample_sort_key(context.seed, user))
    users = shuffled_users[: config.users]
    other_users = shuffled_users[config.users :]
    rehearsal = []
    if "billp" in names:
        episode_count = resolve_options(simulator_options, BillpOptions()).episodes
        rehearsal = list(islice(cycle(other_users[::-1] or users), episode_count))

    key = fidelity_key(simulator, user_model, split.identity, simulator_options)
    calls_server = any(map(is_url, names))
    protocol = {
        "benchmark": "simulation",
        "simulator": simulator,
        "user_model": user_model,
        "model": recommender_model,
        "models": models,
        "users": len(users),
        "pages": config.pages,
        "page_size": config.k,
        "reward": SIMULATORS[simulator].reward_description,
        "options": all_options or None,
        "training_seed": config.training_seed,
        "candidates": "the whole catalogue",
        "candidate_count": None,
        "headline": _HEADLINE_METRICS[simulator],
        "ceilings": _compute_ceilings(simulator, config.pages, config.k),
        "fidelity_key": key,
        "fidelity": read_fidelity(key),
        "concurrency": resolve_concurrency(
            config.concurrency, user_model, recommender_model, calls_server=calls_server
        ),
        "caveats": list(_list_caveats(config, user_model, models, split)),
    }
    simulation = SimulationSettings(
        simulator=simulator,
        pages=config.pages,
        k=config.k,
        users_data=split.users_data,
        models={simulator: user_model},
        recommender_model=recommender_model,
        options=simulator_options,
    )
    left_out = [name for name in names if models[name] != recommender_model and name in ("billp", *LLM_AGENTS)]
    settings = config.model_dump(exclude=_NOT_IN_SETTINGS) | {
        "model": user_model,
        "recommender_model": describe_model_use(recommender_model, left_out),
        "recommender": names,
        "the whole addresses": hash_text(ascii(config.recommenders), 8),
        "set": {name: str(value) for name, value in all_options.items()},
        "igd": {name: str(value) for name, value in (context.igd or {}).items()},
    }
    more_fields: dict[str, Any] = {"rehearsal": rehearsal, "recommender_options": recommender_options}
    if "igd" in names and is_built_in_ranking_method("igd"):
        more_fields["igd"] = resolve_tuned_model(context.igd or {}, split.engine, split.data, resources.engine)

    if simulator == "recagent":
        cases = _build_community_cases(users, resolve_options(simulator_options, RecAgentOptions()).community)
    else:
        cases = _build_user_cases(users, split)
    folder = open_simulation_folder(
        resources,
        split,
        cases,
        config.out,
        settings=settings,
        methods=names,
        baseline=baseline,
        protocol=protocol,
        simulation=simulation,
        **more_fields,
    )
    warn_about_model_calls(folder, [user_model, recommender_model])
    return folder, Endpoints(addresses=addresses, rate=config.rate, deadline=config.deadline)


def _name_addresses(recommenders: list[str]) -> dict[str, str]:
    """Return the recommenders' addresses by their names in the reports."""
    addresses: dict[str, str] = {}
    for address in recommenders:
        name = redact_url(address)
        if addresses.setdefault(name, address) != address:
            raise RecgraphError(
                f"Two recommenders would both be called {name}, since a URL's query and password are never stored. "
                "Give each a path of its own, or run them apart and compare the folders with `recgraph report`."
            )
    return addresses


def _resolve_recommender_models(
    config: SimulationConfig, addresses: dict[str, str], resources: Resources
) -> dict[str, str]:
    """Check each recommender, and return its chat model, or "none", by its name."""
    resources = Resources(replace(resources.context, model=config.recommender_model or resources.context.model))
    models = {}
    for name, address in addresses.items():
        if name in POLICIES:
            takes_model = name == "billp"
        else:
            check_recommender(address, resources)
            takes_model = can_use_model(address)
        if not takes_model:
            models[name] = "none"
            continue
        resources.check_model()
        if name in POLICIES:
            models[name] = resources.model_name
        elif address == "chat":  # a chat model as the recommender, and not the graph of that name
            models[name] = resources.required_model_name
        else:
            models[name] = resources.get_model_name_for(address)
    return models


def _build_user_cases(users: list[str], split: SimulationSplit) -> Iterable[Case]:
    cases = [Case(user, {"user": user}, []) for user in users]
    return attach_histories(lambda: cases, split.users_dataset)()


def _build_community_cases(users: list[str], max_size: int) -> Iterable[Case]:
    count = math.ceil(len(users) / max_size)
    return (Case(f"community {index + 1}", {"users": users[index::count]}, []) for index in range(count))


def _compute_ceilings(simulator: str, pages: int, k: int) -> dict[str, float]:
    """Return the greatest value of each metric that is no share. The intervals need them."""
    max_reward = SIMULATORS[simulator].max_reward
    ceilings: dict[str, float] = {
        "step_reward": max_reward,
        "reward": pages * k * max_reward,
        "satisfaction": _MAX_SATISFACTION,
        "length": pages * k,
        "reward_without_sasrec": pages * k,
    }
    if simulator == "recagent":  # its `pages` are rounds, each with a visit of several pages
        ceilings["step_reward"] = 1 / k
        ceilings["reward"] = pages * MAX_PAGES_PER_VISIT * max_reward
        ceilings["length"] = pages * k * MAX_PAGES_PER_VISIT
        ceilings["searches"] = pages * (MAX_PAGES_PER_VISIT - 1)
    return ceilings | dict.fromkeys(("pages", "visits", "chats", "posts"), pages)


def _list_caveats(
    config: SimulationConfig, user_model: str, recommender_models: dict[str, str], split: SimulationSplit
) -> Iterator[str]:
    simulator = config.simulator
    available_users = len(split.targets)
    using_sasrec = [
        name for name in recommender_models if is_built_in_ranking_method(name) and name in ("sasrec", *LLM_AGENTS)
    ]
    if simulator == "lusim" and using_sasrec:
        yield (
            f"One of lusim's three votes is the very SASRec that ranks for {' and '.join(using_sasrec)}, which "
            "flatters that. Reward without SASRec counts only the items that win both other votes."
        )
    if simulator != "lusim" and user_model == "none":
        yield (
            "With no model, the users go by a statistical model of the same rows that the recommenders learn from, "
            "which flatters collaborative ones."
        )
        informed_policies = [name for name in POLICIES if recommender_models.get(name) == "none"]
        if informed_policies:
            yield f"The user's expected ratings are known to {' and '.join(informed_policies)}, and to no black box."
    if simulator == "recagent" and config.users <= _FEW_USERS <= available_users:
        yield "The intervals are over communities, whose members sway each other, and so are wide. Raise --users."
    if simulator == "recagent" and not split.engine.catalog.label_columns:
        yield "Entropy is left out, since the catalogue has no categories."
    if available_users < config.users:
        yield f"The data has only {available_users:,} users with two items or more, and all of them take part."
    if "billp" in recommender_models and available_users <= config.users:
        yield "billp learned from these very users, since the data has no others."
