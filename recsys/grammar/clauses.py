"""Where one clause ends and the next begins. No cue reaches across that line."""

from itertools import pairwise, takewhile

from .phrases import CUE_STANCES, ENTITY_KINDS, FILLER_KINDS, NEGATOR_KINDS, Phrase, Tokens

_SPOKEN = (*ENTITY_KINDS, "word")


def split_clauses(phrases: list[Phrase], tokens: Tokens) -> list[list[Phrase]]:
    clauses: list[list[Phrase]] = [[]]
    for at, phrase in enumerate(phrases):
        clause = clauses[-1]
        if tokens.word(phrase.first) == "but" and _means_except(clause, phrases[at + 1 :], tokens):
            phrase.kind = "not"
        if _starts_clause(phrase, clause, phrases[at + 1 : at + 30]):
            clauses.append([])
        phrase.clause = len(clauses) - 1
        if phrase.kind not in (".", "-", "but"):
            clauses[-1].append(phrase)
    return [clause for clause in clauses if clause]


def _has(clause: list[Phrase], *kinds: str) -> bool:
    return any(phrase.kind in kinds for phrase in clause)


def _means_except(clause: list[Phrase], rest: list[Phrase], tokens: Tokens) -> bool:
    """As in "nothing but westerns" and "any genre but horror"."""
    said = {tokens.word(phrase.first) for phrase in clause}
    follows = next((phrase.kind for phrase in rest if phrase.kind not in FILLER_KINDS), "") in _SPOKEN
    return (
        follows
        and not _has(clause, *_SPOKEN, "fine")
        and bool(said & {"nothing", "anything", "everything", "any", "all"})
    )


def _starts_clause(phrase: Phrase, clause: list[Phrase], rest: list[Phrase]) -> bool:
    if phrase.kind in (".", "-", "but", "retract"):
        return True
    if phrase.kind == ",":
        leads_in = not _has(clause, *_SPOKEN) and _has(clause, "hedge", "hate")  # "preferably, a western"
        return not leads_in and not _continues_list(clause, rest)
    if not _has(clause, *_SPOKEN):
        return False
    if phrase.kind == "and":
        return next((p.kind for p in rest if p.kind not in FILLER_KINDS), "") in ("subject", *CUE_STANCES)
    return phrase.kind == ":" or (
        phrase.kind == "subject"
        and clause[-1].kind != "about"
        and _has(list(takewhile(lambda p: p.kind != ",", rest[:6])), *ENTITY_KINDS)
    )


def _continues_list(clause: list[Phrase], rest: list[Phrase]) -> bool:
    """Whether a comma parts the members of a list. After a negation it takes a conjunction or a third member to tell
    "no horror, war or westerns" from "no horror, comedy please"."""
    last = next((phrase for phrase in reversed(clause) if phrase.kind not in FILLER_KINDS), None)
    if not last or last.kind not in _SPOKEN:
        return False
    kind, negated = last.kind, _has(clause, *NEGATOR_KINDS)
    inside = (kind, ",", "or", "and", "medium") if negated else (kind, ",", "or", "and", "medium", "filler")
    ahead = [phrase.kind for phrase in takewhile(lambda phrase: phrase.kind in inside, rest)]
    joined = any(a in ("or", "and") and b == kind for a, b in pairwise(k for k in ahead if k not in FILLER_KINDS))
    if kind == "word":
        return joined and ahead.count(kind) <= 4
    if _has(rest[len(ahead) :][:1], "is", "fine", "bad", *NEGATOR_KINDS) and ahead[-1:] != [","]:
        return joined and not _has(clause, *CUE_STANCES, *NEGATOR_KINDS)  # "a comedy, horror is out"
    if negated and kind in ("value", "quantity") and "or" not in ahead:  # "no Sony, wireless, black"
        following = next((phrase for phrase in rest if phrase.kind == kind), last)
        if following.fields != last.fields:
            return False
    third = ahead.count(kind) > 1 or _has(clause[1:], ",", ":")
    return kind in ahead and (joined or third or not negated)
