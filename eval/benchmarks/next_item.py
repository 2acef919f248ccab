"""`next-item`: given what a user has had, what do they take next?"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from ...core.errors import RecgraphError
from ...graphs.runtime.resources import Resources
from ...graphs.state import MAX_ITEMS
from ...recsys.data.dataset import Dataset
from ...recsys.data.io.column_roles import INTERACTION_COLUMNS
from ...recsys.data.io.table import read_csv
from ..spec.benchmark import Benchmark, store_training_data
from ..spec.cases import Case, CaseFactory
from ..spec.config import EvalConfig
from ..spec.splits import (
    attach_histories,
    blank_held_out_reviews,
    cases_from_file,
    hold_out_targets,
    replace_interactions,
)
from .registry import BenchmarkDefinition

DEFAULT_TEST_SHARE = 0.1
FEW_CASES_WARNING = "The time split leaves few cases"
_MIN_CASES = 100
"""With fewer, the 95% interval of a hit rate can be wider than 0.1 either way."""
_LARGER_TEST_SHARES = (0.2, 0.3, 0.4)
_REQUEST_TIME_CAVEAT = (
    "The methods were told when each target was taken. That says more than a live request's time does, if the data "
    "logs several items at once. Report the figures without --request-time too."
)
TrainTestSplit = tuple[pl.DataFrame, pl.DataFrame]
"""The training rows and the targets."""


def prepare(config: EvalConfig, resources: Resources) -> Benchmark:
    """Split the data, or take the user's own split from `--cases`, and store the training rows."""
    dataset = resources.engine.dataset
    events = _to_implicit_feedback(dataset.interactions.frame)
    protocol: dict[str, Any] = {
        "feedback": "implicit: ratings are dropped, and every interaction counts",
        "repeats_dropped": len(dataset.interactions) - events.height,
    }
    caveats = []
    if config.cases:
        path = Path(config.cases).expanduser()
        if path.suffix.lower().startswith(".json"):
            cases = cases_from_file(path, dataset)
        else:
            cases = _read_held_out_interactions(path)
        training = hold_out_targets(replace_interactions(dataset, events), cases())
        protocol["split"] = f"your own, in {path.name}"
        protocol["targets_removed_from_training"] = events.height - len(training.interactions)
    else:
        training_rows, targets = _split_events(events, config)
        if targets.is_empty():
            remedy = _suggest_larger_split(events, config, 0) if config.split == "time" else None
            raise RecgraphError(
                "No user has both a history and a later interaction to predict. "
                + (remedy or "Use data with more interactions, or the requests benchmark.")
            )
        training = replace_interactions(dataset, blank_held_out_reviews(training_rows, targets))
        cases = _cases_from_targets(targets, dataset, config.request_time)
        protocol["split"] = _describe_split(config)
        protocol["users_without_a_case"] = events["user"].n_unique() - targets["user"].n_unique()
        if config.split == "time":
            caveats = _warn_of_few_cases(events, targets, config)
        if config.request_time:
            caveats.append(_REQUEST_TIME_CAVEAT)
        if config.targets == "all":
            _check_candidate_count(targets, config.negatives)
    protocol["training_seed"] = config.training_seed
    data = store_training_data(training, resources.settings.home, config.training_seed)
    benchmark = Benchmark(data, attach_histories(cases, training), protocol, caveats)
    if config.targets == "all":
        return replace(benchmark, headline_metrics=_select_headline_for_many_targets)
    return benchmark


def list_split_options(config: EvalConfig) -> list[str]:
    """Return the options that shape the split, unless the user brings their own."""
    if config.cases:
        return []
    return ["split", "test_share", "request_time", "validation"]


def hold_out_last_items(dataset: Dataset, home: Path, training_seed: int) -> tuple[str, pl.DataFrame]:
    """Return the folder of the leave-one-out split's training data, and each `user`'s held-out `row`."""
    training_rows, targets = _split_leave_one_out(_to_implicit_feedback(dataset.interactions.frame))
    if targets.is_empty():
        raise RecgraphError("No user has two items or more, so none has a history. Use data with more interactions.")
    training = replace_interactions(dataset, blank_held_out_reviews(training_rows, targets))
    return store_training_data(training, home, training_seed), targets.select("user", "row")


def _to_implicit_feedback(events: pl.DataFrame) -> pl.DataFrame:
    """Drop the ratings, and sort by time and then by the file's order.

    A repeat is dropped too: as a target, it would be in its own history.
    """
    if events.height:
        events = events.sort(pl.col("time").fill_null(0), maintain_order=True)
    return events.unique(["user", "row"], keep="first", maintain_order=True).drop("rating", "event")


def _split_events(events: pl.DataFrame, config: EvalConfig) -> TrainTestSplit:
    if config.split == "time" and (events.is_empty() or events["time"].has_nulls()):
        raise RecgraphError("A time split needs a timestamp on every interaction. Add them, or leave out --split.")

    def split_once(rows: pl.DataFrame) -> TrainTestSplit:
        if config.split == "time":
            return _split_by_time(rows, config.test_share or DEFAULT_TEST_SHARE, config.targets == "all")
        return _split_leave_one_out(rows)

    training_rows, targets = split_once(events)
    if config.validation:
        training_rows, targets = split_once(training_rows)
    return training_rows, targets


def _count_cases(events: pl.DataFrame, config: EvalConfig, **changes: Any) -> int:
    """Return how many cases the split would have with these changes to the config."""
    _, targets = _split_events(events, config.model_copy(update=changes))
    return targets["user"].n_unique()


def _warn_of_few_cases(events: pl.DataFrame, targets: pl.DataFrame, config: EvalConfig) -> list[str]:
    """Return a warning if a time split has few cases, and another split of the same data has more."""
    case_count = targets["user"].n_unique()
    if case_count >= _MIN_CASES:
        return []
    remedy = _suggest_larger_split(events, config, case_count)
    if not remedy:
        return []
    return [
        f"{FEW_CASES_WARNING}, so the intervals are wide: only {case_count:,} of {events['user'].n_unique():,} users "
        f"have interactions both before the cut and after it. {remedy}"
    ]


def _suggest_larger_split(events: pl.DataFrame, config: EvalConfig, case_count: int) -> str | None:
    """Return a sentence on the options that give more cases, or None if none does."""
    current_share = config.test_share or DEFAULT_TEST_SHARE
    counts = {
        share: _count_cases(events, config, test_share=share) for share in _LARGER_TEST_SHARES if share > current_share
    }
    options = {"--split leave-one-out": _count_cases(events, config, split="leave-one-out")}
    if counts:
        best_share = max(counts, key=counts.__getitem__)
        if counts[best_share] >= min(2 * case_count, _MIN_CASES):  # a few more would not be worth the training rows
            options[f"--test-share {best_share:g}"] = counts[best_share]
    remedies = [f"{option} gives {count:,}" for option, count in options.items() if count > case_count]
    if not remedies:
        return None
    return f"For more cases, {', and '.join(remedies)}."


def _check_candidate_count(targets: pl.DataFrame, negatives: int | None) -> None:
    """Refuse negatives that would give a case more candidates than a method takes."""
    most_targets = max(targets["user"].unique_counts())
    if negatives and most_targets + negatives > MAX_ITEMS:
        raise RecgraphError(
            f"A user has {most_targets:,} targets, and a case can have at most {MAX_ITEMS:,} candidates. "
            "Use --retriever in place of --negatives, or a smaller --test-share."
        )


def _select_headline_for_many_targets(cutoffs: list[int], candidate_count: int | None) -> list[str]:
    """The hit rate comes last, since one hit among many targets says little."""
    return [f"{measure}@{cutoffs[-1]}" for measure in ("ndcg", "recall", "precision", "hr")]


def _describe_split(config: EvalConfig) -> str:
    if config.split == "time":
        percent = (config.test_share or DEFAULT_TEST_SHARE) * 100
        targets = "the target is each known user's first item"
        if config.targets == "all":
            targets = "the targets are all of each known user's items"
        text = f"global time: {targets} in the latest {percent:g}%, all held out"
    else:
        text = "leave-one-out: each user's last item is the target"
    if config.validation:
        text += "; validation: the test part is dropped, and the rest is split again"
    return text


def _split_leave_one_out(events: pl.DataFrame) -> TrainTestSplit:
    is_target = pl.col("user").is_last_distinct() & pl.col("user").is_duplicated()
    return events.filter(~is_target), events.filter(is_target)


def _split_by_time(events: pl.DataFrame, test_share: float, takes_all: bool) -> TrainTestSplit:
    """Hold out the latest share. Interactions of the same moment stay on one side."""
    is_later = pl.col("time") > pl.col("time").quantile(1 - test_share, "lower")
    earlier = events.filter(~is_later)
    later_of_known_users = events.filter(is_later).join(earlier, on="user", how="semi", maintain_order="left")
    if takes_all:
        return earlier, later_of_known_users
    return earlier, later_of_known_users.unique("user", keep="first", maintain_order=True)


def _cases_from_targets(targets: pl.DataFrame, dataset: Dataset, with_times: bool) -> CaseFactory:
    if with_times and targets["time"].has_nulls():
        raise RecgraphError("--request-time needs a timestamp on every target. Add them, or leave it out.")
    # Shorter ids first, which puts numbers in their order.
    rows_by_user = (
        targets.group_by("user").agg("row", pl.col("time").min()).sort(pl.col("user").str.len_chars(), "user")
    )

    def cases() -> Iterator[Case]:
        for user, rows, time in rows_by_user.iter_rows():
            ask = {"user": user, "request_time": time} if with_times else {"user": user}
            yield Case(user, ask, [dataset.catalog.ids[row] for row in rows])

    return cases


def _read_held_out_interactions(path: Path) -> CaseFactory:
    """Read a file like interactions.csv. All the items that it gives for a user are that user's targets."""
    table = read_csv(path, INTERACTION_COLUMNS).resolve_columns(INTERACTION_COLUMNS)
    frame = table.require_values("user", "id").frame
    if frame.is_empty():
        raise RecgraphError(f"{path} has no rows. Add one for each held-out interaction.")
    users = frame.group_by("user", maintain_order=True).agg(pl.col("id").unique(maintain_order=True))
    return lambda: (Case(user, {"user": user}, targets) for user, targets in users.iter_rows())


DEFINITION = BenchmarkDefinition(prepare, special_options=list_split_options)
