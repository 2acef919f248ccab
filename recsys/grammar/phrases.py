"""Tokens, the phrases that the grammar groups them into, and the stances that a phrase can have."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from ...core.text import join_words
from ..catalog.filters import Op
from ..text.tokens import SYMBOL_WORD_PATTERN, fold_text, singularize

_TOKEN = re.compile(
    SYMBOL_WORD_PATTERN
    + r"""
    | \bw/(?:o\b)?
    | (?<!\S)-(?=[^\W\d_]|\()                                   # the minus of "-horror"
    | \d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?                        # 1,299.50
    | \d{1,3}(?:\.\d{3})+(?!\d)(?:,\d{1,2}(?!\d))?              # 1.299,50
    | \d{1,3}(?:\s\d{3})+(?:,\d\d)?(?=\s*€)                     # 1 299 €
    | \d+[.,]\d{1,2}(?!\d)                                      # 24,99
    | \d+(?:['\u2019]?s|st|nd|rd|th)\b | \d+                    # 90s, 20th, 1995
    | [^\W\d_](?:[^\W_]|[\u0300-\u036f])*(?:['\u2019`][^\W\d_]+)*  # a word; hyphens part words
    | \u00b1 | \+/?-                                              # plus or minus
    | [<>]=? | [$€£¥₹%~&+/,;:()"\u201c\u201d\n\u2014] | [.!?\u2026]+
    | (?<=[\ds€%])\s?[-\u2013]\s?(?=['\u2019$€£¥₹]?\d)           # the dash of a range
    | \s[-\u2013]+\s
    """,
    re.VERBOSE | re.IGNORECASE,
)
_BULLET = re.compile(r"^[ \t]*(?:[-*+\u2013\u2022]|\d{1,2}[.)](?!\d))[ \t]*(?=\S)", re.MULTILINE)
_NORMAL_PUNCTUATION = {
    **dict.fromkeys([*".!?;\u2026", ""], "."),  # a line break is "" once it is stripped
    **dict.fromkeys("-\u2013\u2014", "-"),
    **dict.fromkeys("\u201c\u201d", '"'),
}
_SHORTHANDS = {"w/": "with", "w/o": "without", **dict.fromkeys(["+/-", "+-"], "\u00b1")}
_ABBREVIATIONS = {"mr", "mrs", "dr", "jr", "sr", "st", "vs", "vol"}
_OPERATORS = ("AND", "OR", "NOT", "NO")
_ALWAYS_CAPITALIZED = ("i", "im", "ive", "id")


@dataclass(frozen=True)
class Token:
    """A word, number or punctuation mark. `start` and `end` are offsets into the text."""

    word: str
    """In lower case, with no accents or apostrophes. Every mark that ends a sentence is ".", every
    dash "-" and every quotation mark '"'."""
    start: int
    end: int
    is_capitalized: bool
    """Whether it starts with a capital that the start of a sentence or shouting doesn't explain."""
    follows_bullet: bool = False
    """Whether it starts a line of a list. The bullet itself is no token."""

    @property
    def is_word(self) -> bool:
        """Whether it is a word or a number, and not punctuation."""
        return self.word[0].isalnum() or self.word == ".net"


class Tokens(list[Token]):
    """The tokens of a text. `words` holds each token's word, and `singulars` its singular."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text
        initials = [word[0] for word in text.split() if word[0].isalpha()]
        is_shouted = len(initials) > 3 and all(initial.isupper() for initial in initials)
        without_bullets, member_starts = _blank_bullets(text)
        for match in _TOKEN.finditer(without_bullets):
            raw = match[0].strip(" ") or " "
            previous = self[-1].word if self else "."
            if raw == "." and _is_abbreviation(previous):
                continue
            word = _normalize_token(raw)
            if match[0] == "-" and (text[match.end()].isalpha() or text[match.end()] == "("):  # "comedy -horror"
                word = "minus"
            capital_is_expected = previous == "." or is_shouted or word in _ALWAYS_CAPITALIZED or raw in _OPERATORS
            is_capitalized = raw[0].isupper() and not capital_is_expected
            self.append(Token(word, match.start(), match.end(), is_capitalized, match.start() in member_starts))
        self.words = [token.word for token in self]
        self.singulars = [singularize(word) for word in self.words]

    def word(self, position: int) -> str:
        """Return the word at a position, or "" if the position is outside the text."""
        return self.words[position] if 0 <= position < len(self) else ""

    def words_before(self, position: int, count: int) -> list[str]:
        """Return the `count` words before a position, or as many as there are."""
        return self.words[max(position - count, 0) : position]

    def quote(self, first: int, end: int) -> str:
        """Return the text of the tokens from `first` up to `end`, as the user wrote it."""
        return self.text[self[first].start : self[end - 1].end]


def _blank_bullets(text: str) -> tuple[str, set[int]]:
    """Return the text with spaces for the bullets of its lists, and the offsets at which their members start.

    A list has several bullets, or follows a colon. A lone "-horror" has a minus.
    """
    bullets = list(_BULLET.finditer(text))
    if not bullets or (len(bullets) == 1 and not text[: bullets[0].start()].rstrip().endswith(":")):
        return text, set()
    return _BULLET.sub(lambda bullet: " " * len(bullet[0]), text), {bullet.end() for bullet in bullets}


def _is_abbreviation(word: str) -> bool:
    """Return whether a full stop after the word ends no sentence: "Dr. No", "J. K. Rowling"."""
    return word in _ABBREVIATIONS or (len(word) == 1 and word.isalpha())


def _normalize_token(raw: str) -> str:
    if shorthand := _SHORTHANDS.get(raw.lower()):
        return shorthand
    if raw.lower() == ".net":
        return ".net"
    return _NORMAL_PUNCTUATION.get(raw.strip()[:1]) or fold_text(raw) or "."


class Stance(Enum):
    """The user's attitude to a phrase."""

    REQUIRED = auto()
    """Asked for: "a comedy"."""
    LIKED = auto()
    """Said to be liked: "I love westerns". It is required, unless the request asks for another
    value of the same column."""
    MENTIONED = auto()
    """Part of a sentence that tells rather than asks: "I teach drama". It is required, unless the
    asking comes later."""
    ASIDE = auto()
    """Perhaps meant, perhaps not, and so only preferred: "a western town"."""
    HEDGED = auto()
    """Asked for with a hedge: "maybe a western", "preferably from the 90s"."""
    ALLOWED = auto()
    """Neither wanted nor ruled out: "I don't mind horror"."""
    BACKGROUND = auto()
    """What the user saw or usually does: "I usually watch horror"."""
    PLOT = auto()
    """Part of a description: the war in "a war against machines"."""
    REJECTED = auto()
    """Ruled out: "no horror"."""


@dataclass(eq=False)
class Phrase:
    """A run of tokens with one meaning. Phrases are compared by identity, and changed in place."""

    kind: str
    """One of ENTITY_KINDS, a class of cue in lexicon.toml, a punctuation mark, or "word" for a
    plain word."""
    first: int
    end: int
    fields: tuple[str, ...] = ()
    """The columns that it is about."""
    values: list = field(default_factory=list)
    """For a value or a person, the column values of which any will do. For a title, its rows. For
    a sort phrase, [1] for high or [-1] for low."""
    bounds: dict[Op, Any] = field(default_factory=dict)
    """A quantity's limits, by operator: numbers, or days written as 2024-04-03."""
    remark: str = ""
    """What had to be assumed to read a quantity or a value, or why an unchecked phrase could not be checked."""
    is_unreliable: bool = False
    """Whether it is a value that is too unreliable to filter by, and so is searched for."""
    stance: Stance = Stance.REQUIRED
    cue: "Phrase | None" = None
    """The cue that gave it its stance. For the "unless" of "no horror unless it's funny", it is the "no"."""
    clause: int = 0
    """The number of its clause."""


def make_unchecked_phrase(first: int, end: int, *topics: str) -> Phrase:
    """Return a phrase for a requirement that can't be checked, since no column is about `topics`."""
    remark = f"no column was recognised for {join_words(list(topics), 'or')}"
    return Phrase("unchecked", first, end, remark=remark)


TERM_KINDS = (
    "value",  # "comedy"
    "person",  # "Tom Hanks"
    "quantity",  # "under $25"
    "sort",  # "cheap"
    "mood",  # "feel-good"
    "unchecked",  # "on Netflix"
)
ENTITY_KINDS = (*TERM_KINDS, "title")
CONTENT_KINDS = (*ENTITY_KINDS, "word")
"""The phrases that can be given a stance: all but cues and punctuation."""
NEGATOR_KINDS = ("not", "dont", "hate")
FILLER_KINDS = ("filler", "medium", "occasion", ":")
"""The phrases that most rules look past: "some", "movie", "this weekend"."""
CUE_STANCES = {
    "want": Stance.REQUIRED,
    "only": Stance.REQUIRED,
    "like": Stance.LIKED,
    "loved": Stance.LIKED,
    "hedge": Stance.HEDGED,
    "allow": Stance.ALLOWED,
    "seen": Stance.BACKGROUND,
    "past": Stance.BACKGROUND,
}
"""The classes of cue that give a stance to what follows them."""
