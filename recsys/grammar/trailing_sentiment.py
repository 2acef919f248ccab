"""A judgement that follows its subject: "horror is out", "westerns aren't my thing", "if it's a musical, forget it"."""

from .phrases import CUE_STANCES, FILLER_KINDS, NEGATOR_KINDS, Phrase, Stance, Tokens

_SUBJECTS = ("value", "person", "quantity", "title")
_QUALITIES = {"word", "leaning", "mood", "unchecked"}
_NOT_BE = ("isnt", "arent", "wasnt", "aint")
_RELATIVES = {"that", "thats", "which", "with", "for", "to"}
_POINTING_BACK = {"them", "those", "theirs", "thing", "me", "cup", "fan"}


def apply_trailing_sentiment(clause: list[Phrase], before: list[Phrase], tokens: Tokens) -> None:
    """Judge the clause's own subjects or, if it has none, those of the clause before."""
    spoken = [phrase for phrase in clause if phrase.kind not in (*FILLER_KINDS, "subject", "only", "both")]
    end = max((at + 1 for at, phrase in enumerate(spoken) if phrase.kind in _SUBJECTS), default=0)
    subjects, tail = _last_list(spoken[:end]), [phrase for phrase in spoken[end:] if phrase.kind != ","]
    if not tail:
        return
    if subjects and tail[0].kind != "bad" and _RELATIVES & set(tokens.words[subjects[-1].end : tail[0].end]):
        return  # "a comedy that isn't boring"
    said = set(tokens.words[tail[0].first : clause[-1].end])
    conditional = _is_condition(clause if subjects else before, tokens)
    stance = _verdict(tail, said, tokens) if subjects else _afterthought(tail, said, before, conditional)
    if stance is None:
        return
    for phrase in (subjects[-1:] if stance is Stance.HEDGED else subjects) or _last_list(before):
        if phrase.stance is not Stance.REJECTED:
            phrase.stance, phrase.cue = stance, tail[-1]
        elif conditional and stance is Stance.REJECTED:  # "if it isn't funny, forget it"
            phrase.stance, phrase.cue = Stance.REQUIRED, None
    for phrase in tail:
        phrase.kind = "filler"


def _is_condition(clause: list[Phrase], tokens: Tokens) -> bool:
    return bool(clause) and tokens.word(clause[0].first - 1) == "if"


def _last_list(phrases: list[Phrase]) -> list[Phrase]:
    """The subjects that stand together at the end: in "a thriller Michael Bay had nothing to do with", only he."""
    found: list[Phrase] = []
    parted = False
    for phrase in reversed(phrases):
        if phrase.kind in _SUBJECTS and (
            not found or (phrase.kind == found[-1].kind and (parted or phrase.end >= found[-1].first))
        ):
            found.append(phrase)
            parted = False
        elif phrase.kind in ("and", "or", ","):
            parted = True
        elif found and phrase.kind not in FILLER_KINDS:
            break
    return found[::-1]


def _verdict(tail: list[Phrase], said: set[str], tokens: Tokens) -> Stance | None:
    kinds = [phrase.kind for phrase in tail]
    bare = not _QUALITIES & set(kinds)
    if sum(kind in (*NEGATOR_KINDS, "bad") for kind in kinds[:3]) % 2:
        predicate = kinds[0] in ("is", "bad") or tokens.word(tail[0].first) in _NOT_BE
        dangling = (bare and kinds[0] in NEGATOR_KINDS) or kinds[-1] == "bad" or kinds == ["word", "not"]
        denies_verb = kinds[:2] == ["dont", "word"] and len(kinds) == 2  # "Goldfinger doesn't count"
        return Stance.REJECTED if (predicate or dangling or denies_verb) and "seen" not in kinds else None
    if "fine" in kinds[:2] or (kinds == ["allow"] and "care" not in said):
        return Stance.ALLOWED
    return CUE_STANCES[kinds[-1]] if bare and kinds[-1] in ("hedge", "past") else None


def _afterthought(tail: list[Phrase], said: set[str], before: list[Phrase], conditional: bool) -> Stance | None:
    kinds = [phrase.kind for phrase in tail]
    if any(phrase.kind == "want" for phrase in before) and "again" not in said:
        return None  # what was asked for outright stands
    if kinds in (["allow"], ["fine"]) and said & {"neednt", "need", "necessarily", "required", "optional"}:
        return Stance.ALLOWED
    if sum(kind in (*NEGATOR_KINDS, "bad") for kind in kinds) != 1 or (_QUALITIES | {"seen"}) & set(kinds):
        return None
    points_back = conditional or kinds[0] == "hate" or said & _POINTING_BACK or said == {"no"}
    return Stance.REJECTED if points_back or ("bad" in kinds and "not" not in kinds) else None
