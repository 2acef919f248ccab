"""Reconciling the terms of a whole request, until each is required, rejected, preferred or unused."""

from .constraints import term_group_key
from .phrases import Phrase, Stance
from .refusals import Refusal

_POSITIVE_STANCES = (Stance.REQUIRED, Stance.LIKED, Stance.MENTIONED)


def resolve_stances(terms: list[Phrase], phrases: list[Phrase], refusals: list[Refusal], standing: bool) -> None:
    """Set the final stance of each term, in the light of the others.

    Args:
        terms: The values, people and quantities that can be filtered by.
        phrases: All the phrases of the request, the terms among them.
        refusals: What the request refuses.
        standing: Whether the text is a rule for all requests.
    """
    _demote_overridden(terms, phrases, refusals)
    if standing:
        _soften_standing_rule(terms, phrases)
    else:
        _promote_preferences(terms, phrases)


def _drop_term(term: Phrase) -> None:
    """Leave a term neither wanted nor ruled out."""
    term.stance = Stance.ALLOWED
    term.cue = None


def _has_same_values(term: Phrase, others: list[Phrase]) -> bool:
    return any(term.values and term.values == other.values for other in others)


def _demote_overridden(terms: list[Phrase], phrases: list[Phrase], refusals: list[Refusal]) -> None:
    """Drop the terms that others replace or contradict, and decide on those only mentioned."""
    rejected = [phrase for refusal in refusals if refusal.is_simple for phrase in refusal.phrases]
    last_retraction = max((phrase.first for phrase in phrases if phrase.kind == "retract"), default=0)
    for term in terms:
        later_terms = [other for other in terms if other.clause > term.clause]
        later_wanted = [other for other in later_terms if other.stance in _POSITIVE_STANCES]
        has_successor = term_group_key(term) in map(term_group_key, later_wanted)
        is_retracted = term.stance in _POSITIVE_STANCES and term.first < last_retraction
        is_firm = term.stance in (Stance.REQUIRED, Stance.REJECTED)
        if has_successor and (is_retracted or term.stance is Stance.MENTIONED):
            _drop_term(term)  # "A western. No wait, a comedy", "I teach drama. A comedy, please"
        elif not is_firm and _has_same_values(term, rejected):
            _drop_term(term)  # "I love horror, but no horror tonight"
        elif term.stance is Stance.MENTIONED:
            if later_wanted and term.kind != "person":  # "I teach drama. Something from the 90s"
                term.stance = Stance.ASIDE
            else:
                term.stance = Stance.REQUIRED


def _promote_preferences(terms: list[Phrase], phrases: list[Phrase]) -> None:
    """Strengthen what is liked, hedged or background, when nothing else is asked for."""
    required_groups = {term_group_key(term) for term in terms if term.stance is Stance.REQUIRED}
    clauses_with_or = {phrase.clause for phrase in phrases if phrase.kind == "or"}
    # "I usually watch horror, but I want something uplifting"
    wants_something_else = any(
        phrase.kind in ("mood", "word") and phrase.cue and phrase.cue.kind == "want" for phrase in phrases
    )
    for term in terms:
        has_rival = term_group_key(term) in required_groups
        if term.stance is Stance.LIKED:
            if not has_rival:  # "I love westerns"
                term.stance = Stance.REQUIRED
        elif term.stance is Stance.HEDGED:
            is_alternative = has_rival and term.clause in clauses_with_or  # "a comedy or maybe a western"
            if is_alternative or not required_groups:  # "maybe a western"
                term.stance = Stance.REQUIRED
        elif term.stance in (Stance.ALLOWED, Stance.BACKGROUND) and term.kind != "quantity":
            # "I usually watch horror" and "horror is fine" hint at it. "I don't mind horror" doesn't.
            is_hint = term.cue is not None and term.cue.kind != "allow"
            if is_hint and not required_groups and not wants_something_else:
                term.stance = Stance.HEDGED


def _soften_standing_rule(terms: list[Phrase], phrases: list[Phrase]) -> None:
    """Make preferences of what a standing rule asks for, unless it insists.

    It insists with "only" ("only comedies"), with a double negative ("nothing but comedies"), or
    with a limit ("under $50").
    """
    insisting_clauses = {phrase.clause for phrase in phrases if phrase.kind in ("only", "not", "dont")}
    for term in terms:
        insists = term.clause in insisting_clauses or len(term.bounds) == 1
        if term.stance is Stance.BACKGROUND or (term.stance is Stance.REQUIRED and not insists):
            term.stance = Stance.LIKED
