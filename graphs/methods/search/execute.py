"""Execute: each part is searched on its own, and the results take turns in the list."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from langgraph.types import Send

from ....recsys.scoring.fusion import fuse_signals
from ....recsys.scoring.text_features import compute_query_signals
from ....recsys.scoring.weights import DEFAULT_WEIGHTS
from ....tools.base import get_ids
from ....tools.browser import make_browser_tools
from ....tools.context import ToolContext
from ....tools.ranking import rank_items
from ....tools.retrieval import find_similar_items, search_items
from ...blocks.candidates import PromptSections, describe_request, merge_unique, rerank_with_llm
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
    return [Send("execute", {**state, "part": part}) for part in state["parts"]]


@step
def search_part(state: PartState, run: Run) -> Update:
    part, options, engine = state["part"], run.options(Options), run.engine
    allowed = run.allowed & engine.allowed_mask(part["constraints"])
    if sides := parse_search_text(part["request"], state["ask"], run)["alternatives"]:
        allowed &= np.any([engine.allowed_mask(side) for side in sides], axis=0)
    context = ToolContext(engine, allowed, depth=max(RETRIEVAL_DEPTH, state["ask"]["k"]))
    own_words, *others = [_search_text(query, context, state["ask"], run) for query in part["queries"] or [""]]
    found, steps = _fused(own_words, others), list[str]()
    if run.has_model and len(found) > 1:
        if options.execute and part["queries"]:
            more, steps = _browse(state, run, context, found)
            found = _fused(own_words, others + more)
        if options.select:
            facts = {**describe_request(state), "request": part["request"]}
            head = found[:RERANK_DEPTH]
            found = merge_unique(_fused(head, [rerank_with_llm(run, prompts.SELECT, facts, head)]), found)
    return {"searched": [{**part, "steps": steps, "items": found}]}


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
    scores = fuse_signals(compute_query_signals(engine, rows, query, has_candidates), DEFAULT_WEIGHTS)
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
