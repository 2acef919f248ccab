"""Reads one user's history from a Letterboxd or Goodreads export, another table or a plain list."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import polars as pl

from ....core.errors import RecgraphError
from ....core.markup import strip_markup_column
from ...catalog.item_reference import ItemReference
from .item_lists import DISAMBIGUATING_COLUMNS, read_item_list
from .numbers import parse_numbers, parse_timestamps
from .table import ROW_NUMBER, DateOrder, Table

MAX_HISTORY_LENGTH = 50_000
MAX_ZIP_MEMBER_BYTES = 2**26
"""How many bytes a file in an export's zip may unpack to."""
_LETTERBOXD_FILES = ("watched.csv", "diary.csv", "ratings.csv")
"""The files of its export that count. Ratings are last, as that file has each film's current one."""
_HISTORY_COLUMNS = {
    **DISAMBIGUATING_COLUMNS,
    "isbn13": ("isbn13",),
    "rating": ("my_rating", "your_rating", "rating", "stars", "score"),
    "finished": ("watched_date", "date_read", "date_watched", "date_rated", "last_date_read"),
    "added": ("date", "date_added", "timestamp", "time"),
    "shelf": ("exclusive_shelf", "read_status"),
}
_UNREAD_SHELF_PATTERN = r"(?i)^(want.)?to.read$|wish"


class Past(ItemReference, total=False):
    """An item of a person's history."""

    opinion: Literal["liked", "disliked", "seen"] | None
    """Left out where they gave none, which counts as a like unless another entry for the item has one."""
    source: str
    """Where it came from, for notes: "ratings.csv, row 7"."""


def read_history(path: str | Path, dates: DateOrder | None = None) -> list[Past]:
    """Read what one user has seen or read, as the graphs' input `history`.

    Args:
        path: A Letterboxd export (its zip, its folder or one of its files), a Goodreads export,
            another table with titles or ids, or a plain list of titles.
        dates: "day-first" or "month-first", for a file whose dates don't show which.

    Returns:
        The entries, oldest first. Books that are still to read are left out.

    Raises:
        RecgraphError: If the file can't be read, has no entries or too many, or has several users.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() == ".zip":
        with TemporaryDirectory() as folder:
            _unpack_letterboxd_export(path, Path(folder))
            return read_history(folder, dates)

    files = [path]
    if path.is_dir():
        files = [path / name for name in _LETTERBOXD_FILES if (path / name).exists()]
    if not files:
        names = " or ".join(_LETTERBOXD_FILES)
        raise RecgraphError(f"{path} is a folder with no {names}. Name the file that you mean.")

    frame = pl.concat([_read_history_file(file, dates) for file in files], how="diagonal")
    if frame.is_empty():
        raise RecgraphError(f"{path} has nothing that was seen or read. Books that are still to read don't count.")
    if frame.height > MAX_HISTORY_LENGTH:
        raise RecgraphError(
            f"{path} has {frame.height:,} rows. Keep one person's latest {MAX_HISTORY_LENGTH:,} or fewer."
        )
    entries: list[Any] = []
    for row in frame.sort("time", maintain_order=True).drop("time").to_dicts():
        entries.append({name: cell for name, cell in row.items() if cell is not None})
    return entries


def _unpack_letterboxd_export(path: Path, folder: Path) -> None:
    """Unpack the files nearest the top, since deleted/ and orphaned/ have files of the same names."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if Path(member.filename).name in _LETTERBOXD_FILES]
            if not members:
                raise RecgraphError(f"{path} is not a Letterboxd export. Unpack it, and name the file that you mean.")
            min_depth = min(member.filename.count("/") for member in members)
            for member in members:
                if member.filename.count("/") != min_depth:
                    continue
                if member.file_size > MAX_ZIP_MEMBER_BYTES:
                    limit_mb = MAX_ZIP_MEMBER_BYTES >> 20
                    raise RecgraphError(f"{member.filename} in {path} is over {limit_mb} MB. Shorten it.")
                (folder / Path(member.filename).name).write_bytes(archive.read(member))
    except (OSError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        message = f"Can't unpack {path} ({error}). Check its name, or download it again."
        raise RecgraphError(message) from error


def _read_history_file(path: Path, dates: DateOrder | None) -> pl.DataFrame:
    """Read one file into a frame with the keys of `Past` as its columns, and `time`."""
    table = replace(read_item_list(path), date_order=dates).resolve_columns({}, _HISTORY_COLUMNS)
    is_letterboxd = "letterboxd_uri" in table.frame
    is_goodreads = "shelf" in table.frame and "author_l_f" in table.frame
    if is_letterboxd and "watchlist" in path.name.lower():
        raise RecgraphError(f"{path} lists films that are still to be seen. Pass ratings.csv, or the export's zip.")
    for name in ("user", "user_id"):
        if name in table.frame and table.frame[name].n_unique() > 1:
            raise RecgraphError(f"{path} has several users in its column {name}. Keep one person's rows.")

    def text_or_nulls(name: str) -> pl.Series:
        if name in table.frame:
            return table.text_column(name)
        return pl.Series([None] * table.frame.height, dtype=pl.String)

    shelf = text_or_nulls("shelf")
    rating_opinion = _convert_ratings_to_opinions(
        table,
        zero_is_unrated=is_goodreads,
        is_five_star=is_letterboxd or is_goodreads,
    )
    shelf_opinion = pl.when(shelf.str.to_lowercase() != "read").then(pl.lit("seen"))
    # Goodreads writes an ISBN as the formula ="0123456789".
    isbns = [text_or_nulls(name).str.strip_chars('="').replace("", None) for name in ("isbn", "isbn13")]
    times = [parse_timestamps(table, name) for name in ("finished", "added") if name in table.frame]
    frame = pl.select(
        text_or_nulls("id").alias("goodreads_id" if is_goodreads else "id"),
        title=strip_markup_column(text_or_nulls("title")),
        year=text_or_nulls("year").str.extract(r"^(-?\d{1,4})\b", 1).cast(pl.Int64),
        author=text_or_nulls("author").str.split("|").list.first(),
        isbn=pl.coalesce(isbns),
        opinion=pl.coalesce(rating_opinion, shelf_opinion),
        source=f"{table.name}, row " + table.frame[ROW_NUMBER].cast(pl.String),
        time=pl.coalesce(*times, pl.lit(None, pl.Float64)),
    )
    frame = frame.filter(~shelf.str.contains(_UNREAD_SHELF_PATTERN).fill_null(False))
    if is_goodreads:  # its export starts with the latest
        return frame.reverse()
    return frame


def _convert_ratings_to_opinions(table: Table, zero_is_unrated: bool, is_five_star: bool) -> pl.Expr:
    """Map each rating to "liked", "seen" or "disliked", and a missing one to null.

    As in a data set, a like is above 60% of the scale and a dislike up to 40%. But one person's
    highest rating may be a 3, so the scale is the smallest of the usual ones that holds it.
    """
    if "rating" not in table.frame:
        return pl.lit(None, pl.String)
    ratings = parse_numbers(table, "rating").cast(pl.Float64)
    if zero_is_unrated:
        ratings = ratings.replace(0, None)

    values = set(ratings.drop_nulls())
    if is_five_star:
        scales = [5]
    elif values <= {-1, 0, 1} and values - {1}:  # thumbs up and down
        scales = [1]
    else:
        scales = [5, 10, 100]
    highest = max(values, default=0)
    max_rating = next((scale for scale in scales if scale >= highest), None)
    if max_rating is None:
        problem = f"which is above {scales[-1]}. Correct it, or leave it empty."
        table.raise_bad_cell("rating", ratings > scales[-1], problem)

    # Multiply, and don't divide: Polars makes 3 / 5 a little more than 0.6.
    fifths = pl.lit(ratings * 5)
    return (
        pl.when(fifths > 3 * max_rating)
        .then(pl.lit("liked"))
        .when(fifths > 2 * max_rating)
        .then(pl.lit("seen"))
        .when(fifths <= 2 * max_rating)
        .then(pl.lit("disliked"))
    )
