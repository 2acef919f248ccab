"""What one catalogue lets a request speak of: its values, people, titles and number columns."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ..catalog import NO, YES, Catalog
from ..filters import having
from ..titles import TitleIndex
from ..words import singular, words
from .lexicon import BLENDS, CUES, DIMENSIONS, MOODS, SYNONYMS, UNITS, Key, is_common, is_known

_PARTICLES = {"de", "del", "di", "da", "van", "von", "le", "la", "du", "day", "bonham"}
_SUFFIXES = {"jr", "sr", "ii", "iii"}


class Value(NamedTuple):
    """What a word stands for: any of these values, in any of these fields."""

    fields: tuple[str, ...]
    values: list[str]


def key_of(text: str) -> Key:
    return tuple(singular(word) for word in words(text))


class Vocabulary:
    def __init__(self, catalog: Catalog, titles: TitleIndex, fans: np.ndarray) -> None:
        self.catalog, self.titles = catalog, titles
        self.values: dict[Key, list[Value]] = {}
        """A key stands for all the Values of its list: "romcom" has two."""
        self.names: dict[Key, list[str]] = defaultdict(list)
        self.surnames: dict[Key, list[str]] = defaultdict(list)
        self.credits: Counter[str] = Counter()
        self.fame: dict[str, float] = defaultdict(float)
        self._fans, self._many_fans = fans, max(np.quantile(fans, 0.6), 1)
        self._add_values()
        self.facet_words = {
            w for key, (value, *_) in self.values.items() if value.fields[0] in catalog.facets for w in key
        }
        self.moods: dict[Key, tuple[Value, Value | None]] = {
            key: (hint, self._pooled(against))
            for keys, values, against in MOODS
            if (hint := self._pooled(values)) and hint.fields[0] in catalog.facets
            for key in keys
        }
        """What each mood hints at, and what it hints away from."""
        self._add_people(fans)
        self._spellings = sorted({word for key in self.values for word in key if len(word) > 4})
        self._full_names = [" ".join(key) for key in self.names]
        self._known_surnames = [key[0] for key, people in self.surnames.items() if len(key) == 1 and self.noted(people)]
        prose = (text or "" for name in catalog.prose for text in catalog.frame[name])
        self.plain_words = {word for text in prose for word in re.findall(r"\b[a-z]+\b", text)}
        """Words that the catalogue itself writes in lower case, which makes them more than names."""

    def is_famous(self, row: int) -> bool:
        return bool(self._fans[row] >= self._many_fans)

    def noted(self, people: list[str]) -> bool:
        """Whether one of them has enough credits to be known by surname alone."""
        return any(self.credits[person] >= 3 for person in people)

    def respelt(self, word: str) -> str:
        """The value word that an unknown word is a slip for, or else the word itself."""
        if len(word) < 5 or not word.isalpha() or is_known(word) or (word,) in self.surnames:
            return word
        return _nearest(word, self._spellings) or _nearest(singular(word), self._spellings) or word

    def misspelt_name(self, key: Key) -> list[str]:
        if len(key) == 1:
            return self.surnames[(near,)] if (near := _nearest(key[0], self._known_surnames)) else []
        return self.names[tuple(near.split())] if (near := _nearest(" ".join(key), self._full_names)) else []

    def reliable(self, value: Value, said: str) -> bool:
        """Whether filtering by a value keeps what the word means. In a large tree of categories it often doesn't:
        most titles that say "tea" may be filed under something else."""
        if all(field in self.catalog.facets for field in value.fields):
            return True
        filed = np.any([having(self.catalog, value.fields, name) for name in value.values], axis=0)
        titled = having(self.catalog, ["title"], said)
        if any(self.catalog.kinds[field] == "categories" for field in value.fields):
            return bool(titled.sum() >= 10 and filed[titled].mean() >= 0.9)
        return bool(filed[titled].mean() >= 0.8) if titled.any() else True

    def column(self, dimension: str) -> str | None:
        """The number column that measures a dimension: the one whose name says least else."""
        named = [name for name in self.catalog.numbers if DIMENSIONS[dimension] & set(key_of(name))]
        named = [name for name in named if not {"count", "number", "num"} & set(key_of(name)) or dimension == "pages"]
        return min(named, key=lambda name: len(key_of(name)), default=None)

    def unit(self, column: str) -> float:
        """The size of the unit that a column's name gives."""
        return next((UNITS[word][1] for word in key_of(column) if word in UNITS), 1)

    def _add_values(self) -> None:
        for field, values in self.catalog.values.items():
            if field in self.catalog.people:
                continue
            if {name.casefold() for name in values} <= {*YES, *NO}:  # a flag is asked for by name
                self._add(key_of(field), field, [name for name in values if name.casefold() in YES])
                continue
            for name in values:
                key = key_of(name)
                if len("".join(key)) == 1 or "".join(key).isdigit():
                    self._add(key_of(field) + key, field, [name])  # "size M", "size 8"
                elif key and tuple(words(name)) not in CUES:
                    self._add(key[1:] if key[0] == "the" and len(key) > 2 else key, field, [name])
        firsts = Counter(key[:1] for key in self.values)
        for key, meaning in list(self.values.items()):  # "Sony" for "Sony Electronics"
            field = meaning[0].fields[0]
            named = self.catalog.kinds[field] == "category" and len(key) > 1 and key[0] not in key_of(field)
            if named and len(key[0]) > 3 and firsts[key[:1]] == 1 and not is_common(key[0]):
                self.values[key[:1]] = meaning
        for stored, asking in SYNONYMS:
            if pooled := self._pooled(stored):
                self.values = {tuple(map(singular, key)): [pooled] for key in stored + asking} | self.values
        for key, parts in BLENDS.items():
            if all((part,) in self.values for part in parts):
                self.values.setdefault(key, [self.values[(part,)][0] for part in parts])

    def _pooled(self, keys: list[Key]) -> Value | None:
        """Those of the words that are values of the catalogue."""
        found = [meaning[0] for key in keys if (meaning := self.values.get(tuple(map(singular, key))))]
        found = [value for value in found if value.fields == found[0].fields]
        return (
            Value(found[0].fields, list(dict.fromkeys(v for value in found for v in value.values))) if found else None
        )

    def _add(self, key: Key, field: str, names: list[str]) -> None:
        if names:
            fields, known = self.values.get(key, [Value((), [])])[0]
            self.values[key] = [Value(tuple(dict.fromkeys([*fields, field])), list(dict.fromkeys(known + names)))]

    def _add_people(self, fans: np.ndarray) -> None:
        for field in self.catalog.people:
            for person, rows in self.catalog.values[field].items():
                self.credits[person] += len(rows)
                self.fame[person] += len(rows) + float(np.log1p(fans[rows]).sum())
        for person in self.credits:
            key = key_of(person)
            short = tuple(word for word in key if word not in _SUFFIXES)
            for name in {key, short, tuple(word for word in short if len(word) > 1)}:
                if len(name) > 1:
                    self.names[name].append(person)
            surnames = {short[-1:]} | (
                {short[-2:], ("".join(short[-2:]),)} if set(short[-2:-1]) & _PARTICLES else set()
            )
            for surname in surnames - {()}:
                self.surnames[surname].append(person)
        self.names, self.surnames = dict(self.names), dict(self.surnames)


def _nearest(text: str, known: list[str]) -> str | None:
    found = process.extractOne(text, known, scorer=OSA.distance, score_cutoff=1 if len(text) < 9 else 2)
    return found[0] if found else None
