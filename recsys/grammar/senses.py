"""Whether a value's word is asked for or only used: "a war film", "a war against machines", "I teach drama"."""

from ..words import singular
from .lexicon import SETS
from .phrases import Phrase, Stance, Tokens


def settle_senses(clause: list[Phrase], tokens: Tokens) -> None:
    told = 0  # how many plain words have gone before
    for at, phrase in enumerate(clause):
        if phrase.kind == "value" and phrase.stance is not Stance.REJECTED and _is_plot_word(clause, at, told, tokens):
            # With little else said, "a western town" or "a war veteran" still leans towards its genre.
            terse = sum(p.kind == "word" for p in clause) <= 2
            leans = (
                terse and phrase.stance is Stance.REQUIRED and at + 1 < len(clause) and clause[at + 1].kind == "word"
            )
            phrase.stance = (
                Stance.ASIDE if leans and singular(tokens.word(phrase.first)) not in SETS.audiences else Stance.PLOT
            )
        elif phrase.kind == "quantity" and phrase.stance is Stance.REQUIRED and _is_setting(clause, at, told, tokens):
            phrase.stance = Stance.PLOT
        elif phrase.stance is Stance.REQUIRED and phrase.kind != "word" and _is_told(clause, at, tokens):
            phrase.stance = Stance.MENTIONED
        told += phrase.kind == "word"


def _is_setting(clause: list[Phrase], at: int, told: int, tokens: Tokens) -> bool:
    """Whether a period is when a plot happens: "a teenager drives back to the fifties"."""
    lead = set(tokens.words[max(clause[at].first - 2, 0) : clause[at].first])
    of_an_item = any(phrase.kind in ("value", "medium", "person") for phrase in clause[:at])
    return (
        told >= 3
        and len(clause[at].bounds) == 2
        and bool(lead & {"to", "in", "of"})
        and not of_an_item
        and not (SETS.release_words & set(tokens.words[max(clause[at].first - 3, 0) : clause[at].first]))
    )


def _is_told(clause: list[Phrase], at: int, tokens: Tokens) -> bool:
    """Whether it is part of a statement, with a subject or a tense of its own and nothing that asks."""
    phrase, before = clause[at], clause[:at]
    if phrase.cue is not None:
        return phrase.cue.kind == "only" and any(p.kind == "word" for p in before)
    told = [tokens.word(p.first) for p in before if p.kind == "word"]
    stated = any(p.kind == "is" or tokens.word(p.first) in ("my", "our", "been", "after") for p in before)
    dated = phrase.kind == "quantity" and any(word.endswith("ed") for word in told)  # "graduated in 2017"
    idiom = tokens.words[phrase.end : phrase.end + 2] == ["to", "me"]
    is_subject = (
        not before and tokens.word(phrase.end - 1).endswith("s") and "my" in tokens.words[phrase.end : phrase.end + 2]
    )
    return any(p.kind == "subject" for p in before) or (stated and (bool(told) or idiom)) or dated or is_subject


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
    asked = told < 3 and any(p.kind in ("want", "like") for p in clause[max(at - 4, 0) : at])
    narrated = told >= 2 and not asked and previous not in ("value", "word", "or", ",") and before not in ("with", "of")
    if singular(said) not in SETS.mass:
        return said in SETS.ordinary and (modifies or narrated)
    lead = tokens.words[max(phrase.first - 3, 0) : phrase.first]
    if singular(said) in SETS.audiences and ("for" in lead or ("with" in lead and not {"a", "his", "her"} & set(lead))):
        return False
    opener = tokens.word(phrase.first - 2) if previous == "word" else before
    plural = said in ("wars", "crimes", "families")
    return modifies or narrated or plural or opener in SETS.determiners or before in ("world", "cold", "civil")
