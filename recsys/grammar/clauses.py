"""Splitting a request into clauses. A cue reaches no further than the end of its clause."""

from itertools import pairwise, takewhile

from .negation_scope import EXCEPTION_WORDS
from .noun_phrases import is_plural, starts_plural_noun
from .phrases import CONTENT_KINDS, CUE_STANCES, ENTITY_KINDS, FILLER_KINDS, NEGATOR_KINDS, Phrase, Tokens

_SEPARATOR_KINDS = (".", "-", "but")
_LOOKAHEAD = 29
"""How many of the following phrases can decide whether a clause starts."""
_MAX_LISTED_WORDS = 4
"""A list has at most this many plain words after its comma. More of them are a new clause."""


def split_clauses(phrases: list[Phrase], tokens: Tokens) -> list[list[Phrase]]:
    """Return the clauses, without the full stops, dashes and "but"s between them.

    This also sets each phrase's `clause`, and makes a negator of a "but" that means "except".
    """
    clauses: list[list[Phrase]] = [[]]
    for index, phrase in enumerate(phrases):
        clause = clauses[-1]
        rest = phrases[index + 1 : index + 1 + _LOOKAHEAD]
        if tokens.word(phrase.first) == "but" and _means_except(clause, rest, tokens):
            phrase.kind = "not"
        elif _is_degree_word(phrase, clause, tokens) or _qualifies_refusal(phrase, clause, rest, tokens):
            phrase.kind = "filler"
        if _starts_clause(phrase, clause, rest, tokens):
            clauses.append([])
        phrase.clause = len(clauses) - 1
        if phrase.kind not in _SEPARATOR_KINDS:
            clauses[-1].append(phrase)
    return [clause for clause in clauses if clause]


def _has_kind(phrases: list[Phrase], *kinds: str) -> bool:
    return any(phrase.kind in kinds for phrase in phrases)


def _first_kind(phrases: list[Phrase]) -> str:
    """Return the kind of the first phrase that is not filler, or "" if there is none."""
    return next((phrase.kind for phrase in phrases if phrase.kind not in FILLER_KINDS), "")


def _means_except(clause: list[Phrase], rest: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a "but" means "except": "nothing but westerns", "any genre but horror"."""
    if _first_kind(rest) not in CONTENT_KINDS or _has_kind(clause, *CONTENT_KINDS, "fine"):
        return False
    quantifiers = ("nothing", "anything", "everything", "any", "all")
    return any(tokens.word(phrase.first) in quantifiers for phrase in clause)


def _is_degree_word(phrase: Phrase, clause: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a "so" joins no clauses: "horror is so not my thing"."""
    return tokens.word(phrase.first) == "so" and _has_kind(clause[-1:], "is")


def _qualifies_refusal(phrase: Phrase, clause: list[Phrase], rest: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a comma or an "if" leads on to a refusal's terms: "no horror, unless it's funny"."""
    if not rest or not _has_kind(clause, *NEGATOR_KINDS):
        return False
    next_word = tokens.word(rest[0].first)
    if tokens.word(phrase.first) == "if":  # "no horror if it's from the 80s"
        return next_word in ("it", "its", "they", "theyre")
    return (
        phrase.kind == ","
        and _has_kind(clause, *CONTENT_KINDS)
        and rest[0].kind == "not"
        and next_word in EXCEPTION_WORDS
    )


def _starts_clause(phrase: Phrase, clause: list[Phrase], rest: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a phrase starts a new clause, given the clause so far and what follows."""
    if phrase.kind in (*_SEPARATOR_KINDS, "retract"):
        return True
    if phrase.kind == ",":
        if _has_kind(clause, "hedge", "hate") and not _has_kind(clause, *CONTENT_KINDS):
            return False  # "preferably, a western"
        return not (_continues_list(clause, rest) or _lists_refused_nouns(clause, rest, tokens))
    if not _has_kind(clause, *CONTENT_KINDS):
        return False
    if phrase.kind == "and":  # "I hate horror and want a comedy"
        return _first_kind(rest) in ("subject", *CUE_STANCES)
    if phrase.kind == "subject" and clause[-1].kind != "about":  # "no horror I want a comedy"
        before_comma = list(takewhile(lambda later: later.kind != ",", rest[:6]))
        return _has_kind(before_comma, *ENTITY_KINDS)
    # A negator that still waits for its object reaches past a colon: "what my son can't stand: horror".
    waiting = list(takewhile(lambda earlier: earlier.kind not in CONTENT_KINDS, reversed(clause)))
    return phrase.kind == ":" and not _has_kind(waiting, *NEGATOR_KINDS)


def _continues_list(clause: list[Phrase], rest: list[Phrase]) -> bool:
    """Return whether the comma between `clause` and `rest` separates the members of a list.

    After a negation, it takes a conjunction or a third member to tell "no horror, war or westerns"
    from "no horror, comedy please".
    """
    last = next((phrase for phrase in reversed(clause) if phrase.kind not in FILLER_KINDS), None)
    if not last or last.kind not in CONTENT_KINDS:
        return False
    member_kind = last.kind
    is_negated = _has_kind(clause, *NEGATOR_KINDS)
    kinds_in_list = [member_kind, ",", "or", "and", "medium"]
    if not is_negated:
        kinds_in_list.append("filler")
    kinds_ahead = list(takewhile(lambda kind: kind in kinds_in_list, (phrase.kind for phrase in rest)))
    pairs = pairwise(kind for kind in kinds_ahead if kind not in FILLER_KINDS)
    has_conjunction = any(left in ("or", "and") and right == member_kind for left, right in pairs)

    if member_kind == "word":  # "no clowns, dolls or spiders"
        return has_conjunction and kinds_ahead.count("word") <= _MAX_LISTED_WORDS
    after_list = rest[len(kinds_ahead) : len(kinds_ahead) + 1]
    if _has_kind(after_list, "is", "fine", "bad", *NEGATOR_KINDS) and kinds_ahead[-1:] != [","]:
        # "horror, war and westerns are out" is a list, and "a comedy, horror is out" is not.
        return has_conjunction and not _has_kind(clause, *CUE_STANCES, *NEGATOR_KINDS)
    if is_negated and member_kind in ("value", "quantity") and "or" not in kinds_ahead:
        next_member = next((phrase for phrase in rest if phrase.kind == member_kind), last)
        if next_member.fields != last.fields:  # "no Sony, wireless, black"
            return False
    has_third_member = kinds_ahead.count(member_kind) > 1 or _has_kind(clause[1:], ",", ":")
    return member_kind in kinds_ahead and (has_conjunction or has_third_member or not is_negated)


def _lists_refused_nouns(clause: list[Phrase], rest: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a comma is in a list such as "no comedies from the 90s, westerns or dramas with Tom Hanks"."""
    if not _has_kind(clause, *NEGATOR_KINDS) or not any(is_plural(phrase, tokens) for phrase in clause):
        return False
    if rest and rest[0].kind in ("or", "and"):  # a serial comma
        return starts_plural_noun(rest[1:], tokens)
    members = list(
        takewhile(lambda phrase: phrase.kind in (*ENTITY_KINDS, *FILLER_KINDS, "is", ",", "or", "and"), rest)
    )
    ends_in_noun = any(
        phrase.kind in ("or", "and") and starts_plural_noun(members[index + 1 :], tokens)
        for index, phrase in enumerate(members)
    )
    return starts_plural_noun(members, tokens) and ends_in_noun
