"""Words that only say how sure the user is: "erm", "I suppose", "if I remember rightly".

Left as plain words, they would be searched for, and taken for a judgement of the mention beside them.
"""

import re

from .lexicon import WORD_SETS
from .phrases import FILLER_KINDS, NEGATOR_KINDS, Phrase, Tokens

_HESITATION_SOUND = re.compile(r"u+h*m+|e+r+m+|er|u+h+|h+m+|m{2,}|e+h+|a+h+|o+h+")
_SPEAKERS = frozenset("i id im we wed".split())
_CONTENTLESS_KINDS = (*FILLER_KINDS, "subject", "is", "want", "hedge", "choice", "only", "and", ",")


def mark_hesitations_as_filler(clauses: list[list[Phrase]], tokens: Tokens) -> None:
    """Make filler of the sounds of hesitation, of the verb of "I suppose ...", and of clauses that only hedge."""
    for clause in clauses:
        for phrase in clause:
            if phrase.kind == "word" and (_is_sound(phrase, tokens) or _is_verb_of_opinion(phrase, tokens)):
                phrase.kind = "filler"
        if _only_hedges(clause, tokens):
            for phrase in clause:
                if phrase.kind in ("word", *NEGATOR_KINDS):
                    phrase.kind = "filler"


def _is_sound(phrase: Phrase, tokens: Tokens) -> bool:
    """Tell "um, a comedy" from the "ER" of a hospital and the "mm" of a lens."""
    is_set_off = (
        tokens.word(phrase.first - 1) in ("", ".", ",") and not tokens.quote(phrase.first, phrase.end).isupper()
    )
    return is_set_off and bool(_HESITATION_SOUND.fullmatch(tokens.word(phrase.first)))


def _is_verb_of_opinion(phrase: Phrase, tokens: Tokens) -> bool:
    """Tell "I suppose a comedy" from "I'd say no to a comedy", whose verb is part of an idiom."""
    is_own = tokens.word(phrase.first - 1) in _SPEAKERS and tokens.word(phrase.first - 2) != "if"
    return is_own and tokens.word(phrase.first) in WORD_SETS.supposing and tokens.word(phrase.end) not in ("no", "not")


def _only_hedges(clause: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a clause speaks of nothing but the user's certainty. "I'd say not" does more."""
    words = {tokens.word(phrase.first) for phrase in clause if phrase.kind == "word"}
    if not words or not words <= WORD_SETS.supposing | WORD_SETS.recalling | WORD_SETS.certainty:
        return False
    all_words = set(tokens.words[clause[0].first : clause[-1].end])
    is_aside = bool(all_words & _SPEAKERS) or tokens.word(clause[0].first - 1) == "if" or clause[0].kind == ","
    if not is_aside or (words <= {"memory", "wrong", "right"} and not all_words & _SPEAKERS):
        return False  # a topic: "memory"
    kinds = {"word", *_CONTENTLESS_KINDS}
    if words & WORD_SETS.recalling:  # "I can't recall", "if I'm not mistaken"
        kinds.update(("not", "dont"))
    return all(phrase.kind in kinds for phrase in clause)
