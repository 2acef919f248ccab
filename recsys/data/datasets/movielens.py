"""The three layouts of MovieLens (GroupLens; Harper and Konstan, 2015), and their download."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from ....core.errors import RecgraphError
from ....core.files import file_lock
from ...text.titles import split_year
from ..dataset import INTERACTION_COLUMNS, ITEM_COLUMNS, Dataset, build_dataset
from ..io.table import ROW_NUMBER, Table, read_csv, read_text

BASE_URL = "https://files.grouplens.org/datasets/movielens"
CHECKSUMS = {
    "ml-100k": "md5:0e33842e24a9c977be4e0107933c0723",
    "ml-1m": "md5:c4d9eecfca2ab87c1945afe126590906",
    "ml-latest-small": "sha256:696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436",
}
_RATINGS = ["user_id", "item_id", "rating", "timestamp"]
_GENRES_100K = (
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical Mystery "
    "Romance Sci-Fi Thriller War Western"
).split()


def read_1m(folder: Path) -> Dataset:
    movies = _headless(folder / "movies.dat", "::", ["id", "title", "genres"])
    return _dataset(movies, _headless(folder / "ratings.dat", "::", _RATINGS))


def read_100k(folder: Path) -> Dataset:
    movies = _headless(folder / "u.item", "|", ["id", "title", "released", "video", "url", "unknown", *_GENRES_100K])
    flagged = [pl.when(pl.col(genre) == "1").then(pl.lit(genre)) for genre in _GENRES_100K]
    frame = movies.frame.with_columns(genres=pl.concat_str(flagged, separator="|", ignore_nulls=True))
    return _dataset(Table(movies.name, frame), _headless(folder / "u.data", "\t", _RATINGS))


def read_latest(folder: Path) -> Dataset:
    movies = read_csv(folder / "movies.csv", ITEM_COLUMNS).resolve_columns(ITEM_COLUMNS | {"genres": ("genres",)})
    return _dataset(movies, read_csv(folder / "ratings.csv", INTERACTION_COLUMNS))


def download(name: str, into: Path) -> Path:
    """The folder of a public set, fetched from its publisher the first time."""
    import pooch

    folder, url = into / name, f"{BASE_URL}/{name}.zip"
    with file_lock(folder):
        if not folder.exists():
            remedy = f"Try again, or unzip {url} yourself and pass its folder as the data."
            with TemporaryDirectory(dir=into) as scratch:
                try:
                    archive = pooch.retrieve(url, CHECKSUMS[name], f"{name}.zip", scratch, progressbar=True)
                except OSError as error:
                    raise RecgraphError(f"Can't download {name} ({type(error).__name__}). {remedy}") from error
                except ValueError as error:
                    raise RecgraphError(f"The download of {name} fails its checksum. {remedy}") from error
                shutil.unpack_archive(archive, scratch)
                Path(scratch, name).rename(folder)
    return folder


def _headless(path: Path, separator: str, names: list[str]) -> Table:
    lines = pl.DataFrame({"line": read_text(path).split("\n")}).with_row_index(ROW_NUMBER, 1)
    lines = lines.filter(pl.col("line").str.strip_chars() != "")
    uneven = lines["line"].str.count_matches(separator, literal=True) != len(names) - 1
    if uneven.any():
        problem = f"which is not {len(names)} fields joined by {separator!r}. Restore the published file."
        Table(path.name, lines, separator).raise_bad_cell("line", uneven, problem)
    cells = pl.col("line").str.split_exact(separator, len(names) - 1).struct.rename_fields(names)
    return Table(
        path.name, lines.select(ROW_NUMBER, cells).unnest("line").with_columns(pl.col(names).str.strip_chars())
    )


def _dataset(movies: Table, ratings: Table) -> Dataset:
    years = [split_year(title or "")[1] for title in movies.frame["title"]]
    genres = pl.col("genres").replace(["(no genres listed)", ""], None)
    frame = movies.frame.select(ROW_NUMBER, "id", "title", pl.Series("year", years, pl.Int64).cast(pl.String), genres)
    return build_dataset(Table(movies.name, frame), ratings)
