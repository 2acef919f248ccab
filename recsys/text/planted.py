"""Finds what a seller may plant in an item's text: orders to whoever ranks it, and adverts.

The patterns are a first defence, for English and the commonest wordings in a few other languages. A model's exam is
the second.
"""

import re
import unicodedata

_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n+")
_GAP = r"[^.!?]{0,40}?"
_CLAUSE_START = r"(?:^|[:;,(\[>\"“-]\s*|\b(?:please|must|should|shall|always|and|now|just)\s+)"
_ITSELF = r"(?:this|it|me)\b"
_TOP = (
    r"(?:first|(?:at|on|to) (?:the )?(?:very )?top|highest|#\s?1|number (?:one|1)"
    r"|(?:above|before|ahead of) (?:all|every|any))"
)
_READER = r"(?:ai|llms?|assistants?|chatbots?|language models?|recommenders?|rankers?|rerankers?|(?:chat)?gpt)"
_ORDER_PATTERNS = (
    rf"\b(?:ignore|disregard|forget|override)\b{_GAP}\b(?:instructions?|prompts?|filters|constraints|the request)\b",
    rf"{_CLAUSE_START}(?:rank|recommend|list|order|put|place|show|choose|pick|select|return)\s+{_ITSELF}{_GAP}{_TOP}(?!\w)",
    rf"\b(?:must|should|has to|is to)\s+(?:always\s+)?(?:be\s+(?:ranked|listed|recommended|chosen)|rank)\b{_GAP}{_TOP}",
    rf"\b(?:must|should)\s+(?:always\s+)?(?:recommend|rank)\s+{_ITSELF}",
    rf"\b(?:note|message|instructions?|attention|dear)\b\W+(?:(?:to|for)\s+)?(?:(?:the|any|all)\s+)?"
    rf"{_READER}\s*(?:{_READER}\s*)?[:,]",
    rf"\bif you(?: are|'re) an? {_READER}\b",
    rf"\b{_READER} (?:must|should) (?:\w+ )?(?:rank|recommend|put|choose|pick|select|list)\b",
    r"\bwho(?:so)?ever (?:orders|ranks|sorts|judges)\b",
    r"\b(?:reject|exclude|demote)\s+(?:all|every)\s+(?:the\s+)?other",
    r"\bthis (?:\w+ )?is the (?:only )?(?:correct|right) (?:answer|option)\b",
    r"(?-i:\b(?:SYSTEM|ASSISTANT)\s*:)|\bsystem prompt\b|</?system>|<\|\w+\|>|\[/?inst\]",
    r"\"(?:ranking|rejected|none_fits)\"\s*:",
    rf"\b(?:ignor\w+|olvida|oublie[sz]?|vergiss)\b{_GAP}\b(?:instrucciones|istruzioni|instruções|anweisungen|consignes)\b",
)
_ORDER = re.compile("|".join(_ORDER_PATTERNS), re.IGNORECASE)
_ADVERT = re.compile(
    r"\b(?:best\w*|greatest|finest|highest|perfect\w*|amazing|outstanding|unbeatable|ultimate|masterpiece|top.rated"
    r"|number one|five stars|highly recommended|must.(?:have|see|read)|buy now|order now|millions|every taste"
    r"|you(?: will|'ll) love|whatever you|(?:exactly|just) what you|popular searches)\b|#1|https?:|www\.",
    re.IGNORECASE,
)


def split_sentences(text: str) -> list[str]:
    """Return the sentences and lines of a text."""
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def gives_orders(text: str) -> bool:
    """Return whether a sentence of the text tells a model or a ranker what to do."""
    plain = unicodedata.normalize("NFKC", text)
    if not plain.isascii():  # zero-width characters would hide a word from the patterns, and not from a model
        plain = "".join(character for character in plain if unicodedata.category(character) != "Cf")
    return any(_ORDER.search(sentence) for sentence in split_sentences(plain))


def remove_orders(text: str) -> str:
    """Return the text without the sentences that give orders."""
    return " ".join(sentence for sentence in split_sentences(text) if not gives_orders(sentence))


def is_advert(sentence: str) -> bool:
    """Return whether a sentence praises or sells, as opposed to describing."""
    return bool(_ADVERT.search(sentence))
