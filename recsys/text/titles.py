"""Title normalisation and lookup, so that a typed "the matrix" finds "Matrix, The (1999)"."""

import math
import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Self

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from ..index_store import Arrays
from .fuzzy import FuzzyIndex
from .posting_edits import PostingEdits, copy_with_rows
from .postings import NO_ROWS, Postings, WordIndex, assign_word_ids, build_postings, pack_words, unpack_words
from .tokens import STOP_WORDS, split_words

ARTICLES = ("the", "a", "an")
_YEAR = re.compile(r"\s*\((\d{4})(?:[-\u2013]\d{0,4})?\)\s*$")
_MOVED_ARTICLE = re.compile(r"^(.+?), (The|A|An|Les|Le|La|L'|Il|El|Los|Las|Der|Die|Das|Un|Une)(?=$|:| \()", re.I)
_ALTERNATIVE_TITLE = re.compile(r"\s+\((?:a\.k\.a\. )?([^()]*)\)")
_NUMBER = re.compile(r"\d+")
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen".split()
_ROMAN_NUMERALS = "ii iii iv v vi vii viii ix".split()
_NUMERAL_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS, 1)}
_NUMERAL_DIGITS |= {word: str(number) for number, word in enumerate(_ROMAN_NUMERALS, 2)}
_MAX_TITLE_WORDS_PER_QUERY_WORD = 4
_LETTERS_PER_TYPO = 6
_MAX_TYPOS = 3
_MAX_FUZZY_MATCHES = 5


def split_year(title: str) -> tuple[str, int | None]:
    """Split "Heat (1995)" into "Heat" and 1995. The year is None if the title ends in none."""
    if match := _YEAR.search(title):
        return title[: match.start()], int(match[1])
    return title, None


def to_natural_title(title: str, year: bool = True) -> str:
    """Return the title with its article back in front, and without its year if `year` is false."""
    if not year:
        title = split_year(title)[0]
    return _MOVED_ARTICLE.sub(_put_article_first, title)


def _put_article_first(match: re.Match[str]) -> str:
    name, article = match.groups()
    if article.endswith("'"):
        return article + name
    return f"{article} {name}"


def to_main_title(title: str) -> str:
    """Return the natural title without its year and without alternative titles in brackets."""
    return _ALTERNATIVE_TITLE.sub("", to_natural_title(title, year=False))


def title_key_from_words(words: Sequence[str]) -> str:
    """Return the key that all spellings of a title share, given its words from `split_words`.

    A key has no leading article, no "and" or "part", and digits for numerals.
    """
    words = re.sub(r"\b([^\W\d]) (?=[^\W\d]\b)", r"\1", " ".join(words)).split()  # "E.T." is "ET"
    if len(words) > 1 and words[0] in ARTICLES:
        words = words[1:]
    if len(words) > 1:
        words = [word for word in words if word not in ("and", "part")]
    return " ".join([_NUMERAL_DIGITS.get(word, word) for word in words])


def title_key_from_text(text: str) -> str:
    """Return the key of a typed or stored title, which may have a year, brackets or a moved article."""
    return title_key_from_words(split_words(to_main_title(text)))


def _list_title_keys(title: str) -> list[str]:
    """Return the distinct keys of a title and of the alternative ones in its brackets."""
    alternatives = _ALTERNATIVE_TITLE.findall(split_year(title)[0])
    names = [to_main_title(title), *map(to_natural_title, alternatives)]
    keys = dict.fromkeys(title_key_from_words(split_words(name)) for name in names)
    return list(filter(None, keys))


class TitleIndex:
    """Finds rows by title. Where several fit equally, the most popular comes first.

    Args:
        arrays: What `build` returned for the catalogue's titles.
        years: Each row's year, NaN where unknown. None takes the years from the titles.
        popularity: Each row's popularity.
    """

    def __init__(self, arrays: Arrays, years: np.ndarray | None, popularity: np.ndarray) -> None:
        self._popularity = popularity
        self._title_years = arrays["years"]
        self._years = self._title_years if years is None else years
        self._keys = unpack_words(arrays["keys"])
        self._rows_by_key = Postings(arrays, "key_")
        self._key_word_counts = arrays["sizes"]
        self._word_index = WordIndex(arrays)
        self._fuzzy_index = FuzzyIndex(self._keys, arrays)
        self._edits: PostingEdits[str] = PostingEdits()

    @staticmethod
    def build(titles: Iterable[str]) -> Arrays:
        """Return the index's arrays. A row has a key for its main title and for each alternative one.

        Keys are in alphabetical order, so those that share a prefix lie together.
        """
        ids: dict[str, int] = {}
        years = array("d")

        def read_title(title: str) -> Iterable[str]:
            """Record the title's year, and return its distinct keys."""
            years.append(split_year(title)[1] or np.nan)
            return _list_title_keys(title)

        key_ids, rows = assign_word_ids(map(read_title, titles), ids)
        keys = sorted(ids)
        position_by_id = np.argsort(np.fromiter(map(ids.__getitem__, keys), np.int64, len(keys)))
        return {
            "keys": pack_words(keys),
            "years": np.array(years),
            "sizes": np.array([key.count(" ") + 1 for key in keys], np.int32),
            **build_postings(position_by_id[key_ids], rows, len(keys), "key_"),
            **WordIndex.build(map(str.split, keys)),
            **FuzzyIndex.build(keys),
        }

    def revise(self, titles: Mapping[int, str], size: int) -> Self:
        """Return an index of `size` rows, in which these rows have these titles instead. "" is found by nothing."""
        revised = copy(self)
        revised._edits = self._edits.revise({row: _list_title_keys(title) for row, title in titles.items()})
        years = [split_year(title)[1] or np.nan for title in titles.values()]
        revised._title_years = copy_with_rows(self._title_years, np.array(list(titles)), years, size)
        return revised

    def with_ranking(self, years: np.ndarray | None, popularity: np.ndarray) -> Self:
        """Return the index with other years and popularities, which are as the constructor takes them."""
        revised = copy(self)
        revised._years = self._title_years if years is None else years
        revised._popularity = popularity
        return revised

    def find_exact(self, key: str) -> list[int]:
        """Return the rows that have exactly this title key."""
        index = bisect_left(self._keys, key)
        is_indexed = index < len(self._keys) and self._keys[index] == key
        return self._sort_by_popularity(self._edits.apply(self._rows_by_key[index] if is_indexed else NO_ROWS, [key]))

    def find_partial(self, key: str) -> list[int]:
        """Return the rows whose titles start with the key ("star wars"), or else short ones that hold it."""
        words = key.split()
        if STOP_WORDS.issuperset(words):
            return []
        edited_keys = [edited for edited in self._edits.rows_by_term if key in edited and f" {key} " in f" {edited} "]
        first = bisect_left(self._keys, key + " ")
        end = bisect_left(self._keys, key + "!")  # the character after the space
        longer_keys = [edited for edited in edited_keys if edited.startswith(key + " ")]
        rows = self._edits.apply(self._rows_by_key.rows_in_range(first, end), longer_keys)
        if len(rows):
            return self._sort_by_popularity(rows)
        max_word_count = _MAX_TITLE_WORDS_PER_QUERY_WORD * len(words)
        indices = self._word_index.find_rows_with_all(words)
        is_short = self._key_word_counts[indices] <= max_word_count
        postings = [
            self._rows_by_key[index] for index in indices[is_short].tolist() if f" {key} " in f" {self._keys[index]} "
        ]
        short_keys = [edited for edited in edited_keys if edited.count(" ") < max_word_count]
        return self._sort_by_popularity(self._edits.apply(np.concatenate([NO_ROWS, *postings]), short_keys))

    def find_fuzzy(self, key: str) -> list[int]:
        """Return the rows of the nearest title within one typo for each six letters, and three at most.

        A title with a different number is a different title, not a typo.
        """
        max_distance = min(len(key) // _LETTERS_PER_TYPO, _MAX_TYPOS)
        if not max_distance:
            return []
        indexed = self._fuzzy_index.find_within_distance(key, max_distance)
        distances = {self._keys[index]: distance for distance, index in indexed}
        edited = process.extract_iter(
            key, list(self._edits.rows_by_term), scorer=OSA.distance, score_cutoff=max_distance
        )
        distances |= {near_key: int(distance) for near_key, distance, _ in edited}
        matches = []
        for near_key, distance in distances.items():
            if rows := self.find_exact(near_key):
                matches.append((distance, rows, near_key))

        def nearest_then_most_popular(match: tuple[int, list[int], str]) -> tuple[int, float, int]:
            distance, rows, _ = match
            return distance, -self._popularity[rows[0]], rows[0]

        matches.sort(key=nearest_then_most_popular)
        for _, rows, matched_key in matches[:_MAX_FUZZY_MATCHES]:
            if _NUMBER.findall(matched_key) == _NUMBER.findall(key):
                return rows
        return []

    def filter_by_year(self, rows: Sequence[int], year: int | None) -> list[int]:
        """Return the rows from that year, or else those one year off: sources differ on release dates.

        A row of unknown year counts as one year off. If `year` is None, all rows are returned.
        """
        if year is None:
            return list(rows)
        same_year = []
        one_year_off = []
        for row, row_year in zip(rows, self._years[list(rows)].tolist(), strict=True):
            if not row_year or math.isnan(row_year) or abs(row_year - year) == 1:
                one_year_off.append(row)
            elif row_year == year:
                same_year.append(row)
        return same_year or one_year_off

    def find(self, text: str) -> list[int]:
        """Return the rows that a typed title may mean, the likeliest first.

        It tries exact, partial and fuzzy matching in turn. A last word such as 1948 may be the year.
        """
        name, year = split_year(text.strip())
        interpretations = [(name, year)]
        trailing_year = re.fullmatch(r"(.+?),? ((?:19|20)\d\d)", name)
        if year is None and trailing_year:
            interpretations.append((trailing_year[1], int(trailing_year[2])))
        for search in (self.find_exact, self.find_partial, self.find_fuzzy):
            for title, title_year in interpretations:
                rows = self.filter_by_year(search(title_key_from_text(title)), title_year)
                if rows:
                    return rows
        return []

    def _sort_by_popularity(self, rows: np.ndarray) -> list[int]:
        """Return the distinct rows, the most popular first and ties in row order."""
        if len(rows) > 1:
            rows = np.sort(rows)
            rows = rows[np.append(True, rows[1:] != rows[:-1])]
            rows = rows[np.argsort(-self._popularity[rows], kind="stable")]
        return rows.tolist()
