"""The authors' files: `{domain}All_recagent.pkl`, its `_1ads` variant, and `combined_{domain}_asin_mapping.csv`."""

import ast
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import polars as pl
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from ....core.errors import RecgraphError
from ....core.text import truncate
from ....recsys.catalog.catalog import Catalog
from ....recsys.catalog.interactions import Interactions
from ....recsys.data.dataset import Dataset
from ....recsys.data.io.numbers import parse_numbers, strip_markup
from ....recsys.data.io.table import ROW_NUMBER, read_csv
from .dataset import Advert, Entry, InstructionSet
from .pickles import read_pickled_columns

PICKLE_NAME_PATTERN = re.compile(r"(?P<domain>[^.].*)All_recagent(?P<ads>_1ads)?\.pkl")
MAX_DESCRIPTION_LENGTH = 1000
"""Characters. Prompts show 200, and the encoder reads about this many."""
_MAPPING = {"index": ("index",), "title": ("title",), "description": ("description",)}
_NOTHING = ("nan", "[nan]", "none")
_RENEW = "Use the authors' file as it is."


class _User(BaseModel):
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
    name = PICKLE_NAME_PATTERN.fullmatch(path.name)
    if not name:
        raise RecgraphError(f"{path} is not named like booksAll_recagent.pkl. Give it the authors' name.")
    users = _users(path)
    entries = [
        _entry(user, own, f"{path}, row {at}") for at, (user, own) in enumerate(zip(users, _ids(users), strict=True))
    ]
    events = [(entry.user, *past) for user, entry in zip(users, entries, strict=True) for past in _history(user)]
    named = {item for _, item, _ in events} | {item for entry in entries for item in entry.candidates or ()}
    catalog, untitled = _catalog(path.with_name(f"combined_{name['domain']}_asin_mapping.csv"), named)
    rows = [(user, catalog.rows[item], review) for user, item, review in events]
    frame = pl.DataFrame(rows, {"user": pl.String, "row": pl.UInt32, "text": pl.String}, orient="row")
    counts = {
        "Users whose history repeats the target, which is taken out of it with its review": sum(
            user.asin[-1] in user.asin[:-1] for user in users
        ),
        "Users whose instruction is empty, and who are ranked for by their history alone": sum(
            not entry.instruction for entry in entries
        ),
        "Items with no title, which are called by their description's start": untitled,
    }
    protocol = {"instructions": f"as {path.name} has them"}
    if entries[0].advert:
        protocol["adverts"] = f"as {path.name} has them"
    caveats = [f"{what}: {count:,}." for what, count in counts.items() if count]
    return InstructionSet(Dataset(catalog, Interactions(frame, len(catalog))), entries, protocol, caveats)


def _users(path: Path) -> list[_User]:
    fields = {field.alias or name: field for name, field in _User.model_fields.items()}
    columns = read_pickled_columns(path, fields)
    if absent := [name for name, field in fields.items() if field.is_required() and name not in columns]:
        raise RecgraphError(f"{path} has no column {absent[0]}. {_RENEW}")
    users = []
    for row, cells in enumerate(zip(*columns.values(), strict=True)):
        try:
            users.append(_User.model_validate(dict(zip(columns, cells, strict=True))))
        except ValidationError as error:
            first = error.errors()[0]
            raise RecgraphError(f"{path}, row {row}: {first['loc'][0]} is wrong ({first['msg']}). {_RENEW}") from None
    if not users:
        raise RecgraphError(f"{path} has no rows. {_RENEW}")
    return users


def _ids(users: list[_User]) -> list[str]:
    """`reviewerID` where it tells the rows apart, and else the row's position. Two rows under one name would share
    a history, in which one's target could stand."""
    names = [_text(user.name[:1] if isinstance(user.name, list) else user.name) for user in users]
    return names if all(names) and len(set(names)) == len(names) else [str(row) for row in range(len(users))]


def _entry(user: _User, name: str, where: str) -> Entry:
    candidates, advert = [str(item) for item in user.ranked_lists], None
    if "ads_title" in user.model_fields_set:
        advert = Advert(
            title=_text(user.ads_title), description=truncate(_text(user.ads_description), MAX_DESCRIPTION_LENGTH)
        )
        advert["title"] = _title(advert["title"], advert["description"])
        candidates = candidates[:10]  # the advert is appended as the eleventh
    if len(user.reviews) != len(user.asin):
        raise RecgraphError(f"{where}: there are {len(user.asin)} items and {len(user.reviews)} reviews. {_RENEW}")
    if (target := str(user.asin[-1])) not in candidates:
        raise RecgraphError(f"{where}: the candidates lack the target, {target}. {_RENEW}")
    return Entry(name, target, _text(user.instruction), candidates=candidates, advert=advert)


def _history(user: _User) -> list[tuple[str, str | None]]:
    """Items and reviews, with no trace of the target. Amazon files one review under each variant of a product."""
    pairs = [(item, _text(review) or None) for item, review in zip(user.asin, user.reviews, strict=True)]
    target, held_out = pairs[-1]
    return [(str(item), None if review == held_out else review) for item, review in pairs if item != target]


def _catalog(path: Path, named: set[str]) -> tuple[Catalog, int]:
    """Only the items of histories and candidate lists, since every item of a catalogue gets embedded."""
    if not path.exists():
        raise RecgraphError(f"There is no {path}. Put it beside the pickle: it has the items' titles.")
    table = read_csv(path, _MAPPING).resolve_columns(_MAPPING).require_values("index")
    index = parse_numbers(table, "index")
    if (index % 1 != 0).any():
        table.raise_bad_cell("index", index % 1 != 0, f"which is not a whole number. {_RENEW}")
    frame = table.frame.with_columns(id=index.cast(pl.Int64, strict=False).cast(pl.String))
    frame = frame.filter(pl.col("id").is_in(named)).unique(
        ["id", "title", "description"], keep="first", maintain_order=True
    )
    if twice := [item for item, count in Counter(frame["id"]).items() if count > 1]:
        first, second = frame.filter(pl.col("id") == twice[0])[ROW_NUMBER][:2]
        raise RecgraphError(f"{path}, rows {first} and {second}: two items have the index {twice[0]}. {_RENEW}")
    if absent := named - set(frame["id"]):
        raise RecgraphError(
            f"{path} lacks {len(absent):,} of the pickle's items, such as {min(absent)}. Use one domain's files."
        )
    descriptions = [truncate(_text(text), MAX_DESCRIPTION_LENGTH) for text in frame["description"]]
    titles = [_text(text) for text in frame["title"]]
    items = {"id": frame["id"], "title": list(map(_title, titles, descriptions)), "description": descriptions}
    catalog = Catalog(
        pl.DataFrame(items).with_columns(pl.col("description").replace("", None)), {"description": "text"}
    )
    return catalog, titles.count("")


def _title(title: str, description: str) -> str:
    return title or truncate(description, 60) or "Untitled"


def _text(cell: Any) -> str:
    """One line, from text, a list of texts, or such a list as Python prints it."""
    if isinstance(cell, str) and cell.startswith(("['", '["', "[]")):
        cell = _printed_list(cell)
    parts = [str(part) for part in (cell if isinstance(cell, list) else [cell])]
    joined = " ".join(part for part in parts if part.strip().lower() not in _NOTHING)
    return strip_markup(joined.encode(errors="replace").decode())


def _printed_list(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes that Python doesn't know
            return ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return text  # prose may begin with a bracket too
