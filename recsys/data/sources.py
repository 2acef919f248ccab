"""From what a user gives as `data` to a data set."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...core.errors import RecgraphError, choices
from . import amazon, d3, movielens, stored
from .dataset import INTERACTION_COLUMNS, ITEM_COLUMNS, Dataset, build_dataset
from .demo import read_demo
from .tables import read_csv

BUILT_IN = ("demo", *movielens.CHECKSUMS)


@dataclass(frozen=True)
class Source:
    name: str
    """What users' memory is kept under: a data set's name, or a folder's full path."""
    load: Callable[[], Dataset]
    revision: object = None
    """Changes when the data does."""
    split: d3.SplitFiles | None = None
    """The files, if the data is the training part of a ready split."""


def read_folder(folder: Path) -> Dataset:
    events = folder / "interactions.csv"
    items = read_csv(folder / "items.csv", ITEM_COLUMNS)
    return build_dataset(items, read_csv(events, INTERACTION_COLUMNS) if events.exists() else None)


_LAYOUTS = {
    ("items.csv", "interactions.csv"): read_folder,
    ("movies.dat", "ratings.dat"): movielens.read_1m,
    ("u.item", "u.data"): movielens.read_100k,
    ("movies.csv", "ratings.csv"): movielens.read_latest,
    stored.FILES: stored.read_stored,
}


def locate(data: str, home: Path) -> Source:
    """A built-in name, a folder or an Amazon category. Nothing is read or downloaded until `load` is called."""
    if data == "demo":
        return Source(data, read_demo)
    if data in movielens.CHECKSUMS:
        return Source(data, lambda: _folder(movielens.download(data, home / "downloads")).load())
    folder = Path(data).expanduser()
    if folder.is_dir():
        return _folder(folder.resolve())
    if source := _category(folder.parent.resolve() / folder.name):
        return source
    if folder.exists():
        raise RecgraphError(f"{data} is a file. Pass a folder that holds items.csv and, optionally, interactions.csv.")
    raise RecgraphError(
        f"There is no data set or folder {data!r}. {choices(data, BUILT_IN)} Or pass a folder that holds items.csv."
    )


def _folder(folder: Path) -> Source:
    for names, read in _LAYOUTS.items():
        if (folder / names[0]).exists():
            return Source(str(folder), partial(read, folder), _revision(folder / name for name in names))
    if source := _category(folder):
        return source
    raise RecgraphError(
        f"{folder} has no items.csv and is no MovieLens or Amazon folder. Save the catalogue there as items.csv, "
        "with the columns item_id and title."
    )


def _category(path: Path) -> Source | None:
    """Where raw files lie beside a split of them, the raw ones are meant: a split is also named by any of its files."""
    return _amazon(path) or _split(path)


def _split(path: Path) -> Source | None:
    if not (files := d3.find_split(path)):
        return None
    revision = _revision([files.info, files.part("train")])
    return Source(str(files.info), partial(d3.read_split, files), revision, files)


def _amazon(path: Path) -> Source | None:
    """It is named for its reviews, so that every way to write a category means the same users."""
    if not (files := amazon.find_files(path)):
        return None
    return Source(str(files[0]), partial(amazon.read_amazon, *files), _revision(files))


def _revision(files: Iterable[Path]) -> object:
    return tuple((stat.st_mtime_ns, stat.st_size) for stat in (file.stat() for file in files if file.exists()))
