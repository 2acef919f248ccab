"""A judgement that follows its subject: "horror is out", "if it's a musical, forget it"."""

from .noun_phrases import are_linking_words
from .phrases import CONTENT_KINDS, CUE_STANCES, FILLER_KINDS, NEGATOR_KINDS, Phrase, Stance, Tokens

_SUBJECT_KINDS = ("value", "person", "quantity", "title")
_SKIPPED_KINDS = (*FILLER_KINDS, "subject", "only", "both")
_QUALITY_KINDS = {"word", "sort", "mood", "unchecked"}
_NEGATIVE_KINDS = (*NEGATOR_KINDS, "bad")
_NEGATED_COPULAS = ("isnt", "arent", "wasnt", "aint")
_RELATIVE_WORDS = {"that", "thats", "which", "with", "for", "to"}
_BACK_REFERENCES = {"them", "those", "theirs", "thing", "me", "cup", "fan"}
"""Words of a judgement on what went before: "can't stand them", "not my cup of tea"."""
_OPTIONAL_WORDS = {"neednt", "need", "necessarily", "required", "optional"}


def apply_trailing_sentiment(clause: list[Phrase], previous_clause: list[Phrase], tokens: Tokens) -> None:
    """Apply a judgement at the end of a clause to its subjects: "westerns aren't my thing".

    If the clause has no subjects, it judges those of the previous one: "horror? no thanks". The
    judgement's phrases then become filler.
    """
    phrases = [phrase for phrase in clause if phrase.kind not in _SKIPPED_KINDS]
    subjects_end = 0
    for index, phrase in enumerate(phrases):
        if phrase.kind in _SUBJECT_KINDS:
            subjects_end = index + 1
    tail = [phrase for phrase in phrases[subjects_end:] if phrase.kind != ","]
    if not tail:
        return
    tail_words = set(tokens.words[tail[0].first : clause[-1].end])

    subjects = _find_last_subjects(phrases[:subjects_end])
    if subjects:
        linking_words = set(tokens.words[subjects[-1].end : tail[0].end])
        if tail[0].kind != "bad" and linking_words & _RELATIVE_WORDS:
            return  # "a comedy that isn't boring"
        is_conditional = _is_conditional(clause, tokens)
        stance = _parse_predicate(tail, tail_words, tokens)
        if stance is Stance.HEDGED:  # "a comedy or a western maybe" hedges the western alone
            subjects = subjects[-1:]
        elif stance is Stance.REJECTED:
            subjects = _widen_to_noun_phrase(subjects, clause, tokens)
            tail = [phrase for phrase in tail if phrase not in subjects]
    else:
        subjects = _find_last_subjects(previous_clause)
        is_conditional = _is_conditional(previous_clause, tokens)
        stance = _parse_afterthought(tail, tail_words, previous_clause, is_conditional)
        if tail_words == {"dont", "think"} and tokens.word(clause[-1].end) == "so":  # "horror? I don't think so"
            stance = Stance.REJECTED
        if subjects and stance is Stance.REJECTED:
            subjects = _widen_to_noun_phrase(subjects, previous_clause, tokens)
    if stance is None:
        return

    for subject in subjects:
        if subject.stance is not Stance.REJECTED:
            subject.stance = stance
            subject.cue = tail[-1]
        elif is_conditional and stance is Stance.REJECTED:  # "if it isn't funny, forget it"
            subject.stance = Stance.REQUIRED
            subject.cue = None
    for phrase in tail:
        phrase.kind = "filler"


def _is_conditional(clause: list[Phrase], tokens: Tokens) -> bool:
    return bool(clause) and tokens.word(clause[0].first - 1) == "if"


def _find_last_subjects(phrases: list[Phrase]) -> list[Phrase]:
    """Return the subjects of one kind that stand together at the end.

    They are both genres in "horror and war are out", and only the person in "a thriller Michael
    Bay had nothing to do with".
    """
    subjects: list[Phrase] = []  # last first
    is_listed = False
    for phrase in reversed(phrases):
        if subjects:
            is_joined = is_listed or phrase.end >= subjects[-1].first
            is_subject = is_joined and phrase.kind == subjects[-1].kind
        else:
            is_subject = phrase.kind in _SUBJECT_KINDS
        if is_subject:
            subjects.append(phrase)
            is_listed = False
        elif phrase.kind in ("and", "or", ","):
            is_listed = True
        elif subjects and phrase.kind not in FILLER_KINDS:
            break
    return subjects[::-1]


def _widen_to_noun_phrase(subjects: list[Phrase], clause: list[Phrase], tokens: Tokens) -> list[Phrase]:
    """Return all the terms of a noun phrase that starts the clause: "comedies from the 90s are out".

    In "a thriller Michael Bay had nothing to do with", the article shows that the thriller is asked for.
    """
    before = clause[: clause.index(subjects[0])]
    asks = any(phrase.kind in (*CUE_STANCES, *NEGATOR_KINDS, "subject", ",") for phrase in before)
    has_article = bool({"a", "an", "something"} & {tokens.word(phrase.first) for phrase in before})
    if asks or (has_article and not _is_conditional(clause, tokens)):
        return subjects
    for phrase in reversed(before):
        if phrase.kind in CONTENT_KINDS:
            between = tokens.words[phrase.end : subjects[0].first]
            # The name is a clause's subject in "thrillers that Michael Bay had nothing to do with".
            starts_relative_clause = subjects[0].kind == "person" and set(between) <= {"that", "which"}
            if starts_relative_clause or not are_linking_words([word for word in between if word not in ("or", "and")]):
                break
            subjects = [phrase, *subjects]
    after = clause[clause.index(subjects[-1]) + 1 :]
    if len(after) > 1 and after[0].kind == "word" and tokens.word(after[1].first) in ("are", "arent"):
        subjects.append(after[0])  # "pink headphones are out"
    return subjects


def _count_negatives(kinds: list[str]) -> int:
    return sum(kind in _NEGATIVE_KINDS for kind in kinds)


def _parse_predicate(tail: list[Phrase], tail_words: set[str], tokens: Tokens) -> Stance | None:
    """Return the stance that the end of a clause gives to its subjects, or None if it gives none."""
    kinds = [phrase.kind for phrase in tail]
    has_only_cues = not _QUALITY_KINDS & set(kinds)
    if _count_negatives(kinds[:3]) % 2:  # two cancel out: "horror isn't boring"
        rejects = (
            kinds[0] in ("is", "bad")  # "horror is not for me", "horror sucks"
            or tokens.word(tail[0].first) in _NEGATED_COPULAS  # "horror isn't my thing"
            or (has_only_cues and kinds[0] in NEGATOR_KINDS)  # "horror I hate"
            or kinds[-1] == "bad"  # "horror gets boring"
            or kinds == ["word", "not"]  # "horror appeals not"
            or kinds == ["dont", "word"]  # "Goldfinger doesn't count"
        )
        if rejects and "seen" not in kinds:  # but "a western I've not seen" rejects nothing
            return Stance.REJECTED
        return None
    if "fine" in kinds[:2] or (kinds == ["allow"] and "care" not in tail_words):
        return Stance.ALLOWED  # "horror is fine", "horror I don't mind"
    if has_only_cues and kinds[-1] in ("hedge", "past"):  # "a western if possible", "horror usually"
        return CUE_STANCES[kinds[-1]]
    return None


def _parse_afterthought(
    tail: list[Phrase], tail_words: set[str], previous_clause: list[Phrase], is_conditional: bool
) -> Stance | None:
    """Return the stance that a clause with no subject gives to those before it, or None."""
    kinds = [phrase.kind for phrase in tail]
    if any(phrase.kind == "want" for phrase in previous_clause) and "again" not in tail_words:
        return None  # what was asked for outright stands: "I want a comedy, not for me"
    if kinds in (["allow"], ["fine"]) and tail_words & _OPTIONAL_WORDS:
        return Stance.ALLOWED  # "a comedy but not necessarily"
    if _count_negatives(kinds) != 1 or _QUALITY_KINDS & set(kinds) or "seen" in kinds:
        return None
    rejects = (
        is_conditional  # "if it's horror, forget it"
        or kinds[0] == "hate"  # "horror? I hate it"
        or tail_words & _BACK_REFERENCES  # "horror? not my thing"
        or tail_words == {"no"}  # "horror? no"
        or "bad" in kinds  # "horror? no thanks"
    )
    return Stance.REJECTED if rejects else None
