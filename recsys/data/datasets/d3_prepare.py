"""From an Amazon category of 2018 to the split files of the D3 and IGD papers.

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
    "user_id item_asins item_asin history_item_id item_id history_item_title item_title history_rating rating "
    "history_timestamp timestamp"
).split()
DROP_REASONS = {
    "outside_window": "written outside the window",
    "no_metadata": "the metadata lacks the item",
    "broken_title": "the title is empty, one character or broken HTML",
    "long_title": f"the title has over {MAX_TITLE_WORDS} words",
    "not_in_core": f"the user or the item is left with under {K_CORE} reviews",
}
"""Why a review is dropped. Each is counted under the first that holds."""
_SHUFFLE_SEED = 42
"""The authors' own, so that the same items get the same ids."""


@dataclass(frozen=True)
class SplitSummary:
    data: str
    """What to pass as the data."""
    start: str
    end: str
    reviews: int
    dropped: dict[str, int]
    users: int
    items: int
    rows: dict[str, int]
    notes: list[Note]


def prepare_split(
    category: Path, out: Path, items: int = 10_000, start: str = "2017-10", end: str = "2018-11"
) -> SplitSummary:
    """The window runs from the first day of `start` to that of `end`, and grows by years until it keeps `items`."""
    first, last, out = _month("start", start), _month("end", end), out.expanduser()
    if first >= last:
        raise RecgraphError(f"--start {start} is not before --end {end}. Give an earlier start.")
    if not (files := amazon.find_files(category.expanduser())):
        raise RecgraphError(
            f"{category} is no Amazon category. Pass FOLDER/CATEGORY, where the folder holds CATEGORY_5.json.gz and "
            "meta_CATEGORY.json.gz."
        )
    name = amazon.category_name(files[1])
    if taken := [file for file in out.glob("info/*.txt") if file.name.startswith(f"{name}_{K_CORE}_")]:
        raise RecgraphError(f"{out} holds a split of {name} already ({taken[0].name}). Name another folder.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Not the system's temporary folder, which is often memory.
        with TemporaryDirectory(prefix=".reviews-", dir=out) as scratch:
            titles = _titles(files[1])
            for number, batch in enumerate(
                track_progress(amazon.iter_review_batches(files[0], texts=False), "Reading reviews")
            ):
                batch.drop("text").write_parquet(Path(scratch, f"{number:06}.parquet"))
            reviews = pl.scan_parquet(sorted(Path(scratch).iterdir()), glob=False, hive_partitioning=False)
            kept, first, dropped = _widened(reviews, titles, first, last, items)
        events, parts = split_by_time(kept)
        if not all(len(own) for own in parts.values()):
            why = "; ".join(f"{count:,}: {DROP_REASONS[reason]}" for reason, count in dropped.items() if count)
            raise RecgraphError(
                f"Too few reviews of {name} are left to split: {kept.height}. Dropped are {why or 'none'}. "
                "Use a larger category with its own metadata, or a later --end."
            )
        catalogue = _numbered(kept, titles)
        stem = f"{name}_{K_CORE}_{first.year}-{first.month}-{last.year}-{last.month}"
        _write(out, stem, catalogue, events, parts)
    except OSError as error:
        raise RecgraphError(f"Can't write to {out}: {error.strerror or error}. Name another folder.") from error
    short = f"Only {len(catalogue):,} of {items:,} items remain: there are no reviews before {first:%Y-%m} to add."
    return SplitSummary(
        data=str(out / name),
        start=f"{first:%Y-%m}",
        end=f"{last:%Y-%m}",
        reviews=kept.height + sum(dropped.values()),
        dropped=dropped,
        users=kept["user"].n_unique(),
        items=len(catalogue),
        rows={part: len(own) for part, own in parts.items()},
        notes=[note("few_items", short)] if len(catalogue) < items else [],
    )


def _month(option: str, text: str) -> datetime:
    if not (found := re.fullmatch(r"((?:19|20)\d\d)-(0?[1-9]|1[0-2])", text.strip())):
        raise RecgraphError(f"--{option} is {text!r}. Give a year and a month, like 2017-10.")
    return datetime(int(found[1]), int(found[2]), 1, tzinfo=UTC)


def _titles(metadata: Path) -> pl.DataFrame:
    """Each item's `title`, and any `fault` that rules it out. The authors' prompts add quotes, so outer ones go."""
    title = pl.col("title").str.strip_chars('" ')
    fault = (
        pl.when(title.fill_null("").str.len_chars() < 2)
        .then(pl.lit("broken_title"))
        .when(title.str.count_matches(" ") >= MAX_TITLE_WORDS)
        .then(pl.lit("long_title"))
    )
    batches = track_progress(amazon.iter_title_batches(metadata), "Reading titles")
    return pl.concat(batch.with_columns(title, fault=fault) for batch in batches).unique("id", keep="first")


def _widened(
    reviews: pl.LazyFrame, titles: pl.DataFrame, first: datetime, last: datetime, items: int
) -> tuple[pl.DataFrame, datetime, dict[str, int]]:
    """The reviews that are kept, in the file's order; the window's start; and how many go for each reason."""
    total, earliest = reviews.select(pl.len(), pl.col("time").min()).collect(engine="streaming").row(0)
    usable = titles.filter(pl.col("fault").is_null()).select("id")
    while True:
        window = reviews.filter(pl.col("time").is_between(first.timestamp(), last.timestamp())).collect()
        titled = window.join(usable, on="id", how="semi", maintain_order="left")
        kept = _core(titled)
        if kept["id"].n_unique() >= items or first.timestamp() <= max(earliest, 0):
            break
        first = first.replace(year=first.year - 1)
    faults = window.select("id").join(titles.select("id", "fault"), on="id")["fault"]
    counts = {
        "outside_window": total - window.height,
        "no_metadata": window.height - len(faults),
        **{fault: int((faults == fault).sum()) for fault in ("broken_title", "long_title")},
        "not_in_core": titled.height - kept.height,
    }
    return kept, first, counts


def _core(reviews: pl.DataFrame) -> pl.DataFrame:
    enough = (pl.len().over("user") >= K_CORE) & (pl.len().over("id") >= K_CORE)
    while (kept := reviews.filter(enough)).height < reviews.height:
        reviews = kept
    return reviews


def _numbered(kept: pl.DataFrame, titles: pl.DataFrame) -> list[tuple[str, str]]:
    """Each item's ASIN and title, in the order of their ids."""
    items = kept.select("id").unique(maintain_order=True).join(titles, on="id", maintain_order="left")
    catalogue = items.select("id", "title").rows()
    random.Random(_SHUFFLE_SEED).shuffle(catalogue)
    return catalogue


def _write(
    out: Path, stem: str, catalogue: list[tuple[str, str]], events: pl.DataFrame, parts: dict[str, pl.Series]
) -> None:
    """The file in info/ comes last, since a split is found by it."""
    asins, titles = (pl.Series(column) for column in zip(*catalogue, strict=True))
    ids = events["id"].replace_strict(asins, range(len(asins)), return_dtype=pl.UInt32)
    columns = [events["id"], ids, titles.gather(ids), events["rating"], events["time"].cast(pl.Int64)]
    lists = [column.to_list() for column in columns]

    def rows(positions: pl.Series) -> Iterator[list[object]]:
        for user, earlier, at in events[positions].select("user", "earlier", at=positions).iter_rows():
            yield [user, *(cell for own in lists for cell in (own[at - earlier : at], own[at]))]

    for folder in (*parts, "info"):
        (out / folder).mkdir(exist_ok=True)
    for part, positions in parts.items():
        with atomic_write(out / part / f"{stem}.csv") as draft, draft.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(CSV_COLUMNS)
            writer.writerows(track_progress(rows(positions), f"Writing {part}", len(positions)))
    with atomic_write(out / "info" / f"{stem}.txt") as draft:
        draft.write_text("".join(f"{title}\t{item}\n" for item, title in enumerate(titles)), encoding="utf-8")
