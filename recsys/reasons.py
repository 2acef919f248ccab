"""Why an item is on the list. Code writes each sentence from the data, so each is true."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .catalog import Item
from .engine import Engine
from .filters import Constraint, fields_of, values_of
from .titles import main_title
from .words import STOP_WORDS, affirmed, clipped, fold, listed, singular, stem, terms, words

CLOSE = 0.3
"""The cosine from which a text is called close in meaning."""


@dataclass(frozen=True)
class Grounds:
    """What the request and the user gave to go on. Items are rows."""

    constraints: Sequence[Constraint] = ()
    query: str = ""
    named: Sequence[int] = ()
    history: Sequence[int] = ()


def reason(engine: Engine, row: int, grounds: Grounds) -> str:
    item = engine.item(row)
    sentences = [
        _facts(engine, item, grounds.constraints),
        _match(engine, row, item, grounds.query) if grounds.query else "",
        _likeness(engine, row, item, grounds.named) if grounds.named else "",
        _history(engine, row, grounds.history),
    ]
    if not any(sentences[1:]):
        sentences.append(_popularity(engine, row))
    return " ".join(sentence for sentence in sentences if sentence) or "Nothing that you asked for rules it out."


def _facts(engine: Engine, item: Item, constraints: Sequence[Constraint]) -> str:
    """Its facets, and its own values in the other columns that were asked about."""
    facts = {field: _cell(item, field) for field in engine.catalog.facets[:2]}
    for constraint in constraints:
        wanted = {fold(str(value)) for value in values_of(constraint)}
        for field in fields_of(constraint):
            if field in engine.catalog.numbers or field in engine.catalog.facets:
                facts[field] = _cell(item, field)
            elif field in engine.catalog.values and constraint["op"] != "none":
                facts[field] = facts.get(field, []) + [own for own in _cell(item, field) if fold(own) in wanted]
    parts = [
        ", ".join(cell)
        if engine.catalog.kinds[field] == "categories" and field in engine.catalog.facets
        else f"{field.replace('_', ' ')} {listed(list(dict.fromkeys(cell)))}"
        for field, cell in facts.items()
        if cell
    ]
    sentence = "; ".join(parts)
    return f"{sentence[0].upper()}{sentence[1:]}." if sentence else ""


def _cell(item: Item, field: str) -> list[str]:
    cell = item.attributes.get(field, [])
    return cell if isinstance(cell, list) else [f"{cell:.10g}" if isinstance(cell, float) else str(cell)]


def _match(engine: Engine, row: int, item: Item, query: str) -> str:
    labels = {singular(word) for field in engine.catalog.facets for word in words(" ".join(_cell(item, field)))}
    wanted = set(terms(query))
    for field in dict.fromkeys([*engine.catalog.prose, "description", "title"]):
        text = item.title if field == "title" else str(item.attributes.get(field, ""))
        present = set(affirmed(text)) - labels
        found = {
            stem(w): w for w in words(text) if stem(w) in wanted and singular(w) in present and w not in STOP_WORDS
        }
        if found:
            return f"Its {field} has {listed([f'“{word}”' for word in found.values()][:4])}."
    if engine.vectors([row])[0] @ engine.encoder.vector(query) >= CLOSE:
        return f"Close in meaning to “{clipped(query, 60)}”."
    return ""


def _likeness(engine: Engine, row: int, item: Item, named: Sequence[int]) -> str:
    anchor = named[int(engine.likeness(named, np.array([row]))[0].argmax())] if len(named) > 1 else named[0]
    other = engine.item(anchor)
    fields = [*engine.catalog.people, *engine.catalog.facets]
    shared = list(dict.fromkeys(v for field in fields for v in _cell(item, field) if v in _cell(other, field)))[:4]
    if max(row, anchor) < len(engine.catalog) and engine.item_knn.closest(row, [anchor]) is not None:
        shared.append("synthetic fans" if engine.dataset.synthetic else "fans")
    return f"Shares {listed(shared)} with {_short(other)}." if shared else ""


def _history(engine: Engine, row: int, history: Sequence[int]) -> str:
    known = [past for past in history if past < len(engine.catalog)]
    closest = engine.item_knn.closest(row, known[-200:]) if known else None
    if closest is None:
        return ""
    return f"You liked {_short(engine.item(closest))}, and {_users(engine)} who did liked this too."


def _popularity(engine: Engine, row: int) -> str:
    fans = engine.dataset.interactions.fans[row] if row < len(engine.catalog) else 0
    return f"Liked by {fans:,} {_users(engine)}." if fans > 1 else ""


def _users(engine: Engine) -> str:
    return "synthetic users" if engine.dataset.synthetic else "users"


def _short(item: Item) -> str:
    return clipped(main_title(item.title), 60)
