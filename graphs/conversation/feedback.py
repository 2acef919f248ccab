"""What the user says of particular items. Likes and dislikes go to memory."""

from ...core.text import clipped
from ...recsys.dialogue.acts import Heard, Verdict
from .item_questions import contrast, describe, explain
from .state import KEPT_OPINIONS, Opinion
from .templates import MOST_NAMED, names
from .turn_context import Hearer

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


def take_verdicts(heard: Heard, which: str | None, hearer: Hearer) -> tuple[list[str], list[str]]:
    """Returns the items that the next list should be like, and unlike. `which` is a verdict that awaits its item."""
    like: list[str] = []
    unlike: list[str] = []
    for verdict in _distinct(heard.verdicts):
        kind = verdict.kind
        if kind == "picked":
            kind = which or ("similar" if heard.wish or "more" in heard.acts else "details")
        if not (items := _meant(verdict._replace(kind=kind), hearer)):
            continue
        hearer.draft["focus"] = items[-1] if len(items) == 1 else None
        if kind == "compared":
            contrast(items[:MOST_NAMED], hearer)
        elif kind == "chosen":
            hearer.say(f"Good choice. I hope you enjoy {names(items, hearer.engine)}!")
        elif kind in ("why", "details", "unseen"):
            for item in items[:MOST_NAMED] if kind != "unseen" or len(items) == 1 else ():
                explain(item, hearer) if kind == "why" else describe(item, verdict.clause * (kind != "unseen"), hearer)
        else:
            hearer.wants_list = True
            like += items if kind in ("liked", "similar") else []
            unlike += items if kind in ("disliked", "unlike") else []
            if kind in (*_LASTING, "seen", "refused"):
                _record(kind, items, hearer)
    return like, unlike


def note_seen(items: list[str], opinion: Opinion, hearer: Hearer) -> None:
    opinions = {item: own for item, own in hearer.draft["opinions"].items() if item not in items}
    hearer.draft["opinions"] = dict([*opinions.items(), *((item, opinion) for item in items)][-KEPT_OPINIONS:])


def _distinct(verdicts: list[Verdict]) -> list[Verdict]:
    """ "I've seen it and loved it" says one thing, as does "I haven't seen it, what's it about?"."""
    kept = [
        own
        for own in verdicts
        if not any(other.mention == own.mention and other.kind in _OUTWEIGHED.get(own.kind, ()) for other in verdicts)
    ]
    keys = [(own.kind, own.mention, own.clause * (own.kind == "details")) for own in kept]
    return [own for at, own in enumerate(kept) if keys[at] not in keys[:at]]


def _meant(verdict: Verdict, hearer: Hearer) -> list[str]:
    """A bare "that" after a list is taken for its first item, which the reply then names. What would go to memory is
    not guessed."""
    kind, mention, _ = verdict
    shown, focus = list(hearer.draft["listed"]), hearer.draft["focus"]
    if mention.missing and mention.by_title:
        hearer.say(f"I can't find “{clipped(mention.text, 60)}” in the catalogue.")
        if kind == "similar":
            hearer.say("Tell me what it's like, or name another.")
    elif mention.items and not mention.missing:
        return mention.items
    elif not shown and not focus:
        if kind in (*_ASKING, "similar") or mention.missing:
            hearer.say("I haven't suggested anything yet. What are you looking for?")
    elif mention.missing:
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


def _record(kind: str, items: list[str], hearer: Hearer) -> None:
    engine, memory = hearer.engine, hearer.run.memory
    named, felt = names(items, engine), "liked" if kind == "liked" else "didn't like"
    if kind in _LASTING and memory:
        for item in map(engine.item, engine.rows(items)):
            memory.add_feedback(item.id, item.title, kind == "liked", "")
        hearer.say(f"I'll remember that you {felt} {named}.")
    elif kind in _LASTING:
        note_seen(items, "liked" if kind == "liked" else "disliked", hearer)
        hearer.say(f"Noted: you {felt} {named}.")
    else:
        note_seen([item for item in items if item not in hearer.draft["opinions"]], "seen", hearer)
        hearer.say(f"OK, I'll leave out {named}.")
