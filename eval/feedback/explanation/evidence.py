"""Checking claims against the training data: the item's record and reviews, and the user's history."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from ....recsys.data.dataset import Dataset
from ....recsys.text.tokens import extract_affirmed_words, extract_negated_words, singularize, split_words, stem
from .claims import Claim, Key, find_numbers, to_value_key

_CACHE_SIZE = 2**15


@dataclass(frozen=True)
class _Wording:
    """The stems that a text affirms, and those that it negates."""

    affirmed: frozenset[str]
    negated: frozenset[str]

    def bears_out(self, claim: Claim) -> bool:
        stems = {stem(singularize(word)) for word in split_words(claim.text)}
        return stems <= (self.negated if claim.is_negated else self.affirmed)


@dataclass(frozen=True)
class _Record:
    """What the catalogue says of an item."""

    values: frozenset[Key]
    wording: _Wording
    numbers: frozenset[float]

    def bears_out(self, claim: Claim) -> bool:
        match claim.kind:
            case "value":
                has_value = to_value_key(claim.text) in self.values
                if claim.is_negated:
                    return not has_value
                return has_value or self.wording.bears_out(claim)
            case "number":
                return find_numbers(claim.text) <= self.numbers
            case "decade":
                start = claim.text.removesuffix("0s")
                years = [f"{number:g}" for number in self.numbers if 1000 <= number < 2100]
                is_of_decade = any(year[:3].endswith(start) for year in years)
                return is_of_decade != claim.is_negated
        return self.wording.bears_out(claim)


class ClaimChecker:
    """Tells whether a data set bears out a claim about an item or a user. It compares words, and not meanings."""

    def __init__(self, dataset: Dataset) -> None:
        self._catalog = dataset.catalog
        self._interactions = dataset.interactions
        self._get_record = lru_cache(_CACHE_SIZE)(self._read_record)
        self._get_wording = lru_cache(_CACHE_SIZE)(_read_wording)
        frame = dataset.interactions.frame
        by_item = frame.group_by("row").agg(pl.col("user").n_unique(), pl.col("rating", "text").drop_nulls())
        self._feedback_by_row = {row: (users, ratings, reviews) for row, users, ratings, reviews in by_item.iter_rows()}
        self._ratings_by_user = dict(frame.group_by("user").agg(pl.col("rating").drop_nulls()).iter_rows())

    def check(self, claims: Sequence[Claim], user: str, row: int) -> list[bool]:
        """Return, for each claim of a reason, whether it holds for this user and the item in this row."""
        history = self._interactions.history(user)
        opinions = dict(zip(history.rows, history.opinions, strict=True))
        named_rows = [named for claim in claims for named in claim.rows]
        verdicts = []
        for claim in claims:
            wanted = 1 if claim.opinion is None else claim.opinion
            past_rows = [past for past, opinion in opinions.items() if not wanted or opinion == wanted]
            if claim.kind == "title":
                is_of_item = claim.opinion is None and self._get_record(row).bears_out(claim)
                verdicts.append(is_of_item or not set(claim.rows).isdisjoint(past_rows))
            elif claim.kind == "shared":
                verdicts.append(self._shares_value(claim.text, row, named_rows or past_rows))
            elif claim.opinion is None:
                verdicts.append(self._holds_for_item(claim, row))
            else:
                verdicts.append(self._holds_for_user(claim, user, past_rows, history.reviews))
        return verdicts

    def _holds_for_item(self, claim: Claim, row: int) -> bool:
        user_count, ratings, reviews = self._feedback_by_row.get(row, (0, [], []))
        like_count = self._interactions.like_counts[row]
        if claim.kind == "popular":
            return bool(like_count > self._interactions.median_like_count) != claim.is_negated
        if claim.kind == "count":
            (stated,) = find_numbers(claim.text)
            counts = [float(like_count), user_count, len(ratings), len(reviews)]
            return any((count > stated) - (count < stated) == claim.comparison for count in counts if count)
        if self._get_record(row).bears_out(claim):
            return True
        if claim.kind == "number":
            return _is_mean(claim.text, ratings)
        return claim.kind == "words" and any(self._get_wording(review).bears_out(claim) for review in reviews)

    def _holds_for_user(self, claim: Claim, user: str, past_rows: list[int], reviews: list[str | None]) -> bool:
        if any(self._get_record(row).bears_out(claim) for row in past_rows):
            return True
        if claim.kind == "number":
            ratings = self._ratings_by_user.get(user, [])
            return find_numbers(claim.text) <= set(ratings) or _is_mean(claim.text, ratings)
        return claim.kind == "words" and any(self._get_wording(review).bears_out(claim) for review in reviews if review)

    def _shares_value(self, column: str, row: int, other_rows: Sequence[int]) -> bool:
        values = set(self._catalog.item(row).text_values(column))
        return any(not values.isdisjoint(self._catalog.item(other).text_values(column)) for other in other_rows)

    def _read_record(self, row: int) -> _Record:
        catalog = self._catalog
        item = catalog.item(row)
        parts = [item.title]
        values: set[tuple[str, ...]] = set()
        for column in item.attributes:
            if column in catalog.flag_columns:
                yes_values, _ = catalog.flag_columns[column]
                prefix = "" if item.attributes[column] in yes_values else "no "
                parts += [prefix + word for word in split_words(column.replace("_", " "))]
                continue
            parts += item.text_values(column)
            if column in catalog.rows_by_value:
                values.update(map(to_value_key, item.text_values(column)))
        text = ". ".join(parts)
        return _Record(frozenset(values), _read_wording(text), frozenset(find_numbers(text)))


def _read_wording(text: str) -> _Wording:
    return _Wording(
        frozenset(map(stem, extract_affirmed_words(text))), frozenset(map(stem, extract_negated_words(text)))
    )


def _is_mean(number: str, ratings: Sequence[float]) -> bool:
    """Return whether the number is the mean of the ratings, to as many places as it has."""
    places = len(number.partition(".")[2])
    return bool(ratings) and {round(sum(ratings) / len(ratings), places)} == find_numbers(number)
