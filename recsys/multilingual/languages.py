"""The languages of languages.toml."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Language:
    """A language, and the few words of it that are read. languages.toml explains the fields."""

    code: str
    name: str
    script: str = "LATIN"
    is_unspaced: bool = False
    negators_before: tuple[str, ...] = ()
    negators_after: tuple[str, ...] = ()
    contrasts: tuple[str, ...] = ()
    disjunctions: tuple[str, ...] = ()
    conjunctions: tuple[str, ...] = ()

    @property
    def has_negators(self) -> bool:
        """Whether its negations can be read."""
        return bool(self.negators_before or self.negators_after)


def _split_list(text: str) -> tuple[str, ...]:
    return tuple(word.strip() for word in text.split(",") if word)


def _read_language(code: str, entry: dict[str, Any]) -> Language:
    word_lists = [_split_list(entry.get(key, "")) for key in ("before", "after", "but", "or", "and")]
    return Language(code, entry["name"], entry.get("script", "LATIN"), entry.get("unspaced", False), *word_lists)


_TABLE = tomllib.loads(Path(__file__).with_name("languages.toml").read_text("utf-8"))
_DIET_WORDS = _TABLE.pop("diets")
REFUSED_DIET_WORDS = {diet: _split_list(words) for diet, words in _DIET_WORDS["refused"].items()}
STATED_DIET_WORDS = {diet: _split_list(words) for diet, words in _DIET_WORDS["stated"].items()}
LANGUAGES = {code: _read_language(code, entry) for code, entry in _TABLE.items()}
ARTICLES = ("un", "una", "une", "um", "uma", "ein", "eine", "einen", "een")
"""Indefinite articles, with which a wish often starts."""
