"""From phrases with stances to constraints: and, or and not."""

import math
from collections import defaultdict
from itertools import pairwise, product

import numpy as np

from ..catalog.catalog import Catalog
from ..catalog.filters import BOUND_OPERATORS, Constraint, Op, make_constraint, match_constraint
from .phrases import FILLER_KINDS, Phrase, Stance, Tokens

_OPPOSITE: dict[str, Op] = {"below": "min", "min": "below", "above": "max", "max": "above"}
TIGHT, OR, AND = range(3)
"""How two terms are joined, the closest first: "romantic comedy", "comedy or thriller", "a thriller that is funny"."""


class ConstraintBuilder:
    def __init__(self, phrases: list[Phrase], tokens: Tokens, catalog: Catalog) -> None:
        self._phrases, self._tokens, self._catalog = phrases, tokens, catalog
        self._place = {phrase: at for at, phrase in enumerate(phrases)}

    def build_required(self, terms: list[Phrase]) -> list[Constraint]:
        """Terms of one kind are combined with each other; the kinds must then all hold."""
        by_kind: dict[object, list[Phrase]] = defaultdict(list)
        for term in terms:
            by_kind[term_group_key(term)].append(term)
        for a, b in pairwise(terms):  # "a western, or anything with Clint Eastwood"
            alone = len(by_kind.get(term_group_key(a), ())) == len(by_kind.get(term_group_key(b), ())) == 1
            if alone and self._joint(a, b) == OR and not (self._is_numeric(a) or self._is_numeric(b)):
                by_kind[term_group_key(a)] += by_kind.pop(term_group_key(b))
        constraints = []
        for group in by_kind.values():
            constraints += self._bounds(group) if group[0].bounds else self._values(group)
        return constraints

    def split_alternatives(self, terms: list[Phrase]) -> list[list[Phrase]]:
        """The sides of an "or" that no list of constraints can express: "an 80s comedy or a 90s thriller"."""
        for clause in dict.fromkeys(term.clause for term in terms):
            first, *others = [term for term in terms if term.clause == clause]
            sides = [[first]]
            for a, b in pairwise([first, *others]):
                sides += [[]] if term_group_key(a) != term_group_key(b) and self._joint(a, b) == OR else []
                sides[-1].append(b)
            if len(sides) > 1 and any(len(side) > 1 or self._is_numeric(side[0]) for side in sides):
                return sides
        return []

    def build_rejected(self, term: Phrase) -> list[Constraint]:
        source = self.quote_source([term])
        if not term.bounds:
            return [make_constraint(term.fields, "none", term.values, source)]
        if len(term.bounds) == 1:
            return [make_constraint(term.fields, _OPPOSITE[op], edge, source) for op, edge in term.bounds.items()]
        inside = self._within([term])
        return [make_constraint(term.fields, "none", inside, source)] if inside else []

    def quote_phrase(self, phrase: Phrase) -> str:
        return self._tokens.quote(phrase.first, phrase.end)

    def quote_source(self, terms: list[Phrase]) -> str:
        """The words of the terms, with the word that rejected them."""
        cues = [term.cue for term in terms if term.cue and term.stance is Stance.REJECTED]
        return self._tokens.quote(min(p.first for p in terms + cues), max(p.end for p in terms + cues))

    def _values(self, terms: list[Phrase]) -> list[Constraint]:
        """An "or" of "and"s is multiplied out into an "and" of "or"s, which is what a list of constraints is."""
        choices = [[[terms[0]]]]
        for a, b in pairwise(terms):
            joint = self._joint(a, b)
            if joint == AND:
                choices.append([[b]])
            elif joint == OR:
                choices[-1].append([b])
            else:
                choices[-1][-1].append(b)
        needed: list[tuple[tuple[str, ...], list[str], str]] = []
        for alternatives in choices:
            if math.prod(map(len, alternatives)) > 64:
                alternatives = [[term] for compound in alternatives for term in compound]
            source = self.quote_source([term for compound in alternatives for term in compound])
            for picked in product(*alternatives):
                fields = tuple(dict.fromkeys(field for term in picked for field in term.fields))
                needed.append((fields, list(dict.fromkeys(v for term in picked for v in term.values)), source))
        constraints: list[Constraint] = []
        for at, (fields, values, source) in enumerate(needed):
            if not any(
                f == fields and (set(v) < set(values) or (v == values and n < at)) for n, (f, v, _) in enumerate(needed)
            ):
                constraints.append(make_constraint(fields, "all" if len(values) == 1 else "any", values, source))
        return constraints

    def _bounds(self, terms: list[Phrase]) -> list[Constraint]:
        closed = [term for term in terms if len(term.bounds) == 2]
        if any(self._joint(a, b) == OR for a, b in pairwise(terms)):
            closed = terms
        elif len(closed) < 2 or self._within(closed, every=True):
            closed = []
        constraints = [
            make_constraint(term.fields, op, value, self.quote_source([term]))
            for term in terms
            if term not in closed
            for op, value in _conditions(term)
        ]
        if closed:  # "the 70s or the 90s"
            values = self._within(closed) or list(closed[0].bounds.values())
            constraints.append(make_constraint(closed[0].fields, "any", values, self.quote_source(closed)))
        return constraints

    def _within(self, terms: list[Phrase], every: bool = False) -> list[float]:
        """The column's values that lie within any of the terms' bounds, or within every one."""
        column = self._catalog.number_columns[terms[0].fields[0]]
        present = np.unique(column[~np.isnan(column)])
        if len(present) and (present % 1 == 0).all() and np.ptp(present) < 500:  # years: name the gaps too
            present = np.arange(present[0], present[-1] + 1)
        inside = np.array(
            [np.all([BOUND_OPERATORS[op](present, edge) for op, edge in t.bounds.items()], axis=0) for t in terms]
        )
        found = present[inside.all(axis=0) if every else inside.any(axis=0)].tolist()
        return [int(value) if value.is_integer() else value for value in found]

    def _joint(self, a: Phrase, b: Phrase) -> int:
        start, end = self._place[a], self._place[b]
        between = [phrase for phrase in self._phrases[start + 1 : end] if phrase.kind not in FILLER_KINDS]
        if self._exclusive(a, b):
            return OR
        slashed = self._tokens.words[a.end : b.first] == ["/"] and a.kind == b.kind == "value"  # "action/comedy"
        in_a_list = "/" in (self._tokens.word(a.first - 1), self._tokens.word(b.end))
        if end == start + 1 or (slashed and not in_a_list and not self._never_together(a, b)):
            return TIGHT
        if any(phrase.kind == "either" for phrase in between):
            return AND
        if any(_is_theirs(a, between, at) for at, phrase in enumerate(between) if phrase.kind == "or"):
            return OR
        return (
            OR
            if term_group_key(a) == term_group_key(b) and not a.bounds and self._are_alternatives(a, b, between)
            else AND
        )

    def _are_alternatives(self, a: Phrase, b: Phrase, between: list[Phrase]) -> bool:
        """Whether two terms with no "or" between them are still a choice."""
        nearby = {phrase.kind for phrase in self._phrases if phrase.clause in (a.clause, b.clause)}
        if any(phrase.kind == "choice" for phrase in self._phrases):
            return True
        if "both" in nearby:
            return False
        if all(term.cue and term.cue.kind in ("like", "loved", "hedge") for term in (a, b)):
            return True  # "I enjoy comedy and action"
        links = {phrase.kind for phrase in between}
        ahead = (p.kind for p in self._phrases if p.first > b.first and p.kind not in (a.kind, ",", *FILLER_KINDS))
        if links == {","} and next(ahead, "") == "or":  # "comedy, drama or war"
            return True
        if not links or not links <= {",", "and"}:
            return False
        return (self._is_plural(a) and self._is_plural(b)) or (a.kind == "value" and self._never_together(a, b))

    def _is_numeric(self, term: Phrase) -> bool:
        """No constraint pools a number column with another."""
        return term.fields[0] in self._catalog.number_columns

    def _never_together(self, a: Phrase, b: Phrase) -> bool:
        first, second = (
            match_constraint(self._catalog, make_constraint(term.fields, "any", term.values, "")) for term in (a, b)
        )
        return not (first & second).any()

    def _exclusive(self, a: Phrase, b: Phrase) -> bool:
        """No item can have two values of a column that holds one."""
        single = len(a.fields) == 1 and self._catalog.column_types[a.fields[0]] == "category"
        return single and a.fields == b.fields

    def _is_plural(self, term: Phrase) -> bool:
        """Comedies and war films are two kinds of film; comedy and war may be one."""
        word, following = self._tokens.word(term.end - 1), self._tokens.word(term.end)
        plural = term.kind == "value" and word.endswith("s") and word not in ("kids", "childrens", "laughs", "scares")
        return plural or following in ("films", "movies", "books")


def _conditions(term: Phrase) -> list[tuple[Op, float | list[float]]]:
    """A quantity's bounds, or the one value that they leave."""
    least = term.bounds.get("min")
    if least is not None and least == term.bounds.get("max"):
        return [("any", [int(least) if least % 1 == 0 else least])]
    return list(term.bounds.items())


def _is_theirs(term: Phrase, between: list[Phrase], at: int) -> bool:
    """An "or" belongs to what stands on both its sides, if that is rejected or of another kind than the term."""
    if at == 0 or at + 1 == len(between):
        return True
    left, right = between[at - 1], between[at + 1]
    return left.stance is not Stance.REJECTED and not term_group_key(left) == term_group_key(right) != term_group_key(
        term
    )


def term_group_key(phrase: Phrase) -> object:
    return "person" if phrase.kind == "person" else phrase.fields or phrase.kind
