"""Whether a text gives an item's title away."""

import re
from collections import Counter
from collections.abc import Sequence

from wordfreq import zipf_frequency

from ...recsys.text.titles import to_natural_title
from ...recsys.text.tokens import extract_terms, fold_text, split_words

_WORD = re.compile(r"[^\W_]+(?:['\u2019][^\W_]+)*")
_SUBTITLE = re.compile(r"\s*(?:[(\[]|:\s|\s-\s).*")
_OPENING = re.compile(r"(?:^|[.!?] )\w")
_RARE = 3.0
"""On the Zipf scale: a word that English uses less than once in a million."""
_RUN = 3


class TitleLeakDetector:
    """Words that many titles share, like "gift card", say what kind of item is wanted and give nothing away."""

    def __init__(self, titles: Sequence[str]) -> None:
        self._titles = [to_natural_title(title, year=False) for title in titles]
        self._terms = [extract_terms(title) for title in self._titles]
        self._holders = Counter(part for own in self._terms for part in {*own, *_runs(own, _RUN)})
        self._few = max(3, 0.05 * len(titles))

    def has_title(self, text: str, row: int) -> bool:
        """The text holds the title, with or without its subtitle."""
        said, title = extract_terms(text), self._titles[row]
        if not self._terms[row]:  # a title like "It" is all stop words, and shows only by its capital
            return bool(re.search(rf"(?<=[^.!?] |.[\"'\u201c]){re.escape(title)}(?!\w)", text))
        main = extract_terms(_SUBTITLE.sub("", title))
        wholes = [self._terms[row], *([main] if any(self._holders[term] <= self._few for term in main) else [])]
        return any(" ".join(whole) in _runs(said, len(whole)) for whole in wholes)

    def has_leak(self, text: str, row: int) -> bool:
        """The text holds the title; three words in a row that only this title has; or one of its names."""
        return (
            self.has_title(text, row)
            or any(self._holders[run] == 1 for run in _runs(self._terms[row], _RUN) & _runs(extract_terms(text), _RUN))
            or any(self._is_name(word, row) for word in _WORD.findall(_OPENING.sub(lambda m: m[0].lower(), text)))
        )

    def is_correct_guess(self, guess: str, row: int) -> bool:
        """A guess is a title, so its capitals say nothing: it must hold most of the words that set this one apart."""
        telling = {
            term for term in extract_terms(_SUBTITLE.sub("", self._titles[row])) if self._holders[term] <= self._few
        }
        return self.has_leak(guess.lower(), row) or 2 * len(telling & set(extract_terms(guess))) > len(telling)

    def mask_title_names(self, text: str, row: int, blank: str) -> str:
        """The text with a blank for each of the title's names."""
        hidden = _WORD.sub(lambda word: blank if self._is_name(word[0], row) else word[0], text)
        return re.sub(rf"{re.escape(blank)}(?:[ &-]+{re.escape(blank)})+", blank, hidden)

    def _is_name(self, word: str, row: int) -> bool:
        """A word that few titles share with this one, and that has a capital or is rare; or the title's first
        two words run together, as in a link."""
        if any(term in self._terms[row] and self._holders[term] <= self._few for term in extract_terms(word)):
            return word[0].isupper() or _is_rare(word)
        return fold_text(word) == "".join(split_words(self._titles[row])[:2]) and _is_rare(word)


def _is_rare(word: str) -> bool:
    return word.isalpha() and zipf_frequency(word, "en") < _RARE


def _runs(parts: list[str], length: int) -> set[str]:
    return {" ".join(parts[start : start + length]) for start in range(len(parts) - length + 1)}
