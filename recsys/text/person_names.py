"""People's names as they are spoken, from the forms that catalogues file them under."""

import re
from typing import NamedTuple

from .tokens import split_words

NAME_SUFFIXES = frozenset(("jr", "sr", "ii", "iii"))
_HONORIFICS = frozenset(
    "sir dame mr mrs ms miss dr prof rev lord lady baron baroness count countess graf saint phd md editor translator "
    "illustrator author".split()
)
_BRACKETS = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]")
_LIFE_DATES = re.compile(r"\s*\b(?:(?:b|d|ca|fl|approximately|active)\.? )?-?\d{2,4}\b.*")


class PersonName(NamedTuple):
    """A name in the order in which it is spoken."""

    spoken: list[str]
    """Its forms: "H. G. Wells", "Herbert George Wells"."""
    family_name: str
    """What stands before the comma of an inverted name. It is empty for any other."""


def parse_person_name(cell: str) -> PersonName:
    """Parse "Tom Hanks", "Sammy Davis, Jr.", "Austen, Jane" or "Wells, H. G. (Herbert George), 1866-1946"."""
    if not re.search(r"[,(\[]", cell):
        return PersonName([cell], "")
    family_name, *rest = _BRACKETS.sub("", cell).split(",")
    parts = [_LIFE_DATES.sub("", part).strip(" -") for part in rest]
    given_names = [part for part in parts if set(split_words(part)) - NAME_SUFFIXES - _HONORIFICS]
    suffixes = [part for part in parts if part and NAME_SUFFIXES.issuperset(split_words(part))]
    if not given_names:
        return PersonName([" ".join([family_name, *suffixes])], "")
    # Libraries spell initials out in brackets. Shops put a role there: "Moss, Idris (Narrator)".
    spelt_out = [text for text in _BRACKETS.findall(cell) if text[:1] == given_names[0][:1]]
    forms = [" ".join([given, family_name, *suffixes]) for given in (given_names[0], *spelt_out)]
    return PersonName(forms, family_name)
