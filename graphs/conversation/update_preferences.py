"""How a message changes the wishes: by a new wish, by an answer, or by lifting an old one."""

import re
from collections.abc import Sequence

import numpy as np

from ...core.text import clipped, listed
from ...recsys.catalog.filters import BOUNDS, Constraint, constraint_on, fields_of, values_of
from ...recsys.dialogue.acts import Heard
from ...recsys.dialogue.column_references import columns_named
from ...recsys.dialogue.preferences import Manner, Wishes, allowing, at_odds, joined, lifted, overlap
from ...recsys.dialogue.questions import Question
from ...recsys.dialogue.small_talk import is_idle
from ...recsys.engine.base import Engine
from ...recsys.grammar.lexicon import SETS
from ...recsys.grammar.parse import Reading, read
from ...recsys.text.tokens import fold, terms, words
from ...recsys.text.word_frequency import is_known
from ..nodes.profile import read_request
from .state import KEPT_QUESTIONS, LINE_LENGTH
from .templates import leaning_of, phrases
from .turn_context import Hearer

_NAMING = re.compile(r"\b(?:about|involving|with|an?|called)\b|^\W*\w+\W*$", re.IGNORECASE)
"""After these, or alone, even a word of talk is a wish: "about time", "a watch"."""
_SOMEONE = ("someone", "somebody", "anyone", "him", "her")


def read_wish(text: str, like: list[str], question: Question | None, hearer: Hearer) -> Reading:
    """`like` holds the items that the message points at. What can't be followed is said in the reply, since a chat
    window shows no notes."""
    engine = hearer.engine
    if question and (answer := _bare_answer(text, question["field"], hearer)):
        return read("", engine.vocabulary) | {"constraints": [answer]}
    text, reading = read_request(_with_plain_moods(text, hearer), hearer.run)
    hearer.say(*(note["message"] for note in reading["notes"] if note["code"] in ("not_checked", "unknown_item")))
    if reading["query"] and not engine.lexical.knows(text) and not any(map(is_known, words(reading["query"]))):
        hearer.say("I didn't catch that. Could you put it another way?")
        reading["query"] = ""
    if hearer.draft["listed"] and is_idle(reading["query"]) and not _NAMING.search(text):
        reading["query"] = ""
    if clash := at_odds(reading["constraints"]):
        hearer.say(f"It can't be both {_quoted(phrases(clash[:1], engine) + phrases(clash[1:], engine))}. Which is it?")
        return read("", engine.vocabulary)
    if (SETS.comparatives & set(words(text))) and not reading["known"]:
        focus = hearer.draft["focus"]
        reading["constraints"] += _relative(reading, like or ([focus] if focus else []), hearer)
    return reading


def take_wish(reading: Reading, heard: Heard, hearer: Hearer) -> None:
    engine, old, manner = hearer.engine, hearer.draft["wishes"], _manner(heard, reading, hearer.draft["question"])
    new = hearer.draft["wishes"] = joined(old, reading, manner, engine)
    topics = [topic for topic in old["topics"] if set(terms(topic)).isdisjoint(terms(" ".join(new["topics"])))]
    loosened = [own for own in _gone(old["constraints"], new["constraints"]) if not _is_implied(own, new, engine)]
    if gone := [*phrases(loosened, engine), *topics]:
        hearer.say(f"That replaces {_quoted(gone)}.")
    elif manner == "unsaid" and "refining" not in heard.acts:
        _offer_one_kind(old, reading, hearer)
    if heard.rule:
        keep_rule(heard.rule, hearer)
    elif heard.taste and hearer.run.memory and not reading["known"]:
        hearer.say("That's for this chat; say “remember that” to keep it for the next.")
        hearer.draft["offer"] = {"remember": clipped(heard.taste, LINE_LENGTH)}


def keep_rule(rule: str, hearer: Hearer) -> None:
    if memory := hearer.run.memory:
        memory.add_rule(rule)
    hearer.say(f"I'll remember: “{rule}”." if memory else "With no user named, that lasts for this chat only.")


def ask_for_others(subject: str, hearer: Hearer) -> bool:
    """Follow "someone else" or "another brand": refuse those that were asked for, or else the last item's. False if
    the subject is no column."""
    engine, draft = hearer.engine, hearer.draft
    catalog = engine.catalog
    columns = catalog.people if subject in _SOMEONE else columns_named(subject, engine.vocabulary)
    if not (columns := [name for name in columns if name in catalog.values]):
        return False
    wanted = [c for c in draft["wishes"]["constraints"] if c["op"] != "none" and set(fields_of(c)) & set(columns)]
    refused = [(fields_of(own), values_of(own)) for own in wanted[-1:]]
    for row in engine.rows([draft["focus"]] if draft["focus"] else draft["listed"])[: not wanted]:
        refused += [([name], engine.item(row).cell(name)[:1]) for name in columns[-1:] if engine.item(row).cell(name)]
    hearer.refusals += [constraint_on(fields, "none", own, f"not {listed(own, 'or')}") for fields, own in refused]
    hearer.wants_list = True
    return True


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
        hearer.say(f"OK, I've dropped {_quoted(gone)}.")
    hearer.draft["wishes"] = new
    return new != old


def _manner(heard: Heard, reading: Reading, question: Question | None) -> Manner:
    """A new request for a kind of thing ("a western") replaces the last, unless it answers a question."""
    acts = heard.acts
    is_answer = question and any(question["field"] in fields_of(own) for own in reading["constraints"])
    if "adding" in acts and "replacing" not in acts:
        return "adding"
    if "replacing" in acts:
        return "correcting" if "refining" in acts else "replacing"
    return "replacing" if "anew" in acts and "refining" not in acts and not is_answer else "unsaid"


def _with_plain_moods(text: str, hearer: Hearer) -> str:
    """ "Sadder" is "sad", and so is "lighter" "light" where nothing has a weight."""
    vocabulary = hearer.engine.vocabulary

    def plain(found: re.Match[str]) -> str:
        stem = found[0].lower()[:-2]
        forms = (stem, f"{stem}e", stem[:-1], f"{stem[:-1]}y")
        mood = next((form for form in forms if (form,) in vocabulary.moods), None)
        return mood if mood and not read(found[0], vocabulary)["leanings"] else found[0]

    return re.sub(r"\b(?:light|sadd|happi|creepi|silli|gentl|cut|sweet|deep|tens|slow|cosi|cozi)er\b", plain, text)


def _is_implied(old: Constraint, wishes: Wishes, engine: Engine) -> bool:
    """A tighter bound needs no word on the looser one."""
    is_number = fields_of(old)[0] in engine.catalog.numbers
    same_column = [own for own in wishes["constraints"] if overlap(old, own)]
    return is_number and not (engine.allowed(same_column) & ~engine.meets(old)).any()


def _quoted(parts: list[str]) -> str:
    return listed([f"“{clipped(part, 60)}”" for part in parts])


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
    """ "Cheaper" is cheaper than the items pointed at, or else than those to go by and half of the last list."""
    engine, bounds = hearer.engine, []
    bounded = {field for constraint in reading["constraints"] for field in fields_of(constraint)}
    for leaning in reading["leanings"]:
        if not (field := leaning["field"]) or field in bounded:
            continue
        column, draft = leaning["sign"] * engine.catalog.numbers[field], hearer.draft
        named, shown = column[engine.rows(anchors or draft["wishes"]["liked"])], column[engine.rows(draft["listed"])]
        named, shown = named[~np.isnan(named)], np.sort(shown[~np.isnan(shown)])
        if len(cells := named if anchors else np.append(named, shown[: (len(shown) + 1) // 2])):
            edge = leaning["sign"] * float(cells.max())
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
