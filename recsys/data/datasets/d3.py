"""Reads an Amazon category as the code of D3 (Bao et al., 2024) and IGD (Lin et al., 2025) splits it.

A folder has info/, train/, valid/ and test/, each with one file for each category.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ....core.errors import RecgraphError, format_choices
from ....core.markup import strip_markup
from ....core.notes import Note, note
from ...catalog.catalog import Catalog
from ...catalog.interactions import Interactions
from ..dataset import Dataset
from ..io.table import ROW_NUMBER, read_csv, read_text
from .d3_rows import HISTORY_WINDOW, SequenceRow, rebuild_sequences

SPLIT_PARTS = ("train", "valid", "test")
_WINDOW_SUFFIX = re.compile(r"_\d+_\d{4}-\d\d?-\d{4}-\d\d?$")
"""What follows the category in a file's name: the k-core and the window, as in _5_2017-10-2018-11."""
_REQUIRED_COLUMNS = {"history_item_id": ("history_item_id",), "item_id": ("item_id",)}
_OPTIONAL_COLUMNS = {"user_id": ("user_id",)}
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


@dataclass(frozen=True)
class SplitFiles:
    """The files of one category's split."""

    info: Path
    """The file in info/. Each line has an item's title, a tab and its id."""

    def part_path(self, name: str) -> Path:
        """Return the file of "train", "valid" or "test", or raise `RecgraphError` if it is missing."""
        csv_path = self.info.parents[1] / name / f"{self.info.stem}.csv"
        for file in (csv_path, csv_path.with_suffix(".csv.gz")):
            if file.is_file():
                return file
        raise RecgraphError(f"There is no {csv_path}. Put the {name} rows that go with {self.info.name} there.")


def find_split(path: Path) -> SplitFiles | None:
    """Find the split that a path means: FOLDER/CATEGORY, any of its files, or a folder of one split.

    Returns:
        Its files, or None if the path is in no folder of splits.

    Raises:
        RecgraphError: If the category is unknown or ambiguous.
    """
    if path.is_file():
        if path.parent.name not in ("info", *SPLIT_PARTS):
            return None
        folder = path.parents[1]
    elif path.is_dir():
        folder = path
    else:
        folder = path.parent
    stems = sorted(file.stem for file in folder.glob("info/[!.]*.txt"))
    if not stems or not (folder / "train").is_dir():
        return None

    requested = re.sub(r"\.(txt|csv|csv\.gz)$", "", path.name)
    categories = [_WINDOW_SUFFIX.sub("", stem) for stem in stems]
    names = {}
    matches = []
    for stem, category in zip(stems, categories, strict=True):
        # A category that was prepared for several windows goes by its files' whole name.
        names[stem] = category if categories.count(category) == 1 else stem
        if path.is_dir() or requested in (stem, category):
            matches.append(stem)

    if not matches:
        choices = format_choices(requested, names.values())
        raise RecgraphError(f"{folder} has no split of {requested!r}. {choices}")
    if len(matches) > 1:
        choices = ", ".join(names[stem] for stem in matches)
        example = folder / names[matches[0]]
        raise RecgraphError(f"{folder} holds several splits: {choices}. Name one, like {example}.")
    return SplitFiles(folder / "info" / f"{matches[0]}.txt")


def read_split(files: SplitFiles) -> Dataset:
    """Load the whole catalogue, and the training rows as one sequence for each user.

    The sequences keep repeated items, and have no ratings.
    """
    catalog, notes = _read_catalog(files.info)
    train_path = files.part_path("train")
    sequences, loose_count = rebuild_sequences(read_rows(train_path, catalog))
    if loose_count:
        message = (
            f"Rows of train/{train_path.name} whose history is in no other row start a sequence "
            f"of their own: {loose_count:,}. Their histories are trained on too."
        )
        notes.append(note("loose_rows", message))

    # Each sequence needs a user of its own: 1, 2, ... if rows name none, or else U, U#2, ...
    sequence_counts: Counter[str | None] = Counter()
    users = []
    for user, _ in sequences:
        sequence_counts[user] += 1
        count = sequence_counts[user]
        if user is None:
            users.append(str(count))
        elif count == 1:
            users.append(user)
        else:
            users.append(f"{user}#{count}")

    rows = [[catalog.rows[item] for item in sequence] for _, sequence in sequences]
    frame = pl.DataFrame({"user": users, "row": rows}).explode("row")
    return Dataset(catalog, Interactions(frame, len(catalog)), notes)


def read_rows(path: Path, catalog: Catalog) -> Iterator[SequenceRow]:
    """Yield the rows of a file in train/, valid/ or test/.

    Raises:
        RecgraphError: If there are none, or one is malformed or has an item that the catalogue lacks.
    """
    table = read_csv(path, _REQUIRED_COLUMNS).resolve_columns(_REQUIRED_COLUMNS, _OPTIONAL_COLUMNS)
    name = f"{path.parent.name}/{path.name}"
    if table.frame.is_empty():
        raise RecgraphError(f"{name} has no rows. Prepare the split again, from more reviews.")
    users = pl.col("user_id") if "user_id" in table.frame else pl.lit(None)
    frame = table.frame.select(ROW_NUMBER, users, *_REQUIRED_COLUMNS)
    # With this, millions of rows share one string for each item.
    interned_ids = {item: item for item in catalog.ids}
    for number, user, history_cell, target in frame.iter_rows():
        history_ids = [item.strip(" '\"") for item in (history_cell or "").strip("[]").split(",")]
        if not all(history_ids) or not target or len(history_ids) > HISTORY_WINDOW:
            raise RecgraphError(
                f"{name}, row {number}, needs an item_id, and 1 to {HISTORY_WINDOW} "
                "ids like [4, 17] as its history_item_id. Correct the row, or remove it."
            )
        try:
            history = tuple(interned_ids[item] for item in history_ids)
            yield SequenceRow(user, history, interned_ids[target.removesuffix(".0")])
        except KeyError as error:
            raise RecgraphError(
                f"{name}, row {number}: the file in info/ has no item {error}. Use the files of one preparation."
            ) from None


def _read_catalog(path: Path) -> tuple[Catalog, list[Note]]:
    titles: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        title, tab, item = (_unquote(part.strip(" ")) for part in line.rstrip().rpartition("\t"))
        if not tab or not item.isdecimal():
            raise RecgraphError(f"{path}, line {number}, is not a title, a tab and an item's number. Correct it.")
        if item in titles:
            raise RecgraphError(f"{path}, line {number}: an earlier item has the id {item} too. Give each its own.")
        titles[item] = strip_markup(title)
    if not titles:
        raise RecgraphError(f"{path} has no items. Prepare the split again.")

    notes = []
    untitled_count = sum(not title for title in titles.values())
    if untitled_count:
        message = f"Items of {path.name} with no title are named for their id: {untitled_count:,}."
        notes.append(note("untitled_items", message))
    filled_titles = [title or f"Item {item}" for item, title in titles.items()]
    return Catalog(pl.DataFrame({"id": list(titles), "title": filled_titles}), {}), notes


def _unquote(cell: str) -> str:
    """Undo CSV quoting. Only a spreadsheet puts quotes around a title: the preparation strips them."""
    match = _QUOTED.fullmatch(cell)
    if not match:
        return cell
    return match[1].replace('""', '"')
