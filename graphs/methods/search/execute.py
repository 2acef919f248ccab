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
from ...runtime.run import Run, Update, step
from ...state import ResolvedRequest
from . import prompts
from .decompose import parse_search_text
from .state import Options, PartState, SearchState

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
    context = ToolContext(engine, allowed, depth=max(RETRIEVAL_DEPTH, inputs["k"]))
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
    """Interleave the parts' results up to k. No constraint is relaxed for a part that found nothing."""
    parts = state["searched"]
    slate = interleave_unique(*(part["items"] for part in parts))[: state["ask"]["k"]]
    shown_parts = []
    for part in parts:
        if len(parts) > 1 and not part["items"]:
            run.note("empty_part", f"Nothing meets the requirements of “{part['request']}”.")
        shown_parts.append({**part, "items": [item for item in part["items"] if item in slate]})
    # The parse of the whole request would give an item of one part the reasons of another.
    parsed = state["reading"] if len(parts) == 1 else None
    return {"slate": slate, "parts": shown_parts, "reading": parsed}
