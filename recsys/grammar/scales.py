"""The columns whose values have an order: age ratings such as PG-13, and sizes such as XL or 10."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..catalog.catalog import Catalog
from ..text.tokens import fold_text, split_words
from .lexicon import WordKey, load_toml, to_word_key
from .phrases import Tokens

_TABLES = load_toml("scales.toml")
_MIN_GRADED_SHARE = 0.6
_MAX_VALUES = 200
MAX_RATED_AGE = 21
_AGE_IN_NAME = re.compile(r"(?:pegi|fsk|usk|bbfc)?(?:ab)?(\d\d?)(?:jahren?)?")
_NUMBERED_SIZE = re.compile(r"(?:(?:uk|us|eu|size|w) ?)?(\d{1,3}(?:[.,]5)?)(?: ?(?:uk|us|eu|w))?")


def _split_entries(entries: str) -> list[str]:
    return [entry.strip() for entry in entries.split(",")]


def to_grade_key(name: str) -> str:
    """Return what the spellings of a grade share: "pg13" for "PG-13" and "pg 13", "ma15" for "MA 15+"."""
    key = "".join(re.findall(r"[^\W_]+|\+", fold_text(name)))
    return key if key == "r+" else key.removesuffix("+")


RATING_WORDS = frozenset(_split_entries(_TABLES["rating_words"]))
BOARD_WORDS = frozenset(_split_entries(_TABLES["board_words"]))
SIZE_WORDS = frozenset(_split_entries(_TABLES["size_words"]))
_UNRATED = frozenset(map(to_grade_key, _split_entries(_TABLES["unrated"])))
_BOARDS = [{to_grade_key(name): age for name, age in board.items()} for board in _TABLES["boards"].values()]
_SIZE_NAMES = [_split_entries(names) for names in _TABLES["sizes"]]
_SIZE_RANKS = {to_grade_key(name): rank for rank, names in enumerate(_SIZE_NAMES) for name in names}


@dataclass(frozen=True)
class Scale:
    """The order of one column's values."""

    kind: Literal["age", "letter size", "numbered size"]
    field: str
    ranks: dict[str | int, list[float]]
    """The places of each value that has any, as ages for age ratings. "S/M" has two."""
    named_ranks: dict[str, float]
    """The place of each grade that a request may name, by `to_grade_key`, whether or not an item has it."""

    def find_rank(self, key: str) -> float | None:
        """Return the place of a grade, given its key or its number, or None if it is none of this scale."""
        if self.kind == "numbered size":
            match = _NUMBERED_SIZE.fullmatch(key)
            return float(match[1].replace(",", ".")) if match else None
        if self.kind == "age":
            return _find_age(key, self.named_ranks)
        return self.named_ranks.get(key)

    def select(self, low: float, high: float) -> list:
        """Return the column's values with a place from `low` to `high` inclusive, in order."""
        values = [value for value, ranks in self.ranks.items() if any(low <= rank <= high for rank in ranks)]
        return sorted(values, key=self.ranks.__getitem__)


def find_scales(catalog: Catalog) -> list[Scale]:
    """Return the catalogue's scales, which are told by their columns' values as well as by their names."""
    scales: list[Scale | None] = []
    for field, rows_by_value in catalog.rows_by_value.items():
        if len(rows_by_value) <= _MAX_VALUES and field not in catalog.flag_columns:
            counts = {value: len(rows) for value, rows in rows_by_value.items()}
            scales += [
                _find_age_scale(field, counts),
                _find_letter_sizes(field, counts),
                _find_numbered_sizes(field, counts),
            ]
    for field, cells in catalog.number_columns.items():
        words = set(split_words(field))
        if words & BOARD_WORDS or ("age" in words and words & {"rating", "required", "limit"}):
            ages = np.unique(cells[~np.isnan(cells)])
            if len(ages) and ages.max() <= MAX_RATED_AGE and not (ages % 1).any():
                scales.append(Scale("age", field, {int(age): [float(age)] for age in ages}, {}))
    return list(filter(None, scales))


def list_size_aliases(scale: Scale) -> Iterator[tuple[WordKey, list]]:
    """Yield each way to type a letter size, with the column's values that it stands for."""
    if scale.kind != "letter size":
        return
    for rank, names in enumerate(_SIZE_NAMES):
        for name in names:
            for key in {to_word_key(name), tuple(Tokens(name).singulars)}:
                yield key, scale.select(rank, rank)


def to_certificate_key(value: str) -> str:
    """Return the key of a cell's age rating, without any gloss: "r" for "Rated R" and "R - 17+ (violence)"."""
    name = re.split(r" - |\(|:", value)[0]
    return to_grade_key(re.sub(r"(?i)^(?:rated|esrb|mpaa) ", "", name))


def _find_age(key: str, named_ages: dict[str, float]) -> float | None:
    if key in named_ages:
        return named_ages[key]
    match = _AGE_IN_NAME.fullmatch(key)
    return float(match[1]) if match and int(match[1]) <= MAX_RATED_AGE else None


def _is_unmistakable(key: str) -> bool:
    return key.startswith(("pg", "tv", "nc17", "pegi", "fsk", "usk", "cero", "e10", "ma15"))


def _find_age_scale(field: str, counts: dict[str, int]) -> Scale | None:
    """Return the scale of a column of age ratings. Grades A to E in a column `rating` are none."""
    keys = {value: to_certificate_key(value) for value in counts}
    named_ages: dict[str, float] = {}
    for board in sorted(_BOARDS, key=lambda board: -len(board.keys() & keys.values())):
        is_used = not board.keys().isdisjoint(keys.values())
        # Another board's "PG-13" can be placed by its age, but its "A" or "M" could be anything.
        named_ages = {key: age for key, age in board.items() if is_used or _is_unmistakable(key)} | named_ages
    ages = {value: age for value, key in keys.items() if (age := _find_age(key, named_ages)) is not None}
    graded_count = sum(count for value, count in counts.items() if value in ages or keys[value] in _UNRATED)
    if not ages or graded_count < _MIN_GRADED_SHARE * sum(counts.values()):
        return None
    words = set(split_words(field))
    is_unmistakable = any(_is_unmistakable(keys[value]) for value in ages)
    has_other_letters = any(len(key) == 1 and key.isalpha() and key not in named_ages for key in keys.values())
    is_named = bool(words & RATING_WORDS or "age" in words) and not has_other_letters
    if not (is_unmistakable or is_named):
        return None
    return Scale("age", field, {value: [age] for value, age in ages.items()}, named_ages)


def _find_letter_sizes(field: str, counts: dict[str, int]) -> Scale | None:
    """Return the scale of S, M and L. A column such as `option1_value` needs three of them, and little else."""
    ranks: dict[str | int, list[float]] = {}
    for value in counts:
        name = value.partition(" (")[0]  # "M (10-12)"
        parts = [name] if to_grade_key(name) in _SIZE_RANKS else re.split(r"[-/]", name)
        keys = [to_grade_key(part) for part in parts]
        if all(key in _SIZE_RANKS for key in keys):
            ranks[value] = [_SIZE_RANKS[key] for key in keys]
    is_mostly_sizes = len(ranks) >= max(3, _MIN_GRADED_SHARE * len(counts))
    if ranks and (SIZE_WORDS.intersection(split_words(field)) or is_mostly_sizes):
        return Scale("letter size", field, ranks, dict(_SIZE_RANKS))
    return None


def _find_numbered_sizes(field: str, counts: dict[str, int]) -> Scale | None:
    """Return the scale of sizes such as 8, 10 or UK 12 in a column of categories."""
    if SIZE_WORDS.isdisjoint(split_words(field)):
        return None
    ranks: dict[str | int, list[float]] = {}
    for value in counts:
        if match := _NUMBERED_SIZE.fullmatch(fold_text(value)):
            ranks[value] = [float(match[1].replace(",", "."))]
    return Scale("numbered size", field, ranks, {}) if ranks else None
