"""The first node of every method: check the request, and turn its titles into ids."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from langgraph.runtime import Runtime
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...core.text import listed
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.filters import Constraint, checked, fields_of, having, values_of
from ...recsys.data.io.history import LONGEST_HISTORY
from ..context import Context
from ..runtime.resources import NO_DATA, Resources
from ..runtime.run import Run, Update
from ..state import LONGEST_REQUEST, MOST_ITEMS, Ask, Request
from .memory import last_of
from .resolve_items import Names, listing_of

_REQUEST = TypeAdapter(list[Request], config=ConfigDict(coerce_numbers_to_str=True))
_SHAPES = {
    "candidates": 'a list of ids, or of {"id", "title", "description"}',
    "filters": 'a list like [{"field": "year", "op": "min", "value": 1990}]',
    "k": "a whole number",
    "liked": "a list of ids or titles",
    "disliked": "a list of ids or titles",
    "history": 'what read_history returns, or a list like [{"title": "Heat", "year": 1995, "opinion": "liked"}]',
    "exclude": "a list of ids",
    "ignore": "a list of constraints' sources",
}


def intake(state: Request, runtime: Runtime[Context]) -> Update:
    run = Run(state, runtime)
    return opened(checked_request(state), run)


def opened(given: Request, run: Run) -> Update:
    """The working state as a run starts with it."""
    run.resources.check_model()
    ask, notes = taken_in(given, run.resources)
    run.add_notes(notes)
    # On a thread, the last run's notes and usage are still there: start them anew.
    anew = {name: {"__overwrite__": value} for name, value in run.report().items()}
    return {"ask": ask, "items": [], "slate": [], "scores": [], "reasons": {}, "reading": None, **anew}


def taken_in(given: Request, resources: Resources) -> tuple[Ask, list[Note]]:
    listing, notes = listing_of(given.get("candidates", [])) if _stands_alone(given, resources) else ([], [])
    if not listing and resources.source.name == NO_DATA:
        raise RecgraphError(f"The data is {NO_DATA!r}, and no candidate has a title. Pass --candidates, or other data.")
    engine = (resources.of_list(listing) if listing else resources).engine
    names = Names(engine)
    if listing:
        candidates: list[str] | None = list(engine.catalog.ids)
    else:
        candidates = names.candidates(given["candidates"]) if "candidates" in given else None
    said = list(names.history(given.get("history", [])).items())
    said += [(item, "liked") for item in names.typed(given.get("liked", []), "liked")]
    said += [(item, "disliked") for item in names.typed(given.get("disliked", []), "disliked")]
    opinions, exclude = last_of(said), names.typed(given.get("exclude", []), "exclude")
    filters = [_filter(own, engine.catalog, bool(listing), names.notes) for own in given.get("filters", [])]
    ask: Ask = {
        "request": given.get("request", "").strip(),
        "user": given.get("user", "").strip() or None,
        "liked": [item for item, opinion in opinions.items() if opinion == "liked"],
        "disliked": [item for item, opinion in opinions.items() if opinion == "disliked"],
        "seen": [item for item, opinion in opinions.items() if opinion == "seen"],
        "candidates": candidates,
        "listing": listing,
        "outsiders": list(names.outsiders.values()),
        "filters": filters,
        "exclude": exclude,
        "ignore": given.get("ignore", []),
        "k": given.get("k", 10),
    }
    return ask, engine.dataset.notes + engine.rankers.notes + notes + names.notes


def _stands_alone(given: Request, resources: Resources) -> bool:
    """Where no data is named, a list whose items all have titles needs none. Bare ids mean the demo, and so
    does a filter on a column that only the demo has."""
    if resources.has_catalogue or resources.source.name == NO_DATA:
        return not resources.has_catalogue
    rows = [{} if isinstance(own, str) else own for own in given.get("candidates", [])]
    if not rows or not all(row.get("title") for row in rows):
        return False
    lacking = {field for own in given.get("filters", []) for field in fields_of(own)}.difference(*rows)
    return not (lacking and lacking <= set(resources.engine.catalog.kinds))


def checked_text(text: str, what: str, empty: bool = True) -> str:
    if len(text) > LONGEST_REQUEST:
        raise RecgraphError(f"The {what} has {len(text):,} characters. Shorten it to {LONGEST_REQUEST:,} or fewer.")
    if not empty and not text.strip():
        raise RecgraphError(f"The {what} is empty. Give some text.")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise RecgraphError(f"The {what} holds bytes that are not UTF-8 text. Check the terminal's encoding.")
    return text.strip()


def checked_request(state: Mapping[str, Any]) -> Request:
    """All that can be checked without the catalogue."""
    try:
        given = _REQUEST.validate_python([{name: value for name, value in state.items() if value is not None}])[0]
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][1])
        problem = f"{first['loc'][-1]} is missing" if first["type"] == "missing" else first["msg"]
        raise RecgraphError(f"The input {name} is malformed ({problem}). Give {_SHAPES.get(name, 'text')}.") from None
    checked_text(given.get("request", ""), "request")
    checked_text(given.get("user", ""), "user's name")
    if not 1 <= given.get("k", 1) <= MOST_ITEMS:
        raise RecgraphError(f"k is {given['k']}. Ask for between 1 and {MOST_ITEMS:,} items.")
    if (candidates := len(given.get("candidates", []))) > MOST_ITEMS:
        raise RecgraphError(f"There are {candidates:,} candidates. Pass the best {MOST_ITEMS:,} or fewer.")
    if (entries := len(given.get("history", []))) > LONGEST_HISTORY:
        raise RecgraphError(f"The history has {entries:,} entries. Pass the latest {LONGEST_HISTORY:,} or fewer.")
    if any(not isinstance(own, str) and not (own.get("id") or own.get("title")) for own in given.get("candidates", [])):
        raise RecgraphError(f"A candidate has neither id nor title. Give {_SHAPES['candidates']}.")
    return given


def _filter(given: Constraint, catalog: Catalog, is_list: bool, notes: list[Note]) -> Constraint:
    if is_list:  # a value that is on the next list may be missing from this one, so no column is a closed set
        catalog = copy(catalog)
        catalog.facets = []
    constraint = checked(given, catalog)
    fields = fields_of(constraint)
    if all(field in catalog.values for field in fields):
        for value in values_of(constraint):
            if not having(catalog, fields, value).any():
                notes.append(
                    note("unknown_value", f"No item has {value!r} in {listed(fields, 'or')}. Check its spelling.")
                )
    return constraint
