"""Resolving a message's references to items: by title, or by their position in the last list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..grammar.entities.identifiers import LookUp
from ..grammar.entities.titles import find_titles
from ..grammar.phrases import Tokens
from ..grammar.vocabulary import Vocabulary
from ..text.titles import title_key_from_text, to_main_title
from ..text.tokens import STOP_WORDS, split_words
from .reserved_words import find_reserved_offsets

_CARDINALS = "one two three four five six seven eight nine ten".split()
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()
NUMBER_WORDS = {word: number for number, word in enumerate(_CARDINALS, 1)}
_ORDINAL_POSITIONS = {word: position for position, word in enumerate(_ORDINALS, 1)}
_ORDINAL_POSITIONS |= {"top": 1, "last": -1, "final": -1}
_NUMBER = rf"(?:\d{{1,3}}|{'|'.join(NUMBER_WORDS)})"
_ORDINAL = rf"(?:{'|'.join(_ORDINAL_POSITIONS)}|\d{{1,3}}(?:st|nd|rd|th))"
_NOUN = r"(?:ones?|films?|movies?|books?|items?|options?|picks?|titles?|products?|suggestions?)"
_AND = r"(?:, ?|,? and |,? or | & )"
_AT_PHRASE_END = r"(?=\s*(?:$|[,.;!?]|(?:but|and|is|was|were|are|please|already|too|sounds|looks|about|cost)\b))"
_LIST_REFERENCE = re.compile(
    rf"""\bthe (?P<end>first|top|last) (?P<count>{_NUMBER})(?<!one)(?: {_NOUN})?{_AT_PHRASE_END}
|\b(?:the )?(?P<places>{_ORDINAL}(?:{_AND}(?:the )?{_ORDINAL})*)(?: ones?\b|(?: {_NOUN})?{_AT_PHRASE_END})
|(?:\b(?:numbers?|item|option|no\.) ?|#)(?P<numbers>{_NUMBER}(?:{_AND}#?\d{{1,2}})*)\b
|(?:^|(?<=\bseen )|(?<=\blike )|(?<=\bliked )|(?<=\bloved )|(?<=\bhated )|(?<=\bwhy )|(?<=\btake )|(?<=\bread )
|(?<=me about )|(?<=^not )|(?<=^compare )|(?<=difference between )
|(?<=much is )|(?<=^what about )|(?<=\. )|(?<=\bown ))
(?P<bare>\d\d?(?:{_AND}\d\d?)*)(?![.,]\d){_AT_PHRASE_END}
|(?:(?<=^is )|(?<=^was )|(?<=^does )|(?<=^has ))(?P<asked>the {_ORDINAL}(?: one)?|\d\d?)\b
|\b(?P<this>th(?:at|is) (?:one|film|movie|book|item))\b(?! (?:where|with|about|in which))""".replace("\n", ""),
    re.IGNORECASE,
)
"""A reference by position: "the first two", "the second and third", "#2", "seen 2" or "that one"."""
_ITEM_QUESTION = re.compile(
    r"\b(?P<lead>who(?:'s| is| was| stars) in|who (?:directed|wrote|made)|tell me (?:more )?about|what(?:'s| is)"
    r"|when (?:was|did)|how (?:long|much|old) is|why(?: not)?) (?P<title>[^?.!,\x00]{2,80}?)"
    r"(?=(?: about| made| released| come out)?\s*(?:$|[?.!,]))",
    re.IGNORECASE,
)
_AND_BEFORE_NEW_SUBJECT = re.compile(
    rf"{_AND}(?=(?:(?:the )?{_ORDINAL}(?: one)?|(?:number |#)?\d\d?|\x00\d+\x00)"
    r" (?:was|is|looks|sounds|bored|sucked)\b)",
    re.IGNORECASE,
)
"""In "I loved the first and the second was dull", the "and" joins two clauses, not two items."""
_MASK = re.compile("\x00(\\d+)\x00")
"""Stands for a mention in the masked message, and holds its index."""
_MASK_RUN = re.compile(f"\x00\\d+\x00(?:{_AND}\x00\\d+\x00)*")


@dataclass(frozen=True)
class Mention:
    """A phrase of a message that refers to one or more items."""

    text: str
    items: list[str]
    """The items' ids. Empty for "that one", which only the conversation can resolve."""
    by_title: bool = False
    """Whether it names the items by title, and not by position."""
    is_listed: bool = True
    """Whether it refers to the last list."""
    is_missing: bool = False
    """Whether the list has no such position, or the catalogue no such title."""


class ItemReferences:
    """The mentions of items in one message.

    `masked_message` is the message with a mask in the place of each mention, so that no title is parsed as anything
    else. The methods take clauses of it.

    Args:
        message: The user's message, which must hold no NUL character.
        listed: The ids of the last list, in order.
        vocabulary: The catalogue's vocabulary.
    """

    def __init__(self, message: str, listed: Sequence[str], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._listed = list(listed)
        self._catalog = vocabulary.catalog
        self._mentions: list[Mention] = []
        text = self._mask_catalog_titles(message)
        text = _ITEM_QUESTION.sub(self._mask_title_in_question, text)
        text = self._mask_listed_titles(text)
        text = _AND_BEFORE_NEW_SUBJECT.sub(". ", text)
        text = _LIST_REFERENCE.sub(partial(self._mask_list_reference, find_reserved_offsets(text, vocabulary)), text)
        self.masked_message = _MASK_RUN.sub(self._merge_masks, text)

    def find_mentions(self, clause: str) -> list[Mention]:
        """Return the mentions that are masked in the clause, in order."""
        return [self._mentions[int(index)] for index in _MASK.findall(clause)]

    def restore_mentions(self, clause: str) -> str:
        """Return the clause with each mention's words in the place of its mask."""
        return _MASK.sub(lambda mask: self._mentions[int(mask[1])].text, clause)

    def to_placeholders(self, clause: str) -> str:
        """Return the clause with "@" in the place of each mask, as the patterns expect it."""
        return _MASK.sub("@", clause.replace("@", " "))

    def restore_titles(self, clause: str) -> str:
        """Return the clause for the request grammar, which parses titles but knows no list.

        Titles are restored, and a reference by position becomes a full stop.
        """

        def restore(mask: re.Match[str]) -> str:
            mention = self._mentions[int(mask[1])]
            return mention.text if mention.by_title else "."

        return _MASK.sub(restore, clause)

    def _add_mention(self, mention: Mention) -> str:
        """Record the mention, and return its mask."""
        self._mentions.append(mention)
        return f"\x00{len(self._mentions) - 1}\x00"

    def _get_title(self, item: str) -> str:
        return to_main_title(self._catalog.titles[self._catalog.rows[item]])

    def _find_listed(self, title: str) -> list[str]:
        """Return the first listed item with this title, if any: of several namesakes, it is the one meant."""
        return [item for item in self._listed if self._get_title(item).casefold() == title.casefold()][:1]

    def _mask_catalog_titles(self, text: str) -> str:
        """Mask the titles that the request grammar recognises, the last first so that offsets stay valid."""
        tokens = Tokens(text)
        reserved = find_reserved_offsets(text, self.vocabulary)
        for phrase in reversed(find_titles(tokens, self.vocabulary)):
            first = phrase.first
            if tokens.word(first) == "and" and not tokens[first].is_capitalized:
                first += 1
            start = tokens[first].start
            end = tokens[phrase.end - 1].end
            title = text[start:end]
            if _LIST_REFERENCE.fullmatch(title) or title.casefold() in STOP_WORDS:
                continue
            if isinstance(phrase, LookUp) or start in reserved:
                continue
            ids = self._find_listed(title) or [self._catalog.ids[row] for row in phrase.values]
            is_listed = not set(ids).isdisjoint(self._listed)
            mention = Mention(title, ids, by_title=True, is_listed=is_listed, is_missing=not ids)
            text = text[:start] + self._add_mention(mention) + text[end:]
        return text

    def _mask_title_in_question(self, match: re.Match[str]) -> str:
        """Mask an exact title in a question about one item, however common its words are."""
        title = match["title"]
        if _LIST_REFERENCE.fullmatch(title) or STOP_WORDS.issuperset(split_words(title)):
            return match[0]
        rows = self.vocabulary.titles.find_exact(title_key_from_text(title))
        if not rows:
            return match[0]
        ids = self._find_listed(title) or [self._catalog.ids[rows[0]]]
        mention = Mention(title, ids, by_title=True, is_listed=ids[0] in self._listed)
        return f"{match['lead']} {self._add_mention(mention)}"

    def _mask_listed_titles(self, text: str) -> str:
        """Mask the titles of the last list, in any case. The longest goes first, as it may hold another."""

        def mask(item: str, match: re.Match[str]) -> str:
            return self._add_mention(Mention(match[0], [item], by_title=True))

        for item in sorted(self._listed, key=lambda item: -len(self._get_title(item))):
            title = self._get_title(item)
            if title and title.casefold() not in STOP_WORDS and not title.isdecimal():
                pattern = rf"(?<![\w\x00]){re.escape(title)}(?: \(\d{{4}}\))?(?![\w\x00])"
                text = re.sub(pattern, partial(mask, item), text, flags=re.IGNORECASE)
        return text

    def _mask_list_reference(self, reserved: set[int], match: re.Match[str]) -> str:
        if match.start() in reserved:
            return match[0]
        if match["this"]:
            return self._add_mention(Mention(match[0], []))
        positions = _parse_positions(match)
        items = []
        for position in positions:
            if 0 < abs(position) <= len(self._listed):
                index = position - 1 if position > 0 else position
                items.append(self._listed[index])
        # A bare number beyond the list is a reference only if it is the whole message.
        is_whole_message = match[0] == match.string.strip(" .?!")
        if match["bare"] and not items and not (self._listed and is_whole_message):
            return match[0]
        is_missing = not items or len(items) < len(positions)
        return self._add_mention(Mention(match[0], items, is_missing=is_missing))

    def _merge_masks(self, match: re.Match[str]) -> str:
        """Replace a run of masks, as in "Jaws and the second one", with one mention of all their items."""
        mentions = self.find_mentions(match[0])
        merged = Mention(
            text=self.restore_mentions(match[0]),
            items=[item for mention in mentions for item in mention.items],
            by_title=all(mention.by_title for mention in mentions),
            is_listed=all(mention.is_listed for mention in mentions),
            is_missing=all(mention.is_missing for mention in mentions),
        )
        return self._add_mention(merged)


def parse_count(word: str) -> int | None:
    """Return the number that up to four digits or a word from "one" to "ten" stand for, or None."""
    if word.isdecimal() and len(word) <= 4:
        return int(word)
    return NUMBER_WORDS.get(word.lower())


def _parse_positions(match: re.Match[str]) -> list[int]:
    """Return the positions in a list reference, where 1 is the first and -1 the last."""
    if match["end"]:
        count = parse_count(match["count"]) or 0
        if match["end"].lower() == "last":
            return list(range(-count, 0))
        return list(range(1, count + 1))
    positions = []
    for word in re.findall(rf"{_ORDINAL}|{_NUMBER}", match[match.lastgroup or 0].lower()):
        without_suffix = word.rstrip("stndrh")  # the letters of 1st, 2nd, 3rd and 4th
        positions.append(_ORDINAL_POSITIONS.get(word) or parse_count(without_suffix) or parse_count(word) or 0)
    return positions
