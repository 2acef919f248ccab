"""People in a request: by full name or surname, misspelt or not, in a role or in any."""

from ....core.text import listed
from ...catalog.filters import having
from ...text.tokens import singular, words
from ...text.word_frequency import is_common, is_known, rarity
from ..lexicon import CUES, SETS, is_content, key_of, longest
from ..phrases import Phrase, Tokens, unchecked
from ..vocabulary import Vocabulary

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
    """A misspelt name, the name of someone that the catalogue doesn't have, or a surname alone."""
    cued = after_person or tokens.word(at - 1) in SETS.person_cues or CUES.get((tokens.word(at + 1),)) == "medium"
    return (
        _misspelt(tokens, at, vocabulary, cued)
        or _stranger(tokens, at, vocabulary)
        or _surname(tokens, at, vocabulary, cued, in_role=after_person or tokens.word(at - 1) in SETS.role_cues)
    )


def _misspelt(tokens: Tokens, at: int, vocabulary: Vocabulary, cued: bool) -> Phrase | None:
    for end in (at + 3, at + 2, at + 1):
        parts = tokens.words[at:end]
        if not all(is_content(tokens.words, position) for position in range(at, end)):
            continue
        slipped = not all(map(is_known, parts))
        if len(parts) == 1:
            doubtful = slipped and len(parts[0]) > 5 and (singular(parts[0]),) not in vocabulary.surnames
        else:
            doubtful = slipped or tokens[end - 1].capital or rarity(parts[0]) + rarity(parts[-1]) > 3.5 - cued
        people = vocabulary.misspelt_name(tuple(map(singular, parts))) if doubtful else []
        if people and (slipped or vocabulary.noted(people)) and not vocabulary.titles.partial(" ".join(parts)):
            return _person(tokens, at, end, people, vocabulary)
    return None


def _surname(tokens: Tokens, at: int, vocabulary: Vocabulary, cued: bool, in_role: bool) -> Phrase | None:
    """The more ordinary a word the surname is, the clearer its company must be."""
    word = tokens.word(at)
    people, end = longest(vocabulary.surnames, tokens.singulars, at) or ([], at)
    if end == at + 1:  # "woods" may be the Woods's or Wood's, but "wood" is never Woods
        people = [person for person in people if word in (_last_word(person), _last_word(person) + "s")]
    if not people:
        return None
    beside = [p for p in (at - 1, end) if 0 <= p < len(tokens) and tokens[p].capital and is_content(tokens.words, p)]
    if any((tokens.singulars[p],) not in vocabulary.values for p in beside):  # part of another name: "Indiana Jones"
        return None
    ordinary = end == at + 1 and (is_common(word) or word in vocabulary.plain_words)
    plain = vocabulary.noted(people) and (not ordinary or (tokens[at].capital and cued))
    return _person(tokens, at, end, people, vocabulary) if in_role or plain else None


def _stranger(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    """A name after "starring" or "directed by", or capitalised words after "with" or before "film"."""
    before, catalog, end = tokens.word(at - 1), vocabulary.catalog, at
    in_role = before == "starring" or (before == "by" and tokens.word(at - 2) in _ROLES)
    if before == "by" and catalog.people and not is_content(tokens.words, at - 2):  # but "raised by wolves"
        in_role |= is_content(tokens.words, at + 1) and tokens.singulars[at] not in vocabulary.plain_words
    while end < at + 3 and is_content(tokens.words, end) and (tokens.singulars[end],) not in vocabulary.values:
        if not (tokens[end].capital or in_role):
            break
        end += 1
    surname = longest(vocabulary.surnames, tokens.singulars, at)
    if end == at or (surname and surname[1] >= end):
        return None
    placed = before in ("with", "by", "without", "featuring") or (
        end > at + 1 and tokens.word(end) in ("film", "movie")
    )
    like_a_name = end > at + 1 or (bool(catalog.people) and not is_common(tokens.word(at)))
    if in_role or (placed and like_a_name and not having(catalog, catalog.fields("text"), tokens.quote(at, end)).any()):
        if not catalog.people:
            return unchecked(at, end, "people")
        return Phrase("unchecked", at, end, remark=f"nobody of that name is in {listed(catalog.people, 'or')}")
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
