"""The items that a request names.

Titles are made of ordinary words ("Up", "Heat", "Scary Movie"), so a match needs evidence: quotes, a year, capitals,
or words such as "like" before it. The plainer the title, the more it needs.
"""

import re
from collections.abc import Iterator

from ..titles import ARTICLES, title_key
from .lexicon import CUES, SETS, is_common, is_content, longest
from .people import full_name
from .phrases import Phrase, Tokens
from .vocabulary import Vocabulary

NONE, WEAK, STRONG = range(3)
LONGEST_TITLE = 16
LONGEST_SERIES = 15
"""Words that more titles than this hold are a topic."""
_SKIPPED = "the movie,the film,the book,the original,the first,all the,all of the,both,say,:".split(",")
_AFTERWARDS = re.compile(
    r"(was|were|(is|are) (\w+ )?(my|our|the|a|great|amazing|awesome|brilliant|good|perfect|awful|terrible|boring)"
    r"|like|style|type|ish|esque|vibes?|fans?|but|meets|rocks|blew)\b"
)


def find_titles(tokens: Tokens, vocabulary: Vocabulary) -> list[Phrase]:
    """Phrases of kind "title" (with no rows if the catalogue lacks it), and of kind "word" for a title that is only
    searched for, whose words must still not be read as genres or years."""
    found: list[Phrase] = []
    at = 0
    while at < len(tokens):
        phrase = None
        if tokens[at].is_word:
            phrase = _title_at(tokens, at, _cue(tokens, at, found[-1] if found else None), vocabulary)
        person = full_name(tokens, at, vocabulary)
        if person and (not phrase or phrase.end <= person.end):
            at = person.end
        elif phrase:
            found.append(phrase)
            at = phrase.end
        else:
            at += 1
    return found


def _cue(tokens: Tokens, at: int, previous: Phrase | None) -> int:
    """How strongly the words before a position announce a title."""
    at -= next((n for n in (3, 2, 1) if n <= at and " ".join(tokens.words[at - n : at]) in _SKIPPED), 0)
    at -= tokens.word(at - 1) == '"'
    if previous and previous.kind == "title":
        between = set(tokens.words[previous.end : at])
        if between and between <= {",", "and", "or", "&", "/", "nor", "also", "maybe", "plus"}:
            return WEAK if between == {","} else STRONG
    if tokens.word(at - 1) == "like":
        return WEAK if tokens.word(at - 2) in SETS.likers else STRONG
    kinds = {CUES.get(tuple(tokens.words[at - n : at])) for n in range(1, min(at, 5) + 1)}
    if kinds & {"similar", "loved", "seen"} or tokens.word(at - 1) in ("hated", "disliked"):
        return STRONG
    earlier = {CUES.get((word,)) for word in tokens.words[max(at - 4, 0) : at - 1]}
    linked = tokens.word(at - 1) in ("is", "are", "was", "of", "to", "as") and bool(earlier & {"like", "similar"})
    compared = tokens.word(at - 1) in ("than", "after", "as", "watching")
    denied = kinds & {"not", "shun"} and tokens.word(at - 1) not in ("non", "outside")
    denied = denied or (bool(earlier & {"dont"}) and bool(kinds & {"want"}))
    return WEAK if kinds & {"like", "hate"} or denied or linked or compared else NONE


def _title_at(tokens: Tokens, at: int, cue: int, vocabulary: Vocabulary) -> Phrase | None:
    titles = vocabulary.titles
    if _opens_quote(tokens, at - 1) and '"' in tokens.words[at:]:
        end = tokens.words.index('"', at)
        year, after = _year(tokens, end + 1)
        rows = titles.of_year(titles.find(tokens.quote(at, end)), year)
        if (rows or cue) and not _is_vocabulary(tokens, at, end, vocabulary):
            return Phrase("title", at, after, values=rows[:1])
    spans = list(_spans(tokens, at))[::-1]
    for end, key in spans:
        year, after = _year(tokens, end)
        if (rows := titles.exact(key)) and (kind := _evidence(tokens, at, end, cue, vocabulary)):
            if dated := titles.of_year(rows, year):
                return Phrase(kind, at, after, values=dated[:1])
            if tokens.word(end) != "(":
                return Phrase(kind, at, end, values=rows[:1])
    for end, key in spans:
        judged = tokens.word(at - 1) in ("", ".", ",", "a", "something") and " " in key and _is_judged(tokens, end)
        if cue == NONE and not judged:
            continue
        year, after = _year(tokens, end)
        marked = tokens[end - 1].capital or not all(is_common(word) for word in key.split() if word.isalpha())
        if _is_vocabulary(tokens, at, end, vocabulary) or not _ends(tokens, end) or not tokens[end - 1].is_word:
            continue
        if tokens.word(at) in ("a", "an") and not tokens[at].capital:
            break
        several = " " in key and (cue == STRONG or marked or tokens.word(at) == "the")
        if (several or (marked and cue == STRONG)) and CUES.get((tokens.word(end - 1),)) != "medium":
            rows = titles.of_year(titles.partial(key) or titles.misspelt(key), year)
            if 0 < len(rows) <= LONGEST_SERIES:
                return Phrase("title", at, after, values=rows)
    return _unknown(tokens, at, cue, vocabulary)


def _opens_quote(tokens: Tokens, at: int) -> bool:
    """A quote that follows a number means inches."""
    return tokens.word(at) == '"' and not tokens.text[: tokens[at].start][-1:].strip(" ([")


def _spans(tokens: Tokens, at: int) -> Iterator[tuple[int, str]]:
    parts = []
    for end in range(at, min(len(tokens), at + LONGEST_TITLE)):
        if tokens[end].is_word:
            parts += re.findall(r"[^\W_]+", tokens.word(end))
            if tokens.word(end) not in ("and", "part"):
                yield end + 1, title_key(parts)
        elif tokens.word(end) in ("(", '"') or (tokens.word(end) == "." and len(parts) > 2):
            return


def _evidence(tokens: Tokens, at: int, end: int, cue: int, vocabulary: Vocabulary) -> str | None:
    """Whether words that are exactly a title are meant as one."""
    said = [token for token in tokens[at:end] if token.is_word]
    core = said[1:] if len(said) > 1 and said[0].word in ARTICLES else said
    capitals = said[-1].capital or (said[-1].word.isdecimal() and any(token.capital for token in said))
    capitals &= said[0].capital or said[0].word in ARTICLES or not said[0].word.isalpha() or tokens.word(at - 1) in "."
    if tokens.word(end) == "(" and _year(tokens, end)[0]:
        return "title"
    if said[0].word in ("a", "an") and not said[0].capital and len(core) < 3:
        return None
    afterwards = _is_judged(tokens, end)
    if _is_vocabulary(tokens, at, end, vocabulary):
        is_value = any((word,) in vocabulary.values for word in tokens.singulars[at:end])
        if len(core) == 1 and (is_value or (core[0].word in SETS.pronouns and not capitals)):
            return None
        closed = tokens.word(end) in ("", ".", ",", "but", "and", "or")
        meant = (cue == STRONG and _ends(tokens, end) and (capitals or closed)) or (
            capitals and len(core) > 1 and (cue or afterwards)
        )
        return "title" if meant else None
    if len(core) == 1 and end < len(tokens) and tokens[end].capital and is_content(tokens.words, end):
        return None
    distinct = len(core) > 1 or not is_common(core[0].word)
    if _ends(tokens, end) or afterwards or capitals:
        if cue == STRONG or (cue == WEAK and (capitals or len(core) > 1 or said[0].word == "the")):
            return "title"
        if afterwards and (capitals or distinct or "favo" in "".join(tokens.words[end : end + 5])):
            return "title"
        if cue == WEAK and distinct and core[0].word not in vocabulary.plain_words:
            return "title"
    # Alone, or as a topic, a title is searched for: "Toy Story", "Star Wars films", "about Pearl Harbor".
    alone = all(
        CUES.get((word,)) in ("filler", "want", "subject") or word == "."
        for word in tokens.words[:at] + tokens.words[end:]
    )
    topic = tokens.word(at - 1) in ("about", "in", "on", "at", "to") or CUES.get((tokens.word(end),)) == "medium"
    if len(core) > 1 and (capitals or alone):
        return "word" if alone or topic or is_content(tokens.words, end) else "title"
    return None


def _is_judged(tokens: Tokens, end: int) -> bool:
    """ "... was great", "... is my favourite", "...-style"."""
    return bool(_AFTERWARDS.match(" ".join(tokens.words[end : end + 4])))


def _unknown(tokens: Tokens, at: int, cue: int, vocabulary: Vocabulary) -> Phrase | None:
    """A run of capitalised words, where a title was announced or a year in brackets follows."""
    if not tokens[at].capital:
        return None
    end = at
    for position in range(at, min(len(tokens), at + LONGEST_TITLE)):
        if tokens[position].capital or (end == position > at and re.fullmatch(r"\d{1,2}", tokens.word(position))):
            end = position + 1
        elif tokens.word(position) not in ("the", "of", "a", "in", "on", "to", ":"):
            break
    surname = longest(vocabulary.surnames, tokens.singulars, at)
    if end == at or _is_vocabulary(tokens, at, end, vocabulary) or (surname and surname[1] == end):
        return None
    dated = tokens.word(end) == "(" and _year(tokens, end)[0]
    if not dated and (
        cue != STRONG or not _ends(tokens, end) or vocabulary.misspelt_name(tuple(tokens.singulars[at:end]))
    ):
        return None
    return Phrase("title", at, _year(tokens, end)[1])


def _year(tokens: Tokens, at: int) -> tuple[int | None, int]:
    """The year that follows a title, in brackets or not, and where it ends."""
    opened = tokens.word(at) == "("
    if re.fullmatch(r"(19|20)\d\d", tokens.word(at + opened)) and (not opened or tokens.word(at + 2) == ")"):
        return int(tokens.word(at + opened)), at + 1 + 2 * opened
    return None, at


def _is_vocabulary(tokens: Tokens, at: int, end: int, vocabulary: Vocabulary) -> bool:
    """Whether the words would all have another meaning in a request."""
    while at < end:
        found = longest(vocabulary.values, tokens.singulars[:end], at) or longest(CUES, tokens.words[:end], at)
        if not found and tokens[at].is_word and not re.fullmatch(r"\d+s", tokens.word(at)):
            return False
        at = found[1] if found else at + 1
    return True


def _ends(tokens: Tokens, end: int) -> bool:
    """Whether a title could stop here: "like Heat", and not "like heat waves" or "like alien movies"."""
    if tokens.word(end) in ("of", "movies", "films", "stories", "books", "flicks"):
        return tokens.word(end) != "of" and (tokens[end - 1].capital or "the" in tokens.words[max(end - 5, 0) : end])
    return not is_content(tokens.words, end) and not re.fullmatch(r"[2-9]|1\d", tokens.word(end))
