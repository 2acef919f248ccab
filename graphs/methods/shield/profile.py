"""What the request requires, likes and names: the grammar's reading, and what a model can prove besides."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, create_model

from ....llm.model import Prompt
from ....recsys.filters import Constraint, constraint_on, fields_of
from ....recsys.grammar.reading import Reading, read
from ....recsys.words import words
from ...run import Run, Update, step
from . import prompts
from .state import ShieldState

SUPPORT = 0.55
"""The cosine that a quote must have with a value for the value to be what the quote means."""


@step
def understand(state: ShieldState, run: Run) -> Update:
    request = state["ask"]["request"]
    reading = read(request, run.engine.vocabulary, in_full=bool(state["ask"]["outsiders"]))
    run.add_notes(reading["notes"])
    added = _proposed(request, reading, state["constraints"], run) if run.has_model and reading["free"] else []
    return {
        "reading": reading,
        "constraints": [*reading["constraints"], *added, *state["constraints"]],
        "excluded": {**state["excluded"], "the items that the request names": reading["liked"] + reading["disliked"]},
        "turns": [],
        "suggested": [],
    }


def _proposed(request: str, reading: Reading, given: list[Constraint], run: Run) -> list[Constraint]:
    """A model may require a value of a facet that the request is otherwise silent on. It sees no item's text."""
    catalog = run.engine.catalog
    spoken_for = {f for c in reading["constraints"] + reading["preferences"] if c["op"] != "none" for f in fields_of(c)}
    facets = {value: field for field in catalog.facets if field not in spoken_for for value in catalog.values[field]}
    if not 0 < len(facets) <= 200:
        return []
    demand = create_model("Demand", words=(str, Field(max_length=30)), category=(Literal[tuple(sorted(facets))], ...))
    schema: type[BaseModel] = create_model("Demands", demands=(list[demand], Field(max_length=2)))  # type: ignore[valid-type]
    prompt = Prompt(prompts.REQUIREMENTS.format(values=", ".join(sorted(facets))), request)
    reply = run.model.typed(prompt, schema, max_tokens=48)
    added: list[Constraint] = []
    for proposal in reply.model_dump()["demands"] if reply else ():
        quote, value = proposal["words"].strip(), proposal["category"]
        constraint = constraint_on([facets[value]], "all", [value], quote)
        leaves_some = (run.allowed & run.engine.allowed([*reading["constraints"], *added, constraint])).any()
        if leaves_some and _supports(quote, value, list(facets), request, reading, run):
            added.append(constraint)
        else:
            run.note("unsupported_constraint", f"The model would require {value}, which the request doesn't say.")
    return added


def _supports(quote: str, value: str, rivals: list[str], request: str, reading: Reading, run: Run) -> bool:
    """The quote is in the request, is made of words that the grammar left free, and means that value above all."""
    said = words(quote)
    if not said or f" {' '.join(said)} " not in f" {' '.join(words(request))} " or not set(said) & set(reading["free"]):
        return False
    encoder = run.engine.encoder
    meant = encoder.vector(" ".join(word for word in said if word in reading["free"]))
    cosines = np.array([encoder.vector(rival) for rival in rivals]) @ meant
    return rivals[int(cosines.argmax())] == value and bool(cosines.max() >= SUPPORT)
