"""Weighing the terms of a whole request against each other, until each is required, rejected, preferred or idle."""

from itertools import pairwise

from .constraints import term_group_key
from .phrases import FILLER_KINDS, Phrase, Stance, Tokens

_POSITIVE = (Stance.REQUIRED, Stance.LIKED, Stance.MENTIONED)


def resolve_stances(terms: list[Phrase], phrases: list[Phrase], tokens: Tokens, standing: bool) -> None:
    for term, following in pairwise(terms):
        if term.stance is Stance.REJECTED and term.clause == following.clause:
            _narrow_rejection(term, following, terms, phrases, tokens)
    rejected = [term for term in terms if term.stance is Stance.REJECTED]
    retracted = max((phrase.first for phrase in phrases if phrase.kind == "retract"), default=0)
    for term in terms:
        later = [
            t
            for t in terms
            if t.clause > term.clause and term_group_key(t) == term_group_key(term) and t.stance in _POSITIVE
        ]
        replaced = later and term.stance in _POSITIVE and (term.stance is Stance.MENTIONED or term.first < retracted)
        if replaced or (term.stance not in (Stance.REQUIRED, Stance.REJECTED) and _among(term, rejected)):
            term.stance, term.cue = Stance.ALLOWED, None
        elif term.stance is Stance.MENTIONED:
            outdone = any(other.stance in _POSITIVE and other.clause > term.clause for other in terms)
            term.stance = Stance.ASIDE if outdone and term.kind != "person" else Stance.REQUIRED
    if standing:
        _soften(terms, phrases)
    else:
        _promote(terms, phrases)


def _narrow_rejection(
    term: Phrase, following: Phrase, terms: list[Phrase], phrases: list[Phrase], tokens: Tokens
) -> None:
    """No constraint can say "not both", so a rejected compound gives up the part that narrows it: "no romantic
    comedies" excludes romance, and "no comedies with Adam Sandler" him."""
    wanted = [other for other in terms if other.stance in _POSITIVE]
    between = [phrase for phrase in phrases if term.end <= phrase.first < following.first]
    if following.stance is Stance.REJECTED and not between:
        is_adjective = term.first == following.first or tokens.word(term.end - 1).endswith(("ic", "ed", "ary", "nny"))
        if _among(term, wanted) or (term.kind == "quantity" and not _among(following, wanted)):
            term.stance, term.cue = Stance.ALLOWED, None
        elif _among(following, wanted) or is_adjective or term.kind == "person":
            following.stance, following.cue = Stance.ALLOWED, None
    elif following.stance is Stance.REQUIRED and term.kind == "value" and all(p.kind in FILLER_KINDS for p in between):
        headed = any(other.clause == term.clause and other.first < term.first for other in wanted)
        narrows = following.kind == "person" or (following.kind == "quantity" and _among(term, wanted))
        if narrows and between and not headed:
            following.stance, following.cue = Stance.REJECTED, term.cue
            term.stance, term.cue = Stance.ALLOWED, None


def _among(term: Phrase, others: list[Phrase]) -> bool:
    return any(term.values and term.values == other.values for other in others)


def _promote(terms: list[Phrase], phrases: list[Phrase]) -> None:
    """What is liked, hedged or mentioned counts for more when nothing else is asked for."""
    asked = {term_group_key(term) for term in terms if term.stance is Stance.REQUIRED}
    offered = {phrase.clause for phrase in phrases if phrase.kind == "or"}
    for term in terms:
        unrivalled = term.stance is Stance.LIKED and term_group_key(term) not in asked
        alternative = term_group_key(term) in asked and term.clause in offered  # "a comedy, or maybe a western"
        if unrivalled or (term.stance is Stance.HEDGED and (not asked or alternative)):
            term.stance = Stance.REQUIRED
        elif term.stance in (Stance.ALLOWED, Stance.BACKGROUND) and not asked and term.kind != "quantity":
            moved_on = any(p.kind in ("mood", "word") and p.cue and p.cue.kind == "want" for p in phrases)
            term.stance = Stance.HEDGED if term.cue and term.cue.kind != "allow" and not moved_on else term.stance


def _soften(terms: list[Phrase], phrases: list[Phrase]) -> None:
    """In a standing rule, a wish binds only if it says "only", is a double negative, or is a limit."""
    insisting = {phrase.clause for phrase in phrases if phrase.kind in ("only", "not", "dont")}
    for term in terms:
        if term.stance in (Stance.REQUIRED, Stance.LIKED, Stance.BACKGROUND):
            binds = term.stance is Stance.REQUIRED and (term.clause in insisting or len(term.bounds) == 1)
            term.stance = Stance.REQUIRED if binds else Stance.LIKED
