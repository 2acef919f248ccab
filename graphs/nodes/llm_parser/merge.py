"""Apply a checked reply to the grammar's reading. What the reply doesn't account for stays as it is."""

import re
from copy import deepcopy
from typing import Any

from ....core.notes import Note, note
from ....core.text import truncate
from ....recsys.catalog.filters import (
    BOUND_OPERATORS,
    Constraint,
    constraint_fields,
    constraint_values,
    describe_constraint,
    flatten_constraint,
)
from ....recsys.engine.base import Engine
from ....recsys.grammar.ignore import sort_preference_label
from ....recsys.grammar.parse import ParsedRequest
from ....recsys.text.tokens import split_words
from .check import MAX_TEXT_LENGTH, CheckedReading
from .draft import Draft, Part
from .quotes import collect_content_words, is_quoted, overlaps

MIN_SEARCH_COVERAGE = 0.5
"""A model's search replaces the grammar's if the reply accounts for this share of the latter's words."""
_CONSTRAINT_KEYS = ("constraints", "preferences", "moods")
_NOTE_SUBJECT = re.compile("^“(.+?)”")


def settles_draft(checked: CheckedReading, draft: Draft) -> bool:
    """Return whether the reply decides all that the idiom classifier or the multilingual encoder otherwise would."""
    quotes = checked.applied_quotes
    if draft.language:
        if not (checked.wish_quotes or is_small_talk_only(checked, draft)):
            return False
        quotes = quotes + [entry.words for entry in checked.avoid] + checked.small_talk
    for part in draft.parts.values():
        if not part.is_guess or _is_replaced(part, checked):
            continue
        if part.key or not any(overlaps(part.source, quote) for quote in quotes):
            return False
    return True


def is_small_talk_only(checked: CheckedReading, draft: Draft) -> bool:
    """Return whether the reply finds no wish in the text, and sets all of its words aside."""
    if checked.wish_quotes or not checked.small_talk or draft.diets:
        return False
    is_whole = is_quoted(draft.text, " ".join(checked.small_talk))
    return is_whole or collect_content_words([draft.text]) <= collect_content_words(checked.small_talk)


def merge_readings(base: ParsedRequest, checked: CheckedReading, draft: Draft, engine: Engine) -> ParsedRequest:
    """Return the request as the grammar and the model read it together. Its notes say what the model changed.

    Args:
        base: The draft's reading if the reply settles it, and otherwise the full reading without a chat model.
        checked: The model's reply.
        draft: What the model was shown.
        engine: The data set.
    """
    parsed = deepcopy(base)
    removed = _remove_parts(parsed, checked, draft)
    notes: list[Note] = []
    changes = _add_constraints(parsed, checked, draft, engine, notes)
    changes += _add_sorts(parsed, checked)
    _add_named_items(parsed, checked, draft.standing)
    if not parsed.get("languages"):  # or else its texts are in the user's language, for the multilingual encoder
        avoided = [truncate(entry.text, MAX_TEXT_LENGTH) for entry in checked.avoid]
        parsed["avoid"] = list(dict.fromkeys(parsed["avoid"] + avoided))
        if not parsed["looked_up"]:
            _rewrite_query(parsed, checked, draft)

    applied_words = collect_content_words(checked.applied_quotes)
    settled_words = applied_words | collect_content_words(part.source for part in removed)
    parsed["unread"] = [words for words in parsed["unread"] if not collect_content_words([words]) & applied_words]
    worked_out = collect_content_words(set(base["unread"]) - set(parsed["unread"]))
    parsed["notes"] = [old for old in parsed["notes"] if not _is_outdated(old, settled_words | worked_out)]
    for words in checked.unread:
        if not any(overlaps(words, old["message"]) for old in parsed["notes"] if old["code"] == "not_checked"):
            parsed["unread"].append(words)
            notes.append(note("not_checked", f"“{truncate(words, MAX_TEXT_LENGTH)}” could not be checked."))
    for part in removed:
        if part.key == "constraints" and not any(overlaps(part.source, quote) for quote in checked.applied_quotes):
            changes.append(f"“{part.source}” as no requirement")
    if changes:
        notes.append(note("model_reading", f"The model read {'; '.join(changes)}."))
    parsed["notes"] += [new for new in checked.notes + notes if new not in parsed["notes"]]
    return parsed


def _is_replaced(part: Part, checked: CheckedReading) -> bool:
    """Return whether the reply calls the part wrong, or has filters on its words that speak of all its values."""
    if part in checked.wrong:
        return True
    if part.key not in _CONSTRAINT_KEYS:
        return False
    stated = checked.constraints if part.key == "moods" else checked.constraints + checked.preferences
    restated = [constraint for constraint in stated if overlaps(constraint["source"], part.source)]
    return _list_subjects([part.value], part.is_guess) <= _list_subjects(restated, part.is_guess)


def _list_subjects(constraints: list[Constraint], is_guess: bool) -> set[tuple[str, Any]]:
    """Return the columns and values that constraints speak of. Any bound on its column speaks of a guessed bound."""
    subjects: set[tuple[str, Any]] = set()
    for constraint in constraints:
        for flat in flatten_constraint(constraint):
            for value in constraint_values(flat):
                if isinstance(value, str) and flat["op"] not in BOUND_OPERATORS:
                    subjects.add(("", value))
                else:
                    subjects.add((constraint_fields(flat)[0], None if is_guess else value))
    return subjects


def _remove_parts(parsed: Any, checked: CheckedReading, draft: Draft) -> list[Part]:
    """Remove the parts that the reply replaces, and return them. One that it only repeats stays."""
    removed = []
    for part in draft.parts.values():
        if not _is_replaced(part, checked):
            continue
        if part.key in ("constraints", "preferences") and _has_equal(getattr(checked, part.key), part.value):
            continue
        removed.append(part)
        if part.key in ("liked", "disliked"):
            parsed["known"] = [item for item in parsed["known"] if item != part.value]
        if part.key:
            parsed[part.key] = [entry for entry in parsed[part.key] if entry != part.value]
    return removed


def _has_equal(constraints: list[Constraint], constraint: Constraint) -> bool:
    return describe_constraint(constraint) in map(describe_constraint, constraints)


def _add_constraints(
    parsed: ParsedRequest, checked: CheckedReading, draft: Draft, engine: Engine, notes: list[Note]
) -> list[str]:
    """Add the reply's diets, filters and preferences, and return a phrase for each new requirement.

    Words that already stand for a requirement get no other, unless the reply also calls the first wrong.
    """
    held = [old for old in parsed["constraints"] if not _has_equal(checked.constraints, old)]
    read_words = collect_content_words(constraint["source"] for constraint in held)
    descriptions: dict[str, list[str]] = {}
    for constraint in checked.diets + checked.constraints:
        source = constraint["source"]
        if _has_equal(parsed["constraints"], constraint):
            continue
        words = collect_content_words([source])
        if constraint not in checked.diets and words and words <= read_words:
            is_implied = not (engine.allowed_mask(held) & ~engine.constraint_mask(constraint)).any()
            if not is_implied and not words <= collect_content_words(diet["source"] for diet in draft.diets):
                message = f"The model's reading of “{source}” was dropped. Those words were read already."
                notes.append(note("unsupported_constraint", message))
            continue
        parsed["constraints"].append(constraint)
        descriptions.setdefault(source, []).append(describe_constraint(constraint))
    for preference in checked.preferences:
        if not _has_equal(parsed["constraints"] + parsed["preferences"], preference):
            parsed["preferences"].append(preference)
    return [f"“{source}” as {', '.join(parts)}" for source, parts in descriptions.items()]


def _add_sorts(parsed: ParsedRequest, checked: CheckedReading) -> list[str]:
    """Add the orders by columns that the request has none for, and return a phrase for each exact one."""
    changes = []
    for words, sort in checked.sorts:
        if any(old["field"] == sort["field"] for old in parsed["leanings"]):
            continue
        parsed["leanings"].append(sort)
        if sort.get("exact"):
            changes.append(f"“{words}” as {sort_preference_label(sort)} first")
    return changes


def _add_named_items(parsed: ParsedRequest, checked: CheckedReading, standing: bool) -> None:
    for mention, item in checked.named:
        if item in parsed["liked"] + parsed["disliked"] + parsed["looked_up"]:
            continue
        if mention.opinion == "liked":
            parsed["liked"].append(item)
        elif mention.opinion == "disliked":
            parsed["disliked"].append(item)
        if not standing or mention.opinion != "liked":
            parsed["known"].append(item)


def _rewrite_query(parsed: ParsedRequest, checked: CheckedReading, draft: Draft) -> None:
    """Put the model's search in the place of the grammar's, of which it keeps what the reply has passed over."""
    quotes = checked.applied_quotes + [entry.words for entry in checked.search + checked.avoid] + checked.small_talk
    accounted = collect_content_words(quotes)
    accounted |= collect_content_words(draft.spellings.get(word, "") for word in accounted)
    old_words = collect_content_words([parsed["query"]])
    if not checked.search and not old_words & accounted:
        return
    rest = " ".join(piece for piece in parsed["query"].split() if not set(split_words(piece)) & accounted)
    required_words = collect_content_words(constraint["source"] for constraint in parsed["constraints"])
    is_covered = checked.search and len(old_words & accounted) >= MIN_SEARCH_COVERAGE * len(old_words)
    if is_covered or collect_content_words([rest]) <= required_words:
        rest = ""
    texts = [truncate(entry.text, MAX_TEXT_LENGTH) for entry in checked.search]
    query = ", ".join(dict.fromkeys(filter(None, [*texts, rest])))
    parsed["query"] = query
    parsed["free"] = [word for word in parsed["free"] if word not in accounted]
    if not rest:  # the model's words need no clipping, and what is left of the grammar's is read anew
        parsed["wording"] = {"query": query, "sentence": query, "focus": query, "topic": query}


def _is_outdated(old: Note, settled_words: set[str]) -> bool:
    """Return whether a note of the grammar's is about words that the model has given a meaning to."""
    subject = _NOTE_SUBJECT.match(old["message"])
    if not subject or old["code"] not in ("not_checked", "unknown_item", "unsure"):
        return False
    words = collect_content_words([subject[1]])
    return bool(words) and words <= settled_words
