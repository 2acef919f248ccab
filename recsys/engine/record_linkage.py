"""Finding the item that a row of somebody's file means. Nobody checks thousands of rows, so a wrong match is worse
than none: unlike a typed title, a row is never completed or respelt."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from ..catalog.item_reference import ItemReference
from ..text.titles import ARTICLES, split_year, title_key_from_text, to_main_title, to_natural_title
from ..text.tokens import split_words
from .base import Engine

MIN_POPULARITY_RATIO = 5
"""Of namesakes that nothing tells apart, one is taken if it has this many times the fans of any other."""
_SUBTITLE = re.compile(r": | [-\u2013\u2014] ")
_VOLUME = re.compile(r"#(\d[\d.-]*)")
_YEAR_LAST = re.compile(r"(.+?)(?:,| [-\u2013\u2014])?\s+\[?((?:1[89]|20)\d\d)\]?")
_AUTHOR_LAST = re.compile(r"(.+),?\s(?:by|[-\u2013\u2014])\s(.+)")


class ItemMatch(NamedTuple):
    row: int | None
    is_guess: bool = False
    ambiguous_rows: Sequence[int] = ()
    """Where there is no row, those between which nothing decides."""


@lru_cache(maxsize=4)
def get_matcher(engine: Engine) -> "ItemMatcher":
    return ItemMatcher(engine)


class ItemMatcher:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._catalog = engine, engine.catalog

    def match_all(self, entries: Sequence[ItemReference]) -> list[ItemMatch]:
        """A plain list may hold ids. That is decided for the whole list, since "1917" is both a film and an id."""
        found = [self.match(entry) for entry in entries]
        as_ids = [None if entry.get("id") else self._catalog.rows.get(entry.get("title") or "") for entry in entries]
        ids = sum(row is not None for row in as_ids)
        mostly_ids = ids > len(entries) / 2 and ids > sum(match.row is not None for match in found)
        return [
            ItemMatch(row) if row is not None and (mostly_ids or not str(entry["title"]).isdigit()) else match
            for entry, row, match in zip(entries, as_ids, found, strict=True)
        ]

    def match(self, entry: ItemReference) -> ItemMatch:
        """An id counts only if the title agrees: another site's 42 is not the catalogue's."""
        title, own = entry.get("title"), self._catalog.rows.get(entry.get("id") or "")
        if not title and own is not None:
            return ItemMatch(own)
        for code in (_isbn(entry.get("isbn")), f"goodreads {entry.get('goodreads_id')}"):
            if code in self._codes:
                return ItemMatch(self._codes[code])
        if not title:
            return ItemMatch(None)
        for name, year, author in self._readings(title, entry.get("year"), entry.get("author")):
            if rows := self._fitting(name, year, author):
                return ItemMatch(own) if own in rows else self._one_of(rows, name, year, author)
            if len(rows := self._akin(name, year, author)) == 1:
                return ItemMatch(rows[0], is_guess=rows[0] != own)
        return ItemMatch(own if own is not None and own in self._engine.title_index.find(title) else None)

    def _readings(
        self, title: str, year: int | None, author: str | None
    ) -> Iterator[tuple[str, int | None, str | None]]:
        """The title as it stands, and then as "Heat, 1995" or "Emma by Jane Austen"."""
        name, in_brackets = split_year(title)
        yield name, (year := year or in_brackets), author
        if not year and (parts := _YEAR_LAST.fullmatch(name)):
            yield parts[1], int(parts[2]), author
        if not author and self._catalog.people_columns and (parts := _AUTHOR_LAST.fullmatch(name)):
            yield parts[1], year, parts[2]

    def _fitting(self, name: str, year: int | None, author: str | None) -> list[int]:
        """An author outranks a year, which may be an edition's. Sources differ by one on a release's year."""
        rows, titles = self._engine.title_index.find_exact(key := title_key_from_text(name)), self._catalog.titles
        if author and (credited := [row for row in rows if self._people(row)]):
            # What a film has in brackets is another name for it, but what a book has there is its series.
            return [row for row in credited if self._is_by(row, author) and title_key_from_text(titles[row]) == key]
        if not year:
            return rows
        gaps = {row: abs((self._year(row) or year) - year) for row in rows}
        near = [row for row in rows if gaps[row] == 1 and _has_article(titles[row]) == _has_article(name)]
        return [row for row in rows if gaps[row] == 0] or near

    def _one_of(self, rows: list[int], name: str, year: int | None, author: str | None) -> ItemMatch:
        """Namesakes that are spelt as the file spells them come first: "Heat" is not "The Heat"."""
        titles, fans = self._catalog.titles, self._engine.dataset.interactions.like_counts
        for spelling in (lambda title: to_natural_title(title, year=False), to_main_title):
            if len(rows) > 1:
                rows = [
                    row for row in rows if split_words(spelling(titles[row])) == split_words(spelling(name))
                ] or rows
        if len(rows) == 1 or (author and self._is_by(rows[0], author)):
            return ItemMatch(rows[0])
        if (year and self._year(rows[0])) or fans[rows[0]] >= MIN_POPULARITY_RATIO * max(fans[rows[1]], 1):
            return ItemMatch(rows[0], is_guess=True)
        return ItemMatch(None, ambiguous_rows=rows)

    def _akin(self, name: str, year: int | None, author: str | None) -> list[int]:
        """Those with this original title; or where only one side has a subtitle, and the very year or the author
        bears the match out. Volumes of a series with different numbers are different books."""
        rows = list(self._originals.get(key := title_key_from_text(name), []))
        if not year and not author:
            return rows
        rows += self._parts.get(key, [])
        if len(parts := _SUBTITLE.split(to_main_title(name))) > 1:
            rows += [
                row
                for part in (parts[0], parts[-1])
                for row in self._engine.title_index.find_exact(title_key_from_text(part))
            ]

        def borne_out(row: int) -> bool:
            if len({*_VOLUME.findall(name)[:1], *_VOLUME.findall(self._catalog.titles[row])[:1]}) > 1:
                return False
            if author and self._people(row):
                return self._is_by(row, author) and (not year or self._year(row) in (year, None))
            return bool(year) and self._year(row) == year

        return list(filter(borne_out, dict.fromkeys(rows)))

    def _people(self, row: int) -> list[str]:
        return [
            person for field in self._catalog.people_columns for person in self._catalog.item(row).text_values(field)
        ]

    def _is_by(self, row: int, author: str) -> bool:
        """By surname and one initial, so that "J. K. Rowling" is "Rowling, Joanne" and Brian Herbert is not Frank."""
        name = [
            word for word in split_words(author.partition(", ")[2] + " " + author.partition(", ")[0]) if word != "jr"
        ]
        for credit in map(split_words, self._people(row)) if name else ():
            if name[-1] in credit:
                credit.remove(name[-1])
                if len(name) == 1 or any(word[0] == name[0][0] for word in credit):
                    return True
        return False

    def _year(self, row: int) -> int | None:
        if self._years is None or np.isnan(self._years[row]):
            return split_year(self._catalog.titles[row])[1]
        return int(self._years[row])

    @cached_property
    def _years(self) -> np.ndarray | None:
        named = [name for name in self._catalog.number_columns if "year" in split_words(name)]
        return self._catalog.number_columns[min(named, key=len)] if named else None

    @cached_property
    def _codes(self) -> dict[str, int]:
        """ISBNs, which some catalogues have as their ids, and Goodreads' ids."""
        codes = {_isbn(item): row for row, item in enumerate(self._catalog.ids) if len(item) in (10, 13)}
        for name in self._catalog.columns_of_type("text", "category"):
            if name.startswith("isbn"):
                codes |= {_isbn(cell): row for row, cell in self._cells(name)}
            elif name.startswith("goodreads") and name.endswith("id"):
                codes |= {f"goodreads {cell}": row for row, cell in self._cells(name)}
        return {code: row for code, row in codes.items() if code}

    @cached_property
    def _originals(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, title in self._cells("original_title") if "original_title" in self._catalog.column_types else ():
            rows[title_key_from_text(title)].append(row)
        rows.pop("", None)
        return rows

    @cached_property
    def _parts(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, title in enumerate(self._catalog.titles):
            if _SUBTITLE.search(title) and len(parts := _SUBTITLE.split(to_main_title(title))) > 1:
                for part in (parts[0], parts[-1]):
                    rows[title_key_from_text(to_natural_title(part))].append(row)
        return rows

    def _cells(self, name: str) -> Iterator[tuple[int, str]]:
        column = self._catalog.frame[name]
        column = column.list.join(" ") if column.dtype == pl.List else column.cast(pl.String)
        return ((row, cell) for row, cell in enumerate(column) if cell)


def _has_article(title: str) -> bool:
    return not set(split_words(to_main_title(title))[:1]).isdisjoint(ARTICLES)


def _isbn(text: str | None) -> str:
    """What a book's ISBN-10 and ISBN-13 share, or nothing. A spreadsheet drops an ISBN-10's leading zeros, and rounds
    an ISBN-13 to 9.78044E+12, which names no one book."""
    digits = re.sub(r'[-\s="]|\.0$', "", text or "")
    if re.fullmatch(r"97[89]\d{10}", digits):
        return digits[:12]
    return f"978{digits.zfill(10)[:9]}" if re.fullmatch(r"\d{6,9}[\dxX]", digits) else ""
