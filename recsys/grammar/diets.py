"""Diets and allergies in a request: "I'm allergic to nuts", "vegan snacks", "no dairy".

They are taken out before the rest is parsed, since the nuts of an allergy are nothing to search for, and since a
diet is a requirement wherever it stands: in an aside, or in a standing rule.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...core.notes import Note, note
from ..catalog.catalog import Catalog
from ..catalog.diets.columns import find_diet_columns
from ..catalog.diets.foods import find_foods
from ..catalog.diets.table import DIETS, FOOD_PATTERN, GOODS_PATTERN, NOUN_PATTERN, Diet, build_pattern
from ..catalog.filters import Constraint, make_constraint

NO_GUARANTEE = "Text alone is no guarantee: check the ingredients."

_LABEL = build_pattern(label for diet in DIETS.values() for label in diet.labels)
_NOUNS = rf"{NOUN_PATTERN}(?:(?:\s*,\s*{NOUN_PATTERN})*,?\s*(?:\band\b|\bor\b|&|/)\s*{NOUN_PATTERN})*"
_HARM = (
    r"(?:\w+ ){0,2}(?:make|give|put|send|cause|trigger|upset|hurt)s? (?:\w+ ){0,4}?"
    r"(?:sick|ill|hospital|hives|rash|reactions?|anaphylaxis|stomach|tummy|bloated|cramps|migraines?)\b(?: hurt)?"
)
"""Follows a food that somebody reacts to: "makes me ill"."""
_CONDITION = r"(?:allerg(?:y|ies|ic)|intoleran(?:t|ce)|sensitiv(?:e|ity))\b"
_SUBJECT = (
    r"(?:\b(?:because|since|as|but|and) )?(?:\b(?:i|we|he|she|they|who|(?:my|our)(?: \w+){1,2}?)"
    r"(?: am| are| is|'?m|'re|'s| has| have|'ve got| eats?| keeps?| follows?| went)? )"
    r"(?:(?:an?|on|all|both|also|only|now|very|highly|severely|severe|strictly|strict|really|deathly) )*"
)
"""Who has the diet: "I'm a strict", "my son has a"."""
_ALLERGY_CUE = rf"(?:{_CONDITION} to|allerg(?:y|ies) ?:|(?:can'?t|can ?not|mustn'?t|must not) (?:eat|drink|tolerate))"
_REFUSAL_CUE = (
    r"(?:no|without|free (?:of|from)|avoid(?:s|ing)?|nothing (?:with|containing)|(?:can'?t|can ?not) have"
    r"|(?:don'?t|do not|doesn'?t|does not|never) (?:eats?|drink|contain|have|want|like|show me|recommend)"
    r"(?: anything (?:with|containing))?)"
)
_REFUSAL = re.compile(rf"(?:{_SUBJECT})?\b(?:(?P<allergy>{_ALLERGY_CUE})|{_REFUSAL_CUE}) +(?:any |all )?")
_NAMED_DIET = re.compile(
    rf"(?P<subject>{_SUBJECT})?(?:(?P<nouns>{_NOUNS}|\b\w+(?= allerg(?:y|ies)\b)) +"
    rf"(?:free\b(?! of| from| range)|(?P<condition>{_CONDITION}(?! to)|{_HARM}))|(?P<label>{_LABEL}))"
    r"(?: diet| disease| food| friendly)?"
)
_LIST_SEPARATOR = re.compile(r"\s*,\s*(?:(?:and|n?or)\s+)?|\s+(?:and|n?or|&)\s+|\s*/\s*")
_NOT_A_THING = r"(?:i|no|not|but|so|and|n?or|please|with|in|for|an?|something|some|too|very|much|enough|want|need)\b"
_LIST_ENTRY = re.compile(
    rf"(?P<noun>{NOUN_PATTERN})(?: products?\b| in it\b)?(?! +(?:free\b|{_CONDITION}))"
    rf"|(?!{_NOT_A_THING}|{_LABEL}|\w+ free\b|{NOUN_PATTERN})[a-z]+\b(?: (?!{_NOT_A_THING})[a-z]+)?"
)
_COMPOUND_END = re.compile(r" +(?:sauce|white|yolk|chocolate|butter|oil|chop|belly|noodle|wash|stock|broth)s?\b")
_ENTRY_END = re.compile(r"\s*(?:$|[^\w\s]|(?:and|n?or|but|so|please|in|for|at|because|though|either|what)\b)")
_WAIVER = re.compile(
    r"(?:\b(?:not|non|no|never|nor|ex|former|was|longer|used to|hates?|dislike|preferably|ideally|maybe|about an?"
    r"|anything but|without|avoid)|n'?t)"
    r"(?: (?:an?|be|to|have|has|need|want|like|mind|care|live|do|go|if|it's|it|is|any|anything"
    r"|really|strictly|necessarily))* *$"
)
"""Matches the words before a diet that deny it or make it optional: "not", "needn't be", "preferably"."""
_LATER_WAIVER = re.compile(r" *(?:or not\b|(?:is|are)(?: not|n'?t) (?:needed|necessary|required)|is optional)")
_MENTION_HINT = re.compile(rf"{NOUN_PATTERN}|{_LABEL}|{_ALLERGY_CUE}|{_CONDITION}")


class _Mention(NamedTuple):
    """A span of the request that states diets."""

    start: int
    end: int
    diets: list[Diet]
    replacement: str = ""
    """What the span says besides, for the grammar: "no olives" for "no olives or dairy"."""
    is_personal: bool = False
    """Whether it says what somebody can eat, and not only what is wanted now."""
    is_label: bool = False
    """Whether it describes the item as the item's own text would: "vegan", "nut free"."""


@dataclass
class DietRequest:
    """The diets of a request, and the rest of it."""

    rest: str
    """The text that is left for the grammar."""
    constraints: list[Constraint] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def extract_diets(request: str, catalog: Catalog, standing: bool = False) -> DietRequest:
    """Take the diets out of a request, and turn them into constraints.

    Args:
        request: The user's words.
        catalog: The items. If none is a food and no column names the diet, it constrains nothing.
        standing: Whether the text is a rule for all requests.
    """
    result = DietRequest(request)
    text = _normalize(request)
    if not _MENTION_HINT.search(text):
        return result
    pieces = []
    position = 0
    for mention in _find_mentions(text):
        if _is_one_choice(mention, text):
            continue
        source = re.sub(r"^(?:because|since|as|but|and) ", "", request[mention.start : mention.end].strip(" ,"))
        is_taken_out = _apply_mention(mention, source, catalog, standing, result)
        if is_taken_out and (standing or not _may_describe_goods(mention, text, catalog)):
            pieces += [request[position : mention.start], mention.replacement]
            position = mention.end
    result.rest = "".join([*pieces, request[position:]])
    return result


def find_stated_diets(text: str) -> list[Diet]:
    """Return the diets that a text states, whatever the catalogue."""
    text = _normalize(text)
    if not _MENTION_HINT.search(text):
        return []
    return [diet for mention in _find_mentions(text) for diet in mention.diets]


def build_diet_constraints(diet: Diet, catalog: Catalog, source: str, foods_only: bool = True) -> list[Constraint]:
    """Return the constraints that enforce a diet: on its columns, and on the items' text where they can't tell.

    Args:
        diet: The diet.
        catalog: The items.
        source: The words that stated the diet.
        foods_only: Whether items that are no food pass, even if a column doesn't say that they suit.
    """
    is_food = find_foods(catalog)
    on_text = make_constraint(["title", *catalog.prose_columns], "none", [diet.value], source)
    columns = find_diet_columns(catalog, diet)
    constraints = [make_constraint([column.field], column.op, column.values, source) for column in columns]
    if not is_food.any():
        return constraints
    if not columns or columns[0].op == "none":  # a list of allergens may be empty because nobody filled it in
        return [*constraints, on_text]
    return [on_text] if foods_only and not is_food.all() else constraints


def _is_one_choice(mention: _Mention, text: str) -> bool:
    """Return whether a label is only one side of an "or", as in "vegan or Italian". The grammar then reads it."""
    if mention.is_personal or not mention.is_label:
        return False
    is_first = re.match(rf" or (?!{_LABEL}|\w+ free\b)", text[mention.end :])
    is_last = text[: mention.start].endswith(" or ") and not re.search(
        rf"(?:{_LABEL}|free) or $", text[: mention.start]
    )
    return bool(is_first or (is_last and not text[mention.end :].strip(" .!?")))


def _apply_mention(mention: _Mention, source: str, catalog: Catalog, standing: bool, result: DietRequest) -> bool:
    """Add a mention's constraints to the result. Return whether its words are to be taken out of the request."""
    has_foods = bool(find_foods(catalog).any())
    if mention.replacement and mention.is_personal and has_foods:
        result.notes.append(note("diet", f"For “{source}”, items that name such a food are left out. {NO_GUARANTEE}"))
    is_enforced = False
    for diet in mention.diets:
        constraints = build_diet_constraints(diet, catalog, source, foods_only=standing or not mention.is_label)
        known_values = [(known["field"], known["value"]) for known in result.constraints]
        result.constraints += [new for new in constraints if (new["field"], new["value"]) not in known_values]
        is_enforced |= bool(constraints)
    if is_enforced:
        return True
    # An allergy says nothing of films, but "allergic to musicals" does.
    return mention.is_personal and (has_foods or (bool(mention.diets) and standing))


def _may_describe_goods(mention: _Mention, text: str, catalog: Catalog) -> bool:
    """Return whether a label must still be searched for, since no diet checks an "alcohol free mouthwash"."""
    rest = text[: mention.start] + text[mention.end :]
    if not mention.is_label or re.search(FOOD_PATTERN, rest) or find_foods(catalog).all():
        return False
    return not any(find_diet_columns(catalog, diet) for diet in mention.diets)


def _normalize(text: str) -> str:
    """Return the text in lower case with spaces for its hyphens. Every character keeps its offset."""
    lowered = "".join(character.lower()[0] for character in text).replace("\u2019", "'")
    return re.sub(r"(?<=\w)[-\u2010\u2011]", " ", lowered)


def _find_mentions(text: str) -> Iterator[_Mention]:
    """Yield the mentions in order, without those that the text takes back."""
    position = 0
    while True:
        refusals = (_read_refusal(match, text) for match in _REFUSAL.finditer(text, position))
        named = (_read_named_diet(match, text) for match in _NAMED_DIET.finditer(text, position))
        firsts = [next(filter(None, mentions), None) for mentions in (refusals, named)]
        mention = min(filter(None, firsts), key=lambda mention: mention.start, default=None)
        if not mention:
            return
        position = mention.end
        has_subject = re.match(_SUBJECT, text[mention.start :])
        is_denied = not has_subject and _WAIVER.search(text[: mention.start])
        if not is_denied and not _LATER_WAIVER.match(text, mention.end):
            yield mention


def _look_up_nouns(text: str) -> list[Diet]:
    nouns = re.findall(NOUN_PATTERN, text)
    return [diet for noun in nouns for diet in DIETS.values() if re.fullmatch(build_pattern(diet.nouns), noun)]


def _read_named_diet(match: re.Match[str], text: str) -> _Mention | None:
    """Read "vegan", "nut and gluten free", "I'm lactose intolerant" or "my son has a kiwi allergy"."""
    is_personal = bool(match["subject"] or match["condition"] or re.search("co?eliac", match[0]))
    following = " ".join(text[match.end() :].split()[:1])
    if not is_personal and re.fullmatch(GOODS_PATTERN, following):  # "vegan leather"
        return None
    if text.startswith("kosher salt", match.start()):
        return None
    if match["label"]:
        diets = [diet for diet in DIETS.values() if re.fullmatch(build_pattern(diet.labels), match["label"])]
        if diets == [DIETS["vegan"]] and re.search(r"vegan or vegetarian|vegetarian or vegan", text):
            diets = [DIETS["vegetarian"]]
    else:
        diets = _look_up_nouns(match["nouns"])
    if diets:
        return _Mention(match.start(), match.end(), diets, is_personal=is_personal, is_label=not is_personal)
    if re.fullmatch(FOOD_PATTERN, match["nouns"]) or match["subject"]:
        is_generic = match["nouns"] in ("a", "an", "no", "food", "have", "has", "some", "severe", "many")
        return None if is_generic else _Mention(match.start(), match.end(), [], f", no {match['nouns']},", True)
    return None


def _read_refusal(cue: re.Match[str], text: str) -> _Mention | None:
    """Read the list after "allergic to" or "no", which may also hold things that are no diet."""
    is_allergy = bool(cue["allergy"])
    entries = _read_list(text, cue.end(), is_allergy)
    diets = [diet for entry in entries for diet in _look_up_nouns(entry["noun"] or "")]
    if not entries or not (diets or is_allergy):
        return None
    if {DIETS["meat"], DIETS["fish"]} <= set(diets):  # whoever eats neither doesn't mean to allow shrimp
        diets.append(DIETS["shellfish"])
    others = [entry[0] for entry in entries if not entry["noun"]]
    replacement = f", no {' or '.join(others)}," if others else ""
    end = entries[-1].end()
    if is_allergy and (compound := _COMPOUND_END.match(text, end)):  # "peanut butter"
        end = compound.end()
    return _Mention(cue.start(), end, diets, replacement, is_personal=is_allergy or "eat" in cue[0].split())


def _read_list(text: str, start: int, is_allergy: bool) -> list[re.Match[str]]:
    """Return the entries of the list that starts here.

    After a bare comma, an entry belongs to it only if "and" or "or" comes later, or if it and the one before are
    both diets: "no pork, eggs or olives" and "no pork, eggs", but not "no pork, noodles".
    """
    entries: list[re.Match[str]] = []
    certain_count = 0
    separator = ""
    position = start
    while entry := _LIST_ENTRY.match(text, position):
        is_whole = bool(_ENTRY_END.match(text, entry.end()))
        has_or = re.search(r"\bn?or\b", separator)
        if not is_whole and not (entry["noun"] and (has_or or not entries)):
            break
        if re.search(r"\band\b|&", separator) and not _is_ingredient(entry[0], is_allergy):  # "and low in sugar"
            break
        if not is_allergy and entry["noun"] and _COMPOUND_END.match(text, entry.end()):  # "no fish sauce"
            break
        is_run_of_diets = certain_count == len(entries) and entry["noun"] and all(other["noun"] for other in entries)
        entries.append(entry)
        if separator.strip() != "," or is_run_of_diets:
            certain_count = len(entries)
        next_separator = _LIST_SEPARATOR.match(text, entry.end())
        if not next_separator:
            break
        separator = next_separator[0]
        position = next_separator.end()
    return entries[:certain_count]


def _is_ingredient(entry: str, is_allergy: bool) -> bool:
    """Return whether the words after "and" go on with a list of ingredients, and start no other wish."""
    if re.match(NOUN_PATTERN, entry) or re.fullmatch(FOOD_PATTERN, entry):
        return True
    return " " not in entry and (is_allergy or entry.endswith("s"))
