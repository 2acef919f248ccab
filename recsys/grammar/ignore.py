"""A reading less the parts that its user has struck out. Cutting their words from the request would not do: without
"no horror", "no horror or Adam Sandler" asks for him."""

import re
from collections.abc import Collection, Sequence

from ..catalog.filters import Constraint, constraint_fields
from ..text.tokens import STOP_WORDS, split_words
from .parse import ParsedRequest
from .quantities.sort_preferences import SortPreference


def sort_preference_label(leaning: SortPreference) -> str:
    return f"{'high' if leaning['sign'] > 0 else 'low'} {leaning['field'] or 'popularity'}"


def strip_ignored_text(request: str, ignore: Collection[str]) -> str:
    """The request for a model, which would favour what was struck out if it still read of it."""
    for text in filter(str.strip, ignore):
        request = re.sub(rf"(?<!\w){re.escape(text)}(?!\w) ?", "", request)
    return request.strip()


def drop_ignored_parts(reading: ParsedRequest, ignore: Collection[str]) -> ParsedRequest:
    """A part is named by a constraint's source, a named item's id, `name_of` a leaning, or words searched for."""
    if not ignore:
        return reading

    def left(constraints: Sequence[Constraint]) -> list[Constraint]:
        return [own for own in constraints if own["source"] not in ignore]

    lifted = {field for own in reading["constraints"] if own["source"] in ignore for field in constraint_fields(own)}
    sides = [
        [own for own in left(side) if lifted.isdisjoint(constraint_fields(own))] for side in reading["alternatives"]
    ]
    named = {*reading["known"], *map(sort_preference_label, reading["leanings"])}
    refusals = {own["source"] for own in reading["constraints"] if own["op"] == "none"}
    struck = {word for text in ignore if text not in named for word in split_words(text)}
    unsought = {word for text in ignore if text not in named | refusals for word in split_words(text)}
    query = [piece for piece in reading["query"].split() if not set(split_words(piece)) <= unsought]
    return {
        **reading,
        "constraints": left(reading["constraints"]),
        "alternatives": sides if all(sides) else [],
        "preferences": left(reading["preferences"]),
        "moods": left(reading["moods"]),
        "leanings": [own for own in reading["leanings"] if sort_preference_label(own) not in ignore],
        "query": " ".join(query) if set(split_words(" ".join(query))) - STOP_WORDS or not unsought else "",
        "free": [word for word in reading["free"] if word not in unsought],
        "avoid": [text for text in reading["avoid"] if not set(split_words(text)) <= struck],
        "liked": [item for item in reading["liked"] if item not in ignore],
        "disliked": [item for item in reading["disliked"] if item not in ignore],
    }
