"""People in a request: by full name or surname, misspelt or not, in a role or in any."""

from ....core.text import join_words
from ...catalog.filters import match_value
from ...text.tokens import singularize, split_words
from ...text.word_frequency import is_common_word, is_known_word, word_rarity
from ..lexicon import CUES, WORD_SETS, is_content_word, match_longest, to_word_key
from ..phrases import Phrase, Tokens, make_unchecked_phrase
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


def parse_full_name(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    if found := match_longest(vocabulary.full_names, tokens.singulars, at):
        people, end = found
        return _person(tokens, at, end, people, vocabulary)
    return None


def parse_inexact_name(tokens: Tokens, at: int, vocabulary: Vocabulary, after_person: bool) -> Phrase | None:
    """A misspelt name, the name of someone that the catalogue doesn't have, or a surname alone."""
    cued = after_person or tokens.word(at - 1) in WORD_SETS.person_cues or CUES.get((tokens.word(at + 1),)) == "medium"
    return (
        _misspelt(tokens, at, vocabulary, cued)
        or _stranger(tokens, at, vocabulary)
        or _surname(tokens, at, vocabulary, cued, in_role=after_person or tokens.word(at - 1) in WORD_SETS.role_cues)
    )


def _misspelt(tokens: Tokens, at: int, vocabulary: Vocabulary, cued: bool) -> Phrase | None:
    for end in (at + 3, at + 2, at + 1):
        parts = tokens.words[at:end]
        if not all(is_content_word(tokens.words, position) for position in range(at, end)):
            continue
        slipped = not all(map(is_known_word, parts))
        if len(parts) == 1:
            doubtful = slipped and len(parts[0]) > 5 and (singularize(parts[0]),) not in vocabulary.surnames
        else:
            doubtful = (
                slipped or tokens[end - 1].is_capitalized or word_rarity(parts[0]) + word_rarity(parts[-1]) > 3.5 - cued
            )
        people = vocabulary.find_people_fuzzy(tuple(map(singularize, parts))) if doubtful else []
        if (
            people
            and (slipped or vocabulary.is_known_by_surname(people))
            and not vocabulary.titles.find_partial(" ".join(parts))
        ):
            return _person(tokens, at, end, people, vocabulary)
    return None


def _surname(tokens: Tokens, at: int, vocabulary: Vocabulary, cued: bool, in_role: bool) -> Phrase | None:
    """The more ordinary a word the surname is, the clearer its company must be."""
    word = tokens.word(at)
    people, end = match_longest(vocabulary.surnames, tokens.singulars, at) or ([], at)
    if end == at + 1:  # "woods" may be the Woods's or Wood's, but "wood" is never Woods
        people = [person for person in people if word in (_last_word(person), _last_word(person) + "s")]
    if not people:
        return None
    beside = [
        p
        for p in (at - 1, end)
        if 0 <= p < len(tokens) and tokens[p].is_capitalized and is_content_word(tokens.words, p)
    ]
    if any((tokens.singulars[p],) not in vocabulary.values for p in beside):  # part of another name: "Indiana Jones"
        return None
    ordinary = end == at + 1 and (is_common_word(word) or word in vocabulary.lowercase_words)
    plain = vocabulary.is_known_by_surname(people) and (not ordinary or (tokens[at].is_capitalized and cued))
    return _person(tokens, at, end, people, vocabulary) if in_role or plain else None


def _stranger(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    """A name after "starring" or "directed by", or capitalised words after "with" or before "film"."""
    before, catalog, end = tokens.word(at - 1), vocabulary.catalog, at
    in_role = before == "starring" or (before == "by" and tokens.word(at - 2) in _ROLES)
    if (
        before == "by" and catalog.people_columns and not is_content_word(tokens.words, at - 2)
    ):  # but "raised by wolves"
        in_role |= is_content_word(tokens.words, at + 1) and tokens.singulars[at] not in vocabulary.lowercase_words
    while end < at + 3 and is_content_word(tokens.words, end) and (tokens.singulars[end],) not in vocabulary.values:
        if not (tokens[end].is_capitalized or in_role):
            break
        end += 1
    surname = match_longest(vocabulary.surnames, tokens.singulars, at)
    if end == at or (surname and surname[1] >= end):
        return None
    placed = before in ("with", "by", "without", "featuring") or (
        end > at + 1 and tokens.word(end) in ("film", "movie")
    )
    like_a_name = end > at + 1 or (bool(catalog.people_columns) and not is_common_word(tokens.word(at)))
    if in_role or (
        placed
        and like_a_name
        and not match_value(catalog, catalog.columns_of_type("text"), tokens.quote(at, end)).any()
    ):
        if not catalog.people_columns:
            return make_unchecked_phrase(at, end, "people")
        return Phrase(
            "unchecked", at, end, remark=f"nobody of that name is in {join_words(catalog.people_columns, 'or')}"
        )
    return None


def _last_word(person: str) -> str:
    return next((word for word in reversed(split_words(person)) if word not in ("jr", "sr")), "")


def _person(tokens: Tokens, first: int, end: int, people: list[str], vocabulary: Vocabulary) -> Phrase:
    """Of several who share the name, those about as well known as the best known: both Coens, one Hanks."""
    catalog = vocabulary.catalog
    before = tokens.word(first - 2 if tokens.word(first - 1) == "by" else first - 1)
    after = tokens.word(end) if tokens.word(end) in ("directed", "acting") and tokens.word(end + 1) != "by" else ""
    roles = _ROLES.get(before) or _ROLES.get(after, set())
    fields = [field for field in catalog.people_columns if roles & set(to_word_key(field))] or catalog.people_columns
    people = [person for person in people if any(person in catalog.rows_by_value[field] for field in fields)] or people
    most = max(vocabulary.person_popularity[person] for person in people)
    meant = [person for person in people if vocabulary.person_popularity[person] >= 0.6 * most]
    return Phrase("person", first, end + (tokens.word(end) in ("brothers", "sisters")), tuple(fields), meant)
