"""Vague wishes about a number: "cheap", "the newest", "low in sugar", and beside an item, "lighter than that"."""

import math

from typing_extensions import TypedDict

from ....core.notes import Note, note
from ...catalog.catalog import Catalog
from ...catalog.filters import Constraint, make_constraint
from ..lexicon import (
    DEGREE_WORDS,
    MAX_ENTRY_WORDS,
    MEASURED_SORT_WORDS,
    SORT_WORDS,
    WORD_SETS,
    is_content_word,
    match_longest,
)
from ..phrases import Phrase, Stance, Tokens, make_unchecked_phrase
from ..units import NumericColumns
from ..vocabulary import Vocabulary

STRONG_SORT_WEIGHT = 4
"""What a leaning weighs when it is to outweigh how well items' texts fit, though not everything."""


class SortPreference(TypedDict):
    field: str | None
    """A number column, or None for popularity."""
    sign: int
    weight: float
    """1 for a mere tilt."""


def sort_word_dimensions(word: str) -> list[str]:
    """What a word such as "lighter" is about."""
    return (SORT_WORDS.get((word,)) or MEASURED_SORT_WORDS.get((word,)) or "").split()[:-1] if word != "latest" else []


def parse_sort_phrase(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    found = [_by_word(tokens, at, vocabulary), _by_column(tokens, at, vocabulary.numeric_columns)]
    return max(filter(None, found), key=lambda phrase: phrase.end, default=None)


def _by_word(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    if not (
        found := match_longest(SORT_WORDS, tokens.words, at) or match_longest(MEASURED_SORT_WORDS, tokens.words, at)
    ):
        return None
    (*dimensions, direction), end = found[0].split(), found[1]
    measure, sign = vocabulary.numeric_columns.find_primary(*dimensions), [1 if direction == "high" else -1]
    if not (measure or tuple(tokens.words[at:end]) in SORT_WORDS):
        return None
    if dimensions[0] not in ("price", "rating") and not _is_about_items(tokens, at, end, bool(measure), vocabulary):
        return None
    if dimensions == ["reviews"] and (vocabulary.has_likes or not measure):
        return Phrase("leaning", at, end, values=sign)
    return Phrase("leaning", at, end, (measure.name,), sign) if measure else make_unchecked_phrase(at, end, *dimensions)


def _is_about_items(tokens: Tokens, at: int, end: int, measured: bool, vocabulary: Vocabulary) -> bool:
    """Before a noun, the word may be of a plot ("a famous detective") or of a name ("long sleeves")."""
    if not is_content_word(tokens.words, end) or tokens.word(end) in WORD_SETS.genre_nouns:
        return True
    value = match_longest(
        vocabulary.values, [vocabulary.correct_spelling(word) for word in tokens.words[end : end + MAX_ENTRY_WORDS]], 0
    )
    before_value = value is not None and (measured or value[0][0].fields[0] in vocabulary.catalog.facet_columns)
    if vocabulary.has_prices:
        return measured and (before_value or tokens.word(at) not in WORD_SETS.part_of_names)
    owned = tokens.word(at - 1) in WORD_SETS.possessives
    always = _is_superlative(tokens.word(at)) or (tokens.word(at),) in MEASURED_SORT_WORDS
    return before_value or (measured and always and not owned and tokens.word(at) not in WORD_SETS.part_of_names)


def _by_column(tokens: Tokens, at: int, measures: NumericColumns) -> Phrase | None:
    if not (degree := match_longest(DEGREE_WORDS, tokens.words, at)):
        return None
    start = end = degree[1] + (tokens.word(degree[1]) in ("in", "on"))
    while end < len(tokens) and measures.is_column_word(tokens.singulars[end]):
        end += 1
    named = [
        measure for measure in measures.find_by_words(tokens.singulars[start:end]) if "year" not in measure.dimensions
    ]
    if not named or tokens.word(start) in ("people", "time", "life", "off"):  # "a good time", "most people"
        return None
    sign = 1 if degree[0] == "high" else -1
    return Phrase(
        "leaning", at, end, (min(named, key=lambda m: m.range_end != ("max" if sign > 0 else "min")).name,), [sign]
    )


def _is_superlative(word: str) -> bool:
    return word.endswith("est") or word in ("most", "least", "worst")


def _is_comparative(phrase: Phrase, tokens: Tokens) -> bool:
    return bool(WORD_SETS.comparatives & set(tokens.words[phrase.first : phrase.end]))


def build_sort_preference(phrase: Phrase, tokens: Tokens, vocabulary: Vocabulary, query: str) -> SortPreference:
    """A superlative settles the order, unless the request also describes some items in words. Words that
    pick out no items, as "laptop" does among laptops, must not drown a leaning."""
    denied, selective = phrase.stance is Stance.REJECTED, vocabulary.is_selective(query)
    if _is_superlative(tokens.word(phrase.first)) and not denied:
        weight = (
            STRONG_SORT_WEIGHT if selective else STRONG_SORT_WEIGHT * len(vocabulary.catalog)
        )  # enough for one place to outweigh the rest
    else:
        weight = STRONG_SORT_WEIGHT if query and not selective else 1
    return {
        "field": next(iter(phrase.fields), None),
        "sign": phrase.values[0] * (-1 if denied else 1),
        "weight": weight,
    }


def build_comparative_bounds(
    leanings: list[Phrase], titles: list[Phrase], tokens: Tokens, catalog: Catalog
) -> tuple[list[Constraint], list[Note]]:
    """In "like Alien but newer", Alien's year is a bound. An item that follows "than" is the only yardstick."""
    constraints, notes = [], []
    for phrase in leanings:
        denied = phrase.stance is Stance.REJECTED
        if not (phrase.fields and _is_comparative(phrase, tokens) and (denied or phrase.stance is Stance.REQUIRED)):
            continue
        own = [
            title for title in titles if title.first > phrase.first and "than" in tokens.words[phrase.end : title.first]
        ]
        if not (rows := [title.values[0] for title in own[:1] or ([] if denied else titles) if title.values]):
            continue
        source = tokens.quote(phrase.first, own[0].end if own else phrase.end)
        known = [value for value in catalog.number_columns[phrase.fields[0]][rows].tolist() if not math.isnan(value)]
        if not known:
            why = f"{catalog.titles[rows[0]]} has no {phrase.fields[0]}"
            notes.append(note("not_checked", f"“{source}” was not checked: {why}."))
        elif phrase.values[0] > 0:
            constraints.append(make_constraint(phrase.fields, "max" if denied else "above", max(known), source))
        else:
            constraints.append(make_constraint(phrase.fields, "min" if denied else "below", min(known), source))
    return constraints, notes
