"""What holds a noun phrase together: "comedies from the 90s", "headphones that cost over $100"."""

from collections.abc import Sequence

from .lexicon import CUES, EVENTS
from .phrases import Phrase, Tokens

_LINKING_WORDS = frozenset(
    """one ones that which thats if it its they theyre is are was were also any the from by with in of at about set
    have has having contain contains containing include includes including starring star stars featuring features
    involving directed written made released published produced came come out year years cost costs costing priced
    rated""".split()
)
"""What may stand between a noun and its modifier, beside a word for the items such as "films"."""
_TOPIC_WORDS = frozenset("about with set involving featuring containing contain contains have has".split())
"""Plain words modify a noun only after one of these, since "no horror at bedtime" refuses all horror."""
_MASS_NOUNS = ("kids", "childrens", "laughs", "scares")


def are_linking_words(words: Sequence[str]) -> bool:
    """Return whether a noun phrase can go on over these words: "that were made in the"."""
    for position, word in enumerate(words):
        is_article = word in ("a", "an") and position > 0
        if not (word in _LINKING_WORDS or (word,) in EVENTS or is_article or CUES.get((word,)) == "medium"):
            return False
    return True


def is_modifier(phrase: Phrase, between: Sequence[str]) -> bool:
    """Return whether a phrase can modify the noun before it, given the words between them."""
    if phrase.kind == "quantity" and between:  # the verb of "that weighs over 2 kg" or "weighing over 2 kg"
        has_verb = between[-1].endswith("ing") or not {"that", "which"}.isdisjoint(between[-2:-1])
        between = between[:-1] if has_verb and between[-1] not in ("something", "anything") else between
    if not are_linking_words(between):
        return False
    if phrase.kind == "word":
        return introduce_topic(between)
    return phrase.kind in ("value", "person", "quantity")


def introduce_topic(words: Sequence[str]) -> bool:
    """Return whether the words after a noun lead to what it is about or has: "about", "with a"."""
    return not _TOPIC_WORDS.isdisjoint(words)


def is_plural(phrase: Phrase, tokens: Tokens) -> bool:
    """Tell "comedies" and "war films", which name some items, from "comedy", which may be a quality."""
    if tokens.word(phrase.end) in ("films", "movies", "flicks", "books", "novels", "items", "products", "ones"):
        return True
    last = phrase.end - 1
    has_ending = tokens.singulars[last] != tokens.word(last) and tokens.word(last) not in _MASS_NOUNS
    return phrase.kind in ("value", "word") and has_ending


def starts_plural_noun(phrases: Sequence[Phrase], tokens: Tokens) -> bool:
    """Return whether the phrases start with a plural value, after any modifiers: "westerns", "80s war films"."""
    for phrase in phrases:
        if phrase.kind == "value" and is_plural(phrase, tokens):
            return True
        if phrase.kind not in ("value", "person") and len(phrase.bounds) != 2:
            break
    return False
