"""What the user says of particular items. Likes and dislikes go to memory."""

from ...core.text import truncate
from ...recsys.dialogue.acts import ItemAct, ParsedMessage
from .item_questions import answer_item_question, compare_items, explain_recommendation
from .state import MAX_OPINIONS, Opinion
from .templates import MAX_NAMED_ITEMS, format_item_names
from .turn_context import TurnContext

_PLURALS = {"them", "those", "these", "both", "they", "compare", "difference"}
_LASTING = ("liked", "disliked")
_ASKING = ("why", "details", "compared")
_OUTWEIGHED = {
    "seen": _LASTING,
    "unseen": (*_ASKING, "chosen"),
    "chosen": _ASKING,
    "picked": (*_LASTING, *_ASKING, "seen", "chosen"),
}
"""Each verdict, and those beside which it says nothing more."""


def apply_item_acts(heard: ParsedMessage, which: str | None, hearer: TurnContext) -> tuple[list[str], list[str]]:
    """Returns the items that the next list should be like, and unlike. `which` is a verdict that awaits its item."""
    like: list[str] = []
    unlike: list[str] = []
    for verdict in _distinct(heard.item_acts):
        kind = verdict.kind
        if kind == "picked":
            kind = which or ("similar" if heard.request_text or "more" in heard.acts else "details")
        if not (items := _meant(verdict._replace(kind=kind), hearer)):
            continue
        hearer.draft["focus"] = items[-1] if len(items) == 1 else None
        if kind == "compared":
            compare_items(items[:MAX_NAMED_ITEMS], hearer)
        elif kind == "chosen":
            hearer.say(f"Good choice. I hope you enjoy {format_item_names(items, hearer.engine)}!")
        elif kind in ("why", "details", "unseen"):
            for item in items[:MAX_NAMED_ITEMS] if kind != "unseen" or len(items) == 1 else ():
                explain_recommendation(item, hearer) if kind == "why" else answer_item_question(
                    item, verdict.clause * (kind != "unseen"), hearer
                )
        else:
            hearer.wants_list = True
            like += items if kind in ("liked", "similar") else []
            unlike += items if kind in ("disliked", "unlike") else []
            if kind in (*_LASTING, "seen", "refused"):
                _record(kind, items, hearer)
    return like, unlike


def record_opinion(items: list[str], opinion: Opinion, hearer: TurnContext) -> None:
    opinions = {item: own for item, own in hearer.draft["opinions"].items() if item not in items}
    hearer.draft["opinions"] = dict([*opinions.items(), *((item, opinion) for item in items)][-MAX_OPINIONS:])


def _distinct(verdicts: list[ItemAct]) -> list[ItemAct]:
    """ "I've seen it and loved it" says one thing, as does "I haven't seen it, what's it about?"."""
    kept = [
        own
        for own in verdicts
        if not any(other.mention == own.mention and other.kind in _OUTWEIGHED.get(own.kind, ()) for other in verdicts)
    ]
    keys = [(own.kind, own.mention, own.clause * (own.kind == "details")) for own in kept]
    return [own for at, own in enumerate(kept) if keys[at] not in keys[:at]]


def _meant(verdict: ItemAct, hearer: TurnContext) -> list[str]:
    """A bare "that" after a list is taken for its first item, which the reply then names. What would go to memory is
    not guessed."""
    kind, mention, _ = verdict
    shown, focus = list(hearer.draft["listed"]), hearer.draft["focus"]
    if mention.is_missing and mention.by_title:
        hearer.say(f"I can't find “{truncate(mention.text, 60)}” in the catalogue.")
        if kind == "similar":
            hearer.say("Tell me what it's like, or name another.")
    elif mention.items and not mention.is_missing:
        return mention.items
    elif not shown and not focus:
        if kind in (*_ASKING, "similar") or mention.is_missing:
            hearer.say("I haven't suggested anything yet. What are you looking for?")
    elif mention.is_missing:
        hearer.say(f"The last list has only {len(shown)}. Which one do you mean?")
        hearer.draft["offer"] = {"which": kind}
    elif _PLURALS & set(mention.text.split()):
        return shown
    elif focus or len(shown) == 1 or kind not in (*_LASTING, "chosen"):
        return [focus or shown[0]]
    elif kind == "chosen":
        hearer.say("I hope you enjoy it!")
    else:
        hearer.say("Which one? Give me its number or its name.")
        hearer.draft["offer"] = {"which": kind}
    return []


def _record(kind: str, items: list[str], hearer: TurnContext) -> None:
    engine, memory = hearer.engine, hearer.run.memory
    named, felt = format_item_names(items, engine), "liked" if kind == "liked" else "didn't like"
    if kind in _LASTING and memory:
        for item in map(engine.item, engine.rows(items)):
            memory.add_feedback(item.id, item.title, kind == "liked", "")
        hearer.say(f"I'll remember that you {felt} {named}.")
    elif kind in _LASTING:
        record_opinion(items, "liked" if kind == "liked" else "disliked", hearer)
        hearer.say(f"Noted: you {felt} {named}.")
    else:
        record_opinion([item for item in items if item not in hearer.draft["opinions"]], "seen", hearer)
        hearer.say(f"OK, I'll leave out {named}.")
