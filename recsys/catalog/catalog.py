"""A catalogue: items with typed attributes, and the one mapping between ids and row numbers."""

import hashlib
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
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
from .edit_log import RowState
from .variants import Variants

T = TypeVar("T")
AttributeType = Literal["category", "categories", "number", "text"]
DTYPES: dict[AttributeType, pl.DataType] = {
    "category": pl.String(),
    "categories": pl.List(pl.String),
    "number": pl.Float64(),
    "text": pl.String(),
}
MAX_FACET_VALUES = 60
"""A column with no more values than this is a closed set, such as genres.
Larger ones hold names, tags or paths."""
LARGE_CATALOG_SIZE = 50_000
"""With more items than this, all indexes are stored, and dense retrieval is approximate."""
INDEX_RULES_VERSION = "2"
"""Change it when passages, words or stems are made in another way, so that indexes are rebuilt."""
_HASH_BLOCK_SIZE = 50_000
_MAX_DISTINCT_LABEL_SHARE = 0.9
_YES_WORDS = ("yes", "true", "y", "ja", "oui", "si")
_NO_WORDS = ("no", "false", "n", "nein", "non")
_CODE_WORDS = {"id", "code", "sku", "isbn", "url", "link"}
_PERSON_ROLES = (
    "director cast actor star author writer creator artist performer composer narrator "
    "illustrator producer designer editor translator"
).split()


@dataclass(frozen=True)
class Item:
    """One item of a catalogue. `attributes` holds its non-empty cells, by column name."""

    id: str
    title: str
    attributes: dict[str, Any]

    def text_values(self, field: str) -> list[str]:
        """Return an attribute's values as text, or an empty list if the item lacks it."""
        cell = self.attributes.get(field, [])
        if isinstance(cell, list):
            return cell
        if isinstance(cell, float):
            return [f"{cell:.10g}"]
        return [str(cell)]


class Catalog:
    """A table of items, each addressed by its row number.

    Args:
        frame: The columns `id` and `title`, and one for each attribute.
        attribute_types: Each attribute's type, by column name. Other columns are dropped.
        variants: The cells in which the variants of an item differ. The frame has their summary.
        aliases: Each other name of an item, such as a variant's SKU, as `alias` beside the item's `id`.
        hidden_rows: The items that are never recommended, though a history may hold them.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        attribute_types: Mapping[str, AttributeType],
        variants: Variants | None = None,
        aliases: pl.DataFrame | None = None,
        hidden_rows: Sequence[int] = (),
    ) -> None:
        self.variants = variants
        self.aliases = aliases
        self.hidden_rows = np.array(hidden_rows, dtype=int)
        self.frame = frame.select("id", "title", *attribute_types).rechunk()
        self.column_types: dict[str, AttributeType] = {"title": "text", **attribute_types}
        self.is_large = frame.height > LARGE_CATALOG_SIZE
        self.index_dir: Path | None = None
        """The folder of its stored indexes, once an engine has named one."""
        self._size = frame.height
        self._lazy = LazyValues()
        # Polars releases the GIL to read a row, which is costly when many threads run.
        self._read_row = lru_cache(maxsize=4096)(self.frame.row)

    def __len__(self) -> int:
        return self._size

    @property
    def base(self) -> "Catalog":
        """The catalogue as it is stored, without live edits. Costly values are cached on it."""
        return self

    def derive(
        self, name: Hashable, columns: Collection[str], load: Callable[[], T], revise: Callable[[T, np.ndarray], T]
    ) -> T:
        """Return a value that is computed from the items, such as an index, and that keeps up with live edits.

        Args:
            name: Tells the value from all others of this catalogue.
            columns: The columns that it reads.
            load: Returns the value for `base`. It must cache that itself.
            revise: Given the value for an earlier version, and the sorted rows that have since been added or have
                changed in `columns`, returns the value for this one. It must not alter the earlier value.
        """
        return load()

    def column(self, name: str) -> pl.Series:
        """Return a column's cells."""
        return self.frame[name]

    def take(self, rows: np.ndarray) -> pl.DataFrame:
        """Return the cells of some rows."""
        return self.frame[rows]

    @property
    def removed_rows(self) -> frozenset[int]:
        """The rows of the items that live edits have removed."""
        return frozenset()

    def read_state(self, row: int) -> RowState:
        """Return all that the catalogue holds of a row."""
        cells = dict(zip(("id", *self.column_types), self._read_cells(row), strict=True))
        return RowState(cells, is_hidden=row in self._lazy("#hidden", lambda: set(self.hidden_rows.tolist())))

    def _read_cells(self, row: int) -> Sequence[Any]:
        return self._read_row(row)

    def drop_columns(self, names: Collection[str]) -> "Catalog":
        """Return a catalogue with the same rows and without these attributes, or this one if it has none of them."""
        types = {name: kind for name, kind in self.column_types.items() if name not in (*names, "title")}
        if len(types) == len(self.column_types) - 1:
            return self
        variants = None
        if self.variants and set(self.variants.columns) & set(types):
            yes_values = {name: values for name, values in self.variants.yes_values.items() if name in types}
            variants = Variants(self.variants.frame.drop(set(names) - {"id"}, strict=False), yes_values)
        return Catalog(self.frame, types, variants, self.aliases, self.hidden_rows.tolist())

    @cached_property
    def ids(self) -> list[str]:
        """The id of each row."""
        return self.frame["id"].to_list()

    @cached_property
    def titles(self) -> list[str]:
        """The title of each row."""
        return self.frame["title"].to_list()

    @cached_property
    def rows(self) -> Mapping[str, int]:
        """The row of each id."""
        return {item_id: row for row, item_id in enumerate(self.ids)}

    @cached_property
    def alias_rows(self) -> Mapping[str, int]:
        """The row of each alias, such as a variant's SKU."""
        if self.aliases is None:
            return {}
        return {alias: self.rows[item_id] for alias, item_id in self.aliases.iter_rows() if item_id in self.rows}

    def find_row(self, name: str) -> int | None:
        """Return the row of the item that has this id or alias, or None if there is none."""
        return self.rows.get(name, self.alias_rows.get(name))

    def resolve_aliases(self, ids: pl.Series) -> pl.Series:
        """Return the ids, with the item's id in the place of each alias."""
        if self.aliases is None:
            return ids
        return ids.replace(self.aliases["alias"], self.aliases["id"])

    @cached_property
    def variant_catalog(self) -> "Catalog":
        """The variants as a catalogue of their own, for matching. Only a catalogue with variants has it."""
        assert self.variants
        frame = self.variants.frame.with_columns(title=pl.lit(""))
        types = {name: self.column_types[name] for name in self.variants.columns}
        for name in types:
            if types[name] == "categories" and frame[name].dtype == pl.String:
                types[name] = "category"
        return Catalog(frame, types)

    @cached_property
    def variant_owners(self) -> np.ndarray:
        """For each row of `variant_catalog`, the row of its item."""
        ids = self.variant_catalog.frame["id"]
        return ids.replace_strict(self.frame["id"], np.arange(len(self))).to_numpy()

    def item(self, row: int) -> Item:
        """Return the item in a row. Its attributes are copies, which the caller may change."""
        item_id, *cells = self._read_cells(int(row))
        (_, title), *named_cells = zip(self.column_types, cells, strict=True)
        attributes = {name: copy(cell) for name, cell in named_cells if cell not in (None, [])}
        return Item(item_id, title, attributes)

    def columns_of_type(self, *types: AttributeType) -> list[str]:
        """Return the columns that have one of these types. The title is the first text column."""
        return [name for name, column_type in self.column_types.items() if column_type in types]

    def build_external_catalog(self, items: Sequence[Mapping[str, Any]]) -> "Catalog":
        """Build a catalogue of other items, with this one's columns and a `description`.

        Each item has an id, a title and perhaps a description.
        """
        attribute_types: dict[str, AttributeType] = {**self.column_types, "description": "text"}
        del attribute_types["title"]
        dtypes = {name: DTYPES[column_type] for name, column_type in attribute_types.items()}
        schema = {"id": pl.String(), "title": pl.String()} | dtypes
        return Catalog(pl.DataFrame(items, schema=schema), attribute_types)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of every cell, and of which items are hidden."""
        digest = hash_frame(self.frame)
        if self.variants:
            digest += hash_frame(self.variants.frame)
        if len(self.hidden_rows):
            digest += hash_frame(pl.DataFrame({"hidden": self.hidden_rows}))
        return digest

    def load_or_build_index(
        self, name: str, columns: Iterable[str], build: Callable[[], index_store.Arrays]
    ) -> index_store.Arrays:
        """Return the arrays of an index. Only a large catalogue stores them; a small one builds them.

        Args:
            name: The type of index, which starts its file's name.
            columns: The columns that it reads. A stored index serves until one of them changes.
            build: Computes the arrays.
        """
        if not (self.is_large and self.index_dir):
            return build()
        digests = []
        for column in columns:
            digests.append(self._lazy(column, partial(hash_frame, self.frame.select(column))))
        recipe = {
            "columns": " ".join(digests),
            "items": str(self._size),
            "rules": INDEX_RULES_VERSION,
        }
        return index_store.load_or_build(self.index_dir, name, recipe, build, mapped=True)

    def track_indexing(self, steps: Iterable[T], subject: str) -> Iterable[T]:
        """Wrap `steps`, one for each item, in a progress bar if the catalogue is large."""
        if not self.is_large:
            return steps
        return track_progress(steps, f"Indexing {subject}, once", self._size)

    @cached_property
    def number_columns(self) -> dict[str, np.ndarray]:
        """The values of each number column, by row, with NaN for an empty cell."""
        names = self.columns_of_type("number")
        return {name: self.frame[name].cast(pl.Float64).to_numpy() for name in names}

    @cached_property
    def date_columns(self) -> list[str]:
        """The text columns that hold dates, written as 2024-04-03."""
        names = []
        for name in self.columns_of_type("text")[1:]:
            cells = self.frame[name]
            if cells.count() and cells.str.contains(r"^\d{4}-\d\d-\d\d$").all():
                names.append(name)
        return names

    @cached_property
    def rows_by_value(self) -> dict[str, dict[str, np.ndarray]]:
        """For each category column, the sorted rows that have each value, commonest value first."""
        by_column = {}
        for name in self.columns_of_type("category", "categories"):
            pairs = self.frame.select(value=name).with_row_index("row")
            if self.column_types[name] == "categories":
                pairs = pairs.explode("value")
            groups = pairs.drop_nulls().group_by("value").agg(pl.col("row").unique().sort())
            groups = groups.sort(pl.col("row").list.len(), "value", descending=[True, False])
            rows = groups["row"].explode().drop_nulls().cast(pl.Int64).to_numpy()
            bounds = pairwise([0, *groups["row"].list.len().cum_sum()])
            row_groups = (rows[start:end] for start, end in bounds)
            by_column[name] = dict(zip(groups["value"], row_groups, strict=True))
        return by_column

    @cached_property
    def value_spellings(self) -> dict[str, dict[str, list[str]]]:
        """For each category column, its values grouped by their form without case or accents."""
        spellings: dict[str, dict[str, list[str]]] = {name: {} for name in self.rows_by_value}
        for name, values in self.rows_by_value.items():
            for value in values:
                spellings[name].setdefault(fold_text(value), []).append(value)
        return spellings

    @cached_property
    def people_columns(self) -> list[str]:
        """The category columns that hold people's names, such as `director` or `authors`."""
        roles = {*_PERSON_ROLES, *(role + "s" for role in _PERSON_ROLES)}
        return [name for name in self.rows_by_value if roles & set(split_words(name))]

    @cached_property
    def flag_columns(self) -> dict[str, tuple[list, list]]:
        """For each boolean column, the values that mean yes and those that mean no.

        A boolean column holds only words for yes and no, or both 1 and 0 and nothing else.
        """
        flags: dict[str, tuple[list, list]] = {}
        for name, values in self.rows_by_value.items():
            if set(self.value_spellings[name]) <= {*_YES_WORDS, *_NO_WORDS}:
                yes_values = [value for value in values if fold_text(value) in _YES_WORDS]
                no_values = [value for value in values if fold_text(value) in _NO_WORDS]
                flags[name] = (yes_values or ["yes"], no_values or ["no"])
        for name, numbers in self.number_columns.items():
            if set(np.unique(numbers[~np.isnan(numbers)])) == {0, 1}:
                flags[name] = ([1], [0])
        if self.variants:  # every item may say yes, though some of its variants say no
            flags |= {name: self.variant_catalog.flag_columns[name] for name in self.variants.yes_values}
        return flags

    @cached_property
    def _descriptive_columns(self) -> list[str]:
        """The category columns that don't hold people, flags or codes."""
        skipped = [*self.people_columns, *self.flag_columns]
        names = [name for name in self.rows_by_value if name not in skipped]
        return [name for name in names if not _is_code_column(name)]

    @cached_property
    def label_columns(self) -> list[str]:
        """The category columns whose values sort items into groups, such as genres or tags.

        Columns of people, flags or codes are not among them. Nor is a single-valued column in which
        nearly every item has a different value, such as a second title.
        """
        names = []
        for name in self._descriptive_columns:
            max_values = np.inf
            if self.column_types[name] == "category":
                filled_count = self.frame[name].count()
                max_values = max(MAX_FACET_VALUES, _MAX_DISTINCT_LABEL_SHARE * filled_count)
            if len(self.rows_by_value[name]) <= max_values:
                names.append(name)
        return names

    @cached_property
    def facet_columns(self) -> list[str]:
        """The label and flag columns that hold a small, closed set of categories."""
        names = []
        for name, values in self.rows_by_value.items():
            is_closed = len(values) <= MAX_FACET_VALUES
            if is_closed and (name in self.label_columns or name in self.flag_columns):
                names.append(name)
        return names

    @cached_property
    def prose_columns(self) -> list[str]:
        """The text columns, besides the title, that hold sentences rather than codes or links."""
        names = [name for name in self.columns_of_type("text")[1:] if not _is_code_column(name)]
        return [name for name in names if self.frame[name].str.contains(" ").any()]

    def word_index(self, field: str) -> WordIndex:
        """Return the inverted index of a text column, without the words that its text negates."""
        base = self.base

        def build() -> index_store.Arrays:
            texts = base.track_indexing(base.frame[field], f"the column {field}")
            return WordIndex.build(extract_affirmed_words(text or "") for text in texts)

        def load() -> WordIndex:
            return WordIndex(base.load_or_build_index("mentions", [field], build))

        def revise(index: WordIndex, rows: np.ndarray) -> WordIndex:
            texts = {row: self.read_state(row).cells[field] for row in rows.tolist()}
            return index.revise({row: extract_affirmed_words(text or "") for row, text in texts.items()})

        name = ("mentions", field)
        return self.derive(name, [field], partial(base._lazy, name, load), revise)

    @cached_property
    def lowercase_words(self) -> set[str]:
        """The words that the prose columns write in lower case, and which so are not only names."""

        def build() -> index_store.Arrays:
            words: set[str] = set()
            for name in self.prose_columns:
                for text in self.frame[name]:
                    words.update(re.findall(r"\b[a-z]+\b", text or ""))
            return {"words": pack_words(sorted(words))}

        arrays = self.load_or_build_index("plain", self.prose_columns, build)
        return set(unpack_words(arrays["words"]))

    @cached_property
    def person_name_words(self) -> set[str]:
        """The words of the names in the people columns, without case or accents."""
        words: set[str] = set()
        for field in self.people_columns:
            for name in self.value_spellings[field]:
                words.update(name.split())
        return words

    @property
    def passage_columns(self) -> list[str]:
        """The columns that `format_passage` reads."""
        return [*self.wording_columns, *self.flag_columns]

    @property
    def wording_columns(self) -> list[str]:
        """The columns that say what an item is: those of its passage but the flags, which often change with stock."""
        return ["title", *self._descriptive_columns, *self.prose_columns]

    def format_passage(self, item: Item, year: bool = False) -> str:
        """Return the text that search reads of an item: title, categories, prose and true flags.

        People and numbers are left to filters, which match them exactly. With `year`, the item's
        year follows its title.
        """
        title = to_natural_title(item.title, year=False)
        if year and "year" in item.attributes:
            title += f" ({item.attributes['year']})"
        parts = [title]
        for name in (*self._descriptive_columns, *self.prose_columns):
            if name not in item.attributes:
                continue
            text = ", ".join(item.text_values(name))
            # Any other column may be a second title, which is dropped if the first contains it.
            if name in self.label_columns or name in self.prose_columns or text not in item.title:
                parts.append(text)
        for name, (yes_values, _) in self.flag_columns.items():
            if item.attributes.get(name) in yes_values:
                parts.append(name.replace("_", " "))
        return ". ".join(parts)


def parse_yes_or_no(value: Any) -> bool | None:
    """Return what a truth value, 1 or 0, or a word for yes or no means, or None for anything else."""
    text = fold_text(str(value).strip())
    if text in (*_YES_WORDS, "1", "1.0"):
        return True
    if text in (*_NO_WORDS, "0", "0.0"):
        return False
    return None


def _is_code_column(name: str) -> bool:
    return not _CODE_WORDS.isdisjoint(split_words(name))


def hash_frame(frame: pl.DataFrame) -> str:
    """Return a digest of every cell."""
    digest = hashlib.sha256()
    for block in frame.iter_slices(_HASH_BLOCK_SIZE):
        digest.update(block.write_ndjson().encode())
    return digest.hexdigest()[:16]
