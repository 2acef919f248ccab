"""Mending slips of the keys in a request. The grammar would take "lookng" for a topic, and search for it."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from ..text.tokens import singularize
from ..text.word_frequency import is_common_word, is_known_word, word_rarity
from .base import Engine

_WORD = re.compile(r"(?<![\w'\u2019])[A-Za-z][a-z]{2,19}(?![\w'\u2019])")


def correct_spelling(request: str, engine: Engine) -> tuple[str, dict[str, str]]:
    """The request with its slips mended, and what each was read as. A slip is no English word, is nowhere in the
    catalogue, and is one key away from a common word. Slips for a facet's value are left to the grammar."""
    mended: dict[str, str] = {}

    def mend(match: re.Match[str]) -> str:
        word = match[0].lower()
        if is_known_word(word) or _in_catalogue(word, engine):
            return match[0]
        near = set(_neighbours(word))
        common = sorted(filter(is_common_word, near))
        if not common or any(singularize(own) in engine.vocabulary.facet_words for own in near):
            return match[0]
        meant = min(common, key=word_rarity)
        mended[match[0]] = meant.capitalize() if match[0].istitle() else meant
        return mended[match[0]]

    return _WORD.sub(mend, request), mended


def _in_catalogue(word: str, engine: Engine) -> bool:
    catalog = engine.catalog
    return (
        any(word in name.lower() for name in catalog.column_types)
        or word in catalog.person_name_words
        or engine.bm25_index.has_any_term(word)
    )


def _neighbours(word: str) -> Iterator[str]:
    """With a letter put back, two swapped, or a doubled one dropped. Another letter in one's place, or a new first
    one, would too often turn a name into a word."""
    for at in range(1, len(word)):
        start, rest = word[:at], word[at:]
        yield from (start + letter + rest for letter in ascii_lowercase)
        yield start + rest[1:2] + rest[0] + rest[2:]
        if rest[0] == start[-1]:
            yield start + rest[1:]
