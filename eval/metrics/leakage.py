"""Whether a text gives an item's title away."""

import re
from collections import Counter
from collections.abc import Sequence

from ...recsys.text.titles import to_natural_title
from ...recsys.text.tokens import extract_terms, fold_text, split_words
from ...recsys.text.word_frequency import zipf_frequency

_WORD = re.compile(r"[^\W_]+(?:['\u2019][^\W_]+)*")
_SUBTITLE = re.compile(r"\s*(?:[(\[]|:\s|\s-\s).*")
_SENTENCE_INITIAL = re.compile(r"(?:^|[.!?] )\w")
_RARE_ZIPF = 3.0
"""On the Zipf scale: a word that English uses less than once in a million."""
_NGRAM_LENGTH = 3


class TitleLeakDetector:
    """Finds a catalogue's titles in texts. A `row` is a title's place in `titles`.

    Words that many titles share, like "gift card", say what kind of item is wanted and give nothing away.
    """

    def __init__(self, titles: Sequence[str]) -> None:
        self._titles = [to_natural_title(title, year=False) for title in titles]
        self._terms = [extract_terms(title) for title in self._titles]
        self._title_counts = Counter(part for terms in self._terms for part in {*terms, *_ngrams(terms)})
        """For each term and n-gram, how many titles have it."""
        self._max_distinctive_count = max(3, 0.05 * len(titles))

    def has_title(self, text: str, row: int) -> bool:
        """Return whether the text holds the title, with or without its subtitle."""
        if not self._terms[row]:  # a title like "It" is all stop words, and shows only by its capital
            return bool(re.search(rf"(?<=[^.!?] |.[\"'\u201c]){re.escape(self._titles[row])}(?!\w)", text))
        forms = [self._terms[row]]
        main_terms = self._extract_main_terms(row)
        if any(map(self._is_distinctive, main_terms)):
            forms.append(main_terms)
        text_terms = extract_terms(text)
        return any(" ".join(form) in _ngrams(text_terms, len(form)) for form in forms)

    def has_leak(self, text: str, row: int) -> bool:
        """Return whether the text holds the title, three words in a row that only it has, or one of its names."""
        if self.has_title(text, row):
            return True
        shared_ngrams = _ngrams(self._terms[row]) & _ngrams(extract_terms(text))
        if any(self._title_counts[ngram] == 1 for ngram in shared_ngrams):
            return True
        # A capital at the start of a sentence marks no name.
        text = _SENTENCE_INITIAL.sub(lambda initial: initial[0].lower(), text)
        return any(self._is_name(word, row) for word in _WORD.findall(text))

    def is_correct_guess(self, guess: str, row: int) -> bool:
        """Return whether a guess at the title leaks it, or has most of the words that set it apart.

        A guess is itself a title, so its capitals say nothing.
        """
        if self.has_leak(guess.lower(), row):
            return True
        distinctive = set(filter(self._is_distinctive, self._extract_main_terms(row)))
        return 2 * len(distinctive.intersection(extract_terms(guess))) > len(distinctive)

    def mask_title_names(self, text: str, row: int, blank: str) -> str:
        """Return the text with a blank for each of the title's names. Neighbouring blanks become one."""
        masked = _WORD.sub(lambda word: blank if self._is_name(word[0], row) else word[0], text)
        return re.sub(rf"{re.escape(blank)}(?:[ &-]+{re.escape(blank)})+", blank, masked)

    def _extract_main_terms(self, row: int) -> list[str]:
        return extract_terms(_SUBTITLE.sub("", self._titles[row]))

    def _is_distinctive(self, term: str) -> bool:
        return self._title_counts[term] <= self._max_distinctive_count

    def _is_name(self, word: str, row: int) -> bool:
        """Return whether a word is a distinctive one of the title, and has a capital or is rare.

        The title's first two words run together, as in a link, count too.
        """
        if any(term in self._terms[row] and self._is_distinctive(term) for term in extract_terms(word)):
            return word[0].isupper() or _is_rare(word)
        return fold_text(word) == "".join(split_words(self._titles[row])[:2]) and _is_rare(word)


def _is_rare(word: str) -> bool:
    return word.isalpha() and zipf_frequency(word, "en") < _RARE_ZIPF


def _ngrams(terms: list[str], length: int = _NGRAM_LENGTH) -> set[str]:
    return {" ".join(terms[start : start + length]) for start in range(len(terms) - length + 1)}
