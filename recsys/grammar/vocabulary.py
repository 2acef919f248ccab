"""What one catalogue lets a request speak of: its values, people, titles and number columns."""

import re
from collections import Counter, defaultdict

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ..catalog.catalog import Catalog
from ..catalog.filters import match_value
from ..text.titles import TitleIndex
from ..text.tokens import STOP_WORDS, singularize, split_words
from ..text.word_frequency import is_known_word
from .lexicon import MOODS, WordKey, to_word_key
from .units import NumericColumns
from .value_aliases import ValueAliases, ValueMatch

_PARTICLES = {"de", "del", "di", "da", "van", "von", "le", "la", "du", "day", "bonham"}
_SUFFIXES = {"jr", "sr", "ii", "iii"}


class Vocabulary:
    def __init__(self, catalog: Catalog, titles: TitleIndex, fans: np.ndarray) -> None:
        self.catalog, self.titles = catalog, titles
        prose = (text or "" for name in catalog.prose_columns for text in catalog.frame[name])
        self.lowercase_words = {word for text in prose for word in re.findall(r"\b[a-z]+\b", text)}
        """Words that the catalogue itself writes in lower case, which makes them more than names."""
        self.numeric_columns, tables = NumericColumns(catalog), ValueAliases(catalog, self.lowercase_words)
        self.values, self.ambiguous_values, self.brand_fields = (
            tables.unambiguous,
            tables.ambiguous,
            tables.brand_fields,
        )
        self.has_prices = self.numeric_columns.find_primary("price") is not None
        """Whether the items are goods, of which requests name features and tell no plots."""
        self.has_likes = bool(fans.any())
        if not self.has_likes and (reviews := self.numeric_columns.find_primary("reviews")):
            fans = np.nan_to_num(reviews.cells).clip(min=0)
        self.full_names: dict[WordKey, list[str]] = defaultdict(list)
        self.surnames: dict[WordKey, list[str]] = defaultdict(list)
        self.credit_counts: Counter[str] = Counter()
        self.person_popularity: dict[str, float] = defaultdict(float)
        self._fans, self._many_fans = fans, max(np.quantile(fans, 0.6), 1)
        self.facet_words = {
            w for key, (value, *_) in self.values.items() if value.fields[0] in catalog.facet_columns for w in key
        }
        self.moods: dict[WordKey, tuple[ValueMatch, ValueMatch | None]] = {
            key: (hint, tables.merge_values(against))
            for keys, values, against in MOODS
            if (hint := tables.merge_values(values)) and hint.fields[0] in catalog.facet_columns
            for key in keys
        }
        """What each mood hints at, and what it hints away from."""
        self._add_people(fans)
        self._spellings = sorted({word for key in self.values for word in key if len(word) > 4})
        self._full_names = [" ".join(key) for key in self.full_names]
        self._known_surnames = [
            key[0] for key, people in self.surnames.items() if len(key) == 1 and self.is_known_by_surname(people)
        ]

    def is_popular(self, row: int) -> bool:
        return bool(self._fans[row] >= self._many_fans)

    def is_known_by_surname(self, people: list[str]) -> bool:
        """Whether one of them has enough credits to be known by surname alone."""
        return any(self.credit_counts[person] >= 3 for person in people)

    def correct_spelling(self, word: str) -> str:
        """The value word that an unknown word is a slip for, or else the word itself, in the singular."""
        if len(word) < 5 or not word.isalpha() or is_known_word(word) or (word,) in self.surnames:
            return singularize(word)
        return singularize(_nearest(word, self._spellings) or _nearest(singularize(word), self._spellings) or word)

    def find_people_fuzzy(self, key: WordKey) -> list[str]:
        if len(key) == 1:
            return self.surnames[(near,)] if (near := _nearest(key[0], self._known_surnames)) else []
        return self.full_names[tuple(near.split())] if (near := _nearest(" ".join(key), self._full_names)) else []

    def is_reliable_filter(self, value: ValueMatch, said: str) -> bool:
        """Whether filtering by a value keeps what the word means. In a large tree of categories it often doesn't:
        most titles that say "tea" may be filed under something else."""
        if value.fields[0] not in self.catalog.label_columns:
            return True
        if all(field in self.catalog.facet_columns for field in value.fields):
            first, *others = self.catalog.rows_by_value[value.fields[0]].values()
            return bool(others) or not 0.9 <= len(first) / len(self.catalog) < 1  # else the rest are only unfiled
        filed = np.any([match_value(self.catalog, value.fields, name) for name in value.values], axis=0)
        titled = match_value(self.catalog, ["title"], said)
        if any(self.catalog.column_types[field] == "categories" for field in value.fields):
            return bool(titled.sum() >= 10 and filed[titled].mean() >= 0.9)
        return bool(filed[titled].mean() >= 0.8) if titled.any() else True

    def is_selective(self, query: str) -> bool:
        """Whether one of its words picks out some items, and not most."""
        fields = ["title", *self.catalog.prose_columns]
        said = [word for word in split_words(query) if word not in STOP_WORDS]
        return any(0 < match_value(self.catalog, fields, word).mean() <= 0.5 for word in said)

    def _add_people(self, fans: np.ndarray) -> None:
        for field in self.catalog.people_columns:
            for person, rows in self.catalog.rows_by_value[field].items():
                self.credit_counts[person] += len(rows)
                self.person_popularity[person] += len(rows) + float(np.log1p(fans[rows]).sum())
        for person in self.credit_counts:
            family, _, given = person.partition(", ")
            key = to_word_key(
                person if set(to_word_key(given)) <= _SUFFIXES else f"{given} {family}"
            )  # "King, Stephen"
            short = tuple(word for word in key if word not in _SUFFIXES)
            joined = tuple(re.sub(r"\b(\w) (?=\w\b)", r"\1", " ".join(short)).split())  # "JK Rowling"
            for name in {key, short, joined, tuple(word for word in short if len(word) > 1)}:
                if len(name) > 1:
                    self.full_names[name].append(person)
            surnames = {short[-1:]} | (
                {short[-2:], ("".join(short[-2:]),)} if set(short[-2:-1]) & _PARTICLES else set()
            )
            for surname in surnames - {()}:
                self.surnames[surname].append(person)
        self.full_names, self.surnames = dict(self.full_names), dict(self.surnames)
        for name, people in self.full_names.items():  # Michael Jordan is not Michael B. Jordan
            if len(people) > 1 and (exact := [own for own in people if to_word_key(own) == name]):
                self.full_names[name] = exact if all(len(word) > 1 for word in name) else people


def _nearest(text: str, known: list[str]) -> str | None:
    found = process.extractOne(text, known, scorer=OSA.distance, score_cutoff=1 if len(text) < 9 else 2)
    return found[0] if found else None
