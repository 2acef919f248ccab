"""`user-tasks`: does a simulated user name, like, review, ask for and accept items as real people did?"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ....core.errors import RecgraphError
from ....core.text import join_words
from ....graphs.runtime.resources import Resources
from ....recsys.engine.base import Engine
from ....recsys.scoring.baselines import keyed_rng
from ...benchmarks.negative_sampling import sample_sort_key
from ...benchmarks.registry import BenchmarkDefinition
from ...simulation.config import SIMULATORS
from ...spec.cases import Case, read_cases
from ...spec.config import EvalConfig
from ...spec.splits import hold_out_targets
from ...store.run_folder import RunFolder
from ..metrics import CHANCE
from ..run_setup import Lineup, build_lineup, is_own_method, open_feedback_folder, refuse_other_options
from ..split import HAS_RATING, HAS_REVIEW, MIN_REVIEW_WORDS, FeedbackSplit, RatingScale, hold_out_latest
from .respondents import BASELINES

_HEADLINE_METRICS = {
    "name": "item_match",
    "like": "like_accuracy",
    "review": "review_match",
    "request": "request_match",
    "accept": "accept_accuracy",
    "compare": "choice_accuracy",
}
"""For each kind of question, the metric that is 0.5 by chance."""


def open_run(config: EvalConfig, resources: Resources) -> RunFolder:
    """Return the run's folder, new or resumed. `--limit` holds for each task, and a task without data is left out."""
    lineup = build_lineup(config, resources, BASELINES, BASELINES, SIMULATORS)
    seed = resources.context.seed
    dataset = resources.engine.dataset
    caveats: list[str] = []
    requests = _read_requests(Path(config.cases).expanduser(), resources.engine, caveats) if config.cases else []
    if any(request.user for request in requests):
        dataset = hold_out_targets(dataset, requests)
    has_feedback = HAS_RATING | HAS_REVIEW
    split = hold_out_latest(dataset, has_feedback | ~has_feedback.any().over("user"))

    shuffled = sorted(requests, key=lambda request: sample_sort_key(seed, request.id))
    # Of a person who named no item and has no history nothing is known, so each would get the same question.
    informative = [request for request in shuffled if request.ask["liked"] or request.user] or shuffled
    tasks = [
        ("ItemsTalk", "users with two items", list(_build_naming_cases(split, config.limit, seed))),
        ("BinPref", "ratings, both high and low", _build_liking_cases(split, config.limit, seed)),
        ("OpenPref", f"reviews of {MIN_REVIEW_WORDS} words", list(_build_review_cases(split, config.limit, seed))),
        ("RecRequest", "a file of requests, as --cases", list(map(_build_request_case, informative[: config.limit]))),
        (
            "Feedback",
            "a file of requests with two targets or more, as --cases",
            list(_build_feedback_cases(shuffled[: config.limit], requests, seed)),
        ),
    ]
    cases = [case for _, _, task_cases in tasks for case in task_cases]
    if not cases:
        raise RecgraphError("No task has its data. Use data with users' histories, or give requests with --cases.")
    caveats += [f"{task} is left out: it needs {needs}." for task, needs, task_cases in tasks if not task_cases]
    kinds = {case.ask["task"] for case in cases}
    caveats += _list_limits_of_rules(lineup, kinds)
    headline = [metric for kind, metric in _HEADLINE_METRICS.items() if kind in kinds]
    protocol = {
        "split": "each user's latest rating or review is held out, and so is each request's target",
        "file": config.cases and Path(config.cases).name,
        "questions": {task: len(task_cases) for task, _, task_cases in tasks if task_cases},
        "headline": headline,
        "chance": dict.fromkeys(headline, CHANCE),
        "caveats": caveats,
    }
    return open_feedback_folder(config, resources, lineup, split.training, cases, protocol)


def _read_requests(path: Path, engine: Engine, caveats: list[str]) -> list[Case]:
    """Return the file's cases that have a request and a known target, with ids for titles. Note any others."""
    cases = list(read_cases(path, engine.catalog))
    requests = []
    unknown_count = 0
    for case in cases:
        targets = engine.ids(engine.rows(case.targets))
        if not targets or not case.ask.get("request", "").strip():
            continue
        matches = [engine.look_up_item(name)[:1] for name in case.ask.get("liked", ())]
        unknown_count += matches.count([])
        liked = dict.fromkeys(item for rows in matches for item in engine.ids(rows) if item not in targets)
        ask = {"request": case.ask["request"], "liked": list(liked)}
        if case.user:
            ask["user"] = case.user
        requests.append(Case(case.id, ask, targets))
    if not requests:
        raise RecgraphError(
            f"No case of {path} has both a request and a target that is in the catalogue. "
            "Name the cases' own catalogue with --data."
        )
    if left_out := len(cases) - len(requests):
        caveats.append(f"{left_out:,} of the file's {len(cases):,} cases lack a request or a known target: left out.")
    if unknown_count:
        caveats.append(f"Liked items of the file that the catalogue lacks are left out: {unknown_count:,}.")
    return requests


def _build_case(task: str, event: dict[str, Any], inputs: dict[str, Any], real_answer: Any) -> Case:
    ask = {"task": task, "user": event["user"], **inputs}
    return Case(f"{task} {event['user']}", ask, [event["item"]], truth={"answer": real_answer})


def _build_naming_cases(split: FeedbackSplit, limit: int | None, seed: int) -> Iterator[Case]:
    for event in split.sample(limit, seed):
        yield _build_case("name", event, {}, event["item"])


def _build_liking_cases(split: FeedbackSplit, limit: int | None, seed: int) -> list[Case]:
    """Return no cases unless some are likes and some are not."""
    scale = RatingScale.from_dataset(split.training)
    if scale is None or len(set(map(scale.is_like, split.held_out.filter(HAS_RATING)["rating"]))) < 2:
        return []
    item_means = dict(split.training.interactions.frame.group_by("row").agg(pl.col("rating").mean()).iter_rows())
    cases = []
    for event in split.sample(limit, seed, HAS_RATING):
        case = _build_case("like", event, {"item": event["item"]}, scale.is_like(event["rating"]))
        assert case.truth is not None
        item_mean = item_means.get(event["row"])
        case.truth["item_mean"] = item_mean and round(item_mean, 6)
        cases.append(case)
    return cases


def _build_review_cases(split: FeedbackSplit, limit: int | None, seed: int) -> Iterator[Case]:
    """The length that is asked for is that of the user's other reviews, since the held-out one's would tell of it."""
    reviews = split.training.interactions.frame.drop_nulls("text")
    lengths = reviews.select("user", words=pl.col("text").str.count_matches(r"\S+"))
    usual_lengths = dict(lengths.group_by("user").median().iter_rows())
    for event in split.sample(limit, seed, HAS_REVIEW):
        length = usual_lengths.get(event["user"]) or lengths.select(pl.median("words")).item() or 0
        inputs = {"item": event["item"], "words": max(round(length), MIN_REVIEW_WORDS)}
        yield _build_case("review", event, inputs, event["text"])


def _build_request_case(request: Case) -> Case:
    ask = {"task": "request", **request.ask}
    real_request = ask.pop("request")
    return Case(f"request {request.id}", ask, request.targets, truth={"answer": real_request})


def _build_feedback_cases(sampled: list[Case], requests: list[Case], seed: int) -> Iterator[Case]:
    """Ask of each request's own target and of another request's, each alone and then both in a random order.

    So an item is as likely to be the wrong answer as the right one, and to favour the popular earns nothing.
    """
    all_targets = [request.targets[0] for request in requests]
    for request in sampled:
        others = [target for target in all_targets if target not in request.targets]
        if not others:
            continue
        rng = keyed_rng("feedback", seed, request.id)
        target = request.targets[0]
        pair = [target, others[rng.integers(len(others))]]
        pair = [pair[index] for index in rng.permutation(2)]
        for number, item in enumerate(pair, 1):
            ask = {"task": "accept", **request.ask, "item": item}
            yield Case(f"accept {request.id}/{number}", ask, [target], truth={"answer": item == target})
        ask = {"task": "compare", **request.ask, "candidates": pair}
        yield Case(f"compare {request.id}", ask, [target], truth={"answer": target})


def _list_limits_of_rules(lineup: Lineup, kinds: set[str]) -> list[str]:
    """Say what the simulators that have no model can't do."""
    labels = [
        variant.label
        for variant in lineup.variants
        if variant.method in SIMULATORS and not is_own_method(variant.method) and lineup.models[variant.label] == "none"
    ]
    caveats = []
    if labels and kinds & {"review", "request"}:
        caveats.append(f"To write takes a model, so OpenPref and RecRequest are left out for {join_words(labels)}.")
    if labels and "accept" in kinds:
        caveats.append(
            f"With no model, Feedback goes by the user's items and not their words for {join_words(labels)}."
        )
    return caveats


DEFINITION = BenchmarkDefinition(open_run=open_run, check_config=partial(refuse_other_options, accepted=["cases"]))
