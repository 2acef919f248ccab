"""Answers to questions about items and about the user. All come from the catalogue or from memory."""

import re

import numpy as np

from ...core.text import join_words
from ...recsys.catalog.catalog import Item
from ...recsys.catalog.filters import constraint_fields
from ...recsys.dialogue.column_references import find_asked_columns
from ...recsys.grammar.parse import parse_request
from ...recsys.scoring.explanations import describe_popularity
from ...recsys.text.tokens import extract_affirmed_words, extract_terms, stem
from .templates import (
    format_attribute,
    format_attributes,
    format_blurb,
    format_constraints,
    format_headline,
    format_item_names,
    format_preferences,
)
from .turn_context import TurnContext

_YES_OR_NO = re.compile(r"\W*(?:is|are|was|does|has)\b", re.IGNORECASE)
_WORTH = re.compile(r"\b(?:good|popular|worth it|worth \w+ing)\W*$", re.IGNORECASE)


def explain_recommendation(item_id: str, hearer: TurnContext) -> None:
    engine, wishes = hearer.engine, hearer.draft["wishes"]
    (row,) = engine.rows([item_id])
    item = engine.item(row)
    if unmet := format_constraints(
        [own for own in wishes["constraints"] if not engine.constraint_mask(own)[row]], engine
    ):
        hearer.say(f"{format_headline(item)} doesn't fit what you ask for now: {join_words(unmet)}.")
    elif (reason := hearer.draft["listed"].get(item_id)) is None:
        was_shown = item_id in hearer.draft["shown"]
        hearer.say(
            f"{format_headline(item)} {'was on an earlier list' if was_shown else 'has not made the list so far'}."
        )
    else:
        asked = format_preferences(wishes, engine)
        hearer.say(
            f"I chose {format_headline(item)}" + f" because you asked for: {asked}" * bool(asked) + ".", f"   {reason}"
        )
        hearer.say(_below(format_blurb(item, engine, 400)))


def answer_item_question(item_id: str, clause: str, hearer: TurnContext) -> None:
    """Answer the clause if it asks for a column or for a yes or a no, and else tell all."""
    engine = hearer.engine
    (row,) = engine.rows([item_id])
    item, columns = engine.item(row), find_asked_columns(clause, engine.vocabulary)
    is_closed = bool(_YES_OR_NO.match(clause))
    tested = parse_request(clause.replace("@", "it"), engine.vocabulary)["constraints"] if is_closed else []
    fields = [field for own in tested for field in constraint_fields(own)] or columns or []
    if told := [format_attribute(item, field, engine) for field in dict.fromkeys(fields) if item.text_values(field)]:
        verdict = ("Yes. " if engine.allowed_mask(tested)[row] else "No. ") * bool(tested)
        hearer.say(f"{verdict}{format_headline(item)} — {'; '.join(told)}.")
        return
    if is_closed and _WORTH.search(clause) and (fans := describe_popularity(engine, row)):
        hearer.say(f"{format_headline(item)} — {fans}")
        return
    if is_closed and (quoted := _in_its_words(clause, item, hearer)):
        hearer.say(f"{format_headline(item)} — its text mentions {quoted}.", _below(format_blurb(item, engine, 600)))
        return
    if columns is not None or is_closed:
        hearer.say("The catalogue doesn't say. This is what it has:")
    hearer.say(format_headline(item), _below(format_blurb(item, engine, 600)), _below(format_attributes(item, engine)))


def compare_items(item_ids: list[str], hearer: TurnContext) -> None:
    for item_id in item_ids:
        answer_item_question(item_id, "", hearer)


def answer_which_question(subject: str, hearer: TurnContext) -> bool:
    """Answer "which is the cheapest?" or "which are comedies?" of the last list. False if there is none."""
    engine = hearer.engine
    rows, reading = np.array(engine.rows(hearer.draft["listed"]), dtype=int), parse_request(subject, engine.vocabulary)
    leaning = next((own for own in reading["leanings"] if own["field"]), None)
    if not len(rows):
        return False
    rows = rows[engine.allowed_mask(reading["constraints"])[rows]]
    if (
        leaning
        and (field := leaning["field"])
        and not np.isnan(cells := engine.catalog.number_columns[field][rows]).all()
    ):
        item = engine.item(rows[np.nanargmax(leaning["sign"] * cells)])
        hearer.draft["focus"] = item.id
        hearer.say(f"Of these, {format_headline(item)} — {format_attribute(item, field, engine)}.")
    elif leaning or not reading["constraints"]:
        hearer.say("The catalogue doesn't say.")
    else:
        found = engine.ids(rows.tolist())
        hearer.draft["focus"] = found[0] if len(found) == 1 else None
        hearer.say(
            f"Of these: {format_item_names(found, engine)}."
            if found
            else "None of these, as far as the catalogue says."
        )
    return True


def describe_user_memory(hearer: TurnContext) -> None:
    if not (memory := hearer.run.memory):
        hearer.say("No user is named, so I keep nothing beyond this chat.")
        return
    entries, lines = memory.entries()[::-1], []
    for liked, lead in ((True, "You liked"), (False, "You didn't like")):
        items = [entry["item"] for entry in entries if entry["kind"] == "feedback" and entry["liked"] == liked]
        lines += [f"{lead} {named}."] if (named := format_item_names(items, hearer.engine)) else []
    if rules := [f"“{entry['text']}”" for entry in entries if entry["kind"] == "rule"][:10]:
        lines.append(f"You told me {join_words(rules)}.")
    hearer.say(*lines or ["Nothing yet. Tell me what you liked or didn't, and I'll remember."])


def _in_its_words(clause: str, item: Item, hearer: TurnContext) -> str:
    """What the question asks for, if the item's own text has all of it."""
    asked = parse_request(clause.replace("@", "it"), hearer.engine.vocabulary)["query"]
    own = {stem(word) for word in extract_affirmed_words(hearer.engine.catalog.format_passage(item))}
    return f"“{asked}”" if extract_terms(asked) and own.issuperset(extract_terms(asked)) else ""


def _below(line: str) -> str:
    return line and f"   {line}"
