"""Reads the authors' files.

They are `{domain}All_recagent.pkl`, its `_1ads` variant, and `combined_{domain}_asin_mapping.csv`.
"""

import ast
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from ....core.errors import RecgraphError
from ....core.markup import strip_markup
from ....core.text import truncate
from ....recsys.catalog.catalog import Catalog
from ....recsys.catalog.interactions import Interactions
from ....recsys.data.dataset import Dataset
from ....recsys.data.io.numbers import parse_numbers
from ....recsys.data.io.table import ROW_NUMBER, read_csv
from .dataset import Advert, Entry, InstructionSet
from .pickles import read_pickled_columns

PICKLE_NAME_PATTERN = re.compile(r"(?P<domain>[^.].*)All_recagent(?P<ads>_1ads)?\.pkl")
MAX_DESCRIPTION_LENGTH = 1000
"""In characters. Prompts show 200, and the encoder reads about this many."""
_MAX_FALLBACK_TITLE_LENGTH = 60
_CANDIDATES_BEFORE_ADVERT = 10
_MAPPING_COLUMNS = {"index": ("index",), "title": ("title",), "description": ("description",)}
_MISSING_VALUES = ("nan", "[nan]", "none")
_REMEDY = "Use the authors' file as it is."


class _UserRow(BaseModel):
    """A row of the frame. Its `title` and `description` repeat the mapping, and `persona` is for no method to see."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    asin: list[int] = Field(min_length=1)
    reviews: list[Any] = Field(alias="reviewText")
    instruction: Any
    ranked_lists: list[int] = Field(min_length=2)
    name: Annotated[str, StringConstraints(strip_whitespace=True)] | list[str] | None = Field(None, alias="reviewerID")
    ads_title: Any = None
    ads_description: Any = None


def read_published_set(path: Path) -> InstructionSet:
    """Read one domain's pickle, and the mapping file beside it.

    Raises:
        RecgraphError: If either file is missing, misnamed or malformed, or the two don't match.
    """
    match = PICKLE_NAME_PATTERN.fullmatch(path.name)
    if not match:
        raise RecgraphError(f"{path} is not named like booksAll_recagent.pkl. Give it the authors' name.")
    users = _read_users(path)
    user_ids = _assign_user_ids(users)
    entries = []
    events = []
    needed_items: set[str] = set()
    for index, (user, user_id) in enumerate(zip(users, user_ids, strict=True)):
        entry = _build_entry(user, user_id, f"{path}, row {index}")
        entries.append(entry)
        needed_items.update(entry.candidates or ())
        for item, review in _extract_history(user):
            events.append((user_id, item, review))
            needed_items.add(item)

    mapping_path = path.with_name(f"combined_{match['domain']}_asin_mapping.csv")
    catalog, untitled = _read_catalog(mapping_path, needed_items)
    records = [(user_id, catalog.rows[item], review) for user_id, item, review in events]
    frame = pl.DataFrame(records, {"user": pl.String, "row": pl.UInt32, "text": pl.String}, orient="row")
    training = Dataset(catalog, Interactions(frame, len(catalog)))

    protocol = {"instructions": f"as {path.name} has them"}
    if entries[0].advert:
        protocol["adverts"] = f"as {path.name} has them"
    repeats = sum(user.asin[-1] in user.asin[:-1] for user in users)
    empty = sum(not entry.instruction for entry in entries)
    counts = {
        "Users whose history repeats the target, which is taken out of it with its review": repeats,
        "Users whose instruction is empty, and who are ranked for by their history alone": empty,
        "Items with no title, which are called by their description's start": untitled,
    }
    caveats = [f"{caveat}: {count:,}." for caveat, count in counts.items() if count]
    return InstructionSet(training, entries, protocol, caveats)


def _read_users(path: Path) -> list[_UserRow]:
    fields = {field.alias or name: field for name, field in _UserRow.model_fields.items()}
    columns = read_pickled_columns(path, fields)
    for name, field in fields.items():
        if field.is_required() and name not in columns:
            raise RecgraphError(f"{path} has no column {name}. {_REMEDY}")
    users = []
    for row, cells in enumerate(zip(*columns.values(), strict=True)):
        try:
            users.append(_UserRow.model_validate(dict(zip(columns, cells, strict=True))))
        except ValidationError as error:
            first = error.errors()[0]
            raise RecgraphError(f"{path}, row {row}: {first['loc'][0]} is wrong ({first['msg']}). {_REMEDY}") from None
    if not users:
        raise RecgraphError(f"{path} has no rows. {_REMEDY}")
    return users


def _assign_user_ids(users: list[_UserRow]) -> list[str]:
    """Return each row's `reviewerID` if those tell all the rows apart, or else each row's position.

    Two rows under one id would share a history, which could then hold one's target.
    """
    names = []
    for user in users:
        name = user.name[:1] if isinstance(user.name, list) else user.name
        names.append(_clean_text(name))
    if all(names) and len(set(names)) == len(names):
        return names
    return [str(row) for row in range(len(users))]


def _build_entry(user: _UserRow, user_id: str, location: str) -> Entry:
    candidates = [str(item) for item in user.ranked_lists]
    advert = None
    if "ads_title" in user.model_fields_set:
        description = truncate(_clean_text(user.ads_description), MAX_DESCRIPTION_LENGTH)
        advert = Advert(title=_fill_title(_clean_text(user.ads_title), description), description=description)
        candidates = candidates[:_CANDIDATES_BEFORE_ADVERT]
    if len(user.reviews) != len(user.asin):
        raise RecgraphError(f"{location}: there are {len(user.asin)} items and {len(user.reviews)} reviews. {_REMEDY}")
    target = str(user.asin[-1])
    if target not in candidates:
        raise RecgraphError(f"{location}: the candidates lack the target, {target}. {_REMEDY}")
    return Entry(user_id, target, _clean_text(user.instruction), candidates=candidates, advert=advert)


def _extract_history(user: _UserRow) -> list[tuple[str, str | None]]:
    """Return the user's items and reviews, with no trace of the target.

    Amazon files one review under each variant of a product, so copies of the target's are removed too.
    """
    reviews = [_clean_text(review) or None for review in user.reviews]
    target = user.asin[-1]
    target_review = reviews[-1]
    history = []
    for item, review in zip(user.asin, reviews, strict=True):
        if item != target:
            history.append((str(item), None if review == target_review else review))
    return history


def _read_catalog(path: Path, needed_items: set[str]) -> tuple[Catalog, int]:
    """Return the catalogue, and how many of its items have no title.

    It holds only the items of histories and candidate lists, since all of a catalogue gets embedded.
    """
    if not path.exists():
        raise RecgraphError(f"There is no {path}. Put it beside the pickle: it has the items' titles.")
    table = read_csv(path, _MAPPING_COLUMNS).resolve_columns(_MAPPING_COLUMNS).require_values("index")
    index = parse_numbers(table, "index")
    is_fraction = index % 1 != 0
    if is_fraction.any():
        table.raise_bad_cell("index", is_fraction, f"which is not a whole number. {_REMEDY}")
    frame = (
        table.frame.with_columns(id=index.cast(pl.Int64, strict=False).cast(pl.String))
        .filter(pl.col("id").is_in(needed_items))
        .unique(["id", "title", "description"], keep="first", maintain_order=True)
    )
    for item, count in Counter(frame["id"]).items():
        if count > 1:
            first, second = frame.filter(pl.col("id") == item)[ROW_NUMBER][:2]
            raise RecgraphError(f"{path}, rows {first} and {second}: two items have the index {item}. {_REMEDY}")
    if missing := needed_items - set(frame["id"]):
        raise RecgraphError(
            f"{path} lacks {len(missing):,} of the pickle's items, such as {min(missing)}. Use one domain's files."
        )

    descriptions = [truncate(_clean_text(text), MAX_DESCRIPTION_LENGTH) for text in frame["description"]]
    titles = [_clean_text(text) for text in frame["title"]]
    filled_titles = list(map(_fill_title, titles, descriptions))
    items = pl.DataFrame({"id": frame["id"], "title": filled_titles, "description": descriptions})
    items = items.with_columns(pl.col("description").replace("", None))
    return Catalog(items, {"description": "text"}), titles.count("")


def _fill_title(title: str, description: str) -> str:
    return title or truncate(description, _MAX_FALLBACK_TITLE_LENGTH) or "Untitled"


def _clean_text(cell: Any) -> str:
    """Return one line of plain text, from a text, a list of texts, or such a list as Python prints it."""
    if isinstance(cell, str) and cell.startswith(("['", '["', "[]")):
        cell = _parse_printed_list(cell)
    if not isinstance(cell, list):
        cell = [cell]
    parts = [part for part in map(str, cell) if part.strip().lower() not in _MISSING_VALUES]
    return strip_markup(" ".join(parts).encode(errors="replace").decode())


def _parse_printed_list(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes that Python doesn't know
            return ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return text  # prose may begin with a bracket too
