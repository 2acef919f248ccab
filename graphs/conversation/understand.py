"""Reading a message against the conversation so far, and turning the whole into a request."""

from copy import deepcopy
from typing import Any

from langgraph.config import get_stream_writer

from ...core.text import listed
from ...recsys.catalog.filters import Constraint, fields_of
from ...recsys.dialogue.acts import Heard, hear
from ...recsys.dialogue.column_references import columns_named
from ...recsys.dialogue.preferences import no_wishes
from ...recsys.dialogue.questions import Question, answered
from ...recsys.grammar.parse import read
from ...recsys.grammar.quantities.sort_preferences import FIRM
from ..runtime.run import Run, Update, step
from ..state import Ask
from .feedback import note_seen, take_verdicts
from .item_questions import describe, single_out, tell_memory
from .state import TurnState, new_conversation
from .templates import measure_of, names, summary
from .turn_context import Hearer
from .update_preferences import ask_for_others, keep_rule, lift, read_wish, take_wish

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
def listen(state: TurnState, run: Run) -> Update:
    hearer = Hearer(deepcopy(state["draft"]), run)
    message, before = state["message"], state["draft"]["wishes"]
    heard = hear(message, [] if _is_amount(message, hearer) else list(hearer.draft["listed"]), run.engine.vocabulary)
    _follow(heard, hearer)
    draft, wishes = hearer.draft, hearer.draft["wishes"]
    if wishes != before:
        draft["before"] = None if "undo" in heard.acts else before
    as_before = list(draft["listed"]) if "again" in heard.acts and not hearer.wants_list else []
    if not (hearer.wants_list or hearer.said or as_before):
        _make_small_talk(heard, hearer)
    for line in hearer.said:
        get_stream_writer()({"text": line})
    ask: Ask = {
        **state["ask"],
        "request": summary(wishes, run.engine),
        "liked": [item for item, opinion in draft["opinions"].items() if opinion == "liked"],
        "disliked": [item for item, opinion in draft["opinions"].items() if opinion == "disliked"],
        "seen": [item for item, opinion in draft["opinions"].items() if opinion == "seen"],
        "filters": wishes["constraints"],
        "exclude": [] if hearer.repeats or as_before else draft["shown"],
        "k": len(as_before) or heard.count or draft["k"],
    }
    return {
        "ask": ask,
        "draft": draft,
        "said": hearer.said,
        "wants_list": hearer.wants_list,
        "is_new_wish": hearer.is_new_wish,
        "slate": as_before,
        "reasons": draft["listed"] if as_before else {},
    }


def _follow(heard: Heard, hearer: Hearer) -> None:
    if "restart" in heard.acts:
        _start_over(heard, hearer)
    draft = hearer.draft
    question, offer = draft["question"], draft["offer"] or {}
    if not (heard.acts - _IDLE or heard.verdicts or heard.subjects or heard.wish):
        return  # what was asked stays open
    draft["offer"] = None
    if "undo" in heard.acts:
        hearer.wants_list = draft["before"] is not None
        draft["wishes"] = draft["before"] or draft["wishes"]
        hearer.say("OK, back to where we were." if hearer.wants_list else "There's nothing to undo.")
    if not heard.wish:
        _take_up(offer, heard, hearer)
    answers = _answer_to(question, heard, hearer)
    like, unlike = take_verdicts(heard, offer.get("which"), hearer)
    for kind, subject, clause in heard.subjects:
        _take_subject(kind, subject, clause, heard, hearer)
    reading = read_wish(heard.wish, like, question, hearer)
    reading["liked"], reading["disliked"] = like + reading["liked"], unlike + reading["disliked"]
    reading["constraints"] += answers + hearer.refusals
    note_seen([i for i in reading["known"] if i not in draft["shown"] and i not in draft["opinions"]], "seen", hearer)
    if is_wish := any(reading[part] for part in _WISHED):  # type: ignore[literal-required]
        take_wish(reading, heard, hearer)
        hearer.is_new_wish = True
        hearer.repeats |= "again" in heard.acts or any(own["weight"] > FIRM for own in reading["leanings"])
    _answer_questions(heard, hearer)
    is_bare_request = bool(heard.wish) and not (
        hearer.said or heard.acts & {"thanks", "chat", "help"}
    )  # "a film, please"
    is_passed_on = heard.acts & {"indifferent", "no"} and not (offer or hearer.said or "thanks" in heard.acts)
    hearer.wants_list |= bool(is_wish or heard.acts & {"more", "rejection"} or is_passed_on or is_bare_request)
    if "bye" in heard.acts and not (heard.wish and is_wish) and "more" not in heard.acts:
        hearer.wants_list = False
        hearer.say(_SMALL_TALK["bye"])
    if question and hearer.wants_list:
        _close(question, heard, hearer)


def _answer_to(question: Question | None, heard: Heard, hearer: Hearer) -> list[Constraint]:
    """What a yes or a no requires. That of "no, I haven't seen it" is no answer, and "not that" is one."""
    yes_or_no = heard.acts & {"yes", "no"}
    if not question or len(question["values"]) != 1 or len(yes_or_no) != 1:
        return []
    heard.verdicts = [own for own in heard.verdicts if own.kind != "refused" or own.mention.items]
    if heard.verdicts or ("no" in yes_or_no and question["field"] in hearer.engine.catalog.flags):
        return []  # what isn't a must is not forbidden
    return answered(question, "yes" in yes_or_no, hearer.engine.catalog)


def _answer_questions(heard: Heard, hearer: Hearer) -> None:
    draft = hearer.draft
    if "recap" in heard.acts:
        asked = summary(draft["wishes"], hearer.engine)
        hearer.say(f"So far: {asked}." if asked else "You haven't asked for anything yet.")
    if "recall" in heard.acts:
        tell_memory(hearer)
    if "pick" in heard.acts and draft["listed"] and not heard.wish:
        draft["focus"] = best = next(iter(draft["listed"]))
        hearer.say(f"I'd go for {names([best], hearer.engine)}, which fits best.")
        describe(best, "", hearer)
    elif "pick" in heard.acts:
        heard.acts.add("more")


def _start_over(heard: Heard, hearer: Hearer) -> None:
    """What the user has seen or judged is no wish, and stays."""
    old = hearer.draft
    hearer.draft = new_conversation(old["user"], old["data"])
    hearer.draft.update({"k": old["k"], "turn": old["turn"], "opinions": old["opinions"], "lines": old["lines"][-1:]})
    hearer.say("OK, starting over." + " What are you looking for?" * (not heard.wish and not heard.verdicts))


def _take_up(offer: dict[str, Any], heard: Heard, hearer: Hearer) -> None:
    wishes = hearer.draft["wishes"]
    if "again" in offer and heard.acts & {"yes", "again"}:
        hearer.wants_list = hearer.repeats = True
    elif "drop" in offer and heard.acts & {"yes", "indifferent"}:
        wishes["constraints"] = [c for c in wishes["constraints"] if c["source"] not in offer["drop"]]
        hearer.wants_list = True
    elif "remember" in heard.acts and "remember" in offer:
        keep_rule(offer["remember"], hearer)
    elif "remember" in heard.acts:
        hearer.say("Tell me what to remember, as in “remember that I like …” or “never show me …”.")
    elif (
        offer.keys() & {"again", "drop"}
        and {"no"} == heard.acts - {"thanks"}
        and not (heard.verdicts or heard.subjects)
    ):
        hearer.say("OK. Tell me what to change, or say “undo” or “start over”.")


def _take_subject(kind: str, subject: str, clause: str, heard: Heard, hearer: Hearer) -> None:
    """Where there is nothing to lift, "comedy is fine" asks for one, unless it would narrow other wishes unasked."""
    draft, vocabulary = hearer.draft, hearer.engine.vocabulary
    asked_about = draft["question"] and draft["question"]["field"]
    if kind == "which":
        heard.wish += "" if single_out(subject, hearer) else f" {subject}"
    elif kind == "other":
        heard.wish += "" if ask_for_others(subject, hearer) else f" {clause}"
    elif clause.rstrip().lower().startswith("any ") and not columns_named(subject, vocabulary) and subject[-1] == "s":
        heard.wish += f" any {subject}"  # "any westerns?"
    elif lift(kind, subject, hearer):
        hearer.wants_list = True
    elif asked_about in columns_named(subject, vocabulary):
        heard.acts.add("indifferent")
    elif columns_named(subject, vocabulary):
        hearer.say("OK. Nothing you've said limits that.")
        hearer.wants_list = True
    elif clause.lower().startswith("any ") or (kind == "allowed" and _is_awaited(subject, hearer)):
        heard.wish += f" {subject}"
    elif clause.lower().startswith(("forget ", "drop ", "remove ")) and read(subject, vocabulary)["constraints"]:
        heard.wish += f" no {subject}"
    else:
        hearer.say("OK. Nothing you've said rules that out." if kind == "allowed" else "OK, I won't insist on that.")
        hearer.wants_list = True


def _is_awaited(subject: str, hearer: Hearer) -> bool:
    question, wanted = hearer.draft["question"], read(subject, hearer.engine.vocabulary)["constraints"]
    fields = [field for constraint in wanted for field in fields_of(constraint)]
    return hearer.draft["wishes"] == no_wishes() or bool(question and question["field"] in fields)


def _close(question: Question, heard: Heard, hearer: Hearer) -> None:
    draft = hearer.draft
    settled = any(question["field"] in fields_of(constraint) for constraint in draft["wishes"]["constraints"])
    draft["unanswered"] = 0 if settled else draft["unanswered"] + 1
    if "indifferent" in heard.acts and question["values"]:  # nor do they care for the column's other values
        draft["asked"].append({"field": question["field"], "values": []})


def _is_amount(message: str, hearer: Hearer) -> bool:
    """After "What's your budget?", "5" is no place in the list if something costs that little."""
    question = hearer.draft["question"]
    measure = measure_of(question["field"], hearer.engine) if question else None
    return bool(measure and message.isdecimal() and len(message) < 9 and measure.holds(int(message)))


def _make_small_talk(heard: Heard, hearer: Hearer) -> None:
    draft = hearer.draft
    invitation = "Say “more”, or tell me what to change." if draft["listed"] else "What are you looking for?"
    if line := next((line for act, line in _SMALL_TALK.items() if act in heard.acts), None):
        hearer.say(line.format(invitation=invitation))
    elif "yes" in heard.acts and draft["question"]:
        hearer.say(f"Go ahead and name {listed(draft['question']['values'], 'or') or 'one'}, or say “more”.")
    else:
        hearer.say(f"OK. {invitation}" if heard.acts or heard.verdicts else f"I'm listening. {invitation}")
