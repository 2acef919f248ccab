"""A model's reading of the words that the grammar could make no requirement of."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ....recsys.catalog.filters import Constraint, make_constraint
from ....recsys.retrieval.dense import cosine_similarity
from ....recsys.text.tokens import extract_terms
from ...blocks.candidates import PromptSections
from ...blocks.structured_output import build_reply_schema, generate_structured
from ...conversation.shared import constrained_columns
from ...conversation.state import TurnState
from ...runtime.run import Run
from . import prompts

MAX_SUPPORTED_VALUES = 2
"""A quote supports only so many of a column's values, those nearest to it in meaning."""


def propose_constraints(state: TurnState, run: Run, slots: list[str]) -> list[Constraint]:
    """At most one for each open slot whose values are a closed set."""
    catalog, draft = run.engine.catalog, state["draft"]
    unread = set(extract_terms(state["message"])) & set(extract_terms(" ".join(draft["wishes"]["topics"])))
    fields = [slot for slot in slots if slot in catalog.facet_columns and slot not in constrained_columns(draft)]
    if not (unread and (columns := {value: field for field in fields for value in catalog.rows_by_value[field]})):
        return []
    predicate = build_reply_schema("Predicate", run.limits.text, 0, words=str, category=tuple(columns))
    facts: PromptSections = {"categories": ", ".join(columns), "message": draft["lines"][-1]["text"]}
    some = Annotated[list[predicate], Field(max_length=len(fields))]  # type: ignore[valid-type]
    added: dict[str, Constraint] = {}
    for own in (generate_structured(run, prompts.PREDICATES, facts, predicates=some) or {"predicates": []})[
        "predicates"
    ]:
        quote, value = own["words"].strip(), own["category"]
        constraint = make_constraint([columns[value]], "all", [value], quote)
        is_quoted = quote.casefold() in state["message"].casefold() and unread & set(extract_terms(quote))
        fits = run.allowed & run.engine.allowed_mask([*added.values(), constraint])
        if is_quoted and value in _nearest(quote, list(catalog.rows_by_value[columns[value]]), run) and fits.any():
            added.setdefault(columns[value], constraint)
        else:
            run.note("unsupported_constraint", f"The model would require {value}, which the message doesn't bear out.")
    return list(added.values())


def _nearest(quote: str, values: list[str], run: Run) -> list[str]:
    encoder = run.engine.encoder
    nearness = cosine_similarity(np.array([encoder.encode_one(value) for value in values]), encoder.encode_one(quote))
    return [values[at] for at in np.argsort(-nearness, kind="stable")[:MAX_SUPPORTED_VALUES]]
