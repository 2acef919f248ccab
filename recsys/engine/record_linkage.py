"""Record linkage: finding the catalogue item that a row of a user's file means.

Nobody checks thousands of rows, so a wrong match is worse than none. Unlike a typed title, a row's
title is never completed, and its spelling is never corrected.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from ..catalog.item_reference import ItemReference
from ..text.titles import ARTICLES, split_year, title_key_from_text, to_main_title, to_natural_title
from ..text.tokens import split_words
from .base import Engine

MIN_POPULARITY_RATIO = 5
"""Of items with the same title that nothing else tells apart, one is taken if it has this many
times the likes of any other."""
_SUBTITLE_SEPARATOR = re.compile(r": | [-\u2013\u2014] ")
_VOLUME_NUMBER = re.compile(r"#(\d[\d.-]*)")
_TITLE_THEN_YEAR = re.compile(r"(.+?)(?:,| [-\u2013\u2014])?\s+\[?((?:1[89]|20)\d\d)\]?")
_TITLE_THEN_AUTHOR = re.compile(r"(.+),?\s(?:by|[-\u2013\u2014])\s(.+)")


class ItemMatch(NamedTuple):
    """The outcome of matching one reference to the catalogue."""

    row: int | None
    """The item's row, or None if nothing matched or several items matched equally well."""
    is_guess: bool = False
    """Whether the row is only the likeliest of several, or has a related title and not the same."""
    ambiguous_rows: Sequence[int] = ()
    """Where there is no row, those between which nothing decides."""


@lru_cache(maxsize=4)
def get_matcher(engine: Engine) -> "ItemMatcher":
    """Return the engine's matcher, which is cached so that its lookup tables are built once."""
    return ItemMatcher(engine)


class ItemMatcher:
    """Matches references to catalogue items, by id, ISBN, title, year and author."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._catalog = engine.catalog
        self._stored = self if engine is engine.base else get_matcher(engine.base)
        """It has the lookup tables, which take a pass over all items, and so lack those added since the last fold."""

    def match_all(self, references: Sequence[ItemReference]) -> list[ItemMatch]:
        """Match each reference of a list, in which a title may really be an id.

        Whether titles of digits are ids is decided for the whole list, since "1917" is both a film
        and an id.
        """
        matches = [self.match(reference) for reference in references]
        id_rows = {}
        for position, reference in enumerate(references):
            row = self._catalog.find_row(reference.get("title") or "")
            if row is not None and not reference.get("id"):
                id_rows[position] = row
        match_count = sum(match.row is not None for match in matches)
        is_list_of_ids = len(id_rows) > len(references) / 2 and len(id_rows) > match_count
        for position, row in id_rows.items():
            if is_list_of_ids or not str(references[position]["title"]).isdigit():
                matches[position] = ItemMatch(row)
        return matches

    def match(self, reference: ItemReference) -> ItemMatch:
        """Match one reference.

        Beside a title, an id counts only if the title agrees: another site's 42 is not the
        catalogue's.
        """
        title = reference.get("title")
        id_row = self._catalog.find_row(reference.get("id") or "")
        if not title and id_row is not None:
            return ItemMatch(id_row)
        isbn = _normalize_isbn(reference.get("isbn"))
        for code in (isbn, f"goodreads {reference.get('goodreads_id')}"):
            if code in self._stored._row_by_code:
                return ItemMatch(self._stored._row_by_code[code])
        if not title:
            return ItemMatch(None)

        parses = self._parse_title(title, reference.get("year"), reference.get("author"))
        for name, year, author in parses:
            rows = self._find_same_title(name, year, author)
            if id_row in rows:
                return ItemMatch(id_row)
            if rows:
                return self._disambiguate(rows, name, year, author)
            related_rows = self._find_related_titles(name, year, author)
            if len(related_rows) == 1:
                return ItemMatch(related_rows[0], is_guess=related_rows[0] != id_row)
        if id_row is not None and id_row in self._engine.title_index.find(title):
            return ItemMatch(id_row)
        return ItemMatch(None)

    def _parse_title(
        self, title: str, year: int | None, author: str | None
    ) -> Iterator[tuple[str, int | None, str | None]]:
        """Yield each (name, year, author) that a title may stand for.

        First comes the title as it is, and then the forms "Heat, 1995" and "Emma by Jane Austen".
        """
        name, bracketed_year = split_year(title)
        year = year or bracketed_year
        yield name, year, author
        if not year:
            match = _TITLE_THEN_YEAR.fullmatch(name)
            if match:
                yield match[1], int(match[2]), author
        if not author and self._catalog.people_columns:
            match = _TITLE_THEN_AUTHOR.fullmatch(name)
            if match:
                yield match[1], year, match[2]

    def _find_same_title(self, name: str, year: int | None, author: str | None) -> list[int]:
        """Return the rows with this title whose author or year fits, the most liked first.

        An author outranks a year, which may be an edition's. A year may be off by one, since sources
        differ that much on a release.
        """
        titles = self._catalog.titles
        key = title_key_from_text(name)
        rows = self._engine.title_index.find_exact(key)
        if author:
            credited_rows = [row for row in rows if self._get_people(row)]
            if credited_rows:
                by_author = [row for row in credited_rows if self._is_by(row, author)]
                # A film has another name for it in brackets, but a book has its series there.
                return [row for row in by_author if title_key_from_text(titles[row]) == key]
        if not year:
            return rows

        same_year = []
        adjacent_year = []
        for row in rows:
            gap = abs((self._get_year(row) or year) - year)
            if gap == 0:
                same_year.append(row)
            elif gap == 1 and _has_article(titles[row]) == _has_article(name):
                adjacent_year.append(row)
        return same_year or adjacent_year

    def _disambiguate(self, rows: list[int], name: str, year: int | None, author: str | None) -> ItemMatch:
        """Choose among rows with the same title, which come with the most liked first.

        Those that are spelt as the file spells them are preferred: "Heat" is not "The Heat".
        """
        titles = self._catalog.titles
        for normalize in (partial(to_natural_title, year=False), to_main_title):
            if len(rows) > 1:
                words = split_words(normalize(name))
                spelt_alike = [row for row in rows if split_words(normalize(titles[row])) == words]
                rows = spelt_alike or rows

        best = rows[0]
        if len(rows) == 1 or (author and self._is_by(best, author)):
            return ItemMatch(best)
        like_counts = self._engine.dataset.interactions.like_counts
        is_dominant = like_counts[best] >= MIN_POPULARITY_RATIO * max(like_counts[rows[1]], 1)
        if (year and self._get_year(best)) or is_dominant:
            return ItemMatch(best, is_guess=True)
        return ItemMatch(None, ambiguous_rows=rows)

    def _find_related_titles(self, name: str, year: int | None, author: str | None) -> list[int]:
        """Return the rows that have this original title, or that differ from it by a subtitle.

        A subtitle that only one side has is overlooked only if the exact year or the author confirms
        the match. Volumes of a series with different numbers are different books.
        """
        key = title_key_from_text(name)
        rows = list(self._stored._rows_by_original_title.get(key, []))
        if not year and not author:
            return rows
        rows += self._stored._rows_by_title_part.get(key, [])
        for part in _split_subtitle(name):
            rows += self._engine.title_index.find_exact(title_key_from_text(part))

        def is_confirmed(row: int) -> bool:
            volume = _VOLUME_NUMBER.search(name)
            catalog_volume = _VOLUME_NUMBER.search(self._catalog.titles[row])
            if volume and catalog_volume and volume[1] != catalog_volume[1]:
                return False
            if author and self._get_people(row):
                year_fits = not year or self._get_year(row) in (year, None)
                return year_fits and self._is_by(row, author)
            return bool(year) and self._get_year(row) == year

        return [row for row in dict.fromkeys(rows) if is_confirmed(row)]

    def _get_people(self, row: int) -> list[str]:
        people = []
        for field in self._catalog.people_columns:
            people += self._catalog.item(row).text_values(field)
        return people

    def _is_by(self, row: int, author: str) -> bool:
        """Return whether an item credits the author, going by the surname and one initial.

        So "J. K. Rowling" is "Rowling, Joanne", and Brian Herbert is not Frank Herbert.
        """
        before_comma, _, after_comma = author.partition(", ")
        words = [word for word in split_words(f"{after_comma} {before_comma}") if word != "jr"]
        if not words:
            return False
        *given_names, surname = words
        for person in self._get_people(row):
            person_words = split_words(person)
            if surname not in person_words:
                continue
            person_words.remove(surname)
            if not given_names or any(word[0] == given_names[0][0] for word in person_words):
                return True
        return False

    def _get_year(self, row: int) -> int | None:
        """Return an item's year, from the year column or else from its title."""
        if self._years is None or np.isnan(self._years[row]):
            return split_year(self._catalog.titles[row])[1]
        return int(self._years[row])

    @cached_property
    def _years(self) -> np.ndarray | None:
        """The number column with the shortest name that has the word "year", if there is one."""
        names = [name for name in self._catalog.number_columns if "year" in split_words(name)]
        if not names:
            return None
        return self._catalog.number_columns[min(names, key=len)]

    @cached_property
    def _row_by_code(self) -> dict[str, int]:
        """The row of each ISBN, which some catalogues have as their ids, and of each Goodreads id."""
        rows = {}
        for row, item_id in enumerate(self._catalog.ids):
            if len(item_id) in (10, 13):
                rows[_normalize_isbn(item_id)] = row
        for name in self._catalog.columns_of_type("text", "category"):
            if name.startswith("isbn"):
                rows |= {_normalize_isbn(cell): row for row, cell in self._iter_cells(name)}
            elif name.startswith("goodreads") and name.endswith("id"):
                rows |= {f"goodreads {cell}": row for row, cell in self._iter_cells(name)}
        rows.pop("", None)
        return rows

    @cached_property
    def _rows_by_original_title(self) -> dict[str, list[int]]:
        if "original_title" not in self._catalog.column_types:
            return {}
        rows = defaultdict(list)
        for row, title in self._iter_cells("original_title"):
            rows[title_key_from_text(title)].append(row)
        rows.pop("", None)
        return rows

    @cached_property
    def _rows_by_title_part(self) -> dict[str, list[int]]:
        """The rows whose title has a subtitle, under the keys of its first and its last part."""
        rows = defaultdict(list)
        for row, title in enumerate(self._catalog.titles):
            if _SUBTITLE_SEPARATOR.search(title):  # a quick test, which most titles fail
                for part in _split_subtitle(title):
                    rows[title_key_from_text(to_natural_title(part))].append(row)
        return rows

    def _iter_cells(self, name: str) -> Iterator[tuple[int, str]]:
        """Yield the row and the text of each non-empty cell of a column."""
        column = self._catalog.frame[name]
        texts = column.list.join(" ") if column.dtype == pl.List else column.cast(pl.String)
        return ((row, text) for row, text in enumerate(texts) if text)


def _split_subtitle(title: str) -> list[str]:
    """Return the first and last part of a title that has a subtitle, and otherwise nothing."""
    parts = _SUBTITLE_SEPARATOR.split(to_main_title(title))
    if len(parts) == 1:
        return []
    return [parts[0], parts[-1]]


def _has_article(title: str) -> bool:
    words = split_words(to_main_title(title))
    return bool(words) and words[0] in ARTICLES


def _normalize_isbn(text: str | None) -> str:
    """Return the 12 digits that a book's ISBN-10 and ISBN-13 share, or "" if the text is no ISBN.

    A spreadsheet drops an ISBN-10's leading zeros, and rounds an ISBN-13 to 9.78044E+12, which names
    no one book.
    """
    digits = re.sub(r'[-\s="]|\.0$', "", text or "")
    if re.fullmatch(r"97[89]\d{10}", digits):
        return digits[:12]
    if re.fullmatch(r"\d{6,9}[\dxX]", digits):
        return f"978{digits.zfill(10)[:9]}"
    return ""
