"""The diets and food groups of diets.toml, with their words as regular expressions.

The expressions suit both Python and Polars, and match text in lower case whose hyphens have become spaces.
"""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from ....core.hashing import hash_json

_TABLE = tomllib.loads(Path(__file__).with_name("diets.toml").read_text("utf-8"))
TABLE_DIGEST = hash_json(_TABLE)
_NEVER = r"[^\s\S]"


def _split_list(text: str) -> tuple[str, ...]:
    """Return the phrases of a list, in which "a/b c" stands for "a c" and "b c"."""
    phrases: list[str] = []
    for entry in filter(str.strip, text.split(",")):
        choices = [word.split("/") for word in entry.split()]
        phrases += map(" ".join, product(*choices))
    return tuple(phrases)


def build_pattern(phrases: Iterable[str]) -> str:
    """Return an expression that matches any of the phrases as whole words, in the singular or the plural."""
    forms = set(phrases)
    forms |= {f"{phrase[:-1]}ies" for phrase in forms if phrase.endswith("y")}
    longest_first = sorted(forms, key=lambda form: (-len(form), form))
    return rf"\b(?:{'|'.join(longest_first) or _NEVER})(?:e?s)?\b"


@dataclass(frozen=True)
class FoodGroup:
    """The words for one kind of ingredient. diets.toml explains the fields."""

    certain: tuple[str, ...]
    usual: tuple[str, ...]
    dishes: tuple[str, ...]
    substitutes: tuple[str, ...]
    titled: tuple[str, ...]
    exceptions: tuple[str, ...]

    @property
    def words(self) -> tuple[str, ...]:
        """All the words that may show the group."""
        return self.certain + self.usual + self.dishes + self.titled


@dataclass(frozen=True)
class Diet:
    """A diet or an allergy. diets.toml explains the fields."""

    name: str
    groups: tuple[str, ...]
    nouns: tuple[str, ...]
    labels: tuple[str, ...]
    value: str
    verified: tuple[str, ...]
    is_partial: bool

    @property
    def claims(self) -> tuple[str, ...]:
        """The ways for an item to say that it suits the diet, the plainest first: "nut free", "vegan"."""
        free_of = tuple(f"{noun} free" for noun in self.nouns)
        return self.labels + free_of if self.name in self.labels else free_of + self.labels

    def implies(self, other: "Diet") -> bool:
        """Return whether whatever suits this diet suits the other, as vegan food is vegetarian."""
        return self == other or (not self.is_partial and set(other.groups) <= set(self.groups))


def _read_group(entry: dict[str, str]) -> FoodGroup:
    keys = ("certain", "usual", "dishes", "instead", "titled", "except")
    return FoodGroup(*(_split_list(entry.get(key, "")) for key in keys))


def _read_diet(name: str, entry: dict[str, Any]) -> Diet:
    return Diet(
        name=name,
        groups=_split_list(entry.get("groups", name)),
        nouns=_split_list(entry.get("nouns", "")),
        labels=_split_list(entry.get("labels", "")),
        value=entry.get("value", f"{name} ingredients"),
        verified=_split_list(entry.get("verify", "")),
        is_partial=entry.get("partial", False),
    )


GROUPS = {name: _read_group(entry) for name, entry in _TABLE["groups"].items()}
DIETS = {name: _read_diet(name, entry) for name, entry in _TABLE["diets"].items()}
DIET_BY_VALUE = {diet.value: diet for diet in DIETS.values()}

_INGREDIENTS = [word for group in GROUPS.values() for word in group.words]
FOOD_PATTERN = build_pattern([*_INGREDIENTS, *_split_list(_TABLE["items"]["foods"])])
"""Matches a word of food."""
GOODS_PATTERN = build_pattern(_split_list(_TABLE["items"]["goods"]))
"""Matches a word for something that is not eaten."""
NOUN_PATTERN = build_pattern(noun for diet in DIETS.values() for noun in diet.nouns)
"""Matches what a diet refuses: "nuts", "dairy"."""
