"""Exact orders in a request: "price low to high", "oldest first", "sort by rating", "a-z".

    order     = [lead] (key [direction] | direction [["by"] key])
    lead      = "sort them by" | "in order of" | "by" | ...
    direction = "ascending" | "a to z" | pole "to" pole | pole [key] "first" | "starting with" pole
    pole      = a degree ("lowest"), or a sort word that implies its key ("cheapest")

A key without a direction needs a lead.
"""

from dataclasses import dataclass, replace

from ....core.text import join_words
from ..lexicon import (
    CUES,
    DEGREE_WORDS,
    DIMENSION_WORDS,
    EVENTS,
    MEASURED_SORT_WORDS,
    SORT_DIRECTIONS,
    SORT_KEYS,
    SORT_WORDS,
    UNITS,
    WORD_SETS,
    is_content_word,
    match_longest,
    to_word_key,
)
from ..phrases import Phrase, Tokens
from ..units import expand_column_word
from ..vocabulary import Vocabulary
from .amounts import parse_number
from .sort_preferences import SIGNS, STRONG_SORT_WEIGHT, SortPreference

_MAX_KEY_WORDS = 3
_DESCENDING_DIMENSIONS = {"rating", "reviews", "year", "percentage", "memory"}
"""With no direction given, these are sorted from high to low, and all else from low to high."""
_LINKS = (",", ":", "(", "-", "in", "from", "with", "the")
"""What may stand between the parts of an order: "by price, from the lowest to the highest"."""
_ORDER_NOUNS = ("order", "direction")
_SORTED_THINGS = ("them", "it", "these", "those", "that", "everything", "all", "the", "results", "list", "this")


@dataclass(eq=False)
class SortOrder(Phrase):
    """An exact order, with the `fields` and `values` of a sort phrase.

    Its kind is that of a full stop: it stands apart from the rest of the request, so that no negation or plot
    reaches it in "nothing about sharks oldest first".
    """


@dataclass(frozen=True)
class _Key:
    """What to sort by."""

    field: str | None = None
    """A column, or None for popularity."""
    default_sign: int = 1
    missing: str = ""
    """What the request calls the key, if the catalogue lacks it."""


@dataclass(frozen=True)
class _Direction:
    sign: int
    """1 for high values first, -1 for low ones first."""
    end: int
    key: _Key | None = None
    """The key that its words imply, as "cheapest first" does."""


def find_sort_orders(tokens: Tokens, vocabulary: Vocabulary) -> list[Phrase]:
    """Return a phrase for each order in the request: a `SortOrder`, or an unchecked one if no column fits."""
    phrases: list[Phrase] = []
    start = 0
    while start < len(tokens):
        is_further_key = bool(phrases) and set(tokens.words[phrases[-1].end : start]) <= {",", "and"}
        phrase = _parse_order(tokens, start, vocabulary, is_further_key) or _parse_recency(tokens, start, vocabulary)
        if not phrase:
            start += 1
            continue
        if CUES.get((tokens.word(start - 1),)) in ("not", "dont"):  # "don't sort by price"
            phrase = Phrase("filler", start - 1, phrase.end)
        elif not phrases:
            phrases += _find_distant_verb(tokens, start)
        phrases.append(phrase)
        start = phrase.end
    return phrases


def build_exact_preferences(phrases: list[Phrase]) -> list[SortPreference]:
    """Return the sort preference of each order among a request's phrases, the deciding one first."""
    return [
        {"field": next(iter(order.fields), None), "sign": order.values[0], "weight": STRONG_SORT_WEIGHT, "exact": True}
        for order in phrases
        if isinstance(order, SortOrder)
    ]


def _find_distant_verb(tokens: Tokens, order_start: int) -> list[Phrase]:
    """Return filler for the "rank" of "rank the comedies by year", which is not to be searched for."""
    for position in range(order_start):
        if _is_distant_verb(tokens, position):
            return [Phrase("filler", position, position + 1)]
    return []


def _is_distant_verb(tokens: Tokens, position: int) -> bool:
    """Tell "order the comedies" from "law and order" and "some sort of comedy"."""
    previous_word = tokens.word(position - 1)
    opens_command = previous_word in ("", ".", ",", "please", "you", "now", "then", "just")
    return tokens.word(position) in WORD_SETS.sort_verbs and opens_command and tokens.word(position + 1) != "of"


def _parse_order(tokens: Tokens, start: int, vocabulary: Vocabulary, is_further_key: bool) -> Phrase | None:
    """Parse the order that starts here. `is_further_key` says that it follows another: "then by price"."""
    if not tokens[start].is_word:
        return None
    position, has_verb = _parse_lead(tokens, start, is_further_key)
    has_lead = position > start
    if tokens.word(position - 1) == "by" and not has_verb:  # "sort the comedies by director"
        has_verb = any(_is_distant_verb(tokens, earlier) for earlier in range(start))

    key_start = _skip(tokens, position, _LINKS) if has_lead else position
    direction = _parse_direction(tokens, position, vocabulary) or _parse_direction(tokens, key_start, vocabulary)
    if direction:
        key, end = _parse_key_after(tokens, direction, vocabulary)
    elif match := _parse_key(tokens, key_start, vocabulary):
        key, end = match
        if not has_lead and _is_part_of_amount(tokens, start):
            return None
        direction = _parse_direction_after(tokens, end, key, vocabulary)
        is_label = key.field in vocabulary.catalog.rows_by_value  # "by author Jane Austen"
        is_complete = not is_content_word(tokens.words, end) and not parse_number(tokens, end)
        if direction:
            end = direction.end
        elif not (has_verb or (has_lead and is_complete and not is_label)):
            return None
    elif has_lead and (pole := _parse_pole(tokens, key_start, vocabulary)) and pole.key:  # "sort by newest"
        if not has_verb and is_content_word(tokens.words, pole.end):  # "by popular authors"
            return None
        direction, key, end = pole, pole.key, pole.end
    elif has_verb and tokens.word(position - 1) == "by" and tokens.word(key_start).isalpha():
        end = key_start + 1
        while end < key_start + _MAX_KEY_WORDS and _is_key_word(tokens, end, vocabulary):
            end += 1
        key = _Key(missing=f"“{tokens.quote(key_start, end)}”")
        direction = _parse_direction_after(tokens, end, key, vocabulary)
        end = direction.end if direction else end
    else:
        return None

    if not key and not has_lead and not _is_set_apart(tokens, start, end):  # "low to high heat"
        return None
    return _make_order(tokens, start, end, key, direction, vocabulary)


def _parse_recency(tokens: Tokens, start: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse "recently added" or "newly listed", where one column of dates records that event."""
    position = start + 1 if tokens.word(start) == "most" else start
    is_the_users = tokens.word(start - 1) in ("i", "ive", "we", "weve", "have")  # "I recently added it"
    if tokens.word(position) not in ("recently", "newly") or is_the_users:
        return None
    event = EVENTS.get((tokens.word(position + 1),))
    columns = [column for column in vocabulary.time_columns if column.has_days and event in column.events]
    if len(columns) != 1:
        return None
    return SortOrder(".", start, position + 2, (columns[0].name,), [1])


def _make_order(
    tokens: Tokens, start: int, end: int, key: _Key | None, direction: _Direction | None, vocabulary: Vocabulary
) -> Phrase:
    """Return the phrase for an order, with a remark on any key or direction that had to be assumed."""
    remark = ""
    if not key:
        price = vocabulary.numeric_columns.find_primary("price")
        if not price:
            return Phrase("unchecked", start, end, remark="it names no column to sort by")
        key = _Key(price.name)
        remark = "it names no column"
    if key.missing:
        return Phrase("unchecked", start, end, remark=f"no column was recognised for {key.missing}")
    sign = direction.sign if direction else key.default_sign
    if not direction and key.field in vocabulary.catalog.number_columns:
        remark = f"it gives no direction, so the {'highest' if sign > 0 else 'lowest'} come first"
    if tokens.word(end) == ")":
        end += 1
    return SortOrder(".", start, end, (key.field,) if key.field else (), [sign], remark=remark)


def _skip(tokens: Tokens, position: int, words: tuple[str, ...]) -> int:
    """Return the first position from here whose word is not among `words`."""
    while tokens.word(position) in words:
        position += 1
    return position


def _is_part_of_amount(tokens: Tokens, position: int) -> bool:
    """Tell the "stars" of "4 stars, low to high" from the "price" of "under 50 price low to high"."""
    if tokens.word(position) in ("price", "rating", "year"):
        return False
    follows_unit = (tokens.word(position - 1),) in UNITS
    return parse_number(tokens, position - 2 if follows_unit else position - 1) is not None


def _is_set_apart(tokens: Tokens, start: int, end: int) -> bool:
    """Return whether a span ends its clause, and doesn't say what range a feature has."""
    return not is_content_word(tokens.words, end) and tokens.word(start - 1) not in ("adjustable", "goes", "ranges")


def _parse_lead(tokens: Tokens, start: int, is_further_key: bool) -> tuple[int, bool]:
    """Return the end of the words that announce an order, or `start`, and whether they leave no doubt."""
    position = start
    if is_further_key and tokens.word(position) == "then":
        return _skip(tokens, position + 1, ("by",)), tokens.word(position + 1) == "by"
    if match_longest(SORT_DIRECTIONS, tokens.words, start + 1) and tokens.word(start) == "in":
        return start, False  # "in order of release"
    if tokens.words[start : start + 3] == ["in", "order", "of"]:
        return start + 3, True
    if tokens.word(start) == "by":
        return start + 1, False
    if tokens.word(start) not in WORD_SETS.sort_verbs or tokens.word(start + 1) == "of":
        return start, False
    position = _skip(tokens, start + 1, _SORTED_THINGS)
    if tokens.words[position : position + 3] == ["in", "order", "of"]:
        return position + 3, True
    if tokens.words[position : position + 2] == ["according", "to"]:
        return position + 2, True
    if tokens.word(position) in ("by", "on", ":"):
        is_person = tokens.word(position + 1) in WORD_SETS.possessives  # "ordered by my wife"
        return position + 1, not is_person
    return position, False


def _parse_key(tokens: Tokens, start: int, vocabulary: Vocabulary) -> tuple[_Key, int] | None:
    """Parse the longest name of something to sort by, and return it with its end."""
    for end in range(min(start + _MAX_KEY_WORDS + 1, len(tokens)), start, -1):
        if key := _find_key(tokens.singulars[start:end], vocabulary):
            return key, end
    return None


def _find_key(words: list[str], vocabulary: Vocabulary) -> _Key | None:
    """Return what these singular words name: a column, or a dimension that no column measures."""
    catalog = vocabulary.catalog
    columns = vocabulary.numeric_columns
    if words[0] in ("of", "in", "the", "to") or words[-1] in ("of", "in", "the", "to"):
        return None
    dimensions = SORT_KEYS.get(tuple(words), "").split()
    if dimensions == ["title"]:
        return _Key("title", -1)
    if dimensions == ["popularity"]:
        return _find_dimension_key(["reviews"], vocabulary)
    for name, column_type in catalog.column_types.items():
        is_sortable = column_type != "number" and name not in (*catalog.prose_columns, *catalog.flag_columns)
        if is_sortable and to_word_key(name) == tuple(words):
            return _Key(name, 1 if name in catalog.date_columns else -1)

    is_count = bool(WORD_SETS.counts & set(words))  # "number of ratings"
    specific = ["review" if is_count and word == "rating" else word for word in words if word not in WORD_SETS.generic]
    for column in columns.find_by_words(specific):
        if all(expand_column_word(word) & column.words for word in specific):
            is_descending = column.dimensions & _DESCENDING_DIMENSIONS or column.words & WORD_SETS.more_is_better
            return _Key(column.name, 1 if is_descending else -1)
    if not dimensions and len(specific) == 1 and specific[0] not in WORD_SETS.also_nouns | {"running", "range", "off"}:
        senses = expand_column_word(specific[0])
        dimensions = [dimension for dimension, names in DIMENSION_WORDS.items() if names & senses]
    if not dimensions:
        return None
    return _find_dimension_key(dimensions, vocabulary)


def _find_dimension_key(dimensions: list[str], vocabulary: Vocabulary) -> _Key:
    """Return the key for the first of the dimensions that the catalogue measures."""
    sign = 1 if dimensions[0] in _DESCENDING_DIMENSIONS else -1
    if dimensions == ["reviews"] and vocabulary.has_likes:
        return _Key(None, sign)
    column = vocabulary.numeric_columns.find_primary(*dimensions)
    if dimensions == ["year"]:  # a date orders the items of one year too
        dates = vocabulary.catalog.date_columns
        release_dates = [name for name in dates if DIMENSION_WORDS["year"] & set(to_word_key(name))]
        if release_dates or (dates and not column):
            return _Key((release_dates or dates)[0], sign)
    if column:
        return _Key(column.name, sign)
    return _Key(missing=join_words(dimensions, "or"))


def _is_key_word(tokens: Tokens, position: int, vocabulary: Vocabulary) -> bool:
    return is_content_word(tokens.words, position) and not _parse_direction(tokens, position, vocabulary)


def _parse_key_after(tokens: Tokens, direction: _Direction, vocabulary: Vocabulary) -> tuple[_Key | None, int]:
    """Return the key of "descending price" or "a-z by author" and its end, or else the direction's own."""
    key_start = _skip(tokens, direction.end, ("by", "of", "on", "in"))
    match = _parse_key(tokens, key_start, vocabulary)
    if match and (key_start > direction.end or not direction.key):
        key, end = match
        return key, _skip(tokens, end, _ORDER_NOUNS)
    return direction.key, direction.end


def _parse_direction_after(tokens: Tokens, key_end: int, key: _Key, vocabulary: Vocabulary) -> _Direction | None:
    """Parse the direction that follows a key, unless it is about another: "by rating, cheapest first"."""
    for start in range(key_end, _skip(tokens, key_end, _LINKS) + 1):
        direction = _parse_direction(tokens, start, vocabulary)
        if not direction:
            continue
        implied = direction.key
        is_alphabetical = implied is not None and implied.field == "title"
        if not implied or is_alphabetical or implied.missing or key.missing or implied.field == key.field:
            return direction
        return direction if {implied.field, key.field} & set(vocabulary.catalog.date_columns) else None
    return None


def _parse_direction(tokens: Tokens, start: int, vocabulary: Vocabulary) -> _Direction | None:
    """Parse "in descending order", "a-z", "from low to high", "oldest first" or "starting with the newest"."""
    position = start + 1 if tokens.word(start) in ("in", "from") else start
    if match := match_longest(SORT_DIRECTIONS, tokens.words, position):
        meaning, end = match
        *dimensions, pole_name = meaning.split()
        key = None
        if dimensions == ["title"]:
            key = _Key("title")
        elif dimensions:
            key = _find_dimension_key(dimensions, vocabulary)
        end = _skip(tokens, end, _ORDER_NOUNS)
        is_name = position == start and is_content_word(tokens.words, end) and not _parse_key(tokens, end, vocabulary)
        if is_name or (tokens.word(end) == "of" and tokens.word(end - 1) not in _ORDER_NOUNS):
            return None  # "a chronological account", "the A to Z of cooking"
        return _Direction(SIGNS[pole_name], end, key)

    opens = tokens.word(start) in ("start", "starting", "begin", "beginning")
    if opens and tokens.word(start + 1) in ("with", "from", "at"):
        pole = _parse_pole(tokens, _skip(tokens, start + 2, ("the",)), vocabulary)
        return pole if pole and pole.key and not is_content_word(tokens.words, pole.end) else None

    pole = _parse_pole(tokens, _skip(tokens, position, ("the",)), vocabulary)
    if not pole:
        return None
    return _parse_pole_range(tokens, pole, vocabulary) or _parse_pole_place(tokens, pole)


def _parse_pole_range(tokens: Tokens, pole: _Direction, vocabulary: Vocabulary) -> _Direction | None:
    """Parse the rest of "low to high" or "cheapest to most expensive", after its first pole."""
    position = _skip(tokens, pole.end, ("to", "-", ">", "down", "up", "the"))
    is_hyphenated = position == pole.end and position < len(tokens) and tokens.text[tokens[position].start - 1] == "-"
    if "to" not in tokens.words[pole.end : position] and not (is_hyphenated or tokens.word(pole.end) in ("-", ">")):
        return None
    other = _parse_pole(tokens, position, vocabulary)
    if not other or (other.sign == pole.sign and other.key == pole.key):
        return None
    if is_hyphenated and is_content_word(tokens.words, other.end):  # "a high-low dress"
        return None
    return _Direction(pole.sign, _skip(tokens, other.end, _ORDER_NOUNS), pole.key or other.key)


def _parse_pole_place(tokens: Tokens, pole: _Direction) -> _Direction | None:
    """Parse the rest of "oldest first", "cheapest ones at the top" or "the longest last", after its pole."""
    position = pole.end
    if tokens.word(position) in ("one", "ones") or CUES.get((tokens.word(position),)) == "medium":
        position += 1
    for place, sign in (("first", 1), ("at the top", 1), ("on top", 1), ("last", -1), ("at the bottom", -1)):
        end = position + len(place.split())
        if tokens.words[position:end] != place.split():
            continue
        starts_noun = is_content_word(tokens.words, end) or tokens.word(end) in ("time", "year", "week", "night")
        if not starts_noun and CUES.get((tokens.word(end),)) != "medium":  # "a cheap first aid kit"
            return replace(pole, sign=sign * pole.sign, end=end)
    return None


def _parse_pole(tokens: Tokens, start: int, vocabulary: Vocabulary) -> _Direction | None:
    """Parse one end of a scale, whichever way is longest: "cheapest", "lowest price", "lowest"."""
    poles = []
    if degree := match_longest(DEGREE_WORDS, tokens.words, start):
        pole_name, end = degree
        if match := _parse_key(tokens, end, vocabulary):
            poles.append(_Direction(SIGNS[pole_name], match[1], match[0]))
    for table in (SORT_WORDS, MEASURED_SORT_WORDS):
        if word := match_longest(table, tokens.words, start):
            *dimensions, pole_name = word[0].split()
            poles.append(_Direction(SIGNS[pole_name], word[1], _find_dimension_key(dimensions, vocabulary)))
    if tokens.word(start) in ("best", "worst"):
        sign = 1 if tokens.word(start) == "best" else -1
        poles.append(_Direction(sign, start + 1, _find_dimension_key(["rating"], vocabulary)))
    elif degree:
        poles.append(_Direction(SIGNS[degree[0]], degree[1]))
    return max(poles, key=lambda pole: pole.end, default=None)
