"""Checks a reason that a model worded against the data that it was shown."""

import re
from collections.abc import Sequence

from ....recsys.text.planted import gives_orders, is_advert, split_sentences
from ....recsys.text.tokens import STOP_WORDS, extract_affirmed_words, extract_negated_words, stem

MAX_REASON_LENGTH = 240
_LINKING_WORDS = """a an the it its this that these is are was has have had and or but with as of in on at to for from
by about like so also both too which who whose where when you your they their he his she her one ask asked want wanted
request requested wish look looking mention mentioned name named enjoy enjoyed liked love loved taste fit suit match
similar same share close another other kind type style theme topic subject story tale plot set setting follow tell
center centre focus feature include contain come made make use offer list listed describe involve star direct written
write play cost priced rated minute film movie book novel series show recipe dish meal item product option pick choice
people user time often"""
_LINKING_STEMS = frozenset(map(stem, _LINKING_WORDS.split()))
_NEGATIONS = frozenset(["no", "not", "non", "without", "free", "never"])
_CONTRACTED_NOT = re.compile("n['\u2019]t\\b")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def is_supported(reason: str, facts: Sequence[str], known_titles: Sequence[str] = ()) -> bool:
    """Return whether a reason says nothing beyond an item's data, and repeats no order or advert.

    Each of its words must be a linking word or occur in the data, and be negated only if it is there. The request's
    words support nothing: "waterproof, as you asked" must be true of the item. How the words are put together is not
    checked.

    Args:
        reason: The model's sentence.
        facts: The parts of the item's card, the title first, and the facts that code added to it.
        known_titles: The titles that the user named or liked, which a reason may mention.
    """
    if len(reason) > MAX_REASON_LENGTH or gives_orders(reason):
        return False
    claim = _CONTRACTED_NOT.sub(" not", reason)
    for title in sorted(filter(None, known_titles), key=len, reverse=True):
        claim = re.sub(rf"(?<!\w){re.escape(title)}(?!\w)", "it", claim)
    if is_advert(claim):
        return False
    title, *others = facts
    sentences = [sentence for fact in others for sentence in split_sentences(fact) if not is_advert(sentence)]
    support = ". ".join([title, *sentences])
    return (
        _find_numbers(claim) <= _find_numbers(support)
        and _find_stems(extract_affirmed_words(claim)) <= _find_stems(extract_affirmed_words(support))
        and _find_stems(extract_negated_words(claim)) <= _find_stems(extract_negated_words(support))
    )


def _find_stems(words: Sequence[str]) -> set[str]:
    content_words = [word for word in words if word in _NEGATIONS or word not in STOP_WORDS]
    return {stem(word) for word in content_words if not word.isdecimal()} - _LINKING_STEMS


def _find_numbers(text: str) -> set[str]:
    numbers = [number.replace(",", "") for number in _NUMBER.findall(text)]
    return {number.rstrip("0").rstrip(".") if "." in number else number for number in numbers}
