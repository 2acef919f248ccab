"""The parts of a list's order that no score decides: an item that was looked up, and sorting by a column."""

import numpy as np

from ...core.text import truncate
from ...recsys.engine.matching import match_query
from ...recsys.engine.sorting import SortKey, sort_rows
from ...recsys.grammar.lexicon import to_word_key
from ...recsys.grammar.parse import ParsedRequest
from ...recsys.text.titles import to_main_title
from ..runtime.run import Run, Update
from ..state import State
from .diets import count_items_to_rank

SIMILAR_ITEM_COUNT = 30
"""How many of the items most like the named ones are sorted, or k if that is more."""
_MAX_LOOK_UP_WORDS = 2
"""As in "id 318" or "Sony XM4"."""
_MAX_TITLE_LENGTH = 60


def apply_exact_order(ranking: Update, state: State, run: Run) -> Update:
    """Return a ranking with the order that the request prescribes, or unchanged if it prescribes none.

    Args:
        ranking: The update with the `slate` and `scores` that the signals gave.
        state: The step's state, with a parsed request.
        run: The step's `Run`.
    """
    parsed = state["reading"]
    assert parsed
    engine = run.engine
    k = count_items_to_rank(state)
    ranked = engine.rows(ranking["slate"])
    found = engine.rows(parsed.get("looked_up", [])) if parsed["query"] else []
    keys = get_sort_keys(state)
    if not (found or keys):
        return ranking

    if found:
        rows = _put_first(found, parsed["query"], ranked, state, run)
        if keys and len(found) > 1:  # "1Q84, oldest first"
            rows = sort_rows(engine, np.array(found)[run.allowed[found]], keys, k, engine.popularity).tolist()
    else:
        rows = _sort_relevant(parsed, keys, ranked, state, run)
    return {"slate": engine.ids(dict.fromkeys(rows))[:k], "scores": []}


def get_sort_keys(state: State) -> list[SortKey]:
    """Return the keys of the request's exact order or, if it has none, those of the latest standing rule with one."""
    parsed = state["reading"]
    assert parsed
    for request in (parsed, *reversed(state["person"]["rules"])):
        if keys := [SortKey(sort["field"], sort["sign"] > 0) for sort in request["leanings"] if sort.get("exact")]:
            return keys
    return []


def _put_first(found: list[int], query: str, ranked: list[int], state: State, run: Run) -> list[int]:
    """Return the allowed items that were looked up, and then the others. A row may occur twice."""
    engine = run.engine
    first = [row for row in found if run.allowed[row]]
    item = engine.item(found[0])
    title = truncate(to_main_title(item.title), _MAX_TITLE_LENGTH)
    if not first:
        run.note("left_out", f"{title} is not listed: it was seen already, or doesn't meet the constraints.")
    elif query.isdecimal() and query == item.id:
        run.note("assumed", f"“{query}” was read as the id of {title}.")
    if len(query.split()) > _MAX_LOOK_UP_WORDS or state["ask"]["candidates"] is not None:
        return first + ranked
    # A code has no meaning to search by, so the items like the one found take the place of those near it in meaning.
    mentions = engine.bm25_index.scores(query.split()[-1], np.array(ranked, dtype=int))
    similar, _ = engine.find_similar(found[:1], run.allowed, state["ask"]["k"])
    return first + [row for row, score in zip(ranked, mentions, strict=True) if score] + similar.tolist()


def _sort_relevant(parsed: ParsedRequest, keys: list[SortKey], ranked: list[int], state: State, run: Run) -> list[int]:
    """Sort the allowed items that are relevant to the rest of the request. Ties keep the order of `ranked`."""
    engine = run.engine
    k = state["ask"]["k"]
    relevant = run.allowed
    for hint in parsed["moods"] + parsed["preferences"]:
        narrowed = relevant & engine.constraint_mask(hint)
        if narrowed.sum() >= k:
            relevant = narrowed
    if parsed["query"]:
        sources = [constraint.get("source", "") for constraint in parsed["constraints"]]
        relevant = relevant & match_query(engine, parsed["query"], to_word_key(" ".join(sources)))
    if anchors := engine.rows(parsed["liked"]):
        rows, _ = engine.find_similar(anchors, relevant, max(k, SIMILAR_ITEM_COUNT))
    else:
        rows = np.flatnonzero(relevant)
    if parsed["query"] and len(rows) < min(k, run.allowed.sum()):
        query = truncate(parsed["query"], _MAX_TITLE_LENGTH)
        run.note("too_few", f"Only the items that match “{query}” were sorted, and {len(rows)} of them fit.")

    # Popularity breaks the ties among the items that were not ranked. It is below 2, so those that were come first.
    priority = engine.popularity.copy()
    priority[ranked] = 2 + np.arange(len(ranked))[::-1]
    return sort_rows(engine, rows, keys, count_items_to_rank(state), priority, state["constraints"]).tolist()
