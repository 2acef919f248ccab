"""The first node of every method: check the request, and turn its titles into ids."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from langgraph.runtime import Runtime
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...core.text import join_words
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.filters import Constraint, constraint_fields, constraint_values, match_value, validate_constraint
from ...recsys.data.io.history import MAX_HISTORY_LENGTH
from ..context import Context
from ..runtime.resources import NO_DATA, Resources
from ..runtime.run import Run, Update
from ..state import MAX_ITEMS, MAX_REQUEST_LENGTH, Request, ResolvedRequest
from .memory import keep_last_per_key
from .resolve_items import ItemResolver, build_listing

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
    return initialize_state(validate_request(state), run)


def initialize_state(given: Request, run: Run) -> Update:
    """The working state as a run starts with it."""
    run.resources.check_model()
    ask, notes = resolve_request(given, run.resources)
    run.add_notes(notes)
    # On a thread, the last run's notes and usage are still there: start them anew.
    anew = {name: {"__overwrite__": value} for name, value in run.report().items()}
    return {"ask": ask, "items": [], "slate": [], "scores": [], "reasons": {}, "reading": None, **anew}


def resolve_request(given: Request, resources: Resources) -> tuple[ResolvedRequest, list[Note]]:
    listing, notes = build_listing(given.get("candidates", [])) if _stands_alone(given, resources) else ([], [])
    if not listing and resources.source.name == NO_DATA:
        raise RecgraphError(f"The data is {NO_DATA!r}, and no candidate has a title. Pass --candidates, or other data.")
    engine = (resources.with_listing(listing) if listing else resources).engine
    names = ItemResolver(engine)
    if listing:
        candidates: list[str] | None = list(engine.catalog.ids)
    else:
        candidates = names.resolve_candidates(given["candidates"]) if "candidates" in given else None
    said = list(names.resolve_history(given.get("history", [])).items())
    said += [(item, "liked") for item in names.resolve_names(given.get("liked", []), "liked")]
    said += [(item, "disliked") for item in names.resolve_names(given.get("disliked", []), "disliked")]
    opinions, exclude = keep_last_per_key(said), names.resolve_names(given.get("exclude", []), "exclude")
    filters = [_filter(own, engine.catalog, bool(listing), names.notes) for own in given.get("filters", [])]
    ask: ResolvedRequest = {
        "request": given.get("request", "").strip(),
        "user": given.get("user", "").strip() or None,
        "liked": [item for item, opinion in opinions.items() if opinion == "liked"],
        "disliked": [item for item, opinion in opinions.items() if opinion == "disliked"],
        "seen": [item for item, opinion in opinions.items() if opinion == "seen"],
        "candidates": candidates,
        "listing": listing,
        "outsiders": list(names.external_items.values()),
        "filters": filters,
        "exclude": exclude,
        "ignore": given.get("ignore", []),
        "k": given.get("k", 10),
    }
    return ask, engine.dataset.notes + engine.rankers.notes + notes + names.notes


def _stands_alone(given: Request, resources: Resources) -> bool:
    """Where no data is named, a list whose items all have titles needs none. Bare ids mean the demo, and so
    does a filter on a column that only the demo has."""
    if resources.has_catalog or resources.source.name == NO_DATA:
        return not resources.has_catalog
    rows = [{} if isinstance(own, str) else own for own in given.get("candidates", [])]
    if not rows or not all(row.get("title") for row in rows):
        return False
    lacking = {field for own in given.get("filters", []) for field in constraint_fields(own)}.difference(*rows)
    return not (lacking and lacking <= set(resources.engine.catalog.column_types))


def validate_text(text: str, what: str, empty: bool = True) -> str:
    if len(text) > MAX_REQUEST_LENGTH:
        raise RecgraphError(f"The {what} has {len(text):,} characters. Shorten it to {MAX_REQUEST_LENGTH:,} or fewer.")
    if not empty and not text.strip():
        raise RecgraphError(f"The {what} is empty. Give some text.")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise RecgraphError(f"The {what} holds bytes that are not UTF-8 text. Check the terminal's encoding.")
    return text.strip()


def validate_request(state: Mapping[str, Any]) -> Request:
    """All that can be checked without the catalogue."""
    try:
        given = _REQUEST.validate_python([{name: value for name, value in state.items() if value is not None}])[0]
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][1])
        problem = f"{first['loc'][-1]} is missing" if first["type"] == "missing" else first["msg"]
        raise RecgraphError(f"The input {name} is malformed ({problem}). Give {_SHAPES.get(name, 'text')}.") from None
    validate_text(given.get("request", ""), "request")
    validate_text(given.get("user", ""), "user's name")
    if not 1 <= given.get("k", 1) <= MAX_ITEMS:
        raise RecgraphError(f"k is {given['k']}. Ask for between 1 and {MAX_ITEMS:,} items.")
    if (candidates := len(given.get("candidates", []))) > MAX_ITEMS:
        raise RecgraphError(f"There are {candidates:,} candidates. Pass the best {MAX_ITEMS:,} or fewer.")
    if (entries := len(given.get("history", []))) > MAX_HISTORY_LENGTH:
        raise RecgraphError(f"The history has {entries:,} entries. Pass the latest {MAX_HISTORY_LENGTH:,} or fewer.")
    if any(not isinstance(own, str) and not (own.get("id") or own.get("title")) for own in given.get("candidates", [])):
        raise RecgraphError(f"A candidate has neither id nor title. Give {_SHAPES['candidates']}.")
    return given


def _filter(given: Constraint, catalog: Catalog, is_list: bool, notes: list[Note]) -> Constraint:
    if is_list:  # a value that is on the next list may be missing from this one, so no column is a closed set
        catalog = copy(catalog)
        catalog.facet_columns = []
    constraint = validate_constraint(given, catalog)
    fields = constraint_fields(constraint)
    if all(field in catalog.rows_by_value for field in fields):
        for value in constraint_values(constraint):
            if not match_value(catalog, fields, value).any():
                notes.append(
                    note("unknown_value", f"No item has {value!r} in {join_words(fields, 'or')}. Check its spelling.")
                )
    return constraint
