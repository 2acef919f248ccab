"""A catalogue: items with typed attributes, and the one mapping between ids and row numbers."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl

from ...core.cache import Once
from ...core.progress import progress
from .. import index_store
from ..text.postings import WordIndex, packed, unpacked
from ..text.titles import natural_title
from ..text.tokens import affirmed, fold, words

T = TypeVar("T")
Kind = Literal["category", "categories", "number", "text"]
DTYPES: dict[Kind, pl.DataType] = {
    "category": pl.String(),
    "categories": pl.List(pl.String),
    "number": pl.Float64(),
    "text": pl.String(),
}
FEW_VALUES = 60
"""A column with no more values than this is a closed set, such as genres. Larger ones hold names, tags or paths."""
LARGE = 50_000
"""With more items than this, a catalogue's indexes are all stored, and search by meaning is approximate."""
RULES = "1"
"""Changes when passages, words or stems are made in another way, so that those indexes are built again."""
_SLICE = 50_000
_YES, _NO = ("yes", "true", "y", "ja", "oui", "si"), ("no", "false", "n", "nein", "non")
_CODES = {"id", "code", "sku", "isbn", "url", "link"}
_ROLES = "director cast actor star author writer creator artist performer composer narrator illustrator producer"
_ROLES += " designer editor translator"


@dataclass(frozen=True)
class Item:
    id: str
    title: str
    attributes: dict[str, Any]

    def cell(self, field: str) -> list[str]:
        """An attribute's values, as text."""
        cell = self.attributes.get(field, [])
        return cell if isinstance(cell, list) else [f"{cell:.10g}" if isinstance(cell, float) else str(cell)]


class Catalog:
    """`frame` has the columns `id` and `title`, and one for each attribute in `kinds`."""

    def __init__(self, frame: pl.DataFrame, kinds: Mapping[str, Kind]) -> None:
        self.frame = frame.select("id", "title", *kinds).rechunk()
        self.kinds: dict[str, Kind] = {"title": "text", **kinds}
        self.is_large = frame.height > LARGE
        self.indexes: Path | None = None
        """The folder of its stored indexes, once an engine has named one."""
        self._size, self._once = frame.height, Once()
        self._cells = lru_cache(maxsize=4096)(self.frame.row)  # Polars lets go of the GIL, which is dear among threads

    def __len__(self) -> int:
        return self._size

    @cached_property
    def ids(self) -> list[str]:
        return self.frame["id"].to_list()

    @cached_property
    def titles(self) -> list[str]:
        return self.frame["title"].to_list()

    @cached_property
    def rows(self) -> dict[str, int]:
        return {item_id: row for row, item_id in enumerate(self.ids)}

    def item(self, row: int) -> Item:
        item_id, *cells = self._cells(int(row))
        title, *attributes = zip(self.kinds, cells, strict=True)
        return Item(item_id, title[1], {name: copy(cell) for name, cell in attributes if cell not in (None, [])})

    def fields(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def alongside(self, items: Sequence[Mapping[str, Any]]) -> "Catalog":
        """A catalogue of other items, each an id, a title and perhaps a description, with this one's columns."""
        kinds: dict[str, Kind] = {**self.kinds, "description": "text"}
        del kinds["title"]
        schema = {"id": pl.String(), "title": pl.String()} | {name: DTYPES[kind] for name, kind in kinds.items()}
        return Catalog(pl.DataFrame(items, schema=schema), kinds)

    @cached_property
    def fingerprint(self) -> str:
        return _digest(self.frame)

    def kept(self, kind: str, columns: Iterable[str], build: Callable[[], index_store.Arrays]) -> index_store.Arrays:
        """An index over these columns. A large catalogue's is built once, for as long as they stay the same."""
        if not (self.is_large and self.indexes):
            return build()
        digests = [self._once(name, partial(_digest, self.frame.select(name))) for name in columns]
        recipe = {"columns": " ".join(digests), "items": str(self._size), "rules": RULES}
        return index_store.kept(self.indexes, kind, recipe, build, mapped=True)

    def shown(self, steps: Iterable[T], what: str) -> Iterable[T]:
        """One step for each item, under a progress bar if they are many."""
        return progress(steps, f"Indexing {what}, once", self._size) if self.is_large else steps

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        """Each number column, with NaN where it is empty."""
        return {name: self.frame[name].cast(pl.Float64).to_numpy() for name in self.fields("number")}

    @cached_property
    def dates(self) -> list[str]:
        """The text columns that hold days, as 2024-04-03."""
        texts = (self.frame[name] for name in self.fields("text")[1:])
        return [cells.name for cells in texts if cells.count() and cells.str.contains(r"^\d{4}-\d\d-\d\d$").all()]

    @cached_property
    def values(self) -> dict[str, dict[str, np.ndarray]]:
        """For each category column, the rows that have each value; the commonest value first."""
        found = {}
        for name in self.fields("category", "categories"):
            pairs = self.frame.select(value=name).with_row_index("row")
            pairs = pairs.explode("value") if self.kinds[name] == "categories" else pairs
            groups = pairs.drop_nulls().group_by("value").agg(pl.col("row").unique().sort())
            groups = groups.sort(pl.col("row").list.len(), "value", descending=[True, False])
            rows = groups["row"].explode().drop_nulls().cast(pl.Int64).to_numpy()
            bounds = pairwise([0, *groups["row"].list.len().cum_sum()])
            found[name] = dict(zip(groups["value"], (rows[first:end] for first, end in bounds), strict=True))
        return found

    @cached_property
    def spellings(self) -> dict[str, dict[str, list[str]]]:
        """For each category column, the values that differ only in case or accents, under their folded form."""
        found: dict[str, dict[str, list[str]]] = {name: {} for name in self.values}
        for name, values in self.values.items():
            for value in values:
                found[name].setdefault(fold(value), []).append(value)
        return found

    @cached_property
    def people(self) -> list[str]:
        """The columns that hold people's names."""
        roles = {form for role in _ROLES.split() for form in (role, role + "s")}
        return [name for name in self.values if roles & set(words(name))]

    @cached_property
    def flags(self) -> dict[str, tuple[list, list]]:
        """For each column of yes and no, or of 1 and 0, how it writes the one and the other."""
        found: dict[str, tuple[list, list]] = {}
        for name, values in self.values.items():
            if set(self.spellings[name]) <= {*_YES, *_NO}:
                yes, no = ([value for value in values if fold(value) in side] for side in (_YES, _NO))
                found[name] = (yes or ["yes"], no or ["no"])
        ones = [name for name, cells in self.numbers.items() if set(np.unique(cells[~np.isnan(cells)])) == {0, 1}]
        return found | {name: ([1], [0]) for name in ones}

    @cached_property
    def _worded(self) -> list[str]:
        """The category columns that don't hold people, flags or codes."""
        others = [*self.people, *self.flags]
        return [name for name in self.values if name not in others and not _CODES & set(words(name))]

    @cached_property
    def labels(self) -> list[str]:
        """Those of them whose values sort items into kinds. In a second title, nearly every item has its own."""
        most = {name: max(FEW_VALUES, 0.9 * self.frame[name].count()) for name in self.fields("category")}
        return [name for name in self._worded if len(self.values[name]) <= most.get(name, np.inf)]

    @cached_property
    def facets(self) -> list[str]:
        """The columns that hold a closed set of values."""
        closed = [name for name, values in self.values.items() if len(values) <= FEW_VALUES]
        return [name for name in closed if name in self.labels or name in self.flags]

    @cached_property
    def prose(self) -> list[str]:
        """The text columns, besides the title, that hold sentences rather than codes or links."""
        worded = [name for name in self.fields("text")[1:] if not _CODES & set(words(name))]
        return [name for name in worded if self.frame[name].str.contains(" ").any()]

    def mentions(self, field: str) -> WordIndex:
        """The rows that hold each word in a text column."""

        def build() -> index_store.Arrays:
            cells = self.shown(self.frame[field], f"the column {field}")
            return WordIndex.build(affirmed(text or "") for text in cells)

        return self._once(("mentions", field), lambda: WordIndex(self.kept("mentions", [field], build)))

    @cached_property
    def plain_words(self) -> set[str]:
        """Words that its prose writes in lower case, which makes them more than names."""

        def build() -> index_store.Arrays:
            prose = (text or "" for name in self.prose for text in self.frame[name])
            return {"words": packed(sorted({word for text in prose for word in re.findall(r"\b[a-z]+\b", text)}))}

        return set(unpacked(self.kept("plain", self.prose, build)["words"]))

    @cached_property
    def name_words(self) -> set[str]:
        """The words of its people's names, folded."""
        return {word for field in self.people for name in self.spellings[field] for word in name.split()}

    @property
    def in_passages(self) -> list[str]:
        """The columns that `passage` reads."""
        return ["title", *self._worded, *self.prose, *self.flags]

    def passage(self, item: Item, year: bool = False) -> str:
        """What search reads of an item. People and numbers are left to filters, which match them exactly."""
        cells = {name: ", ".join(item.cell(name)) for name in (*self._worded, *self.prose) if name in item.attributes}
        parts = [cell for name, cell in cells.items() if name in self.labels + self.prose or cell not in item.title]
        parts += [name.replace("_", " ") for name, (yes, _) in self.flags.items() if item.attributes.get(name) in yes]
        dated = f" ({item.attributes['year']})" if year and "year" in item.attributes else ""
        return ". ".join([natural_title(item.title, year=False) + dated, *parts])


def _digest(frame: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    for part in frame.iter_slices(_SLICE):
        digest.update(part.write_ndjson().encode())
    return digest.hexdigest()[:16]
