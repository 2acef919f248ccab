"""The reason shown for each recommended item. Code writes it from the data, so it is true."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...core.text import join_words, truncate
from ..catalog.catalog import Catalog, Item
from ..catalog.filters import Constraint, constraint_fields, constraint_values, flatten_constraint
from ..engine.base import Engine
from ..retrieval.dense import cosine_similarity
from ..text.titles import to_main_title
from ..text.tokens import STOP_WORDS, extract_affirmed_words, extract_terms, fold_text, singularize, split_words, stem

MIN_CLOSE_COSINE = 0.3
"""A text is called close in meaning from this cosine, if it is also among the catalogue's closest."""
CLOSEST_SHARE = 0.01
"""The share of the catalogue that counts as the closest, measured in a sample."""
_MIN_CLOSEST_COUNT = 10
_MAX_DISTINCTIVE_SHARE = 0.6
"""A value that more of the catalogue has than this says nothing about an item."""
_MAX_HISTORY_LENGTH = 100
_MAX_QUOTE_LENGTH = 60


@dataclass(frozen=True)
class ExplanationContext:
    """What a reason may cite of the request and the user."""

    constraints: Sequence[Constraint] = ()
    query: str = ""
    reference_rows: Sequence[int] = ()
    """The items that the request names as examples."""
    is_by_similarity: bool = False
    """Whether the items were found by their likeness to the first of those alone."""
    sort_columns: Sequence[str] = ()
    """The number columns of the request's sort preferences."""
    history: Sequence[int] = ()
    """The user's rows, oldest first."""


def explain_items(engine: Engine, rows: Sequence[int], context: ExplanationContext) -> list[str]:
    """Return a reason for each row.

    A reason gives the item's attributes, and then its ties to the query, to the named items and to
    the history. An item without such ties is explained by its popularity, or else by its rating.
    """
    query = context.query
    close_flags = _flag_close_in_meaning(engine, rows, query)
    history_sentences = _describe_history_links(engine, rows, context.history)
    reasons = []
    items = engine.get_fitting_items(rows, context.constraints)
    for row, item, is_close, history_sentence in zip(rows, items, close_flags, history_sentences, strict=True):
        query_sentence = _describe_mentions(engine, item, query) or _describe_user_mentions(engine, row, query)
        if is_close and not query_sentence:
            query_sentence = f"Close in meaning to “{truncate(query, _MAX_QUOTE_LENGTH)}”."
        similarity_sentence = _describe_similarity(engine, row, item, context.reference_rows)
        if context.is_by_similarity and not similarity_sentence:
            similarity_sentence = f"Close in meaning to {_shorten_title(engine.item(context.reference_rows[0]))}."
        sentences = [query_sentence, similarity_sentence, history_sentence]
        if not any(sentences):
            sentences = [describe_popularity(engine, row)]
        attributes = _describe_attributes(engine, item, context, with_rating=not any(sentences))
        reason = " ".join(filter(None, [attributes, *sentences]))
        reasons.append(reason or "Nothing that you asked for rules it out.")
    return reasons


def _flag_close_in_meaning(engine: Engine, rows: Sequence[int], query: str) -> list[bool]:
    """Return whether each row's embedding is close to the query's, absolutely and relatively."""
    if not query or not rows:
        return [False] * len(rows)
    query_vector = engine.encoder.encode_one(query)
    sample_cosines = cosine_similarity(engine.dense_index.sample, query_vector)
    closest_count = max(_MIN_CLOSEST_COUNT, int(CLOSEST_SHARE * len(sample_cosines)))
    closest_count = min(closest_count, len(sample_cosines))
    threshold = max(MIN_CLOSE_COSINE, np.partition(sample_cosines, -closest_count)[-closest_count])
    return (cosine_similarity(engine.item_vectors(rows), query_vector) >= threshold).tolist()


def _describe_attributes(engine: Engine, item: Item, context: ExplanationContext, with_rating: bool) -> str:
    """Describe an item's distinctive facets, its authors, and the columns that were asked about."""
    catalog = engine.catalog
    grouping_facets = [
        field
        for field in catalog.facet_columns
        if field in catalog.label_columns and len(catalog.rows_by_value[field]) < len(catalog)
    ]
    shown: dict[str, list[str]] = {}
    for field in grouping_facets[:2]:
        if _get_distinctive_values(catalog, item, field):
            shown[field] = item.text_values(field)
    for field in catalog.people_columns:
        if singularize(field) == "author":
            shown[field] = item.text_values(field)[:2]
    for field in context.sort_columns:
        shown[field] = item.text_values(field)
    for constraint in chain.from_iterable(map(flatten_constraint, context.constraints)):
        wanted = {fold_text(str(value)) for value in constraint_values(constraint)}
        for field in constraint_fields(constraint):
            if field in catalog.number_columns or field in catalog.facet_columns:
                shown[field] = item.text_values(field)
            elif field in catalog.rows_by_value and constraint["op"] != "none":
                matching = [value for value in item.text_values(field) if fold_text(value) in wanted]
                shown[field] = shown.get(field, []) + matching
    if with_rating:
        rating_column = engine.vocabulary.numeric_columns.find_primary("rating")
        if rating_column:
            shown[rating_column.name] = item.text_values(rating_column.name)

    phrases = [_format_attribute(engine, item, field, values) for field, values in shown.items() if values]
    sentence = "; ".join(phrases)
    if not sentence:
        return ""
    return f"{sentence[0].upper()}{sentence[1:]}."


def _format_attribute(engine: Engine, item: Item, field: str, values: list[str]) -> str:
    """Write one attribute as a phrase, such as "wireless: no", "Comedy, Drama" or "by Jane Austen"."""
    catalog = engine.catalog
    name = field.replace("_", " ")
    values = list(dict.fromkeys(values))
    if field in catalog.flag_columns:
        name = name.removeprefix("is ")
        yes_values, _ = catalog.flag_columns[field]
        return name if item.attributes[field] in yes_values else f"{name}: no"
    for column in engine.vocabulary.numeric_columns:
        if column.name == field:
            return column.format_value(item.attributes[field])
    is_list_facet = catalog.column_types[field] == "categories" and field in catalog.facet_columns
    # Words speak for themselves, but values such as "S" or "XL" need their column's name.
    if is_list_facet and any(len(value) > 2 for value in values):
        return ", ".join(values)
    if singularize(name) == "author":
        return f"by {join_words(values)}"
    return f"{name} {join_words(values)}"


def _get_distinctive_values(catalog: Catalog, item: Item, field: str) -> list[str]:
    """Return an item's values in a column, except a yes or no and those that most items have."""
    if field in catalog.flag_columns:
        return []
    rows_by_value = catalog.rows_by_value[field]
    max_count = _MAX_DISTINCTIVE_SHARE * len(catalog)
    return [value for value in item.text_values(field) if len(rows_by_value[value]) <= max_count]


def _describe_mentions(engine: Engine, item: Item, query: str) -> str:
    """Name the query's words that an item's text affirms, except those that name a facet's value."""
    query_stems = set()
    for word in split_words(query):
        if word not in STOP_WORDS and singularize(word) not in engine.vocabulary.facet_words:
            query_stems.add(stem(word))
    if not query_stems:
        return ""

    for field in dict.fromkeys([*engine.catalog.prose_columns, "description", "title"]):
        text = item.title if field == "title" else str(item.attributes.get(field, ""))
        word_of_stem = {}
        for word in split_words(text):
            if stem(word) in query_stems and singularize(word) in extract_affirmed_words(text):
                word_of_stem[stem(word)] = word
        if word_of_stem:
            quoted = [f"“{word}”" for word in word_of_stem.values()]
            return f"Its {field} mentions {join_words(quoted[:4])}."
    return ""


def _describe_user_mentions(engine: Engine, row: int, query: str) -> str:
    """Name the query's words that an item's tags or reviews have. No other word of a user's is repeated."""
    words = [word for word in dict.fromkeys(split_words(query)) if word not in STOP_WORDS]
    words = [word for word in words if singularize(word) not in engine.vocabulary.facet_words]
    if not words:
        return ""
    (tag,), _ = engine.tag_index.find_nearest_tags(engine.encoder.encode_one(query), np.array([row]))
    mentions = {
        "tags": [word for word in words if stem(word) in extract_terms(tag)],
        "reviews": engine.review_index.find_mentions(words, row),
    }
    for source, mentioned in mentions.items():
        if mentioned:
            quoted = [f"“{word}”" for word in mentioned[:4]]
            return f"{_name_users(engine).capitalize()}' {source} mention {join_words(quoted)}."
    return ""


def _describe_similarity(engine: Engine, row: int, item: Item, reference_rows: Sequence[int]) -> str:
    """Say what an item shares with the most similar of the items that the request names."""
    if not reference_rows:
        return ""
    catalog = engine.catalog
    anchor = reference_rows[0]
    if len(reference_rows) > 1:
        similarities = engine.similarity(reference_rows, np.array([row]))[0]
        anchor = reference_rows[int(similarities.argmax())]
    anchor_item = engine.item(anchor)

    same_columns = []
    shared_values = []
    for field in dict.fromkeys([*catalog.people_columns, *catalog.facet_columns]):
        distinctive = _get_distinctive_values(catalog, item, field)
        common = [value for value in distinctive if value in anchor_item.text_values(field)]
        if common and field in catalog.facet_columns and catalog.column_types[field] == "category":
            same_columns.append(field.replace("_", " "))
        else:
            shared_values += common

    links = []
    if same_columns:
        links.append(f"has the same {join_words(same_columns[:3])}")
    if shared_values:
        links.append(f"shares {join_words(list(dict.fromkeys(shared_values))[:4])}")
    if anchor < len(catalog) and engine.item_knn.find_closest_in_history([row], [anchor]) != [None]:
        links.append(f"is liked by the same {_name_users(engine)}")
    if not links:
        return ""
    return f"Like {_shorten_title(anchor_item)}: it {', and '.join(links)}."


def _describe_history_links(engine: Engine, rows: Sequence[int], history: Sequence[int]) -> list[str]:
    """For each row, name the item of the history that item-kNN ties it to most, or give ""."""
    recent_rows = [row for row in history[-_MAX_HISTORY_LENGTH:] if row < len(engine.catalog)]
    if not recent_rows:
        return [""] * len(rows)
    sentences = []
    for liked_row in engine.item_knn.find_closest_in_history(rows, recent_rows):
        if liked_row is None:
            sentences.append("")
        else:
            title = _shorten_title(engine.item(liked_row))
            sentences.append(f"You liked {title}, and {_name_users(engine)} who did liked this too.")
    return sentences


def describe_popularity(engine: Engine, row: int) -> str:
    """Return a sentence on how many users liked an item, or "" if too few did."""
    if row >= len(engine.catalog):
        return ""
    interactions = engine.dataset.interactions
    like_count = interactions.like_counts[row]
    if isinstance(like_count, np.floating):  # a sum of events' weights is no number of users
        if like_count > interactions.median_like_count:
            return f"Popular with {_name_users(engine)}."
    elif like_count > 1:
        return f"Liked by {like_count:,} {_name_users(engine)}."
    return ""


def _name_users(engine: Engine) -> str:
    return "synthetic users" if engine.dataset.synthetic else "users"


def _shorten_title(item: Item) -> str:
    return truncate(to_main_title(item.title), _MAX_QUOTE_LENGTH)
