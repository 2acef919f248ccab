"""People in a request: by full name or surname, misspelt or not, in a role or in any."""

from ..words import singular, words
from .lexicon import CUES, SETS, is_common, is_content, is_known, longest
from .phrases import Phrase, Tokens
from .vocabulary import Vocabulary, key_of

_ROLES = {
    "directed": {"director"},
    "director": {"director"},
    "starring": {"cast", "actor", "star"},
    "actor": {"cast", "actor", "star"},
    "actress": {"cast", "actor", "star"},
    "acting": {"cast", "actor", "star"},
    "written": {"author", "writer"},
}


def full_name(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    if found := longest(vocabulary.names, tokens.singulars, at):
        people, end = found
        return _person(tokens, at, end, people, vocabulary)
    return None


def other_name(tokens: Tokens, at: int, vocabulary: Vocabulary, after_person: bool) -> Phrase | None:
    """A misspelt name, a surname alone, or the name of someone the catalogue doesn't have."""
    word, before = tokens.word(at), tokens.word(at - 1)
    cued = before in SETS.person_cues or after_person or CUES.get((tokens.word(at + 1),)) == "medium"
    for end in (at + 3, at + 2):
        parts = tokens.words[at:end]
        if all(is_content(tokens.words, position) for position in range(at, end)):
            odd = tokens[end - 1].capital or not all(map(is_known, parts)) or (cued and not all(map(is_common, parts)))
            if odd and (people := vocabulary.misspelt_name(tuple(map(singular, parts)))):
                return _person(tokens, at, end, people, vocabulary)
    if stranger := _stranger(tokens, at, vocabulary):
        return stranger
    if found := longest(vocabulary.surnames, tokens.singulars, at):
        people, end = found
        spelt = any(word in (last, last + "s") for last in (_last_word(person) for person in people)) or end > at + 1
        ordinary = end == at + 1 and (is_common(word) or word in vocabulary.plain_words)
        if ordinary:
            named = (
                (tokens[at].capital and cued and vocabulary.noted(people)) or before in SETS.role_cues or after_person
            )
        else:
            named = vocabulary.noted(people) and not (
                at and tokens[at - 1].capital and before.isalpha() and (before,) not in CUES
            )
        if spelt and (named or (before in SETS.role_cues and not ordinary)):
            return _person(tokens, at, end, people, vocabulary)
    elif len(word) > 5 and not is_known(word) and (people := vocabulary.misspelt_name((singular(word),))):
        return _person(tokens, at, at + 1, people, vocabulary)
    return None


def _stranger(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    """A name after "starring" or "directed by", or two capitalised words after "with" or before "film"."""
    before, end = tokens.word(at - 1), at
    in_role = before in ("starring", "featuring") or (before == "by" and tokens.word(at - 2) in _ROLES)
    while end < at + 3 and is_content(tokens.words, end):
        if (tokens.singulars[end],) in vocabulary.values or not (tokens[end].capital or in_role):
            break
        end += 1
    as_name = end > at + 1 and (before in ("with", "by", "without") or tokens.word(end) in ("film", "films", "movie"))
    if vocabulary.catalog.people:
        surname = longest(vocabulary.surnames, tokens.singulars, at)
        if (surname and surname[1] >= end) or (end == at + 1 and vocabulary.misspelt_name((tokens.singulars[at],))):
            return None
    if end > at and (in_role or (as_name and (before != "a" or not vocabulary.titles.find(tokens.quote(at, end))))):
        return Phrase("unchecked", at, end, values=["people"])
    return None


def _last_word(person: str) -> str:
    return next((word for word in reversed(words(person)) if word not in ("jr", "sr")), "")


def _person(tokens: Tokens, first: int, end: int, people: list[str], vocabulary: Vocabulary) -> Phrase:
    """Of several who share the name, those about as well known as the best known: both Coens, one Hanks."""
    catalog = vocabulary.catalog
    before = tokens.word(first - 2 if tokens.word(first - 1) == "by" else first - 1)
    after = tokens.word(end) if tokens.word(end) in ("directed", "acting") and tokens.word(end + 1) != "by" else ""
    roles = _ROLES.get(before) or _ROLES.get(after, set())
    fields = [field for field in catalog.people if roles & set(key_of(field))] or catalog.people
    people = [person for person in people if any(person in catalog.values[field] for field in fields)] or people
    most = max(vocabulary.fame[person] for person in people)
    meant = [person for person in people if vocabulary.fame[person] >= 0.6 * most]
    return Phrase("person", first, end + (tokens.word(end) in ("brothers", "sisters")), tuple(fields), meant)
