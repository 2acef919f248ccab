"""The nouns of a description, found by their place in a sentence, so that no tagger is needed."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ....recsys.text.tokens import STOP_WORDS
from ....recsys.text.word_frequency import zipf_frequency

_ARTICLES = {"a", "an"}
_DETERMINERS = {*_ARTICLES, "the", "his", "her", "their", "its", "your"}
_PREPOSITIONS = {"of", "for", "with", "about", "from", "on", "against"}
_PHRASE_ENDS = STOP_WORDS | set(
    "across ago alive alone along among apart around away back behind despite even ever instead may must onto still "
    "together toward towards upon whose within without".split()
)
_TOKEN = re.compile(r"[^\W_]+(?:['\u2019-]\w+)*|[^\w\s]")
_VERB_OR_ADVERB = re.compile(r"(?:[^e]ed|\w{3}ing|\w{3}ly)$")
_ADJECTIVE = re.compile(r"(?:ous|ful|less|ible|able|ish|ical|\w{3}est)$")
_PLURAL_OR_VERB = re.compile(r"[^su]s$")
_VOWEL_SOUND = re.compile(r"(?!uni|use|eu)[aeiou]|hour|heir|hono")
# Rarer words are as good as a name, and commoner ones say nothing.
_MIN_ZIPF = 2.5
_MAX_ZIPF = 5.3
_MIN_HEAD_SHARE = 0.3
"""A word that ends a noun phrase in fewer of its uses is a verb or an adjective."""
_MIN_COUNTABLE_SHARE = 0.1


class TopicFinder:
    """Finds nouns, and learns from sample texts which words are nouns, and which take "a" or "an"."""

    def __init__(self, texts: Iterable[str]) -> None:
        leads_by_noun: dict[str, list[str]] = {}
        use_counts: Counter[str] = Counter()
        for text in texts:
            use_counts.update(_TOKEN.findall(text))
            for lead, noun in _iter_phrase_heads(text):
                leads_by_noun.setdefault(noun, []).append(lead)
        self._false_nouns = {
            noun for noun, leads in leads_by_noun.items() if len(leads) < _MIN_HEAD_SHARE * use_counts[noun]
        }
        self._countable = {
            noun
            for noun, leads in leads_by_noun.items()
            if sum(lead in _ARTICLES for lead in leads) >= _MIN_COUNTABLE_SHARE * len(leads)
        }

    def find_topics(self, text: str) -> dict[str, str]:
        """Return the text's memorable nouns, each with the words that bring it up: "doll" with "a doll"."""
        topics = {}
        for lead, noun in _iter_phrase_heads(text):
            if noun in self._false_nouns or not _MIN_ZIPF <= zipf_frequency(noun, "en") <= _MAX_ZIPF:
                continue
            if _PLURAL_OR_VERB.search(noun):
                topics[noun] = noun
            elif lead in _ARTICLES or noun in self._countable:
                topics[noun] = add_article(noun)
            elif lead in _PREPOSITIONS:
                topics[noun] = noun
            elif lead == "the":
                topics[noun] = f"the {noun}"
            else:
                topics[noun] = f"someone's {noun}"
        return topics


def add_article(words: str) -> str:
    """Return the words after "a" or "an"."""
    article = "an" if _VOWEL_SOUND.match(words.lower()) else "a"
    return f"{article} {words}"


def _iter_phrase_heads(text: str) -> Iterator[tuple[str, str]]:
    """Yield the first and last word of each noun phrase: "a" and "game" for "a magical board game"."""
    tokens = _TOKEN.findall(text)
    for start, token in enumerate(tokens):
        lead = token.lower()
        if lead not in _DETERMINERS and lead not in _PREPOSITIONS:
            continue
        end = start + 1
        while end < len(tokens) and _continues_phrase(tokens[end], lead, is_first=end == start + 1):
            end += 1
        head = tokens[end - 1]
        is_quantity = tokens[end : end + 1] == ["of"]  # as in "a host of dangers"
        if end > start + 1 and not is_quantity and _may_be_noun(head):
            yield lead, head


def _continues_phrase(token: str, lead: str, is_first: bool) -> bool:
    """Return whether a word goes on with a noun phrase, rather than start the verb or clause after it."""
    if not token[0].isalnum() or token.lower() in _PHRASE_ENDS:
        return False
    if is_first:
        return True
    if lead in _DETERMINERS and _PLURAL_OR_VERB.search(token):
        return token.endswith(("'s", "\u2019s"))
    return not _VERB_OR_ADVERB.search(token)


def _may_be_noun(word: str) -> bool:
    is_plain_word = word.isalpha() and word.islower() and len(word) > 2  # most words with a capital are names
    return is_plain_word and not _VERB_OR_ADVERB.search(word) and not _ADJECTIVE.search(word)
