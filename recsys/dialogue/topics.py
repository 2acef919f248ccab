"""The free text of a conversation's wishes: when a new one adds to the old, and when it changes the subject."""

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
_RIVALS = [DIALOGUE_WORDS[name] for name in ("colours", "sizes", "wearers", "wires")]
_DETAILS = STOP_WORDS.union(*_RIVALS)
_kinds: WeakKeyDictionary[Catalog, set[str]] = WeakKeyDictionary()


def merge_topics(
    old: Sequence[str], new: ParsedRequest, may_differ: bool, constraints: Sequence[Constraint], engine: Engine
) -> list[str]:
    """A kettle after headphones is a change of subject, unless the user says otherwise: no item has a word of both."""
    query, refused = new["query"], [set(extract_terms(text)) for text in new["avoid"]]
    if query or new["liked"] or new["disliked"]:  # a title was a look-up, and one such ends all before it
        old = [] if _is_title(query, engine) else [own for own in old if not _is_title(own, engine)]
    left = [_less_rivals(own, query) for own in old if set(extract_terms(own)) not in refused]
    left = [topic for topic in left if extract_terms(topic) and topic != query]
    if not query:
        return left
    if may_differ and left and not _is_detail(query) and (fitting := engine.bm25_index.scores(query) > 0).any():
        fitting &= engine.allowed_mask(constraints)
        subjects = [topic for topic in left if _kinds_in(topic, engine)] or left
        left = left if any(_goes_with(topic, query, fitting, engine) for topic in subjects) else []
    return [*left, truncate(query, MAX_TOPIC_LENGTH)][-MAX_TOPICS:]


def can_replace_topics(query: str, old: Sequence[str], engine: Engine) -> bool:
    """Whether it can stand in the place of the old topics. After "headphones", "a kettle" can and "foldable" can't."""
    return not _is_detail(query) and bool(_kinds_in(query, engine) or not _kinds_in(" ".join(old), engine))


def _goes_with(topic: str, query: str, fitting: np.ndarray, engine: Engine) -> bool:
    if _kinds_in(topic, engine) and not _kinds_in(query, engine):
        return True
    gist = " ".join(word for word in split_words(topic) if word not in _DETAILS)
    return bool(engine.bm25_index.scores(gist)[fitting].any())


def _is_title(text: str, engine: Engine) -> bool:
    return text[:1].isupper() and bool(engine.title_index.find_exact(title_key_from_text(text)))


def _is_detail(text: str) -> bool:
    return _DETAILS.issuperset(split_words(text))


def _less_rivals(topic: str, query: str) -> str:
    """ "Blue" takes the red out of "red shirt"."""
    said = set(split_words(query))
    beaten = {word for rivals in _RIVALS if rivals & said for word in rivals}
    return " ".join(word for word in topic.split() if beaten.isdisjoint(split_words(word)))


def _kinds_in(text: str, engine: Engine) -> set[str]:
    """Its words that end the name of a category, as "lamp" does "Floor Lamps". A facet's value is never a topic."""
    catalog = engine.catalog
    if catalog not in _kinds:
        names = [
            name
            for field in catalog.label_columns
            if field not in catalog.facet_columns
            for name in catalog.rows_by_value[field]
        ]
        _kinds[catalog] = {term for name in names for part in name.split("&") for term in extract_terms(part)[-1:]}
    return _kinds[catalog].intersection(extract_terms(text))
