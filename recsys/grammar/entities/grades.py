"""Age ratings, and ranges of them or of sizes: "rated R", "PG-13 or below", "no bigger than M"."""

import math
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import NamedTuple

from ..lexicon import COMPARATORS, TRAILING_COMPARATORS, is_content_word, match_longest
from ..phrases import Phrase, Tokens
from ..quantities.amounts import parse_number, parse_unit
from ..scales import BOARD_WORDS, RATING_WORDS, SIZE_WORDS, Scale, to_certificate_key, to_grade_key
from ..vocabulary import Vocabulary

_MAX_GRADE_TOKENS = 4
_MAX_LIST_TOKENS = 12
_RANGE_LINKS = ("to", "-", "through", "thru")
_OPPOSITE_OPS = {"above": "max", "below": "min"}
_STEP = 0.01
"""Less than the distance between any two grades."""
_ADULT_AGE = 18
_USUAL_BEST_RATING = 10
_PLAIN_GRADES = frozenset("all al ec ao ua uc tp gp rx ka everyone teen mature small medium med large".split())
"""Grades that are also words, besides single letters and numbers."""


@dataclass(eq=False)
class GradeRange(Phrase):
    """A phrase of the kind "value" whose `values` are a stretch of a scale."""

    other_grades: list = field(default_factory=list)
    """The rest of the scale, which is what a refusal of the stretch asks for."""


class _Grade(NamedTuple):
    rank: float
    key: str
    end: int
    is_clear: bool
    """Whether it can be nothing else: "PG-13", "size 10", "rated R"."""


class _Stretch(NamedTuple):
    low: float
    high: float
    end: int
    is_clear: bool


def find_grades(tokens: Tokens, vocabulary: Vocabulary) -> list[Phrase]:
    """Return a phrase for each age rating and each range of grades, in order. One size alone is left to `values`."""
    phrases: list[Phrase] = []
    start = 0
    while vocabulary.scales and start < len(tokens):
        found = [_parse_phrase(tokens, start, scale, vocabulary, phrases) for scale in vocabulary.scales]
        if phrase := max(filter(None, found), key=lambda phrase: phrase.end, default=None):
            phrases.append(phrase)
        start = phrase.end if phrase else start + 1
    return phrases


def _parse_phrase(
    tokens: Tokens, start: int, scale: Scale, vocabulary: Vocabulary, earlier: list[Phrase]
) -> Phrase | None:
    body_start = _skip_announcement(tokens, start, scale)
    is_announced = body_start > start
    stretch = _parse_stretch(tokens, body_start, scale)
    is_meant = stretch and (is_announced or stretch.is_clear)
    if stretch and is_meant and not _has_rival_numbers(tokens, start, stretch.end, scale, vocabulary):
        return _build_range(tokens, start, _intersect_with_next(tokens, stretch, scale), scale)
    if scale.kind != "age":
        return None
    if phrase := _parse_viewer_age(tokens, start, scale, vocabulary):
        return phrase
    grade = _parse_grade(tokens, body_start, scale)
    if not grade or _has_rival_numbers(tokens, start, grade.end, scale, vocabulary):
        return None
    is_listed = _is_listed(tokens, start, grade, scale, earlier)
    if not (is_announced or grade.is_clear or is_listed):
        return None
    values = _find_values(grade, scale) or [tokens.quote(body_start, grade.end)]
    return Phrase("value", start, _skip_announcement(tokens, grade.end, scale), (scale.field,), values)


def _skip_announcement(tokens: Tokens, start: int, scale: Scale) -> int:
    """Return the position after any "rated", "age rating of" or "size:"."""
    words = RATING_WORDS if scale.kind == "age" else SIZE_WORDS
    position = start
    is_modifier = tokens.word(start) in ("age", "content") or tokens.word(start) in scale.field.split("_")[:-1]
    if is_modifier and tokens.word(start + 1) in words:
        position += 1
    if tokens.word(position) not in words:
        return start
    while tokens.word(position) in words:
        position += 1
    is_linked = tokens.word(position) in (":", "of", "is") and _parse_grade(tokens, position + 1, scale)
    return position + 1 if is_linked else position


def _parse_grade(tokens: Tokens, start: int, scale: Scale) -> _Grade | None:
    """Parse the longest name of a grade: "PG-13", "TV-MA", "12A", "extra large", "10"."""
    for end in range(min(start + _MAX_GRADE_TOKENS, len(tokens)), start, -1):
        text = tokens.quote(start, end)
        if not (tokens[start].is_word and tokens[end - 1].is_word) or set(tokens.words[start:end]) & {",", "."}:
            continue
        key = text.lower() if scale.kind == "numbered size" else to_grade_key(text)
        rank = scale.find_rank(key)
        is_spaced_letter = end > start + 1 and " " in text and tokens.word(end - 1) == "a"  # "rated 12 a comedy"
        if rank is None or is_spaced_letter or (text == "a") or "'" in text:
            continue
        if key[0].isdigit() and (parse_unit(tokens, end)[0] or tokens.word(end) in ("/", "out")):
            continue  # "rated 4 stars"
        if scale.kind == "age" and tokens.word(end) == "+" and _is_own_plus(key, scale):
            end += 1
        is_named_after = _skip_announcement(tokens, end, scale) > end and not key.isdigit()  # "R-rated"
        is_plain = len(key) == 1 or key in _PLAIN_GRADES or scale.kind == "numbered size" or key.isdigit()
        return _Grade(rank, key, end, is_named_after or not is_plain)
    return None


def _is_own_plus(key: str, scale: Scale) -> bool:
    """Tell the grade "16+", which an item has, from "PG-13+", which is that grade and those above."""
    return any(str(value).endswith("+") and to_certificate_key(str(value)) == key for value in scale.ranks)


def _parse_bound_grade(tokens: Tokens, start: int, scale: Scale) -> _Grade | None:
    """Parse a grade next to a comparator, where a capital or a size's name is clear enough: "under a size 10"."""
    position = start
    if tokens.word(start) in ("a", "an") and tokens.quote(start, start + 1).islower():
        position += 1
    grade_start = _skip_announcement(tokens, position, scale)
    grade = _parse_grade(tokens, grade_start, scale)
    if not grade:
        return None
    is_letter = grade.key.isalpha() and len(grade.key) == 1
    follows_number = tokens.word(grade_start - 1)[:1].isdigit()  # "2 L or more"
    has_capital = tokens.quote(grade_start, grade.end)[0].isupper()
    is_size = scale.kind == "letter size" and (is_letter or not is_content_word(tokens.words, grade.end))
    is_clear = grade.is_clear or grade_start > position or ((has_capital or is_size) and not follows_number)
    return grade._replace(is_clear=is_clear)


def _parse_stretch(tokens: Tokens, start: int, scale: Scale) -> _Stretch | None:
    """Parse "up to L", "no higher than PG", "PG-13 or below" or "between M and XL"."""
    is_negated = tokens.word(start) in ("no", "not")
    comparator = match_longest(COMPARATORS, tokens.words, start + is_negated)
    if comparator and comparator[0] != "near" and (not is_negated or comparator[0] in _OPPOSITE_OPS):
        op, grade_start = comparator
        if tokens.word(start + is_negated) == "older":  # of a grade, an older one is higher
            op = "above"
        grade = _parse_bound_grade(tokens, grade_start, scale)
        return grade and _make_stretch(_OPPOSITE_OPS[op] if is_negated else op, grade, grade.end)

    has_between = tokens.word(start) == "between"
    if tokens.word(start) in ("a", "an") and tokens.quote(start, start + 1).islower():
        return None
    grade = _parse_bound_grade(tokens, start + has_between, scale)
    if not grade:
        return None
    end = _skip_announcement(tokens, grade.end, scale)  # "PG rated or below"
    link = tokens.word(end)
    is_hyphenated = link != "-" and tokens.text[tokens[end - 1].end :].startswith("-")  # "S-L"
    is_linked = link in _RANGE_LINKS or is_hyphenated or (has_between and link == "and")
    last = _parse_bound_grade(tokens, end if is_hyphenated else end + 1, scale)
    if is_linked and last:
        low, high = sorted((grade.rank, last.rank))
        return _Stretch(low, high, last.end, grade.is_clear or last.is_clear)
    trailing = match_longest(TRAILING_COMPARATORS, tokens.words, end)
    if not trailing or has_between or _starts_amount(tokens, trailing[1]):  # "size M and under $30"
        return None
    op, end = trailing
    if not grade.key.isdigit() and not tokens.word(start - 1)[:1].isdigit():  # "teen or below", but not "2 l or less"
        grade = grade._replace(is_clear=grade.is_clear or scale.kind != "numbered size")
    return _make_stretch("min" if tokens.word(end - 1) == "older" else op, grade, end)


def _starts_amount(tokens: Tokens, start: int) -> bool:
    return tokens.word(start) in ("$", "€", "£", "than", "to") or parse_number(tokens, start) is not None


def _make_stretch(op: str, grade: _Grade, end: int) -> _Stretch:
    low = {"min": grade.rank, "above": grade.rank + _STEP}.get(op, -math.inf)
    high = {"max": grade.rank, "below": grade.rank - _STEP}.get(op, math.inf)
    return _Stretch(low, high, end, grade.is_clear)


def _intersect_with_next(tokens: Tokens, stretch: _Stretch, scale: Scale) -> _Stretch:
    """Join the two bounds of "above PG but below R"."""
    if tokens.word(stretch.end) not in ("and", "but", ","):
        return stretch
    second = _parse_stretch(tokens, stretch.end + 1, scale)
    if not second or math.isinf(stretch.low) == math.isinf(second.low):
        return stretch
    low, high = max(stretch.low, second.low), min(stretch.high, second.high)
    return _Stretch(low, high, second.end, True) if low <= high else stretch


def _build_range(tokens: Tokens, start: int, stretch: _Stretch, scale: Scale) -> GradeRange:
    """Return the phrase of a stretch. A side of the scale that no item is on has the phrase's words for a value."""
    end = _skip_announcement(tokens, stretch.end, scale)
    text = tokens.quote(start, end)
    inside = scale.select(stretch.low, stretch.high)
    outside = scale.select(-math.inf, stretch.low - _STEP / 2) + scale.select(stretch.high + _STEP / 2, math.inf)
    is_numeric = not all(isinstance(value, str) for value in scale.ranks)
    return GradeRange(
        "value",
        start,
        end,
        (scale.field,),
        inside or [-1 if is_numeric else text],
        other_grades=list(dict.fromkeys(outside)) or [-1 if is_numeric else f"not {text}"],
    )


def _parse_viewer_age(tokens: Tokens, start: int, scale: Scale, vocabulary: Vocabulary) -> Phrase | None:
    """Read "for my 8 year old" as the ratings up to that age, unless another column holds ages."""
    number = parse_number(tokens, start)
    if not number or not {"for", "with"}.intersection(tokens.words_before(start, 2)):
        return None
    age, end = number
    age_column = vocabulary.numeric_columns.find_primary("age")
    if age >= _ADULT_AGE or (age_column and age_column.name != scale.field):
        return None
    if tokens.singulars[end : end + 2] not in (["year", "old"], ["yr", "old"]):
        return None
    phrase = _build_range(tokens, start, _Stretch(0, age, end + 2, True), scale)
    phrase.remark = f"it was read as the ratings for ages up to {age:g}"
    return phrase


def _has_rival_numbers(tokens: Tokens, start: int, end: int, scale: Scale, vocabulary: Vocabulary) -> bool:
    """Return whether "rated 7 or above" is about how good an item is. "PEGI 7" and "rated 15" are not."""
    words = tokens.words[start:end]
    numbers = [int(word) for word in words if word.isdecimal()]
    has_named_grade = any(_is_named_grade(tokens, position, scale) for position in range(start, end))
    if scale.kind != "age" or not numbers or has_named_grade or {"age", *BOARD_WORDS}.intersection(words):
        return False
    rating = vocabulary.numeric_columns.find_primary("rating")
    if rating and max(numbers) <= rating.rating_scale:
        return True
    keys = {to_certificate_key(str(value)) for value in scale.ranks}
    is_grade = any(key.lstrip(ascii_lowercase) == str(numbers[0]) and not key.startswith("tv") for key in keys)
    return max(numbers) <= _USUAL_BEST_RATING and not is_grade


def _is_named_grade(tokens: Tokens, start: int, scale: Scale) -> bool:
    grade = _parse_grade(tokens, start, scale)
    return grade is not None and not grade.key.isdigit()


def _is_listed(tokens: Tokens, start: int, grade: _Grade, scale: Scale, earlier: list[Phrase]) -> bool:
    """Return whether a letter or a number is listed with a clearer grade: the G of "G or PG", the 15 of "12A or 15"."""
    links = {"or", "and", ",", "/", "nor"}
    if earlier and earlier[-1].fields == (scale.field,):
        between = set(tokens.words[earlier[-1].end : start])
        if between and between <= links:
            return True
    following: _Grade | None = grade
    while following and tokens.word(following.end) in links and following.end - start < _MAX_LIST_TOKENS:
        following = _parse_grade(tokens, following.end + 1, scale)
        if following and following.is_clear:
            return True
    return False


def _find_values(grade: _Grade, scale: Scale) -> list:
    """Return the column's spellings of a grade: "T" and "Teen", but not PG-13 for "T", though both are from 13."""
    same_age = scale.select(grade.rank, grade.rank)
    keys = {value: to_certificate_key(str(value)) for value in same_age}
    exact = [value for value in same_age if keys[value] == grade.key]
    if exact:
        return exact
    if grade.key in scale.named_ranks:
        return [value for value in same_age if keys[value][0] == grade.key[0] and keys[value][:2] != "tv"]
    return same_age
