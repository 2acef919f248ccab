"""Recognising small talk by keywords.

People thank, reminisce and digress in more ways than whole-clause patterns can list, and whatever is not set aside
would be searched for in every later turn.
"""

from ..grammar.parse import parse_request
from ..grammar.vocabulary import Vocabulary
from ..text.tokens import STOP_WORDS
from .patterns import DIALOGUE_WORDS, MAX_CLAUSE_LENGTH, normalize_clause, search_patterns
from .reserved_words import find_reserved_offsets

_ITEM_ACT_BY_OPINION = {
    "asked": "details",
    "unseen": "unseen",
    "chosen": "chosen",
    "disliked": "disliked",
    "liked": "liked",
    "seen": "seen",
}
_SMALL_TALK_WORDS = STOP_WORDS | DIALOGUE_WORDS["talk"] | DIALOGUE_WORDS["interjections"] | {"@"}


def classify_small_talk(clause: str, vocabulary: Vocabulary, is_chatty: bool) -> tuple[set[str], str | None]:
    """Classify a clause that no whole-clause pattern matched.

    Args:
        clause: The clause, with "@" in the place of each item.
        vocabulary: The catalogue's vocabulary, to tell whether the clause states a preference.
        is_chatty: Whether the message is known to hold small talk, so that weaker evidence will do.

    Returns:
        The clause's dialogue acts, and the kind of its act on an item or None. With neither, it is a request.
    """
    if len(clause) > MAX_CLAUSE_LENGTH or find_reserved_offsets(clause, vocabulary):
        return set(), None
    words = normalize_clause(clause).split()
    cues = set(search_patterns("signs", clause))
    acts = set(search_patterns("courtesies", clause))
    opinion = next(iter(search_patterns("opinions", clause)), "")
    has_no_content = is_small_talk(clause)
    mentions_item = "@" in words

    if mentions_item:
        is_about_one_item = words.count("@") == 1
    else:
        is_about_one_item = "pointing" in cues and (has_no_content or is_chatty or opinion == "chosen")
    item_act = _ITEM_ACT_BY_OPINION.get(opinion) if is_about_one_item else None

    if "rumour" in cues and not mentions_item:
        return {"remark"}, None
    if "wanting" in cues and not (item_act in ("details", "unseen", "chosen") and has_no_content):
        return set(), None
    if mentions_item and not item_act:
        if opinion == "hearsay" and has_no_content and "like" not in words:
            return {"remark"}, None
        return set(), None
    if not acts and not item_act:
        is_anecdote = "telling" in cues and is_chatty and opinion not in ("liked", "disliked")
        is_personal = has_no_content and "personal" in cues
        is_interjection = DIALOGUE_WORDS["interjections"].issuperset(words)
        if "question" in cues:
            acts = {"chat"}
        elif is_anecdote or "digressing" in cues or is_personal or is_interjection:
            acts = {"remark"}
    may_be_request = not has_no_content and not mentions_item
    if (acts or item_act) and may_be_request and _states_preference(clause, vocabulary):
        return set(), None
    return acts, item_act


def is_small_talk(text: str) -> bool:
    """Return whether the text has only stop words, interjections and other words of small talk."""
    return _SMALL_TALK_WORDS.issuperset(normalize_clause(text).split())


def recalls_earlier_wish(clause: str) -> bool:
    """Return whether a clause refers to an earlier wish and names nothing: "I liked my first idea better"."""
    if len(clause) > MAX_CLAUSE_LENGTH or "recalling" not in search_patterns("signs", clause):
        return False
    return set(normalize_clause(clause).split()) <= _SMALL_TALK_WORDS | DIALOGUE_WORDS["reverting"]


def _states_preference(clause: str, vocabulary: Vocabulary) -> bool:
    parsed = parse_request(clause, vocabulary)
    return bool(parsed["constraints"] or parsed["preferences"] or parsed["leanings"] or parsed["moods"])
