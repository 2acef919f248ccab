"""Taking the cases' targets out of the data."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from ...recsys.catalog.interactions import Interactions
from ...recsys.data.dataset import Dataset
from .cases import Case, CaseFactory, read_cases


def cases_from_file(path: Path, dataset: Dataset) -> CaseFactory:
    """Return a function that reads a user's JSON Lines file of cases anew at each call."""
    return partial(read_cases, path, dataset.catalog)


def replace_interactions(dataset: Dataset, frame: pl.DataFrame) -> Dataset:
    """Return the data set with other rows of interactions."""
    return replace(dataset, interactions=Interactions(frame, len(dataset.catalog)))


def hold_out_targets(dataset: Dataset, cases: Iterable[Case]) -> Dataset:
    """Return the data set without any interaction of a case's user with one of that case's targets."""
    rows = dataset.catalog.rows
    pairs = []
    for case in cases:
        if "user" in case.ask:
            pairs += [(case.user, rows[target]) for target in case.targets if target in rows]
    return hold_out_pairs(dataset, pl.DataFrame(pairs, schema={"user": pl.String, "row": pl.UInt32}, orient="row"))


def hold_out_pairs(dataset: Dataset, pairs: pl.DataFrame) -> Dataset:
    """Return the data set without any interaction of each `user` with their `row`, or any copy of its review."""
    frame = dataset.interactions.frame
    held_out = frame.join(pairs, on=["user", "row"], how="semi")
    kept = frame.join(pairs, on=["user", "row"], how="anti", maintain_order="left")
    return replace_interactions(dataset, blank_held_out_reviews(kept, held_out))


def blank_held_out_reviews(training: pl.DataFrame, held_out: pl.DataFrame) -> pl.DataFrame:
    """Blank the copies of held-out reviews: a shop such as Amazon files one under each variant of a product."""
    reviews = held_out.select("user", "text", copied=pl.lit(True)).drop_nulls().unique()
    marked = training.join(reviews, on=["user", "text"], how="left", maintain_order="left")
    return marked.with_columns(pl.when(pl.col("copied").is_null()).then("text")).drop("copied")


def attach_histories(cases: CaseFactory, training: Dataset) -> CaseFactory:
    """Give each case, as its `history`, the items that its user has in the training data."""

    def cases_with_histories() -> Iterator[Case]:
        for case in cases():
            rows = training.interactions.history(case.user).rows
            yield replace(case, history=[training.catalog.ids[row] for row in rows])

    return cases_with_histories
