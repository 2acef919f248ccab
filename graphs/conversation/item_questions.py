"""Answers to questions about items and about the user. All come from the catalogue or from memory."""

import re

import numpy as np

from ...core.text import join_words
from ...recsys.catalog.catalog import Item
from ...recsys.catalog.filters import Constraint, constraint_fields
from ...recsys.dialogue.column_references import find_asked_columns
from ...recsys.engine.base import Engine
from ...recsys.grammar.parse import parse_request
from ...recsys.scoring.explanations import describe_popularity
from ...recsys.text.tokens import extract_affirmed_words, extract_terms, stem
from .templates import (
    INDENT,
    format_attribute,
    format_attributes,
    format_blurb,
    format_constraints,
    format_headline,
    format_item_names,
    format_preferences,
)
from .turn_context import TurnContext

_YES_NO_QUESTION = re.compile(r"\W*(?:is|are|was|does|has)\b", re.IGNORECASE)
_QUALITY_QUESTION = re.compile(r"\b(?:good|popular|worth it|worth \w+ing)\W*$", re.IGNORECASE)
_EXPLANATION_BLURB_LENGTH = 400
_DETAILS_BLURB_LENGTH = 600
_MAX_QUOTED_RULES = 10


def explain_recommendation(item_id: str, turn: TurnContext) -> None:
    """Answer "why that one?": say why the item is on the last list, or why it is not."""
    engine = turn.engine
    preferences = turn.draft["wishes"]
    (row,) = engine.rows([item_id])
    item = engine.item(row)
    headline = format_headline(item)
    unmet = [constraint for constraint in preferences["constraints"] if not engine.constraint_mask(constraint)[row]]
    if unmet:
        phrases = format_constraints(unmet, engine)
        turn.say(f"{headline} doesn't fit what you ask for now: {join_words(phrases)}.")
    elif item_id in turn.draft["listed"]:
        request = format_preferences(preferences, engine)
        because = f" because you asked for: {request}" if request else ""
        turn.say(f"I chose {headline}{because}.", INDENT + turn.draft["listed"][item_id])
        turn.say(_indent(format_blurb(item, engine, _EXPLANATION_BLURB_LENGTH)))
    elif item_id in turn.draft["shown"]:
        turn.say(f"{headline} was on an earlier list.")
    else:
        turn.say(f"{headline} has not made the list so far.")


def answer_item_question(item_id: str, clause: str, turn: TurnContext) -> None:
    """Answer a question about a column of the item, or a yes/no question. Otherwise give all its details.

    `clause` is the question, with "@" in the place of the item, or "" to give all details.
    """
    engine = turn.engine
    (row,) = engine.rows([item_id])
    item = engine.item(row)
    headline = format_headline(item)
    asked_columns = find_asked_columns(clause, engine.vocabulary)
    is_yes_no = bool(_YES_NO_QUESTION.match(clause))
    constraints: list[Constraint] = []
    query = ""
    if is_yes_no:
        parsed = parse_request(clause.replace("@", "it"), engine.vocabulary)
        constraints = parsed["constraints"]
        query = parsed["query"]

    fields = [field for constraint in constraints for field in constraint_fields(constraint)]
    fields = list(dict.fromkeys(fields or asked_columns or []))
    attributes = [format_attribute(item, field, engine) for field in fields if item.text_values(field)]
    if attributes:
        answer = f"{headline} — {'; '.join(attributes)}."
        if constraints:
            fits = engine.allowed_mask(constraints)[row]
            if not engine.listed_mask()[row]:  # an item that is off sale is still what it is
                fits = all(engine.constraint_mask(constraint)[row] for constraint in constraints)
            yes_or_no = "Yes" if fits else "No"
            answer = f"{yes_or_no}. {answer}"
        turn.say(answer)
        return
    if is_yes_no and _QUALITY_QUESTION.search(clause):
        popularity = describe_popularity(engine, row)
        if popularity:
            turn.say(f"{headline} — {popularity}")
            return
    blurb = _indent(format_blurb(item, engine, _DETAILS_BLURB_LENGTH))
    if is_yes_no and _mentions_all_terms(item, query, engine):
        turn.say(f"{headline} — its text mentions “{query}”.", blurb)
        return
    if asked_columns is not None or is_yes_no:
        turn.say("The catalogue doesn't say. This is what it has:")
    turn.say(headline, blurb, _indent(format_attributes(item, engine)))


def compare_items(item_ids: list[str], turn: TurnContext) -> None:
    """Give the details of each item, one after another."""
    for item_id in item_ids:
        answer_item_question(item_id, "", turn)


def answer_which_question(subject: str, turn: TurnContext) -> bool:
    """Answer "which is the cheapest?" or "which are comedies?" of the last list. Return False if there is none."""
    engine = turn.engine
    rows = np.array(engine.rows(turn.draft["listed"]), dtype=int)
    if not len(rows):
        return False
    parsed = parse_request(subject, engine.vocabulary)
    rows = rows[engine.allowed_mask(parsed["constraints"])[rows]]
    for sort in parsed["leanings"]:
        if sort["field"] and sort["field"] in engine.catalog.number_columns:
            _answer_superlative(rows, sort["field"], sort["sign"], turn)
            return True
    if not parsed["constraints"]:
        turn.say("The catalogue doesn't say.")
        return True
    ids = engine.ids(rows.tolist())
    turn.draft["focus"] = ids[0] if len(ids) == 1 else None
    if ids:
        turn.say(f"Of these: {format_item_names(ids, engine)}.")
    else:
        turn.say("None of these, as far as the catalogue says.")
    return True


def describe_user_memory(turn: TurnContext) -> None:
    """Answer "what do you know about me?" with the user's likes, dislikes, rules and facts, the latest first."""
    memory = turn.run.memory
    if not memory:
        turn.say("No user is named, so I keep nothing beyond this chat.")
        return
    entries = memory.entries()[::-1]
    feedback = [entry for entry in entries if entry["kind"] == "feedback"]
    rules = [f"“{entry['text']}”" for entry in entries if entry["kind"] == "rule"]
    lines = []
    for liked, lead in ((True, "You liked"), (False, "You didn't like")):
        ids = [entry["item"] for entry in feedback if entry["liked"] == liked]
        if names := format_item_names(ids, turn.engine):
            lines.append(f"{lead} {names}.")
    if rules:
        lines.append(f"You told me {join_words(rules[:_MAX_QUOTED_RULES])}.")
    if facts := [f"“{entry['text']}”" for entry in entries if entry["kind"] == "fact"]:
        lines.append(f"I have noted {join_words(facts[:_MAX_QUOTED_RULES])}.")
    if not lines:
        lines.append("Nothing yet. Tell me what you liked or didn't, and I'll remember.")
    turn.say(*lines)


def _answer_superlative(rows: np.ndarray, field: str, sign: int, turn: TurnContext) -> None:
    """Name the row with the highest value in a numeric column, or the lowest if `sign` is negative."""
    engine = turn.engine
    values = engine.catalog.number_columns[field][rows]
    if np.isnan(values).all():
        turn.say("The catalogue doesn't say.")
        return
    item = engine.item(rows[np.nanargmax(sign * values)])
    turn.draft["focus"] = item.id
    turn.say(f"Of these, {format_headline(item)} — {format_attribute(item, field, engine)}.")


def _mentions_all_terms(item: Item, query: str, engine: Engine) -> bool:
    """Return whether the query has terms, and the item's text has all of them outside negated phrases."""
    query_terms = extract_terms(query)
    item_terms = {stem(word) for word in extract_affirmed_words(engine.catalog.format_passage(item))}
    return bool(query_terms) and item_terms.issuperset(query_terms)


def _indent(line: str) -> str:
    """Indent a line. An empty one stays empty, so that the reply leaves it out."""
    return INDENT + line if line else ""
