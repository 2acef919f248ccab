"""Correcting typos in a request. The parser would take "lookng" for a topic, and search for it."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from ..text.tokens import singularize
from ..text.word_frequency import is_common_word, is_known_word, word_rarity
from .base import Engine

_WORD = re.compile(r"(?<![\w'\u2019])[A-Za-z][a-z]{2,19}(?![\w'\u2019])")


def correct_spelling(request: str, engine: Engine) -> tuple[str, dict[str, str]]:
    """Return the request with its typos corrected, and the correction of each typo.

    A typo is no English word, is nowhere in the catalogue, and is one edit away from a common word.
    Typos of a facet's value are left to the parser.
    """
    corrections: dict[str, str] = {}

    def correct(match: re.Match[str]) -> str:
        typed = match[0]
        word = typed.lower()
        if is_known_word(word) or _is_in_catalog(word, engine):
            return typed
        edits = set(_generate_edits(word))
        common_words = sorted(filter(is_common_word, edits))
        if not common_words:
            return typed
        if any(singularize(edit) in engine.vocabulary.facet_words for edit in edits):
            return typed
        correction = min(common_words, key=word_rarity)
        if typed.istitle():
            correction = correction.capitalize()
        corrections[typed] = correction
        return correction

    return _WORD.sub(correct, request), corrections


def _is_in_catalog(word: str, engine: Engine) -> bool:
    catalog = engine.catalog
    return (
        any(word in name.lower() for name in catalog.column_types)
        or word in catalog.person_name_words
        or engine.bm25_index.has_any_term(word)
    )


def _generate_edits(word: str) -> Iterator[str]:
    """Yield the word with a letter inserted, two letters swapped, or a doubled letter dropped.

    Replacing a letter, or changing the first one, would too often turn a name into a word.
    """
    for position in range(1, len(word)):
        head = word[:position]
        tail = word[position:]
        yield from (head + letter + tail for letter in ascii_lowercase)
        yield head + tail[1:2] + tail[0] + tail[2:]
        if tail[0] == head[-1]:
            yield head + tail[1:]
