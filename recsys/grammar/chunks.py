"""From tokens to phrases. Titles are found first; elsewhere the longest reading wins."""

import re
from collections.abc import Sequence

from ..text.tokens import STOP_WORDS
from .entities.people import parse_full_name, parse_inexact_name
from .entities.titles import find_titles
from .entities.values import parse_stock, parse_value
from .lexicon import CUES, IDIOMS, UNCHECKED_ASPECTS, WORD_SETS, is_content_word, match_longest, to_word_key
from .phrases import FILLER_KINDS, Phrase, Stance, Tokens, make_unchecked_phrase
from .quantities.amounts import parse_number
from .quantities.bounds import parse_quantity
from .quantities.sort_preferences import parse_sort_phrase
from .units import expand_column_word
from .vocabulary import Vocabulary

_MARKS = {"/": "or", "(": ",", ")": ",", ":": ":", "-": "-", ",": ",", ".": "."}


def chunk_tokens(tokens: Tokens, vocabulary: Vocabulary) -> list[Phrase]:
    titles = {phrase.first: phrase for phrase in find_titles(tokens, vocabulary)}
    respelt = [vocabulary.correct_spelling(word) for word in tokens.words]
    phrases: list[Phrase] = []
    at = 0
    while at < len(tokens):
        if at in titles:
            phrases.append(titles[at])
        else:
            limit = min((first for first in titles if first > at), default=len(tokens))
            readings = [r for r in _readings(tokens, respelt, at, vocabulary, phrases) if r[0].end <= limit]
            readings.sort(key=lambda reading: -reading[0].end)
            phrases += readings[0] if readings else [_other(tokens, at, limit, vocabulary, phrases)]
        at = phrases[-1].end
    _settle_cues(phrases, tokens, vocabulary.has_prices)
    _silence_column_names(phrases, tokens, vocabulary)
    return phrases


def _silence_column_names(phrases: list[Phrase], tokens: Tokens, vocabulary: Vocabulary) -> None:
    """The "battery" of "battery over 20 hours" and the "size" of "size M" have done their work."""
    used = {
        field for phrase in phrases if phrase.kind != "person" and not phrase.is_unreliable for field in phrase.fields
    }
    names = {sense for field in used for word in to_word_key(field) for sense in expand_column_word(word)}
    names |= {"brand"} if used & set(vocabulary.brand_fields) else set()
    for phrase in phrases:
        if (
            phrase.kind == "word"
            and phrase.end == phrase.first + 1
            and expand_column_word(tokens.singulars[phrase.first]) & names
        ):
            phrase.kind = "filler"


def _readings(
    tokens: Tokens, respelt: list[str], at: int, vocabulary: Vocabulary, earlier: list[Phrase]
) -> list[list[Phrase]]:
    """What the tokens from a position can be; of two equally long, the earlier is taken."""
    since = max((phrase.end for phrase in earlier if phrase.fields or phrase.kind == "title"), default=0)
    value = parse_value(tokens, respelt, at, vocabulary, earlier)
    person, stock, leaning = (
        read(tokens, at, vocabulary) for read in (parse_full_name, parse_stock, parse_sort_phrase)
    )
    child, amount = _young_audience(tokens, at, vocabulary), parse_quantity(tokens, at, vocabulary, since)
    each: list[Sequence[Phrase | None]] = [[child], [person], [stock], value, amount, [leaning]]
    readings = [reading for phrases in each if (reading := [phrase for phrase in phrases if phrase])]
    if (mood := match_longest(vocabulary.moods, tokens.words, at)) and not _is_part_of_a_noun(
        tokens, at, mood[1], vocabulary
    ):
        readings.append([Phrase("mood", at, mood[1])])
    if idiom := match_longest(IDIOMS, tokens.singulars, at):
        readings.append([Phrase("word", at, idiom[1])])
    if re.fullmatch(r"[0-9]{1,2}", tokens.word(at)) and tokens.word(at + 1) in WORD_SETS.countable:
        readings.append([Phrase("medium", at, at + 2)])
    if (aspect := match_longest(UNCHECKED_ASPECTS, tokens.words, at)) and not any(
        not phrase.is_unreliable for phrase in value
    ):
        readings.append([make_unchecked_phrase(at, aspect[1], aspect[0])])
    if cue := match_longest(CUES, tokens.words, at):
        overlapped = cue[1] > at + 1 and _compares(tokens, cue[1] - 1, vocabulary)
        kind, end = (match_longest(CUES, tokens.words[: cue[1] - 1], at) or cue) if overlapped else cue
        readings.append([Phrase(_like(tokens, at) if tokens.words[at:end] == ["like"] else kind, at, end)])
    return readings


def _compares(tokens: Tokens, at: int, vocabulary: Vocabulary) -> bool:
    """As in "no | more than 90 minutes" and "no | more expensive than"."""
    leaning = parse_sort_phrase(tokens, at, vocabulary)
    return bool(parse_quantity(tokens, at, vocabulary) or (leaning and tokens.word(leaning.end) == "than"))


def _is_part_of_a_noun(tokens: Tokens, first: int, end: int, vocabulary: Vocabulary) -> bool:
    """Tells "deep sea divers" from "a tense courtroom story", which ends in a medium or a genre."""
    rest = next(at for at in range(end, len(tokens) + 1) if not is_content_word(tokens.words, at))
    headed = CUES.get((tokens.word(rest),)) == "medium"
    headed |= any(match_longest(vocabulary.values, tokens.singulars, at) for at in range(end, rest))
    return end == first + 1 and rest > end and not headed


def _young_audience(tokens: Tokens, at: int, vocabulary: Vocabulary) -> Phrase | None:
    """In "for my 6 year old", the age asks for what "kids" does."""
    age = parse_number(tokens, at)
    if not age or age[0] > 12 or ("kid",) not in vocabulary.values or tokens.word(at - 2) not in ("for", "with"):
        return None
    aged = tokens.singulars[age[1] : age[1] + 2] in (["year", "old"], ["yr", "old"])
    aged &= not vocabulary.numeric_columns.find_primary("age")
    return Phrase("value", at, age[1] + 2, *vocabulary.values[("kid",)][0]) if aged else None


def _settle_cues(phrases: list[Phrase], tokens: Tokens, sells: bool) -> None:
    """Some words are cues only in the right company, and else mean what they say."""
    for at, phrase in enumerate(phrases):
        said = " ".join(tokens.words[phrase.first : phrase.end])
        before = "." if not at else "word" if phrases[at - 1].is_unreliable else phrases[at - 1].kind
        after = phrases[at + 1].kind if at + 1 < len(phrases) else "."
        ahead = (p.kind for p in phrases[at + 1 : at + 7] if p.kind not in (*FILLER_KINDS, "want", "is"))
        target = next(ahead, "")
        if phrase.kind == "shun":
            denies = target in ("value", "person") or (target in ("title", "quantity") and said != "than")
            denies &= before != "word" or said == "than"  # "boot cut jeans"
            phrase.kind = "not" if denies else "filler" if said in STOP_WORDS or target != "word" else "word"
        elif said == "non" and after == "word":  # what items call themselves: "non-slip"
            phrase.kind = "word"
        elif said in ("keep", "leave", "count", "rule", "take", "put", "give") and target in ("value", "person"):
            if any(tokens.word(p.first) in WORD_SETS.particles for p in phrases[at + 2 : at + 7]):
                phrase.kind = "not"
        elif said == "free" and before in ("value", "person"):
            phrase.kind, phrases[at - 1].stance, phrases[at - 1].cue = "filler", Stance.REJECTED, phrase
        elif said in ("scares me", "terrify me", "frighten me", "scare me") and before in ("value", "medium"):
            phrase.kind = "bad"
        elif phrase.kind == "bad" and said.endswith(" too") and after in ("value", "mood", "leaning"):
            phrases[at + 1].kind = "filler"  # "horror is too scary" judges horror
        elif said in ("to", "over") and before == target == "value":
            if {"prefer", "rather", "take"} & set(tokens.words[: phrase.first]):
                phrase.kind = "not"
        elif said in WORD_SETS.also_nouns and phrase.kind != "value":
            opens = tokens.word(phrase.first - 1) in WORD_SETS.determiners or before in (".", "about")
            is_goods = sells and tokens.word(phrase.first - 1) in ("a", "an") and said in WORD_SETS.goods
            named = (before == "word" or is_goods) and tokens.word(phrase.end) not in ("of", "in", "on")
            if named or (opens and after == "word"):
                phrase.kind = "word"


def _like(tokens: Tokens, at: int) -> str:
    """The verb, or the comparison."""
    return "like" if tokens.word(at - 1) in WORD_SETS.likers else "similar"


def _other(tokens: Tokens, at: int, limit: int, vocabulary: Vocabulary, earlier: list[Phrase]) -> Phrase:
    if not tokens[at].is_word:
        return Phrase(_MARKS.get(tokens.word(at), "filler"), at, at + 1)
    after_person = [phrase.kind for phrase in earlier[-2:]] in (["person", "and"], ["person", "or"])
    person = parse_inexact_name(tokens, at, vocabulary, after_person)
    return person if person and person.end <= limit else Phrase("word", at, at + 1)
