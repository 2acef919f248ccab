"""Search queries that a model writes, and the search that runs them."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ...recsys.grammar.parse import parse_request
from ..runtime.run import Run
from ..state import State
from .candidates import DEFAULT_CANDIDATE_COUNT, PromptSections, describe_request, interleave_unique
from .likelihood_ranking import split_off_refusals
from .structured_output import generate_structured

MAX_QUERIES = 3
MAX_QUERY_LENGTH = 200
QUERY_RULES = """A query is a few plain words that fitting items would have in their titles or descriptions. It may \
also state conditions that the user set, such as a category, a period, a price or a refusal."""


def generate_queries(state: State, run: Run, system: str, facts: PromptSections, **fields: Any) -> dict[str, Any]:
    """Have the model write search queries.

    A small model writes one, which only extends the request. It is shown nothing but the request where there is one,
    since it would copy from the history.

    Args:
        state: The step's state.
        run: The step's `Run`.
        system: The fixed part of the prompt. How to write a query is added to it.
        facts: The prompt's sections, by heading.
        **fields: Further fields of the reply, as for `generate_structured`. They come before the queries.

    Returns:
        The `queries` and the further fields. If the reply was unusable, there are only `queries`: the request, if any.
    """
    request = state["ask"]["request"]
    extends_request = run.model.is_small and bool(request)
    if extends_request:
        facts = describe_request(state)
    query = Annotated[str, Field(min_length=1, max_length=min(run.limits.text, MAX_QUERY_LENGTH))]
    queries = Annotated[list[query], Field(min_length=1, max_length=1 if run.model.is_small else MAX_QUERIES)]
    reply = generate_structured(run, f"{system} {QUERY_RULES}", facts, **fields, queries=queries)
    if not reply:
        return {"queries": [request] if request else []}
    if extends_request:
        reply["queries"] = [f"{request}. {reply['queries'][0]}"]
    return reply


def search_by_queries(state: State, run: Run, queries: Sequence[str]) -> list[str]:
    """Return 20 allowed ids, or k: each query's best in turn. Fewer may meet the queries' conditions."""
    count = max(state["ask"]["k"], DEFAULT_CANDIDATE_COUNT)
    return interleave_unique(*(_search(state, run, query, count) for query in queries))[:count]


def _search(state: State, run: Run, query: str, count: int) -> list[str]:
    engine = run.engine
    # A small model's words are too erratic to rule items out by.
    stated = state["ask"]["request"] if run.model.is_small else query
    parsed = parse_request(stated, engine.vocabulary)
    allowed = run.allowed & engine.allowed_mask(parsed["constraints"])
    text = split_off_refusals(query, parsed)[0] or query
    if state["ask"]["candidates"] is None:
        return engine.ids(engine.search(text, allowed, count)[0])
    rows = np.flatnonzero(allowed)  # `search` would leave out the candidates that the catalogue lacks
    if not len(rows):
        return []
    return engine.ids(rows[np.argsort(-engine.relevance_scores(text, rows), kind="stable")[:count]])
