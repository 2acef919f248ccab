"""The "listen" node of a turn: apply a message to the conversation, and turn the result into a request."""

from copy import deepcopy
from typing import Any

from langgraph.config import get_stream_writer

from ...core.text import join_words
from ...recsys.catalog.filters import Constraint, constraint_fields
from ...recsys.dialogue.acts import ParsedMessage, parse_message
from ...recsys.dialogue.column_references import find_named_columns
from ...recsys.dialogue.preferences import Preferences, empty_preferences
from ...recsys.dialogue.questions import Question, answer_to_constraints
from ...recsys.dialogue.small_talk import is_small_talk
from ...recsys.grammar.entities.people import names_person
from ...recsys.grammar.parse import parse_request
from ...recsys.grammar.quantities.sort_preferences import STRONG_SORT_WEIGHT
from ...recsys.multilingual.detect import detect_language
from ..nodes.llm_parser.parse import has_capable_model
from ..runtime.run import Run, Update, step
from ..state import MAX_ITEMS, ResolvedRequest, ResolvedSort
from .controls import apply_controls
from .feedback import apply_item_acts, record_opinion
from .item_questions import answer_item_question, answer_which_question, describe_user_memory
from .model_parse import parse_turn_with_model
from .state import TurnState, new_conversation
from .templates import find_numeric_column, format_item_names, format_preferences
from .turn_context import TurnContext
from .update_preferences import (
    apply_turn_request,
    exclude_current_values,
    is_bare_answer,
    normalize_request,
    parse_turn_request,
    relax_subject,
    save_rule,
)

_PREFERENCE_KEYS = (
    "constraints",
    "preferences",
    "moods",
    "leanings",
    "query",
    "avoid",
    "liked",
    "disliked",
)
_IDLE_ACTS = {"chat", "remark", "greeting", "wellbeing", "help", "replacing", "passing"}
"""A message with only these acts changes nothing."""
_REQUEST_MARKERS = {"adding", "anew", "correcting", "refining", "standing", "taste"}
_QUESTION_MARKS = frozenset("?\uff1f\u061f")
_MAX_AMOUNT_DIGITS = 8
_SMALL_TALK_REPLIES = {
    "bye": "Goodbye!",
    "help": "I recommend things from this catalogue. Tell me what you're after, or name something you liked. Then you "
    "can say “more”, “the second one, but …”, “why that one?”, “I've seen that”, “undo” or “start over”.",
    "wellbeing": "Very well, thank you. {invitation}",
    "chat": "Recommendations are all I'm good for, I'm afraid. {invitation}",
    "thanks": "Glad to help. {invitation}",
    "greeting": "Hello! {invitation}",
    "remark": "I found no request in that, so nothing has changed. {invitation}",
}


@step
def understand_message(state: TurnState, run: Run) -> Update:
    """Apply the message to a copy of the conversation, start the reply, and decide whether a list is wanted."""
    return _understand(state, TurnContext(deepcopy(state["draft"]), run))


@step
def understand_message_with_model(state: TurnState, run: Run) -> Update:
    """Do as `understand_message` does, and let a capable model read the message's request too."""
    return _understand(state, TurnContext(deepcopy(state["draft"]), run, has_capable_model(run)))


def _understand(state: TurnState, turn: TurnContext) -> Update:
    run = turn.run
    listed = [] if _is_numeric_answer(state["message"], turn) else list(turn.draft["listed"])
    message = parse_message(state["message"], listed, run.engine.vocabulary)
    if detect_language(state["message"], run.engine):  # its "no" and its numbers are no English acts
        message = ParsedMessage(request_text=state["message"])
    if turn.parses_with_model:
        _separate_small_talk(state["message"], message, turn)
    _apply_message(message, turn)
    controls = state["turn_controls"] or {}
    kept = _apply_controls(state, message, turn) if controls else []

    draft = turn.draft
    old_preferences = state["draft"]["wishes"]
    if draft["wishes"] != old_preferences:
        draft["before"] = None if "undo" in message.acts else old_preferences
    repeated_list: dict[str, str] = {}
    if "again" in message.acts and not turn.wants_list:
        repeated_list = draft["listed"]
    if not (turn.wants_list or turn.reply_lines or repeated_list):
        _reply_to_small_talk(message, turn)
    for line in turn.reply_lines:
        get_stream_writer()({"text": line})

    opinions = draft["opinions"]
    count = len(repeated_list) or message.item_count or draft["k"]
    excluded = [] if turn.allows_repeats or repeated_list else draft["shown"]
    sort = _get_exact_order(draft["wishes"]) if controls and not repeated_list else []
    if turn.wants_list and controls.get("offset"):
        # Items that are skipped are still worked out, so that the list keeps its numbers.
        count = min(count + controls["offset"] - len(kept), MAX_ITEMS)
    if kept and sort and not controls.get("repeats"):  # a sorted list has the items of earlier lists too
        excluded = kept
    elif kept:
        excluded = [item for item in draft["shown"] if item in kept or item not in draft["listed"]]
    request: ResolvedRequest = {
        **state["ask"],
        "request": format_preferences(draft["wishes"], run.engine),
        "liked": [item for item, opinion in opinions.items() if opinion == "liked"],
        "disliked": [item for item, opinion in opinions.items() if opinion == "disliked"],
        "seen": [item for item, opinion in opinions.items() if opinion == "seen"],
        "filters": draft["wishes"]["constraints"],
        "exclude": excluded,
        "sort": sort,
        "k": count,
        "end": count,
    }
    return {
        "ask": request,
        "draft": draft,
        "said": turn.reply_lines,
        "kept": kept,
        "wants_list": turn.wants_list,
        "is_new_wish": turn.has_new_preference,
        "proposed": [item for result in turn.model_parses.values() for item in result.suggested],
        "slate": list(repeated_list),
        "reasons": repeated_list,
    }


def _apply_controls(state: TurnState, message: ParsedMessage, turn: TurnContext) -> list[str]:
    """Apply the turn's controls after its message. Return the items of the last list that the new one continues."""
    controls = state["turn_controls"] or {}
    if controls.get("again"):
        message.acts.add("again")
        return []
    draft = turn.draft
    after_message = deepcopy(draft["wishes"])
    apply_controls(controls, state["ask"], turn)
    is_by_controls = draft["wishes"] != after_message or not state["message"]
    if is_by_controls:
        turn.wants_list = True
        draft["offer"] = None
    has_changed = draft["wishes"] != state["draft"]["wishes"]
    if controls.get("offset") and not (has_changed or state["message"]):
        return list(draft["listed"])[: controls["offset"]]
    if is_by_controls or (has_changed and controls.get("repeats") and "rejection" not in message.acts):
        draft["shown"] = []
    return []


def _get_exact_order(preferences: Preferences) -> list[ResolvedSort]:
    if preferences.get("looked_up"):  # the method puts what was looked up first
        return []
    exact = [sort for sort in preferences["leanings"] if sort.get("exact")]
    return [{"field": sort["field"], "descending": sort["sign"] > 0} for sort in exact]


def _separate_small_talk(text: str, message: ParsedMessage, turn: TurnContext) -> None:
    """Let the model say whether a message is a wish, where keywords alone have taken it for one or for none.

    "Do you ship to Canada?" then changes nothing, and a wish that sounds like a remark is not lost.
    """
    is_other_act = message.item_acts or message.subject_clauses or message.rule_text or "restart" in message.acts
    if is_other_act or message.unread or is_bare_answer(message.request_text, turn):
        return
    if message.request_text:
        if parse_turn_with_model(normalize_request(message.request_text, turn), turn).is_small_talk:
            message.request_text = ""
            message.taste_text = ""
            message.acts -= _REQUEST_MARKERS
            message.acts.add("chat" if _QUESTION_MARKS.intersection(text) else "remark")
    elif message.acts and message.acts <= {"chat", "remark"} and not is_small_talk(text):
        parsed = parse_turn_with_model(normalize_request(text, turn), turn, is_remark=True).parsed
        if any(parsed.get(key) for key in _PREFERENCE_KEYS):
            message.request_text = text
            message.acts.clear()


def _apply_message(message: ParsedMessage, turn: TurnContext) -> None:
    """Apply each part of the message in order. A step may add to `message` for the steps after it."""
    if "restart" in message.acts:
        _start_over(message, turn)
    for clause in message.unread:
        turn.say(f"I didn't understand “{clause}”. Say that wish again, or “undo” to take back the last change.")
    if not (message.acts - _IDLE_ACTS or message.item_acts or message.subject_clauses or message.request_text):
        return  # the question and the offer stay open
    draft = turn.draft
    question = draft["question"]
    offer = draft["offer"] or {}
    draft["offer"] = None

    if "undo" in message.acts:
        _undo(turn)
    if not message.request_text:
        _resolve_offer(offer, message, turn)
    answers = _parse_yes_no_answer(question, message, turn)
    like, unlike = apply_item_acts(message, offer.get("which"), turn)
    for kind, subject, clause in message.subject_clauses:
        _apply_subject_clause(kind, subject, clause, message, turn)

    parsed = parse_turn_request(message.request_text, like, question, turn)
    parsed["liked"] = like + turn.examples + parsed["liked"]
    parsed["disliked"] = unlike + parsed["disliked"]
    parsed["constraints"] += answers + turn.exclusions
    newly_named = [item for item in parsed["known"] if item not in draft["shown"] and item not in draft["opinions"]]
    record_opinion(newly_named, "seen", turn)
    if any(parsed.get(key) for key in _PREFERENCE_KEYS):
        apply_turn_request(parsed, message, turn)
        turn.has_new_preference = True
        has_superlative = any(sort["weight"] > STRONG_SORT_WEIGHT for sort in parsed["leanings"])
        is_sorted = any(sort.get("exact") for sort in draft["wishes"]["leanings"])
        if "again" in message.acts or has_superlative or is_sorted or parsed.get("looked_up"):
            turn.allows_repeats = True

    _answer_meta_questions(message, turn)
    if _asks_for_list(message, offer, turn):
        turn.wants_list = True
    asks_for_more = "more" in message.acts or (message.request_text and turn.has_new_preference)
    if "bye" in message.acts and not asks_for_more:
        turn.wants_list = False
        turn.say(_SMALL_TALK_REPLIES["bye"])
    if question and turn.wants_list:
        _close_question(question, message, turn)


def _start_over(message: ParsedMessage, turn: TurnContext) -> None:
    """Reset the conversation. What the user has seen or judged is no preference, and stays."""
    old = turn.draft
    turn.draft = new_conversation(old["user"], old["data"])
    turn.draft["k"] = old["k"]
    turn.draft["turn"] = old["turn"]
    turn.draft["opinions"] = old["opinions"]
    turn.draft["lines"] = old["lines"][-1:]
    if message.request_text or message.item_acts:
        turn.say("OK, starting over.")
    else:
        turn.say("OK, starting over. What are you looking for?")


def _undo(turn: TurnContext) -> None:
    if turn.draft["before"] is None:
        turn.say("There's nothing to undo.")
        return
    turn.draft["wishes"] = turn.draft["before"]
    turn.wants_list = True
    turn.say("OK, back to where we were.")


def _resolve_offer(offer: dict[str, Any], message: ParsedMessage, turn: TurnContext) -> None:
    """Carry out the last reply's offer if the message accepts it, or acknowledge a plain no."""
    acts = message.acts
    is_plain_no = acts - {"thanks"} == {"no"} and not (message.item_acts or message.subject_clauses)
    if "again" in offer and acts & {"yes", "again"}:
        turn.wants_list = True
        turn.allows_repeats = True
    elif "drop" in offer and acts & {"yes", "indifferent"}:
        preferences = turn.draft["wishes"]
        preferences["constraints"] = [
            constraint for constraint in preferences["constraints"] if constraint["source"] not in offer["drop"]
        ]
        turn.wants_list = True
    elif "remember" in acts and "remember" in offer:
        save_rule(offer["remember"], turn)
    elif "remember" in acts:
        turn.say("Tell me what to remember, as in “remember that I like …” or “never show me …”.")
    elif is_plain_no and ("again" in offer or "drop" in offer):
        turn.say("OK. Tell me what to change, or say “undo” or “start over”.")


def _parse_yes_no_answer(question: Question | None, message: ParsedMessage, turn: TurnContext) -> list[Constraint]:
    """Return the constraints that a yes or a no to the open question sets.

    The "no" of "no, I haven't seen it" is no answer. "No, not that" is one, and its "not that" refuses no item.
    """
    catalog = turn.engine.catalog
    yes_or_no = message.acts & {"yes", "no"}
    if not question or len(question["values"]) != 1 or len(yes_or_no) != 1:
        return []
    message.item_acts = [act for act in message.item_acts if act.kind != "refused" or act.mention.items]
    if message.item_acts:
        return []
    if "no" in yes_or_no and question["field"] in catalog.flag_columns:
        return []  # what isn't a must is not forbidden
    return answer_to_constraints(question, "yes" in yes_or_no, catalog)


def _apply_subject_clause(kind: str, subject: str, clause: str, message: ParsedMessage, turn: TurnContext) -> None:
    """Apply a clause such as "which is cheapest?", "another brand", "any year" or "horror is fine".

    A clause that turns out to be a request is added to the message's request. Where there is nothing to lift,
    "comedy is fine" asks for a comedy, unless that would narrow other preferences unasked.
    """
    if kind == "which":
        if not answer_which_question(subject, turn):
            message.request_text += f" {subject}"
        return
    if kind == "other":
        if names_person(message.request_text, turn.engine.vocabulary) or not exclude_current_values(subject, turn):
            message.request_text += f" {clause}"
        return

    vocabulary = turn.engine.vocabulary
    question = turn.draft["question"]
    columns = find_named_columns(subject, vocabulary)
    starts_with_any = clause.lower().startswith("any ")
    is_removal = clause.lower().startswith(("forget ", "drop ", "remove "))
    if starts_with_any and not columns and subject.endswith("s"):  # "any westerns?"
        message.request_text += f" any {subject}"
    elif relax_subject(kind, subject, turn):
        turn.wants_list = True
    elif question and question["field"] in columns:
        message.acts.add("indifferent")
    elif columns:
        turn.say("OK. Nothing you've said limits that.")
        turn.wants_list = True
    elif starts_with_any or (kind == "allowed" and _is_awaited_preference(subject, turn)):
        message.request_text += f" {subject}"
    elif is_removal and parse_request(subject, vocabulary)["constraints"]:
        message.request_text += f" no {subject}"
    elif kind == "allowed":
        turn.say("OK. Nothing you've said rules that out.")
        turn.wants_list = True
    else:
        turn.say("OK, I won't insist on that.")
        turn.wants_list = True


def _is_awaited_preference(subject: str, turn: TurnContext) -> bool:
    """Return whether the subject would be the first preference, or answers the open question."""
    if turn.draft["wishes"] == empty_preferences():
        return True
    question = turn.draft["question"]
    if not question:
        return False
    constraints = parse_request(subject, turn.engine.vocabulary)["constraints"]
    return _constrains_column(constraints, question["field"])


def _constrains_column(constraints: list[Constraint], field: str) -> bool:
    return any(field in constraint_fields(constraint) for constraint in constraints)


def _answer_meta_questions(message: ParsedMessage, turn: TurnContext) -> None:
    """Answer "what did I ask for?", "what do you know about me?" and "which would you pick?"."""
    draft = turn.draft
    if "recap" in message.acts:
        if request := format_preferences(draft["wishes"], turn.engine):
            turn.say(f"So far: {request}.")
        else:
            turn.say("You haven't asked for anything yet.")
    if "recall" in message.acts:
        describe_user_memory(turn)
    if "pick" in message.acts:
        if draft["listed"] and not message.request_text:
            best = next(iter(draft["listed"]))
            draft["focus"] = best
            turn.say(f"I'd go for {format_item_names([best], turn.engine)}, which fits best.")
            answer_item_question(best, "", turn)
        else:
            message.acts.add("more")


def _asks_for_list(message: ParsedMessage, offer: dict[str, Any], turn: TurnContext) -> bool:
    """Return whether the message calls for a new list, given what the reply says already."""
    if turn.has_new_preference or message.acts & {"more", "rejection"}:
        return True
    if turn.reply_lines or "thanks" in message.acts:
        return False
    is_bare_request = message.request_text and not message.acts & {"chat", "help"}  # "a film, please"
    skips_question = message.acts & {"indifferent", "no"} and not offer
    return bool(is_bare_request or skips_question)


def _close_question(question: Question, message: ParsedMessage, turn: TurnContext) -> None:
    """Record whether the open question brought a constraint on its column."""
    draft = turn.draft
    if _constrains_column(draft["wishes"]["constraints"], question["field"]):
        draft["unanswered"] = 0
    else:
        draft["unanswered"] += 1
    if "indifferent" in message.acts and question["values"]:  # nor do they care about the column's other values
        draft["asked"].append({"field": question["field"], "values": []})


def _is_numeric_answer(text: str, turn: TurnContext) -> bool:
    """Return whether the text is a number within the range of the column that was asked about.

    After "What's your budget?", "5" is no position in the list if something costs that little.
    """
    question = turn.draft["question"]
    if not question or not text.isdecimal() or len(text) > _MAX_AMOUNT_DIGITS:
        return False
    column = find_numeric_column(question["field"], turn.engine)
    return column is not None and column.is_in_range(int(text))


def _reply_to_small_talk(message: ParsedMessage, turn: TurnContext) -> None:
    """Reply to a message that needs neither a list nor an answer."""
    question = turn.draft["question"]
    invitation = "What are you looking for?"
    if turn.draft["listed"]:
        invitation = "Say “more”, or tell me what to change."
    for act, template in _SMALL_TALK_REPLIES.items():
        if act in message.acts:
            turn.say(template.format(invitation=invitation))
            return
    if "yes" in message.acts and question:
        choices = join_words(question["values"], "or") or "one"
        turn.say(f"Go ahead and name {choices}, or say “more”.")
    elif message.acts or message.item_acts:
        turn.say(f"OK. {invitation}")
    else:
        turn.say(f"I'm listening. {invitation}")
