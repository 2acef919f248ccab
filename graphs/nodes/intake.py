"""The first node of every method: validate the inputs, and resolve their titles to ids."""

from collections.abc import Mapping
from copy import copy
from typing import Any
from uuid import uuid4

from langgraph.runtime import Runtime
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ...core.errors import RecgraphError
from ...core.notes import Note, note
from ...core.text import join_words
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.filters import (
    Constraint,
    constraint_fields,
    constraint_values,
    flatten_constraint,
    match_value,
    resolve_column,
    validate_constraint,
)
from ...recsys.catalog.policy_check import build_public_notes
from ...recsys.data.io.history import MAX_HISTORY_LENGTH
from ...recsys.data.live.event_writes import parse_time
from ..context import Context
from ..runtime.live_source import SnapshotToken
from ..runtime.resources import NO_DATA, Resources
from ..runtime.run import Run, Update
from ..state import MAX_ITEMS, MAX_PAGE_END, MAX_REQUEST_LENGTH, Request, ResolvedRequest, ResolvedSort, Sort
from .memory import keep_last_per_key
from .resolve_items import ItemResolver, build_listing

POPULARITY = "popularity"
"""What `sort` calls the items' like counts, unless a column has this name."""
_DEFAULT_K = 10
_MAX_COLUMNS = 20
_REQUEST_ADAPTER = TypeAdapter(list[Request], config=ConfigDict(coerce_numbers_to_str=True))
"""It validates a list of one request, since pydantic takes no `config` for a bare TypedDict."""
_EXPECTED_SHAPES = {
    "candidates": 'a list of ids, or of {"id", "title", "description"}',
    "filters": 'a list like [{"field": "year", "op": "min", "value": 1990}]',
    "k": "a whole number",
    "liked": "a list of ids or titles",
    "disliked": "a list of ids or titles",
    "history": 'what read_history returns, or a list like [{"title": "Heat", "year": 1995, "opinion": "liked"}]',
    "exclude": "a list of ids",
    "ignore": "a list of constraints' sources",
    "offset": "a whole number",
    "sort": 'a list like [{"field": "price", "order": "asc"}], or "desc"',
    "facets": 'a list of columns, like ["brand"]',
    "seen": '"hide" or "allow"',
    "request_time": "seconds since 1970, or a time like 2024-04-03T14:30:00Z",
}


def intake(state: Request, runtime: Runtime[Context]) -> Update:
    """Validate the inputs and start the working state."""
    run = Run(state, runtime)
    return initialize_state(validate_request(state), run)


def initialize_state(inputs: Request, run: Run) -> Update:
    """Return the working state that a run starts with, given validated inputs."""
    run.resources.check_model()
    resolved, notes = resolve_request(inputs, run.resources)
    resolved["erasures"] = run.erasure_marks
    run.add_notes(notes)
    # On a thread, the last run's notes and usage are still there, so bypass their reducers.
    report = {name: {"__overwrite__": value} for name, value in run.report().items()}
    return {
        "ask": resolved,
        "request_id": uuid4().hex,
        "items": [],
        "slate": [],
        "scores": [],
        "slate_continues": False,
        "relevance": "meaning",
        "page": None,
        "reasons": {},
        "reason_additions": {},
        "reading": None,
        **report,
    }


def resolve_request(inputs: Request, resources: Resources) -> tuple[ResolvedRequest, list[Note]]:
    """Resolve the inputs' items and filters against the catalogue. Return them with the notes on them and the data."""
    listing: list[dict[str, str]] = []
    listing_notes: list[Note] = []
    if _are_candidates_the_catalog(inputs, resources):
        listing, listing_notes = build_listing(inputs.get("candidates", []))
    if listing:
        resources = resources.with_listing(listing)
    elif resources.source.name == NO_DATA:
        raise RecgraphError(f"The data is {NO_DATA!r}, and no candidate has a title. Pass --candidates, or other data.")
    engine = resources.engine
    resolver = ItemResolver(engine)

    candidates = None
    if listing:
        candidates = list(engine.catalog.ids)
    elif "candidates" in inputs:
        candidates = resolver.resolve_candidates(inputs["candidates"])
    events = list(resolver.resolve_history(inputs.get("history", [])).items())
    events += [(item, "liked") for item in resolver.resolve_names(inputs.get("liked", []), "liked")]
    events += [(item, "disliked") for item in resolver.resolve_names(inputs.get("disliked", []), "disliked")]
    opinions = keep_last_per_key(events)
    exclude = resolver.resolve_names(inputs.get("exclude", []), "exclude")
    filters = [
        _validate_filter(constraint, engine.catalog, bool(listing), resolver.notes)
        for constraint in inputs.get("filters", [])
    ]
    offset = inputs.get("offset", 0)
    end = offset + inputs.get("k", _DEFAULT_K)
    resolved: ResolvedRequest = {
        "request": inputs.get("request", "").strip(),
        "user": inputs.get("user", "").strip() or None,
        "liked": [item for item, opinion in opinions.items() if opinion == "liked"],
        "disliked": [item for item, opinion in opinions.items() if opinion == "disliked"],
        "seen": [item for item, opinion in opinions.items() if opinion == "seen"],
        "candidates": candidates,
        "listing": listing,
        "snapshot": SnapshotToken.hold(engine),
        "outsiders": list(resolver.external_items.values()),
        "filters": filters,
        "exclude": exclude,
        "ignore": inputs.get("ignore", []),
        "k": min(end, MAX_ITEMS),
        "offset": offset,
        "end": end,
        "sort": [_resolve_sort(sort, engine.catalog) for sort in inputs.get("sort", [])],
        "facets": list(dict.fromkeys(_resolve_facet(name, engine.catalog) for name in inputs.get("facets", []))),
        "allows_seen": inputs.get("seen") == "allow",
        "request_time": read_request_time(inputs),
        "named": [],
    }
    data_notes = build_public_notes(engine.dataset.notes, engine.policy, engine.full_catalog)
    return resolved, data_notes + engine.rankers.notes + listing_notes + resolver.notes


def _resolve_sort(sort: Sort, catalog: Catalog) -> ResolvedSort:
    descending = sort.get("order") == "desc"
    if sort["field"] == POPULARITY and POPULARITY not in catalog.column_types:
        return {"field": None, "descending": descending}
    return {"field": resolve_column(sort["field"], catalog, "to sort by"), "descending": descending}


def _resolve_facet(name: str, catalog: Catalog) -> str:
    column = resolve_column(name, catalog, "to count")
    if catalog.column_types[column] == "text":
        choices = join_words(catalog.columns_of_type("category", "categories", "number"), "or") or "no other column"
        raise RecgraphError(f"{column} holds free text, whose values can't be counted. Facets can be {choices}.")
    return column


def _are_candidates_the_catalog(inputs: Request, resources: Resources) -> bool:
    """Tell whether the candidates are the only catalogue.

    If no data set is named, a list whose items all have titles needs none. Bare ids mean the demo, and so does a
    filter on a column that only the demo has.
    """
    if resources.has_catalog:
        return False
    if resources.source.name == NO_DATA:
        return True
    candidates = inputs.get("candidates", [])
    listed_columns: set[str] = set()
    for candidate in candidates:
        if isinstance(candidate, str) or not candidate.get("title"):
            return False
        listed_columns.update(candidate)
    if not candidates:
        return False
    filters = [part for constraint in inputs.get("filters", []) for part in flatten_constraint(constraint)]
    filtered_columns = {field for constraint in filters for field in constraint_fields(constraint)}
    missing_columns = filtered_columns - listed_columns
    needs_demo = missing_columns and missing_columns <= set(resources.engine.catalog.column_types)
    return not needs_demo


def validate_text(text: str, what: str, allow_empty: bool = True) -> str:
    """Return a user's text, stripped. Raises `RecgraphError` if it is too long or not valid UTF-8.

    Args:
        text: The text to check.
        what: What the error message calls it.
        allow_empty: Whether a blank text is allowed.
    """
    if len(text) > MAX_REQUEST_LENGTH:
        raise RecgraphError(f"The {what} has {len(text):,} characters. Shorten it to {MAX_REQUEST_LENGTH:,} or fewer.")
    if not allow_empty and not text.strip():
        raise RecgraphError(f"The {what} is empty. Give some text.")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise RecgraphError(f"The {what} holds bytes that are not UTF-8 text. Check the terminal's encoding.")
    return text.strip()


def validate_request(state: Mapping[str, Any]) -> Request:
    """Return the inputs, after every check that needs no catalogue. An input that is None counts as left out."""
    raw_inputs = {name: value for name, value in state.items() if value is not None}
    if isinstance(raw_inputs.get("facets"), Mapping):  # a parent graph's state holds the last answer's counts
        raw_inputs["facets"] = list(raw_inputs["facets"])
    try:
        inputs = _REQUEST_ADAPTER.validate_python([raw_inputs])[0]
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][1])
        problem = f"{first['loc'][-1]} is missing" if first["type"] == "missing" else first["msg"]
        shape = _EXPECTED_SHAPES.get(name, "text")
        raise RecgraphError(f"The input {name} is malformed ({problem}). Give {shape}.") from None
    validate_text(inputs.get("request", ""), "request")
    validate_text(inputs.get("user", ""), "user's name")
    if not 1 <= inputs.get("k", _DEFAULT_K) <= MAX_ITEMS:
        raise RecgraphError(f"k is {inputs['k']}. Ask for between 1 and {MAX_ITEMS:,} items.")
    read_request_time(inputs)
    _check_listing_inputs(inputs)
    candidates = inputs.get("candidates", [])
    if len(candidates) > MAX_ITEMS:
        raise RecgraphError(f"There are {len(candidates):,} candidates. Pass the best {MAX_ITEMS:,} or fewer.")
    history = inputs.get("history", [])
    if len(history) > MAX_HISTORY_LENGTH:
        raise RecgraphError(
            f"The history has {len(history):,} entries. Pass the latest {MAX_HISTORY_LENGTH:,} or fewer."
        )
    for candidate in candidates:
        if not (isinstance(candidate, str) or candidate.get("id") or candidate.get("title")):
            raise RecgraphError(f"A candidate has neither id nor title. Give {_EXPECTED_SHAPES['candidates']}.")
    return inputs


def read_request_time(inputs: Mapping[str, Any]) -> float | None:
    """Return the input `request_time` in seconds since 1970, or None if it is not given."""
    if inputs.get("request_time") is None:
        return None
    try:
        return parse_time(inputs["request_time"])
    except RecgraphError as error:
        raise RecgraphError(f"The input request_time is malformed. {error}") from None


def _check_listing_inputs(inputs: Request) -> None:
    offset = inputs.get("offset", 0)
    if offset < 0:
        raise RecgraphError(f"offset is {offset}. Give 0 or more.")
    if offset + inputs.get("k", _DEFAULT_K) > MAX_PAGE_END:
        raise RecgraphError(
            f"offset is {offset:,}, and pages end at item {MAX_PAGE_END:,}. Narrow the list with filters."
        )
    if max(len(inputs.get("sort", [])), len(inputs.get("facets", []))) > _MAX_COLUMNS:
        raise RecgraphError(f"sort or facets names over {_MAX_COLUMNS} columns. Name fewer.")


def _validate_filter(constraint: Constraint, catalog: Catalog, is_listing: bool, notes: list[Note]) -> Constraint:
    """Return the validated constraint, and add to `notes` each of its values that no item has."""
    if is_listing:
        # A value that is on the next list may be missing from this one, so no column is a closed set.
        catalog = copy(catalog)
        catalog.facet_columns = []
    constraint = validate_constraint(constraint, catalog)
    for part in flatten_constraint(constraint):
        notes += _note_unknown_values(part, catalog)
    return constraint


def _note_unknown_values(constraint: Constraint, catalog: Catalog) -> list[Note]:
    fields = constraint_fields(constraint)
    if not all(field in catalog.rows_by_value for field in fields):
        return []
    return [
        note("unknown_value", f"No item has {value!r} in {join_words(fields, 'or')}. Check its spelling.")
        for value in constraint_values(constraint)
        if not match_value(catalog, fields, value).any()
    ]
