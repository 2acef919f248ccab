"""The free-text topics of the dialogue state: when a new query adds to them, and when it replaces them."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from ...core.text import truncate
from ..catalog.catalog import Catalog
from ..catalog.filters import Constraint
from ..engine.base import Engine
from ..grammar.parse import ParsedRequest
from ..text.titles import title_key_from_text
from ..text.tokens import STOP_WORDS, extract_terms, split_words
from .patterns import DIALOGUE_WORDS

MAX_TOPICS = 5
MAX_TOPIC_LENGTH = 500
_EXCLUSIVE_WORD_SETS = [DIALOGUE_WORDS[name] for name in ("colours", "sizes", "wearers", "wires")]
"""A later word of one of these sets replaces an earlier one."""
_DETAIL_WORDS = STOP_WORDS.union(*_EXCLUSIVE_WORD_SETS)
_category_nouns: WeakKeyDictionary[Catalog, set[str]] = WeakKeyDictionary()


def merge_topics(
    old: Sequence[str],
    new: ParsedRequest,
    may_change_subject: bool,
    constraints: Sequence[Constraint],
    engine: Engine,
) -> list[str]:
    """Return the topics after a new request, oldest first.

    A kettle after headphones is a change of subject, since no item has a word of both.

    Args:
        old: The topics so far.
        new: The new request, whose query becomes the last topic.
        may_change_subject: Whether the user left it open if the request adds to the old topics.
        constraints: The constraints after the new request. Only items that meet them count.
        engine: The catalogue.
    """
    query = new["query"]
    if query or new["liked"] or new["disliked"]:
        # A title is a look-up: it replaces all the topics before it, and doesn't outlast the next.
        if _is_title(query, engine):
            old = []
        old = [topic for topic in old if not _is_title(topic, engine)]
    avoided_terms = [set(extract_terms(text)) for text in new["avoid"]]
    topics = [topic for topic in old if set(extract_terms(topic)) not in avoided_terms]
    topics = [_drop_replaced_details(topic, query) for topic in topics]
    topics = [topic for topic in topics if extract_terms(topic) and topic != query]
    if not query:
        return topics
    if may_change_subject and topics and _changes_subject(query, topics, constraints, engine):
        topics = []
    return [*topics, truncate(query, MAX_TOPIC_LENGTH)][-MAX_TOPICS:]


def can_replace_topics(query: str, old: Sequence[str], engine: Engine) -> bool:
    """Return whether the query can stand in for the old topics.

    After "headphones", "a kettle" can and "foldable" can't.
    """
    if _is_detail(query):
        return False
    return _names_category(query, engine) or not _names_category(" ".join(old), engine)


def _changes_subject(query: str, topics: list[str], constraints: Sequence[Constraint], engine: Engine) -> bool:
    """Return whether some items match the query, but it goes with none of the main topics."""
    if _is_detail(query):
        return False
    matches_query = engine.bm25_index.scores(query) > 0
    if not matches_query.any():
        return False
    matches_query &= engine.allowed_mask(constraints)
    main_topics = [topic for topic in topics if _names_category(topic, engine)] or topics
    return not any(_is_compatible(topic, query, matches_query, engine) for topic in main_topics)


def _is_compatible(topic: str, query: str, matches_query: np.ndarray, engine: Engine) -> bool:
    """Return whether the query only qualifies the topic's category, or some item matches both."""
    if _names_category(topic, engine) and not _names_category(query, engine):
        return True
    gist = " ".join(word for word in split_words(topic) if word not in _DETAIL_WORDS)
    return bool(engine.bm25_index.scores(gist)[matches_query].any())


def _is_title(text: str, engine: Engine) -> bool:
    return text[:1].isupper() and bool(engine.title_index.find_exact(title_key_from_text(text)))


def _is_detail(text: str) -> bool:
    """Return whether the text gives only a detail, such as a colour or a size."""
    return _DETAIL_WORDS.issuperset(split_words(text))


def _drop_replaced_details(topic: str, query: str) -> str:
    """Return the topic without the details that the query replaces: "blue" takes "red" out of "red shirt"."""
    query_words = set(split_words(query))
    replaced: set[str] = set()
    for word_set in _EXCLUSIVE_WORD_SETS:
        if word_set & query_words:
            replaced |= word_set
    return " ".join(word for word in topic.split() if replaced.isdisjoint(split_words(word)))


def _names_category(text: str, engine: Engine) -> bool:
    """Return whether a word of the text ends the name of a category, as "lamp" does "Floor Lamps"."""
    catalog = engine.catalog.base
    if catalog not in _category_nouns:
        _category_nouns[catalog] = _collect_category_nouns(catalog)
    return not _category_nouns[catalog].isdisjoint(extract_terms(text))


def _collect_category_nouns(catalog: Catalog) -> set[str]:
    nouns: set[str] = set()
    for field in catalog.label_columns:
        if field in catalog.facet_columns:  # a facet's value is never a topic
            continue
        for name in catalog.rows_by_value[field]:
            for part in name.split("&"):
                nouns.update(extract_terms(part)[-1:])
    return nouns
