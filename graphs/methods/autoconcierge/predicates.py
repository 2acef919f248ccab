"""A model's reading of the words that the grammar could make no requirement of."""

from typing import Annotated

import numpy as np
from pydantic import Field

from ....recsys.catalog.filters import Constraint, constraint_on
from ....recsys.retrieval.dense import cosines
from ....recsys.text.tokens import terms
from ...blocks.candidates import Facts
from ...blocks.structured_output import ask, form
from ...conversation.shared import settled
from ...conversation.state import TurnState
from ...runtime.run import Run
from . import prompts

NEAREST = 2
"""A quote supports only so many of a column's values, those nearest to it in meaning."""


def proposed(state: TurnState, run: Run, slots: list[str]) -> list[Constraint]:
    """At most one for each open slot whose values are a closed set."""
    catalog, draft = run.engine.catalog, state["draft"]
    unread = set(terms(state["message"])) & set(terms(" ".join(draft["wishes"]["topics"])))
    fields = [slot for slot in slots if slot in catalog.facets and slot not in settled(draft)]
    if not (unread and (columns := {value: field for field in fields for value in catalog.values[field]})):
        return []
    predicate = form("Predicate", run.limits.text, 0, words=str, category=tuple(columns))
    facts: Facts = {"categories": ", ".join(columns), "message": draft["lines"][-1]["text"]}
    some = Annotated[list[predicate], Field(max_length=len(fields))]  # type: ignore[valid-type]
    added: dict[str, Constraint] = {}
    for own in (ask(run, prompts.PREDICATES, facts, predicates=some) or {"predicates": []})["predicates"]:
        quote, value = own["words"].strip(), own["category"]
        constraint = constraint_on([columns[value]], "all", [value], quote)
        is_quoted = quote.casefold() in state["message"].casefold() and unread & set(terms(quote))
        fits = run.allowed & run.engine.allowed([*added.values(), constraint])
        if is_quoted and value in _nearest(quote, list(catalog.values[columns[value]]), run) and fits.any():
            added.setdefault(columns[value], constraint)
        else:
            run.note("unsupported_constraint", f"The model would require {value}, which the message doesn't bear out.")
    return list(added.values())


def _nearest(quote: str, values: list[str], run: Run) -> list[str]:
    encoder = run.engine.encoder
    nearness = cosines(np.array([encoder.vector(value) for value in values]), encoder.vector(quote))
    return [values[at] for at in np.argsort(-nearness, kind="stable")[:NEAREST]]
