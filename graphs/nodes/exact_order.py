"""The parts of a list's order that no score decides: an item that was looked up, and sorting by a column."""

import numpy as np

from ...core.text import truncate
from ...recsys.text.titles import to_main_title
from ..runtime.run import Run, Update
from ..state import ResolvedSort, State
from .retrieve import FIRST_BLOCK_SIZE

_MAX_LOOK_UP_WORDS = 2
"""As in "id 318" or "Sony XM4"."""
_MAX_TITLE_LENGTH = 60


def apply_exact_order(ranking: Update, state: State, run: Run) -> Update:
    """Return a ranking with the item that the request looks up first, and with the sort that its words ask for.

    Args:
        ranking: The update with the `slate` and `scores` that the signals gave.
        state: The step's state, with a parsed request.
        run: The step's `Run`.
    """
    parsed = state["reading"]
    assert parsed
    engine = run.engine
    found = engine.rows(parsed.get("looked_up", [])) if parsed["query"] else []
    if len(found) != 1:  # "1Q84, oldest first" may have several to sort
        ranking = ranking | adopt_worded_sort(state, run)
    if not found:
        return ranking
    rows = _put_first(found, parsed["query"], engine.rows(ranking["slate"]), state, run)
    return ranking | {"slate": engine.ids(dict.fromkeys(rows)), "scores": []}


def adopt_worded_sort(state: State, run: Run) -> Update:
    """Return the update that sorts the list as the user's words ask. The input `sort` goes before them."""
    inputs = state["ask"]
    keys = get_sort_keys(state)
    if not keys:
        return {}
    if not inputs["sort"]:
        return {"ask": inputs | {"sort": keys}}
    if keys != inputs["sort"]:
        run.note("assumed", "The list is in the order of the input sort, and not in the one that the words ask for.")
    return {}


def get_sort_keys(state: State) -> list[ResolvedSort]:
    """Return the keys of the request's exact order or, if it has none, those of the latest standing rule with one."""
    for request in filter(None, [state["reading"], *reversed(state["person"]["rules"])]):
        exact = [sort for sort in request["leanings"] if sort.get("exact")]
        if exact:
            return [{"field": sort["field"], "descending": sort["sign"] > 0} for sort in exact]
    return []


def _put_first(found: list[int], query: str, ranked: list[int], state: State, run: Run) -> list[int]:
    """Return the allowed items that were looked up, and then the others. A row may occur twice."""
    engine = run.engine
    first = [row for row in found if run.allowed[row]]
    item = engine.item(found[0])
    title = truncate(to_main_title(item.title), _MAX_TITLE_LENGTH)
    if not first:
        run.note("left_out", f"{title} is not listed: it is excluded or not on offer, or doesn't meet the constraints.")
    elif query.isdecimal() and query == item.id:
        run.note("assumed", f"“{query}” was read as the id of {title}.")
    if len(query.split()) > _MAX_LOOK_UP_WORDS or state["ask"]["candidates"] is not None:
        return first + ranked
    # A code has no meaning to search by, so the items like the one found take the place of those near it in meaning.
    mentions = engine.bm25_index.scores(query.split()[-1], np.array(ranked, dtype=int))
    similar, _ = engine.find_similar(found[:1], run.allowed, FIRST_BLOCK_SIZE)
    return first + [row for row, score in zip(ranked, mentions, strict=True) if score] + similar.tolist()
