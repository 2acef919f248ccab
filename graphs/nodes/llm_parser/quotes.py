"""Comparing quotations of a request, whatever their case, accents and punctuation."""

import re
from collections.abc import Iterable

from ....recsys.text.tokens import STOP_WORDS, split_words

_UNSPACED_SCRIPTS = re.compile("[\u0e00-\u109f\u1100-\u11ff\u1780-\u17ff\u3040-\u9fff]")
"""Thai to Burmese, Korean, Khmer, Japanese and Chinese, in which a quotation may start or end between two letters."""


def is_quoted(words: str, text: str) -> bool:
    """Return whether the words stand in the text, whole and in this order."""
    quote = " ".join(split_words(words))
    spaced_text = " ".join(split_words(text))
    if _UNSPACED_SCRIPTS.search(quote):
        return quote in spaced_text
    return bool(quote) and f" {quote} " in f" {spaced_text} "


def collect_content_words(texts: Iterable[str]) -> set[str]:
    """Return the words of the texts, without English stop words."""
    return {word for text in texts for word in split_words(text)} - STOP_WORDS


def is_nested(first: str, second: str) -> bool:
    """Return whether one of two quotations holds the other."""
    return is_quoted(first, second) or is_quoted(second, first)


def overlaps(first: str, second: str) -> bool:
    """Return whether two quotations share a content word, or one holds the other."""
    return bool(collect_content_words([first]) & collect_content_words([second])) or is_nested(first, second)
