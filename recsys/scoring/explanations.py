"""Why an item is on the list. Code writes each sentence from the data, so each is true."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.text import join_words, truncate
from ..catalog.catalog import Item
from ..catalog.filters import Constraint, constraint_fields, constraint_values
from ..engine.base import Engine
from ..retrieval.dense import cosine_similarity
from ..text.titles import to_main_title
from ..text.tokens import STOP_WORDS, extract_affirmed_words, fold_text, singularize, split_words, stem

MIN_CLOSE_COSINE = 0.3
"""A text is called close in meaning from this cosine, if it is also among the catalogue's closest."""
CLOSEST_SHARE = 0.01


@dataclass(frozen=True)
class ExplanationContext:
    """What the request and the user gave to go on. Items are rows."""

    constraints: Sequence[Constraint] = ()
    query: str = ""
    reference_rows: Sequence[int] = ()
    sort_columns: Sequence[str] = ()
    """The number columns that were leaned on."""
    history: Sequence[int] = ()


def explain_items(engine: Engine, rows: Sequence[int], grounds: ExplanationContext) -> list[str]:
    close, query = [False] * len(rows), grounds.query
    if query and rows:
        vector = engine.encoder.encode_one(query)
        everything = cosine_similarity(engine.dense_index.vectors[:: len(engine.catalog) // 2000 + 1], vector)
        rank = min(max(10, int(CLOSEST_SHARE * len(everything))), len(everything))
        close = (
            cosine_similarity(engine.item_vectors(rows), vector)
            >= max(MIN_CLOSE_COSINE, np.partition(everything, -rank)[-rank])
        ).tolist()
    written = []
    for row, is_close, liked in zip(rows, close, _because(engine, rows, grounds.history), strict=True):
        item = engine.item(row)
        sentences = [
            _mentions(engine, item, query) or (f"Close in meaning to “{truncate(query, 60)}”." if is_close else ""),
            _likeness(engine, row, item, grounds.reference_rows) if grounds.reference_rows else "",
            liked,
        ]
        sentences = sentences if any(sentences) else [describe_popularity(engine, row)]
        sentences.insert(0, _facts(engine, item, grounds, with_rating=not any(sentences)))
        written.append(" ".join(filter(None, sentences)) or "Nothing that you asked for rules it out.")
    return written


def _facts(engine: Engine, item: Item, grounds: ExplanationContext, with_rating: bool) -> str:
    """Its telling facets, its author, and its own values in the columns that were asked about."""
    catalog = engine.catalog
    shared = [
        field
        for field in catalog.facet_columns
        if field in catalog.label_columns and len(catalog.rows_by_value[field]) < len(catalog)
    ]
    facts = {field: item.text_values(field) for field in shared[:2] if _telling(engine, item, field)}
    facts |= {field: item.text_values(field)[:2] for field in catalog.people_columns if singularize(field) == "author"}
    facts |= {field: item.text_values(field) for field in grounds.sort_columns}
    for constraint in grounds.constraints:
        wanted = {fold_text(str(value)) for value in constraint_values(constraint)}
        for field in constraint_fields(constraint):
            if field in catalog.number_columns or field in catalog.facet_columns:
                facts[field] = item.text_values(field)
            elif field in catalog.rows_by_value and constraint["op"] != "none":
                facts[field] = facts.get(field, []) + [
                    own for own in item.text_values(field) if fold_text(own) in wanted
                ]
    if with_rating and (rating := engine.vocabulary.numeric_columns.find_primary("rating")):
        facts[rating.name] = item.text_values(rating.name)
    sentence = "; ".join(_fact(engine, item, field, cell) for field, cell in facts.items() if cell)
    return f"{sentence[0].upper()}{sentence[1:]}." if sentence else ""


def _fact(engine: Engine, item: Item, field: str, cell: list[str]) -> str:
    catalog, name, cell = engine.catalog, field.replace("_", " "), list(dict.fromkeys(cell))
    if field in catalog.flag_columns:
        name = name.removeprefix("is ")
        return name if item.attributes[field] in catalog.flag_columns[field][0] else f"{name}: no"
    if measure := next((measure for measure in engine.vocabulary.numeric_columns if measure.name == field), None):
        return measure.format_value(item.attributes[field])
    if (
        catalog.column_types[field] == "categories"
        and field in catalog.facet_columns
        and any(len(value) > 2 for value in cell)
    ):
        return ", ".join(cell)
    return f"by {join_words(cell)}" if singularize(name) == "author" else f"{name} {join_words(cell)}"


def _telling(engine: Engine, item: Item, field: str) -> list[str]:
    """Its values that say something by themselves: not a yes or no, nor what most items have."""
    rows, most = (
        engine.catalog.rows_by_value[field],
        0 if field in engine.catalog.flag_columns else 0.6 * len(engine.catalog),
    )
    return [own for own in item.text_values(field) if len(rows[own]) <= most]


def _mentions(engine: Engine, item: Item, query: str) -> str:
    """The query's words in its text, leaving out those that only name a facet's value."""
    wanted = {
        stem(w)
        for w in split_words(query)
        if w not in STOP_WORDS and singularize(w) not in engine.vocabulary.facet_words
    }
    for field in dict.fromkeys([*engine.catalog.prose_columns, "description", "title"]) if wanted else ():
        text = item.title if field == "title" else str(item.attributes.get(field, ""))
        found = {
            stem(word): word
            for word in split_words(text)
            if stem(word) in wanted and singularize(word) in extract_affirmed_words(text)
        }
        if found:
            return f"Its {field} mentions {join_words([f'“{word}”' for word in found.values()][:4])}."
    return ""


def _likeness(engine: Engine, row: int, item: Item, named: Sequence[int]) -> str:
    anchor = named[int(engine.similarity(named, np.array([row]))[0].argmax())] if len(named) > 1 else named[0]
    other = engine.item(anchor)
    catalog = engine.catalog
    common = {
        field: [value for value in _telling(engine, item, field) if value in other.text_values(field)]
        for field in (*catalog.people_columns, *catalog.facet_columns)
    }
    same = [field for field in catalog.facet_columns if common[field] and catalog.column_types[field] == "category"]
    shared = list(dict.fromkeys(value for field in common if field not in same for value in common[field]))[:4]
    links = [f"has the same {join_words([field.replace('_', ' ') for field in same[:3]])}"] if same else []
    links += [f"shares {join_words(shared)}"] if shared else []
    if anchor < len(engine.catalog) and engine.item_knn.find_closest_in_history([row], [anchor]) != [None]:
        links.append(f"is liked by the same {_users(engine)}")
    return f"Like {_short(other)}: it {', and '.join(links)}." if links else ""


def _because(engine: Engine, rows: Sequence[int], history: Sequence[int]) -> list[str]:
    known = [past for past in history[-100:] if past < len(engine.catalog)]
    closest = engine.item_knn.find_closest_in_history(rows, known) if known else [None] * len(rows)
    sentence = "You liked {}, and {} who did liked this too."
    return ["" if past is None else sentence.format(_short(engine.item(past)), _users(engine)) for past in closest]


def describe_popularity(engine: Engine, row: int) -> str:
    fans = engine.dataset.interactions.like_counts[row] if row < len(engine.catalog) else 0
    if isinstance(fans, np.floating):  # a sum of events' weights counts nobody
        return f"Popular with {_users(engine)}." if fans > engine.dataset.interactions.median_like_count else ""
    return f"Liked by {fans:,} {_users(engine)}." if fans > 1 else ""


def _users(engine: Engine) -> str:
    return "synthetic users" if engine.dataset.synthetic else "users"


def _short(item: Item) -> str:
    return truncate(to_main_title(item.title), 60)
