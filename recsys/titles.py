"""Titles as people type them: "the matrix" is "Matrix, The (1999)"."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from .words import STOP_WORDS, words

ARTICLES = ("the", "a", "an")
_YEAR = re.compile(r"\s*\((\d{4})(?:[-\u2013]\d{0,4})?\)\s*$")
_MOVED_ARTICLE = re.compile(r"^(.+?), (The|A|An|Les|Le|La|L'|Il|El|Los|Las|Der|Die|Das|Un|Une)(?=$|:| \()", re.I)
_ASIDE = re.compile(r"\s+\((?:a\.k\.a\. )?([^()]*)\)")
_SPELLED = "one two three four five six seven eight nine ten eleven twelve thirteen".split()
_NUMERALS = {word: str(n) for n, word in enumerate(_SPELLED, 1)} | {
    word: str(n) for n, word in enumerate(["ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"], 2)
}


def split_year(title: str) -> tuple[str, int | None]:
    match = _YEAR.search(title)
    return (title[: match.start()], int(match[1])) if match else (title, None)


def natural_title(title: str, year: bool = True) -> str:
    """The title with its article back in front."""
    title = title if year else split_year(title)[0]
    return _MOVED_ARTICLE.sub(lambda m: m[2] + ("" if m[2].endswith("'") else " ") + m[1], title)


def main_title(title: str) -> str:
    """The natural title with no year and no other names in brackets."""
    return _ASIDE.sub("", natural_title(title, year=False))


def title_key(parts: Sequence[str]) -> str:
    """What two spellings of one title share: no leading article, no "and" or "part", and digits for numerals."""
    parts = re.sub(r"\b([^\W\d]) (?=[^\W\d]\b)", r"\1", " ".join(parts)).split()  # "E.T." is "ET"
    parts = parts[1:] if len(parts) > 1 and parts[0] in ARTICLES else parts
    return " ".join(_NUMERALS.get(part, part) for part in parts if part not in ("and", "part") or len(parts) == 1)


def typed_key(text: str) -> str:
    """The key of a title as it is typed or stored, with any year, aside or moved article."""
    return title_key(words(main_title(text)))


class TitleIndex:
    """Finds rows by title. Where several fit equally, the most popular comes first."""

    def __init__(self, titles: Sequence[str], years: np.ndarray | None, popularity: np.ndarray) -> None:
        self._popularity = popularity
        self._years = [split_year(title)[1] for title in titles] if years is None else years.tolist()
        self._whole: dict[str, list[int]] = defaultdict(list)
        self._keys_with: dict[str, set[str]] = defaultdict(set)
        for row in np.argsort(-popularity, kind="stable").tolist():
            names = [main_title(titles[row]), *map(natural_title, _ASIDE.findall(split_year(titles[row])[0]))]
            for key in dict.fromkeys(title_key(words(name)) for name in names):
                self._whole[key].append(row)
                for word in key.split():
                    self._keys_with[word].add(key)
        self._whole.pop("", None)
        self._keys = list(self._whole)

    def exact(self, key: str) -> list[int]:
        return self._whole.get(key, [])

    def partial(self, key: str) -> list[int]:
        """Titles that start with these words ("star wars") or, failing that, short ones that hold them."""
        parts = key.split()
        if not set(parts) - STOP_WORDS:
            return []
        keys = min((self._keys_with.get(part, set()) for part in parts), key=len)
        keys = {k for k in keys if k.startswith(f"{key} ")} or {
            k for k in keys if f" {key} " in f" {k} " and k.count(" ") < 4 * len(parts)
        }
        return sorted({row for k in keys for row in self._whole[k]}, key=lambda row: (-self._popularity[row], row))

    def misspelt(self, key: str) -> list[int]:
        """Titles within one slip of the keys for each six letters. A different number is a different title."""
        slips = min(len(key) // 6, 3)
        near = process.extract(key, self._keys, scorer=OSA.distance, score_cutoff=slips, limit=5) if slips else []
        near = [match for match in near if re.findall(r"\d+", match[0]) == re.findall(r"\d+", key)]
        near.sort(key=lambda match: (match[1], -self._popularity[self._whole[match[0]][0]]))
        return self._whole[near[0][0]] if near else []

    def of_year(self, rows: Sequence[int], year: int | None) -> list[int]:
        """Those of the rows from that year, or else from the next or last: sources differ on release dates."""
        if year is None:
            return list(rows)
        gaps = {row: abs(own - year) if (own := self._years[row]) and own == own else 1 for row in rows}
        return [row for row in rows if gaps[row] == 0] or [row for row in rows if gaps[row] == 1]

    def find(self, text: str) -> list[int]:
        """The rows that a typed title may mean, the likeliest first."""
        name, year = split_year(text.strip())
        readings = [(name, year)]
        if year is None and (bare := re.fullmatch(r"(.+?),? ((?:19|20)\d\d)", name)):
            readings.append((bare[1], int(bare[2])))
        for search in (self.exact, self.partial, self.misspelt):
            for title, of_year in readings:
                if rows := self.of_year(search(typed_key(title)), of_year):
                    return rows
        return []
