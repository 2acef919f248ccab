"""How far a "no", a "maybe" or an "about" reaches in its clause."""

from dataclasses import dataclass
from itertools import takewhile

from .lexicon import WORD_SETS
from .phrases import CUE_STANCES, ENTITY_KINDS, FILLER_KINDS, NEGATOR_KINDS, Phrase, Stance, Tokens

MAX_NEGATED_WORDS = 3
"""More plain words in a row than this are a description: "a man with no memory hunts a killer"."""


@dataclass
class ScopeTracker:
    """Reads a clause from left to right. A frame lasts until the next one. A negation covers one noun phrase, and
    those listed with it."""

    tokens: Tokens
    frame_stance: Stance = Stance.REQUIRED
    frame_cue: Phrase | None = None
    negator: Phrase | None = None
    last_negated: Phrase | None = None
    """The last phrase that the negator reached."""
    in_plot: bool = False
    in_list: bool = False

    def assign_stances(self, clause: list[Phrase]) -> None:
        for at, phrase in enumerate(clause):
            previous, rest = clause[max(at - 1, 0)], clause[at + 1 :]
            narrated = self.in_plot and previous.kind in ("word", "about", "subject")
            if phrase.kind in NEGATOR_KINDS and not (narrated and phrase.kind != "not") and not _describes(rest):
                self._negate(phrase)
            elif phrase.kind in CUE_STANCES and not narrated:
                self._reframe(phrase, previous)
            elif phrase.kind == "about":
                self.in_plot |= not self._is_pending
            elif phrase.kind in (*ENTITY_KINDS, "word") and phrase.stance is not Stance.REJECTED:
                self._place(phrase, previous, rest)
            if phrase.kind in ("or", "and", ","):  # but "no romance and a happy ending" lists nothing
                self.in_list = phrase.kind != "and" or self.tokens.word(phrase.end) not in (
                    "a",
                    "something",
                    "lots",
                    "with",
                )
            else:
                self.in_list &= phrase.kind in (*FILLER_KINDS, "similar", "about")

    @property
    def _is_pending(self) -> bool:
        return self.negator is not None and self.last_negated is None

    def _negate(self, cue: Phrase) -> None:
        if not self.negator or self.last_negated:
            self.negator, self.last_negated = cue, None
        elif cue.kind == "hate":  # "I don't hate westerns"
            self.negator, self.frame_stance, self.frame_cue = None, Stance.HEDGED, cue
        elif self.tokens.word(cue.first) in WORD_SETS.undoing and not self._stutters(cue):
            self.negator, self.frame_stance = None, Stance.REQUIRED

    def _stutters(self, cue: Phrase) -> bool:
        """As in "no, not horror" and "except not horror"."""
        assert self.negator
        return self.tokens.words[self.negator.first : cue.first] in (["no"], ["except"])

    def _reframe(self, cue: Phrase, previous: Phrase) -> None:
        spent = self.negator and self.negator.kind == "dont" and previous.kind == "word"  # "can't sleep give me ..."
        if spent or (self.last_negated and not (self.in_list and cue.kind == "hedge")):
            self.negator = self.last_negated = None
        nested = self.frame_stance in (Stance.BACKGROUND, Stance.ALLOWED) and previous.kind not in (
            *ENTITY_KINDS,
            "word",
            "medium",
        )
        if not nested or self.tokens.word(cue.first) in ("tonight", "today", "now"):  # "I usually go for ..."
            self.frame_stance, self.frame_cue = CUE_STANCES[cue.kind], cue

    def _place(self, phrase: Phrase, previous: Phrase, rest: list[Phrase]) -> None:
        if self.last_negated and not self._reaches(phrase, previous):
            self.negator = self.last_negated = None
        if self.negator:
            is_verb = phrase.kind == "word" and previous is self.negator and self.negator.kind == "dont"
            phrase.stance, phrase.cue, self.last_negated = Stance.REJECTED, self.negator, None if is_verb else phrase
        elif self.in_plot and self._is_plot(phrase, rest):
            phrase.stance = Stance.PLOT
        else:
            phrase.stance, phrase.cue = self.frame_stance, self.frame_cue

    def _reaches(self, phrase: Phrase, previous: Phrase) -> bool:
        assert self.negator and self.last_negated
        if self.in_list and self._stands_apart(phrase):
            return False
        if self.in_list:
            return (phrase.kind == "quantity") == (self.last_negated.kind == "quantity") or self._after_or(phrase)
        # "Non-violent western" and "not too scary thriller" deny the adjective alone.
        lead = set(self.tokens.words[self.negator.first : self.last_negated.first])
        adjective = "non" in lead or (bool(lead & {"too", "very", "overly"}) and not lead & {"many", "much"})
        if previous is not self.last_negated or (adjective and previous.first != phrase.first):
            return False
        return not (previous.kind == "value" and phrase.kind == "quantity")

    def _stands_apart(self, phrase: Phrase) -> bool:
        """As the last part does in "no more than 2 kg and under $500", or in "not Sony and in stock"."""
        assert self.last_negated
        alike = phrase.kind == self.last_negated.kind and phrase.kind in ("value", "quantity")
        if not alike or "and" not in self.tokens.words[self.last_negated.end : phrase.first]:
            return False
        return phrase.fields != self.last_negated.fields or len(phrase.bounds) == 1

    def _after_or(self, phrase: Phrase) -> bool:
        assert self.last_negated
        return "or" in self.tokens.words[self.last_negated.end : phrase.first]

    def _is_plot(self, phrase: Phrase, rest: list[Phrase]) -> bool:
        if phrase.kind == "quantity":  # "set in the 60s", but "about a heist, made in the 60s"
            lead = self.tokens.words[max(phrase.first - 3, 0) : phrase.first]
            return len(phrase.bounds) == 2 and not WORD_SETS.release_words & set(lead)
        return phrase.kind in ("value", "leaning", "mood") and not (rest and rest[0].kind == "medium")


def _describes(rest: list[Phrase]) -> bool:
    return len(list(takewhile(lambda phrase: phrase.kind == "word", rest))) > MAX_NEGATED_WORDS
