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

from ...core.cache import LazyValues
from ...core.progress import track_progress
from .. import index_store
from ..text.postings import WordIndex, pack_words, unpack_words
from ..text.titles import to_natural_title
from ..text.tokens import extract_affirmed_words, fold_text, split_words

T = TypeVar("T")
AttributeType = Literal["category", "categories", "number", "text"]
DTYPES: dict[AttributeType, pl.DataType] = {
    "category": pl.String(),
    "categories": pl.List(pl.String),
    "number": pl.Float64(),
    "text": pl.String(),
}
MAX_FACET_VALUES = 60
"""A column with no more values than this is a closed set, such as genres. Larger ones hold names, tags or paths."""
LARGE_CATALOG_SIZE = 50_000
"""With more items than this, a catalogue's indexes are all stored, and search by meaning is approximate."""
INDEX_RULES_VERSION = "1"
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

    def text_values(self, field: str) -> list[str]:
        """An attribute's values, as text."""
        cell = self.attributes.get(field, [])
        return cell if isinstance(cell, list) else [f"{cell:.10g}" if isinstance(cell, float) else str(cell)]


class Catalog:
    """`frame` has the columns `id` and `title`, and one for each attribute in `kinds`."""

    def __init__(self, frame: pl.DataFrame, kinds: Mapping[str, AttributeType]) -> None:
        self.frame = frame.select("id", "title", *kinds).rechunk()
        self.column_types: dict[str, AttributeType] = {"title": "text", **kinds}
        self.is_large = frame.height > LARGE_CATALOG_SIZE
        self.index_dir: Path | None = None
        """The folder of its stored indexes, once an engine has named one."""
        self._size, self._once = frame.height, LazyValues()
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
        title, *attributes = zip(self.column_types, cells, strict=True)
        return Item(item_id, title[1], {name: copy(cell) for name, cell in attributes if cell not in (None, [])})

    def columns_of_type(self, *kinds: AttributeType) -> list[str]:
        return [name for name, kind in self.column_types.items() if kind in kinds]

    def build_external_catalog(self, items: Sequence[Mapping[str, Any]]) -> "Catalog":
        """A catalogue of other items, each an id, a title and perhaps a description, with this one's columns."""
        kinds: dict[str, AttributeType] = {**self.column_types, "description": "text"}
        del kinds["title"]
        schema = {"id": pl.String(), "title": pl.String()} | {name: DTYPES[kind] for name, kind in kinds.items()}
        return Catalog(pl.DataFrame(items, schema=schema), kinds)

    @cached_property
    def fingerprint(self) -> str:
        return _digest(self.frame)

    def load_or_build_index(
        self, kind: str, columns: Iterable[str], build: Callable[[], index_store.Arrays]
    ) -> index_store.Arrays:
        """An index over these columns. A large catalogue's is built once, for as long as they stay the same."""
        if not (self.is_large and self.index_dir):
            return build()
        digests = [self._once(name, partial(_digest, self.frame.select(name))) for name in columns]
        recipe = {"columns": " ".join(digests), "items": str(self._size), "rules": INDEX_RULES_VERSION}
        return index_store.load_or_build(self.index_dir, kind, recipe, build, mapped=True)

    def track_indexing(self, steps: Iterable[T], what: str) -> Iterable[T]:
        """One step for each item, under a progress bar if they are many."""
        return track_progress(steps, f"Indexing {what}, once", self._size) if self.is_large else steps

    @cached_property
    def number_columns(self) -> dict[str, np.ndarray]:
        """Each number column, with NaN where it is empty."""
        return {name: self.frame[name].cast(pl.Float64).to_numpy() for name in self.columns_of_type("number")}

    @cached_property
    def date_columns(self) -> list[str]:
        """The text columns that hold days, as 2024-04-03."""
        texts = (self.frame[name] for name in self.columns_of_type("text")[1:])
        return [cells.name for cells in texts if cells.count() and cells.str.contains(r"^\d{4}-\d\d-\d\d$").all()]

    @cached_property
    def rows_by_value(self) -> dict[str, dict[str, np.ndarray]]:
        """For each category column, the rows that have each value; the commonest value first."""
        found = {}
        for name in self.columns_of_type("category", "categories"):
            pairs = self.frame.select(value=name).with_row_index("row")
            pairs = pairs.explode("value") if self.column_types[name] == "categories" else pairs
            groups = pairs.drop_nulls().group_by("value").agg(pl.col("row").unique().sort())
            groups = groups.sort(pl.col("row").list.len(), "value", descending=[True, False])
            rows = groups["row"].explode().drop_nulls().cast(pl.Int64).to_numpy()
            bounds = pairwise([0, *groups["row"].list.len().cum_sum()])
            found[name] = dict(zip(groups["value"], (rows[first:end] for first, end in bounds), strict=True))
        return found

    @cached_property
    def value_spellings(self) -> dict[str, dict[str, list[str]]]:
        """For each category column, the values that differ only in case or accents, under their folded form."""
        found: dict[str, dict[str, list[str]]] = {name: {} for name in self.rows_by_value}
        for name, values in self.rows_by_value.items():
            for value in values:
                found[name].setdefault(fold_text(value), []).append(value)
        return found

    @cached_property
    def people_columns(self) -> list[str]:
        """The columns that hold people's names."""
        roles = {form for role in _ROLES.split() for form in (role, role + "s")}
        return [name for name in self.rows_by_value if roles & set(split_words(name))]

    @cached_property
    def flag_columns(self) -> dict[str, tuple[list, list]]:
        """For each column of yes and no, or of 1 and 0, how it writes the one and the other."""
        found: dict[str, tuple[list, list]] = {}
        for name, values in self.rows_by_value.items():
            if set(self.value_spellings[name]) <= {*_YES, *_NO}:
                yes, no = ([value for value in values if fold_text(value) in side] for side in (_YES, _NO))
                found[name] = (yes or ["yes"], no or ["no"])
        ones = [
            name for name, cells in self.number_columns.items() if set(np.unique(cells[~np.isnan(cells)])) == {0, 1}
        ]
        return found | {name: ([1], [0]) for name in ones}

    @cached_property
    def _worded(self) -> list[str]:
        """The category columns that don't hold people, flags or codes."""
        others = [*self.people_columns, *self.flag_columns]
        return [name for name in self.rows_by_value if name not in others and not _CODES & set(split_words(name))]

    @cached_property
    def label_columns(self) -> list[str]:
        """Those of them whose values sort items into kinds. In a second title, nearly every item has its own."""
        most = {
            name: max(MAX_FACET_VALUES, 0.9 * self.frame[name].count()) for name in self.columns_of_type("category")
        }
        return [name for name in self._worded if len(self.rows_by_value[name]) <= most.get(name, np.inf)]

    @cached_property
    def facet_columns(self) -> list[str]:
        """The columns that hold a closed set of values."""
        closed = [name for name, values in self.rows_by_value.items() if len(values) <= MAX_FACET_VALUES]
        return [name for name in closed if name in self.label_columns or name in self.flag_columns]

    @cached_property
    def prose_columns(self) -> list[str]:
        """The text columns, besides the title, that hold sentences rather than codes or links."""
        worded = [name for name in self.columns_of_type("text")[1:] if not _CODES & set(split_words(name))]
        return [name for name in worded if self.frame[name].str.contains(" ").any()]

    def word_index(self, field: str) -> WordIndex:
        """The rows that hold each word in a text column."""

        def build() -> index_store.Arrays:
            cells = self.track_indexing(self.frame[field], f"the column {field}")
            return WordIndex.build(extract_affirmed_words(text or "") for text in cells)

        return self._once(("mentions", field), lambda: WordIndex(self.load_or_build_index("mentions", [field], build)))

    @cached_property
    def lowercase_words(self) -> set[str]:
        """Words that its prose writes in lower case, which makes them more than names."""

        def build() -> index_store.Arrays:
            prose = (text or "" for name in self.prose_columns for text in self.frame[name])
            return {"words": pack_words(sorted({word for text in prose for word in re.findall(r"\b[a-z]+\b", text)}))}

        return set(unpack_words(self.load_or_build_index("plain", self.prose_columns, build)["words"]))

    @cached_property
    def person_name_words(self) -> set[str]:
        """The words of its people's names, folded."""
        return {word for field in self.people_columns for name in self.value_spellings[field] for word in name.split()}

    @property
    def passage_columns(self) -> list[str]:
        """The columns that `passage` reads."""
        return ["title", *self._worded, *self.prose_columns, *self.flag_columns]

    def format_passage(self, item: Item, year: bool = False) -> str:
        """What search reads of an item. People and numbers are left to filters, which match them exactly."""
        cells = {
            name: ", ".join(item.text_values(name))
            for name in (*self._worded, *self.prose_columns)
            if name in item.attributes
        }
        parts = [
            cell
            for name, cell in cells.items()
            if name in self.label_columns + self.prose_columns or cell not in item.title
        ]
        parts += [
            name.replace("_", " ") for name, (yes, _) in self.flag_columns.items() if item.attributes.get(name) in yes
        ]
        dated = f" ({item.attributes['year']})" if year and "year" in item.attributes else ""
        return ". ".join([to_natural_title(item.title, year=False) + dated, *parts])


def _digest(frame: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    for part in frame.iter_slices(_SLICE):
        digest.update(part.write_ndjson().encode())
    return digest.hexdigest()[:16]
