"""Holding each user's latest feedback out of the data, and the scale of its ratings."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ...recsys.data.dataset import Dataset
from ..benchmarks.negative_sampling import sample_sort_key
from ..simulation.personas import LIKE_THRESHOLD, MAX_STARS
from ..spec.splits import blank_held_out_reviews, replace_interactions

MIN_REVIEW_WORDS = 5
"""A shorter review, such as "Great gift!", tells nothing of its writer or its item."""
HAS_REVIEW = pl.col("text").str.count_matches(r"\S+").fill_null(0) >= MIN_REVIEW_WORDS
HAS_RATING = pl.col("rating").is_finite().fill_null(False)
_LOWEST_HALF_STAR = 0.5


@dataclass(frozen=True)
class FeedbackSplit:
    training: Dataset
    """All that the methods may see."""
    held_out: pl.DataFrame
    """An interaction for each user who has others in `training`."""

    def sample(self, limit: int | None, seed: int, condition: pl.Expr | bool = True) -> Iterator[dict[str, Any]]:
        """Yield a seeded sample of the held-out interactions that meet a condition, each with its `item`'s id."""
        events = self.held_out.filter(condition).iter_rows(named=True)
        for event in sorted(events, key=lambda event: sample_sort_key(seed, event["user"]))[:limit]:
            yield event | {"item": self.training.catalog.ids[event["row"]]}


def hold_out_latest(dataset: Dataset, is_eligible: pl.Expr, validation: bool = False) -> FeedbackSplit:
    """Hold out each user's latest eligible interaction, and all that would give its rating or its review away.

    That is their other interactions with the item, and the copies that a shop files under each variant of a product:
    the same review at the same time. Where they wrote the same words at another time, only the words go.

    Args:
        dataset: The user's data.
        is_eligible: Which interactions may be held out. It may read the column `liked`.
        validation: Whether to drop what is held out, and split the rest again.
    """
    events = dataset.interactions.frame.with_columns(liked=pl.Series(dataset.interactions.is_like))
    ordered = events.sort(pl.col("time").fill_null(0), maintain_order=True)
    latest = ordered.filter(is_eligible).unique("user", keep="last", maintain_order=True)
    # A user who would have nothing left keeps their interactions, and has no case.
    held_out = latest.join(_remove_traces(events, latest), on="user", how="semi", maintain_order="left")
    training = replace_interactions(dataset, _remove_traces(events, held_out).drop("liked"))
    if validation:
        return hold_out_latest(training, is_eligible)
    return FeedbackSplit(training, held_out)


def describe_split(subject: str, validation: bool = False) -> str:
    """Say how the cases were made, where `subject` is what each user has had held out."""
    text = f"leave-one-out: each user's latest {subject} is held out, and no prompt, persona or index has it"
    if validation:
        text += "; validation: the test part is dropped, and the rest is split again"
    return text


def _remove_traces(events: pl.DataFrame, held_out: pl.DataFrame) -> pl.DataFrame:
    others = events.join(held_out, on=["user", "row"], how="anti", maintain_order="left")
    reviews = held_out.drop_nulls("text")
    others = others.join(reviews, on=["user", "text", "time"], how="anti", nulls_equal=True, maintain_order="left")
    return blank_held_out_reviews(others, held_out)


@dataclass(frozen=True)
class RatingScale:
    """The range of a data set's ratings, and its map to the simulated users' stars, which go from 1 to 5."""

    low: float
    high: float

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self | None:
        """Return the scale of the data's ratings, or None if it hasn't two different ones."""
        ratings = dataset.interactions.frame.filter(HAS_RATING)["rating"].to_numpy()
        if len(np.unique(ratings)) < 2:
            return None
        return cls(float(ratings.min()), float(ratings.max()))

    @property
    def is_in_stars(self) -> bool:
        """Whether the ratings are stars as they are."""
        return self.high == MAX_STARS and self.low >= _LOWEST_HALF_STAR

    def to_stars(self, ratings: Any) -> Any:
        """Convert a rating, or a column of them."""
        if self.is_in_stars:
            return ratings
        return 1 + (ratings - self.low) * (MAX_STARS - 1) / (self.high - self.low)

    def from_stars(self, stars: float) -> float:
        """Return the rating that so many stars stand for."""
        if self.is_in_stars:
            return stars
        return self.low + (stars - 1) * (self.high - self.low) / (MAX_STARS - 1)

    def is_like(self, rating: float) -> bool:
        """Return whether a rating is above the middle of the scale."""
        return bool(self.to_stars(rating) > LIKE_THRESHOLD)
