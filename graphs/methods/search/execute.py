"""Search for each part of the request on its own, and interleave the results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from langgraph.types import Send

from ....recsys.scoring.fusion import score_search_results
from ....recsys.scoring.no_match import check_relevance
from ....tools.base import get_ids
from ....tools.browser import make_browser_tools
from ....tools.context import ToolContext
from ....tools.ranking import rank_items
from ....tools.retrieval import find_similar_items, search_items
from ...blocks.candidates import PromptSections, describe_request, interleave_unique, merge_unique, rerank_with_llm
from ...blocks.planners import plan_next_call
from ...blocks.tool_calls import run_tools
from ...blocks.tool_loop import format_scratchpad
from ...blocks.toolbox import build_tool_context
from ...nodes.exact_order import adopt_worded_sort
from ...nodes.matches import match_parsed_request
from ...nodes.page import Pager
from ...runtime.run import Run, Update, step
from ...state import ResolvedRequest
from . import prompts
from .decompose import parse_search_text
from .state import Options, Part, PartState, SearchState

MAX_STEPS = 6
RETRIEVAL_DEPTH = 100
RERANK_DEPTH = 10
RRF_K = 60
"""The constant of reciprocal rank fusion (Cormack et al., 2009)."""


def send_parts(state: SearchState) -> list[Send]:
    """Fan out to one `execute` task for each part."""
    return [Send("execute", {**state, "part": part}) for part in state["parts"]]


@step
def search_part(state: PartState, run: Run) -> Update:
    """Search by each of the part's queries and fuse the lists. A model may then search further, and rerank the top."""
    part = state["part"]
    inputs = state["ask"]
    options = run.options(Options)
    engine = run.engine
    allowed = run.allowed & engine.allowed_mask(part["constraints"])
    # A single part's list is continued by `Pager`, so its start doesn't depend on the page.
    is_continued = len(state["parts"]) == 1 and inputs["candidates"] is None
    context = ToolContext(engine, allowed, depth=RETRIEVAL_DEPTH if is_continued else max(RETRIEVAL_DEPTH, inputs["k"]))
    # The first query is the user's own words.
    queries = part["queries"] or [""]
    user_ranking, *other_rankings = [_search_text(query, context, inputs, run) for query in queries]
    ids = _fuse_rankings(user_ranking, other_rankings)
    trace: list[str] = []
    if run.has_model and len(ids) > 1:
        if options.execute and part["queries"]:
            browsed_rankings, trace = _browse(state, run, context, ids)
            ids = _fuse_rankings(user_ranking, other_rankings + browsed_rankings)
        if options.select:
            sections = {**describe_request(state), "request": part["request"]}
            top = ids[:RERANK_DEPTH]
            reranked = rerank_with_llm(run, prompts.SELECT, sections, top)
            ids = merge_unique(_fuse_rankings(top, [reranked]), ids)
    return {"searched": [{**part, "steps": trace, "items": ids}]}


def _search_text(text: str, context: ToolContext, request: ResolvedRequest, run: Run) -> list[str]:
    """Search by meaning and by keywords for what the text wants: "no romance" must not find romances."""
    engine = context.engine
    if not text or not context.allowed.any():
        return get_ids(rank_items(replace(context, history=run.ranker_history())))
    has_candidates = request["candidates"] is not None
    parsed = parse_search_text(text, request, run)
    if parsed["liked"] and not parsed["query"] and not has_candidates:
        return get_ids(find_similar_items(context, parsed["liked"]))
    query = parsed["query"] or text
    if has_candidates:
        rows = np.flatnonzero(context.allowed)
    else:
        rows = np.array(engine.rows(get_ids(search_items(context, query))), dtype=int)
    if text == request["request"]:
        run.add_notes(check_relevance(engine, rows, parsed, has_candidates))
    scores = score_search_results(engine, rows, {**parsed, "query": query}, has_candidates)
    return engine.ids(rows[np.argsort(-scores, kind="stable")])


def _browse(
    state: PartState, run: Run, context: ToolContext, first_results: list[str]
) -> tuple[list[list[str]], list[str]]:
    """Let the model search on. Return the further lists that it finds, and its trace."""
    context = replace(build_tool_context(run), allowed=context.allowed, depth=context.depth)
    search = partial(_search_text, context=context, request=state["ask"], run=run)
    sections: PromptSections = {
        "request": state["part"]["request"],
        "first_results": context.list_titles(first_results),
    }
    max_steps = min(MAX_STEPS, run.limits.steps)
    loop_state: Any = {**state, "turns": [], "lists": [first_results], "opened": ""}
    last_action = "search"
    while True:
        tools = make_browser_tools(context, search, loop_state["lists"], loop_state["opened"], last_action)
        calls = plan_next_call(loop_state, run, prompts.EXECUTE, sections, tools, max_steps, think=False)
        if not calls:
            return loop_state["lists"][1:], format_scratchpad(loop_state)
        loop_state |= run_tools(loop_state | {"calls": calls}, run, tools)
        last_action = calls[-1]["name"]


def _fuse_rankings(first: list[str], others: Sequence[list[str]]) -> list[str]:
    """Fuse by reciprocal rank. The first list weighs as much as all the others, however many a model makes."""
    weights = [max(len(others), 1)] + [1] * len(others)
    scores: Counter[str] = Counter()
    for weight, ids in zip(weights, [first, *others], strict=True):
        scores.update({item: weight / (RRF_K + rank) for rank, item in enumerate(ids, 1)})
    return [item for item, _ in scores.most_common()]


@step
def merge_parts(state: SearchState, run: Run) -> Update:
    """Interleave the parts' results, and cut the page that is compared. No constraint is relaxed for an empty part."""
    parts = state["searched"]
    is_one_part = len(parts) == 1
    update: Update = {
        "slate": interleave_unique(*(part["items"] for part in parts)),
        "slate_continues": is_one_part and state["ask"]["candidates"] is None,
        # The parse of the whole request would give an item of one part the reasons of another.
        "reading": state["reading"] if is_one_part else None,
        **adopt_worded_sort(state, run),
    }
    part_matches = [_match_part(part, state, run) for part in parts]
    merged: Any = {**state, **update}
    page = Pager(merged, run, np.any(part_matches, axis=0)).select_counted_page()
    shown_parts = []
    for part, matches in zip(parts, part_matches, strict=True):
        if not is_one_part and not part["items"]:
            run.note("empty_part", f"Nothing meets the requirements of “{part['request']}”.")
        found = set(part["items"])
        rows = zip(page["items"], run.engine.rows(page["items"]), strict=True)
        items = [item for item, row in rows if is_one_part or item in found or matches[row]]
        shown_parts.append({**part, "items": items})
    return update | {"page": page, "slate": page["items"], "parts": shown_parts}


def _match_part(part: Part, state: SearchState, run: Run) -> np.ndarray:
    """Return the mask of the rows that fit one part of the request."""
    parsed = state["reading"]
    if len(state["searched"]) > 1 or not parsed:
        parsed = parse_search_text(part["request"], state["ask"], run)
    return match_parsed_request(parsed, run.allowed & run.engine.allowed_mask(part["constraints"]), state, run)
