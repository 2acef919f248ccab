"""The three layouts of MovieLens (GroupLens; Harper and Konstan, 2015), and their download."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ....core.errors import RecgraphError
from ....core.files import file_lock
from ...catalog.interactions import Interactions
from ...text.titles import split_year
from ..dataset import Dataset, build_dataset
from ..io.column_roles import INTERACTION_COLUMNS, ITEM_COLUMNS
from ..io.table import ROW_NUMBER, Table, read_csv, read_text

BASE_URL = "https://files.grouplens.org/datasets/movielens"
CHECKSUMS = {
    "ml-100k": "md5:0e33842e24a9c977be4e0107933c0723",
    "ml-1m": "md5:c4d9eecfca2ab87c1945afe126590906",
    "ml-latest-small": "sha256:696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
}
_RATING_COLUMNS = ["user_id", "item_id", "rating", "timestamp"]
_TAG_COLUMNS = {**INTERACTION_COLUMNS, "tag": ("tag",)}
_GENRES_100K = (
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror "
    "Musical Mystery Romance Sci-Fi Thriller War Western"
).split()


def read_1m(folder: Path) -> Dataset:
    """Load a folder with movies.dat and ratings.dat, as MovieLens 1M has."""
    movies = _read_headerless(folder / "movies.dat", "::", ["id", "title", "genres"])
    ratings = _read_headerless(folder / "ratings.dat", "::", _RATING_COLUMNS)
    return _build_movie_dataset(movies, ratings)


def read_100k(folder: Path) -> Dataset:
    """Load a folder with u.item and u.data, as MovieLens 100K has."""
    columns = ["id", "title", "released", "video", "url", "unknown", *_GENRES_100K]
    movies = _read_headerless(folder / "u.item", "|", columns)
    genre_names = [pl.when(pl.col(genre) == "1").then(pl.lit(genre)) for genre in _GENRES_100K]
    genres = pl.concat_str(genre_names, separator="|", ignore_nulls=True)
    movies = Table(movies.name, movies.frame.with_columns(genres=genres))
    ratings = _read_headerless(folder / "u.data", "\t", _RATING_COLUMNS)
    return _build_movie_dataset(movies, ratings)


def read_latest(folder: Path) -> Dataset:
    """Load a folder with movies.csv and ratings.csv, and perhaps tags.csv, as MovieLens Latest has."""
    movies = read_csv(folder / "movies.csv", ITEM_COLUMNS)
    movies = movies.resolve_columns(ITEM_COLUMNS | {"genres": ("genres",)})
    ratings = read_csv(folder / "ratings.csv", INTERACTION_COLUMNS)
    dataset = _build_movie_dataset(movies, ratings)
    if not (folder / "tags.csv").exists():
        return dataset
    return _attach_tags(dataset, read_csv(folder / "tags.csv", _TAG_COLUMNS).resolve_columns(_TAG_COLUMNS))


def download(name: str, downloads: Path) -> Path:
    """Return the folder of a set in `CHECKSUMS`, fetching it from GroupLens the first time.

    Raises:
        RecgraphError: If the download fails, or doesn't match its checksum.
    """
    import pooch

    folder = downloads / name
    url = f"{BASE_URL}/{name}.zip"
    remedy = f"Try again, or unzip {url} yourself and pass its folder as the data."
    with file_lock(folder):
        if folder.exists():
            return folder
        with TemporaryDirectory(dir=downloads) as scratch:
            try:
                archive = pooch.retrieve(url, CHECKSUMS[name], f"{name}.zip", scratch, progressbar=True)
            except OSError as error:
                message = f"Can't download {name} ({type(error).__name__}). {remedy}"
                raise RecgraphError(message) from error
            except ValueError as error:
                message = f"The download of {name} fails its checksum. {remedy}"
                raise RecgraphError(message) from error
            shutil.unpack_archive(archive, scratch)
            Path(scratch, name).rename(folder)
    return folder


def _read_headerless(path: Path, separator: str, columns: list[str]) -> Table:
    """Read a file with no header and no quoting, whose separator may be several characters."""
    lines = pl.DataFrame({"line": read_text(path).split("\n")}).with_row_index(ROW_NUMBER, 1)
    lines = lines.filter(pl.col("line").str.strip_chars() != "")
    separator_count = len(columns) - 1
    is_malformed = lines["line"].str.count_matches(separator, literal=True) != separator_count
    if is_malformed.any():
        problem = f"which is not {len(columns)} fields joined by {separator!r}. Restore the published file."
        Table(path.name, lines, separator).raise_bad_cell("line", is_malformed, problem)
    cells = pl.col("line").str.split_exact(separator, separator_count).struct.rename_fields(columns)
    frame = lines.select(ROW_NUMBER, cells).unnest("line")
    return Table(path.name, frame.with_columns(pl.col(columns).str.strip_chars()))


def _build_movie_dataset(movies: Table, ratings: Table) -> Dataset:
    """Build a data set whose attributes are the genres, and the year from each title."""
    years = [split_year(title or "")[1] for title in movies.frame["title"]]
    year = pl.Series("year", years, pl.Int64).cast(pl.String)
    genres = pl.col("genres").replace(["(no genres listed)", ""], None)
    frame = movies.frame.select(ROW_NUMBER, "id", "title", year, genres)
    return build_dataset(Table(movies.name, frame), ratings)


def _attach_tags(dataset: Dataset, tags: Table) -> Dataset:
    """Put each user's tags for a film on their rating of it.

    A tag without a rating is left out, since a new event would change what the rankers were trained on.
    """
    catalog = dataset.catalog
    rows = catalog.frame.select("id").with_row_index("row")
    cells = pl.DataFrame([tags.text_column(name) for name in _TAG_COLUMNS]).drop_nulls()
    by_event = cells.join(rows, on="id", maintain_order="left").group_by("user", "row").agg(tags="tag")
    events = dataset.interactions.source_frame.join(by_event, on=["user", "row"], how="left", maintain_order="left")
    return replace(dataset, interactions=Interactions(events, len(catalog)))
