"""Splitting an English reason into the claims that data could bear out.

A claim is a title, a value of the catalogue, a number, or a run of other words that say something. So a false word
costs one claim, however true the rest of its sentence is.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from ....core.text import truncate
from ....recsys.catalog.catalog import Catalog
from ....recsys.text.titles import to_main_title, to_natural_title
from ....recsys.text.tokens import STOP_WORDS, fold_text, singularize, split_words, stem

Key = tuple[str, ...]

_EMPTY_WORDS = """already also although always another appeal appreciate around ask average away based best better bit
blend book bring built buy called came catalogue choice classic clearly close come consider consistently contain cost
could describe direct dish dollar drawn earlier enjoy enjoyable especially even every exactly excellent expect fan
favorite favourite feature film find fine fit focus follow fond fondness full gave get give given go good got great
high highly history hour however ideal include interest involve item keep keyword kind like likely list look lot love
lover made make many match may mean meaning mention might minute mix movie much must natural near nearness next nice
note novel number offer often one option others overall past people perfect pick play plenty plus praise prefer
preference previous product promoted publish quite random rank rate rating read really reason recent recipe recommend
release review reviewer right rule said same say see seem series set share shop show similar since solid something
sort star still story strong style subject suit sure synthetic tag tale taste tell tend theme therefore thing think
though title top try type use user usual want watch way well went wonderful worth would written yet"""
_EMPTY_STEMS = frozenset(map(stem, _EMPTY_WORDS.split()))
"""Praise, and words that only join claims, which no data could bear out or refute."""
_LIKING_STEMS = frozenset(map(stem, "like love enjoy prefer favour favor appreciate praise".split()))
_DISLIKING_STEMS = frozenset(map(stem, "dislike hate avoid".split()))
_TAKING_STEMS = frozenset(map(stem, "watch saw seen read bought buy rate gave had took review subscribe".split()))
_SUBJECTS = frozenset(["you", "youve", "youre", "they", "user"])
_POSSESSIVES = frozenset(["your", "users"])
_MODALS = frozenset("will would may might should could can must".split())
_NEGATIONS = frozenset("no not non without never nor".split())
_COUNTED = frozenset("user person people reviewer reader viewer customer buyer fan rating review like".split())
_COMPARISONS = {"over": 1, "above": 1, "more than": 1, "under": -1, "below": -1, "less than": -1, "fewer than": -1}
_SENTENCE_ENDS = frozenset(".!?;")
_BACK_TO_ITEM = _MODALS | {"it", "its", "this", "but", "so", "here", "youll", "youd", ":"}
_TOKEN = re.compile("\\d+(?:[.,]\\d+)*(?!\\w)|\\w+(?:['\u2019]\\w+)?|[^\\w\\s]")
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")
_DECADE = re.compile(r"(?:\d\d)?\d0s")
_REWRITES = (
    (re.compile("n['\u2019]t\\b"), " not"),
    (re.compile(r"\b(\w+)[ -]free\b(?! of| from)"), r"no \1"),
    (re.compile(r"\bfree (?:of|from)\b"), "no"),
    (re.compile(r"\b(\w[\w ]*): no\b"), r"no \1"),
    (re.compile(r"(?:\bout of |/ ?)\d+\b"), ""),
)
_SHORTENED_TITLE_LENGTHS = (60, 80)
_MAX_NAME_TOKENS = 40
_LOOKAHEAD = 3


@dataclass(frozen=True)
class Claim:
    kind: Literal["title", "value", "number", "count", "decade", "shared", "popular", "words"]
    text: str
    """As the reason has it. For `shared`, the column in which the item is said to equal another."""
    opinion: int | None = None
    """None if it is of the item. Else it is of what the user liked (1), had (0) or disliked (-1)."""
    is_negated: bool = False
    rows: tuple[int, ...] = ()
    """For a title, the items that have it."""
    comparison: int = 0
    """For a count, 1 if the true one is said to be greater, and -1 if less."""


def to_value_key(text: str) -> Key:
    """Return what all spellings of a catalogue's value share."""
    return tuple(singularize(fold_text(token)) for token in _TOKEN.findall(text))


def find_numbers(text: str) -> set[float]:
    """Return the numbers that a text has."""
    return {float(number.replace(",", "")) for number in _NUMBER.findall(text)}


class ClaimExtractor:
    """Knows a catalogue's titles, values and columns, and finds them in reasons."""

    def __init__(self, catalog: Catalog) -> None:
        self._rows_by_title: dict[Key, list[int]] = defaultdict(list)
        for row, title in enumerate(catalog.titles):
            main_title = to_main_title(title)
            shortened = [truncate(main_title, length) for length in _SHORTENED_TITLE_LENGTHS]
            for spelling in {title, to_natural_title(title), main_title, *shortened}:
                self._rows_by_title[to_value_key(_rewrite(spelling))].append(row)
        columns = [column for column in catalog.rows_by_value if column not in catalog.flag_columns]
        values = (value for column in columns for value in catalog.rows_by_value[column])
        self._values = {to_value_key(_rewrite(value)) for value in values if _has_content(value)}
        self._columns = {stem(fold_text(column)): column for column in columns}
        names = [column for column in catalog.column_types if column not in catalog.flag_columns]
        self._empty_stems = _EMPTY_STEMS | {stem(word) for name in names for word in split_words(name)}

    def extract(self, reason: str, row: int) -> list[Claim]:
        """Return the distinct claims of a reason for the item in this row. To name that item is no claim."""
        tokens = _TOKEN.findall(_rewrite(reason))
        return list(dict.fromkeys(self._scan(tokens, row)))

    def _scan(self, tokens: list[str], row: int) -> Iterator[Claim]:
        words = [fold_text(token) for token in tokens]
        opinion = None
        is_negated = False
        position = 0
        while position < len(tokens):
            word = words[position]
            length, rows = self._match_name(tokens, position)
            claim = None
            if rows:
                if row in rows:
                    opinion = None
                else:
                    claim = Claim("title", " ".join(tokens[position : position + length]), opinion, rows=rows)
                if re.fullmatch(r"\(\d{4}\)", "".join(tokens[position + length : position + length + 3])):
                    length += 3
            elif length:
                claim = Claim("value", " ".join(tokens[position : position + length]), opinion, is_negated)
            elif statement := _match_user_statement(words, position):
                length, opinion = statement
            elif word in _SENTENCE_ENDS or word in _BACK_TO_ITEM:
                opinion = None
                is_negated = False
            elif word == ",":  # what is said of the user goes on only through a list of names
                is_negated = False
                if position + 1 < len(tokens) and not self._match_name(tokens, position + 1)[0]:
                    opinion = None
            elif word in _NEGATIONS:
                is_negated = True
            elif word == "same" and stem(" ".join(words[position + 1 : position + 2])) in self._columns:
                claim = Claim("shared", self._columns[stem(words[position + 1])])
            elif word == "popular":
                claim = Claim("popular", word, is_negated=is_negated)
            elif _DECADE.fullmatch(word):
                claim = Claim("decade", word, opinion, is_negated)
            elif _NUMBER.fullmatch(word):
                claim = _read_number(words, position, opinion)
            elif length := self._count_content_words(tokens, position):
                claim = Claim("words", " ".join(tokens[position : position + length]), opinion, is_negated)
            position += length or 1
            if claim:
                yield claim
                is_negated &= words[position : position + 1] == ["or"]

    def _match_name(self, tokens: list[str], start: int) -> tuple[int, tuple[int, ...]]:
        """Return the length of the longest title or value that starts here, or 0; and a title's rows."""
        key = tuple(singularize(fold_text(token)) for token in tokens[start : start + _MAX_NAME_TOKENS])
        may_be_title = tokens[start][0].isalnum() and not tokens[start][0].islower()
        starts_sentence = not start or tokens[start - 1] in _SENTENCE_ENDS
        for length in range(len(key), 0, -1):
            if key[:length] in self._values:
                return length, ()
            if not may_be_title or key[:length] not in self._rows_by_title:
                continue
            # A capital at the start of a sentence doesn't make a title of "It", nor a digit of "300 users".
            is_plain_word = starts_sentence and not self._is_content_word(tokens[start])
            if length > 1 or not (is_plain_word or tokens[start].isdecimal()):
                return length, tuple(self._rows_by_title[key[:length]])
        return 0, ()

    def _count_content_words(self, tokens: list[str], start: int) -> int:
        end = start
        while end < len(tokens) and self._is_content_word(tokens[end]) and not self._match_name(tokens, end)[0]:
            end += 1
        return end - start

    def _is_content_word(self, token: str) -> bool:
        word = fold_text(token)
        if word == "popular" or word in _NEGATIONS or _DECADE.fullmatch(word) or _NUMBER.fullmatch(word):
            return False
        return _has_content(word, self._empty_stems)


def _has_content(text: str, empty_stems: Collection[str] = ()) -> bool:
    return any(word not in STOP_WORDS and stem(word) not in empty_stems for word in split_words(text))


def _rewrite(text: str) -> str:
    """Put every negation before its word, and drop the top of a rating's scale."""
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text


def _match_user_statement(words: list[str], start: int) -> tuple[int, int] | None:
    """Return the length and the opinion of words such as "you liked" or "your", which turn to the user's history.

    A prediction, such as "you will like", does not.
    """
    if words[start] in _POSSESSIVES and (words[start] == "your" or words[start - 1 : start] in (["the"], ["this"])):
        return 1, 1
    if words[start : start + 3] == ["a", "fan", "of"]:
        return 3, 1
    if words[start] not in _SUBJECTS:
        return None
    is_negated = False
    for length, word in enumerate(words[start + 1 : start + 1 + _LOOKAHEAD], 2):
        if word in _MODALS or not word.isalpha():
            return None
        is_negated |= word in _NEGATIONS
        if stem(word) in _LIKING_STEMS:
            return length, -1 if is_negated else 1
        if stem(word) in _DISLIKING_STEMS:
            return length, -1
        if stem(word) in _TAKING_STEMS and not is_negated:
            return length, 0
    return None


def _read_number(words: list[str], position: int, opinion: int | None) -> Claim | None:
    """Return the claim of a number. A bound on anything but a count of users is not checked, for want of its column."""
    before = words[max(position - 3, 0) : position]
    before = [word for word in before if word.isalpha()]
    comparison = _COMPARISONS.get(" ".join(before[-2:])) or _COMPARISONS.get(" ".join(before[-1:]), 0)
    is_count = words[position].replace(",", "").isdecimal() and "star" not in words[position + 1 : position + 3]
    if is_count and not _COUNTED.isdisjoint(map(singularize, words[position + 1 : position + _LOOKAHEAD])):
        return Claim("count", words[position], comparison=comparison)
    return None if comparison else Claim("number", words[position], opinion)
