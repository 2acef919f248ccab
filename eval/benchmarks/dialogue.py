"""`dialogue`: can a method find, in a few turns, the item that a simulated user has in mind?"""

from collections.abc import Iterator
from dataclasses import replace

from ...core.errors import RecgraphError
from ...graphs.runtime.resources import Resources
from ...recsys.data.dataset import Dataset
from ..spec.benchmark import Benchmark, store_training_data
from ..spec.cases import Case
from ..spec.config import EvalConfig
from ..spec.episode import EpisodeConfig
from ..spec.splits import attach_histories, hold_out_pairs, user_target_pairs
from . import requests

DEFAULT_MAX_TURNS, DEFAULT_ITEMS_PER_TURN = 5, 10
_HEARD = ("request", "user")


def prepare(plan: EvalConfig, resources: Resources) -> Benchmark:
    simulator, k = plan.simulator or "simple", plan.k[0] if plan.k else DEFAULT_ITEMS_PER_TURN
    rules = EpisodeConfig(
        simulator=simulator, turns=plan.turns or DEFAULT_MAX_TURNS, user_model=_user_model(simulator, plan, resources)
    )
    trial = _opened(requests.prepare(plan, resources)) if plan.cases else _drawn(plan, resources)
    spoken = ["Calls, tokens, cost and seconds include the simulated user's."] * (rules["user_model"] != "none")
    effort = ("mrr", "queries", "clicks", "give_ups") if simulator == "search" else ("turns",)
    return replace(
        trial,
        protocol=trial.protocol | dict(rules),
        caveats=[*trial.caveats, *spoken],
        cutoffs=(k,),
        headline_metrics=("success", *effort, "leaks"),
        episode_config=rules,
    )


def _user_model(simulator: str, plan: EvalConfig, resources: Resources) -> str:
    if simulator == "simple":
        if plan.user_model not in (None, "none"):
            raise RecgraphError("The simple user has no model. Leave out --user-model, or name another --simulator.")
        return "none"
    own = Resources(replace(resources.context, model=plan.user_model)) if plan.user_model else resources
    if not own.has_model and simulator != "search":
        raise RecgraphError(
            f"The user {simulator} needs a model, and its model is 'none'. Name one with --user-model, or use "
            "--simulator simple."
        )
    own.check_model()
    return own.model_name


def _drawn(plan: EvalConfig, resources: Resources) -> Benchmark:
    dataset = resources.engine.dataset
    catalog = dataset.catalog
    if not (catalog.label_columns or catalog.flag_columns or catalog.number_columns or catalog.prose_columns):
        raise RecgraphError(
            "The catalogue has no categories, numbers or descriptions, so a simulated user would have nothing to say. "
            "Use one that has some, or give openings with --cases."
        )
    if not (cases := list(_latest_likes(dataset))):
        split = "none: no user has liked anything, so each item is the target of one case"
        return Benchmark(resources.source.name, lambda: (Case(i, {}, [i]) for i in catalog.ids), {"split": split})
    training = hold_out_pairs(dataset, user_target_pairs(cases, dataset))
    data = store_training_data(training, resources.settings.home, plan.training_seed)
    split = "each user's latest like is the target, and is held out"
    return Benchmark(
        data, attach_histories(lambda: cases, training), {"split": split, "training_seed": plan.training_seed}
    )


def _latest_likes(dataset: Dataset) -> Iterator[Case]:
    for user in dataset.interactions.users:
        history = dataset.interactions.history(user)
        if likes := [row for row, opinion in zip(history.rows, history.opinions, strict=True) if opinion > 0]:
            yield Case(user, {"user": user}, [dataset.catalog.ids[likes[-1]]])


def _opened(trial: Benchmark) -> Benchmark:
    """A conversing graph takes only words and a user, so no method gets more."""

    def cases() -> Iterator[Case]:
        return (replace(c, ask={name: c.ask[name] for name in _HEARD if name in c.ask}) for c in trial.cases())

    unheard = sorted({name for case in trial.cases() for name in case.ask}.difference(_HEARD))
    caveats = [f"Methods get only a case's request and user, and not its {', '.join(unheard)}."] if unheard else []
    return replace(trial, cases=cases, caveats=caveats)
