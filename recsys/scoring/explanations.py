"""Why an item is on the list. Code writes each sentence from the data, so each is true."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.text import clipped, listed
from ..catalog.catalog import Item
from ..catalog.filters import Constraint, fields_of, values_of
from ..engine.base import Engine
from ..retrieval.dense import cosines
from ..text.titles import main_title
from ..text.tokens import STOP_WORDS, affirmed, fold, singular, stem, words

CLOSE = 0.3
"""A text is called close in meaning from this cosine, if it is also among the catalogue's closest."""
CLOSEST = 0.01


@dataclass(frozen=True)
class Grounds:
    """What the request and the user gave to go on. Items are rows."""

    constraints: Sequence[Constraint] = ()
    query: str = ""
    named: Sequence[int] = ()
    leanings: Sequence[str] = ()
    """The number columns that were leaned on."""
    history: Sequence[int] = ()


def reasons(engine: Engine, rows: Sequence[int], grounds: Grounds) -> list[str]:
    close, query = [False] * len(rows), grounds.query
    if query and rows:
        vector = engine.encoder.vector(query)
        everything = cosines(engine.dense.vectors[:: len(engine.catalog) // 2000 + 1], vector)
        rank = min(max(10, int(CLOSEST * len(everything))), len(everything))
        close = (cosines(engine.vectors(rows), vector) >= max(CLOSE, np.partition(everything, -rank)[-rank])).tolist()
    written = []
    for row, is_close, liked in zip(rows, close, _because(engine, rows, grounds.history), strict=True):
        item = engine.item(row)
        sentences = [
            _mentions(engine, item, query) or (f"Close in meaning to “{clipped(query, 60)}”." if is_close else ""),
            _likeness(engine, row, item, grounds.named) if grounds.named else "",
            liked,
        ]
        sentences = sentences if any(sentences) else [fans_of(engine, row)]
        sentences.insert(0, _facts(engine, item, grounds, with_rating=not any(sentences)))
        written.append(" ".join(filter(None, sentences)) or "Nothing that you asked for rules it out.")
    return written


def _facts(engine: Engine, item: Item, grounds: Grounds, with_rating: bool) -> str:
    """Its telling facets, its author, and its own values in the columns that were asked about."""
    catalog = engine.catalog
    shared = [
        field for field in catalog.facets if field in catalog.labels and len(catalog.values[field]) < len(catalog)
    ]
    facts = {field: item.cell(field) for field in shared[:2] if _telling(engine, item, field)}
    facts |= {field: item.cell(field)[:2] for field in catalog.people if singular(field) == "author"}
    facts |= {field: item.cell(field) for field in grounds.leanings}
    for constraint in grounds.constraints:
        wanted = {fold(str(value)) for value in values_of(constraint)}
        for field in fields_of(constraint):
            if field in catalog.numbers or field in catalog.facets:
                facts[field] = item.cell(field)
            elif field in catalog.values and constraint["op"] != "none":
                facts[field] = facts.get(field, []) + [own for own in item.cell(field) if fold(own) in wanted]
    if with_rating and (rating := engine.vocabulary.measures.main("rating")):
        facts[rating.name] = item.cell(rating.name)
    sentence = "; ".join(_fact(engine, item, field, cell) for field, cell in facts.items() if cell)
    return f"{sentence[0].upper()}{sentence[1:]}." if sentence else ""


def _fact(engine: Engine, item: Item, field: str, cell: list[str]) -> str:
    catalog, name, cell = engine.catalog, field.replace("_", " "), list(dict.fromkeys(cell))
    if field in catalog.flags:
        name = name.removeprefix("is ")
        return name if item.attributes[field] in catalog.flags[field][0] else f"{name}: no"
    if measure := next((measure for measure in engine.vocabulary.measures if measure.name == field), None):
        return measure.told(item.attributes[field])
    if catalog.kinds[field] == "categories" and field in catalog.facets and any(len(value) > 2 for value in cell):
        return ", ".join(cell)
    return f"by {listed(cell)}" if singular(name) == "author" else f"{name} {listed(cell)}"


def _telling(engine: Engine, item: Item, field: str) -> list[str]:
    """Its values that say something by themselves: not a yes or no, nor what most items have."""
    rows, most = engine.catalog.values[field], 0 if field in engine.catalog.flags else 0.6 * len(engine.catalog)
    return [own for own in item.cell(field) if len(rows[own]) <= most]


def _mentions(engine: Engine, item: Item, query: str) -> str:
    """The query's words in its text, leaving out those that only name a facet's value."""
    wanted = {stem(w) for w in words(query) if w not in STOP_WORDS and singular(w) not in engine.vocabulary.facet_words}
    for field in dict.fromkeys([*engine.catalog.prose, "description", "title"]) if wanted else ():
        text = item.title if field == "title" else str(item.attributes.get(field, ""))
        found = {stem(word): word for word in words(text) if stem(word) in wanted and singular(word) in affirmed(text)}
        if found:
            return f"Its {field} mentions {listed([f'“{word}”' for word in found.values()][:4])}."
    return ""


def _likeness(engine: Engine, row: int, item: Item, named: Sequence[int]) -> str:
    anchor = named[int(engine.likeness(named, np.array([row]))[0].argmax())] if len(named) > 1 else named[0]
    other = engine.item(anchor)
    catalog = engine.catalog
    common = {
        field: [value for value in _telling(engine, item, field) if value in other.cell(field)]
        for field in (*catalog.people, *catalog.facets)
    }
    same = [field for field in catalog.facets if common[field] and catalog.kinds[field] == "category"]
    shared = list(dict.fromkeys(value for field in common if field not in same for value in common[field]))[:4]
    links = [f"has the same {listed([field.replace('_', ' ') for field in same[:3]])}"] if same else []
    links += [f"shares {listed(shared)}"] if shared else []
    if anchor < len(engine.catalog) and engine.item_knn.closest([row], [anchor]) != [None]:
        links.append(f"is liked by the same {_users(engine)}")
    return f"Like {_short(other)}: it {', and '.join(links)}." if links else ""


def _because(engine: Engine, rows: Sequence[int], history: Sequence[int]) -> list[str]:
    known = [past for past in history[-100:] if past < len(engine.catalog)]
    closest = engine.item_knn.closest(rows, known) if known else [None] * len(rows)
    sentence = "You liked {}, and {} who did liked this too."
    return ["" if past is None else sentence.format(_short(engine.item(past)), _users(engine)) for past in closest]


def fans_of(engine: Engine, row: int) -> str:
    fans = engine.dataset.interactions.fans[row] if row < len(engine.catalog) else 0
    if isinstance(fans, np.floating):  # a sum of events' weights counts nobody
        return f"Popular with {_users(engine)}." if fans > engine.dataset.interactions.usual_fans else ""
    return f"Liked by {fans:,} {_users(engine)}." if fans > 1 else ""


def _users(engine: Engine) -> str:
    return "synthetic users" if engine.dataset.synthetic else "users"


def _short(item: Item) -> str:
    return clipped(main_title(item.title), 60)
