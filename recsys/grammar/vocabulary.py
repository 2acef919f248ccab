"""What one catalogue lets a request speak of: its values, people, titles and numeric columns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from itertools import islice
from typing import Self

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ...core.cache import LazyValues
from ..catalog.catalog import Catalog
from ..catalog.edit_log import STATUS
from ..catalog.filters import match_value
from ..index_store import Arrays
from ..text.codes import CodeIndex
from ..text.person_names import NAME_SUFFIXES, parse_person_name
from ..text.spelling_index import SpellingIndex
from ..text.titles import TitleIndex
from ..text.tokens import STOP_WORDS, singularize, split_words
from ..text.word_frequency import is_known_word
from .lexicon import MOODS, WordKey, to_word_key
from .scales import find_scales
from .time_columns import TimeColumns
from .units import NumericColumns
from .value_aliases import ValueAliases, ValueMatch

_SURNAME_PARTICLES = {"de", "del", "di", "da", "van", "von", "le", "la", "du", "day", "bonham"}
_CODE_COLUMN_WORDS = {"sku", "isbn", "ean", "upc", "gtin", "asin", "mpn", "model", "barcode"}
_BEST_KNOWN_COUNT = 5
_POPULAR_QUANTILE = 0.6
_MIN_CREDITS_FOR_SURNAME = 3
_MIN_CORRECTED_LENGTH = 5
"""Shorter words are neither corrected nor corrections."""


class Vocabulary:
    """The words that have a meaning in one catalogue. It is built once, and read by every request.

    Args:
        catalog: The items.
        titles: The index of their titles.
        like_counts: Shape (items,): how many users liked each item. If nobody liked any, a column
            that counts reviews takes its place.
    """

    def __init__(self, catalog: Catalog, titles: TitleIndex, like_counts: np.ndarray) -> None:
        self.catalog = catalog
        self.titles = titles
        self._lazy = LazyValues()
        self.lowercase_words = _collect_lowercase_words(catalog)
        """Words that the catalogue itself writes in lower case, which makes them more than names."""

        self.numeric_columns = NumericColumns(catalog)
        self.time_columns = TimeColumns(catalog, self.numeric_columns)
        self.has_prices = self.numeric_columns.find_primary("price") is not None
        """Whether the items are goods, of which requests name features and tell no plots."""

        self.scales = find_scales(catalog)
        """The columns whose values have an order: age ratings and sizes."""
        self._set_aliases(ValueAliases(catalog, self.lowercase_words, self.scales))

        self.has_likes = bool(like_counts.any())
        reviews = self.numeric_columns.find_primary("reviews")
        if reviews and not self.has_likes:
            like_counts = np.nan_to_num(reviews.cells).clip(min=0)
        self._like_counts = like_counts
        self._like_total = float(like_counts.sum())
        self._min_popular_likes = max(np.quantile(like_counts, _POPULAR_QUANTILE), 1)

        self.credit_counts: Counter[str] = Counter()
        self.person_popularity: dict[str, float] = defaultdict(float)
        """For each person, the sum over their credits of 1 + log(1 + the item's likes)."""
        self.full_names: dict[WordKey, list[str]] = {}
        self.surnames: dict[WordKey, list[str]] = {}
        self._add_people({field: catalog.rows_by_value[field] for field in catalog.people_columns})

    def revise(self, catalog: Catalog, rows: np.ndarray) -> Self:
        """Return the vocabulary of a later version of the catalogue, in which these rows differ.

        It gains new values and people, and loses none. What it knows of popularity stays.
        """
        revised = copy(self)
        revised.catalog = catalog
        if len(catalog) > len(self._like_counts):
            revised._like_counts = np.pad(self._like_counts, (0, len(catalog) - len(self._like_counts)))
        revised.numeric_columns = self.numeric_columns.revise(catalog, rows)
        has_new_dates = any(catalog.column(name) is not self.catalog.column(name) for name in catalog.date_columns)
        revised.time_columns = TimeColumns(
            catalog, revised.numeric_columns, None if has_new_dates else self.time_columns
        )
        if new_labels := self._find_new_values(catalog, catalog.label_columns):
            revised.scales = find_scales(catalog)
            revised._set_aliases(self._aliases.extend(catalog, new_labels, revised.scales))
        if new_people := self._find_new_values(catalog, catalog.people_columns):
            revised.credit_counts = copy(self.credit_counts)
            revised.person_popularity = copy(self.person_popularity)
            revised.full_names = dict(self.full_names)
            revised.surnames = dict(self.surnames)
            revised._add_people(new_people)
        return revised

    def with_snapshot(self, catalog: Catalog, titles: TitleIndex, has_likes: bool) -> Self:
        """Return the vocabulary for a later catalogue with the same words, given its titles and if it has likes."""
        revised = copy(self)
        revised.catalog = catalog
        revised.titles = titles
        revised.has_likes = has_likes
        return revised

    def _find_new_values(self, catalog: Catalog, fields: list[str]) -> dict[str, list[str]]:
        """Return the values that each column has gained, which a live catalogue lists last."""
        new_values = {}
        for field in fields:
            known_count = len(self.catalog.rows_by_value[field])
            if len(catalog.rows_by_value[field]) > known_count:
                new_values[field] = list(islice(catalog.rows_by_value[field], known_count, None))
        return new_values

    def _set_aliases(self, aliases: ValueAliases) -> None:
        self._aliases = aliases
        self.values = aliases.unambiguous
        self.ambiguous_values = aliases.ambiguous
        self.keys_by_joined = aliases.keys_by_joined
        self.brand_fields = aliases.brand_fields
        self.facet_words: set[str] = set()
        """The words of all the aliases of facets' values."""
        for key, matches in self.values.items():
            if matches[0].fields[0] in self.catalog.facet_columns:
                self.facet_words.update(key)
        value_words = {word for key in self.values for word in key}
        self._value_words = sorted(word for word in value_words if len(word) >= _MIN_CORRECTED_LENGTH)
        self.moods = _build_moods(aliases, self.catalog)
        """What each mood hints at, and what it hints away from, if anything."""

    @property
    def spellings(self) -> SpellingIndex:
        """The words of the titles, people, categories and prose, which typos are corrected to."""
        catalog, base = self.catalog, self.catalog.base
        name_columns = ["title", *catalog.people_columns, *catalog.label_columns]
        columns = name_columns + catalog.prose_columns

        def read_items(cells: pl.DataFrame) -> Iterator[tuple[list[str], list[str]]]:
            names = _read_cells(cells, name_columns, spoken_columns=catalog.people_columns)
            return zip(names, _read_cells(cells, catalog.prose_columns), strict=True)

        def build() -> Arrays:
            return SpellingIndex.build(base.track_indexing(read_items(base.frame), "spellings"))

        def load() -> SpellingIndex:
            return SpellingIndex(base.load_or_build_index("spellings", columns, build))

        def revise(index: SpellingIndex, rows: np.ndarray) -> SpellingIndex:
            return index.revise(dict(zip(rows.tolist(), read_items(catalog.take(rows)), strict=True)))

        return catalog.derive("spellings", columns, partial(self._lazy, "spellings", load), revise)

    @property
    def codes(self) -> CodeIndex:
        """The model numbers in the titles, and the cells of columns such as `sku` and `isbn`."""
        catalog, base = self.catalog, self.catalog.base
        columns = [
            name for name in catalog.column_types if _CODE_COLUMN_WORDS.intersection(re.findall("[a-z]+", name.lower()))
        ]

        def read_items(cells: pl.DataFrame) -> Iterator[tuple[str, list[str]]]:
            return zip(cells["title"], _read_cells(cells, columns), strict=True)

        def build() -> Arrays:
            return CodeIndex.build(base.track_indexing(read_items(base.frame), "model numbers"))

        def load() -> CodeIndex:
            return CodeIndex(base.load_or_build_index("models", ["title", *columns], build))

        def revise(index: CodeIndex, rows: np.ndarray) -> CodeIndex:
            items = dict(zip(rows.tolist(), read_items(catalog.take(rows)), strict=True))
            return index.revise(items | {row: ("", []) for row in items if row in catalog.removed_rows})

        return catalog.derive("codes", ["title", STATUS, *columns], partial(self._lazy, "codes", load), revise)

    def estimate_demand(self, rows: np.ndarray) -> float:
        """Estimate the share of requests for these rows, as the mean of their shares of items and of likes."""
        item_share = len(rows) / len(self.catalog)
        if not self._like_total:
            return item_share
        return (item_share + float(self._like_counts[rows].sum()) / self._like_total) / 2

    def find_best_known_items(self, fields: Sequence[str], people: Sequence[str]) -> list[int]:
        """Return the few most liked rows that credit one of the people in one of the columns."""
        rows = np.flatnonzero(np.any([match_value(self.catalog, fields, person) for person in people], axis=0))
        return rows[np.argsort(-self._like_counts[rows], kind="stable")[:_BEST_KNOWN_COUNT]].tolist()

    def is_popular(self, row: int) -> bool:
        """Return whether an item has a like, and is among the 40% with the most."""
        return bool(self._like_counts[row] >= self._min_popular_likes)

    def is_known_by_surname(self, people: list[str]) -> bool:
        """Return whether one of the people has enough credits to be known by surname alone."""
        return any(self.credit_counts[person] >= _MIN_CREDITS_FOR_SURNAME for person in people)

    def correct_spelling(self, word: str) -> str:
        """Return the word in the singular, or the value word that it is a typo for: "commedies"."""
        singular = singularize(word)
        if len(word) < _MIN_CORRECTED_LENGTH or not word.isalpha():
            return singular
        if is_known_word(word) or (word,) in self.surnames:
            return singular
        nearest = _find_nearest(word, self._value_words) or _find_nearest(singular, self._value_words)
        return singularize(nearest or word)

    def find_people_fuzzy(self, key: WordKey) -> list[str]:
        """Return the people whose full name or well-known surname is near the words: "tom hnaks"."""
        if len(key) == 1:
            surname = _find_nearest(key[0], self._known_surnames)
            return self.surnames[(surname,)] if surname else []
        name = _find_nearest(" ".join(key), self._full_name_texts)
        return self.full_names[tuple(name.split())] if name else []

    def is_reliable_filter(self, match: ValueMatch, text: str) -> bool:
        """Return whether filtering by a value keeps the items that its alias, `text`, means.

        In a large tree of categories it often doesn't: most titles that say "tea" may be filed
        under something else.
        """
        catalog = self.catalog
        if match.fields[0] not in catalog.label_columns:
            return True
        if all(field in catalog.facet_columns for field in match.fields):
            first_rows, *other_rows = catalog.rows_by_value[match.fields[0]].values()
            # If a column has one value and nearly all items have it, the rest are only unlabelled.
            return bool(other_rows) or not 0.9 <= len(first_rows) / len(catalog) < 1
        has_value = np.any([match_value(catalog, match.fields, name) for name in match.values], axis=0)
        in_title = match_value(catalog, ["title"], text)
        if any(catalog.column_types[field] == "categories" for field in match.fields):
            return bool(in_title.sum() >= 10 and has_value[in_title].mean() >= 0.9)
        return not in_title.any() or bool(has_value[in_title].mean() >= 0.8)

    def is_selective(self, query: str) -> bool:
        """Return whether a word of the query is in the text of some items, and of at most half."""
        fields = ["title", *self.catalog.prose_columns]
        words = [word for word in split_words(query) if word not in STOP_WORDS]
        return any(0 < match_value(self.catalog, fields, word).mean() <= 0.5 for word in words)

    def _add_people(self, people_by_field: Mapping[str, Iterable[str]]) -> None:
        """Learn the names of some people. No list is changed in place, since an earlier version may share it."""
        new_people = []
        for field, people in people_by_field.items():
            for person in people:
                if person not in self.credit_counts:
                    new_people.append(person)
                rows = self.catalog.rows_by_value[field][person]
                log_likes = float(np.log1p(self._like_counts[rows]).sum())
                self.credit_counts[person] += len(rows)
                self.person_popularity[person] += len(rows) + log_likes
        for person in new_people:
            full_names, surnames = _list_name_keys(person)
            for key in full_names:
                if len(key) > 1:
                    self.full_names[key] = [*self.full_names.get(key, ()), person]
            for key in surnames:
                self.surnames[key] = [*self.surnames.get(key, ()), person]
        # A name without initials means whoever has exactly that name, if anyone does: Michael Jordan
        # is not Michael B. Jordan.
        for key, namesakes in self.full_names.items():
            if len(namesakes) > 1 and all(len(word) > 1 for word in key):
                exact = [person for person in namesakes if to_word_key(parse_person_name(person).spoken[0]) == key]
                self.full_names[key] = exact or namesakes
        self._full_name_texts = [" ".join(key) for key in self.full_names]
        self._known_surnames: list[str] = []
        for key, namesakes in self.surnames.items():
            if len(key) == 1 and self.is_known_by_surname(namesakes):
                self._known_surnames.append(key[0])


def _read_cells(frame: pl.DataFrame, columns: list[str], spoken_columns: Sequence[str] = ()) -> Iterator[list[str]]:
    """Yield each row's values in these columns, as text. The names in `spoken_columns` are put in spoken order."""
    for _, *cells in frame.select("id", *columns).iter_rows():
        values = []
        for column, cell in zip(columns, cells, strict=True):
            if not cell:
                continue
            if column in spoken_columns:
                names = cell if isinstance(cell, list) else [cell]
                values += [parse_person_name(name).spoken[0] for name in names]
            elif isinstance(cell, list):
                values += cell
            else:
                values.append(f"{cell:.0f}" if isinstance(cell, float) else str(cell))
        yield values


def _collect_lowercase_words(catalog: Catalog) -> set[str]:
    words: set[str] = set()
    for field in catalog.prose_columns:
        for text in catalog.frame[field]:
            words.update(re.findall(r"\b[a-z]+\b", text or ""))
    return words


def _build_moods(aliases: ValueAliases, catalog: Catalog) -> dict[WordKey, tuple[ValueMatch, ValueMatch | None]]:
    """Return the moods that hint at a value of one of the catalogue's facets."""
    moods = {}
    for keys, for_values, against_values in MOODS:
        towards = aliases.merge_values(for_values)
        if towards and towards.fields[0] in catalog.facet_columns:
            for key in keys:
                moods[key] = (towards, aliases.merge_values(against_values))
    return moods


def _list_name_keys(person: str) -> tuple[set[WordKey], set[WordKey]]:
    """Return the ways to type a person's full name, and the ways to type their surname."""
    name = parse_person_name(person)
    full_names: set[WordKey] = set()
    surnames: set[WordKey] = set()
    for spoken in name.spoken:
        spoken_names, spoken_surnames = _list_spoken_keys(to_word_key(spoken))
        full_names |= spoken_names
        surnames |= spoken_surnames
    if family_key := to_word_key(name.family_name):
        surnames.add(family_key)  # "García Márquez"
        given_key = to_word_key(name.spoken[0].rpartition(name.family_name)[0])
        full_names.add((*family_key, ",", *given_key))  # as the catalogue has it
        if len(given_key) > 1 and min(map(len, given_key)) > 1:  # "Conan Doyle"
            full_names.add((given_key[-1], *family_key))
    return full_names, surnames


def _list_spoken_keys(key: WordKey) -> tuple[set[WordKey], set[WordKey]]:
    """Return the keys of the full name and of the surname, given the words of a name in spoken order."""
    no_suffix = tuple(word for word in key if word not in NAME_SUFFIXES)
    joined_initials = tuple(re.sub(r"\b(\w) (?=\w\b)", r"\1", " ".join(no_suffix)).split())  # "JK Rowling"
    no_initials = tuple(word for word in no_suffix if len(word) > 1)
    surnames = {no_suffix[-1:]}
    if set(no_suffix[-2:-1]) & _SURNAME_PARTICLES:  # "De Niro", "DeNiro"
        surnames |= {no_suffix[-2:], ("".join(no_suffix[-2:]),)}
    return {key, no_suffix, joined_initials, no_initials}, surnames - {()}


def _find_nearest(text: str, choices: list[str]) -> str | None:
    """Return the nearest choice within one edit, or within two for nine letters or more."""
    max_edits = 1 if len(text) < 9 else 2
    match = process.extractOne(text, choices, scorer=OSA.distance, score_cutoff=max_edits)
    return match[0] if match else None
