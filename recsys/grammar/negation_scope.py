"""How far a "no", a "maybe" or an "about" reaches in its clause."""

from dataclasses import dataclass, field
from itertools import takewhile

from .lexicon import WORD_SETS
from .noun_phrases import are_linking_words, is_modifier, is_plural, starts_plural_noun
from .phrases import CONTENT_KINDS, CUE_STANCES, FILLER_KINDS, NEGATOR_KINDS, Phrase, Stance, Tokens

MAX_NEGATED_WORDS = 3
"""More plain words in a row than this are a description, which a negator before them doesn't reject:
"a man with no memory desperately hunts killers"."""
EXCEPTION_WORDS = ("unless", "except", "excepting", "other", "apart", "aside", "besides", "barring")
"""After a refusal, these negators start what is still allowed: "no horror unless it's funny"."""
_FEATURE_NEGATORS = ("without", "sans", "minus", "non", "free")
"""These deny a feature of the item that is wanted, so what comes next is about that item again."""


@dataclass
class ScopeTracker:
    """Gives each phrase of one clause its stance, reading from left to right.

    A cue such as "maybe" or "I usually" opens a frame, whose stance lasts until the next such cue.
    A negator covers one noun phrase with its modifiers, and those listed with it: "no horror, war or
    westerns from the 90s".
    """

    tokens: Tokens
    frame_stance: Stance = Stance.REQUIRED
    frame_cue: Phrase | None = None
    negator: Phrase | None = None
    """The negator that is in force."""
    last_negated: Phrase | None = None
    """The last phrase that the negator reached, or None while it waits for its first."""
    in_plot: bool = False
    """Whether a cue such as "about" has started the description of a plot."""
    in_list: bool = False
    """Whether an "or", an "and" or a comma has just announced another member of a list."""
    passed: list[Phrase] = field(default_factory=list)
    """The clause's phrases so far."""

    def assign_stances(self, clause: list[Phrase]) -> None:
        """Set the `stance` and `cue` of the clause's terms, titles and plain words."""
        for index, phrase in enumerate(clause):
            previous = clause[max(index - 1, 0)]
            rest = clause[index + 1 :]
            # In "about a man who hates dogs", the cue is the character's and not the user's.
            is_narrated = self.in_plot and previous.kind in ("word", "about", "subject")
            if _states_inability(phrase, rest, self.tokens):
                phrase.kind = "word"
                self._assign_stance(phrase, previous, rest)
            elif phrase.kind in NEGATOR_KINDS:
                if (phrase.kind == "not" or not is_narrated) and not self._starts_description(rest):
                    self._apply_negator(phrase)
            elif phrase.kind in CUE_STANCES:
                if not is_narrated:
                    self._open_frame(phrase, previous)
            elif phrase.kind == "about":
                if not self._negator_is_waiting:  # "nothing about war" rejects war
                    self.in_plot = True
            elif phrase.kind in CONTENT_KINDS and phrase.stance is not Stance.REJECTED:
                self._assign_stance(phrase, previous, rest)
            self._track_list(phrase)
            self.passed.append(phrase)

    def _starts_description(self, rest: list[Phrase]) -> bool:
        plain_words = list(takewhile(lambda phrase: phrase.kind == "word", rest))
        return len(plain_words) > MAX_NEGATED_WORDS and any(phrase.kind == "word" for phrase in self.passed)

    @property
    def _negator_is_waiting(self) -> bool:
        return self.negator is not None and self.last_negated is None

    def _end_negation(self) -> None:
        self.negator = None
        self.last_negated = None

    def _track_list(self, phrase: Phrase) -> None:
        if phrase.kind in ("or", ","):
            self.in_list = True
        elif phrase.kind == "and":  # "no romance and a happy ending" lists nothing
            follows_both = any(passed.kind == "both" for passed in self.passed)
            self.in_list = follows_both or self.tokens.word(phrase.end) not in ("a", "something", "lots", "with")
        elif phrase.kind not in (*FILLER_KINDS, "similar", "about"):
            self.in_list = False

    def _apply_negator(self, cue: Phrase) -> None:
        """Start a negation, or cancel one that has not reached anything yet."""
        if not self._negator_is_waiting:
            if self._starts_exception(cue):
                cue.cue = self.negator
            self.negator = cue
            self.last_negated = None
        elif cue.kind == "hate":  # "I don't hate westerns"
            self.negator = None
            self.frame_stance = Stance.HEDGED
            self.frame_cue = cue
        elif self.tokens.word(cue.first) in WORD_SETS.undoing and not self._repeats_negator(cue):
            self.negator = None  # "nothing that isn't a comedy"
            self.frame_stance = Stance.REQUIRED

    def _starts_exception(self, cue: Phrase) -> bool:
        """Return whether a negator narrows the refusal before it: "no headphones that aren't wireless"."""
        if not self.negator or not self.last_negated or self.negator.cue or self.in_list:
            return False
        word = self.tokens.word(cue.first)
        between = self.tokens.words[self.last_negated.end : cue.first]
        if word in EXCEPTION_WORDS:  # but "no wishes except horror" refuses nothing first
            return self.last_negated.kind != "word" or word == "unless" or is_plural(self.last_negated, self.tokens)
        is_relative = word == "without" or bool({"that", "which", "thats"} & set(between))
        return is_relative and are_linking_words(between) and self._takes_modifiers()

    def _takes_modifiers(self) -> bool:
        """Return whether a modifier after the refused phrase is its own, and not the wanted item's.

        The period is the comedies' in "no comedies from the 90s", and the comedy's in "a comedy with no
        romance from the 90s".
        """
        assert self.negator and self.last_negated
        word = self.tokens.word(self.negator.first)
        previous_word = self.tokens.word(self.negator.first - 1)
        if self.negator.cue or self.negator.kind == "hate":
            return True
        if word == "non" or (word == "not" and self.negator.end == self.last_negated.first and not self._is_noun()):
            return False  # "not black under $50" denies an adjective
        before = self.passed[: self.passed.index(self.negator)]
        has_wanted_item = any(self._names_item(phrase) for phrase in [*before, self.negator])
        if not has_wanted_item:
            return True
        return self._is_noun() and word not in _FEATURE_NEGATORS and previous_word != "with"

    def _names_item(self, phrase: Phrase) -> bool:
        if phrase.kind in (*CONTENT_KINDS, "medium"):
            return phrase.stance is not Stance.REJECTED
        return self.tokens.word(phrase.first) in ("something", "anything", "everything", "one")

    def _is_noun(self) -> bool:
        """Return whether the negator has reached a name for some items: "comedies", "pink ones"."""
        negated = [phrase for phrase in self.passed if phrase.cue is self.negator and phrase.kind in CONTENT_KINDS]
        return any(is_plural(phrase, self.tokens) for phrase in negated)

    def _repeats_negator(self, cue: Phrase) -> bool:
        """Return whether a second negator only insists: "no not horror", "except not horror"."""
        assert self.negator
        return self.tokens.words[self.negator.first : cue.first] in (["no"], ["except"])

    def _open_frame(self, cue: Phrase, previous: Phrase) -> None:
        """Give a cue's stance to what follows.

        The cue ends a negation that has had its object, unless it is a hedge inside a list.
        """
        if self.negator and self.negator.kind == "dont" and previous.kind == "word":
            self._end_negation()  # "can't sleep give me a comedy"
        elif self.last_negated and not (self.in_list and cue.kind == "hedge"):
            self._end_negation()  # "no horror just comedy"

        # In "I usually go for horror", "go for" is part of the habit, and asks for nothing.
        in_weak_frame = self.frame_stance in (Stance.BACKGROUND, Stance.ALLOWED)
        is_nested = in_weak_frame and previous.kind not in (*CONTENT_KINDS, "medium")
        if not is_nested or self.tokens.word(cue.first) in ("tonight", "today", "now"):
            self.frame_stance = CUE_STANCES[cue.kind]
            self.frame_cue = cue

    def _assign_stance(self, phrase: Phrase, previous: Phrase, rest: list[Phrase]) -> None:
        if self.last_negated and _is_measuring_verb(phrase, rest, self.tokens):
            phrase.kind = "filler"
            return
        if self.last_negated and not self._negation_reaches(phrase, previous, rest):
            self._end_negation()
        if self.negator:
            phrase.stance = Stance.REJECTED
            phrase.cue = self.negator
            # After the verb of "I don't eat olives", the negator still waits for its object.
            is_verb = phrase.kind == "word" and previous is self.negator and previous.kind == "dont"
            self.last_negated = None if is_verb else phrase
        elif self.in_plot and self._belongs_to_plot(phrase, rest):
            phrase.stance = Stance.PLOT
        else:
            phrase.stance = self.frame_stance
            phrase.cue = self.frame_cue

    def _negation_reaches(self, phrase: Phrase, previous: Phrase, rest: list[Phrase]) -> bool:
        """Return whether the negation goes on to this phrase: "no horror or war", "no war films"."""
        assert self.negator and self.last_negated
        if self.in_list:
            lists_nouns = previous.kind in ("and", "or", ",") and starts_plural_noun([phrase, *rest], self.tokens)
            return (lists_nouns and self._is_noun()) or self._is_listed_with_negated(phrase)
        if previous is not self.last_negated or phrase.kind == "quantity":
            between = self.tokens.words[self.last_negated.end : phrase.first]
            return is_modifier(phrase, between) and self._takes_modifiers()
        # "non-violent western" and "not too scary thriller" deny the adjective alone.
        lead = set(self.tokens.words[self.negator.first : self.last_negated.first])
        has_degree = bool(lead & {"too", "very", "overly"}) and not lead & {"many", "much"}
        if ("non" in lead or has_degree) and previous.first != phrase.first:
            return False
        return len(previous.bounds) != 1  # "nothing before 1990 comedy" sets a limit, and then asks

    def _is_listed_with_negated(self, phrase: Phrase) -> bool:
        """Return whether a phrase after "or", "and" or a comma belongs to the negated list."""
        assert self.last_negated
        last = self.last_negated
        between = self.tokens.words[last.end : phrase.first]
        has_or = any(passed.kind == "or" for passed in self.passed if passed.first >= last.end)
        is_same_kind = phrase.kind == last.kind and phrase.kind in ("value", "quantity")
        is_new_condition = phrase.fields != last.fields or len(phrase.bounds) == 1
        if is_same_kind and "and" in between and is_new_condition:
            return False  # "no more than 2 kg and under $500", "not Sony and in stock"
        # Only an "or" lists a quantity with something else: "no horror or anything before 1980".
        return (phrase.kind == "quantity") == (last.kind == "quantity") or has_or

    def _belongs_to_plot(self, phrase: Phrase, rest: list[Phrase]) -> bool:
        """Return whether a phrase after "about" describes the plot, as in "about a war"."""
        if phrase.kind == "quantity":  # "set in the 60s", but not "about a heist made in the 60s"
            is_release_date = WORD_SETS.release_words & set(self.tokens.words_before(phrase.first, 3))
            return len(phrase.bounds) == 2 and not is_release_date
        precedes_medium = bool(rest) and rest[0].kind == "medium"  # "... a war film"
        return phrase.kind in ("value", "sort", "mood") and not precedes_medium


def _is_measuring_verb(phrase: Phrase, rest: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a plain word leads from a noun to its amount, as in "that lasts under 5 hours"."""
    is_relative = tokens.word(phrase.first - 1) in ("that", "which")
    return phrase.kind == "word" and is_relative and bool(rest) and rest[0].kind == "quantity"


def _states_inability(phrase: Phrase, rest: list[Phrase], tokens: Tokens) -> bool:
    """Tell "I can't sleep", which is a need, from "I can't eat olives", which refuses its object."""
    if tokens.words[phrase.first : phrase.end] not in (["cant"], ["cannot"], ["can", "not"]):
        return False
    if not rest or rest[0].kind != "word" or tokens.word(phrase.first - 1) not in ("i", "we", ""):
        return False
    return len(rest) == 1 or tokens.word(rest[1].first) in ("at", "in", "and", "when", "well", "anymore")
