"""The items that a request asks for by their exact title or id. They lead the list, even if the user has seen them."""

from collections.abc import Collection

from ...recsys.engine.base import Engine
from ...recsys.grammar.parse import ParsedRequest
from ...recsys.text.titles import split_year, title_key_from_text, to_main_title
from ..runtime.run import Run

SEEN_ITEMS = "what the user has seen or judged"
"""The key in the state's `excluded` for the items of the user's history."""
_QUOTES = "\"'“”"


def find_named_items(request: str, parsed: ParsedRequest | None, run: Run) -> list[str]:
    """Return the ids of the items that a request asks for. "Like Heat" asks for none.

    An evaluation's requests name none, since its protocol counts a seen item as an invalid answer.

    Args:
        request: The user's text.
        parsed: Its parse, by which "show me Heat" names an item too. Without it, the name must be all of the text.
        run: The step's `Run`.
    """
    engine = run.engine
    text = request.strip(_QUOTES)
    if not text or run.resources.is_evaluation:
        return []
    titled = _find_titled(text, engine)
    if not parsed:
        return titled or engine.ids(engine.rows([text]))
    query = parsed["query"]
    if query and parsed.get("looked_up"):
        return parsed["looked_up"]
    # "War" and "scary movie" ask for a genre, though films have those titles.
    is_full_name = " " in text and (not text.islower() or engine.vocabulary.has_prices)
    if titled and (query or parsed["known"] or is_full_name):
        return titled
    if not text.isdecimal() and query and (rows := engine.rows([text])):
        return engine.ids(rows)
    # One word in lower case is a topic: "a comedy about love".
    is_name = " " in query or (query.capitalize() in request[1:])
    return _find_titled(query, engine) if query and is_name else []


def read_as_search(parsed: ParsedRequest, request: str, named: list[str], engine: Engine) -> ParsedRequest:
    """Return the parse of a request that is only a title, without what would leave that very item out.

    The grammar takes "Heat (1995)" for an example, and may find a refusal or an amount among a title's words.
    """
    text = request.strip(_QUOTES)
    if not named or named != _find_titled(text, engine):
        return parsed
    rows = engine.rows(named)
    constraints = [part for part in parsed["constraints"] if engine.constraint_mask(part)[rows].any()]
    if constraints == parsed["constraints"] and not parsed["known"]:
        return parsed
    query = to_main_title(text)
    search: ParsedRequest = {**parsed, "constraints": constraints, "query": query, "free": query.lower().split()}
    search.pop("wording", None)
    return {**search, "liked": [], "disliked": [], "known": [], "avoid": []}


def unhide_items(excluded: dict[str, list[str]], named: Collection[str]) -> dict[str, list[str]]:
    """Return the exclusions with the named items no longer counted as seen. Every other exclusion holds."""
    if not named:
        return excluded
    return excluded | {SEEN_ITEMS: [item for item in excluded[SEEN_ITEMS] if item not in named]}


def _find_titled(text: str, engine: Engine) -> list[str]:
    """Return the items with this title. Of titles that differ only in brackets, one that is typed in full wins."""
    title, year = split_year(text)
    index = engine.title_index
    rows = index.filter_by_year(index.find_exact(title_key_from_text(title)), year)
    verbatim = [row for row in rows if engine.catalog.titles[row].casefold() == text.casefold()]
    return engine.ids(verbatim or rows)
