"""One way to cut text into words, shared by titles, filters, search and the request grammar."""

import re
import unicodedata
from functools import lru_cache

from bm25s.stopwords import STOPWORDS_EN_PLUS
from Stemmer import Stemmer

STOP_WORDS = frozenset(word.replace("'", "") for word in STOPWORDS_EN_PLUS) - {"shell", "well", "wed", "won", "don"}
_IRREGULAR = {"scarves": "scarf", "knives": "knife", "shelves": "shelf", "loaves": "loaf", "mice": "mouse"}
_IRREGULAR |= {"quiches": "quiche", "buses": "bus"}
_MARKS = re.compile("[\u0300-\u036f'\u2018\u2019`]")
_WORD = re.compile(r"[^\W_]+")
_ABSENT = re.compile(r"\b(?:no|non|not|without|zero|free (?:of|from))[ -](?:added |an? )?\w+|\b\w+[ -]free\b")


def fold_text(text: str) -> str:
    """Lower case, with no accents or apostrophes."""
    return _MARKS.sub("", unicodedata.normalize("NFKD", text)).casefold()


def split_words(text: str) -> list[str]:
    return _WORD.findall(fold_text(text))


def singularize(word: str) -> str:
    """Drop a plural or possessive ending and no more: a stemmer would confuse "animal" with "animation"."""
    if len(word) > 4 and word.endswith("ies"):
        return word[:-3] + "y"
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if word.endswith("ie") and len(word) > 3:  # so that "movie" meets "movies"
        return word[:-2] + "y"
    if word.endswith(("sses", "ches", "shes", "xes", "oes")) and len(word) > 5:
        return word[:-2]
    return word[:-1] if len(word) > 3 and word.endswith("s") and not word.endswith("ss") else word


@lru_cache(maxsize=200_000)
def stem(word: str) -> str:
    return Stemmer("english", 0).stemWord(word)  # a stemmer can't be shared between threads


def extract_terms(text: str) -> list[str]:
    """The stems that keyword search matches."""
    return [stem(word) for word in split_words(text) if word not in STOP_WORDS]


def extract_affirmed_words(text: str) -> list[str]:
    """The words of a text less what it says is absent: "sugar-free jam" holds jam and no sugar."""
    return [singularize(word) for word in _WORD.findall(_ABSENT.sub(" ", fold_text(text)))]


def extract_negated_words(text: str) -> list[str]:
    """The words with which a text says what is absent."""
    return [singularize(word) for said in _ABSENT.findall(fold_text(text)) for word in _WORD.findall(said)]
