"""Turning required terms into constraints: the logic of "and" and "or"."""

import math
from collections import defaultdict
from collections.abc import Hashable
from enum import Enum, auto
from itertools import chain, pairwise, product
from typing import Any, NamedTuple

from ..catalog.catalog import Catalog
from ..catalog.filters import Constraint, Op, make_compound, make_constraint, match_constraint
from .entities.grades import GradeRange
from .noun_phrases import is_plural
from .phrases import FILLER_KINDS, Phrase, Stance, Tokens

_MAX_DISJUNCTIONS = 64
"""If multiplying out an "or" of compounds would give more than this, any one of their terms will do."""


class _Link(Enum):
    """How two neighbouring terms are joined, from the tightest to the loosest."""

    COMPOUND = auto()  # "romantic comedy"
    OR = auto()  # "comedy or thriller"
    AND = auto()  # "a thriller that is funny"


class _Disjunction(NamedTuple):
    """The condition that an item has one of the values in one of the fields."""

    fields: tuple[str, ...]
    values: list
    source: str


def term_group_key(phrase: Phrase) -> Hashable:
    """Return a key that is equal for terms about the same columns, and for all people."""
    if phrase.kind == "person":
        return "person"
    return phrase.fields or phrase.kind


class ConstraintBuilder:
    """Builds the constraints for terms of one request. `phrases` are all its phrases, in order."""

    def __init__(self, phrases: list[Phrase], tokens: Tokens, catalog: Catalog) -> None:
        self._phrases = phrases
        self._tokens = tokens
        self._catalog = catalog
        self._index_of = {phrase: index for index, phrase in enumerate(phrases)}

    def build_required(self, terms: list[Phrase]) -> list[Constraint]:
        """Return constraints that demand the terms. They are flat, unless an "or" needs a compound."""
        sides = self._split_alternatives(terms)
        if not sides:
            return self._build_flat(terms)
        in_sides = list(chain.from_iterable(sides))
        branches = [make_compound("and", self._build_flat(side), self.quote_source(side)) for side in sides]
        others = self.build_required([term for term in terms if term not in in_sides])
        return [*others, make_compound("or", branches, self.quote_source(in_sides))]

    def build_choice(self, terms: list[Phrase]) -> list[Constraint]:
        """Return constraints that any one of some terms about the same columns meets."""
        source = self.quote_source(terms)
        fields = list(dict.fromkeys(field for term in terms for field in term.fields))
        conditions = [_list_conditions(term) for term in terms]
        if all(op == "any" for (op, _), *_ in conditions):
            values = dict.fromkeys(value for (_, listed), *_ in conditions for value in listed)
            return [make_constraint(fields, "any", list(values), source)]
        branches = [self._build_conditions(term) for term in terms]
        if len(branches) == 1:
            return branches[0]
        return [make_compound("or", [make_compound("and", branch, source) for branch in branches], source)]

    def _build_conditions(self, term: Phrase) -> list[Constraint]:
        source = self.quote_source([term])
        constraints = []
        for op, value in _list_conditions(term):
            constraint = make_constraint(term.fields, op, value, source)
            if isinstance(value, str):  # a day, and no sequence of values
                constraint["value"] = value
            constraints.append(constraint)
        return constraints

    def _build_flat(self, terms: list[Phrase]) -> list[Constraint]:
        """Return the constraints for "a comedy or a western from the 90s".

        Terms about the same columns are combined by the words between them. All such groups must
        then hold.
        """
        groups: dict[Hashable, list[Phrase]] = defaultdict(list)
        for term in terms:
            groups[term_group_key(term)].append(term)
        # An "or" pools two lone terms of different columns: "a western or anything with Tom Hanks".
        for left, right in pairwise(terms):
            left_key = term_group_key(left)
            right_key = term_group_key(right)
            are_lone = len(groups.get(left_key, ())) == len(groups.get(right_key, ())) == 1
            can_pool = are_lone and not (self._is_numeric(left) or self._is_numeric(right))
            if can_pool and self._classify_link(left, right) is _Link.OR:
                groups[left_key] += groups.pop(right_key)
        constraints = []
        for group in groups.values():
            if group[0].bounds:
                constraints += self._build_bound_constraints(group)
            else:
                constraints += self._build_value_constraints(group)
        return constraints

    def _split_alternatives(self, terms: list[Phrase]) -> list[list[Phrase]]:
        """Return the sides of the first "or" that no list of flat constraints can express, or [].

        An example is "an 80s comedy or a 90s thriller".
        """
        for clause in dict.fromkeys(term.clause for term in terms):
            clause_terms = [term for term in terms if term.clause == clause]
            sides = [clause_terms[:1]]
            for left, right in pairwise(clause_terms):
                columns_differ = term_group_key(left) != term_group_key(right)
                has_bracket = not {"(", ")"}.isdisjoint(self._tokens.words[left.end : right.first])
                if (columns_differ or has_bracket) and self._classify_link(left, right) is _Link.OR:
                    sides.append([])
                sides[-1].append(right)
            if len(sides) > 1 and any(len(side) > 1 or self._is_numeric(side[0]) for side in sides):
                return sides
        return []

    def quote_phrase(self, phrase: Phrase) -> str:
        """Return a phrase as the user wrote it."""
        return self._tokens.quote(phrase.first, phrase.end)

    def quote_source(self, terms: list[Phrase]) -> str:
        """Return the text that spans the terms and any cue that rejected them: "no horror or war"."""
        cues = [term.cue for term in terms if term.cue and term.stance is Stance.REJECTED]
        first = min(phrase.first for phrase in terms + cues)
        end = max(phrase.end for phrase in terms + cues)
        return self._tokens.quote(first, end)

    def _build_value_constraints(self, terms: list[Phrase]) -> list[Constraint]:
        """Return the terms in conjunctive normal form, which is what a list of constraints is.

        "a romantic comedy or a thriller" becomes (romance or thriller) and (comedy or thriller).
        """
        # An "and" of choices, each an "or" of compounds, each a list of terms that must all hold.
        choices = [[[terms[0]]]]
        for left, right in pairwise(terms):
            link = self._classify_link(left, right)
            if link is _Link.AND:
                choices.append([[right]])
            elif link is _Link.OR:
                choices[-1].append([right])
            else:
                choices[-1][-1].append(right)
        disjunctions = []
        for compounds in choices:
            disjunctions += self._multiply_out(compounds)
        constraints = []
        for index, (fields, values, source) in enumerate(disjunctions):
            if not _is_redundant(disjunctions, index):
                op: Op = "all" if len(values) == 1 else "any"
                constraints.append(make_constraint(fields, op, values, source))
        return constraints

    def _multiply_out(self, compounds: list[list[Phrase]]) -> list[_Disjunction]:
        """Return a disjunction for each way to pick one term from every compound."""
        terms = list(chain.from_iterable(compounds))
        if math.prod(map(len, compounds)) > _MAX_DISJUNCTIONS:
            compounds = [[term] for term in terms]
        source = self.quote_source(terms)
        disjunctions = []
        for picked in product(*compounds):
            fields = dict.fromkeys(field for term in picked for field in term.fields)
            values = dict.fromkeys(value for term in picked for value in term.values)
            disjunctions.append(_Disjunction(tuple(fields), list(values), source))
        return disjunctions

    def _build_bound_constraints(self, terms: list[Phrase]) -> list[Constraint]:
        """Return the bounds of quantities on one column: "after 1980 and before 1990".

        A choice of ranges becomes an `or`.
        """
        ranges = [term for term in terms if len(term.bounds) == 2]
        if any(self._classify_link(left, right) is _Link.OR for left, right in pairwise(terms)):
            alternatives = terms  # "the 70s or the 90s"
        elif len(ranges) >= 2 and not _overlap(ranges):
            alternatives = ranges  # "the 70s and the 90s", which can't both hold
        else:
            alternatives = []
        constraints = []
        for term in terms:
            if term not in alternatives:
                constraints += self._build_conditions(term)
        if alternatives:
            constraints += self.build_choice(alternatives)
        return constraints

    def _classify_link(self, left: Phrase, right: Phrase) -> _Link:
        if self._are_exclusive(left, right):
            return _Link.OR
        between = self._phrases[self._index_of[left] + 1 : self._index_of[right]]
        if not between or self._is_slash_compound(left, right):
            return _Link.COMPOUND
        between = [phrase for phrase in between if phrase.kind not in FILLER_KINDS]
        if any(phrase.kind == "either" for phrase in between):  # "a comedy, either war or crime"
            return _Link.AND
        for index, phrase in enumerate(between):
            if phrase.kind == "or" and _or_joins_terms(left, between, index):
                return _Link.OR
        are_values_of_one_column = term_group_key(left) == term_group_key(right) and not left.bounds
        if are_values_of_one_column and self._are_implied_alternatives(left, right, between):
            return _Link.OR
        return _Link.AND

    def _is_slash_compound(self, left: Phrase, right: Phrase) -> bool:
        """Tell "action/comedy", which is both, from "action/comedy/war", which is a choice."""
        tokens = self._tokens
        if tokens.words[left.end : right.first] != ["/"] or not left.kind == right.kind == "value":
            return False
        is_in_list = "/" in (tokens.word(left.first - 1), tokens.word(right.end))
        return not is_in_list and self._occur_together(left, right)

    def _are_implied_alternatives(self, left: Phrase, right: Phrase, between: list[Phrase]) -> bool:
        """Return whether two terms with no "or" between them are still a choice."""
        if any(phrase.kind == "choice" for phrase in self._phrases):
            return True  # "torn between comedy and action"
        clauses = (left.clause, right.clause)
        if any(phrase.kind == "both" and phrase.clause in clauses for phrase in self._phrases):
            return False  # "both comedy and action"
        if all(term.cue and term.cue.kind in ("like", "loved", "hedge") for term in (left, right)):
            return True  # "I enjoy comedy and action"
        kinds_between = {phrase.kind for phrase in between}
        if kinds_between == {","} and self._list_ends_in_or(left.kind, right):
            return True  # "comedy, drama or war"
        if not kinds_between or not kinds_between <= {",", "and"}:
            return False
        if is_plural(left, self._tokens) and is_plural(right, self._tokens):
            return True  # "comedies and thrillers"
        return left.kind == "value" and not self._occur_together(left, right)  # no item is both

    def _list_ends_in_or(self, member_kind: str, member: Phrase) -> bool:
        """Return whether an "or" comes after a list's member, past any more members and commas."""
        for phrase in self._phrases:
            if phrase.first > member.first and phrase.kind not in (member_kind, ",", *FILLER_KINDS):
                return phrase.kind == "or"
        return False

    def _is_numeric(self, term: Phrase) -> bool:
        """Return whether a term is about numbers or dates, and so can't be pooled with another."""
        return bool(term.bounds) or term.fields[0] in self._catalog.number_columns

    def _occur_together(self, left: Phrase, right: Phrase) -> bool:
        """Return whether some item has both values."""
        has_left = match_constraint(self._catalog, make_constraint(left.fields, "any", left.values, ""))
        has_right = match_constraint(self._catalog, make_constraint(right.fields, "any", right.values, ""))
        return bool((has_left & has_right).any())

    def _are_exclusive(self, left: Phrase, right: Phrase) -> bool:
        """Return whether both are values of a column that holds one an item: "Apple and Lenovo"."""
        if len(left.fields) != 1 or left.fields != right.fields:
            return False
        return self._catalog.column_types[left.fields[0]] == "category"


def _is_redundant(disjunctions: list[_Disjunction], index: int) -> bool:
    """Return whether a disjunction repeats an earlier one, or follows from a stricter one."""
    fields, values, _ = disjunctions[index]
    for other_index, other in enumerate(disjunctions):
        if other.fields == fields:
            is_repeat = other.values == values and other_index < index
            if is_repeat or set(other.values) < set(values):
                return True
    return False


def _list_conditions(term: Phrase) -> list[tuple[Op, Any]]:
    """Return a term's values, a quantity's bounds, or the one value that those leave, as for "from 1995"."""
    if isinstance(term, GradeRange) and term.stance is Stance.REJECTED:
        return [("none", term.other_grades)]  # so that "nothing above PG" admits no unrated film
    if not term.bounds:
        return [("any", term.values)]
    minimum = term.bounds.get("min")
    if minimum is not None and minimum == term.bounds.get("max"):
        return [("any", [_to_int_if_whole(minimum)])]
    return list(term.bounds.items())


def _overlap(ranges: list[Phrase]) -> bool:
    """Return whether some amount lies in all of the ranges."""
    return max(min(term.bounds.values()) for term in ranges) <= min(max(term.bounds.values()) for term in ranges)


def _to_int_if_whole(value: float | str) -> float | str:
    return value if isinstance(value, str) or value % 1 else int(value)


def _or_joins_terms(term: Phrase, between: list[Phrase], index: int) -> bool:
    """Return whether the "or" at `between[index]` joins `term` to the next term.

    It joins its own neighbours instead if they are rejected ("a comedy without horror or war from
    the 90s"), or alike and unlike the term ("a comedy about cats or dogs from the 90s").
    """
    if index == 0 or index + 1 == len(between):
        return True
    before = between[index - 1]
    after = between[index + 1]
    if before.stance is Stance.REJECTED:
        return False
    neighbours_are_alike = term_group_key(before) == term_group_key(after)
    return not neighbours_are_alike or term_group_key(after) == term_group_key(term)
