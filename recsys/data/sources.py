"""From what a user gives as `data` to a data set."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...core.errors import RecgraphError, format_choices
from . import storage
from .dataset import Dataset, assemble_dataset
from .datasets import amazon, d3, movielens, recbole
from .datasets.demo import read_demo
from .import_store import ImportStore
from .io.formats import TABLE_EXTENSIONS
from .user_files import ImportOptions, catalog_from_interactions, read_user_data

BUILT_IN_DATASETS = ("demo", *movielens.CHECKSUMS)


@dataclass(frozen=True)
class DataSource:
    name: str
    """What users' memory is kept under: a data set's name, or a folder's full path."""
    load: Callable[[], Dataset]
    revision: object = None
    """Changes when the data does."""
    split_files: d3.SplitFiles | None = None
    """The files, if the data is the training part of a ready split."""
    table_files: tuple[Path | None, Path | None] | None = None
    """The items' file and the interactions', if they are tables whose columns a user may map."""


_LAYOUTS = {
    ("movies.dat", "ratings.dat"): movielens.read_1m,
    ("u.item", "u.data"): movielens.read_100k,
    ("movies.csv", "ratings.csv"): movielens.read_latest,
    storage.DATASET_FILES: storage.load_dataset,
}


def resolve_source(data: str, home: Path) -> DataSource:
    """A name, a folder or a public set's files. Nothing is read or downloaded until `load` is called."""
    if data == "demo":
        return DataSource(data, read_demo)
    if imported := ImportStore.find(home, data):
        return DataSource(data, lambda: imported.read().dataset, _revision([imported.manifest_path]))
    if data in movielens.CHECKSUMS:
        return DataSource(data, lambda: _folder(movielens.download(data, home / "downloads")).load())
    if source := detect_source(path := Path(data).expanduser()):
        return source
    if path.exists():
        raise RecgraphError(f"{data} is a file. Import it first: recgraph data import --items {data} --name NAME")
    known = format_choices(data, dict.fromkeys([*BUILT_IN_DATASETS, *ImportStore.list_names(home)]))
    raise RecgraphError(f"There is no data set or folder {data!r}. {known} Or run `recgraph data import`.")


def detect_source(path: Path) -> DataSource | None:
    """A folder, which must be in a known layout, or the files of a public set."""
    return _folder(path.resolve()) if path.is_dir() else _category(path.parent.resolve() / path.name)


def read_dataset_folder(folder: Path) -> Dataset:
    return _folder(folder).load()


def _folder(folder: Path) -> DataSource:
    if not (folder / "items.csv").exists():
        for names, read in _LAYOUTS.items():
            if (folder / names[0]).exists():
                return DataSource(str(folder), partial(read, folder), _revision(folder / name for name in names))
        if source := _category(folder):
            return source
    if items := _table(folder, "items"):
        return _tables(str(folder), items, _table(folder, "interactions"))
    raise RecgraphError(
        f"{folder} has no items.csv and is no MovieLens, Amazon or RecBole folder. Name its files: "
        "recgraph data import --items FILE --interactions FILE --name NAME"
    )


def _table(folder: Path, stem: str) -> Path | None:
    files = (folder / f"{stem}{extension}{packed}" for extension in TABLE_EXTENSIONS for packed in ("", ".gz"))
    return next((file for file in files if file.exists()), None)


def _tables(name: str, items: Path | None, interactions: Path | None) -> DataSource:
    def load() -> Dataset:
        brought = read_user_data(items, interactions, ImportOptions())
        catalog, notes = (
            (brought.catalog, []) if brought.catalog else catalog_from_interactions(brought.tables["interactions"])
        )
        names = [file.name if file else "" for file in (interactions, items)]
        return assemble_dataset(catalog, brought.events, brought.notes + notes, *names)

    return DataSource(name, load, _revision(filter(None, (items, interactions))), table_files=(items, interactions))


def _category(path: Path) -> DataSource | None:
    """Where raw files lie beside a split of them, the raw ones are meant: a split is also named by any of its files."""
    return _amazon(path) or _split(path) or _recbole(path)


def _split(path: Path) -> DataSource | None:
    if not (files := d3.find_split(path)):
        return None
    revision = _revision([files.info, files.part_path("train")])
    return DataSource(str(files.info), partial(d3.read_split, files), revision, files)


def _amazon(path: Path) -> DataSource | None:
    """It is named for its reviews, so that every way to write a category means the same users."""
    if not (files := amazon.find_files(path)):
        return None
    return DataSource(str(files[0]), partial(amazon.read_amazon, *files), _revision(files))


def _recbole(path: Path) -> DataSource | None:
    return _tables(str(files[1]), *files) if (files := recbole.find_files(path)) else None


def _revision(files: Iterable[Path]) -> object:
    stats = (file.stat() for file in files if file.exists())
    return tuple((stat.st_mtime_ns, stat.st_size, stat.st_ino) for stat in stats)
