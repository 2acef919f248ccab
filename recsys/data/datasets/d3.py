"""An Amazon category as the code of D3 (Bao et al., 2024) and IGD (Lin et al., 2025) splits it.

A folder has info/, train/, valid/ and test/, each with one file for each category.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ....core.errors import RecgraphError, format_choices
from ....core.notes import Note, note
from ...catalog.catalog import Catalog
from ...catalog.interactions import Interactions
from ..dataset import Dataset
from ..io.numbers import strip_markup
from ..io.table import ROW_NUMBER, read_csv, read_text
from .d3_rows import HISTORY_WINDOW, SequenceRow, rebuild_sequences

SPLIT_PARTS = ("train", "valid", "test")
_WINDOW = re.compile(r"_\d+_\d{4}-\d\d?-\d{4}-\d\d?$")
_COLUMNS = {"history_item_id": ("history_item_id",), "item_id": ("item_id",)}
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_USER = {"user_id": ("user_id",)}


@dataclass(frozen=True)
class SplitFiles:
    info: Path
    """Each item's title, a tab and its id."""

    def part_path(self, name: str) -> Path:
        plain = self.info.parents[1] / name / f"{self.info.stem}.csv"
        for file in (plain, plain.with_suffix(".csv.gz")):
            if file.is_file():
                return file
        raise RecgraphError(f"There is no {plain}. Put the {name} rows that go with {self.info.name} there.")


def find_split(path: Path) -> SplitFiles | None:
    """The files that `path` means: FOLDER/CATEGORY, any of its files, or a folder of one category."""
    is_file = path.is_file() and path.parent.name in ("info", *SPLIT_PARTS)
    folder = path.parents[1] if is_file else path if path.is_dir() else path.parent
    stems = sorted(file.stem for file in folder.glob("info/[!.]*.txt"))
    if not stems or not (folder / "train").is_dir() or (path.is_file() and not is_file):
        return None
    categories = [_WINDOW.sub("", stem) for stem in stems]
    # A category that was prepared for several windows goes by its files' whole name.
    names = [name if categories.count(name) == 1 else stem for name, stem in zip(categories, stems, strict=True)]
    given = re.sub(r"\.(txt|csv|csv\.gz)$", "", path.name)
    meant = [stem for stem in stems if path.is_dir() or given in (stem, _WINDOW.sub("", stem))]
    if not meant:
        raise RecgraphError(f"{folder} has no split of {given!r}. {format_choices(given, names)}")
    if len(meant) > 1:
        own = [name for name, stem in zip(names, stems, strict=True) if stem in meant]
        raise RecgraphError(f"{folder} holds several splits: {', '.join(own)}. Name one, like {folder / own[0]}.")
    return SplitFiles(folder / "info" / f"{meant[0]}.txt")


def read_split(files: SplitFiles) -> Dataset:
    """The whole catalogue, and the training rows as one sequence for each user, with repeats and without ratings."""
    catalog, notes = _catalog(files.info)
    train = files.part_path("train")
    sequences, loose = rebuild_sequences(read_rows(train, catalog))
    if loose:
        what = f"Rows of train/{train.name} whose history is in no other row start a sequence of their own: {loose:,}."
        notes.append(note("loose_rows", f"{what} Their histories are trained on too."))
    pieces: Counter[str | None] = Counter()
    users = []
    for user, _ in sequences:
        pieces[user] += 1
        users.append(str(pieces[user]) if user is None else user if pieces[user] == 1 else f"{user}#{pieces[user]}")
    rows = [[catalog.rows[item] for item in sequence] for _, sequence in sequences]
    frame = pl.DataFrame({"user": users, "row": rows}).explode("row")
    return Dataset(catalog, Interactions(frame, len(catalog)), notes)


def read_rows(path: Path, catalog: Catalog) -> Iterator[SequenceRow]:
    table = read_csv(path, _COLUMNS).resolve_columns(_COLUMNS, _USER)
    name = f"{path.parent.name}/{path.name}"
    if table.frame.is_empty():
        raise RecgraphError(f"{name} has no rows. Prepare the split again, from more reviews.")
    users = pl.col("user_id") if "user_id" in table.frame else pl.lit(None)
    ids = {item: item for item in catalog.ids}  # so that millions of rows share one string for each item
    for number, user, listed, target in table.frame.select(ROW_NUMBER, users, *_COLUMNS).iter_rows():
        cells = [cell.strip(" '\"") for cell in (listed or "").strip("[]").split(",")]
        if not all(cells) or not target or len(cells) > HISTORY_WINDOW:
            raise RecgraphError(
                f"{name}, row {number}, needs an item_id, and 1 to {HISTORY_WINDOW} "
                "ids like [4, 17] as its history_item_id. "
                "Correct the row, or remove it."
            )
        try:
            yield SequenceRow(user, tuple(ids[cell] for cell in cells), ids[target.removesuffix(".0")])
        except KeyError as error:
            raise RecgraphError(
                f"{name}, row {number}: the file in info/ has no item {error}. Use the files of one preparation."
            ) from None


def _catalog(path: Path) -> tuple[Catalog, list[Note]]:
    titles: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        title, tab, item = (_unquoted(part.strip(" ")) for part in line.rstrip().rpartition("\t"))
        if not tab or not item.isdecimal():
            raise RecgraphError(f"{path}, line {number}, is not a title, a tab and an item's number. Correct it.")
        if item in titles:
            raise RecgraphError(f"{path}, line {number}: an earlier item has the id {item} too. Give each its own.")
        titles[item] = strip_markup(title)
    if not titles:
        raise RecgraphError(f"{path} has no items. Prepare the split again.")
    frame = pl.DataFrame({"id": list(titles), "title": [title or f"Item {item}" for item, title in titles.items()]})
    untitled = sum(not title for title in titles.values())
    named = note("untitled_items", f"Items of {path.name} with no title are named for their id: {untitled:,}.")
    return Catalog(frame, {}), [named] if untitled else []


def _unquoted(cell: str) -> str:
    """Only a spreadsheet puts quotes around a title: the preparation strips them."""
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell
