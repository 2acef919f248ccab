"""Grouping the rejected phrases into refusals.

"no horror or comedies with Adam Sandler" has two. The second rules out only what is both a comedy and his.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise

from ..catalog.catalog import Catalog
from ..catalog.filters import make_constraint, match_constraint
from .constraints import term_group_key
from .lexicon import CUES, WORD_SETS
from .noun_phrases import is_plural
from .phrases import CONTENT_KINDS, NEGATOR_KINDS, Phrase, Stance, Tokens

Slot = list[Phrase]
"""One condition of a refusal, which any of its phrases meets: the "pink or red" of "no pink or red headphones"."""


@dataclass
class Refusal:
    """Rules out the items that meet all of its slots, and none of its exceptions.

    A run of plain words is one phrase here, which is not among the request's own.
    """

    slots: list[Slot]
    cue: Phrase
    exceptions: list["Refusal"] = field(default_factory=list)

    @property
    def phrases(self) -> list[Phrase]:
        """The phrases of all its slots, in order."""
        return [phrase for slot in self.slots for phrase in slot]

    @property
    def is_simple(self) -> bool:
        """Whether it refuses one thing outright."""
        return len(self.slots) == 1 and not self.exceptions


def is_text(phrase: Phrase) -> bool:
    """Return whether only the items' text can tell if they meet a phrase."""
    return phrase.kind in ("word", "title") or phrase.is_unreliable


def find_refusals(phrases: list[Phrase], tokens: Tokens, catalog: Catalog) -> list[Refusal]:
    """Return the request's refusals, in order."""
    rejected_by_cue: dict[Phrase, list[Phrase]] = defaultdict(list)
    for phrase in phrases:
        if phrase.stance is Stance.REJECTED and phrase.kind in CONTENT_KINDS and phrase.cue:
            rejected_by_cue[phrase.cue].append(phrase)
    refusals: list[Refusal] = []
    for cue, rejected in rejected_by_cue.items():
        members = _split_members(_join_words(_drop_verb(rejected, cue, tokens), tokens), cue, phrases, catalog)
        found = [Refusal(slots, cue) for slots in _share_modifiers(members, tokens)]
        if not cue.cue:
            refusals += found
        for refusal in refusals:
            if refusal.cue is cue.cue:
                refusal.exceptions += found
    return refusals + _find_not_both(phrases, rejected_by_cue)


def _drop_verb(rejected: list[Phrase], cue: Phrase, tokens: Tokens) -> list[Phrase]:
    """Return the phrases without the "sell" of "don't sell me headphones"."""
    first = rejected[0]
    if cue.kind == "dont" and first.kind == "word" and first.first == cue.end and not is_plural(first, tokens):
        if tokens.word(first.end) in ("me", "us"):
            first.stance = Stance.ALLOWED
        return rejected[1:]
    return rejected


def _join_words(rejected: list[Phrase], tokens: Tokens) -> list[Phrase]:
    """Make one phrase of each run of plain words, with any value that is only a word of it: "World War II"."""
    joined: list[Phrase] = []
    for phrase, following in pairwise([*rejected, None]):
        assert phrase
        if joined and not following and CUES.get(tuple(tokens.words[phrase.first : phrase.end])) == "medium":
            phrase.kind = "medium"  # "no Harry Potter books"
            break
        continues_run = bool(joined) and is_text(joined[-1]) and joined[-1].end >= phrase.first
        if continues_run and phrase.kind == "value" and _is_part_of_name(phrase, joined[-1], following, tokens):
            phrase.is_unreliable = True
        if continues_run and is_text(phrase):
            joined[-1] = Phrase("word", joined[-1].first, phrase.end, stance=Stance.REJECTED, cue=phrase.cue)
        else:
            joined.append(phrase)
    return joined


def _is_part_of_name(value: Phrase, words: Phrase, following: Phrase | None, tokens: Tokens) -> bool:
    """Return whether a value belongs to the plain words before it: "Civil War", "world war 2", "the cold war"."""
    if tokens.word(value.first) not in WORD_SETS.mass:
        return False
    has_capitals = tokens[words.first].is_capitalized and tokens[value.first].is_capitalized
    precedes_word = following is not None and is_text(following) and following.first == value.end
    return has_capitals or precedes_word or tokens.word(words.first - 1) == "the"


def _split_members(rejected: list[Phrase], cue: Phrase, phrases: list[Phrase], catalog: Catalog) -> list[list[Phrase]]:
    """Split a cue's phrases into the noun phrases that it lists. With "both" or "together", an "and" lists nothing."""
    if not rejected:
        return []
    nearby = [phrase for phrase in phrases if cue.end <= phrase.first <= rejected[-1].end]
    separators = {"or", ","} if any(phrase.kind == "both" for phrase in nearby) else {"or", ",", "and"}
    members = [rejected[:1]]
    for left, right in pairwise(rejected):
        between = [phrase for phrase in phrases if left.end <= phrase.first < right.first]
        is_predicate = any(phrase.kind == "is" for phrase in between[:2])  # "horror that is also comedy"
        if any(phrase.kind in separators for phrase in between) and not is_predicate:
            members.append([])
        members[-1].append(right)
    split = []
    for member in members:
        if _is_list_without_commas(member, catalog):
            split += [[phrase] for phrase in member]
        else:
            split.append(member)
    return split


def _is_list_without_commas(member: list[Phrase], catalog: Catalog) -> bool:
    """Tell "no horror war westerns" and "no Sony Bose" from "no romantic comedies"."""
    if len({term_group_key(phrase) for phrase in member}) > 1 or not all(phrase.values for phrase in member):
        return False
    if len(member) != 2 or is_text(member[0]):
        return len(member) > 2
    first, second = (match_constraint(catalog, make_constraint(term.fields, "any", term.values, "")) for term in member)
    return not (first & second).any()


def _share_modifiers(members: list[list[Phrase]], tokens: Tokens) -> list[list[Slot]]:
    """Return each noun phrase's slots. A lone phrase joins the slot beside it, if the two are parallel.

    So the period covers both genres in "no comedies or dramas from the 90s", and the genre both periods in "no
    horror from the 80s or 90s".
    """
    refusals: list[list[Slot]] = []
    for member in members:
        slots = [[phrase] for phrase in member]
        if len(slots) == 1 and refusals and _continues_modifier(refusals[-1], member[0]):
            refusals[-1][-1] += member
            continue
        while refusals and len(refusals[-1]) == 1 and _shares_rest(refusals[-1][0][0], member, tokens):
            slots[0] = refusals.pop()[0] + slots[0]
        refusals.append(slots)
    return refusals


def _continues_modifier(slots: list[Slot], phrase: Phrase) -> bool:
    """Return whether a phrase is another choice for the modifier that follows a noun."""
    if len(slots) < 2:
        return False
    last = slots[-1][-1]
    follows_noun = slots[-2][-1].end < slots[-1][0].first or last.kind == "quantity"
    return follows_noun and term_group_key(last) == term_group_key(phrase)


def _shares_rest(lone: Phrase, member: list[Phrase], tokens: Tokens) -> bool:
    """Return whether a lone phrase can stand in the place of the member's first.

    It can't in "no horror or romantic comedies", nor in "no horror or comedies with Adam Sandler".
    """
    first, *rest = member
    if not rest or term_group_key(rest[0]) == term_group_key(first):
        return False
    if tokens.singulars[first.end - 1] == tokens.word(first.end - 1):  # "pink or red headphones"
        return term_group_key(lone) == term_group_key(first) and not is_plural(lone, tokens)
    is_alike = term_group_key(lone) == term_group_key(first) or is_text(lone) or is_text(first)
    return is_alike and is_plural(lone, tokens) == is_plural(first, tokens)


def _find_not_both(phrases: list[Phrase], rejected_by_cue: dict[Phrase, list[Phrase]]) -> list[Refusal]:
    """Return the refusal of "a comedy or a western, but not both"."""
    refusals = []
    for cue, following in pairwise(phrases):
        if cue.kind in NEGATOR_KINDS and following.kind == "both" and cue not in rejected_by_cue:
            earlier = [phrase for phrase in phrases if phrase.first < cue.first and phrase.fields]
            wanted = [phrase for phrase in earlier if phrase.stance is Stance.REQUIRED and not is_text(phrase)]
            if len(wanted) >= 2:
                both = Phrase(cue.kind, cue.first, following.end)
                slots = [[replace(term, stance=Stance.REJECTED, cue=both)] for term in wanted[-2:]]
                refusals.append(Refusal(slots, both))
    return refusals
