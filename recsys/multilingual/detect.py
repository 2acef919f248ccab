"""Telling which language a request is in, by how often each language uses its words.

A frequency is on wordfreq's Zipf scale: log10 of a word's uses in a billion. "the" has 7.7, and "terror" 4.4.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from string import ascii_lowercase
from weakref import WeakKeyDictionary

import numpy as np

from ..catalog.catalog import Catalog
from ..catalog.filters import match_value
from ..engine.base import Engine
from ..text.titles import title_key_from_text
from ..text.tokens import fold_text, split_words
from .languages import ARTICLES, LANGUAGES, Language
from .negation import compile_words

MISSING_ZIPF = 2.5
"""The frequency of a word that another language's table lacks. Those tables end at 3, and the English one at 1."""
MIN_EVIDENCE = 2.0
"""log10 of how much likelier the words must be in another language than in English."""
_CLEAR_MARGIN = 1.0
"""A word that is this much more frequent in one of two languages belongs to that one."""
_MIN_BORROWED_ZIPF = 1.8
"""English uses its loan words at least this often: "brûlée", "asada"."""
_RARE_ZIPF = 3.0
_COMMON_ZIPF = 4.5
_FUNCTION_WORD_ZIPF = 5.5
_MIN_WORDS_OUTWEIGHING_TYPO = 3
_MIN_FUNCTION_WORDS = 4
_MIN_STEM_LENGTH = 6
_MAX_SAMPLE_WORDS = 1000
_ENGLISH_MARKERS = frozenset(
    "the and with that this you like something anything looking please similar what recommend want need movie movies "
    "some about from but not would have recipe".split()
)
"""Words of English requests that no other language has."""
_SAMPLE_SIZE = 200
_WORD = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0dff])+")
_QUOTED = re.compile(r'["“«„][^"”»“]*["”»“]')
NAME_PATTERN = re.compile(r"\b[A-ZÀ-Þ]\w+(?: (?:[a-z]{1,3} )?[A-ZÀ-Þ]\w+)+")

_catalog_languages: WeakKeyDictionary[Catalog, Language | None] = WeakKeyDictionary()


def detect_language(request: str, engine: Engine) -> Language | None:
    """Return the language of a request, or None if it is English or can't be told from English.

    Names, titles and the loan words of an English catalogue are no evidence.
    """
    words = _select_telling_words(request) or _split_words(request)
    if not words or _has_english_markers(words):
        return None
    language = _find_refusing_phrase(request)
    if not language and not _has_only_english_words(words):
        language = _identify(words)
    if language and engine.title_index.find_exact(title_key_from_text(request)):
        return None
    if not language or language.script != "LATIN" or language == detect_catalog_language(engine):
        return language
    return None if _is_borrowed(request, engine) else language


def detect_catalog_language(engine: Engine) -> Language | None:
    """Return the language of most of a sample of the items' text, or None if that is English."""
    engine = engine.base
    catalog = engine.catalog
    if catalog not in _catalog_languages:
        rows = range(0, len(catalog), len(catalog) // _SAMPLE_SIZE + 1)
        words = _split_words(" ".join(engine.passages(rows)))
        _catalog_languages[catalog] = _identify_sample(words[:: len(words) // _MAX_SAMPLE_WORDS + 1])
    return _catalog_languages[catalog]


def _identify_sample(words: Sequence[str]) -> Language | None:
    if not words:
        return None
    language, margins = _find_likeliest(words)
    return language if margins.sum() > 0 else None


def _split_words(text: str) -> list[str]:
    """Return the words in lower case, without those that hold a digit."""
    text = re.sub(r"\b(?=[a-z]*\d)[a-z\d]+\b", " ", unicodedata.normalize("NFC", text).casefold(), flags=re.ASCII)
    return _WORD.findall(text)


def _select_telling_words(request: str) -> list[str]:
    """Return the words outside quotation marks and outside runs of capitalised words, which may be names."""
    unquoted = _QUOTED.sub(" ", request)
    if unquoted.istitle():
        return _split_words(unquoted)
    first_word, _, rest = unquoted.strip().partition(" ")
    return _split_words(f"{first_word} {NAME_PATTERN.sub(' ', rest)}")


def _has_english_markers(words: Sequence[str]) -> bool:
    """Return whether the words start as only English does, or have more of its markers than a few rare words."""
    rare_count = sum(english_zipf(word) < _RARE_ZIPF for word in words)
    marker_count = sum(word in _ENGLISH_MARKERS for word in words)
    return words[0] in _ENGLISH_MARKERS or 2 * marker_count > rare_count


def _find_refusing_phrase(request: str) -> Language | None:
    """Return the language of a negator of several words, such as "no me gusta", which is evidence enough."""
    text = request.casefold()
    for language in LANGUAGES.values():
        for negator in language.negators_before:
            if " " in negator and negator in text and compile_words((negator,)).search(text):
                return language
    return None


def _has_only_english_words(words: Sequence[str]) -> bool:
    """Tell most other English requests at a glance, so that no other language's table is loaded for them."""
    is_common = all(english_zipf(word) >= _RARE_ZIPF for word in words)
    return is_common and words[0] not in ARTICLES and _list_foreign_negators().isdisjoint(words[:-1])


@cache
def _list_foreign_negators() -> frozenset[str]:
    negators = {word for language in LANGUAGES.values() for word in language.negators_before}
    return frozenset(word for word in negators if english_zipf(word) < _COMMON_ZIPF)


def _identify(words: Sequence[str]) -> Language | None:
    """Return the language of the words, if the evidence for it is strong."""
    language, margins = _find_likeliest(words)
    english = np.array([english_zipf(word) for word in words])
    is_english = (margins <= -_CLEAR_MARGIN) & (english >= _COMMON_ZIPF)
    is_foreign = margins >= _CLEAR_MARGIN
    if is_english[0] or 3 * is_english.sum() > is_foreign.sum():
        return None
    if language.script != "LATIN":
        return language
    # "Sin terror" has only words that English has too.
    cues = _list_foreign_negators().intersection(language.negators_before)
    has_cue = words[0] in ARTICLES or not cues.isdisjoint(words[:-1])
    is_only_english = (look_up_zipf(words, language.code) == MISSING_ZIPF) & (english >= _MIN_BORROWED_ZIPF)
    if has_cue and is_foreign[:-1].any() and margins.min() > -_CLEAR_MARGIN and not is_only_english.any():
        return language
    is_function_word = is_foreign & (english + margins >= _FUNCTION_WORD_ZIPF)
    if is_function_word.sum() >= _MIN_FUNCTION_WORDS:
        return language
    is_unborrowed = (is_foreign & (english < _MIN_BORROWED_ZIPF)) | (is_function_word & (margins > _RARE_ZIPF))
    own_words = np.array(words)[is_unborrowed]
    has_own_word = any(is_foreign.sum() >= _MIN_WORDS_OUTWEIGHING_TYPO or not _is_typo(word) for word in own_words)
    return language if has_own_word and margins.sum() >= MIN_EVIDENCE else None


def _is_typo(word: str) -> bool:
    """Return whether a letter put in, left out or swapped makes an English word. The ending is not changed."""
    if not word.isascii():
        return False
    edits = []
    for position in range(1, len(word) - 1):
        head = word[:position]
        tail = word[position:]
        edits += [head + letter + tail for letter in ascii_lowercase]
        edits += [head + tail[1:], head + tail[1] + tail[0] + tail[2:]]
    return any(english_zipf(edit) >= _RARE_ZIPF + _CLEAR_MARGIN / 2 for edit in edits)


def _find_likeliest(words: Sequence[str]) -> tuple[Language, np.ndarray]:
    """Return the likeliest language besides English, and by how much each word is more frequent in it."""
    english = np.array([english_zipf(word) for word in words]).clip(min=1)
    script = _find_script(words)
    languages = [language for language in LANGUAGES.values() if language.script == script]
    language = Language(script.lower(), f"the {script.capitalize()} script", script)
    if len(languages) > 1:
        language = max(languages, key=lambda language: _estimate_zipf(words, language).sum())
    elif languages:
        language = languages[0]
    if script == "LATIN":
        frequencies = _estimate_zipf(words, language)
    else:
        frequencies = np.array([MISSING_ZIPF if _find_script([word]) == "LATIN" else _COMMON_ZIPF for word in words])
    margins = frequencies - english
    return language, np.where(frequencies == MISSING_ZIPF, margins.clip(max=0), margins)


def _estimate_zipf(words: Sequence[str], language: Language) -> np.ndarray:
    """Return each word's frequency. One that no table has, but whose start is a word, is a rare compound."""
    frequencies = look_up_zipf(words, language.code)
    for position in np.flatnonzero(frequencies == MISSING_ZIPF).tolist():
        word = words[position]
        if english_zipf(word) >= _MIN_BORROWED_ZIPF:
            continue
        stems = [word[:length] for length in range(_MIN_STEM_LENGTH, len(word) - 1)]
        stems = [stem for stem in stems if english_zipf(stem) < _MIN_BORROWED_ZIPF]
        if stems and look_up_zipf(stems, language.code).max() > MISSING_ZIPF:
            frequencies[position] = _RARE_ZIPF
    return frequencies


def _find_script(words: Sequence[str]) -> str:
    """Return the commonest script besides Latin if a quarter of the words' letters have it, and else Latin."""
    letters = "".join(words)
    counts = Counter(unicodedata.name(letter, "LATIN").split()[0].split("-")[0] for letter in letters)
    if counts["HIRAGANA"] or counts["KATAKANA"]:
        counts["HIRAGANA"] += counts.pop("KATAKANA", 0) + counts.pop("CJK", 0)
    del counts["LATIN"]
    for script, count in counts.most_common(1):
        if count >= max(len(letters) / 4, 2):
            return script
    return "LATIN"


def _is_borrowed(request: str, engine: Engine) -> bool:
    """Return whether the words are a person's name, or all stand in one item's text."""
    catalog = engine.catalog
    first_word, *_ = _split_words(request)
    is_first_name = english_zipf(first_word) >= _RARE_ZIPF and first_word not in ARTICLES
    if request.istitle() and is_first_name and first_word not in _list_foreign_negators():
        return True
    if catalog.person_name_words.issuperset(split_words(request)):
        return True
    return bool(match_value(catalog, ["title", *catalog.prose_columns], request).any())


def english_zipf(word: str) -> float:
    """Return a word's frequency in English, or 0 if it is hardly ever written."""
    from wordfreq import get_frequency_dict

    return math.log10(get_frequency_dict("en").get(word, 1e-9) * 1e9)


def look_up_zipf(words: Sequence[str], code: str) -> np.ndarray:
    """Return each word's frequency in a language, whether or not it is typed with its accents."""
    keys, frequencies = _load_table(code)
    word_keys = np.array([hash(word) for word in words])
    positions = keys.searchsorted(word_keys).clip(max=len(keys) - 1)
    return np.where(keys[positions] == word_keys, frequencies[positions], MISSING_ZIPF)


@cache
def _load_table(code: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted hashes of a language's words, and their frequencies. Dictionaries would take 100 MB."""
    from wordfreq import available_languages, read_cBpack

    bins = read_cBpack(available_languages("small")[code])
    words = [word for words in bins for word in words]
    frequencies = np.repeat(9 - np.arange(len(bins)) / 100, list(map(len, bins)))
    unaccented = fold_text("\n".join(words)).split("\n")
    keys = np.fromiter(map(hash, words + unaccented), np.int64)
    keys, firsts = np.unique(keys, return_index=True)
    return keys, np.concatenate([frequencies, frequencies - _CLEAR_MARGIN / 2])[firsts].astype(np.float32)
