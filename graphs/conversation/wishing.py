"""How a message changes the wishes: by a new wish, by an answer, or by lifting an old one."""

import re
from collections.abc import Sequence

import numpy as np

from ...recsys.filters import BOUNDS, Constraint, constraint_on, fields_of, values_of
from ...recsys.grammar.acts import Heard, columns_named
from ...recsys.grammar.lexicon import SETS, is_known
from ...recsys.grammar.reading import Reading, read
from ...recsys.questions import Question
from ...recsys.wishes import Manner, Wishes, allowing, joined, lifted, overlap
from ...recsys.words import fold, listed, words
from ..steps.reading import read_request
from .hearer import Hearer
from .state import KEPT_QUESTIONS
from .wording import leaning_of, phrases


def read_wish(text: str, like: list[str], question: Question | None, hearer: Hearer) -> Reading:
    """`like` holds the items that the message points at."""
    engine = hearer.engine
    if question and (answer := _bare_answer(text, question["field"], hearer)):
        return read("", engine.vocabulary) | {"constraints": [answer]}
    text, reading = read_request(text, hearer.run)
    if reading["query"] and not engine.lexical.knows(text) and not any(map(is_known, words(reading["query"]))):
        hearer.say("I didn't catch that. Could you put it another way?")
        reading["query"] = ""
    if SETS.comparatives & set(words(text)) and not reading["known"]:
        focus = hearer.draft["focus"]
        reading["constraints"] += _relative(reading, like or ([focus] if focus else []), hearer)
    return reading


def take_wish(reading: Reading, heard: Heard, hearer: Hearer) -> None:
    engine, old = hearer.engine, hearer.draft["wishes"]
    manner: Manner = "replacing" if "replacing" in heard.acts else "adding" if "adding" in heard.acts else "unsaid"
    new = hearer.draft["wishes"] = joined(old, reading, manner, engine)
    topics = [f"“{topic}”" for topic in old["topics"] if topic not in new["topics"]]
    if gone := [*(f"“{own}”" for own in phrases(_gone(old["constraints"], new["constraints"]), engine)), *topics]:
        hearer.say(f"That replaces {listed(gone)}.")
    elif manner == "unsaid":
        _offer_one_kind(old, reading, hearer)
    if {"standing"} == heard.acts & {"standing", "passing"} and reading["constraints"]:
        if memory := hearer.run.memory:
            memory.add_rule(heard.wish)
        hearer.say("I'll keep that as a standing rule." if memory else "With no user named, that lasts for this chat.")


def lift(kind: str, subject: str, hearer: Hearer) -> bool:
    """False if nothing stood in the subject's way."""
    engine, old = hearer.engine, hearer.draft["wishes"]
    columns = columns_named(subject, engine.vocabulary)
    reading = read("" if columns else subject, engine.vocabulary)
    new = lifted(old, reading, columns, dropping=kind == "dropped")
    rules = _rules_against(reading["constraints"], hearer) if kind == "allowed" else []
    if rules:
        new["waived"] = [*old["waived"], *reading["constraints"]][-KEPT_QUESTIONS:]
        hearer.say(f"For this chat I'll make an exception to your standing rule {listed(rules)}.")
    gone = [
        *phrases(_gone(old["constraints"], new["constraints"]), engine),
        *(topic for topic in old["topics"] if topic not in new["topics"]),
    ] or [leaning_of(own, engine) for own in old["leanings"] if own not in new["leanings"]]
    if gone:
        hearer.say(f"OK, I've dropped {listed([f'“{own}”' for own in gone])}.")
    hearer.draft["wishes"] = new
    return new != old


def _rules_against(fine: list[Constraint], hearer: Hearer) -> list[str]:
    entries = hearer.run.memory.entries() if hearer.run.memory else []
    rules = [entry["text"] for entry in entries if entry["kind"] == "rule"]
    binding = {rule: read(rule, hearer.engine.vocabulary, standing=True)["constraints"] for rule in rules}
    return [f"“{rule}”" for rule, own in binding.items() if allowing(own, fine) != own]


def _gone(old: Sequence[Constraint], new: Sequence[Constraint]) -> list[Constraint]:
    """What of the old no longer holds in so many words."""
    gone = []
    for own in old:
        still = {value for c in new if overlap(own, c) and c["op"] == own["op"] for value in values_of(c)}
        if lost := [value for value in values_of(own) if value not in still]:
            gone.append(own if own["op"] in BOUNDS else own | {"value": lost})
    return gone


def _offer_one_kind(old: Wishes, new: Reading, hearer: Hearer) -> None:
    """A western after a comedy is taken for both, which may not be what was meant."""
    for wish in new["constraints"]:
        is_kind = wish["op"] == "all" and fields_of(wish)[0] in hearer.engine.catalog.facets
        earlier = [c for c in old["constraints"] if c["op"] == "all" and overlap(c, wish)]
        if is_kind and earlier and all(c["value"] != wish["value"] for c in earlier):
            (name,) = phrases([wish], hearer.engine)
            hearer.say(f"I've kept {listed(phrases(earlier, hearer.engine))} too; say “just {name}” to switch.")
            return


def _relative(reading: Reading, anchors: list[str], hearer: Hearer) -> list[Constraint]:
    """ "Cheaper" is cheaper than the items pointed at, or else than the middle one of the last list."""
    engine, bounds = hearer.engine, []
    bounded = {field for constraint in reading["constraints"] for field in fields_of(constraint)}
    for leaning in reading["leanings"]:
        if not (field := leaning["field"]) or field in bounded:
            continue
        cells = leaning["sign"] * engine.catalog.numbers[field][engine.rows(anchors or hearer.draft["listed"])]
        if len(cells := np.sort(cells[~np.isnan(cells)])):
            edge = leaning["sign"] * float(cells[-1] if anchors else cells[(len(cells) - 1) // 2])
            bounds.append(constraint_on([field], "above" if leaning["sign"] > 0 else "below", edge, ""))
    return [bound | {"source": phrases([bound], engine)[0]} for bound in bounds]


def _bare_answer(text: str, field: str, hearer: Hearer) -> Constraint | None:
    """A value that would mean nothing, or something else, had its column not been asked about: "M", "hanks", "500"."""
    catalog, vocabulary = hearer.engine.catalog, hearer.engine.vocabulary
    if (price := vocabulary.measures.main("price")) and price.name == field:
        is_amount = re.fullmatch(r"(?:about |around |maybe )?(\W?\d[\d,.]*\s?\w{0,7})", text.strip(), re.IGNORECASE)
        found = read(f"price at most {is_amount[1]}", vocabulary)["constraints"] if is_amount else []
        return found[0] | {"source": text} if found else None
    values = catalog.spellings.get(field, {}).get(fold(text), [])[:1]
    if not values and field in catalog.people:
        people = [own for own in vocabulary.surnames.get(tuple(words(text)), []) if own in catalog.values[field]]
        values = sorted(people, key=vocabulary.fame.__getitem__)[-1:]
    return constraint_on([field], "all", values, text) if values else None
