"""Words that a request joins or parts otherwise than the catalogue does: "rain coats" and "Raincoats"."""

from collections.abc import Iterator

from ..catalog.catalog import Catalog
from ..catalog.filters import match_value
from ..text.spelling_index import SpellingIndex
from ..text.tokens import STOP_WORDS, singularize, split_words
from .phrases import Tokens

MAX_JOINED_WORDS = 4
MIN_PART_LENGTH = 3
"""Of each word that a word of free text is cut into."""
_FUNCTION_WORDS = frozenset("a an the and or no not in on for with to of by is it me my at as so us we any".split())
"""With a space beside it, one of these is no part of another word: "a corn" is not Acorn."""


def join_words_key(words: list[str]) -> str:
    """Return the key that a name has however it is spaced: "raincoat" for "rain coats"."""
    return singularize("".join(words))


def list_joined_spans(tokens: Tokens, start: int) -> Iterator[tuple[str, int]]:
    """Yield the joined key and the end of each run of words from `start`, the longest first."""
    spans = []
    words: list[str] = []
    for position in range(start, len(tokens)):
        token = tokens[position]
        if not token.is_word:
            is_inner_dot = token.word == "." and words and _touches_next(tokens, position)  # "Node.js"
            if is_inner_dot:
                continue
            break
        if words and tokens.text[token.start - 1].isspace() and _FUNCTION_WORDS & {token.word, words[-1]}:
            break
        words += split_words(token.word)
        spans.append((join_words_key(words), position + 1))
        if len(words) >= MAX_JOINED_WORDS:
            break
    return reversed(spans)


def _touches_next(tokens: Tokens, position: int) -> bool:
    return position + 1 < len(tokens) and tokens[position].end == tokens[position + 1].start


def list_respellings(text: str, catalog: Catalog, spellings: SpellingIndex) -> list[str]:
    """Return the catalogue's other ways to space one word or two: "raincoats" for "rain coats", and the reverse."""
    words = split_words(text)
    if len(words) == 1:
        return [" ".join(parts) for parts in list_word_cuts(words[0], spellings)]
    joined = "".join(words)
    if len(words) != 2 or _FUNCTION_WORDS.intersection(words):
        return []
    return [joined] if match_value(catalog, ["title", *catalog.prose_columns], joined).any() else []


def list_word_cuts(word: str, spellings: SpellingIndex) -> list[tuple[str, str]]:
    """Return the pairs of words that make up a word, and stand side by side in some item's names."""
    cuts = []
    for cut in range(MIN_PART_LENGTH, len(word) - MIN_PART_LENGTH + 1):
        first, second = word[:cut], word[cut:]
        if first in STOP_WORDS or second in STOP_WORDS:
            continue
        forms = (second, singularize(second), second + "s")
        if any(len(spellings.find_pair_rows(first, form, 0)) for form in forms):
            cuts.append((first, second))
    return cuts
