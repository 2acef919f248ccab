"""What a person has seen or read, from a Letterboxd or Goodreads export, another table or a plain list."""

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
_LETTERBOXD = ("watched.csv", "diary.csv", "ratings.csv")
"""The files of its export that count. Ratings are last, since that file has each film's current one."""
_COLUMNS = {
    **DISAMBIGUATING_COLUMNS,
    "isbn13": ("isbn13",),
    "rating": ("my_rating", "your_rating", "rating", "stars", "score"),
    "finished": ("watched_date", "date_read", "date_watched", "date_rated", "last_date_read"),
    "added": ("date", "date_added", "timestamp", "time"),
    "shelf": ("exclusive_shelf", "read_status"),
}
_SCALES = (5, 10, 100)
_UNREAD = r"(?i)^(want.)?to.read$|wish"


class Past(ItemReference, total=False):
    """An item of a person's history."""

    opinion: Literal["liked", "disliked", "seen"] | None
    """Left out where they gave none, which counts as a like unless another entry for the item has one."""
    source: str
    """Where it came from, for notes: "ratings.csv, row 7"."""


def read_history(path: str | Path, dates: DateOrder | None = None) -> list[Past]:
    """The input `history`, oldest first. `dates` is "day-first" or "month-first", for a file that doesn't show it."""
    path = Path(path).expanduser()
    if path.suffix.lower() == ".zip":
        with TemporaryDirectory() as folder:
            return read_history(_unpacked(path, Path(folder)), dates)
    files = [path / name for name in _LETTERBOXD if (path / name).exists()] if path.is_dir() else [path]
    if not files:
        raise RecgraphError(f"{path} is a folder with no {' or '.join(_LETTERBOXD)}. Name the file that you mean.")
    frame = pl.concat([_events(file, dates) for file in files], how="diagonal")
    if frame.is_empty():
        raise RecgraphError(f"{path} has nothing that was seen or read. Books that are still to read don't count.")
    if frame.height > MAX_HISTORY_LENGTH:
        raise RecgraphError(
            f"{path} has {frame.height:,} rows. Keep one person's latest {MAX_HISTORY_LENGTH:,} or fewer."
        )
    events: list[Any] = frame.sort("time", maintain_order=True).drop("time").to_dicts()
    entries: list[Any] = [{name: cell for name, cell in event.items() if cell is not None} for event in events]
    return entries


def _unpacked(path: Path, folder: Path) -> Path:
    """The files nearest the top, since deleted/ and orphaned/ have files of the same names."""
    try:
        with zipfile.ZipFile(path) as archive:
            parts = [part for part in archive.infolist() if Path(part.filename).name in _LETTERBOXD]
            if not parts:
                raise RecgraphError(f"{path} is not a Letterboxd export. Unpack it, and name the file that you mean.")
            top = min(part.filename.count("/") for part in parts)
            for part in (part for part in parts if part.filename.count("/") == top):
                if part.file_size > MAX_ZIP_MEMBER_BYTES:
                    raise RecgraphError(
                        f"{part.filename} in {path} is over {MAX_ZIP_MEMBER_BYTES >> 20} MB. Shorten it."
                    )
                (folder / Path(part.filename).name).write_bytes(archive.read(part))
    except (OSError, zipfile.BadZipFile, zlib.error, NotImplementedError) as error:
        raise RecgraphError(f"Can't unpack {path} ({error}). Check its name, or download it again.") from error
    return folder


def _events(path: Path, dates: DateOrder | None) -> pl.DataFrame:
    table = replace(read_item_list(path), date_order=dates).resolve_columns({}, _COLUMNS)
    letterboxd, goodreads = "letterboxd_uri" in table.frame, {"shelf", "author_l_f"} <= set(table.frame.columns)
    if letterboxd and "watchlist" in path.name.lower():
        raise RecgraphError(f"{path} lists films that are still to be seen. Pass ratings.csv, or the export's zip.")
    for name in ("user", "user_id"):
        if name in table.frame and table.frame[name].n_unique() > 1:
            raise RecgraphError(f"{path} has several users in its column {name}. Keep one person's rows.")

    def texts(name: str) -> pl.Series:
        return (
            table.text_column(name) if name in table.frame else pl.Series([None] * table.frame.height, dtype=pl.String)
        )

    shelf, rated = texts("shelf"), _opinions(table, goodreads, fixed_scale=letterboxd or goodreads)
    isbns = [texts(name).str.strip_chars('="').replace("", None) for name in ("isbn", "isbn13")]
    moments = [parse_timestamps(table, name) for name in ("finished", "added") if name in table.frame]
    frame = pl.select(
        texts("id").alias("goodreads_id" if goodreads else "id"),
        title=strip_markup_column(texts("title")),
        year=texts("year").str.extract(r"^(-?\d{1,4})\b", 1).cast(pl.Int64),
        author=texts("author").str.split("|").list.first(),
        isbn=pl.coalesce(isbns),
        opinion=pl.coalesce(rated, pl.when(shelf.str.to_lowercase() != "read").then(pl.lit("seen"))),
        source=f"{table.name}, row " + table.frame[ROW_NUMBER].cast(pl.String),
        time=pl.coalesce(*moments, pl.lit(None, pl.Float64)),
    )
    frame = frame.filter(~shelf.str.contains(_UNREAD).fill_null(False))
    return frame.reverse() if goodreads else frame  # its export starts with the latest


def _opinions(table: Table, zero_is_unrated: bool, fixed_scale: bool) -> pl.Expr:
    """As in a data set, a like is above 60% of the scale and a dislike up to 40%. But one person's highest rating may
    be a 3, so the scale is the least of the usual ones that holds it."""
    if "rating" not in table.frame:
        return pl.lit(None, pl.String)
    ratings = parse_numbers(table, "rating").cast(pl.Float64)
    ratings = ratings.replace(0, None) if zero_is_unrated else ratings
    given = set(ratings.drop_nulls())
    scales = _SCALES[:1] if fixed_scale else (1,) if given <= {-1, 0, 1} and given - {1} else _SCALES
    top = next((scale for scale in scales if scale >= max(given, default=0)), None)
    if top is None:
        table.raise_bad_cell(
            "rating", ratings > scales[-1], f"which is above {scales[-1]}. Correct it, or leave it empty."
        )
    fifths = pl.lit(ratings * 5)  # Polars makes 3 / 5 a little more than 0.6
    liked = pl.when(fifths > 3 * top).then(pl.lit("liked"))
    return liked.when(fifths > 2 * top).then(pl.lit("seen")).when(fifths <= 2 * top).then(pl.lit("disliked"))
