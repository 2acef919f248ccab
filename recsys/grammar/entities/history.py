"""References to the user's own items: "cheaper than the one I bought", "like the last film I watched"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ....core.text import truncate
from ...text.titles import to_main_title
from ...text.tokens import extract_terms
from ..lexicon import CUES, WORD_SETS, is_content_word
from ..phrases import Phrase, Tokens
from ..quantities.sort_preferences import follows_sort_phrase
from ..vocabulary import Vocabulary
from .relations import find_relation_start

MAX_SEARCHED_ITEMS = 200
"""How far back the history is searched for "the comedy I watched"."""
MAX_REFERRED_ITEMS = 5
"""How many of the latest items "the ones I bought" stands for."""
_MAX_TITLE_LENGTH = 60
_MAX_REFERENCE_WORDS = 14

_WHICH = r"(?P<which>(?:last|latest|previous|current|old|most recent|first) )"
_NOUN = r"(?P<noun>[a-z]+(?: [a-z]+){0,2}?)"
_DEED = (
    r"(?:that |which )?(?:i|ive|im|we|weve) (?:(?:have|had|am|just|last|recently|already|currently|really) )*"
    rf"(?P<verb>{'|'.join(sorted(WORD_SETS.having_verbs | WORD_SETS.liking_verbs))})"
    r"(?: (?:from you|here|now|already|before|earlier|recently|most recently|lately|yesterday|so far"
    r"|last(?: (?:time|night|week|weekend|month|year))?))*"
)
_REFERENCES = [
    re.compile(rf"(?:(?:the|that|those) {_WHICH}?{_NOUN}|what|whatever) {_DEED}(?= |$)"),
    re.compile(rf"(?:my|our) {_WHICH}(?P<noun>[a-z]+)(?= |$)"),
    re.compile(r"the (?P<which>(?:last|previous) )(?P<noun>ones?)(?= |$)"),
]
_PRONOUNS = ("that", "this", "it", "mine")


class History(NamedTuple):
    """The ids of a user's items, oldest first."""

    seen: Sequence[str] = ()
    """All that they bought, watched or read."""
    liked: Sequence[str] = ()


NO_HISTORY = History()


@dataclass(eq=False)
class HistoryReference(Phrase):
    """A phrase of the kind "title" that names its items through the history. Its `remark` says which they are."""


def find_reference_spans(tokens: Tokens) -> list[tuple[int, int, dict[str, str]]]:
    """Return the first token, the end and the named parts of each reference that follows a comparing word."""
    spans = []
    for start in range(1, len(tokens)):
        is_compared = tokens.word(start - 1) in ("than", "like", "as") or _follows_similarity_cue(tokens, start)
        if not is_compared and find_relation_start(tokens, start) is None:
            continue
        text = " ".join(tokens.words[start : start + _MAX_REFERENCE_WORDS])
        match = next(filter(None, (pattern.match(text) for pattern in _REFERENCES)), None)
        if not match:
            continue
        end = start + len(match[0].split())
        is_complete = match.groupdict().get("verb") or not is_content_word(tokens.words, end)
        if is_complete and tokens.word(end) not in ("with", "about", "where", "to"):  # "the one I saw with a shark"
            spans.append((start, end, match.groupdict(default="")))
    return spans


def find_history_references(tokens: Tokens, vocabulary: Vocabulary, history: History) -> list[Phrase]:
    """Return a phrase for each reference: a `HistoryReference`, or an unchecked one if no item answers to it."""
    phrases = []
    for start, end, parts in find_reference_spans(tokens):
        is_verb_like = tokens.word(start - 1) == "like" and tokens.word(start - 2) in WORD_SETS.likers
        if tokens.word(start) in ("my", "our") and (is_verb_like or not _is_item_noun(parts["noun"], vocabulary)):
            continue  # "like my old teacher"
        phrases.append(_resolve_reference(tokens, start, end, parts, vocabulary, history))
    return phrases


def find_compared_pronouns(tokens: Tokens, vocabulary: Vocabulary, history: History) -> list[Phrase]:
    """Return a phrase for the "that" of "longer than that", where the request has no item for it to mean."""
    phrases = []
    for start in range(2, len(tokens)):
        if tokens.word(start) not in _PRONOUNS or tokens.word(start - 1) != "than":
            continue
        end = start + 2 if tokens.word(start + 1) == "one" else start + 1
        ends_clause = not is_content_word(tokens.words, end) and CUES.get((tokens.word(end),)) != "is"
        if ends_clause and follows_sort_phrase(tokens, start - 1, vocabulary):
            phrases.append(_resolve_reference(tokens, start, end, {}, vocabulary, history))
    return phrases


def drop_compared_pronouns(text: str) -> str:
    """Return "longer" for "longer than that", for a caller that has an item of its own to compare with."""
    return re.sub(r"(?<=\w) than (?:that|this|it)(?=\s*(?:$|[,.;!?]|(?:but|and|please)\b))", "", text, flags=re.I)


def _follows_similarity_cue(tokens: Tokens, start: int) -> bool:
    lead = tokens.words_before(start, 4)
    return any(CUES.get(tuple(lead[index:])) == "similar" for index in range(len(lead)))


def _is_generic(noun: str) -> bool:
    return noun in WORD_SETS.own_items or CUES.get((noun,)) == "medium"


def _is_item_noun(noun: str, vocabulary: Vocabulary) -> bool:
    """Return whether "my old NOUN" can be an item. Among goods, any noun can."""
    return _is_generic(noun) or vocabulary.has_prices or (noun,) in vocabulary.values


def _resolve_reference(
    tokens: Tokens, start: int, end: int, parts: dict[str, str], vocabulary: Vocabulary, history: History
) -> Phrase:
    """Return the phrase for the latest item that answers to a reference, or for several after a plural."""
    catalog = vocabulary.catalog
    ids = history.liked if parts.get("verb") in WORD_SETS.liking_verbs else history.seen
    rows = [catalog.rows[item_id] for item_id in ids if item_id in catalog.rows]
    if parts.get("which") != "first ":
        rows.reverse()
    if not rows:
        return Phrase("unchecked", start, end, remark="there is no history to find it in. Name the item")

    noun_words = [word for word in parts.get("noun", "").split() if not _is_generic(word)]
    if noun := " ".join(noun_words):
        described = _select_described(rows, noun, vocabulary)
        is_distinctive = vocabulary.is_selective(noun) or any((word,) in vocabulary.values for word in noun_words)
        if is_distinctive and not described:
            return Phrase("unchecked", start, end, remark=f"no item of the history mentions “{noun}”. Name the item")
        rows = described or rows
    elif not parts.get("which"):  # "headphones cheaper than the ones I bought"
        subject = [tokens.word(position) for position in range(start) if is_content_word(tokens.words, position)]
        rows = _select_described(rows, " ".join(subject), vocabulary) or rows

    is_plural = parts.get("noun", "").endswith("s") and not noun
    is_compared = tokens.word(start - 1) == "than"
    rows = rows[: MAX_REFERRED_ITEMS if is_plural and not is_compared else 1]
    titles = "; ".join(truncate(to_main_title(catalog.titles[row]), _MAX_TITLE_LENGTH) for row in rows)
    return HistoryReference("title", start, end, values=rows, remark=titles)


def _select_described(rows: list[int], description: str, vocabulary: Vocabulary) -> list[int]:
    """Return those of the first rows whose text has the most of a description's terms, if any has one."""
    catalog = vocabulary.catalog
    terms = set(extract_terms(description))
    if not terms:
        return []
    overlaps = {}
    for row in rows[:MAX_SEARCHED_ITEMS]:
        item = catalog.item(row)
        names = [name for field in catalog.people_columns for name in item.text_values(field)]
        overlaps[row] = len(terms.intersection(extract_terms(" ".join([catalog.format_passage(item), *names]))))
    most = max(overlaps.values())
    return [row for row, overlap in overlaps.items() if overlap == most > 0]
