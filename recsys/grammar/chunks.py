"""Grouping tokens into phrases. Orders, dates, titles and the like come first; elsewhere the longest match wins."""

import re

from ..text.tokens import STOP_WORDS
from .entities.grades import find_grades
from .entities.history import NO_HISTORY, History, find_compared_pronouns, find_history_references
from .entities.people import parse_full_name, parse_inexact_name
from .entities.relations import resolve_relations
from .entities.similar_people import mark_example_people
from .entities.titles import find_titles
from .entities.values import parse_stock, parse_value
from .lexicon import CUES, IDIOMS, UNCHECKED_ASPECTS, WORD_SETS, is_content_word, match_longest, to_word_key
from .phrases import FILLER_KINDS, Phrase, Stance, Tokens, make_unchecked_phrase
from .quantities.amounts import parse_number
from .quantities.bounds import parse_quantity
from .quantities.dates import find_dates
from .quantities.sort_orders import find_sort_orders
from .quantities.sort_preferences import parse_sort_phrase
from .time_columns import mark_event_words_as_filler
from .units import expand_column_word
from .vocabulary import Vocabulary

_PUNCTUATION_KINDS = {"/": "or", "(": ",", ")": ",", ":": ":", "-": "-", ",": ",", ".": "."}
_MAX_CHILD_AGE = 12
_CUE_LOOKAHEAD = 6
"""How many phrases after a cue are searched for what it applies to."""
_PARTICLE_VERBS = ("keep", "leave", "count", "rule", "take", "put", "give")
_FEAR_PHRASES = ("scares me", "terrify me", "frighten me", "scare me")


def chunk_tokens(tokens: Tokens, vocabulary: Vocabulary, history: History = NO_HISTORY) -> list[Phrase]:
    """Group all the tokens into phrases, in order.

    Several phrases may share their tokens: "romcom" is one for romance and one for comedy. `history` is
    what "the one I bought" refers to.
    """
    fixed = {phrase.first: phrase for phrase in _find_fixed_phrases(tokens, vocabulary, history)}
    corrected = [vocabulary.correct_spelling(word) for word in tokens.words]
    phrases: list[Phrase] = []
    start = 0
    while start < len(tokens):
        if start in fixed:
            phrases.append(fixed[start])
        else:
            next_fixed = min((first for first in fixed if first > start), default=len(tokens))
            candidates = _list_candidates(tokens, corrected, start, next_fixed, vocabulary, phrases)
            if candidates:
                phrases += max(candidates, key=lambda candidate: candidate[0].end)
            else:
                phrases.append(_parse_unmatched(tokens, start, next_fixed, vocabulary, phrases))
        start = phrases[-1].end
    _resolve_ambiguous_cues(phrases, tokens, vocabulary.has_prices)
    _mark_column_names_as_filler(phrases, tokens, vocabulary)
    mark_event_words_as_filler(phrases, tokens, vocabulary.time_columns)
    mark_example_people(phrases, tokens, vocabulary)
    resolve_relations(phrases, tokens, vocabulary)
    return phrases


def _find_fixed_phrases(tokens: Tokens, vocabulary: Vocabulary, history: History) -> list[Phrase]:
    """Return the phrases whose words no other rule may take: orders, references, dates, grades and titles."""
    reserved = find_sort_orders(tokens, vocabulary) + find_history_references(tokens, vocabulary, history)
    limits = _drop_overlapping(find_dates(tokens, vocabulary), reserved)
    limits += _drop_overlapping(find_grades(tokens, vocabulary), reserved + limits)
    titles = find_titles(tokens, vocabulary, reserved + limits)
    phrases = reserved + titles + _drop_overlapping(limits, titles)  # "like Seven Days in May"
    if not any(phrase.kind == "title" for phrase in phrases):
        phrases += find_compared_pronouns(tokens, vocabulary, history)
    return phrases


def _drop_overlapping(phrases: list[Phrase], others: list[Phrase]) -> list[Phrase]:
    return [
        phrase
        for phrase in phrases
        if not any(other.first < phrase.end and phrase.first < other.end for other in others)
    ]


def _list_candidates(
    tokens: Tokens, corrected: list[str], start: int, max_end: int, vocabulary: Vocabulary, earlier: list[Phrase]
) -> list[list[Phrase]]:
    """Return each way to read the tokens from `start` up to at most `max_end`, as the phrases that it would add.

    The order is their precedence: of two that are equally long, the earlier is taken.
    """
    claimed = [phrase for phrase in earlier if phrase.fields or phrase.kind == "title"]
    claimed_end = max((phrase.end for phrase in claimed), default=0)
    values = parse_value(tokens, corrected, start, vocabulary, earlier)
    if values and parse_stock(tokens, values[0].end, vocabulary):  # "Large in stock" asks for no large stock
        return [values]
    matches: list[Phrase | list[Phrase] | None] = [
        _parse_child_age(tokens, start, vocabulary),
        parse_full_name(tokens, start, vocabulary),
        parse_stock(tokens, start, vocabulary),
        values,
        parse_quantity(tokens, start, vocabulary, claimed_end),
        parse_sort_phrase(tokens, start, vocabulary),
        _parse_mood(tokens, start, vocabulary),
        _parse_idiom(tokens, start),
        _parse_item_count(tokens, start, vocabulary),
        _parse_unchecked_aspect(tokens, start, values),
        _parse_cue(tokens, start, max_end, vocabulary),
    ]
    candidates = []
    for match in matches:
        if isinstance(match, Phrase):
            candidates.append([match])
        elif match:
            candidates.append(match)
    return [candidate for candidate in candidates if candidate[0].end <= max_end]


def _parse_child_age(tokens: Tokens, start: int, vocabulary: Vocabulary) -> Phrase | None:
    """Read "for my 6 year old" as "for kids", unless a column holds ages."""
    number = parse_number(tokens, start)
    if not number or ("kid",) not in vocabulary.values:
        return None
    age, end = number
    if age > _MAX_CHILD_AGE or tokens.word(start - 2) not in ("for", "with"):
        return None
    is_age = tokens.singulars[end : end + 2] in (["year", "old"], ["yr", "old"])
    if not is_age or vocabulary.numeric_columns.find_primary("age"):
        return None
    kids = vocabulary.values[("kid",)][0]
    return Phrase("value", start, end + 2, kids.fields, kids.values)


def _parse_mood(tokens: Tokens, start: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse a mood: "feel-good", "tense"."""
    match = match_longest(vocabulary.moods, tokens.words, start)
    if not match:
        return None
    _, end = match
    if _is_part_of_noun(tokens, start, end, vocabulary):
        return None
    return Phrase("mood", start, end)


def _is_part_of_noun(tokens: Tokens, start: int, end: int, vocabulary: Vocabulary) -> bool:
    """Tell "deep sea divers" from "a tense courtroom story", which ends in a medium or a genre."""
    noun_end = end
    while is_content_word(tokens.words, noun_end):
        noun_end += 1
    if end > start + 1 or noun_end == end:
        return False
    if CUES.get((tokens.word(noun_end),)) == "medium":
        return False
    following = range(end, noun_end)
    return not any(match_longest(vocabulary.values, tokens.singulars, position) for position in following)


def _parse_idiom(tokens: Tokens, start: int) -> Phrase | None:
    """Keep "love story" together as a plain word, where its parts would be read as cues."""
    if match := match_longest(IDIOMS, tokens.singulars, start):
        return Phrase("word", start, match[1])
    return None


def _parse_item_count(tokens: Tokens, start: int, vocabulary: Vocabulary) -> Phrase | None:
    """Pass over how many items are asked for: "5 books"."""
    is_small_number = re.fullmatch(r"[0-9]{1,2}", tokens.word(start))
    if is_small_number and tokens.word(start + 1) in WORD_SETS.countable:
        if (tokens.singulars[start + 1],) in vocabulary.values:  # "5 movies", where others are series
            return Phrase("filler", start, start + 1)
        return Phrase("medium", start, start + 2)
    return None


def _parse_unchecked_aspect(tokens: Tokens, start: int, values: list[Phrase]) -> Phrase | None:
    """Parse a requirement such as "in French", unless one of the `values` there can check it."""
    match = match_longest(UNCHECKED_ASPECTS, tokens.words, start)
    if not match or any(not value.is_unreliable for value in values):
        return None
    aspect, end = match
    return make_unchecked_phrase(start, end, aspect)


def _parse_cue(tokens: Tokens, start: int, max_end: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse a cue: "no", "looking for", "similar to"."""
    match = match_longest(CUES, tokens.words[:max_end], start)
    if not match:
        return None
    kind, end = match
    if tokens.word(start) == "the":
        sort_phrase = parse_sort_phrase(tokens, start + 1, vocabulary)
        if sort_phrase and sort_phrase.end > end:  # "the worst rated" is no complaint
            return Phrase("filler", start, start + 1)
    if end > start + 1 and _starts_comparison(tokens, end - 1, vocabulary):
        # In "no more than 90 minutes", the cue "no more" gives up its last word.
        kind, end = match_longest(CUES, tokens.words[: end - 1], start) or match
    if tokens.words[start:end] == ["like"]:  # "I like westerns", or "something like Alien"
        kind = "like" if tokens.word(start - 1) in WORD_SETS.likers else "similar"
    return Phrase(kind, start, end)


def _starts_comparison(tokens: Tokens, start: int, vocabulary: Vocabulary) -> bool:
    """Return whether "more than 90 minutes", "more expensive than" or the like starts here."""
    if parse_quantity(tokens, start, vocabulary):
        return True
    sort_phrase = parse_sort_phrase(tokens, start, vocabulary)
    return sort_phrase is not None and tokens.word(sort_phrase.end) == "than"


def _parse_unmatched(tokens: Tokens, start: int, max_end: int, vocabulary: Vocabulary, earlier: list[Phrase]) -> Phrase:
    """Parse what no other rule matched: punctuation, a name such as "spielberg", or a plain word."""
    if not tokens[start].is_word:
        return Phrase(_PUNCTUATION_KINDS.get(tokens.word(start), "filler"), start, start + 1)
    last_kinds = [phrase.kind for phrase in earlier[-2:]]
    follows_person = last_kinds in (["person", "and"], ["person", "or"])
    person = parse_inexact_name(tokens, start, vocabulary, follows_person)
    if person and person.end <= max_end:
        return person
    return Phrase("word", start, start + 1)


def _resolve_ambiguous_cues(phrases: list[Phrase], tokens: Tokens, has_prices: bool) -> None:
    """Change the kind of the words that are cues only in some contexts."""
    for index, phrase in enumerate(phrases):
        text = " ".join(tokens.words[phrase.first : phrase.end])
        ahead = phrases[index + 1 : index + 1 + _CUE_LOOKAHEAD]
        previous_kind = _kind_before(phrases, index)
        next_kind = ahead[0].kind if ahead else "."
        object_kind = _kind_of_object(ahead)
        if phrase.kind == "shun":
            phrase.kind = _classify_shun_cue(text, previous_kind, object_kind)
        elif text == "non" and next_kind == "word":  # what items call themselves: "non-slip"
            phrase.kind = "word"
        elif text in _PARTICLE_VERBS and object_kind in ("value", "person"):  # "keep the horror out"
            if any(tokens.word(later.first) in WORD_SETS.particles for later in ahead[1:]):
                phrase.kind = "not"
        elif text == "free" and previous_kind in ("value", "person"):  # "horror-free"
            phrase.kind = "filler"
            phrases[index - 1].stance = Stance.REJECTED
            phrases[index - 1].cue = phrase
        elif text in _FEAR_PHRASES and previous_kind in ("value", "medium"):  # "horror scares me"
            phrase.kind = "bad"
        elif phrase.kind == "bad" and text.endswith(" too") and next_kind in ("value", "mood", "sort"):
            ahead[0].kind = "filler"  # "horror is too scary" judges horror, and asks for nothing
        elif text in ("to", "over") and previous_kind == object_kind == "value":
            if {"prefer", "rather", "take"} & set(tokens.words[: phrase.first]):
                phrase.kind = "not"  # "I prefer comedy to horror"
        elif text in WORD_SETS.also_nouns and _is_noun(phrase, previous_kind, next_kind, tokens, has_prices):
            phrase.kind = "word"


def _kind_before(phrases: list[Phrase], index: int) -> str:
    """Return the previous phrase's kind: "." at the start, and "word" for an unreliable value."""
    if index == 0:
        return "."
    previous = phrases[index - 1]
    if previous.is_unreliable:
        return "word"
    return previous.kind


def _kind_of_object(ahead: list[Phrase]) -> str:
    """Return the kind of what a cue applies to, or "": "value" in "stop recommending me horror"."""
    for phrase in ahead:
        if phrase.kind not in (*FILLER_KINDS, "want", "is"):
            return phrase.kind
    return ""


def _classify_shun_cue(text: str, previous_kind: str, object_kind: str) -> str:
    """Return the kind of a weak negator: "lose the romance" negates, "lose the groom" doesn't."""
    if text == "than":  # "I'd rather have a comedy than a horror film"
        negates = object_kind in ("value", "person")
    elif previous_kind == "word":  # "boot cut jeans"
        negates = False
    elif text in ("less", "fewer") and object_kind == "word":  # "like Saw, but with less gore"
        negates = True
    else:
        negates = object_kind in ("value", "person", "title", "quantity", "mood")
    if negates:
        return "not"
    if object_kind == "word" and text not in STOP_WORDS:
        return "word"
    return "filler"


def _is_noun(phrase: Phrase, previous_kind: str, next_kind: str, tokens: Tokens, has_prices: bool) -> bool:
    """Return whether a cue word such as "fan" or "time" is a plain noun or adjective here."""
    if phrase.kind == "value":
        return False
    previous_word = tokens.word(phrase.first - 1)
    may_be_product = has_prices and tokens.word(phrase.first) in WORD_SETS.goods
    is_product = may_be_product and previous_word in ("a", "an")
    if (previous_kind == "word" or is_product) and tokens.word(phrase.end) not in ("of", "in", "on"):
        return True  # "a ceiling fan" and "a watch", but not "a lifelong fan of westerns"
    starts_noun = previous_word in WORD_SETS.determiners or previous_kind in (".", "about")
    return starts_noun and next_kind == "word"  # "about time travel"


def _mark_column_names_as_filler(phrases: list[Phrase], tokens: Tokens, vocabulary: Vocabulary) -> None:
    """Keep the "battery" of "battery over 20 hours" and the "size" of "size M" out of the query."""
    used_fields: set[str] = set()
    for phrase in phrases:
        if phrase.kind != "person" and not phrase.is_unreliable:
            used_fields.update(phrase.fields)
    column_words: set[str] = set()
    for field in used_fields:
        for word in to_word_key(field):
            column_words |= expand_column_word(word)
        if field in vocabulary.brand_fields:
            column_words.add("brand")
    for phrase in phrases:
        is_single_word = phrase.kind == "word" and phrase.end == phrase.first + 1
        if is_single_word and expand_column_word(tokens.singulars[phrase.first]) & column_words:
            phrase.kind = "filler"
