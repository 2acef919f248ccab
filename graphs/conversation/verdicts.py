"""What the user says or asks of particular items. Likes and dislikes go to memory."""

import numpy as np

from ...recsys.grammar.acts import Heard
from ...recsys.grammar.reading import read
from ...recsys.grammar.references import Mention
from ...recsys.words import clipped, listed
from .hearer import Hearer
from .state import KEPT_OPINIONS
from .wording import MOST_NAMED, blurb, fact, facts, headline, names, phrases, summary

_PLURALS = {"them", "those", "these"}
_LASTING = ("liked", "disliked")


def take_verdicts(heard: Heard, which: str | None, hearer: Hearer) -> tuple[list[str], list[str]]:
    """Returns the items that the next list should be like, and unlike. `which` is a verdict that awaits its item."""
    like: list[str] = []
    unlike: list[str] = []
    for verdict, mention in heard.verdicts:
        if verdict == "picked":
            verdict = which or ("similar" if heard.wish or "more" in heard.acts else "details")
        if not (items := _meant(verdict, mention, hearer)):
            continue
        hearer.draft["focus"] = items[-1]
        if verdict in ("why", "details"):
            for item in items[:MOST_NAMED]:
                (_explain if verdict == "why" else _describe)(item, hearer)
        elif verdict == "chosen":
            hearer.say(f"Good choice. I hope you enjoy {names(items, hearer.engine)}!")
        else:
            hearer.wants_list = True
            like += items if verdict in ("liked", "similar") else []
            unlike += items if verdict in ("disliked", "unlike") else []
            if verdict in (*_LASTING, "seen", "refused"):
                _record(verdict, items, hearer)
    return like, unlike


def compare(subject: str, hearer: Hearer) -> bool:
    """Answer "which is the cheapest?" or "which are comedies?" of the last list. False if no column can tell."""
    engine = hearer.engine
    rows, reading = np.array(engine.rows(hearer.draft["listed"]), dtype=int), read(subject, engine.vocabulary)
    leaning = next((own for own in reading["leanings"] if own["field"]), None)
    if not len(rows) or not (leaning or reading["constraints"]):
        return False
    rows = rows[engine.allowed(reading["constraints"])[rows]]
    if leaning and (field := leaning["field"]) and not np.isnan(cells := engine.catalog.numbers[field][rows]).all():
        item = engine.item(rows[np.nanargmax(leaning["sign"] * cells)])
        hearer.draft["focus"] = item.id
        hearer.say(f"Of these, {headline(item)}: {fact(item, field, engine)}.")
    else:
        found = names(engine.ids(rows.tolist()), engine) if not leaning else ""
        hearer.say(f"Of these: {found}." if found else "None of these, as far as the catalogue says.")
    return True


def note_seen(items: list[str], opinion: str, hearer: Hearer) -> None:
    opinions = {item: own for item, own in hearer.draft["opinions"].items() if item not in items}
    hearer.draft["opinions"] = dict([*opinions.items(), *((item, opinion) for item in items)][-KEPT_OPINIONS:])  # type: ignore[misc]


def _meant(verdict: str, mention: Mention, hearer: Hearer) -> list[str]:
    """A bare "that" after a list is taken for its first item, which the reply then names. What would go to memory is
    not guessed."""
    shown, focus = list(hearer.draft["listed"]), hearer.draft["focus"]
    if mention.missing and mention.by_title:
        hearer.say(f"I can't find “{clipped(mention.text, 60)}” in the catalogue.")
    elif mention.items and not mention.missing:
        return mention.items
    elif not shown and not focus:
        hearer.say("I haven't suggested anything yet. What are you looking for?")
    elif mention.missing:
        hearer.say(f"The last list has only {len(shown)}. Which one do you mean?")
        hearer.draft["offer"] = {"which": verdict}
    elif _PLURALS & set(mention.text.split()):
        return shown
    elif focus or len(shown) == 1 or verdict not in _LASTING:
        return [focus or shown[0]]
    else:
        hearer.say("Which one? Give me its number or its name.")
        hearer.draft["offer"] = {"which": verdict}
    return []


def _record(verdict: str, items: list[str], hearer: Hearer) -> None:
    engine, memory = hearer.engine, hearer.run.memory
    named = names(items, engine)
    if verdict in _LASTING and memory:
        for item in map(engine.item, engine.rows(items)):
            memory.add_feedback(item.id, item.title, verdict == "liked", "")
        hearer.say(f"I'll remember that you {'liked' if verdict == 'liked' else 'did not like'} {named}.")
    elif verdict in _LASTING:
        note_seen(items, verdict, hearer)
        hearer.say(f"Noted: you {'liked' if verdict == 'liked' else 'did not like'} {named}.")
    else:
        note_seen([item for item in items if item not in hearer.draft["opinions"]], "seen", hearer)
        hearer.say(f"OK, I'll leave out {named}.")


def _explain(item_id: str, hearer: Hearer) -> None:
    engine, wishes = hearer.engine, hearer.draft["wishes"]
    (row,) = engine.rows([item_id])
    title = headline(engine.item(row))
    if (reason := hearer.draft["listed"].get(item_id)) is None:
        unmet = phrases([c for c in wishes["constraints"] if not engine.meets(c)[row]], engine)
        hearer.say(f"{title} isn't on the last list." + f" It doesn't fit {listed(unmet)}." * bool(unmet))
        return
    asked = summary(wishes, engine)
    hearer.say(f"{title}: " + f"you asked for {asked}. " * bool(asked) + reason, blurb(engine.item(row), engine, 400))


def _describe(item_id: str, hearer: Hearer) -> None:
    item = hearer.engine.item(hearer.engine.rows([item_id])[0])
    known = facts(item, hearer.engine)
    hearer.say(headline(item) + f": {known}." * bool(known), blurb(item, hearer.engine, 600))
