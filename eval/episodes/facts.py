"""What a simulated user remembers of the item that it wants: vague facts, by the kinds of the catalogue's columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from wordfreq import zipf_frequency

from ...recsys.catalog.catalog import Catalog, Item
from ...recsys.catalog.filters import having
from ...recsys.text.tokens import STOP_WORDS, affirmed, fold, singular, stem, terms, words

Kind = Literal["label", "flag", "decade", "range", "words", "person"]
_YEARS = 1500, 2100
_MEMORABLE = 2.5, 5.3
"""On the Zipf scale. Rarer words are as good as a name, and commoner ones say nothing."""
_BANDS = 4
_PERFORMERS = {"cast", "actor", "star", "performer"}


@dataclass(frozen=True)
class Fact:
    field: str
    kind: Kind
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


class Describer:
    """Draws the facts of a catalogue's items."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog

    def facts(self, row: int, random: np.random.Generator) -> list[Fact]:
        """In the order in which they would be offered: a label first, and then each time one of a kind drawn at
        random, with people last. None holds a word of the title."""
        item = self.catalog.item(row)
        title = set(terms(item.title))
        kinds = [self._labels(item), self._numbers(item), self._words(item, title, random), self._people(item)]
        *piles, people = ([fact for fact in own if title.isdisjoint(terms(fact.keywords))] for own in kinds)
        piles = [[pile[at] for at in random.permutation(len(pile))] for pile in piles]
        ordered = [piles[0].pop()] if piles[0] else []
        while piles := [pile for pile in piles if pile]:
            ordered.append(piles[random.integers(len(piles))].pop())
        return ordered + people

    def holds(self, fact: Fact, row: int) -> bool:
        item = self.catalog.item(row)
        if fact.kind in ("decade", "range"):
            return fact.values[0] <= item.attributes.get(fact.field, np.nan) <= fact.values[1]
        if fact.kind == "flag":
            return item.attributes.get(fact.field) in self.catalog.flags[fact.field][0]
        if fact.kind == "words":
            return set(terms(fact.keywords)) <= set(terms(item.attributes.get(fact.field, "")))
        return bool(having(self.catalog, [fact.field], fact.values[0])[row])

    def fact_of(self, field: str, value: Any) -> Fact | None:
        """The fact that a yes/no question asks about, if it can be understood."""
        if field in self.catalog.flags:
            return Fact(field, "flag", ())
        if field in self.catalog.numbers:
            numbers = [float(own) for own in re.findall(r"(?<![\d.])-?\d+(?:\.\d+)?", str(value))]
            if len(numbers) == 1 and field in self._years:
                return self._decade(field, numbers[0])
            return Fact(field, "range", (min(numbers), max(numbers))) if numbers else None
        if field in self.catalog.values:
            return Fact(field, "person" if field in self.catalog.people else "label", (str(value),))
        return Fact(field, "words", (str(value),)) if field in self.catalog.prose else None

    def _labels(self, item: Item) -> Iterator[Fact]:
        for field in self.catalog.labels:
            # One in brackets, like "(no genres listed)", stands for an empty cell.
            yield from (Fact(field, "label", (value,)) for value in item.cell(field) if not value.startswith("("))
        for field, (yes, _) in self.catalog.flags.items():
            if item.attributes.get(field) in yes:
                yield Fact(field, "flag", ())

    def _numbers(self, item: Item) -> Iterator[Fact]:
        for field, edges in self._edges.items():
            if (number := item.attributes.get(field)) is None:
                continue
            if field in self._years:
                yield self._decade(field, number)
            elif len(edges) > 1:
                at = min(int(np.searchsorted(edges, number, "right")), len(edges) - 1)
                yield Fact(field, "range", (edges[at - 1], edges[at]))

    def _words(self, item: Item, title: set[str], random: np.random.Generator) -> Iterator[Fact]:
        """Words with a capital are left out, for most are names."""
        for field in self.catalog.prose:
            text = item.attributes.get(field, "")
            present = set(affirmed(text))
            found = {
                stem(fold(word)): word
                for word in re.findall(r"[^\W\d_]+(?:['\u2019-]\w+)*", text)
                if word.islower() and word.isalpha() and singular(fold(word)) in present and _is_memorable(word)
            }
            drawn = random.permutation([word for key, word in found.items() if key not in title]).tolist()
            yield from (Fact(field, "words", pair) for pair in zip(drawn[::2], drawn[1::2], strict=False))

    def _people(self, item: Item) -> Iterator[Fact]:
        return (Fact(field, "person", (name,)) for field in self.catalog.people for name in item.cell(field)[:1])

    @staticmethod
    def _decade(field: str, year: float) -> Fact:
        return Fact(field, "decade", (start := int(year // 10 * 10), start + 9))

    @cached_property
    def _known(self) -> dict[str, np.ndarray]:
        columns = {name: own[~np.isnan(own)] for name, own in self.catalog.numbers.items()}
        return {name: own for name, own in columns.items() if len(own) and name not in self.catalog.flags}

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


def performs(field: str) -> bool:
    """Whether a column's people appear in an item, rather than make it."""
    return not _PERFORMERS.isdisjoint(map(singular, words(field)))


def _is_memorable(word: str) -> bool:
    plain = len(word) > 2 and word not in STOP_WORDS and not (word.endswith("ly") and len(word) > 6)
    return plain and _MEMORABLE[0] <= zipf_frequency(word, "en") <= _MEMORABLE[1]
