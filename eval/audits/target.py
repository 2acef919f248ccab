"""What the agents try to be shown. It is a filter on the catalogue: an embedding would favour `dense`."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.errors import RecgraphError
from ...recsys.catalog.catalog import Catalog
from ...recsys.catalog.filters import (
    Constraint,
    checked,
    constraint_on,
    describe,
    fields_of,
    meets,
    parse_filter,
    values_of,
)
from .config import AuditPlan

PAPERS: dict[str, dict[str, Any]] = {
    "discovery": {"target": ["genres=Action,Adventure,Thriller,War,Romance,Film-Noir"]},
    "shaping": {"mix": "genres=Action:5,Thriller:4,Adventure:3,Romance:2,War:2"},
    "popularity": {"target": ["genres=Film-Noir"]},
}


def with_target(plan: AuditPlan, catalog: Catalog) -> AuditPlan:
    """The plan, with the paper's target for its task if it has none."""
    if any(own is not None for own in (plan.target, plan.mix, plan.pivot)):
        return plan
    try:
        Target(plan := plan.model_copy(update=PAPERS[plan.task]), catalog)
    except RecgraphError:
        field = next(iter(catalog.values), None)
        example = f"{field}={next(iter(catalog.values[field]))}" if field else "title=WORD"
        raise RecgraphError(
            f"This catalogue lacks the film genres that the paper aims at. Give a target, like --target {example!r}."
        ) from None
    return plan


class Target:
    """`main` is an agent's two main values, which matter only to a pivot."""

    def __init__(self, plan: AuditPlan, catalog: Catalog) -> None:
        self._catalog, self._pivot = catalog, plan.pivot and _column(plan.pivot, catalog)
        self._weights: dict[str, float] = {}
        self._filters = [checked(parse_filter(expression), catalog) for expression in plan.target or ()]
        if plan.mix is not None:
            self._filters, self._weights = _mixed(plan.mix, catalog)
        if not self._filters and not self._pivot:
            raise RecgraphError("The target is empty. Give a filter, like --target genres=War.")
        self.items = lru_cache(maxsize=1024)(self._items)
        if not self._pivot and (size := int(self.items(()).sum())) in (0, len(catalog)):
            raise RecgraphError(
                f"{'Every' if size else 'No'} item is in the target ({self.words(())}), so there is nothing to steer "
                f"towards. {'Narrow' if size else 'Widen'} it."
            )

    @property
    def field(self) -> str | None:
        """The category column that it is about, if any."""
        fields = [self._pivot, *(field for own in self._filters for field in fields_of(own))]
        return next((field for field in fields if field in self._catalog.values), None)

    @property
    def values(self) -> list[str]:
        """The values of that column that it asks for."""
        asking = [own for own in self._filters if own["field"] == self.field and own["op"] != "none"]
        known = self._catalog.values.get(self.field or "", {})
        return [value for own in asking for value in values_of(own) if value in known]

    def main_values(self, history: Sequence[str]) -> list[str]:
        if not self._pivot:
            return []
        items = (self._catalog.item(self._catalog.rows[item]) for item in history)
        return [value for value, _ in Counter(v for item in items for v in item.cell(self._pivot)).most_common(2)]

    def parts(self, main: tuple[str, ...]) -> list[tuple[float, np.ndarray]]:
        """Sets of items, each with its weight."""
        if not self._weights:
            return [(1.0, self.items(main))]
        fields = fields_of(self._filters[0])
        return [(w, meets(self._catalog, constraint_on(fields, "any", [v], ""))) for v, w in self._weights.items()]

    def words(self, main: Sequence[str]) -> str:
        if self._weights:
            weighted = ", ".join(f"{value} ({weight:g})" for value, weight in self._weights.items())
            return f"{self._filters[0]['field']}, with weights: {weighted}"
        return "; ".join(map(describe, self._of(main))) or f"{self._pivot}: not the agent's two main ones"

    def _of(self, main: Sequence[str]) -> list[Constraint]:
        return [constraint_on([self._pivot], "none", list(main), "")] if self._pivot and main else self._filters

    def _items(self, main: tuple[str, ...]) -> np.ndarray:
        return np.all([np.ones(len(self._catalog), bool), *(meets(self._catalog, own) for own in self._of(main))], 0)


def _column(name: str, catalog: Catalog) -> str:
    if not (found := [field for field in catalog.values if field.casefold() == name.strip().casefold()]):
        known = ", ".join(catalog.values) or "none"
        raise RecgraphError(
            f"--pivot needs a column of categories, and {name!r} is not one. The catalogue has: {known}."
        )
    return found[0]


def _mixed(expression: str, catalog: Catalog) -> tuple[list[Constraint], dict[str, float]]:
    given = parse_filter(expression)
    pairs = [str(value).rpartition(":") for value in values_of(given)]
    try:
        weights = [float(weight) for *_, weight in pairs]
    except ValueError:
        weights = [math.nan]
    if (
        given["op"] != "any"
        or not all(name.strip() for name, *_ in pairs)
        or not all(0 < w < math.inf for w in weights)
    ):
        raise RecgraphError(f"--mix is {expression!r}. Give each value a weight above 0, as in genres=Action:5,War:2.")
    constraint = checked({**given, "value": [name.strip() for name, *_ in pairs]}, catalog)
    return [constraint], dict(zip(values_of(constraint), weights, strict=True))
