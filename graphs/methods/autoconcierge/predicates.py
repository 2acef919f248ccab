"""Constraints that a model proposes from the words that the grammar couldn't parse."""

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
"""A quote supports only this many of a column's values: those most similar to it in meaning."""


def propose_constraints(state: TurnState, run: Run, slots: list[str]) -> list[Constraint]:
    """Return at most one constraint for each open slot whose values are a closed set.

    The model must quote words of the message that support the value, and some allowed item must have it.
    """
    catalog = run.engine.catalog
    draft = state["draft"]
    message = state["message"]
    topics = " ".join(draft["wishes"]["topics"])
    unparsed_terms = set(extract_terms(message)) & set(extract_terms(topics))
    open_slots = [slot for slot in slots if slot in catalog.facet_columns and slot not in constrained_columns(draft)]
    slot_by_value = {value: slot for slot in open_slots for value in catalog.rows_by_value[slot]}
    if not unparsed_terms or not slot_by_value:
        return []

    predicate_type = build_reply_schema("Predicate", run.limits.text, 0, words=str, category=tuple(slot_by_value))
    list_type = Annotated[list[predicate_type], Field(max_length=len(open_slots))]  # type: ignore[valid-type]
    sections: PromptSections = {"categories": ", ".join(slot_by_value), "message": draft["lines"][-1]["text"]}
    reply = generate_structured(run, prompts.PREDICATES, sections, predicates=list_type)
    if not reply:
        return []

    added: dict[str, Constraint] = {}
    for predicate in reply["predicates"]:
        quote = predicate["words"].strip()
        value = predicate["category"]
        slot = slot_by_value[value]
        constraint = make_constraint([slot], "all", [value], quote)
        is_quoted = quote.casefold() in message.casefold() and unparsed_terms & set(extract_terms(quote))
        is_supported = is_quoted and value in _find_supported_values(quote, slot, run)
        matching = run.allowed & run.engine.allowed_mask([*added.values(), constraint])
        if is_supported and matching.any():
            added.setdefault(slot, constraint)
        else:
            run.note("unsupported_constraint", f"The model would require {value}, which the message doesn't bear out.")
    return list(added.values())


def _find_supported_values(quote: str, slot: str, run: Run) -> list[str]:
    encoder = run.engine.encoder
    values = list(run.engine.catalog.rows_by_value[slot])
    value_vectors = np.array([encoder.encode_one(value) for value in values])
    similarity = cosine_similarity(value_vectors, encoder.encode_one(quote))
    nearest = np.argsort(-similarity, kind="stable")[:MAX_SUPPORTED_VALUES]
    return [values[index] for index in nearest]
