"""A wish that the user quotes from earlier: "I know I said comedy, but now I feel like action"."""

from itertools import chain

from .constraints import term_group_key
from .lexicon import WORD_SETS
from .phrases import FILLER_KINDS, Phrase, Stance, Tokens

_TERM_KINDS = ("value", "person", "quantity")
_WANTED_STANCES = (Stance.REQUIRED, Stance.LIKED, Stance.MENTIONED, Stance.HEDGED)
_CONTRAST_WORDS = frozenset("but though although however now instead actually rather".split())
_ADDING_WORDS = frozenset("also too both plus".split())
_COMPLAINT_SUBJECTS = frozenset("these those they theyre you youve youre".split())
_MODALS = frozenset("can could may might should".split())


def resolve_quoted_wishes(clauses: list[list[Phrase]], tokens: Tokens) -> list[Phrase]:
    """Drop each quoted term that a later one of its column revises, and let the others stand.

    Returns:
        The terms whose stance this has settled.
    """
    settled = []
    for index, clause in enumerate(clauses):
        quoted = _find_quoted_terms(clause, tokens)
        if not quoted:
            continue
        for phrase in chain(*clauses[max(index - 1, 0) : index + 1]):
            if phrase.kind == "word" and tokens.word(phrase.first) in WORD_SETS.quoting | WORD_SETS.formerly:
                phrase.kind = "filler"
        successors = []
        for later in clauses[index + 1 :]:
            terms = [phrase for phrase in later if phrase.kind in _TERM_KINDS]
            if _is_complaint(later, tokens):
                settled += _drop_terms([term for term in terms if term.stance in _WANTED_STANCES])
            elif terms and _is_contrasted(quoted[-1], later, tokens):
                successors += terms
        for term in quoted:
            if any(_revises(successor, term) for successor in successors):
                _drop_terms([term])
            elif term.stance is Stance.MENTIONED:
                term.stance = Stance.REQUIRED
        settled += quoted
    return settled


def _find_quoted_terms(clause: list[Phrase], tokens: Tokens) -> list[Phrase]:
    """Return the terms after "I said" or "I asked for", unless other words make an idiom of it."""
    terms = [phrase for phrase in clause if phrase.kind in _TERM_KINDS]
    if not terms:
        return []
    lead = clause[: clause.index(terms[0])]
    words = [tokens.word(phrase.first) for phrase in lead]
    verb = next((index for index, word in enumerate(words) if word in WORD_SETS.quoting), None)
    if verb is None or not {"i", "we"} & set(tokens.words_before(lead[verb].first, 2)):
        return []
    if tokens.word(clause[0].first - 1) == "if" or any(phrase.kind == "dont" for phrase in lead[:verb]):
        return []
    unknown = {word for word, phrase in zip(words, lead, strict=True) if phrase.kind == "word"}
    return terms if unknown <= WORD_SETS.quoting | WORD_SETS.formerly else []


def _is_complaint(clause: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a clause tells what was shown: "... but these are dramas", "... but you gave me horror"."""
    first = clause[0].first + (clause[0].kind in (",", "and"))
    has_statement = any(phrase.kind not in (*FILLER_KINDS, *_TERM_KINDS) for phrase in clause)
    return has_statement and tokens.word(first) in _COMPLAINT_SUBJECTS and tokens.word(first + 1) not in _MODALS


def _is_contrasted(term: Phrase, later: list[Phrase], tokens: Tokens) -> bool:
    """Tell "..., but now I want action" from "..., but I want action too"."""
    words = tokens.words[term.end : later[-1].end]
    is_added = not _ADDING_WORDS.isdisjoint(words) or "as well" in " ".join(words)
    return not is_added and not _CONTRAST_WORDS.isdisjoint(words)


def _revises(successor: Phrase, term: Phrase) -> bool:
    """Return whether a later term takes a quoted one's place. Where either is refused, it must be the same."""
    if term_group_key(successor) != term_group_key(term):
        return False
    if Stance.REJECTED in (term.stance, successor.stance):
        return (successor.values, successor.bounds) == (term.values, term.bounds)
    return successor.stance in _WANTED_STANCES


def _drop_terms(terms: list[Phrase]) -> list[Phrase]:
    for term in terms:
        term.stance = Stance.ALLOWED
        term.cue = None
    return terms
