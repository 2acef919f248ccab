"""Tokens, and the phrases that the grammar groups them into."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from ...core.text import join_words
from ..catalog.filters import Op
from ..text.tokens import fold_text, singularize

_TOKEN = re.compile(
    r"""
      \bw/(?:o\b)?
    | (?<!\S)-(?=[^\W\d_])                                      # the minus of "-horror"
    | \d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?                        # 1,299.50
    | \d{1,3}(?:\.\d{3})+(?!\d)(?:,\d{1,2}(?!\d))?              # 1.299,50
    | \d{1,3}(?:\s\d{3})+(?:,\d\d)?(?=\s*€)                     # 1 299 €
    | \d+[.,]\d{1,2}(?!\d)                                      # 24,99
    | \d+(?:['\u2019]?s|st|nd|rd|th)\b | \d+                    # 90s, 20th, 1995
    | [^\W\d_](?:[^\W_]|[\u0300-\u036f])*(?:['\u2019`][^\W\d_]+)*  # a word; hyphens part words
    | [<>]=? | [$€£¥₹%~&+/,;:()"\u201c\u201d\n\u2014] | [.!?\u2026]+
    | (?<=[\ds€%])\s?[-\u2013]\s?(?=['\u2019$€£¥₹]?\d)           # the dash of a range
    | \s[-\u2013]+\s
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MARKS = (
    dict.fromkeys([*".!?;\u2026", ""], ".") | dict.fromkeys("-\u2013\u2014", "-") | dict.fromkeys("\u201c\u201d", '"')
)
_ABBREVIATIONS = {"mr", "mrs", "dr", "jr", "sr", "st", "vs", "vol"}


@dataclass(frozen=True)
class Token:
    word: str
    """Folded. Marks that end a sentence are all ".", dashes "-" and quotes '"'."""
    start: int
    end: int
    is_capitalized: bool
    """Whether it starts with a capital that the start of a sentence or shouting doesn't explain."""

    @property
    def is_word(self) -> bool:
        return self.word[0].isalnum()


class Tokens(list[Token]):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text
        cased = [word for word in text.split() if word[0].isalpha()]
        shouted = len(cased) > 3 and all(word[0].isupper() for word in cased)
        for match in _TOKEN.finditer(text):
            raw = match[0].strip(" ") or " "
            word = "minus" if match[0] == "-" and text[match.end()].isalpha() else _word(raw)
            before = self[-1].word if self else "."
            if raw == "." and (before in _ABBREVIATIONS or (len(before) == 1 and before.isalpha())):
                continue
            capital = raw[0].isupper() and before != "." and not shouted and word not in ("i", "im", "ive", "id")
            self.append(Token(word, *match.span(), capital))
        self.words = [token.word for token in self]
        self.singulars = [singularize(word) for word in self.words]

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self) else ""

    def quote(self, first: int, end: int) -> str:
        return self.text[self[first].start : self[end - 1].end]


def _word(raw: str) -> str:
    return {"w/": "with", "w/o": "without"}.get(raw.lower()) or _MARKS.get(raw.strip()[:1]) or fold_text(raw) or "."


class Stance(Enum):
    REQUIRED = auto()
    LIKED = auto()
    """Said to be liked: a requirement, unless the request asks for something else of that kind."""
    MENTIONED = auto()
    """Part of a sentence that tells rather than asks: a requirement, unless the asking comes later."""
    ASIDE = auto()
    """Perhaps meant, perhaps not: a mere preference."""
    HEDGED = auto()
    """"Maybe", "preferably"."""
    ALLOWED = auto()
    """"I don't mind"."""
    BACKGROUND = auto()
    """What the user saw or usually does."""
    PLOT = auto()
    """Part of a description: the war in "a war against machines"."""
    REJECTED = auto()


@dataclass(eq=False)
class Phrase:
    """A run of tokens. Its kind is a class of cue word, a punctuation mark, "word", or one of TERMS and "title"."""

    kind: str
    first: int
    end: int
    fields: tuple[str, ...] = ()
    values: list = field(default_factory=list)
    """A value's alternatives; a title's rows; a leaning's direction."""
    bounds: dict[Op, float] = field(default_factory=dict)
    """A quantity's limits, by operator."""
    remark: str = ""
    """What had to be assumed to read a quantity, or why an unchecked phrase could not be checked."""
    is_unreliable: bool = False
    """A value that is too unreliable to filter by."""
    stance: Stance = Stance.REQUIRED
    cue: "Phrase | None" = None
    """The word that gave it its stance."""
    clause: int = 0


def make_unchecked_phrase(first: int, end: int, *topics: str) -> Phrase:
    return Phrase("unchecked", first, end, remark=f"no column was recognised for {join_words(list(topics), 'or')}")


TERM_KINDS = ("value", "person", "quantity", "leaning", "mood", "unchecked")
ENTITY_KINDS = (*TERM_KINDS, "title")
NEGATOR_KINDS = ("not", "dont", "hate")
FILLER_KINDS = ("filler", "medium", "occasion", ":")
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
"""The cues that give a stance to what follows them."""
