"""Titles as people type them: "the matrix" is "Matrix, The (1999)"."""

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np

from ..index_store import Arrays
from .fuzzy import FuzzyIndex
from .postings import Postings, WordIndex, assign_word_ids, build_postings, pack_words, unpack_words
from .tokens import STOP_WORDS, split_words

ARTICLES = ("the", "a", "an")
_YEAR = re.compile(r"\s*\((\d{4})(?:[-\u2013]\d{0,4})?\)\s*$")
_MOVED_ARTICLE = re.compile(r"^(.+?), (The|A|An|Les|Le|La|L'|Il|El|Los|Las|Der|Die|Das|Un|Une)(?=$|:| \()", re.I)
_ASIDE = re.compile(r"\s+\((?:a\.k\.a\. )?([^()]*)\)")
_NUMBER = re.compile(r"\d+")
_SPELLED = "one two three four five six seven eight nine ten eleven twelve thirteen".split()
_NUMERALS = {word: str(n) for n, word in enumerate(_SPELLED, 1)} | {
    word: str(n) for n, word in enumerate(["ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"], 2)
}


def split_year(title: str) -> tuple[str, int | None]:
    match = _YEAR.search(title)
    return (title[: match.start()], int(match[1])) if match else (title, None)


def to_natural_title(title: str, year: bool = True) -> str:
    """The title with its article back in front."""
    title = title if year else split_year(title)[0]
    return _MOVED_ARTICLE.sub(lambda m: m[2] + ("" if m[2].endswith("'") else " ") + m[1], title)


def to_main_title(title: str) -> str:
    """The natural title with no year and no other names in brackets."""
    return _ASIDE.sub("", to_natural_title(title, year=False))


def title_key_from_words(parts: Sequence[str]) -> str:
    """What two spellings of one title share: no leading article, no "and" or "part", and digits for numerals."""
    parts = re.sub(r"\b([^\W\d]) (?=[^\W\d]\b)", r"\1", " ".join(parts)).split()  # "E.T." is "ET"
    parts = parts[1:] if len(parts) > 1 and parts[0] in ARTICLES else parts
    return " ".join(_NUMERALS.get(part, part) for part in parts if part not in ("and", "part") or len(parts) == 1)


def title_key_from_text(text: str) -> str:
    """The key of a title as it is typed or stored, with any year, aside or moved article."""
    return title_key_from_words(split_words(to_main_title(text)))


class TitleIndex:
    """Finds rows by title. Where several fit equally, the most popular comes first."""

    def __init__(self, arrays: Arrays, years: np.ndarray | None, popularity: np.ndarray) -> None:
        self._popularity, self._years = popularity, arrays["years"] if years is None else years
        self._keys, self._rows, self._sizes = unpack_words(arrays["keys"]), Postings(arrays, "key_"), arrays["sizes"]
        self._keys_with, self._spellings = WordIndex(arrays), FuzzyIndex(self._keys, arrays)

    @staticmethod
    def build(titles: Iterable[str]) -> Arrays:
        """Keys are in alphabetical order, so those that start alike lie together."""
        ids: dict[str, int] = {}
        years = array("d")

        def keys_of(title: str) -> Iterable[str]:
            name, year = split_year(title)
            years.append(year or np.nan)
            names = [to_main_title(title), *map(to_natural_title, _ASIDE.findall(name))]
            return filter(None, dict.fromkeys(title_key_from_words(split_words(name)) for name in names))

        found, rows = assign_word_ids(map(keys_of, titles), ids)
        keys = sorted(ids)
        places = np.argsort(np.fromiter(map(ids.__getitem__, keys), np.int64, len(keys)))
        return {
            "keys": pack_words(keys),
            "years": np.array(years),
            "sizes": np.array([key.count(" ") + 1 for key in keys], np.int32),
            **build_postings(places[found], rows, len(keys), "key_"),
            **WordIndex.build(map(str.split, keys)),
            **FuzzyIndex.build(keys),
        }

    def find_exact(self, key: str) -> list[int]:
        at = bisect_left(self._keys, key)
        return self._by_popularity(self._rows[at]) if self._keys[at : at + 1] == [key] else []

    def find_partial(self, key: str) -> list[int]:
        """Titles that start with these words ("star wars") or, failing that, short ones that hold them."""
        parts = key.split()
        if not set(parts) - STOP_WORDS:
            return []
        first, end = (bisect_left(self._keys, key + after) for after in " !")
        if first < end:
            return self._by_popularity(self._rows.rows_in_range(first, end))
        places = self._keys_with.find_rows_with_all(parts)
        short = places[self._sizes[places] <= 4 * len(parts)].tolist()
        holding = [self._rows[at] for at in short if f" {key} " in f" {self._keys[at]} "]
        return self._by_popularity(np.concatenate(holding)) if holding else []

    def find_fuzzy(self, key: str) -> list[int]:
        """Titles within one slip of the keys for each six letters. A different number is a different title."""
        slips = min(len(key) // 6, 3)
        near = [
            (distance, self._by_popularity(self._rows[at]), self._keys[at])
            for distance, at in (self._spellings.find_within_distance(key, slips) if slips else ())
        ]
        near.sort(key=lambda match: (match[0], -self._popularity[match[1][0]], match[1][0]))
        return next((rows for _, rows, other in near[:5] if _NUMBER.findall(other) == _NUMBER.findall(key)), [])

    def filter_by_year(self, rows: Sequence[int], year: int | None) -> list[int]:
        """Those of the rows from that year, or else from the next or last: sources differ on release dates."""
        if year is None:
            return list(rows)
        years = self._years[list(rows)].tolist()
        gaps = {row: abs(own - year) if own and own == own else 1 for row, own in zip(rows, years, strict=True)}
        return [row for row in rows if gaps[row] == 0] or [row for row in rows if gaps[row] == 1]

    def find(self, text: str) -> list[int]:
        """The rows that a typed title may mean, the likeliest first."""
        name, year = split_year(text.strip())
        readings = [(name, year)]
        if year is None and (bare := re.fullmatch(r"(.+?),? ((?:19|20)\d\d)", name)):
            readings.append((bare[1], int(bare[2])))
        for search in (self.find_exact, self.find_partial, self.find_fuzzy):
            for title, of_year in readings:
                if rows := self.filter_by_year(search(title_key_from_text(title)), of_year):
                    return rows
        return []

    def _by_popularity(self, rows: np.ndarray) -> list[int]:
        if len(rows) > 1:
            rows = np.sort(rows)
            rows = rows[np.append(True, rows[1:] != rows[:-1])]
            rows = rows[np.argsort(-self._popularity[rows], kind="stable")]
        return rows.tolist()
