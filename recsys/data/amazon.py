"""Amazon reviews and metadata in the layout of 2018 (Ni, Li and McAuley, EMNLP 2019)."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from ...core.errors import RecgraphError, choices
from ...core.notes import Note, note
from ..catalog import DTYPES, Catalog, Kind
from ..interactions import Interactions
from ..words import clipped
from .columns import plain_text
from .dataset import Dataset

_NAME = re.compile(r"(?P<meta>meta_)?(?P<category>[^.].*?)(?:_5)?\.json(?:\.gz)?")
_SUFFIXES = (".json.gz", ".json")
_KINDS: dict[str, Kind] = {"description": "text", "brand": "category", "categories": "categories", "price": "number"}
_REVIEWS = {"user": pl.String, "id": pl.String, "rating": pl.Float64, "time": pl.Float64, "text": pl.String}
_PRICE = re.compile(r"\$(\d[\d,]*(?:\.\d+)?)(?: - \$[\d,.]+)?")
_SCRAPED = re.compile(r"<[a-zA-Z][^>]*$|^var aPageStart")
_BATCH = 100_000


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
        if not (name := _NAME.fullmatch(path.name)):
            return None
        category = name["category"]
        if not name["meta"]:
            return path, _one_of(folder, f"meta_{category}")
    elif (category := path.name) not in categories:
        raise RecgraphError(f"{folder} has no Amazon category {category!r}. {choices(category, categories)}")
    return _one_of(folder, f"{category}_5", category), _one_of(folder, f"meta_{category}")


def category_of(metadata: Path) -> str:
    return metadata.name.removeprefix("meta_").removesuffix(".gz").removesuffix(".json")


def read_amazon(reviews: Path, metadata: Path) -> Dataset:
    """The catalogue holds the reviewed items only, as in the papers that use this data."""
    written = pl.concat(review_batches(reviews))
    frame = written.sort("time", maintain_order=True).unique(["user", "id"], keep="last", maintain_order=True)
    catalog, notes = _catalog(metadata, set(frame["id"]))
    if not len(catalog):
        raise RecgraphError(f"No item of {reviews.name} is in {metadata.name}. Use the two files of one category.")
    if repeats := written.height - frame.height:
        notes.append(note("repeated_reviews", f"Repeated reviews of an item are merged into the latest: {repeats:,}."))
    frame = frame.with_columns(row=pl.col("id").replace_strict(catalog.ids, range(len(catalog)), default=None))
    if strays := frame.filter(pl.col("row").is_null())["id"].to_list():
        left_out = f"Reviews whose item {metadata.name} lacks are left out: {len(strays):,}, such as of {strays[0]}."
        notes.append(note("unknown_interactions", left_out))
    return Dataset(catalog, Interactions(frame.drop_nulls("row"), len(catalog)), notes)


def review_batches(path: Path, texts: bool = True) -> Iterator[pl.DataFrame]:
    def review(number: int, record: dict[str, Any]) -> tuple[object, ...]:
        for key in ("overall", "unixReviewTime"):
            if type(record.get(key)) not in (int, float) or not abs(record[key]) < 2**53:  # NaN fails this too
                raise RecgraphError(f"{path}, line {number}: {key} is not a number. Give the published file of 2018.")
        who, what = record["reviewerID"].strip(), record["asin"].strip()
        text = _text(record.get("reviewText")) if texts else None
        return who, what, record["overall"], record["unixReviewTime"], text

    rows = (review(*numbered) for numbered in _records(path, "reviewerID", "asin"))
    return _batches(path, "reviews", rows, _REVIEWS)


def title_batches(path: Path) -> Iterator[pl.DataFrame]:
    """The `id` and `title` of each row of the metadata. A title that is empty or broken HTML is null."""
    rows = ((record["asin"].strip(), _title(record)) for _, record in _records(path, "asin"))
    return _batches(path, "items", rows, {"id": pl.String, "title": pl.String})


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
            for number, line in enumerate(file, 1):
                if not line.strip():
                    continue
                record = json.loads(line)
                for key in required:
                    if not (isinstance(record, dict) and isinstance(record.get(key), str) and record[key].strip()):
                        raise RecgraphError(f"{path}, line {number}, has no {key}. Give the published file of 2018.")
                yield number, record
    except (OSError, EOFError, zlib.error) as error:
        raise RecgraphError(f"Can't read {path} ({error}). Download it again.") from error
    except ValueError as error:
        raise RecgraphError(
            f"{path}, line {number}, is not one JSON object in UTF-8. Give the published file of 2018."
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
    for _, record in _records(path, "asin"):
        if (asin := record["asin"].strip()) not in reviewed:
            unreviewed.add(asin)
        elif asin in items:
            repeats += 1
        else:
            items[asin] = item = _item(asin, record)
            if not item["title"]:
                untitled += 1
                item["title"] = clipped(item["description"] or item["brand"] or "Untitled", 60)
    schema = {"id": pl.String(), "title": pl.String()} | {name: DTYPES[kind] for name, kind in _KINDS.items()}
    frame = pl.DataFrame(list(items.values()), schema)
    counts = (
        ("unreviewed_items", len(unreviewed), f"Items of {path.name} with no review are left out"),
        ("repeated_items", repeats, f"Repeated rows of {path.name} are merged into the first"),
        ("broken_titles", untitled, "Titles that are empty or broken HTML are replaced by the description's start"),
    )
    kinds = {name: kind for name, kind in _KINDS.items() if frame[name].count()}
    return Catalog(frame, kinds), [note(code, f"{what}: {count:,}.") for code, count, what in counts if count]


def _item(asin: str, record: dict[str, Any]) -> dict[str, Any]:
    price = _PRICE.fullmatch(str(record.get("price")).strip())  # many hold a piece of the page's style sheet instead
    path = record.get("category")
    categories = [name for part in (path if isinstance(path, list) else [path]) if (name := _text(part))]
    return {
        "id": asin,
        "title": _title(record),
        "description": _text(record.get("description")) or _text(record.get("feature")),
        "brand": _text(record.get("brand")),
        "categories": list(dict.fromkeys(categories)) or None,
        "price": float(price[1].replace(",", "")) if price else None,
    }


def _title(record: dict[str, Any]) -> str | None:
    title = str(record.get("title") or "")
    return None if _SCRAPED.search(title) else _text(title)


def _text(cell: object) -> str | None:
    parts = cell if isinstance(cell, list) else [cell]
    joined = " ".join(dict.fromkeys(str(part) for part in parts if part is not None))
    return plain_text(joined.encode(errors="replace").decode()) or None  # JSON can hold half a surrogate pair
