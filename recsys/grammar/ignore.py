"""Removing the parts of a parsed request that its user has struck out.

Cutting their words from the request and parsing it again would not do: without "no horror", "no
horror or Adam Sandler" asks for him.
"""

import re
from collections.abc import Collection, Iterable, Sequence

from ..catalog.filters import Constraint, is_refusal
from ..text.tokens import STOP_WORDS, split_words
from .parse import ParsedRequest
from .quantities.sort_preferences import SortPreference


def sort_preference_label(preference: SortPreference) -> str:
    """Return the name by which a sort preference is ignored: "low price", "high popularity"."""
    direction = "high" if preference["sign"] > 0 else "low"
    return f"{direction} {preference['field'] or 'popularity'}"


def strip_ignored_text(request: str, ignore: Collection[str]) -> str:
    """Return the request without the ignored texts, for a model, which would still favour them."""
    for text in filter(str.strip, ignore):
        request = re.sub(rf"(?<!\w){re.escape(text)}(?!\w) ?", "", request)
    return request.strip()


def drop_ignored_parts(parsed: ParsedRequest, ignore: Collection[str]) -> ParsedRequest:
    """Return the parsed request without the parts that `ignore` names.

    A part is named by a constraint's source, a named item's id, a sort preference's label, or words
    that are searched for or avoided.
    """
    if not ignore:
        return parsed
    labels = {*parsed["known"], *map(sort_preference_label, parsed["leanings"])}
    ignored_texts = set(ignore) - labels
    ignored_words = _collect_words(ignored_texts)
    # The words of an ignored "no horror" were never searched for, so the query keeps its own.
    refusals = {constraint["source"] for constraint in parsed["constraints"] if is_refusal(constraint)}
    unsearched_words = _collect_words(ignored_texts - refusals)
    return {
        **parsed,
        "constraints": _drop_constraints(parsed["constraints"], ignore),
        "preferences": _drop_constraints(parsed["preferences"], ignore),
        "moods": _drop_constraints(parsed["moods"], ignore),
        "leanings": [sort for sort in parsed["leanings"] if sort_preference_label(sort) not in ignore],
        "query": _drop_from_query(parsed["query"], unsearched_words),
        "free": [word for word in parsed["free"] if word not in unsearched_words],
        "avoid": [text for text in parsed["avoid"] if not set(split_words(text)) <= ignored_words],
        "liked": [item_id for item_id in parsed["liked"] if item_id not in ignore],
        "disliked": [item_id for item_id in parsed["disliked"] if item_id not in ignore],
    }


def _collect_words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in split_words(text)}


def _drop_constraints(constraints: Sequence[Constraint], ignore: Collection[str]) -> list[Constraint]:
    return [constraint for constraint in constraints if constraint["source"] not in ignore]


def _drop_from_query(query: str, words: set[str]) -> str:
    """Return the query without the words, or "" if that leaves only stop words."""
    query = " ".join(piece for piece in query.split() if not set(split_words(piece)) <= words)
    if words and set(split_words(query)) <= STOP_WORDS:
        return ""
    return query
