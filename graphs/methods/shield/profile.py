"""Parse the request. A capable model may correct the grammar and suggest titles; a small one may add one category."""

import numpy as np
from pydantic import Field, create_model

from ....core.neural.encoder import Encoder
from ....llm.model import Prompt
from ....recsys.catalog.catalog import Catalog
from ....recsys.catalog.filters import Constraint, constraint_fields, is_refusal, make_constraint
from ....recsys.grammar.ignore import strip_ignored_text
from ....recsys.grammar.parse import ParsedRequest
from ....recsys.retrieval.dense import cosine_similarity
from ....recsys.text.tokens import split_words
from ...nodes.diets import search_for_diet_claims
from ...nodes.history import build_history
from ...nodes.llm_parser.draft import build_draft
from ...nodes.llm_parser.parse import ModelParse, has_capable_model, list_recent_titles, parse_with_model
from ...nodes.llm_parser.prompt import Background
from ...nodes.named_items import find_named_items, read_as_search, unhide_items
from ...nodes.profile import NAMED_ITEMS, parse_request_with_notes, parse_without_chat_model
from ...nodes.prompts import make_literal_type
from ...runtime.run import Run, Update, step
from . import prompts
from .state import ShieldState, reset_retrieval_state

MIN_SUPPORT_SIMILARITY = 0.5
"""A word supports the value that is most similar to it, if their cosine is at least this."""
MAX_FREE_WORDS = 3
"""With more unparsed words, a request is a description, and the thief in its plot doesn't ask for a crime film."""


@step
def understand_request(state: ShieldState, run: Run) -> Update:
    """Parse the request into constraints and exclusions, and clear what a thread's last run retrieved."""
    inputs = state["ask"]
    ignore = inputs.get("ignore", [])
    added: list[Constraint] = []
    suggested: list[str] = []
    if inputs["request"] and has_capable_model(run):
        result = _parse_with_capable_model(state, run)
        parsed = result.parsed
        suggested = _select_allowed(result.suggested, parsed, run)
    else:
        history = build_history(state["person"])
        request, parsed = parse_request_with_notes(inputs["request"], run, bool(inputs["outsiders"]), ignore, history)
        if run.has_model:
            added = _propose_constraints(request, parsed, run)
    request = strip_ignored_text(inputs["request"], ignore)
    named = find_named_items(request, parsed, run)
    parsed = read_as_search(parsed, request, named, run.engine)
    return {
        "ask": inputs | {"request": request, "named": named},
        "reading": search_for_diet_claims(parsed, run.engine),
        "constraints": [*parsed["constraints"], *added, *state["constraints"]],
        "excluded": unhide_items(state["excluded"], named) | {NAMED_ITEMS: parsed["known"]},
        **reset_retrieval_state(),
        "suggested": suggested,
    }


def _parse_with_capable_model(state: ShieldState, run: Run) -> ModelParse:
    inputs = state["ask"]
    user_state = state["person"]
    request = inputs["request"]
    history = build_history(user_state)
    has_external_items = bool(inputs["outsiders"])
    draft = build_draft(request, run.engine, has_external_items=has_external_items, history=history)
    background = Background(
        liked_titles=list_recent_titles(user_state["history"], run.engine),
        disliked_titles=list_recent_titles(user_state["dislikes"], run.engine),
        rules=user_state["statements"],
        wants_suggestions=inputs["candidates"] is None,
    )

    def parse_without_model() -> ParsedRequest:
        return parse_without_chat_model(request, run, has_external_items, history)[1]

    result = parse_with_model(draft, background, run, parse_without_model, inputs.get("ignore", []))
    if result.is_small_talk:
        run.note("no_wish", "The request seems to ask for nothing in particular, so the list may not answer it.")
    return result


def _select_allowed(items: list[str], parsed: ParsedRequest, run: Run) -> list[str]:
    """Return the items that meet the request, the caller's filters and the standing rules, and aren't excluded."""
    if not items:
        return []
    allowed = run.allowed & run.engine.allowed_mask(parsed["constraints"], parsed["known"])
    return run.engine.ids(row for row in run.engine.rows(items) if allowed[row])


def _propose_constraints(request: str, parsed: ParsedRequest, run: Run) -> list[Constraint]:
    """Let a small model require at most one value, of a facet that the request is otherwise silent on.

    It must quote a word of the request that supports the value. It sees no item's text, and isn't asked if no word
    could support any value.
    """
    facet_by_value = _index_open_facet_values(parsed, run.engine.catalog)
    values = sorted(facet_by_value)
    value_by_word = _find_supported_values(parsed["free"], values, run.engine.encoder)
    if not value_by_word:
        return []
    demand_type = create_model("Demand", words=(str, Field(max_length=30)), category=(make_literal_type(values), ...))
    schema = create_model("Demands", demands=(list[demand_type], Field(max_length=2)))  # type: ignore[valid-type]
    prompt = Prompt(prompts.REQUIREMENTS.format(values=", ".join(values)), request)
    reply = run.model.typed(prompt, schema, max_tokens=48)
    if not reply:
        return []
    added: list[Constraint] = []
    for demand in reply.model_dump()["demands"]:
        quote = demand["words"].strip()
        value = demand["category"]
        is_quoted = quote.casefold() in request.casefold()
        is_supported = any(value_by_word.get(word) == value for word in split_words(quote))
        if not (is_quoted and is_supported):
            run.note("unsupported_constraint", f"The model would require {value}, which the request doesn't say.")
        elif not added:
            constraint = make_constraint([facet_by_value[value]], "all", [value], quote)
            matching = run.allowed & run.engine.allowed_mask([*parsed["constraints"], constraint])
            if matching.any():
                added.append(constraint)
    return added


def _index_open_facet_values(parsed: ParsedRequest, catalog: Catalog) -> dict[str, str]:
    """Return the facet of each value, for the facets of which the request neither requires nor prefers a value."""
    mentioned_fields: set[str] = set()
    for constraint in parsed["constraints"] + parsed["preferences"]:
        if not is_refusal(constraint):
            mentioned_fields.update(constraint_fields(constraint))
    open_facets = [field for field in catalog.facet_columns if field not in mentioned_fields]
    return {value: field for field in open_facets for value in catalog.rows_by_value[field]}


def _find_supported_values(words: list[str], values: list[str], encoder: Encoder) -> dict[str, str]:
    """Return the most similar value for each word that is similar enough to one."""
    if not values or not 0 < len(words) <= MAX_FREE_WORDS:
        return {}
    word_vectors = encoder.encode(words)
    value_vectors = np.array([encoder.encode_one(value) for value in values])
    return {
        word: values[similarities.argmax()]
        for word, similarities in zip(words, cosine_similarity(word_vectors, value_vectors), strict=True)
        if similarities.max() >= MIN_SUPPORT_SIMILARITY
    }
