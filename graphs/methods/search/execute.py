"""Execute: each part is searched on its own, and the results take turns in the list."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from langgraph.types import Send

from ....recsys.scoring.fusion import fuse_signals
from ....recsys.scoring.text_features import compute_query_signals
from ....recsys.scoring.weights import DEFAULT_WEIGHTS
from ...blocks.candidates import PromptSections, describe_request, index_by_title, merge_unique, rerank_with_llm
from ...blocks.lookups import listing
from ...blocks.planners import Tool, Tools, plan_next_call, run_tools
from ...blocks.tool_loop import ToolResult, format_scratchpad, get_past_calls
from ...nodes.prompts import describe_items
from ...runtime.run import Run, Update, step
from ...state import ResolvedRequest
from . import prompts
from .decompose import parse_search_text
from .state import Options, PartState, SearchState

MAX_STEPS = 6
RETRIEVAL_DEPTH = 100
RERANK_DEPTH = 10
_OPENED = 160
RRF_K = 60
"""The constant of reciprocal rank fusion (Cormack et al., 2009)."""
NEXT_ACTIONS = {
    "search": ("open", "search"),
    "open": ("similar", "back"),
    "similar": ("open", "search"),
    "back": ("open", "search"),
}
"""What may follow each action. A list of results and an open item each offer only their own, as in LASER."""


def send_parts(state: SearchState) -> list[Send]:
    return [Send("execute", {**state, "part": part}) for part in state["parts"]]


@step
def search_part(state: PartState, run: Run) -> Update:
    part, options, engine = state["part"], run.options(Options), run.engine
    allowed = run.allowed & engine.allowed_mask(part["constraints"])
    if sides := parse_search_text(part["request"], state["ask"], run)["alternatives"]:
        allowed &= np.any([engine.allowed_mask(side) for side in sides], axis=0)
    finder = _Finder(run, allowed, state["ask"])
    own_words, *others = [finder.search(query) for query in part["queries"] or [""]]
    found, steps = _fused(own_words, others), list[str]()
    if run.has_model and len(found) > 1:
        if options.execute and part["queries"]:
            more, steps = _search_on(state, run, finder, found)
            found = _fused(own_words, others + more)
        if options.select:
            facts = {**describe_request(state), "request": part["request"]}
            head = found[:RERANK_DEPTH]
            found = merge_unique(_fused(head, [rerank_with_llm(run, prompts.SELECT, facts, head)]), found)
    return {"searched": [{**part, "steps": steps, "items": found}]}


class _Finder:
    """Searches within what one part allows."""

    def __init__(self, run: Run, allowed: np.ndarray, ask: ResolvedRequest) -> None:
        self._run, self._allowed, self._depth = run, allowed, max(RETRIEVAL_DEPTH, ask["k"])
        self._ask, self._given = ask, ask["candidates"] is not None

    def search(self, text: str) -> list[str]:
        """By meaning and by keywords, for what the text wants: "no romance" must not find romances."""
        engine, allowed, depth = self._run.engine, self._allowed, self._depth
        if not text or not allowed.any():
            return engine.ids(engine.rank(self._run.ranker_history(), allowed, depth)[0])
        reading = parse_search_text(text, self._ask, self._run)
        if reading["liked"] and not reading["query"] and not self._given:
            return engine.ids(engine.find_similar(engine.rows(reading["liked"]), allowed, depth)[0])
        query = reading["query"] or text
        rows = np.flatnonzero(allowed) if self._given else engine.search(query, allowed, depth)[0]
        scores = fuse_signals(compute_query_signals(engine, rows, query, self._given), DEFAULT_WEIGHTS)
        return engine.ids(rows[np.argsort(-scores, kind="stable")])

    def similar(self, item: str) -> list[str]:
        """The item leads its neighbours, which would otherwise all pass it."""
        engine = self._run.engine
        return [item, *engine.ids(engine.find_similar(engine.rows([item]), self._allowed, self._depth)[0])]


def _search_on(state: PartState, run: Run, finder: _Finder, first: list[str]) -> tuple[list[list[str]], list[str]]:
    """The further lists that the model's actions find, and its trace."""
    own: Any = {**state, "turns": [], "lists": [first], "opened": ""}
    facts: PromptSections = {"request": state["part"]["request"], "first_results": listing(run, first)}
    most = min(MAX_STEPS, run.limits.steps)
    while calls := plan_next_call(
        own, run, prompts.EXECUTE, facts, tools := _on_offer(own, run, finder), most, think=False
    ):
        own |= run_tools(own | {"calls": calls}, run, tools)
    return own["lists"][1:], format_scratchpad(own)


def _on_offer(own: Any, run: Run, finder: _Finder) -> Tools:
    results, opened = index_by_title(run, own["lists"][-1][: run.limits.shown]), own["opened"]

    def listed(found: list[str]) -> ToolResult:
        return listing(run, found), {"lists": [*own["lists"], found]}

    def open_item(_: Any, run: Run, title: str) -> ToolResult:
        return describe_items(run.engine, [results[title]], run.limits.item_text or _OPENED)[0], {
            "opened": results[title]
        }

    here = tuple(index_by_title(run, [opened])) if opened else ()
    tools = {
        "open": Tool("Read about one of the results.", open_item, tuple(results)),
        "search": Tool("Search again, in other words.", lambda _, run, query: listed(finder.search(query)), str),
        "similar": Tool("Find more like the open item.", lambda *_: listed(finder.similar(opened)), here),
        "back": Tool("Leave the open item for the results.", lambda *_: (listing(run, results.values()), {}), here),
    }
    last = get_past_calls(own)[-1]["name"] if own["turns"] else "search"
    return {name: tools[name] for name in NEXT_ACTIONS[last]}


def _fused(first: list[str], others: Sequence[list[str]]) -> list[str]:
    """By reciprocal rank. The first list weighs as much as all the others, however many a model makes."""
    points: Counter[str] = Counter()
    for weight, ids in [(max(len(others), 1), first), *((1, ids) for ids in others)]:
        points.update({item: weight / (RRF_K + place) for place, item in enumerate(ids, 1)})
    return [item for item, _ in points.most_common()]


@step
def merge_parts(state: SearchState, run: Run) -> Update:
    """No requirement is relaxed for a part that found nothing."""
    parts = state["searched"]
    turns = chain.from_iterable(zip_longest(*(part["items"] for part in parts)))
    slate = merge_unique(filter(None, turns))[: state["ask"]["k"]]
    for part in parts if len(parts) > 1 else ():
        if not part["items"]:
            run.note("empty_part", f"Nothing meets the requirements of “{part['request']}”.")
    shown = [{**part, "items": [item for item in part["items"] if item in slate]} for part in parts]
    # The whole request's wishes would give an item of one part the reasons of another.
    return {"slate": slate, "parts": shown, "reading": state["reading"] if len(parts) == 1 else None}
