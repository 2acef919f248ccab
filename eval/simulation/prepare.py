"""From a simulation's plan to its folder. What would fail later is refused here."""

import hashlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle, islice

from ...core.errors import RecgraphError, format_choices
from ...graphs.registry import LLM_AGENTS, is_built_in_ranking_method
from ...graphs.runtime.options import resolve_options
from ...graphs.runtime.resources import Resources
from ..benchmarks.negative_sampling import sample_sort_key
from ..blackbox.external import is_url, redact_url
from ..blackbox.resolve import can_use_model, check_recommender
from ..execution.scheduler import resolve_concurrency
from ..spec.cases import Case
from ..spec.igd_grid import resolve_tuned_model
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
    SimulationSettings,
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

_HEADLINES = {
    "agent4rec": ["reward", "view_ratio", "pages", "satisfaction"],
    "recagent": ["reward", "step_reward", "entropy"],
    "suber": ["reward", "step_reward"],
    "lusim": ["reward", "step_reward", "reward_without_sasrec"],
    "billp": ["reward", "length", "step_reward"],
}
_FEW_USERS = 200
_FREE = {"recommenders", "baseline", "concurrency", "rate", "deadline", "ray", "max_cost", "out"}


def open_simulation(plan: SimulationConfig, resources: Resources) -> tuple[RunFolder, Endpoints]:
    assert plan.recommenders and plan.pages and plan.k
    context, simulator, addresses = resources.context, plan.simulator, _addresses(plan.recommenders)
    names, baseline = list(addresses), redact_url(plan.baseline or plan.recommenders[0])
    if baseline not in names:
        raise RecgraphError(
            f"The baseline {baseline!r} is not among the recommenders. {format_choices(baseline, names)}"
        )
    options, theirs = split_simulator_options(context.options, [simulator, *names])
    model, models = resolve_simulator_model(simulator, resources), _models(plan, addresses, resources)
    their_model = next((own for own in models.values() if own != "none"), "none")
    split = build_simulation_split(resources, plan.training_seed)
    users = sorted(split.targets["user"], key=lambda user: sample_sort_key(context.seed, user))
    taken, others = users[: plan.users], users[plan.users :]
    rehearsal = list(
        islice(cycle(others[::-1] or taken), resolve_options(options, BillpOptions()).episodes * ("billp" in names))
    )
    key = fidelity_key(simulator, model, split.identity, options)
    protocol = {
        "benchmark": "simulation",
        "simulator": simulator,
        "user_model": model,
        "model": their_model,
        "models": models,
        "users": len(taken),
        "pages": plan.pages,
        "page_size": plan.k,
        "reward": SIMULATORS[simulator].reward_description,
        "options": options | theirs or None,
        "training_seed": plan.training_seed,
        "candidates": "the whole catalogue",
        "candidate_count": None,
        "headline": _HEADLINES[simulator],
        "ceilings": _ceilings(simulator, plan.pages, plan.k),
        "fidelity_key": key,
        "fidelity": read_fidelity(key),
        "concurrency": resolve_concurrency(plan.concurrency, model, their_model, calls_server=any(map(is_url, names))),
        "caveats": list(_caveats(simulator, model, models, plan.users, split)),
    }
    rules = SimulationSettings(
        simulator=simulator,
        pages=plan.pages,
        k=plan.k,
        users_data=split.users_data,
        models={simulator: model},
        recommender_model=their_model,
        options=options,
    )
    settings = plan.model_dump(exclude=_FREE) | {
        "model": model,
        "recommender_model": their_model,
        "recommender": names,
        "the whole addresses": hashlib.sha256(ascii(plan.recommenders).encode()).hexdigest()[:8],
        "set": {name: str(value) for name, value in (options | theirs).items()},
        "igd": {name: str(value) for name, value in (context.igd or {}).items()},
    }
    about = {"settings": settings, "methods": names, "baseline": baseline, "protocol": protocol, "simulation": rules}
    about |= {"rehearsal": rehearsal, "recommender_options": theirs}
    if "igd" in names and is_built_in_ranking_method("igd"):
        about["igd"] = resolve_tuned_model(context.igd or {}, split.engine, split.data, resources.engine)
    size = resolve_options(options, RecAgentOptions()).community if simulator == "recagent" else None
    folder = open_simulation_folder(resources, split, _cases(taken, size, split), plan.out, about)
    warn_about_model_calls(folder, [model, their_model])
    return folder, Endpoints(addresses=addresses, rate=plan.rate, deadline=plan.deadline)


def _addresses(given: list[str]) -> dict[str, str]:
    addresses: dict[str, str] = {}
    for address in given:
        if addresses.setdefault(name := redact_url(address), address) != address:
            raise RecgraphError(
                f"Two recommenders would both be called {name}, since a URL's query and password are never stored. "
                "Give each a path of its own, or run them apart and compare the folders with `recgraph report`."
            )
    return addresses


def _models(plan: SimulationConfig, addresses: dict[str, str], resources: Resources) -> dict[str, str]:
    """Each recommender's."""
    own = Resources(replace(resources.context, model=plan.recommender_model or resources.context.model))
    models = {}
    for name, address in addresses.items():
        if name not in POLICIES:
            check_recommender(address, own)
        if uses := own.has_model and (name == "billp" or (name not in POLICIES and can_use_model(address))):
            own.check_model()
        models[name] = own.model_name if uses else "none"
    return models


def _cases(users: list[str], community: int | None, split: SimulationSplit) -> Iterable[Case]:
    if community is None:
        return attach_histories(lambda: (Case(user, {"user": user}, []) for user in users), split.users_dataset)()
    count = math.ceil(len(users) / community)
    return (Case(f"community {at + 1}", {"users": users[at::count]}, []) for at in range(count))


def _ceilings(simulator: str, pages: int, k: int) -> dict[str, float]:
    """The greatest value of each measure that is no share. The intervals need them."""
    top, social = SIMULATORS[simulator].max_reward, simulator == "recagent"
    ceilings: dict[str, float] = {
        "step_reward": top,
        "reward": pages * (MAX_PAGES_PER_VISIT if social else k) * top,
        "satisfaction": 10,
    }
    ceilings |= {"length": pages * k * (MAX_PAGES_PER_VISIT if social else 1), "reward_without_sasrec": pages * k}
    ceilings |= {"step_reward": 1 / k, "searches": pages * (MAX_PAGES_PER_VISIT - 1)} if social else {}
    return ceilings | dict.fromkeys(("pages", "visits", "chats", "posts"), pages)


def _caveats(simulator: str, model: str, models: dict[str, str], asked: int, split: SimulationSplit) -> Iterator[str]:
    """`models` has each recommender's, and `asked` is how many users were asked for."""
    users = len(split.targets)
    kin = [name for name in models if is_built_in_ranking_method(name) and (name == "sasrec" or name in LLM_AGENTS)]
    if simulator == "lusim" and kin:
        yield (
            f"One of lusim's three votes is the very SASRec that ranks for {' and '.join(kin)}, which flatters that. "
            "Reward without SASRec counts only the items that win both other votes."
        )
    if simulator != "lusim" and model == "none":
        yield (
            "With no model, the users go by a statistical model of the same rows that the recommenders learn from, "
            "which flatters collaborative ones."
        )
        if knowing := [name for name in POLICIES if models.get(name) == "none"]:
            yield f"The user's expected ratings are known to {' and '.join(knowing)}, and to no black box."
    if simulator == "recagent" and asked <= _FEW_USERS <= users:
        yield "The intervals are over communities, whose members sway each other, and so are wide. Raise --users."
    if simulator == "recagent" and not split.engine.catalog.label_columns:
        yield "Entropy is left out, since the catalogue has no categories."
    if users < asked:
        yield f"The data has only {users:,} users with two items or more, and all of them take part."
    if "billp" in models and users <= asked:
        yield "billp learned from these very users, since the data has no others."
