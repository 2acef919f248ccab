"""The items that a request names by their titles.

Titles are made of ordinary words ("Up", "Heat", "Scary Movie"), so a match must earn points: for the
words before and after it, for capitals, for rare words and for being well known. The plainer the
title, the more of the rest it needs.
"""

import re
from collections.abc import Mapping, Sequence

from ...text.titles import ARTICLES, title_key_from_words
from ...text.tokens import split_words
from ...text.word_frequency import is_known_word, word_rarity
from ..lexicon import COMPARATORS, CUES, WORD_SETS, WordKey, is_content_word, match_longest
from ..phrases import Phrase, Tokens
from ..quantities.comparators import parse_quantity_expression
from ..quantities.sort_preferences import follows_sort_phrase
from ..vocabulary import Vocabulary
from .identifiers import LookUp, find_identifiers
from .people import parse_full_name
from .relations import find_relation_start

# The points that the words before a title give it.
NO_CUE = 0
WEAK_CUE = 2  # "I like", "not"
LIST_CUE = 3  # another title and a comma
STRONG_CUE = 4  # "something like", "I saw", "cheaper than"

MIN_TITLE_POINTS = 5
MIN_INEXACT_TITLE_POINTS = 6.5
"""What a part of a title, or a misspelt one, needs."""
MAX_TITLE_TOKENS = 16
MAX_SERIES_TITLES = 15
"""Words that are in more titles than this are a topic, and not a series."""

_TITLE_PREFIXES = (
    "the movie",
    "the film",
    "the book",
    "the original",
    "the first",
    "all the",
    "all of the",
    "all of",
    "both",
    ":",
)
"""What may stand between a cue and its title: "like the movie Heat"."""
_LIST_WORDS = {",", "and", "or", "&", "/", "nor", "also", "maybe", "plus"}
_JUDGEMENT = re.compile(
    r"(was|were"
    r"|(is|are) (\w+ )?(my|our|the|a|great|amazing|awesome|brilliant|good|perfect|awful|terrible|boring)"
    r"|like|style|type|ish|esque|kinda|vibes?|fans?|but|meets|rocks|rules"
    r"|\w+ (me|us|my))\b"
)
_YEAR_AFTER_TITLE = re.compile(
    r"(?:\. )?\( (\d{4}) \)"  # "Heat (1995)", "Airplane! (1980)"
    r"|((?:19|20)\d\d)\b"  # "Heat 1995"
    r"|(?:, )?the (\d{4}) (?:one|version|remake)"  # "Heat, the 1995 one"
)

_Span = tuple[int, str]
"""Where a title could end, and the key that it would have in the index of titles."""


def find_titles(tokens: Tokens, vocabulary: Vocabulary, reserved: Sequence[Phrase] = ()) -> list[Phrase]:
    """Return a phrase for each title in the request, in order.

    Its kind is "title", with no rows if the catalogue lacks it. A title that is only to be searched
    for has the kind "word", so that its words are still not read as genres or years. A person's
    name wins over a title that is no longer than it, and so does a limit such as "after 2010".

    An id or a model number counts as a title. No title starts within the `reserved` phrases.
    """
    identifiers = {identifier.first: identifier for identifier in find_identifiers(tokens, vocabulary)}
    reserved_ends = {phrase.first: phrase.end for phrase in reserved}
    phrases: list[Phrase] = []
    start = 0
    while start < len(tokens):
        if start in reserved_ends:
            start = reserved_ends[start]
            continue
        title = None
        cue_points = NO_CUE
        if tokens[start].is_word:
            previous = phrases[-1] if phrases else None
            cue_points = _score_cue(tokens, start, previous, vocabulary)
            title = _parse_title(tokens, start, cue_points, vocabulary)
        if start in identifiers and (not title or not title.values or title.end <= identifiers[start].end):
            title = _apply_cue(identifiers[start], cue_points)
        person = parse_full_name(tokens, start, vocabulary)
        other_end = person.end if person else _find_limit_end(tokens, start, cue_points, vocabulary)
        if other_end and (not title or title.end <= other_end):
            start = other_end
        elif title:
            phrases.append(title)
            start = title.end
        else:
            start += 1
    return phrases


def _apply_cue(identifier: LookUp, cue_points: int) -> Phrase:
    """Return a named item for "like B01F5W3IFQ", and the look-up itself where nothing says that it is known."""
    if cue_points == STRONG_CUE or (cue_points and identifier.is_exact):
        return Phrase("title", identifier.first, identifier.end, values=identifier.values[:1])
    return identifier


def _find_limit_end(tokens: Tokens, start: int, cue_points: int, vocabulary: Vocabulary) -> int | None:
    """Return the end of a comparator and its amount, or None: "after 2010", "newer than 2012", "under 300".

    After a strong cue and with a capital, the words may be a title: "like After (2010)".
    """
    if not match_longest(COMPARATORS, tokens.words, start):
        return None
    if cue_points == STRONG_CUE and tokens[start].is_capitalized:
        return None
    quantity = parse_quantity_expression(tokens, start, vocabulary.numeric_columns, claimed_end=start)
    if not quantity:
        return None
    is_name = any(token.is_capitalized for token in tokens[start + 1 : quantity.amount.end + 1])
    return None if is_name and not quantity.amount.is_period else quantity.amount.end  # "older than Seven Samurai"


def _score_cue(tokens: Tokens, start: int, previous: Phrase | None, vocabulary: Vocabulary) -> int:
    """Return the points for the words before a possible title. `previous` is the last title found."""
    cue_end = _skip_title_prefix(tokens, start)
    last_word = tokens.word(cue_end - 1)
    if previous and previous.kind == "title":
        between = set(tokens.words[previous.end : cue_end])
        if between and between <= _LIST_WORDS:  # "like Alien or Heat"
            return LIST_CUE if last_word == "," else STRONG_CUE
    if last_word == "than" and follows_sort_phrase(tokens, cue_end - 1, vocabulary):
        return STRONG_CUE  # "newer than Heat"
    if find_relation_start(tokens, start) is not None and not tokens.word(start)[0].isdigit():
        return STRONG_CUE if tokens[start].is_capitalized or last_word == "as" else LIST_CUE  # "made before Heat"
    if last_word == "like":  # "I like Heat", or "something like Heat"
        return WEAK_CUE if tokens.word(cue_end - 2) in WORD_SETS.likers else STRONG_CUE

    lead = tokens.words_before(cue_end, 5)
    adjacent_cues = {CUES.get(tuple(lead[index:])) for index in range(len(lead))}
    if adjacent_cues & {"similar", "loved", "seen"} or last_word in ("hated", "disliked"):
        return STRONG_CUE
    earlier_cues = {CUES.get((word,)) for word in tokens.words_before(cue_end, 4)[:-1]}
    is_linked = last_word in ("is", "are", "was", "of", "to", "as")
    has_weak_cue = (
        adjacent_cues & {"like", "hate"}  # "I love Heat"
        or (adjacent_cues & {"not", "shun"} and last_word not in ("non", "outside"))  # "not Heat"
        or ("dont" in earlier_cues and "want" in adjacent_cues | earlier_cues)  # "I don't want Heat"
        or (is_linked and earlier_cues & {"like", "similar", "loved"})  # "my favourite film is Heat"
        or last_word in ("after", "as", "watching")  # "as good as Heat"
    )
    return WEAK_CUE if has_weak_cue else NO_CUE


def _skip_title_prefix(tokens: Tokens, start: int) -> int:
    """Return where a title's cue would end: before any prefix, and any opening quotation mark."""
    for length in (3, 2, 1):
        if length <= start and " ".join(tokens.words[start - length : start]) in _TITLE_PREFIXES:
            start -= length
            break
    if tokens.word(start - 1) == '"':
        start -= 1
    return start


def _parse_title(tokens: Tokens, start: int, cue_points: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse a title that starts here, trying the surest kind of match first."""
    if quoted := _parse_quoted_title(tokens, start, cue_points, vocabulary):
        return quoted
    spans = _list_spans(tokens, start)
    return (
        _parse_exact_title(tokens, start, spans, cue_points, vocabulary)
        or _parse_inexact_title(tokens, start, spans, cue_points, vocabulary)
        or _parse_unknown_title(tokens, start, cue_points, vocabulary)
        or _parse_series_name(tokens, start, spans, vocabulary)
    )


def _list_spans(tokens: Tokens, start: int) -> list[_Span]:
    """Return each span that a title from `start` could have, the longest first."""
    spans = []
    words = []
    for position in range(start, min(len(tokens), start + MAX_TITLE_TOKENS)):
        word = tokens.word(position)
        if tokens[position].is_word:
            words += split_words(word)
            if word not in ("and", "part"):
                spans.append((position + 1, title_key_from_words(words)))
        elif word in ("(", '"') or (word == "." and len(words) > 2):  # but "Mamma Mia! Here We Go"
            break
    return spans[::-1]


def _parse_quoted_title(tokens: Tokens, start: int, cue_points: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse a title in quotation marks. After a cue, it need not be in the catalogue."""
    if tokens.word(start - 1) != '"' or '"' not in tokens.words[start:]:
        return None
    character_before_mark = tokens.text[: tokens[start - 1].start][-1:]
    if character_before_mark.strip(" (["):  # the mark closes a quotation, or means inches
        return None
    end = tokens.words.index('"', start)
    year, year_end = _parse_year(tokens, end + 1)
    rows = vocabulary.titles.filter_by_year(vocabulary.titles.find(tokens.quote(start, end)), year)
    is_value = end == start + 1 and match_longest(vocabulary.values, tokens.singulars, start)
    if (rows or cue_points) and not is_value:
        return Phrase("title", start, year_end, values=rows[:1])
    return None


def _parse_exact_title(
    tokens: Tokens, start: int, spans: list[_Span], cue_points: int, vocabulary: Vocabulary
) -> Phrase | None:
    """Parse a whole title that has its year ("Heat (1995)") or enough points ("like the matrix")."""
    for end, key in spans:
        rows = vocabulary.titles.find_exact(key)
        if not rows:
            continue
        year, year_end = _parse_year(tokens, end)
        if year and (tokens.word(end) == "(" or _may_precede_year(tokens, start, end, cue_points, vocabulary)):
            rows_of_year = vocabulary.titles.filter_by_year(rows, year)
            if rows_of_year:
                return Phrase("title", start, year_end, values=rows_of_year[:1])
            if tokens.word(end) == "(":  # another item of that title is meant
                continue
        if _score_title(tokens, start, end, cue_points, rows, vocabulary) >= MIN_TITLE_POINTS:
            if _is_topic(tokens, start, end, cue_points):
                return Phrase("word", start, end, values=rows[:1])
            return Phrase("title", start, end, values=rows[:1])
    return None


def _may_precede_year(tokens: Tokens, start: int, end: int, cue_points: int, vocabulary: Vocabulary) -> bool:
    """Tell the title of "Heat 1995" and "like up 2009" from the plain word of "made 2001" and "up 2009"."""
    if not _has_other_meaning(tokens, start, end, vocabulary):
        return True
    return cue_points == STRONG_CUE or tokens[end - 1].is_capitalized or tokens.text[tokens[start].start].isupper()


def _parse_inexact_title(
    tokens: Tokens, start: int, spans: list[_Span], cue_points: int, vocabulary: Vocabulary
) -> Phrase | None:
    """Parse a part of a title, or a misspelt one: "similar to shawshank", "like the godfahter".

    It needs a cue before it or, if it has several words, a judgement after it.
    """
    titles = vocabulary.titles
    for end, key in spans:
        is_announced = cue_points or (" " in key and _precedes_judgement(tokens, end))
        if not is_announced or not _can_end_title(tokens, end):
            continue
        if _has_other_meaning(tokens, start, end, vocabulary):
            continue
        last_token = tokens[end - 1]
        if CUES.get((last_token.word,)) in ("medium", "filler") and not last_token.is_capitalized:
            continue
        may_be_misspelt = (
            last_token.is_capitalized
            or cue_points == STRONG_CUE
            or tokens.word(start) == "the"
            or not all(map(is_known_word, key.split()))
        )
        rows = titles.find_partial(key)
        if not rows and may_be_misspelt:
            rows = titles.find_fuzzy(key)
        year, year_end = _parse_year(tokens, end)
        rows = titles.filter_by_year(rows, year)
        if not 0 < len(rows) <= MAX_SERIES_TITLES:
            continue
        if _score_title(tokens, start, end, cue_points, rows, vocabulary) >= MIN_INEXACT_TITLE_POINTS:
            return Phrase("title", start, year_end, values=rows)
    return None


def _parse_unknown_title(tokens: Tokens, start: int, cue_points: int, vocabulary: Vocabulary) -> Phrase | None:
    """Parse capitalised words after a strong cue or before a year in brackets: "like Zorblat Returns".

    The phrase has no rows, unless the words name a series too long for `_parse_inexact_title`.
    """
    if not tokens[start].is_capitalized:
        return None
    end = _find_capitalized_end(tokens, start)
    year, year_end = _parse_year(tokens, end)
    has_bracketed_year = year and tokens.word(end) == "("
    if not has_bracketed_year:
        if cue_points < STRONG_CUE or not _can_end_title(tokens, end):
            return None
        name = tuple(tokens.singulars[start:end])
        if name in vocabulary.surnames or vocabulary.find_people_fuzzy(name):  # "like Hitchcock"
            return None
        if end > start + 1:
            rows = vocabulary.titles.find_partial(title_key_from_words(tokens.words[start:end]))
            if len(rows) > MAX_SERIES_TITLES:
                return Phrase("title", start, year_end, values=rows[:MAX_SERIES_TITLES])
    if _has_other_meaning(tokens, start, end, vocabulary):
        return None
    return Phrase("title", start, year_end)


def _find_capitalized_end(tokens: Tokens, start: int) -> int:
    """Return the end of capitalised words, with their links and numbers: "Return of the Zorblat 2"."""
    end = start
    for position in range(start, min(len(tokens), start + MAX_TITLE_TOKENS)):
        word = tokens.word(position)
        if tokens[position].is_capitalized or (position == end and re.fullmatch(r"\d{1,2}", word)):
            end = position + 1
        elif word not in ("the", "of", "a", "in", "on", "to", ":"):
            break
    return end


def _parse_series_name(tokens: Tokens, start: int, spans: list[_Span], vocabulary: Vocabulary) -> Phrase | None:
    """Keep a part of a popular title whole, to search for: "a Star Wars film" asks for no war film."""
    for end, key in spans:
        if " " in key and is_content_word(tokens.words, start) and is_content_word(tokens.words, end - 1):
            rows = vocabulary.titles.find_partial(key)
            is_popular = rows and vocabulary.is_popular(rows[0])
            if is_popular and not _has_other_meaning(tokens, start, end, vocabulary):
                return Phrase("word", start, end)
    return None


def _score_title(
    tokens: Tokens, start: int, end: int, cue_points: int, rows: list[int], vocabulary: Vocabulary
) -> float:
    """Return the points for taking a span as the title of `rows`, the likeliest of which is first."""
    words = [token for token in tokens[start:end] if token.is_word]
    first = words[0]
    core = words
    if len(words) > 1 and first.word in ARTICLES:
        core = words[1:]
    is_one_word = len(core) == 1
    ends_in_number = core[-1].word.isdecimal()  # "Apollo 13"
    is_capitalized = core[-1].is_capitalized or (ends_in_number and tokens.text[first.start].isupper())
    starts_sentence = tokens.word(start - 1) in ("", ".")
    has_opening_capital = is_one_word and starts_sentence and tokens.text[core[0].start].isupper()

    points: float = cue_points
    if is_capitalized:  # "not Heat"
        points += 3 if is_one_word else 4
    elif has_opening_capital:  # "Heat was great", where any word would have a capital
        points += 1.5
    if _precedes_judgement(tokens, end):
        points += 2 if is_one_word else 3
    if vocabulary.is_popular(rows[0]):
        points += 1
    if WORD_SETS.wanting_more & set(tokens.words):  # "Toy Story, what next?"
        points += 1
    if first.word == "the":
        points += 1
    if first.word in ("a", "an") and not first.is_capitalized and len(core) < 3:  # "like a ghost"
        points -= 3
    if not _can_end_title(tokens, end):  # "I saw Heat twice", but not "I saw Heat Waves"
        if is_capitalized and not tokens[end].is_capitalized:
            points -= 1
        else:
            points -= 4

    if _has_other_meaning(tokens, start, end, vocabulary):  # "Up", "Scary Movie"
        has_capital = is_capitalized or has_opening_capital
        has_value = any((word,) in vocabulary.values for word in tokens.singulars[start:end])
        if is_one_word and (has_value or (core[0].word in WORD_SETS.pronouns and not has_capital)):
            return 0  # "like War", "I loved it"
        ends_phrase = tokens.word(end) in ("", ".", ",", "but", "and", "or")
        if ends_phrase and cue_points == STRONG_CUE:  # "something like up"
            points += 1
        if not (has_capital or ends_phrase):
            points -= 3
        if has_value and cue_points < STRONG_CUE:  # "I like scary movie"
            points -= 1
        return points

    rarities = [word_rarity(token.word) for token in core if token.word.isalpha()]
    points += min(sum(rarities), 3)
    if max(rarities, default=0) > 2.3:  # "jumanji"
        points += 2
    follows_capital = start > 0 and tokens[start - 1].is_capitalized and not cue_points
    if follows_capital or tokens.word(start - 1) in WORD_SETS.determiners:  # "Miami Heat", "my heat"
        points -= 2
    if is_one_word and not is_capitalized and core[0].word in vocabulary.lowercase_words:
        points -= 1
    return points


def _is_topic(tokens: Tokens, start: int, end: int, cue_points: int) -> bool:
    """Return whether a title is to be searched for, and not taken as an item that the user knows."""
    if cue_points:
        return False
    if tokens.word(start - 1) in ("about", "in", "on", "at"):  # "about Pearl Harbor"
        return True
    if CUES.get((tokens.word(end),)) == "medium":  # "Rocky films"
        return True
    other_words = [word for word in tokens.words[:start] + tokens.words[end:] if word != "."]
    if WORD_SETS.wanting_more & set(other_words):  # "Toy Story, what next?"
        return False
    if any(CUES.get((word,)) == "want" for word in tokens.words[:start]):  # "show me Toy Story"
        return True
    stands_alone = all(CUES.get((word,)) in ("filler", "want", "subject") for word in other_words)
    return stands_alone and not _precedes_judgement(tokens, end)  # "Toy Story"


def _parse_year(tokens: Tokens, start: int) -> tuple[int | None, int]:
    """Return the year that follows a title, and its end. With no year, return None and `start`."""
    match = _YEAR_AFTER_TITLE.match(" ".join(tokens.words[start : start + 4]))
    if not match:
        return None, start
    token_count = match[0].count(" ") + 1
    return int(match[match.lastindex or 0]), start + token_count


def _precedes_judgement(tokens: Tokens, end: int) -> bool:
    """Return whether a judgement follows: "Heat was great", "Heat bored me", "Heat-style"."""
    if tokens.word(end) in WORD_SETS.prepositions:  # "... for me"
        return False
    return bool(_JUDGEMENT.match(" ".join(tokens.words[end : end + 4])))


def _has_other_meaning(tokens: Tokens, start: int, end: int, vocabulary: Vocabulary) -> bool:
    """Return whether all the words are also values, cues, moods or years: "Scary Movie", "1917"."""
    tables: list[tuple[Mapping[WordKey, object], list[str]]] = [
        (vocabulary.values, tokens.singulars[:end]),
        (vocabulary.ambiguous_values, tokens.singulars[:end]),
        (CUES, tokens.words[:end]),
        (COMPARATORS, tokens.words[:end]),
        (vocabulary.moods, tokens.words[:end]),
    ]
    position = start
    while position < end:
        matches = (match_longest(table, words, position) for table, words in tables)
        match = next(filter(None, matches), None)
        if match:
            _, position = match
        elif not tokens[position].is_word or re.fullmatch(r"\d+s|(19|20)\d\d", tokens.word(position)):
            position += 1
        else:
            return False
    return True


def _can_end_title(tokens: Tokens, end: int) -> bool:
    """Return whether a title could stop here: "like Heat", but not "like heat waves"."""
    next_word = tokens.word(end)
    if next_word == "of":
        return False
    if next_word in ("movies", "films", "stories", "books", "flicks"):
        # "like Alien movies" and "like the alien movies", but not "like alien movies"
        return tokens[end - 1].is_capitalized or "the" in tokens.words_before(end, 5)
    goes_on = is_content_word(tokens.words, end) or re.fullmatch(r"[2-9]|1\d", next_word)  # or a sequel
    return not goes_on or _precedes_judgement(tokens, end)
