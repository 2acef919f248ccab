"""The items that a request names.

Titles are made of ordinary words ("Up", "Heat", "Scary Movie"), so a match must earn points: for the words before and
after it, for capitals, for rare words and for being well known. The plainer the title, the more of the rest it needs.
"""

import re
from collections.abc import Iterator, Mapping

from ...text.titles import ARTICLES, title_key_from_words
from ...text.word_frequency import is_known_word, word_rarity
from ..lexicon import CUES, WORD_SETS, WordKey, is_content_word, match_longest
from ..phrases import Phrase, Tokens
from ..quantities.sort_preferences import parse_sort_phrase
from ..vocabulary import Vocabulary
from .people import parse_full_name

NO_CUE, WEAK_CUE, STRONG_CUE = 0, 2, 4
"""Points for the words before: none; "I like", "not", "than"; "something like", "I saw"."""
MIN_TITLE_POINTS = 5
MAX_TITLE_TOKENS = 16
MAX_SERIES_TITLES = 15
"""Words that more titles than this hold are a topic."""
_SKIPPED = (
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
_LISTING = {",", "and", "or", "&", "/", "nor", "also", "maybe", "plus"}
_JUDGED = re.compile(
    r"(was|were|(is|are) (\w+ )?(my|our|the|a|great|amazing|awesome|brilliant|good|perfect|awful|terrible|boring)"
    r"|like|style|type|ish|esque|kinda|vibes?|fans?|but|meets|rocks|rules|\w+ (me|us|my))\b"
)


def find_titles(tokens: Tokens, vocabulary: Vocabulary) -> list[Phrase]:
    """Phrases of kind "title" (with no rows if the catalogue lacks it), and of kind "word" for a title that is only
    searched for, whose words must still not be read as genres or years."""
    found: list[Phrase] = []
    at = 0
    while at < len(tokens):
        phrase = None
        if tokens[at].is_word:
            phrase = _title_at(tokens, at, _cue(tokens, at, found[-1] if found else None, vocabulary), vocabulary)
        person = parse_full_name(tokens, at, vocabulary)
        if person and (not phrase or phrase.end <= person.end):
            at = person.end
        elif phrase:
            found.append(phrase)
            at = phrase.end
        else:
            at += 1
    return found


def _cue(tokens: Tokens, at: int, previous: Phrase | None, vocabulary: Vocabulary) -> int:
    at -= next((n for n in (3, 2, 1) if n <= at and " ".join(tokens.words[at - n : at]) in _SKIPPED), 0)
    at -= tokens.word(at - 1) == '"'
    before = tokens.word(at - 1)
    if previous and previous.kind == "title" and set() < set(tokens.words[previous.end : at]) <= _LISTING:
        return WEAK_CUE + 1 if before == "," else STRONG_CUE
    if before == "than" and any(
        (leaning := parse_sort_phrase(tokens, start, vocabulary)) and leaning.end == at - 1
        for start in range(max(at - 5, 0), at)
    ):
        return STRONG_CUE
    if before == "like":
        return WEAK_CUE if tokens.word(at - 2) in WORD_SETS.likers else STRONG_CUE
    kinds = {CUES.get(tuple(tokens.words[at - n : at])) for n in range(1, min(at, 5) + 1)}
    if kinds & {"similar", "loved", "seen"} or before in ("hated", "disliked"):
        return STRONG_CUE
    earlier = {CUES.get((word,)) for word in tokens.words[max(at - 4, 0) : at - 1]}
    linked = before in ("is", "are", "was", "of", "to", "as") and earlier & {"like", "similar", "loved"}
    denied = (kinds & {"not", "shun"} and before not in ("non", "outside")) or (
        "dont" in earlier and "want" in kinds | earlier
    )
    return WEAK_CUE if kinds & {"like", "hate"} or denied or linked or before in ("after", "as", "watching") else NO_CUE


def _title_at(tokens: Tokens, at: int, cue: int, vocabulary: Vocabulary) -> Phrase | None:
    if quoted := _quoted(tokens, at, cue, vocabulary):
        return quoted
    titles, spans = vocabulary.titles, list(_spans(tokens, at))[::-1]
    for end, key in spans:
        if rows := titles.find_exact(key):
            year, after = _year(tokens, end)
            if (dated := titles.filter_by_year(rows, year)) and year:
                return Phrase("title", at, after, values=dated[:1])
            if tokens.word(end) == "(" and year:
                continue
            if _points(tokens, at, end, cue, rows, vocabulary) >= MIN_TITLE_POINTS:
                return Phrase("word" if _is_topic(tokens, at, end, cue) else "title", at, end, values=rows[:1])
    for end, key in spans:  # a part of a title, or a misspelt one, needs a cue and a point more
        if (
            not (cue or (" " in key and _is_judged(tokens, end)))
            or not _ends(tokens, end)
            or _is_vocabulary(tokens, at, end, vocabulary)
        ):
            continue
        if CUES.get((tokens.word(end - 1),)) in ("medium", "filler") and not tokens[end - 1].is_capitalized:
            continue
        slipped = (
            tokens[end - 1].is_capitalized
            or cue == STRONG_CUE
            or tokens.word(at) == "the"
            or not all(map(is_known_word, key.split()))
        )
        year, after = _year(tokens, end)
        rows = titles.filter_by_year(titles.find_partial(key) or (titles.find_fuzzy(key) if slipped else []), year)
        if (
            0 < len(rows) <= MAX_SERIES_TITLES
            and _points(tokens, at, end, cue, rows, vocabulary) >= MIN_TITLE_POINTS + 1.5
        ):
            return Phrase("title", at, after, values=rows)
    return _unknown(tokens, at, cue, vocabulary) or _series(tokens, at, spans, vocabulary)


def _series(tokens: Tokens, at: int, spans: list[tuple[int, str]], vocabulary: Vocabulary) -> Phrase | None:
    """The start of a known title is searched for whole: "a Star Wars film" asks for no war film."""
    for end, key in spans:
        if " " in key and is_content_word(tokens.words, at) and is_content_word(tokens.words, end - 1):
            rows = vocabulary.titles.find_partial(key)
            if rows and vocabulary.is_popular(rows[0]) and not _is_vocabulary(tokens, at, end, vocabulary):
                return Phrase("word", at, end)
    return None


def _points(tokens: Tokens, at: int, end: int, cue: int, rows: list[int], vocabulary: Vocabulary) -> float:
    said = [token for token in tokens[at:end] if token.is_word]
    core = said[1:] if len(said) > 1 and said[0].word in ARTICLES else said
    capitals = core[-1].is_capitalized or (core[-1].word.isdecimal() and tokens.text[said[0].start].isupper())
    opens = len(core) == 1 and tokens.text[core[0].start].isupper() and tokens.word(at - 1) in ("", ".")
    points = (
        cue
        + (3 + (len(core) > 1)) * capitals
        + 1.5 * (opens and not capitals)
        + (2 + (len(core) > 1)) * _is_judged(tokens, end)
    )
    points += vocabulary.is_popular(rows[0]) + bool(WORD_SETS.wanting_more & set(tokens.words))
    points += (said[0].word == "the") - 3 * (
        said[0].word in ("a", "an") and not said[0].is_capitalized and len(core) < 3
    )
    if not _ends(tokens, end):
        points -= 1 if capitals and not tokens[end].is_capitalized else 4
    if not _is_vocabulary(tokens, at, end, vocabulary):
        within = tokens.word(at - 1) in WORD_SETS.determiners or (at and tokens[at - 1].is_capitalized and not cue)
        plain = len(core) == 1 and not capitals and core[0].word in vocabulary.lowercase_words
        rare = [word_rarity(token.word) for token in core if token.word.isalpha()]
        return points + min(sum(rare), 3) + 2 * (max(rare, default=0) > 2.3) - 2 * bool(within) - plain
    is_value = any((word,) in vocabulary.values for word in tokens.singulars[at:end])
    if len(core) == 1 and (is_value or (core[0].word in WORD_SETS.pronouns and not (capitals or opens))):
        return 0
    closed = tokens.word(end) in ("", ".", ",", "but", "and", "or")
    points += cue == STRONG_CUE and closed
    return points - (0 if capitals or closed or opens else 3) - (is_value and cue < STRONG_CUE)


def _is_topic(tokens: Tokens, at: int, end: int, cue: int) -> bool:
    """Alone, or as a subject matter, a title is searched for: "Toy Story", "Rocky films", "about Pearl Harbor"."""
    others = [word for word in tokens.words[:at] + tokens.words[end:] if word != "."]
    alone = all(CUES.get((word,)) in ("filler", "want", "subject") for word in others) and not cue
    alone &= not WORD_SETS.wanting_more & set(others) and not _is_judged(tokens, end)
    placed = tokens.word(at - 1) in ("about", "in", "on", "at") or CUES.get((tokens.word(end),)) == "medium"
    asked = any(CUES.get((word,)) == "want" for word in tokens.words[:at]) and not WORD_SETS.wanting_more & set(others)
    return alone or ((placed or asked) and not cue)


def _quoted(tokens: Tokens, at: int, cue: int, vocabulary: Vocabulary) -> Phrase | None:
    if tokens.word(at - 1) != '"' or '"' not in tokens.words[at:]:
        return None
    if tokens.text[: tokens[at - 1].start][-1:].strip(" (["):  # it closes a quote, or means inches
        return None
    end = tokens.words.index('"', at)
    year, after = _year(tokens, end + 1)
    rows = vocabulary.titles.filter_by_year(vocabulary.titles.find(tokens.quote(at, end)), year)
    is_value = match_longest(vocabulary.values, tokens.singulars, at) and end == at + 1
    return Phrase("title", at, after, values=rows[:1]) if (rows or cue) and not is_value else None


def _unknown(tokens: Tokens, at: int, cue: int, vocabulary: Vocabulary) -> Phrase | None:
    """A run of capitalised words, where a title was announced or a year in brackets follows."""
    if not tokens[at].is_capitalized:
        return None
    end = at
    for position in range(at, min(len(tokens), at + MAX_TITLE_TOKENS)):
        if tokens[position].is_capitalized or (end == position and re.fullmatch(r"\d{1,2}", tokens.word(position))):
            end = position + 1
        elif tokens.word(position) not in ("the", "of", "a", "in", "on", "to", ":"):
            break
    year, after = _year(tokens, end)
    if not (year and tokens.word(end) == "("):
        name = tuple(tokens.singulars[at:end])
        if (
            cue < STRONG_CUE
            or not _ends(tokens, end)
            or name in vocabulary.surnames
            or vocabulary.find_people_fuzzy(name)
        ):
            return None
        if (
            end > at + 1
            and len(rows := vocabulary.titles.find_partial(title_key_from_words(tokens.words[at:end])))
            > MAX_SERIES_TITLES
        ):
            return Phrase("title", at, after, values=rows[:MAX_SERIES_TITLES])
    return None if _is_vocabulary(tokens, at, end, vocabulary) else Phrase("title", at, after)


def _spans(tokens: Tokens, at: int) -> Iterator[tuple[int, str]]:
    """Each place where a title from here could end, with its key."""
    parts = []
    for end in range(at, min(len(tokens), at + MAX_TITLE_TOKENS)):
        if tokens[end].is_word:
            parts += re.findall(r"[^\W_]+", tokens.word(end))
            if tokens.word(end) not in ("and", "part"):
                yield end + 1, title_key_from_words(parts)
        elif tokens.word(end) in ("(", '"') or (tokens.word(end) == "." and len(parts) > 2):
            return


def _year(tokens: Tokens, at: int) -> tuple[int | None, int]:
    """The year that follows a title, and where it ends: "(2010)", "2010" or ", the 2010 one"."""
    found = re.match(
        r"(?:\. )?\( (\d{4}) \)|((?:19|20)\d\d)\b|(?:, )?the (\d{4}) (?:one|version|remake)",
        " ".join(tokens.words[at : at + 4]),
    )
    return (int(found[found.lastindex or 0]), at + found[0].count(" ") + 1) if found else (None, at)


def _is_judged(tokens: Tokens, end: int) -> bool:
    """As in "... was great", "... bored me" or "...-style"."""
    return bool(_JUDGED.match(" ".join(tokens.words[end : end + 4]))) and tokens.word(end) not in WORD_SETS.prepositions


def _is_vocabulary(tokens: Tokens, at: int, end: int, vocabulary: Vocabulary) -> bool:
    """Whether the words would all have another meaning in a request."""
    tables: list[tuple[Mapping[WordKey, object], list[str]]] = [
        (vocabulary.values, tokens.singulars[:end]),
        (vocabulary.ambiguous_values, tokens.singulars[:end]),
        (CUES, tokens.words[:end]),
        (vocabulary.moods, tokens.words[:end]),
    ]
    while at < end:
        found = next(filter(None, (match_longest(table, words, at) for table, words in tables)), None)
        if not found and tokens[at].is_word and not re.fullmatch(r"\d+s|(19|20)\d\d", tokens.word(at)):
            return False
        at = found[1] if found else at + 1
    return True


def _ends(tokens: Tokens, end: int) -> bool:
    """Whether a title could stop here: "like Heat", and not "like heat waves" or "like alien movies"."""
    if tokens.word(end) in ("of", "movies", "films", "stories", "books", "flicks"):
        return tokens.word(end) != "of" and (
            tokens[end - 1].is_capitalized or "the" in tokens.words[max(end - 5, 0) : end]
        )
    goes_on = is_content_word(tokens.words, end) or re.fullmatch(r"[2-9]|1\d", tokens.word(end))
    return not goes_on or _is_judged(tokens, end)
