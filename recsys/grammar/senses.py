"""Whether a value's word is asked for or only used: "a war film", "a war against machines", "I teach drama"."""

from ..words import singular
from .lexicon import SETS
from .phrases import Phrase, Stance, Tokens


def settle_senses(clause: list[Phrase], tokens: Tokens) -> None:
    told = 0  # how many plain words have gone before
    for at, phrase in enumerate(clause):
        if phrase.kind == "value" and phrase.stance is not Stance.REJECTED and _is_plot_word(clause, at, told, tokens):
            phrase.stance = Stance.PLOT
        elif phrase.stance is Stance.REQUIRED and phrase.kind != "word" and _is_told(clause[:at], phrase, tokens):
            phrase.stance = Stance.MENTIONED
        told += phrase.kind == "word"


def _is_told(before: list[Phrase], phrase: Phrase, tokens: Tokens) -> bool:
    """Whether it is the object of a statement, with a subject or a tense of its own and nothing that asks."""
    stated = any(p.kind in ("subject", "is") or tokens.word(p.first) in ("my", "our", "been") for p in before)
    asked = phrase.cue is not None and phrase.cue.kind == "want"
    return stated and not asked and any(p.kind == "word" for p in before)


def _is_plot_word(clause: list[Phrase], at: int, told: int, tokens: Tokens) -> bool:
    phrase = clause[at]
    said, before = tokens.word(phrase.first), tokens.word(phrase.first - 1)
    following = [p.kind for p in clause[at + 1 : at + 3]] or ["."]
    listed = following[0] in ("or", "and", ",") and following[-1] == "value"
    if phrase.end - phrase.first > 1 or listed or following[0] in ("medium", "value"):
        return False
    if tokens.word(phrase.end) in SETS.genre_nouns:
        return False
    modifies = following[0] == "word" and phrase.stance is not Stance.BACKGROUND  # "a crime boss"
    previous = clause[at - 1].kind if at else "."
    asked = any(p.kind in ("want", "like") for p in clause[max(at - 4, 0) : at]) and phrase.cue is not None
    narrated = told >= 2 and not asked and previous not in ("value", "word", "or", ",") and before not in ("with", "of")
    if singular(said) not in SETS.mass:
        return said in SETS.ordinary and (modifies or narrated)
    lead = tokens.words[max(phrase.first - 3, 0) : phrase.first]
    if singular(said) in SETS.audiences and ("for" in lead or ("with" in lead and not {"a", "his", "her"} & set(lead))):
        return False
    opener = tokens.word(phrase.first - 2) if previous == "word" else before
    plural = said in ("wars", "crimes", "families")
    return modifies or narrated or plural or opener in SETS.determiners or before in ("world", "cold", "civil")
