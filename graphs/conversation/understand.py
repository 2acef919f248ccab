"""Reading a message against the conversation so far, and turning the whole into a request."""

from copy import deepcopy
from typing import Any

from langgraph.config import get_stream_writer

from ...core.text import join_words
from ...recsys.catalog.filters import Constraint, constraint_fields
from ...recsys.dialogue.acts import ParsedMessage, parse_message
from ...recsys.dialogue.column_references import find_named_columns
from ...recsys.dialogue.preferences import empty_preferences
from ...recsys.dialogue.questions import Question, answer_to_constraints
from ...recsys.grammar.parse import parse_request
from ...recsys.grammar.quantities.sort_preferences import STRONG_SORT_WEIGHT
from ..runtime.run import Run, Update, step
from ..state import ResolvedRequest
from .feedback import apply_item_acts, record_opinion
from .item_questions import answer_item_question, answer_which_question, describe_user_memory
from .state import TurnState, new_conversation
from .templates import find_numeric_column, format_item_names, format_preferences
from .turn_context import TurnContext
from .update_preferences import apply_turn_request, exclude_current_values, parse_turn_request, relax_subject, save_rule

_WISHED = ("constraints", "alternatives", "preferences", "moods", "leanings", "query", "avoid", "liked", "disliked")
_IDLE = {"chat", "remark", "greeting", "wellbeing", "help", "replacing", "passing"}
_SMALL_TALK = {
    "bye": "Goodbye!",
    "help": "I recommend things from this catalogue. Tell me what you're after, or name something you liked. Then you "
    "can say “more”, “the second one, but …”, “why that one?”, “I've seen that”, “undo” or “start over”.",
    "wellbeing": "Very well, thank you. {invitation}",
    "chat": "Recommendations are all I'm good for, I'm afraid. {invitation}",
    "thanks": "Glad to help. {invitation}",
    "greeting": "Hello! {invitation}",
    "remark": "OK. {invitation}",
}


@step
def understand_message(state: TurnState, run: Run) -> Update:
    hearer = TurnContext(deepcopy(state["draft"]), run)
    message, before = state["message"], state["draft"]["wishes"]
    heard = parse_message(
        message, [] if _is_amount(message, hearer) else list(hearer.draft["listed"]), run.engine.vocabulary
    )
    _follow(heard, hearer)
    draft, wishes = hearer.draft, hearer.draft["wishes"]
    if wishes != before:
        draft["before"] = None if "undo" in heard.acts else before
    as_before = list(draft["listed"]) if "again" in heard.acts and not hearer.wants_list else []
    if not (hearer.wants_list or hearer.reply_lines or as_before):
        _make_small_talk(heard, hearer)
    for line in hearer.reply_lines:
        get_stream_writer()({"text": line})
    ask: ResolvedRequest = {
        **state["ask"],
        "request": format_preferences(wishes, run.engine),
        "liked": [item for item, opinion in draft["opinions"].items() if opinion == "liked"],
        "disliked": [item for item, opinion in draft["opinions"].items() if opinion == "disliked"],
        "seen": [item for item, opinion in draft["opinions"].items() if opinion == "seen"],
        "filters": wishes["constraints"],
        "exclude": [] if hearer.allows_repeats or as_before else draft["shown"],
        "k": len(as_before) or heard.item_count or draft["k"],
    }
    return {
        "ask": ask,
        "draft": draft,
        "said": hearer.reply_lines,
        "wants_list": hearer.wants_list,
        "is_new_wish": hearer.has_new_preference,
        "slate": as_before,
        "reasons": draft["listed"] if as_before else {},
    }


def _follow(heard: ParsedMessage, hearer: TurnContext) -> None:
    if "restart" in heard.acts:
        _start_over(heard, hearer)
    draft = hearer.draft
    question, offer = draft["question"], draft["offer"] or {}
    if not (heard.acts - _IDLE or heard.item_acts or heard.subject_clauses or heard.request_text):
        return  # what was asked stays open
    draft["offer"] = None
    if "undo" in heard.acts:
        hearer.wants_list = draft["before"] is not None
        draft["wishes"] = draft["before"] or draft["wishes"]
        hearer.say("OK, back to where we were." if hearer.wants_list else "There's nothing to undo.")
    if not heard.request_text:
        _take_up(offer, heard, hearer)
    answers = _answer_to(question, heard, hearer)
    like, unlike = apply_item_acts(heard, offer.get("which"), hearer)
    for kind, subject, clause in heard.subject_clauses:
        _take_subject(kind, subject, clause, heard, hearer)
    reading = parse_turn_request(heard.request_text, like, question, hearer)
    reading["liked"], reading["disliked"] = like + reading["liked"], unlike + reading["disliked"]
    reading["constraints"] += answers + hearer.refusals
    record_opinion(
        [i for i in reading["known"] if i not in draft["shown"] and i not in draft["opinions"]], "seen", hearer
    )
    if is_wish := any(reading[part] for part in _WISHED):  # type: ignore[literal-required]
        apply_turn_request(reading, heard, hearer)
        hearer.has_new_preference = True
        hearer.allows_repeats |= "again" in heard.acts or any(
            own["weight"] > STRONG_SORT_WEIGHT for own in reading["leanings"]
        )
    _answer_questions(heard, hearer)
    is_bare_request = bool(heard.request_text) and not (
        hearer.reply_lines or heard.acts & {"thanks", "chat", "help"}
    )  # "a film, please"
    is_passed_on = heard.acts & {"indifferent", "no"} and not (offer or hearer.reply_lines or "thanks" in heard.acts)
    hearer.wants_list |= bool(is_wish or heard.acts & {"more", "rejection"} or is_passed_on or is_bare_request)
    if "bye" in heard.acts and not (heard.request_text and is_wish) and "more" not in heard.acts:
        hearer.wants_list = False
        hearer.say(_SMALL_TALK["bye"])
    if question and hearer.wants_list:
        _close(question, heard, hearer)


def _answer_to(question: Question | None, heard: ParsedMessage, hearer: TurnContext) -> list[Constraint]:
    """What a yes or a no requires. That of "no, I haven't seen it" is no answer, and "not that" is one."""
    yes_or_no = heard.acts & {"yes", "no"}
    if not question or len(question["values"]) != 1 or len(yes_or_no) != 1:
        return []
    heard.item_acts = [own for own in heard.item_acts if own.kind != "refused" or own.mention.items]
    if heard.item_acts or ("no" in yes_or_no and question["field"] in hearer.engine.catalog.flag_columns):
        return []  # what isn't a must is not forbidden
    return answer_to_constraints(question, "yes" in yes_or_no, hearer.engine.catalog)


def _answer_questions(heard: ParsedMessage, hearer: TurnContext) -> None:
    draft = hearer.draft
    if "recap" in heard.acts:
        asked = format_preferences(draft["wishes"], hearer.engine)
        hearer.say(f"So far: {asked}." if asked else "You haven't asked for anything yet.")
    if "recall" in heard.acts:
        describe_user_memory(hearer)
    if "pick" in heard.acts and draft["listed"] and not heard.request_text:
        draft["focus"] = best = next(iter(draft["listed"]))
        hearer.say(f"I'd go for {format_item_names([best], hearer.engine)}, which fits best.")
        answer_item_question(best, "", hearer)
    elif "pick" in heard.acts:
        heard.acts.add("more")


def _start_over(heard: ParsedMessage, hearer: TurnContext) -> None:
    """What the user has seen or judged is no wish, and stays."""
    old = hearer.draft
    hearer.draft = new_conversation(old["user"], old["data"])
    hearer.draft.update({"k": old["k"], "turn": old["turn"], "opinions": old["opinions"], "lines": old["lines"][-1:]})
    hearer.say("OK, starting over." + " What are you looking for?" * (not heard.request_text and not heard.item_acts))


def _take_up(offer: dict[str, Any], heard: ParsedMessage, hearer: TurnContext) -> None:
    wishes = hearer.draft["wishes"]
    if "again" in offer and heard.acts & {"yes", "again"}:
        hearer.wants_list = hearer.allows_repeats = True
    elif "drop" in offer and heard.acts & {"yes", "indifferent"}:
        wishes["constraints"] = [c for c in wishes["constraints"] if c["source"] not in offer["drop"]]
        hearer.wants_list = True
    elif "remember" in heard.acts and "remember" in offer:
        save_rule(offer["remember"], hearer)
    elif "remember" in heard.acts:
        hearer.say("Tell me what to remember, as in “remember that I like …” or “never show me …”.")
    elif (
        offer.keys() & {"again", "drop"}
        and {"no"} == heard.acts - {"thanks"}
        and not (heard.item_acts or heard.subject_clauses)
    ):
        hearer.say("OK. Tell me what to change, or say “undo” or “start over”.")


def _take_subject(kind: str, subject: str, clause: str, heard: ParsedMessage, hearer: TurnContext) -> None:
    """Where there is nothing to lift, "comedy is fine" asks for one, unless it would narrow other wishes unasked."""
    draft, vocabulary = hearer.draft, hearer.engine.vocabulary
    asked_about = draft["question"] and draft["question"]["field"]
    if kind == "which":
        heard.request_text += "" if answer_which_question(subject, hearer) else f" {subject}"
    elif kind == "other":
        heard.request_text += "" if exclude_current_values(subject, hearer) else f" {clause}"
    elif (
        clause.rstrip().lower().startswith("any ")
        and not find_named_columns(subject, vocabulary)
        and subject[-1] == "s"
    ):
        heard.request_text += f" any {subject}"  # "any westerns?"
    elif relax_subject(kind, subject, hearer):
        hearer.wants_list = True
    elif asked_about in find_named_columns(subject, vocabulary):
        heard.acts.add("indifferent")
    elif find_named_columns(subject, vocabulary):
        hearer.say("OK. Nothing you've said limits that.")
        hearer.wants_list = True
    elif clause.lower().startswith("any ") or (kind == "allowed" and _is_awaited(subject, hearer)):
        heard.request_text += f" {subject}"
    elif (
        clause.lower().startswith(("forget ", "drop ", "remove ")) and parse_request(subject, vocabulary)["constraints"]
    ):
        heard.request_text += f" no {subject}"
    else:
        hearer.say("OK. Nothing you've said rules that out." if kind == "allowed" else "OK, I won't insist on that.")
        hearer.wants_list = True


def _is_awaited(subject: str, hearer: TurnContext) -> bool:
    question, wanted = hearer.draft["question"], parse_request(subject, hearer.engine.vocabulary)["constraints"]
    fields = [field for constraint in wanted for field in constraint_fields(constraint)]
    return hearer.draft["wishes"] == empty_preferences() or bool(question and question["field"] in fields)


def _close(question: Question, heard: ParsedMessage, hearer: TurnContext) -> None:
    draft = hearer.draft
    settled = any(question["field"] in constraint_fields(constraint) for constraint in draft["wishes"]["constraints"])
    draft["unanswered"] = 0 if settled else draft["unanswered"] + 1
    if "indifferent" in heard.acts and question["values"]:  # nor do they care for the column's other values
        draft["asked"].append({"field": question["field"], "values": []})


def _is_amount(message: str, hearer: TurnContext) -> bool:
    """After "What's your budget?", "5" is no place in the list if something costs that little."""
    question = hearer.draft["question"]
    measure = find_numeric_column(question["field"], hearer.engine) if question else None
    return bool(measure and message.isdecimal() and len(message) < 9 and measure.is_in_range(int(message)))


def _make_small_talk(heard: ParsedMessage, hearer: TurnContext) -> None:
    draft = hearer.draft
    invitation = "Say “more”, or tell me what to change." if draft["listed"] else "What are you looking for?"
    if line := next((line for act, line in _SMALL_TALK.items() if act in heard.acts), None):
        hearer.say(line.format(invitation=invitation))
    elif "yes" in heard.acts and draft["question"]:
        hearer.say(f"Go ahead and name {join_words(draft['question']['values'], 'or') or 'one'}, or say “more”.")
    else:
        hearer.say(f"OK. {invitation}" if heard.acts or heard.item_acts else f"I'm listening. {invitation}")
