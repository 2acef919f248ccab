"""Writes the split files of the D3 and IGD papers from an Amazon category of 2018.

Reviews wait on disk, so memory holds only the titles and the window that is being tried.
"""

import csv
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ....core.errors import RecgraphError
from ....core.files import atomic_write
from ....core.notes import Note, note
from ....core.progress import track_progress
from . import amazon
from .d3_rows import split_by_time

K_CORE = 5
MAX_TITLE_WORDS = 20
CSV_COLUMNS = (
    "user_id item_asins item_asin history_item_id item_id history_item_title item_title "
    "history_rating rating history_timestamp timestamp"
).split()
DROP_REASONS = {
    "outside_window": "written outside the window",
    "no_metadata": "the metadata lacks the item",
    "broken_title": "the title is empty, one character or broken HTML",
    "long_title": f"the title has over {MAX_TITLE_WORDS} words",
    "not_in_core": f"the user or the item is left with under {K_CORE} reviews",
}
"""Why a review is dropped. Each is counted under the first reason that holds."""
_SHUFFLE_SEED = 42
"""The authors' seed, so that the same items get the same ids."""


@dataclass(frozen=True)
class SplitSummary:
    """What `prepare_split` read, dropped and wrote."""

    data: str
    """What to pass as `data` to use the split."""
    start: str
    """The month in which the window starts after any widening, as YYYY-MM."""
    end: str
    reviews: int
    """How many reviews were read, with those that were dropped."""
    dropped: dict[str, int]
    """How many reviews were dropped, by the keys of `DROP_REASONS`."""
    users: int
    items: int
    rows: dict[str, int]
    """How many rows each part has."""
    notes: list[Note]


def prepare_split(
    category: Path, out: Path, items: int = 10_000, start: str = "2017-10", end: str = "2018-11"
) -> SplitSummary:
    """Filter a category's reviews to a time window and its 5-core, split them, and write the files.

    Args:
        category: The Amazon files, as FOLDER/CATEGORY.
        out: The folder that gets info/, train/, valid/ and test/.
        items: The window's start moves back a year at a time, until this many items remain or there
            are no earlier reviews.
        start: The month, as YYYY-MM, on whose first day the window starts.
        end: The month on whose first day the window ends.

    Raises:
        RecgraphError: If an argument is invalid, `out` holds a split of the category already or
            can't be written to, or too few reviews remain.
    """
    window_start = _parse_month("start", start)
    window_end = _parse_month("end", end)
    out = out.expanduser()
    if window_start >= window_end:
        raise RecgraphError(f"--start {start} is not before --end {end}. Give an earlier start.")
    files = amazon.find_files(category.expanduser())
    if not files:
        raise RecgraphError(
            f"{category} is no Amazon category. Pass FOLDER/CATEGORY, where the folder holds "
            "CATEGORY_5.json.gz and meta_CATEGORY.json.gz."
        )
    reviews_path, metadata_path = files
    name = amazon.category_name(metadata_path)
    prefix = f"{name}_{K_CORE}_"
    for file in out.glob("info/*.txt"):
        if file.name.startswith(prefix):
            raise RecgraphError(f"{out} holds a split of {name} already ({file.name}). Name another folder.")

    try:
        out.mkdir(parents=True, exist_ok=True)
        # Not the system's temporary folder, which is often memory.
        with TemporaryDirectory(prefix=".reviews-", dir=out) as scratch:
            titles = _read_titles(metadata_path)
            reviews = _spill_reviews(reviews_path, Path(scratch))
            kept, window_start, dropped = _select_reviews(reviews, titles, window_start, window_end, items)
        interactions, parts = split_by_time(kept)
        if any(positions.is_empty() for positions in parts.values()):
            reasons = [f"{count:,}: {DROP_REASONS[key]}" for key, count in dropped.items() if count]
            raise RecgraphError(
                f"Too few reviews of {name} are left to split: {kept.height}. "
                f"Dropped are {'; '.join(reasons) or 'none'}. "
                "Use a larger category with its own metadata, or a later --end."
            )
        catalog = _assign_item_ids(kept, titles)
        window = f"{window_start.year}-{window_start.month}-{window_end.year}-{window_end.month}"
        _write_split(out, prefix + window, catalog, interactions, parts)
    except OSError as error:
        message = f"Can't write to {out}: {error.strerror or error}. Name another folder."
        raise RecgraphError(message) from error

    notes = []
    if len(catalog) < items:
        message = (
            f"Only {len(catalog):,} of {items:,} items remain: there are no reviews before {window_start:%Y-%m} to add."
        )
        notes.append(note("few_items", message))
    return SplitSummary(
        data=str(out / name),
        start=f"{window_start:%Y-%m}",
        end=f"{window_end:%Y-%m}",
        reviews=kept.height + sum(dropped.values()),
        dropped=dropped,
        users=kept["user"].n_unique(),
        items=len(catalog),
        rows={part: len(positions) for part, positions in parts.items()},
        notes=notes,
    )


def _parse_month(option: str, text: str) -> datetime:
    match = re.fullmatch(r"((?:19|20)\d\d)-(0?[1-9]|1[0-2])", text.strip())
    if not match:
        raise RecgraphError(f"--{option} is {text!r}. Give a year and a month, like 2017-10.")
    return datetime(int(match[1]), int(match[2]), 1, tzinfo=UTC)


def _read_titles(metadata: Path) -> pl.DataFrame:
    """Return each item's `id` and `title`, and the `drop_reason` if its title rules it out."""
    # The authors' prompts add quotes, so outer ones go.
    title = pl.col("title").str.strip_chars('" ')
    drop_reason = (
        pl.when(title.fill_null("").str.len_chars() < 2)
        .then(pl.lit("broken_title"))
        .when(title.str.count_matches(" ") >= MAX_TITLE_WORDS)
        .then(pl.lit("long_title"))
    )
    batches = track_progress(amazon.iter_title_batches(metadata), "Reading titles")
    titles = pl.concat(batch.with_columns(title, drop_reason=drop_reason) for batch in batches)
    return titles.unique("id", keep="first")


def _spill_reviews(path: Path, scratch: Path) -> pl.LazyFrame:
    """Copy the reviews, without their texts, to Parquet files in `scratch`, and scan those."""
    batches = track_progress(amazon.iter_review_batches(path, with_text=False), "Reading reviews")
    for number, batch in enumerate(batches):
        batch.drop("text").write_parquet(scratch / f"{number:06}.parquet")
    return pl.scan_parquet(sorted(scratch.iterdir()), glob=False, hive_partitioning=False)


def _select_reviews(
    reviews: pl.LazyFrame, titles: pl.DataFrame, start: datetime, end: datetime, min_items: int
) -> tuple[pl.DataFrame, datetime, dict[str, int]]:
    """Widen the window a year at a time, until its k-core has `min_items` or nothing is earlier.

    Returns:
        The reviews that are kept, in the file's order; the window's final start; and how many
        reviews are dropped for each reason.
    """
    stats = reviews.select(pl.len(), pl.col("time").min()).collect(engine="streaming")
    review_count, earliest_time = stats.row(0)
    usable_ids = titles.filter(pl.col("drop_reason").is_null()).select("id")
    while True:
        is_in_window = pl.col("time").is_between(start.timestamp(), end.timestamp())
        in_window = reviews.filter(is_in_window).collect()
        with_title = in_window.join(usable_ids, on="id", how="semi", maintain_order="left")
        kept = _filter_k_core(with_title)
        if kept["id"].n_unique() >= min_items or start.timestamp() <= max(earliest_time, 0):
            break
        start = start.replace(year=start.year - 1)

    with_metadata = in_window.select("id").join(titles.select("id", "drop_reason"), on="id")
    reasons = with_metadata["drop_reason"]
    dropped = {
        "outside_window": review_count - in_window.height,
        "no_metadata": in_window.height - with_metadata.height,
        "broken_title": int((reasons == "broken_title").sum()),
        "long_title": int((reasons == "long_title").sum()),
        "not_in_core": with_title.height - kept.height,
    }
    return kept, start, dropped


def _filter_k_core(reviews: pl.DataFrame) -> pl.DataFrame:
    """Drop reviews until every user and every item that remains has at least `K_CORE`."""
    has_enough = (pl.len().over("user") >= K_CORE) & (pl.len().over("id") >= K_CORE)
    while True:
        kept = reviews.filter(has_enough)
        if kept.height == reviews.height:
            return reviews
        reviews = kept


def _assign_item_ids(reviews: pl.DataFrame, titles: pl.DataFrame) -> list[tuple[str, str]]:
    """Return the reviewed items' ASINs and titles, shuffled. An item's position is its id."""
    asins = reviews.select("id").unique(maintain_order=True)
    catalog = asins.join(titles, on="id", maintain_order="left").select("id", "title").rows()
    random.Random(_SHUFFLE_SEED).shuffle(catalog)
    return catalog


def _write_split(
    out: Path,
    stem: str,
    catalog: list[tuple[str, str]],
    interactions: pl.DataFrame,
    parts: dict[str, pl.Series],
) -> None:
    """Write each part's file, and last the one in info/, since a split is found by that."""
    asins, titles = (pl.Series(column) for column in zip(*catalog, strict=True))
    ids = interactions["id"].replace_strict(asins, range(len(asins)), return_dtype=pl.UInt32)
    # In the order of CSV_COLUMNS, which has two columns for each: the history's and the target's.
    fields = [
        interactions["id"].to_list(),
        ids.to_list(),
        titles.gather(ids).to_list(),
        interactions["rating"].to_list(),
        interactions["time"].cast(pl.Int64).to_list(),
    ]

    def iter_csv_rows(positions: pl.Series) -> Iterator[list[object]]:
        targets = interactions[positions].select("user", "earlier", position=positions)
        for user, history_length, position in targets.iter_rows():
            row = [user]
            for values in fields:
                row.append(values[position - history_length : position])
                row.append(values[position])
            yield row

    for folder in (*parts, "info"):
        (out / folder).mkdir(exist_ok=True)
    for part, positions in parts.items():
        path = out / part / f"{stem}.csv"
        with atomic_write(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(CSV_COLUMNS)
            rows = track_progress(iter_csv_rows(positions), f"Writing {part}", len(positions))
            writer.writerows(rows)
    with atomic_write(out / "info" / f"{stem}.txt") as draft:
        lines = (f"{title}\t{item_id}\n" for item_id, title in enumerate(titles))
        draft.write_text("".join(lines), encoding="utf-8")
