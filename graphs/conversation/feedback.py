"""Applying what the user says or asks about particular items. Likes and dislikes go to memory."""

from ...core.text import truncate
from ...recsys.dialogue.acts import ItemAct, ParsedMessage
from ...recsys.dialogue.item_references import Mention
from .item_questions import answer_item_question, compare_items, explain_recommendation
from .state import MAX_OPINIONS, Opinion
from .templates import MAX_NAMED_ITEMS, MAX_PHRASE_LENGTH, format_item_names
from .turn_context import TurnContext

_WHOLE_LIST_WORDS = {"them", "those", "these", "both", "they", "compare", "difference"}
_FEEDBACK_ACTS = ("liked", "disliked")
_QUESTION_ACTS = ("why", "details", "compared")
_SUBSUMED_BY = {
    "seen": _FEEDBACK_ACTS,
    "unseen": (*_QUESTION_ACTS, "chosen"),
    "chosen": _QUESTION_ACTS,
    "picked": (*_FEEDBACK_ACTS, *_QUESTION_ACTS, "seen", "chosen"),
}
"""For a kind of item act, the kinds that make it redundant when they are about the same mention."""


def apply_item_acts(message: ParsedMessage, pending_kind: str | None, turn: TurnContext) -> tuple[list[str], list[str]]:
    """Answer the message's questions about items, and record its opinions of them.

    Args:
        message: The parsed message.
        pending_kind: The kind of item act for which the last reply asked "Which one?", or None.
        turn: The turn, whose draft and reply are updated.

    Returns:
        The ids of the items that the next list should be like, and of those that it should be unlike.
    """
    like: list[str] = []
    unlike: list[str] = []
    for act in _drop_redundant_acts(message.item_acts):
        kind = act.kind
        if kind == "picked":  # a bare reference, such as "the second one"
            asks_for_list = message.request_text or "more" in message.acts
            kind = pending_kind or ("similar" if asks_for_list else "details")
        items = _resolve_mention(kind, act.mention, turn)
        if not items:
            continue
        turn.draft["focus"] = items[0] if len(items) == 1 else None
        if kind == "compared":
            compare_items(items[:MAX_NAMED_ITEMS], turn)
        elif kind == "chosen":
            turn.say(f"Good choice. I hope you enjoy {format_item_names(items, turn.engine)}!")
        elif kind == "why":
            for item in items[:MAX_NAMED_ITEMS]:
                explain_recommendation(item, turn)
        elif kind == "details":
            for item in items[:MAX_NAMED_ITEMS]:
                answer_item_question(item, act.clause, turn)
        elif kind == "unseen":
            if len(items) == 1:
                answer_item_question(items[0], "", turn)
        else:
            turn.wants_list = True
            if kind in ("liked", "similar"):
                like += items
            elif kind in ("disliked", "unlike"):
                unlike += items
            if kind in _FEEDBACK_ACTS:
                _record_feedback(items, kind == "liked", turn)
            elif kind in ("seen", "refused"):
                _record_seen(items, turn)
    return like, unlike


def record_opinion(items: list[str], opinion: Opinion, turn: TurnContext) -> None:
    """Record an opinion of the items in the conversation only, in the place of any earlier one."""
    opinions = [(item, earlier) for item, earlier in turn.draft["opinions"].items() if item not in items]
    opinions += [(item, opinion) for item in items]
    turn.draft["opinions"] = dict(opinions[-MAX_OPINIONS:])


def _drop_redundant_acts(acts: list[ItemAct]) -> list[ItemAct]:
    """Drop repeated and subsumed acts.

    "I've seen it and loved it" says one thing, as does "I haven't seen it, what's it about?".
    """
    kept = []
    kept_keys = []
    for act in acts:
        stronger_kinds = _SUBSUMED_BY.get(act.kind, ())
        if any(other.mention == act.mention and other.kind in stronger_kinds for other in acts):
            continue
        # Two questions about one item's details may ask different things.
        key = act if act.kind == "details" else act._replace(clause="")
        if key not in kept_keys:
            kept.append(act)
            kept_keys.append(key)
    return kept


def _resolve_mention(kind: str, mention: Mention, turn: TurnContext) -> list[str]:
    """Return the ids that a mention means. If it can't be resolved, return none and reply as the act needs.

    A bare "that" after a list is taken for its first item, which the reply then names. What would go to memory is
    not guessed.
    """
    listed = list(turn.draft["listed"])
    focus = turn.draft["focus"]
    if mention.is_missing and mention.by_title:
        turn.say(f"I can't find “{truncate(mention.text, MAX_PHRASE_LENGTH)}” in the catalogue.")
        if kind == "similar":
            turn.say("Tell me what it's like, or name another.")
        return []
    if mention.items and not mention.is_missing:
        return mention.items
    if not listed and not focus:
        if kind in (*_QUESTION_ACTS, "similar") or mention.is_missing:
            turn.say("I haven't suggested anything yet. What are you looking for?")
        return []
    if mention.is_missing:
        turn.say(f"The last list has only {len(listed)}. Which one do you mean?")
        turn.draft["offer"] = {"which": kind}
        return []
    if _WHOLE_LIST_WORDS.intersection(mention.text.split()):
        return listed
    if focus:
        return [focus]
    if len(listed) == 1 or kind not in (*_FEEDBACK_ACTS, "chosen"):
        return [listed[0]]
    if kind == "chosen":
        turn.say("I hope you enjoy it!")
    else:
        turn.say("Which one? Give me its number or its name.")
        turn.draft["offer"] = {"which": kind}
    return []


def _record_feedback(items: list[str], liked: bool, turn: TurnContext) -> None:
    """Save a like or a dislike to the user's memory, or to the conversation if the user is anonymous."""
    engine = turn.engine
    names = format_item_names(items, engine)
    verb = "liked" if liked else "didn't like"
    if memory := turn.run.memory:
        for item in map(engine.item, engine.rows(items)):
            memory.add_feedback(item.id, item.title, liked, "")
        turn.say(f"I'll remember that you {verb} {names}.")
    else:
        record_opinion(items, "liked" if liked else "disliked", turn)
        turn.say(f"Noted: you {verb} {names}.")


def _record_seen(items: list[str], turn: TurnContext) -> None:
    """Leave the items out of later lists. An earlier opinion of them stays."""
    record_opinion([item for item in items if item not in turn.draft["opinions"]], "seen", turn)
    turn.say(f"OK, I'll leave out {format_item_names(items, turn.engine)}.")
