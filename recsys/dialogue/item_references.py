"""The items that a message points at: by title, or by their place in the last list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..grammar.entities.titles import find_titles
from ..grammar.phrases import Tokens
from ..grammar.vocabulary import Vocabulary
from ..text.titles import title_key_from_text, to_main_title
from ..text.tokens import STOP_WORDS, split_words

NUMBER_WORDS = {word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}
_PLACES = {w: n for n, w in enumerate("first second third fourth fifth sixth seventh eighth ninth tenth".split(), 1)}
_PLACES |= {"top": 1, "last": -1, "final": -1}
_NUMBER = rf"(?:\d{{1,3}}|{'|'.join(NUMBER_WORDS)})"
_PLACE = rf"(?:{'|'.join(_PLACES)}|\d{{1,3}}(?:st|nd|rd|th))"
_NOUN = r"(?:ones?|films?|movies?|books?|items?|options?|picks?|titles?|products?|suggestions?)"
_AND = r"(?:, ?|,? and |,? or | & )"
_ENDS = r"(?=\s*(?:$|[,.;!?]|(?:but|and|is|was|were|are|please|already|too|sounds|looks|about|cost)\b))"
_POINTING = re.compile(
    rf"""\bthe (?P<end>first|top|last) (?P<count>{_NUMBER})(?<!one)(?: {_NOUN})?{_ENDS}
|\b(?:the )?(?P<places>{_PLACE}(?:{_AND}(?:the )?{_PLACE})*)(?: ones?\b|(?: {_NOUN})?{_ENDS})
|(?:\b(?:numbers?|item|option|no\.) ?|#)(?P<numbers>{_NUMBER}(?:{_AND}#?\d{{1,2}})*)\b
|(?:^|(?<=\bseen )|(?<=\blike )|(?<=\bliked )|(?<=\bloved )|(?<=\bhated )|(?<=\bwhy )|(?<=\btake )|(?<=\bread )
|(?<=me about )|(?<=^not )|(?<=^compare )|(?<=difference between )
|(?<=much is )|(?<=^what about )|(?<=\. )|(?<=\bown ))
(?P<bare>\d\d?(?:{_AND}\d\d?)*)(?![.,]\d){_ENDS}
|(?:(?<=^is )|(?<=^was )|(?<=^does )|(?<=^has ))(?P<asked>the {_PLACE}(?: one)?|\d\d?)\b
|\b(?P<this>th(?:at|is) (?:one|film|movie|book|item))\b(?! (?:where|with|about|in which))""".replace("\n", ""),
    re.IGNORECASE,
)
_ASKED_ABOUT = re.compile(
    r"\b(?P<lead>who(?:'s| is| was| stars) in|who (?:directed|wrote|made)|tell me (?:more )?about|what(?:'s| is)"
    r"|when (?:was|did)|how (?:long|much|old) is|why(?: not)?) (?P<title>[^?.!,\x00]{2,80}?)"
    r"(?=(?: about| made| released| come out)?\s*(?:$|[?.!,]))",
    re.IGNORECASE,
)
_NEW_SUBJECT = re.compile(
    rf"{_AND}(?=(?:(?:the )?{_PLACE}(?: one)?|(?:number |#)?\d\d?|\x00\d+\x00) (?:was|is|looks|sounds|bored|sucked)\b)",
    re.IGNORECASE,
)
"""In "I loved the first and the second was dull", the two are no pair."""
_MARK = re.compile("\x00(\\d+)\x00")
_RUN = re.compile(f"\x00\\d+\x00(?:{_AND}\x00\\d+\x00)*")


@dataclass(frozen=True)
class Mention:
    text: str
    items: list[str]
    """Empty for "that one", which only the conversation can tell."""
    by_title: bool = False
    is_listed: bool = True
    is_missing: bool = False
    """Whether the list has no such place, or the catalogue no such title."""


class ItemReferences:
    """`marked` is the message with a mark in the place of each mention, so that no title is read as anything else."""

    def __init__(self, message: str, listed: Sequence[str], vocabulary: Vocabulary) -> None:
        self._listed, self._catalog, self.vocabulary = list(listed), vocabulary.catalog, vocabulary
        self._mentions: list[Mention] = []
        text, tokens = message, Tokens(message)
        for phrase in reversed(find_titles(tokens, vocabulary)):
            first = phrase.first + (tokens.word(phrase.first) == "and" and not tokens[phrase.first].is_capitalized)
            start, end = tokens[first].start, tokens[phrase.end - 1].end
            if not _POINTING.fullmatch(said := text[start:end]) and said.casefold() not in STOP_WORDS:
                ids = self._namesakes(said) or [self._catalog.ids[row] for row in phrase.values]
                mention = Mention(said, ids, True, bool(set(ids) & set(listed)), is_missing=not ids)
                text = text[:start] + self._mark(mention) + text[end:]
        text = _ASKED_ABOUT.sub(self._titled, text)
        for item in sorted(listed, key=lambda item: -len(self._title(item))):
            if (title := self._title(item)) and title.casefold() not in STOP_WORDS and not title.isdecimal():
                named = re.compile(rf"(?<![\w\x00]){re.escape(title)}(?: \(\d{{4}}\))?(?![\w\x00])", re.IGNORECASE)
                text = named.sub(lambda found, item=item: self._mark(Mention(found[0], [item], True)), text)  # type: ignore[misc]
        self.masked_message = _POINTING.sub(self._pointed, _NEW_SUBJECT.sub(". ", text))
        self.masked_message = _RUN.sub(self._together, self.masked_message)

    def find_mentions(self, clause: str) -> list[Mention]:
        return [self._mentions[int(number)] for number in _MARK.findall(clause)]

    def restore_mentions(self, clause: str) -> str:
        return _MARK.sub(lambda found: self._mentions[int(found[1])].text, clause)

    def to_placeholders(self, clause: str) -> str:
        return _MARK.sub("@", clause.replace("@", " "))

    def restore_titles(self, clause: str) -> str:
        """For the request grammar, which reads titles and knows no list."""
        return _MARK.sub(lambda found: own.text if (own := self._mentions[int(found[1])]).by_title else ".", clause)

    def _mark(self, mention: Mention) -> str:
        self._mentions.append(mention)
        return f"\x00{len(self._mentions) - 1}\x00"

    def _title(self, item: str) -> str:
        return to_main_title(self._catalog.titles[self._catalog.rows[item]])

    def _namesakes(self, said: str) -> list[str]:
        """Of several items with one title, the one on the list is meant."""
        return [item for item in self._listed if self._title(item).casefold() == said.casefold()][:1]

    def _titled(self, found: re.Match[str]) -> str:
        """In a question about one item, a whole title is one however plain its words are."""
        said = found["title"]
        is_other = _POINTING.fullmatch(said) or STOP_WORDS.issuperset(split_words(said))
        if is_other or not (rows := self.vocabulary.titles.find_exact(title_key_from_text(said))):
            return found[0]
        ids = self._namesakes(said) or [self._catalog.ids[rows[0]]]
        return f"{found['lead']} {self._mark(Mention(said, ids, True, ids[0] in self._listed))}"

    def _pointed(self, found: re.Match[str]) -> str:
        if found["this"]:
            return self._mark(Mention(found[0], []))
        if found["end"]:
            count = parse_count(found["count"]) or 0
            places = list(range(-count, 0) if found["end"].lower() == "last" else range(1, count + 1))
        else:
            said = re.findall(rf"{_PLACE}|{_NUMBER}", found[found.lastgroup or 0].lower())
            places = [
                _PLACES.get(word) or parse_count(word.rstrip("stndrh")) or parse_count(word) or 0 for word in said
            ]
        items = [self._listed[place - (place > 0)] for place in places if 0 < abs(place) <= len(self._listed)]
        if found["bare"] and not items and not (self._listed and found[0] == found.string.strip(" .?!")):
            return found[0]
        return self._mark(Mention(found[0], items, is_missing=len(items) < max(len(places), 1)))

    def _together(self, found: re.Match[str]) -> str:
        each = self.find_mentions(found[0])
        items = [item for mention in each for item in mention.items]
        titled, listed = all(own.by_title for own in each), all(own.is_listed for own in each)
        return self._mark(
            Mention(self.restore_mentions(found[0]), items, titled, listed, all(own.is_missing for own in each))
        )


def parse_count(word: str) -> int | None:
    return int(word) if word.isdecimal() and len(word) < 5 else NUMBER_WORDS.get(word.lower())
