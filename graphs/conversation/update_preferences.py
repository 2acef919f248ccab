"""How a message changes the wishes: by a new wish, by an answer, or by lifting an old one."""

import re
from collections.abc import Sequence

import numpy as np

from ...core.text import join_words, truncate
from ...recsys.catalog.filters import BOUND_OPERATORS, Constraint, constraint_fields, constraint_values, make_constraint
from ...recsys.dialogue.acts import ParsedMessage
from ...recsys.dialogue.column_references import find_named_columns
from ...recsys.dialogue.preferences import (
    Preferences,
    UpdateMode,
    drop_blocking_constraints,
    find_contradiction,
    has_shared_field,
    merge_preferences,
    relax_preferences,
)
from ...recsys.dialogue.questions import Question
from ...recsys.dialogue.small_talk import is_small_talk
from ...recsys.engine.base import Engine
from ...recsys.grammar.lexicon import WORD_SETS
from ...recsys.grammar.parse import ParsedRequest, parse_request
from ...recsys.text.tokens import extract_terms, fold_text, split_words
from ...recsys.text.word_frequency import is_known_word
from ..nodes.profile import parse_request_with_notes
from .state import MAX_ASKED_QUESTIONS, MAX_LINE_LENGTH
from .templates import format_constraints, format_sort_preference
from .turn_context import TurnContext

_NAMING = re.compile(r"\b(?:about|involving|with|an?|called)\b|^\W*\w+\W*$", re.IGNORECASE)
"""After these, or alone, even a word of talk is a wish: "about time", "a watch"."""
_SOMEONE = ("someone", "somebody", "anyone", "him", "her")


def parse_turn_request(text: str, like: list[str], question: Question | None, hearer: TurnContext) -> ParsedRequest:
    """`like` holds the items that the message points at. What can't be followed is said in the reply, since a chat
    window shows no notes."""
    engine = hearer.engine
    if question and (answer := _bare_answer(text, question["field"], hearer)):
        return parse_request("", engine.vocabulary) | {"constraints": [answer]}
    text, reading = parse_request_with_notes(_with_plain_moods(text, hearer), hearer.run)
    hearer.say(*(note["message"] for note in reading["notes"] if note["code"] in ("not_checked", "unknown_item")))
    if (
        reading["query"]
        and not engine.bm25_index.has_any_term(text)
        and not any(map(is_known_word, split_words(reading["query"])))
    ):
        hearer.say("I didn't catch that. Could you put it another way?")
        reading["query"] = ""
    if hearer.draft["listed"] and is_small_talk(reading["query"]) and not _NAMING.search(text):
        reading["query"] = ""
    if clash := find_contradiction(reading["constraints"]):
        sides = format_constraints(clash[:1], engine) + format_constraints(clash[1:], engine)
        hearer.say(f"It can't be both {_quoted(sides)}. Which is it?")
        return parse_request("", engine.vocabulary)
    if (WORD_SETS.comparatives & set(split_words(text))) and not reading["known"]:
        focus = hearer.draft["focus"]
        reading["constraints"] += _relative(reading, like or ([focus] if focus else []), hearer)
    return reading


def apply_turn_request(reading: ParsedRequest, heard: ParsedMessage, hearer: TurnContext) -> None:
    engine, old, manner = hearer.engine, hearer.draft["wishes"], _manner(heard, reading, hearer.draft["question"])
    new = hearer.draft["wishes"] = merge_preferences(old, reading, manner, engine)
    topics = [
        topic for topic in old["topics"] if set(extract_terms(topic)).isdisjoint(extract_terms(" ".join(new["topics"])))
    ]
    loosened = [own for own in _gone(old["constraints"], new["constraints"]) if not _is_implied(own, new, engine)]
    if gone := [*format_constraints(loosened, engine), *topics]:
        hearer.say(f"That replaces {_quoted(gone)}.")
    elif manner == "unsaid" and "refining" not in heard.acts:
        _offer_one_kind(old, reading, hearer)
    if heard.rule_text:
        save_rule(heard.rule_text, hearer)
    elif heard.taste_text and hearer.run.memory and not reading["known"]:
        hearer.say("That's for this chat; say “remember that” to keep it for the next.")
        hearer.draft["offer"] = {"remember": truncate(heard.taste_text, MAX_LINE_LENGTH)}


def save_rule(rule: str, hearer: TurnContext) -> None:
    if memory := hearer.run.memory:
        memory.add_rule(rule)
    hearer.say(f"I'll remember: “{rule}”." if memory else "With no user named, that lasts for this chat only.")


def exclude_current_values(subject: str, hearer: TurnContext) -> bool:
    """Follow "someone else" or "another brand": refuse those that were asked for, or else the last item's. False if
    the subject is no column."""
    engine, draft = hearer.engine, hearer.draft
    catalog = engine.catalog
    columns = catalog.people_columns if subject in _SOMEONE else find_named_columns(subject, engine.vocabulary)
    if not (columns := [name for name in columns if name in catalog.rows_by_value]):
        return False
    wanted = [
        c for c in draft["wishes"]["constraints"] if c["op"] != "none" and set(constraint_fields(c)) & set(columns)
    ]
    refused = [(constraint_fields(own), constraint_values(own)) for own in wanted[-1:]]
    for row in engine.rows([draft["focus"]] if draft["focus"] else draft["listed"])[: not wanted]:
        refused += [
            ([name], engine.item(row).text_values(name)[:1])
            for name in columns[-1:]
            if engine.item(row).text_values(name)
        ]
    hearer.refusals += [make_constraint(fields, "none", own, f"not {join_words(own, 'or')}") for fields, own in refused]
    hearer.wants_list = True
    return True


def relax_subject(kind: str, subject: str, hearer: TurnContext) -> bool:
    """False if nothing stood in the subject's way."""
    engine, old = hearer.engine, hearer.draft["wishes"]
    columns = find_named_columns(subject, engine.vocabulary)
    reading = parse_request("" if columns else subject, engine.vocabulary)
    new = relax_preferences(old, reading, columns, dropping=kind == "dropped")
    rules = _rules_against(reading["constraints"], hearer) if kind == "allowed" else []
    if rules:
        new["waived"] = [*old["waived"], *reading["constraints"]][-MAX_ASKED_QUESTIONS:]
        hearer.say(f"For this chat I'll make an exception to your standing rule {join_words(rules)}.")
    gone = [
        *format_constraints(_gone(old["constraints"], new["constraints"]), engine),
        *(topic for topic in old["topics"] if topic not in new["topics"]),
    ] or [format_sort_preference(own, engine) for own in old["leanings"] if own not in new["leanings"]]
    if gone:
        hearer.say(f"OK, I've dropped {_quoted(gone)}.")
    hearer.draft["wishes"] = new
    return new != old


def _manner(heard: ParsedMessage, reading: ParsedRequest, question: Question | None) -> UpdateMode:
    """A new request for a kind of thing ("a western") replaces the last, unless it answers a question."""
    acts = heard.acts
    is_answer = question and any(question["field"] in constraint_fields(own) for own in reading["constraints"])
    if "adding" in acts and "replacing" not in acts:
        return "adding"
    if "replacing" in acts:
        return "correcting" if "refining" in acts else "replacing"
    return "replacing" if "anew" in acts and "refining" not in acts and not is_answer else "unsaid"


def _with_plain_moods(text: str, hearer: TurnContext) -> str:
    """ "Sadder" is "sad", and so is "lighter" "light" where nothing has a weight."""
    vocabulary = hearer.engine.vocabulary

    def plain(found: re.Match[str]) -> str:
        stem = found[0].lower()[:-2]
        forms = (stem, f"{stem}e", stem[:-1], f"{stem[:-1]}y")
        mood = next((form for form in forms if (form,) in vocabulary.moods), None)
        return mood if mood and not parse_request(found[0], vocabulary)["leanings"] else found[0]

    return re.sub(r"\b(?:light|sadd|happi|creepi|silli|gentl|cut|sweet|deep|tens|slow|cosi|cozi)er\b", plain, text)


def _is_implied(old: Constraint, wishes: Preferences, engine: Engine) -> bool:
    """A tighter bound needs no word on the looser one."""
    is_number = constraint_fields(old)[0] in engine.catalog.number_columns
    same_column = [own for own in wishes["constraints"] if has_shared_field(old, own)]
    return is_number and not (engine.allowed_mask(same_column) & ~engine.constraint_mask(old)).any()


def _quoted(parts: list[str]) -> str:
    return join_words([f"“{truncate(part, 60)}”" for part in parts])


def _rules_against(fine: list[Constraint], hearer: TurnContext) -> list[str]:
    entries = hearer.run.memory.entries() if hearer.run.memory else []
    rules = [entry["text"] for entry in entries if entry["kind"] == "rule"]
    binding = {rule: parse_request(rule, hearer.engine.vocabulary, standing=True)["constraints"] for rule in rules}
    return [f"“{rule}”" for rule, own in binding.items() if drop_blocking_constraints(own, fine) != own]


def _gone(old: Sequence[Constraint], new: Sequence[Constraint]) -> list[Constraint]:
    """What of the old no longer holds in so many words."""
    gone = []
    for own in old:
        still = {
            value for c in new if has_shared_field(own, c) and c["op"] == own["op"] for value in constraint_values(c)
        }
        if lost := [value for value in constraint_values(own) if value not in still]:
            gone.append(own if own["op"] in BOUND_OPERATORS else own | {"value": lost})
    return gone


def _offer_one_kind(old: Preferences, new: ParsedRequest, hearer: TurnContext) -> None:
    """A western after a comedy is taken for both, which may not be what was meant."""
    for wish in new["constraints"]:
        is_kind = wish["op"] == "all" and constraint_fields(wish)[0] in hearer.engine.catalog.facet_columns
        earlier = [c for c in old["constraints"] if c["op"] == "all" and has_shared_field(c, wish)]
        if is_kind and earlier and all(c["value"] != wish["value"] for c in earlier):
            (name,) = format_constraints([wish], hearer.engine)
            hearer.say(
                f"I've kept {join_words(format_constraints(earlier, hearer.engine))} too; say “just {name}” to switch."
            )
            return


def _relative(reading: ParsedRequest, anchors: list[str], hearer: TurnContext) -> list[Constraint]:
    """ "Cheaper" is cheaper than the items pointed at, or else than those to go by and half of the last list."""
    engine, bounds = hearer.engine, []
    bounded = {field for constraint in reading["constraints"] for field in constraint_fields(constraint)}
    for leaning in reading["leanings"]:
        if not (field := leaning["field"]) or field in bounded:
            continue
        column, draft = leaning["sign"] * engine.catalog.number_columns[field], hearer.draft
        named, shown = column[engine.rows(anchors or draft["wishes"]["liked"])], column[engine.rows(draft["listed"])]
        named, shown = named[~np.isnan(named)], np.sort(shown[~np.isnan(shown)])
        if len(cells := named if anchors else np.append(named, shown[: (len(shown) + 1) // 2])):
            edge = leaning["sign"] * float(cells.max())
            bounds.append(make_constraint([field], "above" if leaning["sign"] > 0 else "below", edge, ""))
    return [bound | {"source": format_constraints([bound], engine)[0]} for bound in bounds]


def _bare_answer(text: str, field: str, hearer: TurnContext) -> Constraint | None:
    """A value that would mean nothing, or something else, had its column not been asked about: "M", "hanks", "500"."""
    catalog, vocabulary = hearer.engine.catalog, hearer.engine.vocabulary
    if (price := vocabulary.numeric_columns.find_primary("price")) and price.name == field:
        is_amount = re.fullmatch(r"(?:about |around |maybe )?(\W?\d[\d,.]*\s?\w{0,7})", text.strip(), re.IGNORECASE)
        found = parse_request(f"price at most {is_amount[1]}", vocabulary)["constraints"] if is_amount else []
        return found[0] | {"source": text} if found else None
    values = catalog.value_spellings.get(field, {}).get(fold_text(text), [])[:1]
    if not values and field in catalog.people_columns:
        people = [
            own for own in vocabulary.surnames.get(tuple(split_words(text)), []) if own in catalog.rows_by_value[field]
        ]
        values = sorted(people, key=vocabulary.person_popularity.__getitem__)[-1:]
    return make_constraint([field], "all", values, text) if values else None
