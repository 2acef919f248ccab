"""How far a "no", a "maybe" or an "about" reaches in its clause."""

from dataclasses import dataclass
from itertools import takewhile

from .lexicon import SETS
from .phrases import FRAMES, NEGATORS, SILENT, THINGS, Phrase, Stance, Tokens

LONGEST_REFUSAL = 3
"""More plain words in a row than this are a description: "a man with no memory hunts a killer"."""


@dataclass
class Scope:
    """Reads a clause from left to right. A frame lasts until the next one. A negation covers one noun phrase, and
    those listed with it."""

    tokens: Tokens
    frame: Stance = Stance.REQUIRED
    framed_by: Phrase | None = None
    negator: Phrase | None = None
    covered: Phrase | None = None
    """The last phrase that the negator reached."""
    in_plot: bool = False
    listing: bool = False

    def read(self, clause: list[Phrase]) -> None:
        for at, phrase in enumerate(clause):
            previous, rest = clause[max(at - 1, 0)], clause[at + 1 :]
            narrated = self.in_plot and previous.kind in ("word", "about", "subject")
            if phrase.kind in NEGATORS and not (narrated and phrase.kind != "not") and not _describes(rest):
                self._negate(phrase)
            elif phrase.kind in FRAMES and not narrated:
                self._reframe(phrase, previous)
            elif phrase.kind == "about":
                self.in_plot |= not self._is_pending
            elif phrase.kind in (*THINGS, "word") and phrase.stance is not Stance.REJECTED:
                self._place(phrase, previous, rest)
            if phrase.kind in ("or", "and", ","):  # but "no romance and a happy ending" lists nothing
                self.listing = phrase.kind != "and" or self.tokens.word(phrase.end) not in (
                    "a",
                    "something",
                    "lots",
                    "with",
                )
            else:
                self.listing &= phrase.kind in (*SILENT, "similar", "about")

    @property
    def _is_pending(self) -> bool:
        return self.negator is not None and self.covered is None

    def _negate(self, cue: Phrase) -> None:
        if not self.negator or self.covered:
            self.negator, self.covered = cue, None
        elif cue.kind == "hate":  # "I don't hate westerns"
            self.negator, self.frame, self.framed_by = None, Stance.HEDGED, cue
        elif self.tokens.word(cue.first) in SETS.undoing and not self._stutters(cue):
            self.negator, self.frame = None, Stance.REQUIRED

    def _stutters(self, cue: Phrase) -> bool:
        """As in "no, not horror" and "except not horror"."""
        assert self.negator
        return self.tokens.words[self.negator.first : cue.first] in (["no"], ["except"])

    def _reframe(self, cue: Phrase, previous: Phrase) -> None:
        spent = self.negator and self.negator.kind == "dont" and previous.kind == "word"  # "can't sleep give me ..."
        if spent or (self.covered and not (self.listing and cue.kind == "hedge")):
            self.negator = self.covered = None
        nested = self.frame in (Stance.BACKGROUND, Stance.ALLOWED) and previous.kind not in (*THINGS, "word", "medium")
        if not nested or self.tokens.word(cue.first) in ("tonight", "today", "now"):  # "I usually go for ..."
            self.frame, self.framed_by = FRAMES[cue.kind], cue

    def _place(self, phrase: Phrase, previous: Phrase, rest: list[Phrase]) -> None:
        if self.covered and not self._reaches(phrase, previous):
            self.negator = self.covered = None
        if self.negator:
            is_verb = phrase.kind == "word" and previous is self.negator and self.negator.kind == "dont"
            phrase.stance, phrase.cue, self.covered = Stance.REJECTED, self.negator, None if is_verb else phrase
        elif self.in_plot and self._is_plot(phrase, rest):
            phrase.stance = Stance.PLOT
        else:
            phrase.stance, phrase.cue = self.frame, self.framed_by

    def _reaches(self, phrase: Phrase, previous: Phrase) -> bool:
        assert self.negator and self.covered
        if self.listing and self._stands_apart(phrase):
            return False
        if self.listing:
            return (phrase.kind == "quantity") == (self.covered.kind == "quantity") or self._after_or(phrase)
        # "Non-violent western" and "not too scary thriller" deny the adjective alone.
        lead = set(self.tokens.words[self.negator.first : self.covered.first])
        adjective = "non" in lead or (bool(lead & {"too", "very", "overly"}) and not lead & {"many", "much"})
        if previous is not self.covered or (adjective and previous.first != phrase.first):
            return False
        return not (previous.kind == "value" and phrase.kind == "quantity")

    def _stands_apart(self, phrase: Phrase) -> bool:
        """As the last part does in "no more than 2 kg and under $500", or in "not Sony and in stock"."""
        assert self.covered
        alike = phrase.kind == self.covered.kind and phrase.kind in ("value", "quantity")
        if not alike or "and" not in self.tokens.words[self.covered.end : phrase.first]:
            return False
        return phrase.fields != self.covered.fields or len(phrase.bounds) == 1

    def _after_or(self, phrase: Phrase) -> bool:
        assert self.covered
        return "or" in self.tokens.words[self.covered.end : phrase.first]

    def _is_plot(self, phrase: Phrase, rest: list[Phrase]) -> bool:
        if phrase.kind == "quantity":  # "set in the 60s", but "about a heist, made in the 60s"
            lead = self.tokens.words[max(phrase.first - 3, 0) : phrase.first]
            return len(phrase.bounds) == 2 and not SETS.release_words & set(lead)
        return phrase.kind in ("value", "leaning", "mood") and not (rest and rest[0].kind == "medium")


def _describes(rest: list[Phrase]) -> bool:
    return len(list(takewhile(lambda phrase: phrase.kind == "word", rest))) > LONGEST_REFUSAL
