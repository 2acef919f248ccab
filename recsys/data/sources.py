"""Finds the data set that a user's `data` option means: a name, a folder or a public set's files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...core.errors import RecgraphError, format_choices
from . import storage
from .dataset import Dataset, assemble_dataset, empty_interactions_frame
from .datasets import amazon, d3, movielens, recbole
from .datasets.demo import read_demo
from .import_options import ImportOptions
from .import_store import DatasetVersion, ImportStore
from .io.formats import TABLE_EXTENSIONS
from .user_files import read_user_data

BUILT_IN_DATASETS = ("demo", *movielens.CHECKSUMS)


@dataclass(frozen=True)
class DataSource:
    """A data set that has been located, but not yet loaded."""

    name: str
    """What users' memory is kept under: a data set's name, or a folder's full path."""
    load: Callable[[], Dataset]
    revision: object = None
    """A value that changes when the data does."""
    split_files: d3.SplitFiles | None = None
    """The split's files, if the data is the training part of a prepared split."""
    table_files: tuple[Path | None, Path | None] | None = None
    """The items' file and the interactions', if they are tables whose columns a user may map."""
    store: ImportStore | None = None
    """Where it is stored, if it was imported."""
    is_writable: bool = True
    """Whether it takes live writes. Data that lasts only as long as a process or a request doesn't."""

    def load_version(self) -> DatasetVersion:
        """Load the data set, with what its import recorded. Data that was not imported has an empty manifest."""
        if self.store:
            return self.store.read()
        return DatasetVersion(self.load(), empty_interactions_frame(), {})


_FOLDER_LAYOUTS = {
    ("movies.dat", "ratings.dat"): movielens.read_1m,
    ("u.item", "u.data"): movielens.read_100k,
    ("movies.csv", "ratings.csv"): movielens.read_latest,
    storage.DATASET_FILES: storage.load_dataset,
}
"""Each layout's files, and its reader. A layout is recognised by its first file."""


def resolve_source(data: str, home: Path) -> DataSource:
    """Locate a data set by its name, its folder or a public set's files.

    Nothing is read or downloaded until the source's `load` is called.

    Raises:
        RecgraphError: If `data` means no data set.
    """
    if data == "demo":
        return DataSource(data, read_demo)
    if store := ImportStore.find(home, data):
        revision = _read_revision([store.manifest_path])
        return DataSource(data, lambda: store.read().dataset, revision, store=store)
    if data in movielens.CHECKSUMS:
        downloads = home / "downloads"
        return DataSource(data, lambda: read_dataset_folder(movielens.download(data, downloads)))

    path = Path(data).expanduser()
    source = detect_source(path)
    if source:
        return source
    if path.exists():
        raise RecgraphError(f"{data} is a file. Import it first: recgraph data import --items {data} --name NAME")
    choices = format_choices(data, dict.fromkeys([*BUILT_IN_DATASETS, *ImportStore.list_names(home)]))
    raise RecgraphError(f"There is no data set or folder {data!r}. {choices} Or run `recgraph data import`.")


def detect_source(path: Path) -> DataSource | None:
    """Recognise a folder or a public set's files. Return None for any other path.

    Raises:
        RecgraphError: If the path is a folder in no known layout.
    """
    if path.is_dir():
        return _detect_folder(path.resolve())
    return _detect_public_files(path.parent.resolve() / path.name)


def read_dataset_folder(folder: Path) -> Dataset:
    """Load a folder in any known layout."""
    return _detect_folder(folder).load()


def _detect_folder(folder: Path) -> DataSource:
    """Recognise a folder's layout. An items.csv goes before any other."""
    if not (folder / "items.csv").exists():
        for file_names, read in _FOLDER_LAYOUTS.items():
            files = [folder / name for name in file_names]
            if files[0].exists():
                return DataSource(str(folder), partial(read, folder), _read_revision(files))
        source = _detect_public_files(folder)
        if source:
            return source
    items = _find_table_file(folder, "items")
    if items:
        return _make_table_source(str(folder), items, _find_table_file(folder, "interactions"))
    raise RecgraphError(
        f"{folder} has no items.csv and is no MovieLens, Amazon or RecBole folder. Name its files: "
        "recgraph data import --items FILE --interactions FILE --name NAME"
    )


def _find_table_file(folder: Path, stem: str) -> Path | None:
    for extension in TABLE_EXTENSIONS:
        for file in (folder / f"{stem}{extension}", folder / f"{stem}{extension}.gz"):
            if file.exists():
                return file
    return None


def _make_table_source(name: str, items: Path | None, interactions: Path | None) -> DataSource:
    def load() -> Dataset:
        parsed = read_user_data(items, interactions, ImportOptions())
        if not parsed.catalog:
            raise RecgraphError(f"{interactions} has no rows. Give the whole file.")
        names = [file.name if file else "" for file in (interactions, items)]
        return assemble_dataset(parsed.catalog, parsed.interactions, parsed.notes, *names)

    revision = _read_revision(file for file in (items, interactions) if file)
    return DataSource(name, load, revision, table_files=(items, interactions))


def _detect_public_files(path: Path) -> DataSource | None:
    """Recognise an Amazon category, a D3 split or RecBole's atomic files.

    Where raw Amazon files lie beside a split of them, the raw ones are meant, since the split can
    also be named by any of its files.
    """
    return _detect_amazon(path) or _detect_split(path) or _detect_recbole(path)


def _detect_amazon(path: Path) -> DataSource | None:
    files = amazon.find_files(path)
    if not files:
        return None
    reviews, metadata = files
    # It is named for its reviews, so that every way to write a category means the same users.
    return DataSource(str(reviews), partial(amazon.read_amazon, reviews, metadata), _read_revision(files))


def _detect_split(path: Path) -> DataSource | None:
    files = d3.find_split(path)
    if not files:
        return None
    revision = _read_revision([files.info, files.part_path("train")])
    return DataSource(str(files.info), partial(d3.read_split, files), revision, split_files=files)


def _detect_recbole(path: Path) -> DataSource | None:
    files = recbole.find_files(path)
    if not files:
        return None
    items, interactions = files
    return _make_table_source(str(interactions), items, interactions)


def _read_revision(files: Iterable[Path]) -> object:
    """Return a value that changes when any of the files is changed or replaced."""
    stats = (file.stat() for file in files if file.exists())
    return tuple((stat.st_mtime_ns, stat.st_size, stat.st_ino) for stat in stats)
