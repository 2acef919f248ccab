"""Preferences for high or low values, with no number: "cheap", "the newest", "low in sugar".

Beside a named item, a comparative is a bound too: "lighter than the Slate 14".
"""

import math
from typing import NotRequired

from typing_extensions import TypedDict

from ....core.notes import Note, note
from ...catalog.catalog import Catalog
from ...catalog.filters import Constraint, Op, make_constraint
from ...text.tokens import extract_terms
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
from .amounts import parse_number

STRONG_SORT_WEIGHT = 4
"""The weight of a sort preference that is to outweigh how well items' texts fit, but not everything."""

MAX_SORTED_QUERY_TERMS = 4
"""With a longer query, too few items match it all for a superlative to sort them."""
SIGNS = {"high": 1, "low": -1}


class SortPreference(TypedDict):
    field: str | None
    """A column, or None for popularity. Only an exact order can have one that isn't numeric."""
    sign: int
    """1 to prefer high values, -1 to prefer low ones."""
    weight: float
    """1 for a mild preference."""
    exact: NotRequired[bool]
    """Whether the relevant items are listed in exactly this order. Of several, the first decides."""


def sort_word_dimensions(word: str) -> list[str]:
    """Return the dimensions that a word is about, if any: ["weight"] for "lighter"."""
    meaning = SORT_WORDS.get((word,)) or MEASURED_SORT_WORDS.get((word,)) or ""
    return meaning.split()[:-1]


def parse_sort_phrase(tokens: Tokens, start: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse a sort word ("cheap") or a degree of a column ("low in sugar"), whichever is longer.

    The phrase is unchecked if no column measures the word. It has no fields if it is about popularity.
    """
    phrases = [
        _parse_sort_word(tokens, start, vocabulary),
        _parse_column_degree(tokens, start, vocabulary.numeric_columns),
    ]
    return max(filter(None, phrases), key=lambda phrase: phrase.end, default=None)


def follows_sort_phrase(tokens: Tokens, position: int, vocabulary: Vocabulary) -> bool:
    """Return whether a phrase such as "cheaper" or "more storage" ends at a position."""
    for start in range(max(position - 4, 0), position + 1):
        phrase = parse_sort_phrase(tokens, start, vocabulary)
        if phrase and phrase.end == position:
            return True
    return False


def _parse_sort_word(tokens: Tokens, start: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse a word that implies its column: "cheap", "highly rated", "lightweight", "popular"."""
    general_match = match_longest(SORT_WORDS, tokens.words, start)
    match = general_match or match_longest(MEASURED_SORT_WORDS, tokens.words, start)
    if not match:
        return None
    meaning, end = match
    if tokens.word(end) == "than" and parse_number(tokens, end + 1) and tokens.word(start) in ("rated", "reviewed"):
        return None  # "rated higher than 4" is a bound
    *dimensions, direction = meaning.split()
    column = vocabulary.numeric_columns.find_primary(*dimensions)
    if not column and not general_match:  # "lightweight" is then a plain word, to search for
        return None
    is_unambiguous = dimensions[0] in ("price", "rating")
    if not is_unambiguous and not _is_about_items(tokens, start, end, bool(column), vocabulary):
        return None
    if dimensions == ["reviews"] and (vocabulary.has_likes or not column):  # by popularity
        return Phrase("sort", start, end, values=[SIGNS[direction]])
    if not column:
        return make_unchecked_phrase(start, end, *dimensions)
    return Phrase("sort", start, end, (column.name,), [SIGNS[direction]])


def _is_about_items(tokens: Tokens, start: int, end: int, has_column: bool, vocabulary: Vocabulary) -> bool:
    """Return whether a sort word describes the items.

    Before a noun, it may belong to a plot ("a famous detective") or to a name ("long sleeves").
    """
    if not is_content_word(tokens.words, end) or tokens.word(end) in WORD_SETS.genre_nouns:
        return True  # "something recent", "an old epic"
    word = tokens.word(start)
    following = [vocabulary.correct_spelling(later) for later in tokens.words[end : end + MAX_ENTRY_WORDS]]
    precedes_value = False  # "an old western"
    if alias := match_longest(vocabulary.values, following, 0):
        matches, _ = alias
        precedes_value = has_column or matches[0].fields[0] in vocabulary.catalog.facet_columns
    may_be_name = word in WORD_SETS.part_of_names
    if vocabulary.has_prices:  # goods have no plots: "a lightweight tent"
        return has_column and (precedes_value or not may_be_name)
    if precedes_value:
        return True
    if not has_column or may_be_name or tokens.word(start - 1) in WORD_SETS.possessives:
        return False  # "his oldest friend"
    return _is_superlative(word) or (word,) in MEASURED_SORT_WORDS  # "the newest releases"


def _parse_column_degree(tokens: Tokens, start: int, columns: NumericColumns) -> Phrase | None:
    """Parse a degree and a column's name: "low in sugar", "long battery life", "most RAM"."""
    match = match_longest(DEGREE_WORDS, tokens.words, start)
    if not match:
        return None
    direction, name_start = match
    if tokens.word(name_start) in ("in", "on"):
        name_start += 1
    if tokens.word(name_start) in ("people", "time", "life", "off"):  # "a good time", "most people"
        return None
    end = name_start
    while end < len(tokens) and columns.is_column_word(tokens.singulars[end]):
        end += 1
    named = columns.find_by_words(tokens.singulars[name_start:end])
    named = [column for column in named if "year" not in column.dimensions]
    if not named:
        return None
    range_end = "max" if direction == "high" else "min"  # "many players" is about `max_players`
    column = next((column for column in named if column.range_end == range_end), named[0])
    return Phrase("sort", start, end, (column.name,), [SIGNS[direction]])


def _is_superlative(word: str) -> bool:
    return word.endswith("est") or word in ("most", "least", "worst")


def _is_comparative(phrase: Phrase, tokens: Tokens) -> bool:
    return bool(WORD_SETS.comparatives & set(tokens.words[phrase.first : phrase.end]))


def build_sort_preference(phrase: Phrase, tokens: Tokens, vocabulary: Vocabulary, query: str) -> SortPreference:
    """Return the preference of a sort phrase, weighted against the request's search `query`.

    A lone superlative ("the cheapest") is an exact order, unless the query is long. A query that
    picks out no items, as "laptop" does among laptops, must not drown a plain preference ("a cheap
    laptop").
    """
    is_rejected = phrase.stance is Stance.REJECTED
    is_superlative = _is_superlative(tokens.word(phrase.first)) and not is_rejected
    query_is_selective = vocabulary.is_selective(query)
    if is_superlative and not query_is_selective:
        weight = STRONG_SORT_WEIGHT * len(vocabulary.catalog)  # one rank outweighs all other signals
    elif is_superlative or (query and not query_is_selective):
        weight = STRONG_SORT_WEIGHT
    else:
        weight = 1
    sign = phrase.values[0]
    preference: SortPreference = {
        "field": phrase.fields[0] if phrase.fields else None,
        "sign": -sign if is_rejected else sign,
        "weight": weight,
    }
    is_lone = is_superlative and _count_superlatives(tokens, vocabulary) == 1  # not "cheapest and lightest"
    is_the_users = tokens.word(phrase.first - 1) in ("my", "our")  # "my latest favourite"
    if is_lone and not is_the_users and len(extract_terms(query)) <= MAX_SORTED_QUERY_TERMS:
        preference["exact"] = True
    return preference


def _count_superlatives(tokens: Tokens, vocabulary: Vocabulary) -> int:
    starts = [position for position, word in enumerate(tokens.words) if _is_superlative(word)]
    return sum(parse_sort_phrase(tokens, start, vocabulary) is not None for start in starts)


def keep_sort_preferences(
    old: list[SortPreference], new: list[SortPreference], constraints: list[Constraint]
) -> list[SortPreference]:
    """Return the old preferences that still hold after a later message's preferences and constraints.

    A new one replaces those on its column, and a new exact order replaces the last. A constraint replaces a mild
    preference on its column, but not an exact order.
    """
    sorted_fields = [sort["field"] for sort in new]
    constrained_fields = [constraint["field"] for constraint in constraints]
    has_new_order = any(sort.get("exact") for sort in new)
    kept = []
    for sort in old:
        is_replaced = has_new_order if sort.get("exact") else sort["field"] in constrained_fields
        if not is_replaced and sort["field"] not in sorted_fields:
            kept.append(sort)
    return kept


def build_comparative_bounds(
    sort_phrases: list[Phrase], titles: list[Phrase], tokens: Tokens, catalog: Catalog
) -> tuple[list[Constraint], list[Note]]:
    """Return the bounds that comparatives set beside named items, and notes where a value is missing.

    In "like Alien but newer", the year must be above that of every named item. An item that follows
    "than" is the only one compared with, and a negated comparative needs such an item: "no more
    expensive than the Slate 14".
    """
    constraints, notes = [], []
    for phrase in sort_phrases:
        is_rejected = phrase.stance is Stance.REJECTED
        is_firm = is_rejected or phrase.stance is Stance.REQUIRED
        if not (phrase.fields and is_firm and _is_comparative(phrase, tokens)):
            continue
        if than_title := _find_title_after_than(phrase, titles, tokens):
            compared = [than_title]
            source = tokens.quote(phrase.first, than_title.end)
        elif is_rejected:
            continue
        else:
            compared = titles
            source = tokens.quote(phrase.first, phrase.end)
        rows = [title.values[0] for title in compared if title.values]
        if not rows:
            continue
        field = phrase.fields[0]
        cells = catalog.number_columns[field][rows].tolist()
        values = [value for value in cells if not math.isnan(value)]
        if not values:
            reason = f"{catalog.titles[rows[0]]} has no {field}"
            notes.append(note("not_checked", f"“{source}” was not checked: {reason}."))
        elif phrase.values[0] > 0:
            op: Op = "max" if is_rejected else "above"
            constraints.append(make_constraint(phrase.fields, op, max(values), source))
        else:
            op = "min" if is_rejected else "below"
            constraints.append(make_constraint(phrase.fields, op, min(values), source))
    return constraints, notes


def _find_title_after_than(phrase: Phrase, titles: list[Phrase], tokens: Tokens) -> Phrase | None:
    for title in titles:
        if title.first > phrase.first and "than" in tokens.words[phrase.end : title.first]:
            return title
    return None
