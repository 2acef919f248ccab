"""`next-item`: given what a user has had, what do they take next?"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from ...core.errors import RecgraphError
from ...graphs.runtime.resources import Resources
from ...recsys.data.dataset import INTERACTION_COLUMNS, Dataset
from ...recsys.data.io.table import read_csv
from ..spec.benchmark import Benchmark, store_training_data
from ..spec.cases import Case
from ..spec.config import EvalConfig
from ..spec.splits import (
    CaseFactory,
    attach_histories,
    blank_held_out_reviews,
    cases_from_file,
    hold_out_pairs,
    replace_interactions,
    user_target_pairs,
)

DEFAULT_TEST_SHARE = 0.1
TrainTestSplit = tuple[pl.DataFrame, pl.DataFrame]
"""The training rows and the targets."""


def prepare(plan: EvalConfig, resources: Resources) -> Benchmark:
    dataset = resources.engine.dataset
    events = _implicit(dataset.interactions.frame)
    protocol: dict[str, Any] = {
        "feedback": "implicit: ratings are dropped, and every interaction counts",
        "repeats_dropped": len(dataset.interactions) - events.height,
    }
    if plan.cases:
        path = Path(plan.cases).expanduser()
        cases = cases_from_file(path, dataset) if path.suffix.lower().startswith(".json") else _held_out(path)
        training = hold_out_pairs(replace_interactions(dataset, events), user_target_pairs(cases(), dataset))
        protocol["split"] = f"your own, in {path.name}"
        protocol["targets_removed_from_training"] = events.height - len(training.interactions)
    else:
        rows, targets, protocol["split"] = _split(events, plan)
        training, cases = replace_interactions(dataset, blank_held_out_reviews(rows, targets)), _cases(targets, dataset)
        protocol["users_without_a_case"] = events["user"].n_unique() - targets.height
    data = store_training_data(training, resources.settings.home, plan.training_seed)
    return Benchmark(data, attach_histories(cases, training), protocol | {"training_seed": plan.training_seed})


def hold_out_last_items(dataset: Dataset, home: Path, training_seed: int) -> tuple[str, pl.DataFrame]:
    """The folder of the leave-one-out split's training data, and each user's held-out row."""
    rows, targets = _leave_one_out(_implicit(dataset.interactions.frame))
    if targets.is_empty():
        raise RecgraphError("No user has two items or more, so none has a history. Use data with more interactions.")
    return store_training_data(
        replace_interactions(dataset, blank_held_out_reviews(rows, targets)), home, training_seed
    ), targets.select("user", "row")


def _implicit(events: pl.DataFrame) -> pl.DataFrame:
    """In order of time, then of the file. A repeat is dropped: as a target, it would be in its own history."""
    ordered = events.sort(pl.col("time").fill_null(0), maintain_order=True) if events.height else events
    firsts = ordered.unique(["user", "row"], keep="first", maintain_order=True)
    return firsts.drop("rating", "event")


def _split(events: pl.DataFrame, plan: EvalConfig) -> tuple[pl.DataFrame, pl.DataFrame, str]:
    if plan.split == "time" and (events.is_empty() or events["time"].has_nulls()):
        raise RecgraphError("A time split needs a timestamp on every interaction. Add them, or leave out --split.")
    share = plan.test_share or DEFAULT_TEST_SHARE
    for _ in range(2 if plan.validation else 1):
        events, targets = _by_time(events, share) if plan.split == "time" else _leave_one_out(events)
    if targets.is_empty():
        raise RecgraphError(
            "No user has both a history and a later interaction to predict. "
            "Use data with more interactions, or the requests benchmark."
        )
    if plan.split == "time":
        words = f"global time: the target is each known user's first item in the latest {share * 100:g}%, all held out"
    else:
        words = "leave-one-out: each user's last item is the target"
    part = "; validation: the test part is dropped, and the rest is split again" if plan.validation else ""
    return events, targets, f"{words}{part}"


def _leave_one_out(events: pl.DataFrame) -> TrainTestSplit:
    is_target = pl.col("user").is_last_distinct() & pl.col("user").is_duplicated()
    return events.filter(~is_target), events.filter(is_target)


def _by_time(events: pl.DataFrame, share: float) -> TrainTestSplit:
    """Interactions of the same moment stay on one side."""
    is_later = pl.col("time") > pl.col("time").quantile(1 - share, "lower")
    earlier, later = events.filter(~is_later), events.filter(is_later)
    known = later.join(earlier, on="user", how="semi", maintain_order="left")
    return earlier, known.unique("user", keep="first", maintain_order=True)


def _cases(targets: pl.DataFrame, dataset: Dataset) -> CaseFactory:
    def each() -> Iterator[Case]:
        for user, row in targets.select("user", "row").sort(pl.col("user").str.len_chars(), "user").iter_rows():
            yield Case(user, {"user": user}, [dataset.catalog.ids[row]])

    return each


def _held_out(path: Path) -> CaseFactory:
    """A file like interactions.csv. All the items that it gives for a user are that user's targets."""
    frame = read_csv(path, INTERACTION_COLUMNS).resolve_columns(INTERACTION_COLUMNS).require_values("user", "id").frame
    if frame.is_empty():
        raise RecgraphError(f"{path} has no rows. Add one for each held-out interaction.")
    users = frame.group_by("user", maintain_order=True).agg(pl.col("id").unique(maintain_order=True))
    return lambda: (Case(user, {"user": user}, targets) for user, targets in users.iter_rows())
