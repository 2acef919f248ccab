"""The vague facts that a simulated user remembers of the item that it wants, by type of catalogue column."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ...recsys.catalog.catalog import Catalog, Item
from ...recsys.catalog.filters import match_value
from ...recsys.text.tokens import (
    STOP_WORDS,
    extract_affirmed_words,
    extract_terms,
    fold_text,
    singularize,
    split_words,
    stem,
)
from ...recsys.text.word_frequency import zipf_frequency

FactKind = Literal["label", "flag", "decade", "range", "words", "person"]
_MIN_YEAR = 1500
_MAX_YEAR = 2100
_MIN_YEAR_SHARE = 0.95
# A memorable word's frequency. Rarer words are as good as a name, and commoner ones say nothing.
_MIN_ZIPF = 2.5
_MAX_ZIPF = 5.3
_BAND_COUNT = 4
_PERFORMER_WORDS = {"cast", "actor", "star", "performer"}
_NUMBER = re.compile(r"(?<![\d.])-?\d+(?:\.\d+)?")
_WORD = re.compile(r"[^\W\d_]+(?:['\u2019-]\w+)*")


@dataclass(frozen=True)
class ItemFact:
    """One vague statement about an item's value in a column."""

    field: str
    kind: FactKind
    values: tuple[Any, ...]
    """A label or a name; two words; the ends of a decade or a range; or nothing, for a flag."""

    @property
    def keywords(self) -> str:
        """The fact as one would type it into a search box."""
        name = self.field.replace("_", " ")
        match self.kind:
            case "decade":
                return f"{self.values[0]}s"
            case "range":
                return f"{name} {self.values[0]:.10g} to {self.values[1]:.10g}"
            case "flag":
                return name
        return " ".join(self.values)


class FactExtractor:
    """Draws facts about a catalogue's items, and checks facts against them."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    def sample_facts(self, row: int, rng: np.random.Generator) -> list[ItemFact]:
        """Return the item's facts in the order in which a user offers them.

        A label comes first. Each later fact is a label, a number or a pair of words, with the type
        drawn at random, and people come last. No fact holds a word of the title.
        """
        item = self.catalog.item(row)
        title_terms = set(extract_terms(item.title))

        def drop_title_words(facts: Iterable[ItemFact]) -> list[ItemFact]:
            return [fact for fact in facts if title_terms.isdisjoint(extract_terms(fact.keywords))]

        def shuffle(facts: list[ItemFact]) -> list[ItemFact]:
            return [facts[index] for index in rng.permutation(len(facts))]

        labels = drop_title_words(self._extract_labels(item))
        numbers = drop_title_words(self.extract_numbers(item))
        words = drop_title_words(self._sample_word_pairs(item, title_terms, rng))
        people = drop_title_words(self._extract_people(item))
        labels = shuffle(labels)
        piles = [labels, shuffle(numbers), shuffle(words)]

        ordered = []
        if labels:
            ordered.append(labels.pop())
        while any(piles):
            piles = [pile for pile in piles if pile]
            ordered.append(piles[rng.integers(len(piles))].pop())
        return ordered + people

    def is_true_of(self, fact: ItemFact, row: int) -> bool:
        """Return whether the fact holds of the item. A missing value makes it false."""
        attributes = self.catalog.item(row).attributes
        if fact.kind in ("decade", "range"):
            return fact.values[0] <= attributes.get(fact.field, np.nan) <= fact.values[1]
        if fact.kind == "flag":
            yes_values, _ = self.catalog.flag_columns[fact.field]
            return attributes.get(fact.field) in yes_values
        if fact.kind == "words":
            item_terms = set(extract_terms(attributes.get(fact.field, "")))
            return set(extract_terms(fact.keywords)) <= item_terms
        return bool(match_value(self.catalog, [fact.field], fact.values[0])[row])

    def parse_fact(self, field: str, value: Any) -> ItemFact | None:
        """Return the fact that a yes/no question asks about, or None if it can't be understood."""
        if field in self.catalog.flag_columns:
            return ItemFact(field, "flag", ())
        if field in self.catalog.number_columns:
            numbers = [float(number) for number in _NUMBER.findall(str(value))]
            if not numbers:
                return None
            if len(numbers) == 1 and field in self._year_columns:
                return _make_decade_fact(field, numbers[0])
            return ItemFact(field, "range", (min(numbers), max(numbers)))
        if field in self.catalog.rows_by_value:
            if field in self.catalog.people_columns:
                return ItemFact(field, "person", (str(value),))
            return ItemFact(field, "label", (str(value),))
        if field in self.catalog.prose_columns:
            return ItemFact(field, "words", (str(value),))
        return None

    def _extract_labels(self, item: Item) -> Iterator[ItemFact]:
        for field in self.catalog.label_columns:
            for value in item.text_values(field):
                # One in brackets, like "(no genres listed)", stands for an empty cell.
                if not value.startswith("("):
                    yield ItemFact(field, "label", (value,))
        for field, (yes_values, _) in self.catalog.flag_columns.items():
            if item.attributes.get(field) in yes_values:
                yield ItemFact(field, "flag", ())

    def extract_numbers(self, item: Item) -> Iterator[ItemFact]:
        """Yield the decade of each of the item's years, and the quartile's range of each other number."""
        for field, edges in self._band_edges.items():
            number = item.attributes.get(field)
            if number is None:
                continue
            if field in self._year_columns:
                yield _make_decade_fact(field, number)
            elif len(edges) > 1:
                upper = min(int(np.searchsorted(edges, number, "right")), len(edges) - 1)
                yield ItemFact(field, "range", (edges[upper - 1], edges[upper]))

    def _sample_word_pairs(self, item: Item, title_terms: set[str], rng: np.random.Generator) -> Iterator[ItemFact]:
        """Pair up the memorable words of the item's texts at random."""
        for field in self.catalog.prose_columns:
            text = item.attributes.get(field, "")
            affirmed = set(extract_affirmed_words(text))
            word_by_stem = {}
            for word in _WORD.findall(text):
                if not (word.islower() and word.isalpha()):  # most words with a capital are names
                    continue
                if singularize(fold_text(word)) in affirmed and _is_memorable(word):
                    word_by_stem[stem(fold_text(word))] = word
            words = [word for word_stem, word in word_by_stem.items() if word_stem not in title_terms]
            shuffled = rng.permutation(words).tolist()
            for pair in zip(shuffled[::2], shuffled[1::2], strict=False):
                yield ItemFact(field, "words", pair)

    def _extract_people(self, item: Item) -> Iterator[ItemFact]:
        """Yield the first name of each column of people."""
        for field in self.catalog.people_columns:
            if names := item.text_values(field):
                yield ItemFact(field, "person", (names[0],))

    @cached_property
    def _numbers_by_column(self) -> dict[str, np.ndarray]:
        """The values that are not missing, of each number column that has any and is no flag."""
        columns = {}
        for name, values in self.catalog.number_columns.items():
            present = values[~np.isnan(values)]
            if len(present) and name not in self.catalog.flag_columns:
                columns[name] = present
        return columns

    @cached_property
    def _year_columns(self) -> set[str]:
        """The columns in which nearly all values are whole numbers that could be years."""
        columns = set()
        for name, values in self._numbers_by_column.items():
            is_year = (values >= _MIN_YEAR) & (values <= _MAX_YEAR) & (values % 1 == 0)
            if is_year.mean() >= _MIN_YEAR_SHARE:
                columns.add(name)
        return columns

    @cached_property
    def _band_edges(self) -> dict[str, list[float]]:
        """Each number column's minimum, its quartiles to two significant digits, and its maximum."""
        edges = {}
        for name, values in self._numbers_by_column.items():
            quartiles = np.quantile(values, np.arange(1, _BAND_COUNT) / _BAND_COUNT)
            rounded = [float(f"{quartile:.2g}") for quartile in quartiles]
            low = values.min()
            high = values.max()
            edges[name] = np.unique(np.clip([low, *rounded, high], low, high)).tolist()
        return edges


def is_performer_field(field: str) -> bool:
    """Return whether a column's people appear in an item, rather than make it."""
    return not _PERFORMER_WORDS.isdisjoint(map(singularize, split_words(field)))


def _make_decade_fact(field: str, year: float) -> ItemFact:
    start = int(year // 10 * 10)
    return ItemFact(field, "decade", (start, start + 9))


def _is_memorable(word: str) -> bool:
    is_adverb = word.endswith("ly") and len(word) > 6
    if len(word) <= 2 or word in STOP_WORDS or is_adverb:
        return False
    return _MIN_ZIPF <= zipf_frequency(word, "en") <= _MAX_ZIPF
