"""The first node of every method: check the request, and turn its titles into ids."""

from collections.abc import Mapping
from typing import Any

from langgraph.runtime import Runtime
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ...core.errors import RecgraphError
from ...recsys.data.columns import plain_text
from ...recsys.engine import Engine
from ...recsys.filters import Constraint, checked, fields_of, having, values_of
from ...recsys.titles import typed_key
from ...recsys.words import listed
from ..context import Context
from ..run import Run, Update
from ..state import LONGEST_REQUEST, MOST_ITEMS, Ask, Outsider, Request

_REQUEST = TypeAdapter(list[Request], config=ConfigDict(coerce_numbers_to_str=True))
_SHAPES = {
    "candidates": 'a list of ids, or of {"id", "title", "description"}',
    "filters": 'a list like [{"field": "year", "op": "min", "value": 1990}]',
    "k": "a whole number",
    "liked": "a list of ids or titles",
    "exclude": "a list of ids",
}


def intake(state: Request, runtime: Runtime[Context]) -> Update:
    run = Run(state, runtime)
    given = checked_request(state)
    run.resources.check_model()
    engine = run.resources.engine
    run.add_notes(engine.dataset.notes + engine.rankers.notes)
    candidates, outsiders = _candidates(given["candidates"], engine, run) if "candidates" in given else (None, [])
    engine = engine.including(outsiders)
    ask: Ask = {
        "request": given.get("request", "").strip(),
        "user": given.get("user", "").strip() or None,
        "liked": _items(given.get("liked", []), "liked", engine, run),
        "candidates": candidates,
        "outsiders": outsiders,
        "filters": [_filter(constraint, engine, run) for constraint in given.get("filters", [])],
        "exclude": _items(given.get("exclude", []), "exclude", engine, run),
        "k": given.get("k", 10),
    }
    # On a thread, the last run's notes and usage are still there: start them anew.
    anew = {name: {"__overwrite__": value} for name, value in run.report().items()}
    return {"ask": ask, "items": [], "slate": [], "scores": [], "reasons": {}, "reading": None, **anew}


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
    return given


def _filter(given: Constraint, engine: Engine, run: Run) -> Constraint:
    constraint = checked(given, engine.catalog)
    fields = fields_of(constraint)
    if all(field in engine.catalog.values for field in fields):
        for value in values_of(constraint):
            if not having(engine.catalog, fields, value).any():
                run.note("unknown_value", f"No item has {value!r} in {listed(fields, 'or')}. Check its spelling.")
    return constraint


def _items(names: list[str], what: str, engine: Engine, run: Run) -> list[str]:
    rows = []
    for name in names:
        if not (found := engine.look_up(name)):
            run.note("unknown_item", f"{name!r}, in {what}, is not in the catalogue, and is ignored.")
            continue
        rows.append(found[0])
        item, titled = engine.item(found[0]), engine.titles.exact(typed_key(name))
        rivals = set(titled if item.id == name else found) - {found[0]}
        if rivals or not (titled or item.id == name):
            run.note("guessed_item", f"{name!r}, in {what}, was taken for {item.title} (id {item.id}).")
    return engine.ids(rows)


def _text(given: str | None) -> str:
    return plain_text((given or "").encode(errors="replace").decode())


def _candidates(given: list[Any], engine: Engine, run: Run) -> tuple[list[str], list[Outsider]]:
    if not given:
        run.note("no_candidates", "The list of candidates is empty. Leave it out to search the whole catalogue.")
    ids: dict[str, None] = {}
    outsiders: list[Outsider] = []
    for candidate in given:
        own = {"id": candidate} if isinstance(candidate, str) else candidate
        if own["id"] in ids:
            run.note("duplicate_candidate", f"The candidate {own['id']!r} is listed more than once.")
        elif (row := engine.catalog.rows.get(own["id"])) is not None:
            ids[own["id"]], title = None, _text(own.get("title"))
            if title and row not in engine.titles.find(title):
                known = engine.catalog.titles[row]
                run.note("guessed_item", f"The candidate {title!r} has the id of {known}, and was taken for it.")
        elif title := _text(own.get("title")):
            ids[own["id"]] = None
            outsiders.append({"id": own["id"], "title": title, "description": _text(own.get("description")) or None})
        else:
            run.note("unknown_item", f"The candidate {own['id']!r} is not in the catalogue. Give its title to rank it.")
    return list(ids), outsiders
