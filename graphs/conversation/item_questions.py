"""Answers to questions about items and about the user. All come from the catalogue or from memory."""

import re

import numpy as np

from ...core.text import listed
from ...recsys.catalog.catalog import Item
from ...recsys.catalog.filters import fields_of
from ...recsys.dialogue.column_references import columns_asked
from ...recsys.grammar.parse import read
from ...recsys.scoring.explanations import fans_of
from ...recsys.text.tokens import affirmed, stem, terms
from .templates import blurb, fact, facts, headline, names, phrases, summary
from .turn_context import Hearer

_YES_OR_NO = re.compile(r"\W*(?:is|are|was|does|has)\b", re.IGNORECASE)
_WORTH = re.compile(r"\b(?:good|popular|worth it|worth \w+ing)\W*$", re.IGNORECASE)


def explain(item_id: str, hearer: Hearer) -> None:
    engine, wishes = hearer.engine, hearer.draft["wishes"]
    (row,) = engine.rows([item_id])
    item = engine.item(row)
    if unmet := phrases([own for own in wishes["constraints"] if not engine.meets(own)[row]], engine):
        hearer.say(f"{headline(item)} doesn't fit what you ask for now: {listed(unmet)}.")
    elif (reason := hearer.draft["listed"].get(item_id)) is None:
        was_shown = item_id in hearer.draft["shown"]
        hearer.say(f"{headline(item)} {'was on an earlier list' if was_shown else 'has not made the list so far'}.")
    else:
        asked = summary(wishes, engine)
        hearer.say(f"I chose {headline(item)}" + f" because you asked for: {asked}" * bool(asked) + ".", f"   {reason}")
        hearer.say(_below(blurb(item, engine, 400)))


def describe(item_id: str, clause: str, hearer: Hearer) -> None:
    """Answer the clause if it asks for a column or for a yes or a no, and else tell all."""
    engine = hearer.engine
    (row,) = engine.rows([item_id])
    item, columns = engine.item(row), columns_asked(clause, engine.vocabulary)
    is_closed = bool(_YES_OR_NO.match(clause))
    tested = read(clause.replace("@", "it"), engine.vocabulary)["constraints"] if is_closed else []
    fields = [field for own in tested for field in fields_of(own)] or columns or []
    if told := [fact(item, field, engine) for field in dict.fromkeys(fields) if item.cell(field)]:
        verdict = ("Yes. " if engine.allowed(tested)[row] else "No. ") * bool(tested)
        hearer.say(f"{verdict}{headline(item)} — {'; '.join(told)}.")
        return
    if is_closed and _WORTH.search(clause) and (fans := fans_of(engine, row)):
        hearer.say(f"{headline(item)} — {fans}")
        return
    if is_closed and (quoted := _in_its_words(clause, item, hearer)):
        hearer.say(f"{headline(item)} — its text mentions {quoted}.", _below(blurb(item, engine, 600)))
        return
    if columns is not None or is_closed:
        hearer.say("The catalogue doesn't say. This is what it has:")
    hearer.say(headline(item), _below(blurb(item, engine, 600)), _below(facts(item, engine)))


def contrast(item_ids: list[str], hearer: Hearer) -> None:
    for item_id in item_ids:
        describe(item_id, "", hearer)


def single_out(subject: str, hearer: Hearer) -> bool:
    """Answer "which is the cheapest?" or "which are comedies?" of the last list. False if there is none."""
    engine = hearer.engine
    rows, reading = np.array(engine.rows(hearer.draft["listed"]), dtype=int), read(subject, engine.vocabulary)
    leaning = next((own for own in reading["leanings"] if own["field"]), None)
    if not len(rows):
        return False
    rows = rows[engine.allowed(reading["constraints"])[rows]]
    if leaning and (field := leaning["field"]) and not np.isnan(cells := engine.catalog.numbers[field][rows]).all():
        item = engine.item(rows[np.nanargmax(leaning["sign"] * cells)])
        hearer.draft["focus"] = item.id
        hearer.say(f"Of these, {headline(item)} — {fact(item, field, engine)}.")
    elif leaning or not reading["constraints"]:
        hearer.say("The catalogue doesn't say.")
    else:
        found = engine.ids(rows.tolist())
        hearer.draft["focus"] = found[0] if len(found) == 1 else None
        hearer.say(f"Of these: {names(found, engine)}." if found else "None of these, as far as the catalogue says.")
    return True


def tell_memory(hearer: Hearer) -> None:
    if not (memory := hearer.run.memory):
        hearer.say("No user is named, so I keep nothing beyond this chat.")
        return
    entries, lines = memory.entries()[::-1], []
    for liked, lead in ((True, "You liked"), (False, "You didn't like")):
        items = [entry["item"] for entry in entries if entry["kind"] == "feedback" and entry["liked"] == liked]
        lines += [f"{lead} {named}."] if (named := names(items, hearer.engine)) else []
    if rules := [f"“{entry['text']}”" for entry in entries if entry["kind"] == "rule"][:10]:
        lines.append(f"You told me {listed(rules)}.")
    hearer.say(*lines or ["Nothing yet. Tell me what you liked or didn't, and I'll remember."])


def _in_its_words(clause: str, item: Item, hearer: Hearer) -> str:
    """What the question asks for, if the item's own text has all of it."""
    asked = read(clause.replace("@", "it"), hearer.engine.vocabulary)["query"]
    own = {stem(word) for word in affirmed(hearer.engine.catalog.passage(item))}
    return f"“{asked}”" if terms(asked) and own.issuperset(terms(asked)) else ""


def _below(line: str) -> str:
    return line and f"   {line}"
