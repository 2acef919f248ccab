"""Other words for the topics of descriptions and for labels, from thesaurus.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from ....recsys.text.tokens import STOP_WORDS, singularize, split_words

Section = Literal["topics", "broad_topics", "labels"]


@dataclass(frozen=True)
class ThesaurusEntry:
    """Some words, and the phrases that stand for any of them."""

    words: tuple[str, ...]
    phrases: tuple[str, ...]


def look_up(section: Section, word: str) -> ThesaurusEntry | None:
    """Return the section's entry for a word in lower case, be it singular or plural."""
    return _load_section(section).get(singularize(word))


@cache
def _load_section(section: Section) -> dict[str, ThesaurusEntry]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))[section]
    entries: dict[str, ThesaurusEntry] = {}
    for key, phrases in table.items():
        words = key.split()
        entry = ThesaurusEntry(tuple(dict.fromkeys([*words, *_list_synonyms(phrases)])), tuple(phrases))
        entries |= {singularize(word): entry for word in words}
    return entries


def _list_synonyms(phrases: list[str]) -> list[str]:
    """Return the phrases that are one word. Whoever says "a medic" means the items that say "medic" too."""
    content = ([word for word in split_words(phrase) if word not in STOP_WORDS] for phrase in phrases)
    return [words[0] for words in content if len(words) == 1]
