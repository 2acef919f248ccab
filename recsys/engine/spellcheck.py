"""Correcting a request's typos towards the catalogue's titles, people and words, and towards common English.

A correction must explain what was typed better than the typed words do themselves, by a noisy-channel model: how
often it would be asked for, times the probability of the typo, against how often English has the typed words.
"""

import re
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from ..catalog.filters import match_value
from ..grammar.lexicon import CUES, KEYWORDS, to_word_key
from ..grammar.quantities.amounts import DECADES
from ..grammar.vocabulary import Vocabulary
from ..text.spelling_index import find_word_pairs
from ..text.titles import title_key_from_words
from ..text.tokens import STOP_WORDS, fold_text, singularize, stem
from ..text.typos import (
    FIRST_LETTER_FACTOR,
    OTHER_EDIT_PROBABILITY,
    SLIP_PROBABILITY,
    estimate_typo_probability,
    generate_slips,
    to_sound_key,
)
from ..text.word_frequency import get_word_frequency, is_common_word, is_known_word
from .base import Engine

MIN_PAIR_ODDS = 30
"""How many times likelier a catalogue's pair must be than two English words, for one of them to be corrected."""
MIN_WORD_ODDS = 10
"""The same for one word that English has and the catalogue lacks."""
SENTENCE_FACTOR = 0.02
"""How much less likely a name is among the plain words of a sentence than alone, after a cue or in capitals."""
MAX_MISSPELLING_FREQUENCY = 1e-6
"""English text has common misspellings too, such as "reciever", but less often than this."""
MIN_TYPO_PROBABILITY = 1e-4
"""Of a word that is not English. A neighbour that confirms the correction makes up for a factor of 25."""

_WORD = re.compile(r"[^\W_]+(?:['\u2019](?!s\b)[^\W_]+)*|[.,;!?()\n]")
_CODE = re.compile(r"\S*[\d_@/]\S*")
_MIN_LENGTH = 3
_MAX_LENGTH = 20
_MIN_LENGTH_FOR_TWO_EDITS = 6
_MIN_PHRASE_ITEMS = 3
_MAX_CHECKED_ITEMS = 50
_MIN_ITEMS_TO_OUTVOTE = 10
_REGIONAL_SPELLINGS = re.compile(r"(?<=...)(?:ou?r|i[sz](?=e|ing)|(?:re|er)$)|gr[ae]y")
_ENDINGS = re.compile(r"(?:ing|ed|d|s)$")
_NAME_CUES = ("by", "like", "starring", "with", "to", "than", "loved", "liked", "love")


@dataclass
class _Word:
    """A word or a punctuation mark of the request."""

    typed: str
    start: int
    text: str
    """In lower case, and corrected once it has been."""
    is_open: bool = False
    """Whether it may still be corrected."""
    is_unknown: bool = False
    """Whether neither English nor the catalogue has it."""


def correct_spelling(request: str, engine: Engine) -> tuple[str, dict[str, str]]:
    """Return the request with its typos corrected, and the correction of each typo.

    Two neighbours are first corrected to a pair that the catalogue has ("hary poter", "steven king"), and then single
    words to one that the catalogue or English has ("hedphones", "lookng").
    """
    words = _split_request(request, engine)
    unknown_count = sum(word.is_unknown for word in words)
    if _correct_pairs(words, engine.vocabulary):
        _correct_pairs(words, engine.vocabulary)  # a corrected word may confirm its other neighbour
    for first, second in pairwise(words):
        if (
            first.is_open
            and second.is_open
            and all(word.is_unknown and word.typed.istitle() for word in (first, second))
        ):
            first.is_open = second.is_open = False  # a name that the catalogue lacks
    for word in words:
        if word.is_open:
            word.text = _correct_word(word, engine)

    uncorrected_count = sum(word.is_unknown and word.text == word.typed.lower() for word in words)
    if uncorrected_count > 1 and 2 * uncorrected_count >= unknown_count:  # another language, or names
        return request, {}
    corrections = {}
    for word in reversed(words):
        if word.text != fold_text(word.typed):
            corrections[word.typed] = _copy_case(word.typed, word.text)
            request = request[: word.start] + corrections[word.typed] + request[word.start + len(word.typed) :]
    return request, dict(reversed(corrections.items()))


def _split_request(request: str, engine: Engine) -> list[_Word]:
    """Return the request's words. Codes, abbreviations and words with accents are not open to correction."""
    without_codes = _CODE.sub(lambda code: ".".ljust(len(code[0])), request)
    words = []
    for match in _WORD.finditer(without_codes):
        typed = match[0]
        if typed == "s" and request[match.start() - 1] in "'\u2019":
            continue
        word = _Word(typed, match.start(), fold_text(typed))
        has_plain_case = typed[1:].islower() or request.isupper()
        is_plain = typed.isascii() and typed.isalpha() and has_plain_case and word.text not in STOP_WORDS
        is_possessive = request[match.end() : match.end() + 1] in ("'", "\u2019")
        if is_possessive and engine.vocabulary.spellings.count_items(word.text + "s"):  # "Ferris Bueller's"
            is_plain = False
        word.is_open = is_plain and _MIN_LENGTH <= len(typed) <= _MAX_LENGTH and not _is_grammar(word.text, engine)
        word.is_unknown = word.is_open and not is_known_word(word.text) and not _is_in_catalog(word.text, engine)
        words.append(word)
    return words


def _is_grammar(word: str, engine: Engine) -> bool:
    """Return whether the parser has a meaning for the word: a keyword, a facet's value or a column's name."""
    is_column = any(word in name.lower().split("_") for name in engine.catalog.column_types)
    vocabulary = engine.vocabulary
    is_joined_value = len(vocabulary.keys_by_joined.get(singularize(word), ())) > 1  # "blueox"
    return word in KEYWORDS or word in DECADES or is_column or is_joined_value or word in vocabulary.facet_words


def _is_in_catalog(word: str, engine: Engine) -> bool:
    """Return whether some item has the word, with or without an ending such as that of "soled".

    A spelling that one item has, where many have another, is that item's own typo.
    """
    spellings = engine.vocabulary.spellings
    count = spellings.count_items(word)
    if count == 1 and not is_known_word(word):
        rivals = [other for other in spellings.find_near_words(word, 1) if to_sound_key(other) == to_sound_key(word)]
        return all(spellings.count_items(other) < _MIN_ITEMS_TO_OUTVOTE for other in rivals)
    if count:
        return True
    has_ending = _ENDINGS.search(word) and not spellings.count_items(word + "s")  # "wireles" has none
    return bool(has_ending) and engine.bm25_index.has_any_term(word)


def _copy_case(typed: str, correction: str) -> str:
    if typed.isupper():
        return correction.upper()
    return correction.title() if typed.istitle() else correction


def _list_spellings(word: _Word, vocabulary: Vocabulary) -> list[str]:
    """Return the word, and then the catalogue's words that it may be a typo of."""
    text = word.text
    if not word.is_open:
        return [text]
    max_edits = 2 if len(text) >= _MIN_LENGTH_FOR_TWO_EDITS or (word.is_unknown and len(text) > 4) else 1
    near = vocabulary.spellings.find_near_words(text, max_edits)
    min_probability = MIN_TYPO_PROBABILITY / 25
    if not word.is_unknown:
        min_probability = OTHER_EDIT_PROBABILITY * FIRST_LETTER_FACTOR
        near = [other for other in near if not _is_variant(text, other) and other not in STOP_WORDS]
    return [text, *(other for other in near if estimate_typo_probability(text, other) >= min_probability)]


def _is_variant(word: str, other: str) -> bool:
    """Return whether two words differ only in their ending, or as British and American spellings do."""
    if stem(word) == stem(other) or singularize(word) == singularize(other):
        return True
    return _REGIONAL_SPELLINGS.sub("*", word) == _REGIONAL_SPELLINGS.sub("*", other)


def _correct_pairs(words: list[_Word], vocabulary: Vocabulary) -> bool:
    """Correct the neighbours that the catalogue has in another spelling, the surest first. Return whether any was."""
    texts = [word.text for word in words]
    proposals = []
    for left, right in find_word_pairs(texts):
        is_open = words[left].is_open or words[right].is_open
        if not (is_open and texts[left].isalpha() and texts[right].isalpha()):
            continue
        if len(vocabulary.spellings.find_pair_rows(texts[left], texts[right], right - left - 1)):
            words[left].is_open = words[right].is_open = False
        elif proposal := _propose_pair(words, left, right, vocabulary):
            proposals.append((*proposal, words[left], words[right]))
    is_changed = False
    for _, spellings, *pair in sorted(proposals, key=lambda proposal: -proposal[0]):
        if all(word.is_open or word.text == spelling for word, spelling in zip(pair, spellings, strict=True)):
            for word, spelling in zip(pair, spellings, strict=True):
                word.text = spelling
                word.is_open = False
            is_changed = True
    return is_changed


def _propose_pair(
    words: list[_Word], left: int, right: int, vocabulary: Vocabulary
) -> tuple[float, tuple[str, str]] | None:
    """Return the probability and the words of the catalogue's likeliest pair for two typed ones, or None."""
    first, second = words[left], words[right]
    between = [word.text for word in words[left + 1 : right]]
    typed_probability = _estimate_frequency(first.text, vocabulary) * _estimate_frequency(second.text, vocabulary)
    proposals = []
    for pair in product(_list_spellings(first, vocabulary), _list_spellings(second, vocabulary)):
        rows = vocabulary.spellings.find_pair_rows(*pair, len(between))
        changed = [word for word, spelling in zip((first, second), pair, strict=True) if word.text != spelling]
        english = [word.text for word in changed if not word.is_unknown]
        if not len(rows) or len(english) > 1:
            continue
        typo_probability = estimate_typo_probability(first.text, pair[0])
        typo_probability *= estimate_typo_probability(second.text, pair[1])
        probability = vocabulary.estimate_demand(rows) * typo_probability
        if english:
            probability *= _estimate_name_factor(words, left, right)
        if probability < MIN_PAIR_ODDS * typed_probability:
            continue
        if english:  # it gives way only to a name, or to a usual phrase if no item has the word
            is_absent = not vocabulary.spellings.count_items(english[0])
            is_usual = is_absent and len(rows) >= _MIN_PHRASE_ITEMS and typo_probability >= SLIP_PROBABILITY
            if not (is_usual or _is_name([pair[0], *between, pair[1]], vocabulary)):
                continue
            if _is_attested([first.text, *between, second.text], vocabulary):
                continue
        proposals.append((probability, pair))
    return max(proposals, default=None)


def _estimate_frequency(word: str, vocabulary: Vocabulary) -> float:
    """Return how often a word is typed: as often as English has it, or as the catalogue does if that is more."""
    return max(get_word_frequency(word), vocabulary.spellings.compute_word_share(word))


def _is_name(phrase: list[str], vocabulary: Vocabulary) -> bool:
    """Return whether words are a person's name, a title, or a part that several titles share."""
    key = title_key_from_words(phrase)
    if to_word_key(" ".join(phrase)) in vocabulary.full_names:
        return True
    return bool(vocabulary.titles.find_exact(key) or len(vocabulary.titles.find_partial(key)) > 1)


def _is_attested(phrase: list[str], vocabulary: Vocabulary) -> bool:
    """Return whether typed words are a person's name, are all in one title, or are in some description as typed."""
    catalog = vocabulary.catalog
    text = " ".join(phrase)
    if to_word_key(text) in vocabulary.full_names or match_value(catalog, ["title"], text).any():
        return True
    for field in catalog.prose_columns:
        rows = np.flatnonzero(match_value(catalog, [field], text))[:_MAX_CHECKED_ITEMS]
        if any(text in fold_text(catalog.item(row).attributes[field]) for row in rows):
            return True
    return False


def _estimate_name_factor(words: list[_Word], left: int, right: int) -> float:
    """Return 1 for a pair that is all of the request, is in capitals or follows "by", and less for any other."""
    pair = (words[left], words[right])
    lead = [word.text for word in words[max(left - 2, 0) : left] if word.text != "the"]
    previous_word = lead[-1] if lead else ""
    if all(word.typed.istitle() for word in pair):
        return 1
    if previous_word in ("a", "an", "about"):  # "a toy store"
        return 0 if all(is_common_word(word.text) for word in pair) else SENTENCE_FACTOR
    plain_words = [word.text for word in words if word.text.isalpha() and word.text not in STOP_WORDS]
    is_alone = sum((word,) not in CUES for word in plain_words) <= len(pair)
    return 1 if is_alone or previous_word in _NAME_CUES else SENTENCE_FACTOR


def _correct_word(word: _Word, engine: Engine) -> str:
    """Return the likeliest word for one that the catalogue lacks, which may be that word itself."""
    text = word.text
    vocabulary = engine.vocabulary
    is_name = word.typed.istitle() and word.start > 0
    is_short = len(text) < _MIN_LENGTH_FOR_TWO_EDITS
    if get_word_frequency(text) > MAX_MISSPELLING_FREQUENCY or _is_in_catalog(text, engine):
        return text
    if len(text) == _MIN_LENGTH or (is_short and not word.is_unknown):
        return text

    candidates = set(_list_spellings(word, vocabulary)[1:])
    for slip in generate_slips(text):
        if is_common_word(slip) or (word.is_unknown and _is_grammar(slip, engine)):
            candidates.add(slip)
    min_probability = MIN_TYPO_PROBABILITY
    proposals = [(0.0, text)]
    if not word.is_unknown:
        candidates = {other for other in candidates if not _is_variant(text, other) and other not in STOP_WORDS}
        proposals = [(MIN_WORD_ODDS * get_word_frequency(text), text)]
    if is_name or is_short or not word.is_unknown:
        min_probability = SLIP_PROBABILITY
    for candidate in candidates:
        typo_probability = estimate_typo_probability(text, candidate)
        if typo_probability >= min_probability:
            proposals.append((typo_probability * _estimate_word_demand(candidate, vocabulary), candidate))
    for cut in range(_MIN_LENGTH, len(text) - _MIN_LENGTH + 1):  # "starwars"
        parts = [text[:cut], text[cut:]]
        rows = vocabulary.spellings.find_pair_rows(parts[0], parts[1], 0)
        if len(rows) and _is_name(parts, vocabulary):
            proposals.append((SLIP_PROBABILITY * vocabulary.estimate_demand(rows), " ".join(parts)))
    return max(proposals)[1]


def _estimate_word_demand(word: str, vocabulary: Vocabulary) -> float:
    """Return how often a word is asked for: as English, as a word of the items, and as a whole title."""
    item_share = vocabulary.spellings.count_items(word) / len(vocabulary.catalog)
    title_demand = vocabulary.estimate_demand(np.array(vocabulary.titles.find_exact(word), dtype=int))
    return get_word_frequency(word) + item_share + title_demand
