"""Vague wishes about a number: "cheap", "the newest", "low in sugar", and beside an item, "lighter than that"."""

import math

from typing_extensions import TypedDict

from ....core.notes import Note, note
from ...catalog.catalog import Catalog
from ...catalog.filters import Constraint, constraint_on
from ..lexicon import DEGREES, LEANINGS, LONGEST, MEASURED_LEANINGS, SETS, is_content, longest
from ..phrases import Phrase, Stance, Tokens, unchecked
from ..units import Measures
from ..vocabulary import Vocabulary

FIRM = 4
"""What a leaning weighs when it is to outweigh how well items' texts fit, though not everything."""


class Leaning(TypedDict):
    field: str | None
    """A number column, or None for popularity."""
    sign: int
    weight: float
    """1 for a mere tilt."""


def dimensions_of(word: str) -> list[str]:
    """What a word such as "lighter" is about."""
    return (LEANINGS.get((word,)) or MEASURED_LEANINGS.get((word,)) or "").split()[:-1] if word != "latest" else []


def read_leaning(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    found = [_by_word(tokens, at, vocabulary), _by_column(tokens, at, vocabulary.measures)]
    return max(filter(None, found), key=lambda phrase: phrase.end, default=None)


def _by_word(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    if not (found := longest(LEANINGS, tokens.words, at) or longest(MEASURED_LEANINGS, tokens.words, at)):
        return None
    (*dimensions, direction), end = found[0].split(), found[1]
    measure, sign = vocabulary.measures.main(*dimensions), [1 if direction == "high" else -1]
    if not (measure or tuple(tokens.words[at:end]) in LEANINGS):
        return None
    if dimensions[0] not in ("price", "rating") and not _is_about_items(tokens, at, end, bool(measure), vocabulary):
        return None
    if dimensions == ["reviews"] and (vocabulary.has_fans or not measure):
        return Phrase("leaning", at, end, values=sign)
    return Phrase("leaning", at, end, (measure.name,), sign) if measure else unchecked(at, end, *dimensions)


def _is_about_items(tokens: Tokens, at: int, end: int, measured: bool, vocabulary: Vocabulary) -> bool:
    """Before a noun, the word may be of a plot ("a famous detective") or of a name ("long sleeves")."""
    if not is_content(tokens.words, end) or tokens.word(end) in SETS.genre_nouns:
        return True
    value = longest(vocabulary.values, [vocabulary.respelt(word) for word in tokens.words[end : end + LONGEST]], 0)
    before_value = value is not None and (measured or value[0][0].fields[0] in vocabulary.catalog.facets)
    if vocabulary.sells:
        return measured and (before_value or tokens.word(at) not in SETS.part_of_names)
    owned = tokens.word(at - 1) in SETS.possessives
    always = _is_superlative(tokens.word(at)) or (tokens.word(at),) in MEASURED_LEANINGS
    return before_value or (measured and always and not owned and tokens.word(at) not in SETS.part_of_names)


def _by_column(tokens: Tokens, at: int, measures: Measures) -> Phrase | None:
    if not (degree := longest(DEGREES, tokens.words, at)):
        return None
    start = end = degree[1] + (tokens.word(degree[1]) in ("in", "on"))
    while end < len(tokens) and measures.names(tokens.singulars[end]):
        end += 1
    named = [measure for measure in measures.named(tokens.singulars[start:end]) if "year" not in measure.dimensions]
    if not named or tokens.word(start) in ("people", "time", "life", "off"):  # "a good time", "most people"
        return None
    sign = 1 if degree[0] == "high" else -1
    return Phrase("leaning", at, end, (min(named, key=lambda m: m.end != ("max" if sign > 0 else "min")).name,), [sign])


def _is_superlative(word: str) -> bool:
    return word.endswith("est") or word in ("most", "least", "worst")


def _is_comparative(phrase: Phrase, tokens: Tokens) -> bool:
    return bool(SETS.comparatives & set(tokens.words[phrase.first : phrase.end]))


def weighed(phrase: Phrase, tokens: Tokens, vocabulary: Vocabulary, query: str) -> Leaning:
    """A superlative settles the order, unless the request also describes some items in words. Words that
    pick out no items, as "laptop" does among laptops, must not drown a leaning."""
    denied, selective = phrase.stance is Stance.REJECTED, vocabulary.is_selective(query)
    if _is_superlative(tokens.word(phrase.first)) and not denied:
        weight = FIRM if selective else FIRM * len(vocabulary.catalog)  # enough for one place to outweigh the rest
    else:
        weight = FIRM if query and not selective else 1
    return {
        "field": next(iter(phrase.fields), None),
        "sign": phrase.values[0] * (-1 if denied else 1),
        "weight": weight,
    }


def compared(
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
        known = [value for value in catalog.numbers[phrase.fields[0]][rows].tolist() if not math.isnan(value)]
        if not known:
            why = f"{catalog.titles[rows[0]]} has no {phrase.fields[0]}"
            notes.append(note("not_checked", f"“{source}” was not checked: {why}."))
        elif phrase.values[0] > 0:
            constraints.append(constraint_on(phrase.fields, "max" if denied else "above", max(known), source))
        else:
            constraints.append(constraint_on(phrase.fields, "min" if denied else "below", min(known), source))
    return constraints, notes
