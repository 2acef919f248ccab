"""People in a request: by full name or surname, misspelt or not, in one role or in any."""

from ....core.text import join_words
from ...catalog.filters import match_value
from ...text.person_names import parse_person_name
from ...text.tokens import singularize, split_words
from ...text.word_frequency import is_common_word, is_known_word, word_rarity
from ..lexicon import CUES, WORD_SETS, is_content_word, match_longest, to_word_key
from ..phrases import Phrase, Tokens, make_unchecked_phrase
from ..vocabulary import Vocabulary

_ROLE_COLUMN_WORDS = {
    "directed": {"director"},
    "director": {"director"},
    "starring": {"cast", "actor", "star"},
    "actor": {"cast", "actor", "star"},
    "actress": {"cast", "actor", "star"},
    "acting": {"cast", "actor", "star"},
    "written": {"author", "writer"},
}
"""For each word that gives a person a role, the words in the names of that role's columns."""
_MAX_NAME_WORDS = 3
_MIN_POPULARITY_SHARE = 0.6
"""Of people who share a name, those with this share of the best known one's popularity are meant."""


def parse_full_name(tokens: Tokens, start: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse the full name of someone in the catalogue: "Tom Hanks", "JK Rowling"."""
    match = match_longest(vocabulary.full_names, tokens.singulars, start)
    if not match:
        return None
    people, end = match
    return _make_person_phrase(tokens, start, end, people, vocabulary)


def names_person(text: str, vocabulary: Vocabulary) -> bool:
    """Return whether a text has the full name of someone in the catalogue."""
    tokens = Tokens(text)
    return any(parse_full_name(tokens, start, vocabulary) for start in range(len(tokens)))


def parse_inexact_name(tokens: Tokens, start: int, vocabulary: Vocabulary, follows_person: bool) -> Phrase | None:
    """Parse a misspelt name, the name of someone whom the catalogue lacks, or a surname alone.

    `follows_person` says that it is listed after another person, as in "Tom Hanks or Ryan".
    """
    previous_word = tokens.word(start - 1)
    precedes_medium = CUES.get((tokens.word(start + 1),)) == "medium"  # "a Hitchcock film"
    is_cued = follows_person or previous_word in WORD_SETS.person_cues or precedes_medium
    has_role = follows_person or previous_word in WORD_SETS.role_cues
    return (
        _parse_misspelt_name(tokens, start, vocabulary, is_cued)
        or _parse_unknown_name(tokens, start, vocabulary)
        or _parse_surname(tokens, start, vocabulary, is_cued, has_role)
    )


def _parse_misspelt_name(tokens: Tokens, start: int, vocabulary: Vocabulary, is_cued: bool) -> Phrase | None:
    """Parse "tom hnaks" or "speilberg", trying the longest run of words first."""
    for end in range(start + _MAX_NAME_WORDS, start, -1):
        if not all(is_content_word(tokens.words, position) for position in range(start, end)):
            continue
        words = tokens.words[start:end]
        key = tuple(map(singularize, words))
        has_typo = not all(map(is_known_word, words))
        if len(words) == 1:
            may_be_misspelt = has_typo and len(words[0]) > 5 and key not in vocabulary.surnames
        else:  # a typo may be a real word too: "Tom Banks"
            rarity = word_rarity(words[0]) + word_rarity(words[-1])
            min_rarity = 2.5 if is_cued else 3.5
            may_be_misspelt = has_typo or tokens[end - 1].is_capitalized or rarity > min_rarity
        if not may_be_misspelt:
            continue
        people = vocabulary.find_people_fuzzy(key)
        is_likely = people and (has_typo or vocabulary.is_known_by_surname(people))
        if is_likely and not vocabulary.titles.find_partial(" ".join(words)):
            return _make_person_phrase(tokens, start, end, people, vocabulary)
    return None


def _parse_unknown_name(tokens: Tokens, start: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse the name of someone whom the catalogue lacks, as an unchecked phrase.

    It is any words after "starring" or "directed by", or capitalised words after "with" or before
    "film": "a comedy with Zorblat Quindle".
    """
    catalog = vocabulary.catalog
    has_role = _follows_role(tokens, start, vocabulary)
    end = start
    while end < start + _MAX_NAME_WORDS and is_content_word(tokens.words, end):
        is_value = (tokens.singulars[end],) in vocabulary.values
        if is_value or not (has_role or tokens[end].is_capitalized):
            break
        end += 1
    surname = match_longest(vocabulary.surnames, tokens.singulars, start)
    if end == start or (surname and surname[1] >= end):
        return None
    if not has_role and not _looks_like_name(tokens, start, end, vocabulary):
        return None
    if not catalog.people_columns:
        return make_unchecked_phrase(start, end, "people")
    remark = f"nobody of that name is in {join_words(catalog.people_columns, 'or')}"
    return Phrase("unchecked", start, end, remark=remark)


def _follows_role(tokens: Tokens, start: int, vocabulary: Vocabulary) -> bool:
    """Return whether the words before announce a name: "starring", "directed by", "a film by"."""
    previous_word = tokens.word(start - 1)
    if previous_word != "by":
        return previous_word == "starring"
    if tokens.word(start - 2) in _ROLE_COLUMN_WORDS:
        return True
    if not vocabulary.catalog.people_columns or is_content_word(tokens.words, start - 2):
        return False  # "raised by wolves"
    has_second_word = is_content_word(tokens.words, start + 1)
    return has_second_word and tokens.singulars[start] not in vocabulary.lowercase_words


def _looks_like_name(tokens: Tokens, start: int, end: int, vocabulary: Vocabulary) -> bool:
    """Return whether capitalised words stand where a name would, and are in no item's text."""
    catalog = vocabulary.catalog
    follows_cue = tokens.word(start - 1) in ("with", "by", "without", "featuring")
    if end > start + 1:
        is_name = follows_cue or tokens.word(end) in ("film", "movie")
    else:
        is_name = follows_cue and bool(catalog.people_columns) and not is_common_word(tokens.word(start))
    if not is_name:
        return False
    return not match_value(catalog, catalog.columns_of_type("text"), tokens.quote(start, end)).any()


def _parse_surname(tokens: Tokens, start: int, vocabulary: Vocabulary, is_cued: bool, has_role: bool) -> Phrase | None:
    """Parse a surname alone. The more ordinary a word it is, the clearer its context must be.

    "spielberg" needs none. "Cruise" needs a capital and a cue ("with Cruise"), or a role
    ("starring cruise"). Someone with few credits always needs a role.
    """
    match = match_longest(vocabulary.surnames, tokens.singulars, start)
    if not match:
        return None
    people, end = match
    word = tokens.word(start)
    is_one_word = end == start + 1
    if is_one_word:
        people = [person for person in people if _is_surname_of(word, person)]
    if not people or _is_part_of_other_name(tokens, start, end, vocabulary):
        return None
    is_owned = tokens.word(start - 1) in WORD_SETS.possessives and not tokens[start].is_capitalized  # "my alley"
    is_ordinary = is_one_word and (is_owned or is_common_word(word) or word in vocabulary.lowercase_words)
    is_clear = not is_ordinary or (tokens[start].is_capitalized and is_cued)
    if has_role or (is_clear and vocabulary.is_known_by_surname(people)):
        return _make_person_phrase(tokens, start, end, people, vocabulary)
    return None


def _is_surname_of(word: str, person: str) -> bool:
    """Compare as written: "woods" may be Woods or Wood's, but "wood" is never Woods."""
    words = [part for part in split_words(parse_person_name(person).spoken[0]) if part not in ("jr", "sr")]
    surname = words[-1] if words else ""
    return word in (surname, surname + "s")


def _is_part_of_other_name(tokens: Tokens, start: int, end: int, vocabulary: Vocabulary) -> bool:
    """Return whether a capitalised word that is no value stands beside it: "Indiana Jones"."""
    return any(
        is_content_word(tokens.words, position)
        and tokens[position].is_capitalized
        and (tokens.singulars[position],) not in vocabulary.values
        for position in (start - 1, end)
    )


def _make_person_phrase(tokens: Tokens, start: int, end: int, people: list[str], vocabulary: Vocabulary) -> Phrase:
    """Return a phrase for the name, in the columns of its role, or in all columns of people.

    Of several who share the name, those about as well known as the best known are meant: both
    Coens, but one Hanks.
    """
    catalog = vocabulary.catalog
    role_words = _find_role_column_words(tokens, start, end)
    role_fields = [field for field in catalog.people_columns if role_words & set(to_word_key(field))]
    fields = role_fields or catalog.people_columns
    credits = [catalog.rows_by_value[field] for field in fields]
    credited = [person for person in people if any(person in names for names in credits)]
    people = credited or people
    popularity = vocabulary.person_popularity
    min_popularity = _MIN_POPULARITY_SHARE * max(popularity[person] for person in people)
    best_known = [person for person in people if popularity[person] >= min_popularity]
    if tokens.word(end) in ("brothers", "sisters"):
        end += 1
    return Phrase("person", start, end, tuple(fields), best_known)


def _find_role_column_words(tokens: Tokens, start: int, end: int) -> set[str]:
    """Return the column words of a name's role, if any: "directed by X", "starring X", "X directed"."""
    word_before = tokens.word(start - 1)
    if word_before == "by":
        word_before = tokens.word(start - 2)
    if word_before in _ROLE_COLUMN_WORDS:
        return _ROLE_COLUMN_WORDS[word_before]
    if tokens.word(end) in ("directed", "acting") and tokens.word(end + 1) != "by":
        return _ROLE_COLUMN_WORDS[tokens.word(end)]
    return set()
