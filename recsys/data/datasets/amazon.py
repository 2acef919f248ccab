"""Amazon reviews and their items' metadata.

Both layouts are read: that of 2018 (Ni, Li and McAuley, EMNLP 2019) and that of 2023 (Hou et al.).
"""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from ....core.errors import RecgraphError, format_choices
from ....core.markup import strip_markup
from ....core.notes import Note, note
from ....core.text import truncate
from ...catalog.catalog import DTYPES, AttributeType, Catalog
from ...catalog.interactions import Interactions
from ..catalog_builder import unusable_title_notes
from ..dataset import Dataset
from ..io import limits

_FILE_NAME = re.compile(r"(?P<meta>meta_)?(?P<category>[^.].*?)(?:_5)?\.jsonl?(?:\.gz)?")
_SUFFIXES = (".json.gz", ".json", ".jsonl.gz", ".jsonl")
_ATTRIBUTE_TYPES: dict[str, AttributeType] = {
    "description": "text",
    "brand": "category",
    "categories": "categories",
    "price": "number",
    "rating": "number",
}
_REVIEW_SCHEMA = {
    "user": pl.String,
    "id": pl.String,
    "rating": pl.Float64,
    "time": pl.Float64,
    "text": pl.String,
}
_PRICE = re.compile(r"(?:from )?\$?(\d[\d,]*(?:\.\d+)?)(?: - \$[\d,.]+)?")
_BROKEN_HTML = re.compile(r"<[a-zA-Z][^>]*$|^var aPageStart")
_BATCH_SIZE = 100_000
_MAX_EXACT_INTEGER = 2**53
_MAX_FALLBACK_TITLE_LENGTH = 60


@dataclass(frozen=True)
class _Edition:
    """The names that one edition gives a review's fields, and its unit of time."""

    user: str
    item: str
    rating: str
    time: str
    text: str
    ticks_per_second: int


_EDITION_2018 = _Edition("reviewerID", "asin", "overall", "unixReviewTime", "reviewText", 1)
_EDITION_2023 = _Edition("user_id", "parent_asin", "rating", "timestamp", "text", 1000)


def find_files(path: Path) -> tuple[Path, Path] | None:
    """Find the files that a path means: FOLDER/CATEGORY, either file, or a folder of one category.

    Returns:
        The reviews' file and the metadata's, or None if the path has nothing to do with Amazon's.

    Raises:
        RecgraphError: If the category is unknown or ambiguous, or one of its files is missing.
    """
    folder = path if path.is_dir() else path.parent
    categories = _list_categories(folder)
    if not categories:
        return None
    if path.is_dir():
        if len(categories) > 1:
            raise RecgraphError(
                f"{folder} holds several Amazon categories: {', '.join(categories)}. "
                f"Name one, like {folder / categories[0]}."
            )
        category = categories[0]
    elif path.exists():
        match = _FILE_NAME.fullmatch(path.name)
        if not match or match["category"] not in categories:
            return None
        category = match["category"]
        if not match["meta"]:
            return path, _find_file(folder, f"meta_{category}")
    else:
        category = path.name
        if category not in categories:
            choices = format_choices(category, categories)
            raise RecgraphError(f"{folder} has no Amazon category {category!r}. {choices}")
    return _find_file(folder, f"{category}_5", category), _find_file(folder, f"meta_{category}")


def category_name(metadata: Path) -> str:
    """Return the category that a metadata file is named for."""
    return re.sub(r"^meta_|\.jsonl?(\.gz)?$", "", metadata.name)


def is_category_pair(reviews: Path, metadata: Path) -> bool:
    """Return whether two files are named as one category's are, wherever they lie."""
    reviews_match = _FILE_NAME.fullmatch(reviews.name)
    metadata_match = _FILE_NAME.fullmatch(metadata.name)
    if not reviews_match or not metadata_match or not metadata_match["meta"]:
        return False
    return reviews_match["category"] == metadata_match["category"]


def read_amazon(reviews: Path, metadata: Path) -> Dataset:
    """Load a category. Its catalogue holds only the reviewed items, as in the papers that use it."""
    all_reviews = pl.concat(iter_review_batches(reviews))
    rated = all_reviews.filter(pl.col("rating") > 0)
    by_time = rated.sort("time", maintain_order=True)
    latest = by_time.unique(["user", "id"], keep="last", maintain_order=True)
    catalog, notes = _read_catalog(metadata, set(latest["id"]))
    if not len(catalog):
        raise RecgraphError(f"No item of {reviews.name} is in {metadata.name}. Use the two files of one category.")

    unrated_count = all_reviews.height - rated.height
    if unrated_count:
        message = f"Reviews rated 0, which no one can give, are left out: {unrated_count:,}."
        notes.append(note("unrated_reviews", message))
    variant_count = rated["asin"].n_unique() - rated["id"].n_unique()
    if variant_count:
        message = f"Variants are merged into their parent item: {variant_count:,}."
        notes.append(note("merged_variants", message))
    repeat_count = rated.height - latest.height
    if repeat_count:
        message = f"Repeated reviews of an item are merged into the latest: {repeat_count:,}."
        notes.append(note("repeated_reviews", message))

    row = pl.col("id").replace_strict(catalog.ids, range(len(catalog)), default=None)
    frame = latest.with_columns(row=row)
    unmatched_ids = frame.filter(pl.col("row").is_null())["id"].to_list()
    if unmatched_ids:
        message = (
            f"Reviews whose item {metadata.name} lacks are left out: {len(unmatched_ids):,}, "
            f"such as of {unmatched_ids[0]}."
        )
        notes.append(note("unknown_interactions", message))
    return Dataset(catalog, Interactions(frame.drop_nulls("row"), len(catalog)), notes)


def iter_review_batches(path: Path, with_text: bool = True) -> Iterator[pl.DataFrame]:
    """Yield reviews in frames with `user`, `id`, `rating`, `time` (in seconds) and `text`.

    With `with_text`, they also have `asin`: the variant that was reviewed, whose parent is `id`.
    Without it, `text` is null.
    """
    edition = _detect_edition(path)

    def parse_review(line_number: int, record: dict[str, Any]) -> tuple[object, ...]:
        for key in (edition.rating, edition.time):
            value: Any = record.get(key)
            # NaN fails the comparison too.
            if type(value) not in (int, float) or not abs(value) < _MAX_EXACT_INTEGER:
                raise RecgraphError(f"{path}, line {line_number}: {key} is not a number. Give the published file.")
        user = record[edition.user].strip()
        item = record[edition.item].strip()
        rating = record[edition.rating]
        seconds = record[edition.time] / edition.ticks_per_second
        if not with_text:
            return user, item, rating, seconds, None
        text = _clean_text(record.get(edition.text))
        variant = str(record.get("asin", item)).strip()
        return user, item, rating, seconds, text, variant

    schema = dict(_REVIEW_SCHEMA)
    if with_text:
        schema["asin"] = pl.String
    records = _iter_records(path, edition.user, edition.item)
    rows = (parse_review(line_number, record) for line_number, record in records)
    return _iter_batches(path, "reviews", rows, schema)


def iter_title_batches(path: Path) -> Iterator[pl.DataFrame]:
    """Yield the metadata's `id` and `title` in frames. A title that is empty or broken HTML is null."""
    id_key = _detect_edition(path).item
    records = _iter_records(path, id_key)
    rows = ((record[id_key].strip(), _parse_title(record)) for _, record in records)
    return _iter_batches(path, "items", rows, {"id": pl.String, "title": pl.String})


def _list_categories(folder: Path) -> list[str]:
    """Return the categories that have metadata or 5-core reviews in a folder."""
    categories = set()
    for file in folder.glob("*.json*"):
        match = _FILE_NAME.fullmatch(file.name)
        if match and (match["meta"] or "_5.json" in file.name):
            categories.add(match["category"])
    return sorted(categories)


def _find_file(folder: Path, *stems: str) -> Path:
    """Return the first file that exists, trying each stem with each suffix."""
    for stem in stems:
        for suffix in _SUFFIXES:
            file = folder / (stem + suffix)
            if file.is_file():
                return file
    raise RecgraphError(f"{folder} has no {stems[0]}.json.gz. Put the category's reviews and its metadata there.")


def _detect_edition(path: Path) -> _Edition:
    first = next((record for _, record in _iter_records(path)), None)
    if isinstance(first, dict) and _EDITION_2023.item in first:
        return _EDITION_2023
    return _EDITION_2018


def _open_binary(path: Path) -> BufferedIOBase:
    if path.suffix == ".gz":
        return gzip.open(path)
    return path.open("rb")


def _iter_records(path: Path, *required_keys: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each line's number and its JSON object, which must have text under `required_keys`.

    It reads line by line, since a category's files can be larger than memory.
    """
    number = 0
    try:
        with _open_binary(path) as file:
            lines = iter(lambda: file.readline(limits.MAX_ROW_BYTES + 1), b"")
            for number, line in enumerate(lines, 1):
                limits.check_line_lengths(path, line, number)
                if not line.strip():
                    continue
                record = json.loads(line)
                for key in required_keys:
                    value = record.get(key) if isinstance(record, dict) else None
                    if not isinstance(value, str) or not value.strip():
                        raise RecgraphError(f"{path}, line {number}, has no {key}. Give the published file.")
                yield number, record
    except (OSError, EOFError, zlib.error) as error:
        raise RecgraphError(f"Can't read {path} ({error}). Download it again.") from error
    except ValueError as error:
        raise RecgraphError(
            f"{path}, line {number}, is not one JSON object in UTF-8. Give the published file."
        ) from error


def _iter_batches(
    path: Path,
    contents: str,
    rows: Iterator[tuple[object, ...]],
    schema: Any,
) -> Iterator[pl.DataFrame]:
    """Group rows into frames. `contents` says what the rows are, for the error if there are none."""
    batch = list(islice(rows, _BATCH_SIZE))
    if not batch:
        raise RecgraphError(f"{path} has no {contents}. Download it again.")
    while batch:
        yield pl.DataFrame(batch, schema, orient="row")
        batch = list(islice(rows, _BATCH_SIZE))


def _read_catalog(path: Path, reviewed_ids: set[str]) -> tuple[Catalog, list[Note]]:
    id_key = _detect_edition(path).item
    items: dict[str, dict[str, Any]] = {}
    unreviewed_ids = set()
    repeat_count = 0
    untitled_count = 0
    for _, record in _iter_records(path, id_key):
        asin = record[id_key].strip()
        if asin not in reviewed_ids:
            unreviewed_ids.add(asin)
        elif asin in items:
            repeat_count += 1
        else:
            item = _parse_item(asin, record)
            if not item["title"]:
                untitled_count += 1
                fallback = item["description"] or item["brand"] or "Untitled"
                item["title"] = truncate(fallback, _MAX_FALLBACK_TITLE_LENGTH)
            items[asin] = item

    attribute_dtypes = {name: DTYPES[column_type] for name, column_type in _ATTRIBUTE_TYPES.items()}
    schema = {"id": pl.String(), "title": pl.String()} | attribute_dtypes
    frame = pl.DataFrame(list(items.values()), schema)
    column_types = {name: _ATTRIBUTE_TYPES[name] for name in _ATTRIBUTE_TYPES if frame[name].count()}

    notes = []
    if unreviewed_ids:
        message = f"Items of {path.name} with no review are left out: {len(unreviewed_ids):,}."
        notes.append(note("unreviewed_items", message))
    if repeat_count:
        message = f"Repeated rows of {path.name} are merged into the first: {repeat_count:,}."
        notes.append(note("repeated_items", message))
    if untitled_count:
        message = f"Titles that are empty or broken HTML are replaced by the description's start: {untitled_count:,}."
        notes.append(note("broken_titles", message))
    notes += unusable_title_notes(untitled_count, len(items), path.name)
    return Catalog(frame, column_types), notes


def _parse_item(asin: str, record: dict[str, Any]) -> dict[str, Any]:
    """Turn a metadata record of either edition into a row of the catalogue."""
    description = _clean_text(record.get("description"))
    if not description:
        description = _clean_text(record.get("feature") or record.get("features"))
    rating = record.get("average_rating")
    return {
        "id": asin,
        "title": _parse_title(record),
        "description": description,
        "brand": _clean_text(record.get("brand") or record.get("store")),
        "categories": _parse_categories(record),
        "price": _parse_price(record),
        "rating": rating if type(rating) in (int, float) else None,
    }


def _parse_title(record: dict[str, Any]) -> str | None:
    title = str(record.get("title") or "")
    if _BROKEN_HTML.search(title):
        return None
    return _clean_text(title)


def _parse_categories(record: dict[str, Any]) -> list[str] | None:
    categories = record.get("category") or record.get("categories") or record.get("main_category")
    if not isinstance(categories, list):
        categories = [categories]
    names = [name for name in map(_clean_text, categories) if name]
    return list(dict.fromkeys(names)) or None


def _parse_price(record: dict[str, Any]) -> float | None:
    """Return the price, or a range's lower end. Many records hold a piece of CSS instead."""
    match = _PRICE.fullmatch(str(record.get("price")).strip())
    if not match:
        return None
    return float(match[1].replace(",", ""))


def _clean_text(value: object) -> str | None:
    """Return a field, or a list's distinct parts, as text with no markup. None if that is empty."""
    parts = value if isinstance(value, list) else [value]
    text = " ".join(dict.fromkeys(str(part) for part in parts if part is not None))
    text = text.encode(errors="replace").decode()  # JSON can hold half a surrogate pair
    return strip_markup(text) or None
