"""Picks a user's words from phrasebook.toml."""

import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ....recsys.text.tokens import extract_terms, singularize
from .topics import add_article


class Phrasebook:
    """The words of one kind of user. It picks at random, and avoids the words of the target's title if it can."""

    def __init__(self, kind: str, title: str, rng: np.random.Generator) -> None:
        sentences = _load_tables()["sentences"]
        self._sentences: dict[str, list[str]] = sentences["any"] | sentences.get(kind, {})
        self._title_terms = set(extract_terms(title))
        self._rng = rng

    def word_wish(self, form: str, field: str, values: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        """Return a wish as a noun phrase, and any whole sentences that also state it."""
        tables = _load_tables()
        name = singularize(field.replace("_", " "))

        def fill(templates: Sequence[str]) -> tuple[str, ...]:
            return tuple(template.format(*values, name=name, a_name=add_article(name)) for template in templates)

        return self.choose(fill(tables["wishes"][form])), fill(tables["statements"].get(form, ()))

    def list_sentences(self, intent: str, *phrases: str, **named_phrases: str) -> list[str]:
        """Return every sentence for an intent, such as "rejection", with the phrases filled in."""
        return [template.format(*phrases, **named_phrases) for template in self._sentences[intent]]

    def say(self, intent: str, *phrases: str) -> str:
        """Return one of `list_sentences`."""
        return self.choose(self.list_sentences(intent, *phrases))

    def choose(self, texts: Sequence[str]) -> str:
        """Return one of the texts that have the fewest of the title's words."""
        counts = [self.count_title_words(text) for text in texts]
        choices = [text for text, count in zip(texts, counts, strict=True) if count == min(counts)]
        return choices[int(self._rng.integers(len(choices)))]

    def count_title_words(self, text: str) -> int:
        """Return how many words the text shares with the title, stop words apart."""
        return len(self._title_terms.intersection(extract_terms(text)))


@cache
def _load_tables() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
