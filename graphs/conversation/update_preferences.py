"""How a message changes the dialogue state: by a new request, by an answer, or by lifting a preference."""

import re
from collections.abc import Sequence
from copy import deepcopy

import numpy as np

from ...core.text import join_words, truncate
from ...recsys.catalog.filters import (
    BOUND_OPERATORS,
    Constraint,
    constraint_fields,
    constraint_values,
    is_compound,
    make_constraint,
)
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
from ...recsys.grammar.entities.history import drop_compared_pronouns
from ...recsys.grammar.lexicon import WORD_SETS
from ...recsys.grammar.parse import ParsedRequest, parse_request
from ...recsys.grammar.vocabulary import Vocabulary
from ...recsys.text.tokens import extract_terms, fold_text, split_words
from ...recsys.text.word_frequency import is_known_word
from ..nodes.memory import parse_rules
from ..nodes.profile import parse_request_with_notes
from .history import load_chat_history
from .model_parse import parse_turn_with_model
from .state import MAX_LINE_LENGTH
from .templates import MAX_PHRASE_LENGTH, format_constraints, format_sort_preference
from .turn_context import TurnContext

_TOPIC_CUE = re.compile(r"\b(?:about|involving|with|an?|called)\b|^\W*\w+\W*$", re.IGNORECASE)
"""After these words, or alone, even a word of small talk is a topic: "about time", "a watch"."""
_MOOD_COMPARATIVE = re.compile(r"\b(?:light|sadd|happi|creepi|silli|gentl|cut|sweet|deep|tens|slow|cosi|cozi)er\b")
_BARE_AMOUNT = re.compile(r"(?:about |around |maybe )?(\W?\d[\d,.]*\s?\w{0,7})", re.IGNORECASE)
_PERSON_PRONOUNS = ("someone", "somebody", "anyone", "him", "her")
_MAX_WAIVED_CONSTRAINTS = 30


def parse_turn_request(text: str, like: list[str], question: Question | None, turn: TurnContext) -> ParsedRequest:
    """Parse a message's request in the light of the conversation.

    What can't be followed is said in the reply, since a chat window shows no notes.

    Args:
        text: The request, without the message's dialogue acts.
        like: The ids of the items that the message refers to, which "cheaper" or "older" compares with.
        question: The open question, which the text may answer, or None.
        turn: The turn, whose reply is updated.
    """
    engine = turn.engine
    vocabulary = engine.vocabulary
    answer = question and _parse_bare_answer(text, question["field"], engine)
    if answer:
        return parse_request("", vocabulary) | {"constraints": [answer]}

    text = normalize_request(text, turn)
    if turn.parses_with_model and text.strip():
        parsed = deepcopy(parse_turn_with_model(text, turn).parsed)
    else:
        text, parsed = parse_request_with_notes(text, turn.run, history=load_chat_history(turn))
    if any(note["code"] == "language" for note in parsed["notes"]):
        return parsed
    for note in parsed["notes"]:
        if note["code"] in ("not_checked", "unknown_item", "unsure", "model_reading", "unsupported_constraint"):
            turn.say(note["message"])
    if parsed["query"] and not parsed.get("looked_up") and _is_gibberish(parsed["query"], text, engine):
        turn.say("I didn't catch that. Could you put it another way?")
        parsed["query"] = ""
    if turn.draft["listed"] and is_small_talk(parsed["query"]) and not _TOPIC_CUE.search(text):
        parsed["query"] = ""
    if contradiction := find_contradiction(parsed["constraints"]):
        first, second = contradiction
        phrases = format_constraints([first], engine) + format_constraints([second], engine)
        turn.say(f"It can't be both {_join_quoted(phrases)}. Which is it?")
        return parse_request("", vocabulary)
    if WORD_SETS.comparatives & set(split_words(text)) and not parsed["known"]:
        focus = turn.draft["focus"]
        if focus and not like:
            like = [focus]
        parsed["constraints"] += _build_relative_bounds(parsed, like, turn)
    return parsed


def normalize_request(text: str, turn: TurnContext) -> str:
    """Return a message's request as the grammar should read it: "sadder than those" as "sad"."""
    if turn.draft["listed"]:
        text = drop_compared_pronouns(text)
    return _replace_mood_comparatives(text, turn.engine.vocabulary)


def is_bare_answer(text: str, turn: TurnContext) -> bool:
    """Return whether the text is only a value of the column that the open question is about."""
    question = turn.draft["question"]
    return bool(question and _parse_bare_answer(text, question["field"], turn.engine))


def apply_turn_request(parsed: ParsedRequest, message: ParsedMessage, turn: TurnContext) -> None:
    """Merge a request into the dialogue state, say what it replaced, and save or offer to save a rule."""
    engine = turn.engine
    mode = _choose_update_mode(message, parsed, turn.draft["question"])
    old = turn.draft["wishes"]
    new = merge_preferences(old, parsed, mode, engine)
    turn.draft["wishes"] = new

    dropped = _find_dropped_constraints(old["constraints"], new["constraints"])
    loosened = [constraint for constraint in dropped if not _is_implied(constraint, new, engine)]
    new_terms = set(extract_terms(" ".join(new["topics"])))
    replaced = format_constraints(loosened, engine)
    replaced += [topic for topic in old["topics"] if new_terms.isdisjoint(extract_terms(topic))]
    if replaced:
        turn.say(f"That replaces {_join_quoted(replaced)}.")
    elif mode == "unsaid" and "refining" not in message.acts:
        _mention_kept_category(old, parsed, turn)

    if message.rule_text:
        save_rule(message.rule_text, turn)
    elif message.taste_text and turn.run.memory and not parsed["known"]:
        turn.say("That's for this chat; say “remember that” to keep it for the next.")
        turn.draft["offer"] = {"remember": truncate(message.taste_text, MAX_LINE_LENGTH)}


def save_rule(rule: str, turn: TurnContext) -> None:
    """Save a standing rule to the user's memory, or say that an anonymous user has none."""
    if memory := turn.run.memory:
        memory.add_rule(rule)
        turn.say(f"I'll remember: “{rule}”.")
    else:
        turn.say("With no user named, that lasts for this chat only.")


def exclude_current_values(subject: str, turn: TurnContext) -> bool:
    """Follow "someone else" or "another brand". Return False if the subject is no column of labels or people.

    It excludes the values that the user last asked for, or else the first value of the item in focus or at the top
    of the last list.
    """
    engine = turn.engine
    draft = turn.draft
    if subject in _PERSON_PRONOUNS:
        columns = engine.catalog.people_columns
    else:
        columns = find_named_columns(subject, engine.vocabulary)
    columns = [name for name in columns if name in engine.catalog.rows_by_value]
    if not columns:
        return False

    def exclude(fields: list[str], values: list[str]) -> None:
        turn.exclusions.append(make_constraint(fields, "none", values, f"not {join_words(values, 'or')}"))

    wanted = [
        constraint
        for constraint in draft["wishes"]["constraints"]
        if constraint["op"] in ("any", "all") and set(constraint_fields(constraint)) & set(columns)
    ]
    rows = engine.rows([draft["focus"]] if draft["focus"] else draft["listed"])
    if wanted:
        fields, values = constraint_fields(wanted[-1]), constraint_values(wanted[-1])
        exclude(fields, values)
        if fields[0] in engine.catalog.people_columns:
            turn.examples += engine.ids(engine.vocabulary.find_best_known_items(fields, values))
    elif rows:
        values = engine.item(rows[0]).text_values(columns[-1])
        if values:
            exclude(columns[-1:], values[:1])
    turn.wants_list = True
    return True


def relax_subject(kind: str, subject: str, turn: TurnContext) -> bool:
    """Lift the preferences that stand in a subject's way, and say so. Return False if nothing changed.

    Args:
        kind: "allowed" for "horror is fine", which also waives standing rules, or "dropped" for "forget the genre".
        subject: The words for a column, or for values: "the genre", "horror".
        turn: The turn, whose draft and reply are updated.
    """
    engine = turn.engine
    old = turn.draft["wishes"]
    columns = find_named_columns(subject, engine.vocabulary)
    parsed = parse_request("" if columns else subject, engine.vocabulary)
    new = relax_preferences(old, parsed, columns, dropping=kind == "dropped")
    if WORD_SETS.sort_verbs & set(split_words(subject)):  # "forget the sorting"
        new["leanings"] = [sort for sort in new["leanings"] if not sort.get("exact")]
    if kind == "allowed":
        rules = [f"“{rule}”" for rule in _find_blocking_rules(parsed["constraints"], turn)]
        if rules:
            new["waived"] = [*old["waived"], *parsed["constraints"]][-_MAX_WAIVED_CONSTRAINTS:]
            turn.say(f"For this chat I'll make an exception to your standing rule {join_words(rules)}.")

    dropped = format_constraints(_find_dropped_constraints(old["constraints"], new["constraints"]), engine)
    dropped += [topic for topic in old["topics"] if topic not in new["topics"]]
    if not dropped:
        dropped = [format_sort_preference(sort, engine) for sort in old["leanings"] if sort not in new["leanings"]]
    if dropped:
        turn.say(f"OK, I've dropped {_join_quoted(dropped)}.")
    turn.draft["wishes"] = new
    return new != old


def _choose_update_mode(message: ParsedMessage, parsed: ParsedRequest, question: Question | None) -> UpdateMode:
    """Decide by the request's markers. A fresh request ("a western") replaces the last, unless it is an answer."""
    markers = message.acts
    if "replacing" in markers:
        return "correcting" if "refining" in markers else "replacing"
    if "adding" in markers:
        return "adding"
    if "correcting" in markers:
        return "correcting"
    fields = [field for constraint in parsed["constraints"] for field in constraint_fields(constraint)]
    is_answer = question and question["field"] in fields
    if "anew" in markers and "refining" not in markers and not is_answer:
        return "replacing"
    return "unsaid"


def _is_gibberish(query: str, text: str, engine: Engine) -> bool:
    """Return whether no item has a term of the request's text, and its query has no English word."""
    return not engine.bm25_index.has_any_term(text) and not any(map(is_known_word, split_words(query)))


def _replace_mood_comparatives(text: str, vocabulary: Vocabulary) -> str:
    """Replace "sadder" with the mood "sad", and "lighter" with "light" if the catalogue has no weights."""

    def to_mood(match: re.Match[str]) -> str:
        comparative = match[0]
        stem = comparative.removesuffix("er")
        for adjective in (stem, f"{stem}e", stem[:-1], f"{stem[:-1]}y"):  # slow, gentle, sad, happy
            if (adjective,) in vocabulary.moods:
                is_sort_word = parse_request(comparative, vocabulary)["leanings"]
                return comparative if is_sort_word else adjective
        return comparative

    return _MOOD_COMPARATIVE.sub(to_mood, text)


def _is_implied(constraint: Constraint, preferences: Preferences, engine: Engine) -> bool:
    """Return whether a numeric constraint still holds because the preferences are tighter on its column."""
    if constraint_fields(constraint)[0] not in engine.catalog.number_columns:
        return False
    same_column = [other for other in preferences["constraints"] if has_shared_field(constraint, other)]
    return not (engine.allowed_mask(same_column) & ~engine.constraint_mask(constraint)).any()


def _join_quoted(phrases: list[str]) -> str:
    return join_words([f"“{truncate(phrase, MAX_PHRASE_LENGTH)}”" for phrase in phrases])


def _find_blocking_rules(allowed: list[Constraint], turn: TurnContext) -> list[str]:
    """Return the texts of the user's standing rules that rule out some of what is allowed."""
    if not turn.run.memory:
        return []
    rules = [entry for entry in turn.run.memory.entries() if entry["kind"] == "rule"]
    blocking = []
    for rule, parsed in zip(rules, parse_rules(rules, turn.run), strict=True):
        constraints = parsed["constraints"]
        if drop_blocking_constraints(constraints, allowed) != constraints:
            blocking.append(rule["text"])
    return blocking


def _find_dropped_constraints(old: Sequence[Constraint], new: Sequence[Constraint]) -> list[Constraint]:
    """Return the old constraints, cut down to the values that no new one has with the same column and operator."""
    dropped = []
    for constraint in old:
        if is_compound(constraint) and constraint not in new:
            dropped.append(constraint)
        kept_values = set()
        for other in new:
            if has_shared_field(constraint, other) and other["op"] == constraint["op"]:
                kept_values.update(constraint_values(other))
        lost_values = [value for value in constraint_values(constraint) if value not in kept_values]
        if not lost_values:
            continue
        if constraint["op"] in BOUND_OPERATORS:
            dropped.append(constraint)
        else:
            dropped.append(constraint | {"value": lost_values})
    return dropped


def _mention_kept_category(old: Preferences, parsed: ParsedRequest, turn: TurnContext) -> None:
    """Say how to switch where a western after a comedy was taken to mean both, which the user may not intend."""
    engine = turn.engine
    for constraint in parsed["constraints"]:
        if constraint["op"] != "all" or constraint_fields(constraint)[0] not in engine.catalog.facet_columns:
            continue
        earlier = [
            other for other in old["constraints"] if other["op"] == "all" and has_shared_field(other, constraint)
        ]
        if earlier and all(other["value"] != constraint["value"] for other in earlier):
            kept = join_words(format_constraints(earlier, engine))
            (name,) = format_constraints([constraint], engine)
            turn.say(f"I've kept {kept} too; say “just {name}” to switch.")
            return


def _build_relative_bounds(parsed: ParsedRequest, anchors: list[str], turn: TurnContext) -> list[Constraint]:
    """Turn each comparative into a bound: "cheaper" means cheaper than all of the anchor items.

    With no anchors, it means cheaper than the liked items and than the dearer half of the last list.
    """
    engine = turn.engine
    constrained = {field for constraint in parsed["constraints"] for field in constraint_fields(constraint)}
    bounds = []
    for sort in parsed["leanings"]:
        field = sort["field"]
        if not field or field in constrained or sort.get("exact"):
            continue
        signed_column = sort["sign"] * engine.catalog.number_columns[field]  # higher is what the user wants
        to_beat = _get_known_values(signed_column, anchors or turn.draft["wishes"]["liked"], engine)
        if not anchors:
            listed = np.sort(_get_known_values(signed_column, list(turn.draft["listed"]), engine))
            to_beat = np.append(to_beat, listed[: (len(listed) + 1) // 2])
        if len(to_beat):
            limit = sort["sign"] * float(to_beat.max())
            bound = make_constraint([field], "above" if sort["sign"] > 0 else "below", limit, "")
            bound["source"] = format_constraints([bound], engine)[0]
            bounds.append(bound)
    return bounds


def _get_known_values(column: np.ndarray, ids: list[str], engine: Engine) -> np.ndarray:
    values = column[engine.rows(ids)]
    return values[~np.isnan(values)]


def _parse_bare_answer(text: str, field: str, engine: Engine) -> Constraint | None:
    """Parse a text such as "M", "hanks" or "500" as a value of the column that was asked about, or return None.

    Without the question, such a text would mean nothing, or something else.
    """
    catalog = engine.catalog
    vocabulary = engine.vocabulary
    price = vocabulary.numeric_columns.find_primary("price")
    if price and price.name == field:
        return _parse_budget(text, vocabulary)
    if spellings := catalog.value_spellings.get(field, {}).get(fold_text(text)):
        return make_constraint([field], "all", spellings[:1], text)
    if field in catalog.people_columns:
        namesakes = vocabulary.surnames.get(tuple(split_words(text)), [])
        people = [person for person in namesakes if person in catalog.rows_by_value[field]]
        if people:
            people.sort(key=vocabulary.person_popularity.__getitem__)
            return make_constraint([field], "all", people[-1:], text)
    return None


def _parse_budget(text: str, vocabulary: Vocabulary) -> Constraint | None:
    """Parse a bare amount, such as "about $50", as a maximum price, or return None."""
    amount = _BARE_AMOUNT.fullmatch(text.strip())
    if not amount:
        return None
    constraints = parse_request(f"price at most {amount[1]}", vocabulary)["constraints"]
    if not constraints:
        return None
    return constraints[0] | {"source": text}
