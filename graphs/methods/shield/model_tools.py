"""The catalogue tools as a capable model calls them: with filters of its own, and with results that it can judge."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from langchain_core.messages import BaseMessage, ToolCall
from langchain_core.tools import BaseTool, ToolException

from ....core.text import join_words, truncate
from ....llm.model import Prompt
from ....recsys.catalog.catalog import Catalog
from ....recsys.text.planted import gives_orders
from ....tools.base import get_ids
from ....tools.context import NOTHING_FOUND
from ....tools.generation import GENERATE
from ....tools.toolkit import CATALOG_TOOLS
from ...blocks.tool_loop import PlannedCall, ToolResult
from ...nodes.prompts import format_sections
from ...nodes.retrieve import build_retrieval_context
from ...runtime.run import Run
from . import judge_prompts
from .item_cards import CardWriter
from .judge import describe_person
from .state import ShieldState

RESULTS_PER_CALL = 6
_RESULT_LENGTH = 300
_REJECTED_EXAMPLES = 4
_VALUES_PER_COLUMN = 25
_MAX_QUOTE_LENGTH = 60
_MAX_REPLY_TOKENS = 300
_TITLE_LIST_ARGUMENTS = ("items", "history")


def ask_for_more(turns: Sequence[BaseMessage], state: ShieldState, run: Run) -> list[ToolCall]:
    """Ask the model which tools to call, after its review found too little. `turns` are its calls so far."""
    review = state["review"]
    assert review
    request = format_sections(
        columns_to_filter_by=_describe_columns(run.engine.catalog),
        found_so_far=_describe_items(review["accepted"][:RESULTS_PER_CALL], state, run),
        some_that_did_not_fit=_describe_items(review["rejected"][:_REJECTED_EXAMPLES], state, run),
        request=state["ask"]["request"],
    )
    prompt = Prompt(judge_prompts.SEARCHER, f"{describe_person(state, run)}\n{request}".strip())
    can_generate = run.engine.igd_models.has_model(run.resources.decoding)
    tools = [_bind_tool(name, state, run) for name in CATALOG_TOOLS if name != GENERATE.name or can_generate]
    return run.model.tool_calls(prompt, tools, turns=turns, max_tokens=_MAX_REPLY_TOKENS)


def call_model_tool(call: PlannedCall, state: ShieldState, run: Run) -> ToolResult:
    """Make one of the model's calls. It is shown the results, and they join its proposals."""
    args, remark = drop_unknown_titles(call["args"], run)
    ids = get_ids(_bind_tool(call["name"], state, run).invoke(args))
    lines = _describe_items(ids, state, run) or [NOTHING_FOUND]
    return "\n".join([*lines, remark]).strip(), {"suggested": state["suggested"] + ids}


def drop_unknown_titles(args: dict[str, Any], run: Run) -> tuple[dict[str, Any], str]:
    """Return a call's arguments without the titles that the catalogue lacks, and a remark on those, which is noted.

    Raises:
        ToolException: No title is left of those that `similar` was given.
    """
    name = next((name for name in _TITLE_LIST_ARGUMENTS if args.get(name)), None)
    if not name:
        return args, ""
    unknown = [title for title in args[name] if not run.engine.look_up_item(title)]
    if not unknown:
        return args, ""
    known = [title for title in args[name] if title not in unknown]
    names = join_words([repr(truncate(title, _MAX_QUOTE_LENGTH)) for title in unknown])
    remark = f"{names} {'is' if len(unknown) == 1 else 'are'} not in the catalogue."
    if name == "items" and not known:
        raise ToolException(f"{remark} Search by description instead.")
    run.note("unknown_item", f"The model's call went on without a title: {remark}")
    return args | {name: known}, remark


def _bind_tool(name: str, state: ShieldState, run: Run) -> BaseTool:
    """Make a tool that returns only allowed items which the judge has not rejected."""
    review = state["review"]
    assert review
    allowed = run.allowed.copy()
    allowed[run.engine.rows(review["rejected"])] = False
    context = build_retrieval_context(run)
    context = replace(context, allowed=allowed, depth=RESULTS_PER_CALL, decoding=run.resources.decoding)
    if name == GENERATE.name:
        context = replace(context, history=run.query.sequence)
    return CATALOG_TOOLS[name].bind_with_filters(context)


def _describe_items(ids: Sequence[str], state: ShieldState, run: Run) -> list[str]:
    writer = CardWriter(run.engine, state)
    return [writer.write(row, _RESULT_LENGTH).text for row in run.engine.rows(ids)]


def _describe_columns(catalog: Catalog) -> list[str]:
    """Return a line for each column that a filter can use, with its range or its commonest values."""
    lines = []
    for name in [*catalog.label_columns, *catalog.flag_columns]:
        rows_by_value = catalog.rows_by_value.get(name, {})
        commonest = sorted(rows_by_value, key=lambda value: -len(rows_by_value[value]))[:_VALUES_PER_COLUMN]
        values = [truncate(value, _MAX_QUOTE_LENGTH) for value in commonest if not gives_orders(value)]
        if values:
            lines.append(f"{name}: {', '.join(values)}")
    lines += [f"{name}: names of people" for name in catalog.people_columns]
    for name, numbers in catalog.number_columns.items():
        if not np.isnan(numbers).all():
            lines.append(f"{name}: {np.nanmin(numbers):g} to {np.nanmax(numbers):g}")
    return lines + [f"{name}: dates, like 2020-12-31" for name in catalog.date_columns]
