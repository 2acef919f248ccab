"""Whether a value's word is asked for or only used: "a war film", "a war against machines", "I teach drama"."""

from ..text.tokens import singularize
from .lexicon import WORD_SETS
from .phrases import Phrase, Stance, Tokens


def resolve_word_senses(clause: list[Phrase], tokens: Tokens, sells: bool) -> None:
    told = 0  # how many plain words have gone before
    for at, phrase in enumerate(clause):
        asked = phrase.stance is Stance.REQUIRED
        of_plots = phrase.kind == "value" and (not sells or "genre" in phrase.fields[0])
        if phrase.kind == "value" and phrase.stance is Stance.REJECTED:
            phrase.is_unreliable |= (
                tokens.singulars[phrase.end - 1] in WORD_SETS.narrower
            )  # "no slashers" leaves other horror
        elif of_plots and _is_plot_word(clause, at, told, tokens):
            phrase.stance = Stance.ASIDE if asked and _still_leans(clause, at, tokens) else Stance.PLOT
        elif asked and phrase.kind == "quantity" and told >= 3 and _is_setting(clause, at, tokens):
            phrase.stance = Stance.PLOT
        elif asked and phrase.kind != "word" and _is_told(clause, at, tokens):
            phrase.stance = Stance.MENTIONED
        told += phrase.kind == "word"


def _still_leans(clause: list[Phrase], at: int, tokens: Tokens) -> bool:
    """With little else said, "a western town" or "a war veteran" leans towards its genre."""
    kinds = [phrase.kind for phrase in clause]
    is_audience = tokens.singulars[clause[at].first] in WORD_SETS.audiences
    return kinds.count("word") <= 2 and kinds[at + 1 : at + 2] == ["word"] and not is_audience


def _is_setting(clause: list[Phrase], at: int, tokens: Tokens) -> bool:
    """Whether a period is when a plot happens: "a teenager drives back to the fifties"."""
    lead = tokens.words[max(clause[at].first - 3, 0) : clause[at].first]
    of_an_item = any(p.kind in ("value", "medium", "person") for p in clause[:at]) or WORD_SETS.release_words & set(
        lead
    )
    return len(clause[at].bounds) == 2 and bool({"to", "in", "of"} & set(lead[-2:])) and not of_an_item


def _is_told(clause: list[Phrase], at: int, tokens: Tokens) -> bool:
    """Whether it is part of a statement, with a subject or a tense of its own and nothing that asks."""
    phrase, before, after = clause[at], clause[:at], tokens.words[clause[at].end : clause[at].end + 2]
    told = [tokens.word(p.first) for p in before if p.kind == "word"]
    if phrase.cue is not None:
        return phrase.cue.kind == "only" and "my" in tokens.words[clause[0].first : phrase.first]  # "my son always"
    if not before:
        return tokens.word(phrase.end - 1).endswith("s") and "my" in after  # "musicals hurt my ears"
    if phrase.kind == "quantity" and any(word.endswith("ed") for word in told):  # "graduated in 2017"
        return True
    stated = any(p.kind == "is" or tokens.word(p.first) in ("my", "our", "been", "after") for p in before)
    return any(p.kind == "subject" for p in before) or (stated and (bool(told) or after == ["to", "me"]))


def _is_plot_word(clause: list[Phrase], at: int, told: int, tokens: Tokens) -> bool:
    phrase = clause[at]
    said, before = tokens.word(phrase.first), tokens.word(phrase.first - 1)
    following = [p.kind for p in clause[at + 1 : at + 3]] or ["."]
    listed = following[0] in ("or", "and", ",") and following[-1] == "value"
    if phrase.end - phrase.first > 1 or listed or following[0] in ("medium", "value"):
        return False
    if tokens.word(phrase.end) in WORD_SETS.genre_nouns:
        return False
    modifies = following[0] == "word" and phrase.stance is not Stance.BACKGROUND  # "a crime boss"
    previous = clause[at - 1].kind if at else "."
    asked = told < 3 and any(p.kind in ("want", "like") for p in clause[max(at - 4, 0) : at])
    narrated = told >= 2 and not asked and previous not in ("value", "word", "or", ",") and before not in ("with", "of")
    if singularize(said) not in WORD_SETS.mass:
        return said in WORD_SETS.ordinary and (modifies or narrated)
    lead = tokens.words[max(phrase.first - 3, 0) : phrase.first]
    if singularize(said) in WORD_SETS.audiences and (
        "for" in lead or ("with" in lead and not {"a", "his", "her"} & set(lead))
    ):
        return False
    opener = tokens.word(phrase.first - 2) if previous == "word" else before
    plural = said in ("wars", "crimes", "families")
    return modifies or narrated or plural or opener in WORD_SETS.determiners or before in ("world", "cold", "civil")
