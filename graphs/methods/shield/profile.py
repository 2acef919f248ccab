"""What the request requires, likes and names: the grammar's reading, and what a model can prove besides."""

import numpy as np
from pydantic import Field, create_model

from ....core.neural.encoder import Encoder
from ....llm.model import Prompt
from ....recsys.catalog.filters import Constraint, constraint_fields, make_constraint
from ....recsys.grammar.ignore import strip_ignored_text
from ....recsys.grammar.parse import ParsedRequest
from ....recsys.retrieval.dense import cosine_similarity
from ....recsys.text.tokens import split_words
from ...nodes.profile import find_request_exclusions, parse_request_with_notes
from ...nodes.prompts import make_literal_type
from ...runtime.run import Run, Update, step
from . import prompts
from .state import ShieldState, reset_retrieval_state

MIN_SUPPORT_SIMILARITY = 0.5
"""The cosine that a word must have with a value, its nearest, to support it."""
MAX_FREE_WORDS = 3
"""With more, a request describes something, and the thief in its plot doesn't ask for a crime film."""


@step
def understand_request(state: ShieldState, run: Run) -> Update:
    ask = state["ask"]
    request, reading = parse_request_with_notes(ask["request"], run, bool(ask["outsiders"]), ask.get("ignore", []))
    added = _proposed(request, reading, run) if run.has_model else []
    return {
        "ask": ask | {"request": strip_ignored_text(ask["request"], ask.get("ignore", []))},
        "reading": reading,
        "constraints": [*reading["constraints"], *added, *state["constraints"]],
        "excluded": state["excluded"] | find_request_exclusions(reading, run.allowed, run),
        **reset_retrieval_state(),
    }


def _proposed(request: str, reading: ParsedRequest, run: Run) -> list[Constraint]:
    """A model may require a value of a facet that the request is otherwise silent on, if it quotes a word of the
    request that supports it. It sees no item's text, and isn't asked where no word could support anything."""
    catalog = run.engine.catalog
    spoken_for = {
        f for c in reading["constraints"] + reading["preferences"] if c["op"] != "none" for f in constraint_fields(c)
    }
    facets = {
        value: field
        for field in catalog.facet_columns
        if field not in spoken_for
        for value in catalog.rows_by_value[field]
    }
    values = sorted(facets)
    if not (support := _support(reading["free"], values, run.engine.encoder)):
        return []
    demand = create_model("Demand", words=(str, Field(max_length=30)), category=(make_literal_type(values), ...))
    schema = create_model("Demands", demands=(list[demand], Field(max_length=2)))  # type: ignore[valid-type]
    reply = run.model.typed(
        Prompt(prompts.REQUIREMENTS.format(values=", ".join(values)), request), schema, max_tokens=48
    )
    added: list[Constraint] = []
    for proposal in reply.model_dump()["demands"] if reply else ():
        quote, value = proposal["words"].strip(), proposal["category"]
        constraint = make_constraint([facets[value]], "all", [value], quote)
        supported = quote.casefold() in request.casefold() and value in map(support.get, split_words(quote))
        if not supported:
            run.note("unsupported_constraint", f"The model would require {value}, which the request doesn't say.")
        elif not added and (run.allowed & run.engine.allowed_mask([*reading["constraints"], constraint])).any():
            added.append(constraint)
    return added


def _support(free: list[str], values: list[str], encoder: Encoder) -> dict[str, str]:
    """For each word that is close enough to a value, that value."""
    if not values or not 0 < len(free) <= MAX_FREE_WORDS:
        return {}
    nearness = cosine_similarity(encoder.encode(free), np.array([encoder.encode_one(value) for value in values]))
    return {
        word: values[row.argmax()]
        for word, row in zip(free, nearness, strict=True)
        if row.max() >= MIN_SUPPORT_SIMILARITY
    }
