"""The reply that a model fills. It is not recursive, and OpenAI's strict mode can express it.

Every list may be left out, and a choice is validated as plain text, so that one bad entry doesn't void the others.
"""

from typing import Any

from pydantic import BaseModel, Field

from ....recsys.catalog.diets.table import DIETS

MAX_SUGGESTIONS = 20
MAX_ENTRIES = 30
OPERATORS = ("any", "all", "none", "min", "max", "above", "below")
STANCES = ("require", "refuse", "prefer")
OPINIONS = ("liked", "disliked", "seen")
POPULARITY = "popularity"
"""The name to sort by for the number of likes, which is no column."""


def _choice(*values: str) -> Any:
    return Field(json_schema_extra={"enum": list(values)})


def _entries() -> Any:
    return Field(default_factory=list, max_length=MAX_ENTRIES)


class Condition(BaseModel):
    columns: list[str]
    op: str = _choice(*OPERATORS)
    values: list[str | float]


class Filter(BaseModel):
    words: str
    stance: str = _choice(*STANCES)
    alternatives: list[list[Condition]]


class Correction(BaseModel):
    part: str
    words: str


class Sort(BaseModel):
    words: str
    column: str
    descending: bool
    exact: bool


class DietMention(BaseModel):
    words: str
    diet: str = _choice(*DIETS)


class NamedItem(BaseModel):
    words: str
    title: str
    opinion: str = _choice(*OPINIONS)


class Text(BaseModel):
    words: str
    text: str


class Reading(BaseModel):
    wrong: list[Correction] = _entries()
    filters: list[Filter] = _entries()
    sort: list[Sort] = _entries()
    diets: list[DietMention] = _entries()
    named: list[NamedItem] = _entries()
    search: list[Text] = _entries()
    avoid: list[Text] = _entries()
    small_talk: list[str] = _entries()
    unread: list[str] = _entries()
    suggestions: list[str] = _entries()
