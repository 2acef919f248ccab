"""The tokenizer that titles, filters, search and the request grammar share."""

import re
import unicodedata
from functools import lru_cache

from bm25s.stopwords import STOPWORDS_EN_PLUS
from Stemmer import Stemmer

_CONTRACTION_HOMOGRAPHS = {"shell", "well", "wed", "won", "don"}
"""Content words that are spelt like a stop word without its apostrophe, as "shell" is like "she'll"."""
STOP_WORDS = frozenset(word.replace("'", "") for word in STOPWORDS_EN_PLUS) - _CONTRACTION_HOMOGRAPHS
_IRREGULAR_PLURALS = {
    "scarves": "scarf",
    "knives": "knife",
    "shelves": "shelf",
    "loaves": "loaf",
    "mice": "mouse",
    "quiches": "quiche",
    "buses": "bus",
}
_ACCENTS_AND_APOSTROPHES = re.compile("[\u0300-\u036f'\u2018\u2019`]")
SYMBOL_WORD_PATTERN = (
    r"(?<!\w)[a-z](?:\+{2,}|\#)(?![^\W\d_])"  # C++, C++11, C#
    r"|(?<!\w)(?<!\d\s)[a-z]\+(?![\w+])"  # A+, but not the unit of "100 g+"
    r"|\.net\b"
)
"""The names that a symbol tells from others. After a longer word, as in "Disney+", people leave it out."""
_WORD = re.compile(r"[^\W_]+")
_WORD_OR_SYMBOL_WORD = re.compile(f"{SYMBOL_WORD_PATTERN}|{_WORD.pattern}")
_NEGATED_PHRASE = re.compile(
    r"\b(?:no|non|not|without|zero|free (?:of|from))[ -](?:added |an? )?\w+[+#]*|\b\w+[ -]free\b"
)


def fold_text(text: str) -> str:
    """Return the text in lower case, with no accents or apostrophes."""
    return _ACCENTS_AND_APOSTROPHES.sub("", unicodedata.normalize("NFKD", text)).casefold()


def split_words(text: str) -> list[str]:
    """Return the runs of letters and digits in the folded text. Names such as "c++" keep their symbols."""
    return _find_words(fold_text(text))


def _find_words(folded: str) -> list[str]:
    pattern = _WORD_OR_SYMBOL_WORD if may_have_symbol_word(folded) else _WORD
    return pattern.findall(folded)


def may_have_symbol_word(folded: str) -> bool:
    """Return False for most texts that `SYMBOL_WORD_PATTERN` can't match, far sooner than it does."""
    return "+" in folded or "#" in folded or ".net" in folded


def is_alphabetic(word: str) -> bool:
    """Return whether a word has only letters, besides the symbols of a name such as "c++"."""
    return word.strip("+#.").isalpha()


def singularize(word: str) -> str:
    """Drop a plural or possessive ending and no more: a stemmer would confuse "animal" with "animation"."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word in _IRREGULAR_PLURALS:
        return _IRREGULAR_PLURALS[word]
    if word.endswith("ie") and len(word) > 3:  # so that "movie" matches "movies"
        return word[:-2] + "y"
    if word.endswith(("sses", "ches", "shes", "xes", "oes")) and len(word) > 5:
        return word[:-2]
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        return word[:-1]
    return word


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    """Return the Snowball stem of an English word."""
    return Stemmer("english", 0).stemWord(word)  # a stemmer can't be shared between threads


def extract_terms(text: str) -> list[str]:
    """Return the terms that keyword search matches: the stems of all but the stop words."""
    return [stem(word) for word in split_words(text) if word not in STOP_WORDS]


def extract_affirmed_words(text: str) -> list[str]:
    """Return the words outside negated phrases, in the singular: "sugar-free jam" gives only "jam"."""
    affirmed_text = _NEGATED_PHRASE.sub(" ", fold_text(text))
    return [singularize(word) for word in _find_words(affirmed_text)]


def extract_negated_words(text: str) -> list[str]:
    """Return the words of negated phrases, in the singular: "sugar-free jam" gives "sugar" and "free"."""
    phrases = _NEGATED_PHRASE.findall(fold_text(text))
    return [singularize(word) for phrase in phrases for word in _find_words(phrase)]
