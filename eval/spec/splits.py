"""Taking the cases' answers out of the data."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from ...recsys.catalog.interactions import Interactions
from ...recsys.data.dataset import Dataset
from .cases import Case, CaseFactory, read_cases


def cases_from_file(path: Path, dataset: Dataset) -> CaseFactory:
    return partial(read_cases, path, dataset.catalog)


def user_target_pairs(cases: Iterable[Case], dataset: Dataset) -> pl.DataFrame:
    """Each case's user with each of its targets."""
    rows = dataset.catalog.rows
    pairs = [(c.ask["user"].strip(), rows[t]) for c in cases if "user" in c.ask for t in c.targets if t in rows]
    return pl.DataFrame(pairs, schema={"user": pl.String, "row": pl.UInt32}, orient="row")


def replace_interactions(dataset: Dataset, frame: pl.DataFrame) -> Dataset:
    return replace(dataset, interactions=Interactions(frame, len(dataset.catalog)))


def hold_out_pairs(dataset: Dataset, pairs: pl.DataFrame) -> Dataset:
    """Every meeting of those users with those items goes, and every copy of what they wrote then."""
    frame = dataset.interactions.frame
    held = frame.join(pairs, on=["user", "row"], how="semi")
    kept = frame.join(pairs, on=["user", "row"], how="anti", maintain_order="left")
    return replace_interactions(dataset, blank_held_out_reviews(kept, held))


def blank_held_out_reviews(training: pl.DataFrame, held: pl.DataFrame) -> pl.DataFrame:
    """Blank the copies of held-out reviews: a shop such as Amazon files one under each variant of a product."""
    quoted = held.select("user", "text", copied=pl.lit(True)).drop_nulls().unique()
    marked = training.join(quoted, on=["user", "text"], how="left", maintain_order="left")
    return marked.with_columns(pl.when(pl.col("copied").is_null()).then("text")).drop("copied")


def attach_histories(cases: CaseFactory, training: Dataset) -> CaseFactory:
    def each() -> Iterator[Case]:
        for case in cases():
            rows = training.interactions.history(case.ask.get("user", "").strip()).rows
            yield replace(case, history=[training.catalog.ids[row] for row in rows])

    return each
