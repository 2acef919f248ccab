"""What a simulated user remembers of the item that it wants: vague facts, by the kinds of the catalogue's columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from wordfreq import zipf_frequency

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

FactKind = Literal["label", "flag", "decade", "range", "words", "person"]
_YEARS = 1500, 2100
_MEMORABLE = 2.5, 5.3
"""On the Zipf scale. Rarer words are as good as a name, and commoner ones say nothing."""
_BANDS = 4
_PERFORMERS = {"cast", "actor", "star", "performer"}


@dataclass(frozen=True)
class ItemFact:
    field: str
    kind: FactKind
    values: tuple[Any, ...]
    """A value; or two words; or the least and the greatest number of a band."""

    @property
    def keywords(self) -> str:
        """As one would type it into a search box."""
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
    """Draws the facts of a catalogue's items."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    def sample_facts(self, row: int, random: np.random.Generator) -> list[ItemFact]:
        """In the order in which they would be offered: a label first, and then each time one of a kind drawn at
        random, with people last. None holds a word of the title."""
        item = self.catalog.item(row)
        title = set(extract_terms(item.title))
        kinds = [self._labels(item), self._numbers(item), self._words(item, title, random), self._people(item)]
        *piles, people = ([fact for fact in own if title.isdisjoint(extract_terms(fact.keywords))] for own in kinds)
        piles = [[pile[at] for at in random.permutation(len(pile))] for pile in piles]
        ordered = [piles[0].pop()] if piles[0] else []
        while piles := [pile for pile in piles if pile]:
            ordered.append(piles[random.integers(len(piles))].pop())
        return ordered + people

    def is_true_of(self, fact: ItemFact, row: int) -> bool:
        item = self.catalog.item(row)
        if fact.kind in ("decade", "range"):
            return fact.values[0] <= item.attributes.get(fact.field, np.nan) <= fact.values[1]
        if fact.kind == "flag":
            return item.attributes.get(fact.field) in self.catalog.flag_columns[fact.field][0]
        if fact.kind == "words":
            return set(extract_terms(fact.keywords)) <= set(extract_terms(item.attributes.get(fact.field, "")))
        return bool(match_value(self.catalog, [fact.field], fact.values[0])[row])

    def parse_fact(self, field: str, value: Any) -> ItemFact | None:
        """The fact that a yes/no question asks about, if it can be understood."""
        if field in self.catalog.flag_columns:
            return ItemFact(field, "flag", ())
        if field in self.catalog.number_columns:
            numbers = [float(own) for own in re.findall(r"(?<![\d.])-?\d+(?:\.\d+)?", str(value))]
            if len(numbers) == 1 and field in self._years:
                return self._decade(field, numbers[0])
            return ItemFact(field, "range", (min(numbers), max(numbers))) if numbers else None
        if field in self.catalog.rows_by_value:
            return ItemFact(field, "person" if field in self.catalog.people_columns else "label", (str(value),))
        return ItemFact(field, "words", (str(value),)) if field in self.catalog.prose_columns else None

    def _labels(self, item: Item) -> Iterator[ItemFact]:
        for field in self.catalog.label_columns:
            # One in brackets, like "(no genres listed)", stands for an empty cell.
            yield from (
                ItemFact(field, "label", (value,)) for value in item.text_values(field) if not value.startswith("(")
            )
        for field, (yes, _) in self.catalog.flag_columns.items():
            if item.attributes.get(field) in yes:
                yield ItemFact(field, "flag", ())

    def _numbers(self, item: Item) -> Iterator[ItemFact]:
        for field, edges in self._edges.items():
            if (number := item.attributes.get(field)) is None:
                continue
            if field in self._years:
                yield self._decade(field, number)
            elif len(edges) > 1:
                at = min(int(np.searchsorted(edges, number, "right")), len(edges) - 1)
                yield ItemFact(field, "range", (edges[at - 1], edges[at]))

    def _words(self, item: Item, title: set[str], random: np.random.Generator) -> Iterator[ItemFact]:
        """Words with a capital are left out, for most are names."""
        for field in self.catalog.prose_columns:
            text = item.attributes.get(field, "")
            present = set(extract_affirmed_words(text))
            found = {
                stem(fold_text(word)): word
                for word in re.findall(r"[^\W\d_]+(?:['\u2019-]\w+)*", text)
                if word.islower() and word.isalpha() and singularize(fold_text(word)) in present and _is_memorable(word)
            }
            drawn = random.permutation([word for key, word in found.items() if key not in title]).tolist()
            yield from (ItemFact(field, "words", pair) for pair in zip(drawn[::2], drawn[1::2], strict=False))

    def _people(self, item: Item) -> Iterator[ItemFact]:
        return (
            ItemFact(field, "person", (name,))
            for field in self.catalog.people_columns
            for name in item.text_values(field)[:1]
        )

    @staticmethod
    def _decade(field: str, year: float) -> ItemFact:
        return ItemFact(field, "decade", (start := int(year // 10 * 10), start + 9))

    @cached_property
    def _known(self) -> dict[str, np.ndarray]:
        columns = {name: own[~np.isnan(own)] for name, own in self.catalog.number_columns.items()}
        return {name: own for name, own in columns.items() if len(own) and name not in self.catalog.flag_columns}

    @cached_property
    def _years(self) -> set[str]:
        """The columns of whole numbers, nearly all of which could be years."""
        likely = {name: (own >= _YEARS[0]) & (own <= _YEARS[1]) & (own % 1 == 0) for name, own in self._known.items()}
        return {name for name, own in likely.items() if own.mean() >= 0.95}

    @cached_property
    def _edges(self) -> dict[str, list[float]]:
        """Each column's quartiles, in round figures, between its least and its greatest."""
        edges = {}
        for name, own in self._known.items():
            inner = [float(f"{edge:.2g}") for edge in np.quantile(own, np.arange(1, _BANDS) / _BANDS)]
            edges[name] = np.unique(np.clip([own.min(), *inner, own.max()], own.min(), own.max())).tolist()
        return edges


def is_performer_field(field: str) -> bool:
    """Whether a column's people appear in an item, rather than make it."""
    return not _PERFORMERS.isdisjoint(map(singularize, split_words(field)))


def _is_memorable(word: str) -> bool:
    plain = len(word) > 2 and word not in STOP_WORDS and not (word.endswith("ly") and len(word) > 6)
    return plain and _MEMORABLE[0] <= zipf_frequency(word, "en") <= _MEMORABLE[1]
