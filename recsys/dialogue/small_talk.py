"""Talk that is no wish. People thank, reminisce and digress in more ways than a pattern for a whole clause can list,
and whatever is not set aside would be searched for in every later turn."""

from ..grammar.parse import parse_request
from ..grammar.vocabulary import Vocabulary
from ..text.tokens import STOP_WORDS
from .patterns import DIALOGUE_WORDS, MAX_CLAUSE_LENGTH, normalize_clause, search_patterns

_VERDICTS = {"asked": "details", **{name: name for name in ("unseen", "chosen", "disliked", "liked", "seen")}}
_TALK = STOP_WORDS | DIALOGUE_WORDS["talk"] | DIALOGUE_WORDS["interjections"] | {"@"}


def classify_small_talk(clause: str, vocabulary: Vocabulary, chatty: bool) -> tuple[set[str], str | None]:
    """The acts of a clause, and its verdict on an item. With neither, it is a wish. Items stand in it as "@".
    `chatty` says that the message is known to hold talk, so that less is needed to take this clause for more."""
    if len(clause) > MAX_CLAUSE_LENGTH:
        return set(), None
    said, signs = normalize_clause(clause).split(), set(search_patterns("signs", clause))
    acts, opinion = set(search_patterns("courtesies", clause)), next(iter(search_patterns("opinions", clause)), "")
    idle = is_small_talk(clause)
    is_of_an_item = said.count("@") == 1 or (
        "@" not in said and "pointing" in signs and (idle or chatty or opinion == "chosen")
    )
    verdict = _VERDICTS.get(opinion) if is_of_an_item else None
    if "rumour" in signs and "@" not in said:
        return {"remark"}, None
    if "wanting" in signs and not (verdict in ("details", "unseen", "chosen") and idle):
        return set(), None
    if "@" in said and not verdict:
        return ({"remark"} if opinion == "hearsay" and idle and "like" not in said else set()), None
    if not acts and not verdict:
        tells = ("telling" in signs and chatty and opinion not in ("liked", "disliked")) or "digressing" in signs
        if "question" in signs:
            acts = {"chat"}
        elif tells or (idle and "personal" in signs) or DIALOGUE_WORDS["interjections"].issuperset(said):
            acts = {"remark"}
    if (acts or verdict) and not idle and "@" not in said and _requires(clause, vocabulary):
        return set(), None
    return acts, verdict


def is_small_talk(text: str) -> bool:
    """Whether all its words are those of talk."""
    return _TALK.issuperset(normalize_clause(text).split())


def _requires(clause: str, vocabulary: Vocabulary) -> bool:
    reading = parse_request(clause, vocabulary)
    return bool(reading["constraints"] or reading["preferences"] or reading["leanings"] or reading["moods"])
