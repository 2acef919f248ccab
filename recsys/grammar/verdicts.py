"""A judgement that follows its subject: "horror is out", "westerns aren't my thing", "romance? no thanks"."""

from .phrases import FRAMES, NEGATORS, SILENT, Phrase, Stance, Tokens

_SUBJECTS = ("value", "person", "quantity", "title")
_NOT_BE = ("isnt", "arent", "wasnt", "aint")
_RELATIVES = {"that", "thats", "which", "with", "for", "to"}
_POINTING_BACK = {"them", "those", "thing", "me", "cup", "fan"}


def apply_verdict(clause: list[Phrase], before: list[Phrase], tokens: Tokens) -> None:
    """Judge the clause's own subjects or, if it has none, those of the clause before."""
    spoken = [phrase for phrase in clause if phrase.kind not in (*SILENT, ",", "subject", "only")]
    end = max((at + 1 for at, phrase in enumerate(spoken) if phrase.kind in _SUBJECTS), default=0)
    subjects, tail = _last_list(spoken[:end]), spoken[end:]
    if not tail:
        return
    if subjects and tail[0].kind != "bad" and _RELATIVES & set(tokens.words[subjects[-1].end : tail[0].end]):
        return  # "a comedy that isn't boring"
    said = set(tokens.words[tail[0].first : clause[-1].end])
    stance = _verdict(tail, said, tokens) if subjects else _afterthought(tail, said, before)
    if stance is None:
        return
    if stance is Stance.HEDGED:
        subjects = subjects[-1:]
    for phrase in subjects or _last_list(before):
        if phrase.stance is not Stance.REJECTED:
            phrase.stance, phrase.cue = stance, tail[-1]
    for phrase in tail:
        phrase.kind = "filler"


def _last_list(phrases: list[Phrase]) -> list[Phrase]:
    """The subjects that stand together at the end: in "a thriller Michael Bay had nothing to do with", only he."""
    found: list[Phrase] = []
    for phrase in reversed(phrases):
        if phrase.kind in _SUBJECTS and (not found or phrase.kind == found[-1].kind):
            found.append(phrase)
        elif found and phrase.kind not in ("and", "or", ",", *SILENT):
            break
    return found[::-1]


def _verdict(tail: list[Phrase], said: set[str], tokens: Tokens) -> Stance | None:
    kinds = [phrase.kind for phrase in tail]
    bare = not {"word", "leaning", "mood", "unchecked"} & set(kinds)
    if sum(kind in (*NEGATORS, "bad") for kind in kinds[:3]) % 2:
        predicate = kinds[0] in ("is", "bad") or tokens.word(tail[0].first) in _NOT_BE
        return Stance.REJECTED if predicate or (bare and kinds[0] in NEGATORS and "seen" not in kinds) else None
    if "fine" in kinds[:2] or (kinds == ["allow"] and "care" not in said):
        return Stance.ALLOWED
    return FRAMES[kinds[-1]] if bare and kinds[-1] in ("hedge", "past") else None


def _afterthought(tail: list[Phrase], said: set[str], before: list[Phrase]) -> Stance | None:
    kinds = [phrase.kind for phrase in tail]
    if any(phrase.kind == "want" for phrase in before) and not said & {"again"}:
        return None  # what was asked for outright stands
    refusal = sum(kind in (*NEGATORS, "bad") for kind in kinds) == 1 and not {"word", "seen", "leaning", "mood"} & set(
        kinds
    )
    if refusal and (
        kinds[0] == "hate" or ("bad" in kinds and "not" not in kinds) or said & _POINTING_BACK or said == {"no"}
    ):
        return Stance.REJECTED
    return None
