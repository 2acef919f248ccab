"""Amazon reviews and metadata in the layouts of 2018 (Ni, Li and McAuley, EMNLP 2019) and 2023 (Hou et al.)."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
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
from ..dataset import Dataset, unusable_title_notes
from ..io import limits

_NAME = re.compile(r"(?P<meta>meta_)?(?P<category>[^.].*?)(?:_5)?\.jsonl?(?:\.gz)?")
_SUFFIXES = (".json.gz", ".json", ".jsonl.gz", ".jsonl")
_KINDS: dict[str, AttributeType] = {
    "description": "text",
    "brand": "category",
    "categories": "categories",
    "price": "number",
    "rating": "number",
}
_REVIEWS = {"user": pl.String, "id": pl.String, "rating": pl.Float64, "time": pl.Float64, "text": pl.String}
_PRICE = re.compile(r"(?:from )?\$?(\d[\d,]*(?:\.\d+)?)(?: - \$[\d,.]+)?")
_SCRAPED = re.compile(r"<[a-zA-Z][^>]*$|^var aPageStart")
_BATCH = 100_000


@dataclass(frozen=True)
class _Edition:
    """What it calls each field."""

    user: str
    item: str
    rating: str
    time: str
    text: str
    ticks: int
    """Its times' units in a second."""


_2018 = _Edition("reviewerID", "asin", "overall", "unixReviewTime", "reviewText", 1)
_2023 = _Edition("user_id", "parent_asin", "rating", "timestamp", "text", 1000)


def find_files(path: Path) -> tuple[Path, Path] | None:
    """The reviews and the metadata that `path` means: FOLDER/CATEGORY, either file, or a folder of one category."""
    folder = path if path.is_dir() else path.parent
    names = [_NAME.fullmatch(file.name) for file in folder.glob("*.json*")]
    categories = sorted({name["category"] for name in names if name and (name["meta"] or "_5.json" in name[0])})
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
        if not (name := _NAME.fullmatch(path.name)) or name["category"] not in categories:
            return None
        category = name["category"]
        if not name["meta"]:
            return path, _one_of(folder, f"meta_{category}")
    elif (category := path.name) not in categories:
        raise RecgraphError(f"{folder} has no Amazon category {category!r}. {format_choices(category, categories)}")
    return _one_of(folder, f"{category}_5", category), _one_of(folder, f"meta_{category}")


def category_name(metadata: Path) -> str:
    return re.sub(r"^meta_|\.jsonl?(\.gz)?$", "", metadata.name)


def is_category_pair(reviews: Path, metadata: Path) -> bool:
    """Whether two files are named as a category's are, wherever they lie."""
    own, meta = _NAME.fullmatch(reviews.name), _NAME.fullmatch(metadata.name)
    return bool(own and meta and meta["meta"] and own["category"] == meta["category"])


def read_amazon(reviews: Path, metadata: Path) -> Dataset:
    """The catalogue holds the reviewed items only, as in the papers that use this data."""
    read = pl.concat(iter_review_batches(reviews))
    written = read.filter(pl.col("rating") > 0)
    frame = written.sort("time", maintain_order=True).unique(["user", "id"], keep="last", maintain_order=True)
    catalog, notes = _catalog(metadata, set(frame["id"]))
    if not len(catalog):
        raise RecgraphError(f"No item of {reviews.name} is in {metadata.name}. Use the two files of one category.")
    if unrated := read.height - written.height:
        notes.append(note("unrated_reviews", f"Reviews rated 0, which no one can give, are left out: {unrated:,}."))
    if variants := written["asin"].n_unique() - written["id"].n_unique():
        notes.append(note("merged_variants", f"Variants are merged into their parent item: {variants:,}."))
    if repeats := written.height - frame.height:
        notes.append(note("repeated_reviews", f"Repeated reviews of an item are merged into the latest: {repeats:,}."))
    frame = frame.with_columns(row=pl.col("id").replace_strict(catalog.ids, range(len(catalog)), default=None))
    if strays := frame.filter(pl.col("row").is_null())["id"].to_list():
        left_out = f"Reviews whose item {metadata.name} lacks are left out: {len(strays):,}, such as of {strays[0]}."
        notes.append(note("unknown_interactions", left_out))
    return Dataset(catalog, Interactions(frame.drop_nulls("row"), len(catalog)), notes)


def iter_review_batches(path: Path, texts: bool = True) -> Iterator[pl.DataFrame]:
    edition = _edition(path)

    def review(number: int, record: dict[str, Any]) -> tuple[object, ...]:
        for key in (edition.rating, edition.time):
            if type(record.get(key)) not in (int, float) or not abs(record[key]) < 2**53:  # NaN fails this too
                raise RecgraphError(f"{path}, line {number}: {key} is not a number. Give the published file.")
        who, what = record[edition.user].strip(), record[edition.item].strip()
        row = who, what, record[edition.rating], record[edition.time] / edition.ticks
        return (*row, _text(record.get(edition.text)), str(record.get("asin", what)).strip()) if texts else (*row, None)

    rows = (review(*numbered) for numbered in _records(path, edition.user, edition.item))
    return _batches(path, "reviews", rows, _REVIEWS | ({"asin": pl.String} if texts else {}))


def iter_title_batches(path: Path) -> Iterator[pl.DataFrame]:
    """The `id` and `title` of each row of the metadata. A title that is empty or broken HTML is null."""
    key = _edition(path).item
    rows = ((record[key].strip(), _title(record)) for _, record in _records(path, key))
    return _batches(path, "items", rows, {"id": pl.String, "title": pl.String})


def _edition(path: Path) -> _Edition:
    first = next((record for _, record in _records(path)), None)
    return _2023 if isinstance(first, dict) and _2023.item in first else _2018


def _one_of(folder: Path, *stems: str) -> Path:
    for file in (folder / (stem + suffix) for stem in stems for suffix in _SUFFIXES):
        if file.is_file():
            return file
    raise RecgraphError(f"{folder} has no {stems[0]}.json.gz. Put the category's reviews and its metadata there.")


def _records(path: Path, *required: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Line by line, since a category's files can be larger than memory."""
    number = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(limits.MAX_ROW_BYTES + 1), b""), 1):
                limits.check_line_lengths(path, line, number)
                if not line.strip():
                    continue
                record = json.loads(line)
                for key in required:
                    if not (isinstance(record, dict) and isinstance(record.get(key), str) and record[key].strip()):
                        raise RecgraphError(f"{path}, line {number}, has no {key}. Give the published file.")
                yield number, record
    except (OSError, EOFError, zlib.error) as error:
        raise RecgraphError(f"Can't read {path} ({error}). Download it again.") from error
    except ValueError as error:
        raise RecgraphError(
            f"{path}, line {number}, is not one JSON object in UTF-8. Give the published file."
        ) from error


def _batches(path: Path, what: str, rows: Iterator[tuple[object, ...]], schema: Any) -> Iterator[pl.DataFrame]:
    if not (batch := list(islice(rows, _BATCH))):
        raise RecgraphError(f"{path} has no {what}. Download it again.")
    while batch:
        yield pl.DataFrame(batch, schema, orient="row")
        batch = list(islice(rows, _BATCH))


def _catalog(path: Path, reviewed: set[str]) -> tuple[Catalog, list[Note]]:
    items: dict[str, dict[str, Any]] = {}
    repeats, unreviewed, untitled = 0, set(), 0
    for _, record in _records(path, key := _edition(path).item):
        if (asin := record[key].strip()) not in reviewed:
            unreviewed.add(asin)
        elif asin in items:
            repeats += 1
        else:
            items[asin] = item = _item(asin, record)
            if not item["title"]:
                untitled += 1
                item["title"] = truncate(item["description"] or item["brand"] or "Untitled", 60)
    schema = {"id": pl.String(), "title": pl.String()} | {name: DTYPES[kind] for name, kind in _KINDS.items()}
    frame = pl.DataFrame(list(items.values()), schema)
    counts = (
        ("unreviewed_items", len(unreviewed), f"Items of {path.name} with no review are left out"),
        ("repeated_items", repeats, f"Repeated rows of {path.name} are merged into the first"),
        ("broken_titles", untitled, "Titles that are empty or broken HTML are replaced by the description's start"),
    )
    kinds = {name: kind for name, kind in _KINDS.items() if frame[name].count()}
    notes = [note(code, f"{what}: {count:,}.") for code, count, what in counts if count]
    return Catalog(frame, kinds), notes + unusable_title_notes(untitled, len(items), path.name)


def _item(asin: str, record: dict[str, Any]) -> dict[str, Any]:
    price = _PRICE.fullmatch(str(record.get("price")).strip())  # many hold a piece of the page's style sheet instead
    path = record.get("category") or record.get("categories") or record.get("main_category")
    categories = [name for part in (path if isinstance(path, list) else [path]) if (name := _text(part))]
    return {
        "id": asin,
        "title": _title(record),
        "description": _text(record.get("description")) or _text(record.get("feature") or record.get("features")),
        "brand": _text(record.get("brand") or record.get("store")),
        "categories": list(dict.fromkeys(categories)) or None,
        "price": float(price[1].replace(",", "")) if price else None,
        "rating": rating if type(rating := record.get("average_rating")) in (int, float) else None,
    }


def _title(record: dict[str, Any]) -> str | None:
    title = str(record.get("title") or "")
    return None if _SCRAPED.search(title) else _text(title)


def _text(cell: object) -> str | None:
    parts = cell if isinstance(cell, list) else [cell]
    joined = " ".join(dict.fromkeys(str(part) for part in parts if part is not None))
    return strip_markup(joined.encode(errors="replace").decode()) or None  # JSON can hold half a surrogate pair
