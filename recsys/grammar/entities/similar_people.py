"""People who are only examples of whom to look for: "authors like Stephen King", "... someone similar?"."""

from dataclasses import dataclass, field

from ...catalog.filters import Constraint, make_constraint, match_value
from ..lexicon import CUES, WORD_SETS, is_content_word
from ..phrases import Phrase, Tokens
from ..vocabulary import Vocabulary

_EXAMPLE_CUES = ("such as", "eg", "e g", "for example", "more of", "mix of", "cross between", "meets", "follow up to")
"""The cues of similarity that don't ask for another: "a good actor such as Tom Hanks"."""
_BEFORE_COMPARING_LIKE = ("", ".", "more", "just", "much", "bit", "lot", "else", "others", "writes", "write", "written")
_THINGS = ("something", "anything", "stuff", "nothing")
_OTHER_WORDS = ("similar", "other", "another", "different", "new", "comparable")
_TOTALITY_WORDS = ("all", "every", "everything")
_NEGATING_KINDS = ("not", "dont")


@dataclass(eq=False)
class ExamplePerson(Phrase):
    """A phrase of the kind "title" whose rows are a person's best-known items, which then guide the list."""

    exclusions: list[Constraint] = field(default_factory=list)
    """What leaves the person out."""


def mark_example_people(phrases: list[Phrase], tokens: Tokens, vocabulary: Vocabulary) -> None:
    """Replace each person who is only an example by an `ExamplePerson`, in place.

    That is a person after a cue of similarity, or the last one before a request for someone else.
    """
    groups = _group_people(phrases)
    for group in groups:
        if cue := _find_similarity_cue(phrases, group, tokens):
            _replace_people(phrases, group, tokens, vocabulary, is_left_out=True)
            _mark_role_words(phrases, cue.first - 4, cue.first, tokens)
    for position in range(len(tokens)):
        end = _parse_request_for_another(tokens, position)
        earlier = [group for group in groups if group[-1].end <= position]
        if end and earlier and earlier[-1][0] in phrases and not _has_later_object(phrases, end):
            is_choice = tokens.words[earlier[-1][-1].end : position] in (["or"], [",", "or"], ["or", "a"])
            _replace_people(phrases, earlier[-1], tokens, vocabulary, is_left_out=not is_choice)
            _mark_role_words(phrases, position, end, tokens)
    for group in groups:
        if group[0] in phrases and _is_exhausted(group, groups, tokens):
            _replace_people(phrases, group, tokens, vocabulary, is_left_out=True)


def build_person_exclusions(phrases: list[Phrase]) -> list[Constraint]:
    """Return the constraints that leave out the people who are only examples."""
    return [constraint for phrase in phrases if isinstance(phrase, ExamplePerson) for constraint in phrase.exclusions]


def _group_people(phrases: list[Phrase]) -> list[list[Phrase]]:
    """Return the lists of people: "Stephen King or Dean Koontz" is one."""
    groups: list[list[Phrase]] = []
    is_listed = False
    for phrase in phrases:
        if phrase.kind == "person":
            if not is_listed:
                groups.append([])
            groups[-1].append(phrase)
            is_listed = True
        elif phrase.kind not in ("and", "or", ","):
            is_listed = False
    return groups


def _is_someone(tokens: Tokens, position: int) -> bool:
    return tokens.word(position) in WORD_SETS.person_pronouns or _is_role(tokens, position)


def _is_role(tokens: Tokens, position: int) -> bool:
    return tokens.word(position).removesuffix("s") in WORD_SETS.roles or tokens.word(position) in WORD_SETS.roles


def _find_similarity_cue(phrases: list[Phrase], group: list[Phrase], tokens: Tokens) -> Phrase | None:
    """Return the "like" or "similar to" whose object the people are, or None."""
    index = phrases.index(group[0]) - 1
    if index < 0 or phrases[index].kind != "similar":
        return None
    following = phrases[phrases.index(group[-1]) + 1 :][:2]
    for phrase in following:
        if phrase.kind == "title" or (phrase.kind == "word" and tokens[phrase.first].is_capitalized):
            return None  # "like Spielberg's Jaws", "like Tom Hanks in Big"
    cue = phrases[index]
    text = " ".join(tokens.words[cue.first : cue.end])
    if text != "like":
        return None if text in _EXAMPLE_CUES else cue
    # After anything else it may be the verb, as in "my parents like Tom Hanks".
    previous_word = tokens.word(cue.first - 1)
    follows_items = index > 0 and phrases[index - 1].kind in ("medium", "value")
    if follows_items and tokens.singulars[cue.first - 1] not in WORD_SETS.audiences:
        return cue
    if _is_someone(tokens, cue.first - 1) or previous_word in (*_BEFORE_COMPARING_LIKE, *_THINGS):
        return cue
    return None


def _parse_request_for_another(tokens: Tokens, start: int) -> int | None:
    """Return the end of "someone else", "similar authors" or "anyone like her", or None if none starts here."""
    word = tokens.word(start)
    next_word = tokens.word(start + 1)
    end = start + 2
    is_verb = tokens.word(start - 1) in WORD_SETS.likers  # "I like her"
    asks_for_another = (
        (word in _OTHER_WORDS and _is_role(tokens, start + 1))
        or ((_is_someone(tokens, start) or word == "who") and next_word in ("else", *_OTHER_WORDS))
        or (word in _THINGS and next_word == "similar")
        or (word == "similar" and CUES.get((next_word,)) == "medium")
        or (word == "like" and next_word in ("him", "her") and not is_verb and not is_content_word(tokens.words, end))
    )
    if not asks_for_another:
        return None
    lead = tokens.words_before(start, 3)
    is_refused = any(CUES.get((earlier,)) in _NEGATING_KINDS for earlier in lead[-2:])  # "and not anyone else"
    is_addition = lead[-1:] in (["and"], ["with"]) and next_word == "else"  # "Tom Hanks and someone else"
    is_subject = CUES.get((tokens.word(end),)) == "is"  # "anyone else is fine"
    wants_same = tokens.word(end) in ("by", "with", "from") and tokens.word(end + 1) in ("him", "her", "them")
    return None if is_refused or is_addition or is_subject or wants_same else end


def _has_later_object(phrases: list[Phrase], end: int) -> bool:
    """Return whether "someone else" is compared with something of its own: "something similar to Big"."""
    return any(phrase.kind in ("person", "title") and end <= phrase.first <= end + 2 for phrase in phrases)


def _is_exhausted(group: list[Phrase], groups: list[list[Phrase]], tokens: Tokens) -> bool:
    """Return whether the user has had all of the people's items: "read all of Clancy", "... and seen them all"."""
    later_start = min((other[0].first for other in groups if other[0].first > group[0].first), default=len(tokens))
    for position in range(max(group[0].first - 5, 0), later_start):
        if tokens.word(position) not in ("read", "seen", "watched"):
            continue
        lead = tokens.words_before(position, 2)
        is_perfect = bool({"ive", "weve", "have", "has", "already", "hes", "shes"} & set(lead))
        if not is_perfect or {"not", "never"} & set(lead):
            continue
        ahead = tokens.words[position + 1 : position + 4]
        if position < group[0].first and ahead[0] in _TOTALITY_WORDS:
            return "." not in tokens.words[position : group[0].first]
        refers_back = {"them", "his", "her", "he", "she", "hes", "shes"} & set(ahead)
        if position > group[0].first and refers_back and set(_TOTALITY_WORDS) & set(ahead[:2]):
            return True
    return False


def _mark_role_words(phrases: list[Phrase], first: int, end: int, tokens: Tokens) -> None:
    """Keep the "authors" and "new" of "new authors like" from being searched for or sorted by."""
    for phrase in phrases:
        if first <= phrase.first < end and phrase.end == phrase.first + 1:
            word = tokens.word(phrase.first)
            if _is_someone(tokens, phrase.first) or word in (*_OTHER_WORDS, "who", "writes", "write"):
                phrase.kind = "filler"


def _replace_people(
    phrases: list[Phrase], people: list[Phrase], tokens: Tokens, vocabulary: Vocabulary, is_left_out: bool
) -> None:
    catalog = vocabulary.catalog
    for person in people:
        example = ExamplePerson("title", person.first, person.end)
        example.values = vocabulary.find_best_known_items(person.fields, person.values)
        if not example.values:  # nobody has that name in the role that was named
            continue
        if is_left_out:
            fields = list(catalog.people_columns)
            if any(match_value(catalog, ["title"], name).any() for name in person.values):
                fields.append("title")  # "Tom Clancy's Op-Center", which others wrote
            source = tokens.quote(person.first, person.end)
            example.exclusions.append(make_constraint(fields, "none", person.values, source))
        phrases[phrases.index(person)] = example
