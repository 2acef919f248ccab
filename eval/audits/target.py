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
    constraint_fields,
    constraint_values,
    describe_constraint,
    make_constraint,
    match_constraint,
    parse_filter,
    validate_constraint,
)
from .config import AuditConfig

PAPER_TARGETS: dict[str, dict[str, Any]] = {
    "discovery": {"target": ["genres=Action,Adventure,Thriller,War,Romance,Film-Noir"]},
    "shaping": {"mix": "genres=Action:5,Thriller:4,Adventure:3,Romance:2,War:2"},
    "popularity": {"target": ["genres=Film-Noir"]},
}


def fill_default_target(plan: AuditConfig, catalog: Catalog) -> AuditConfig:
    """The plan, with the paper's target for its task if it has none."""
    if any(own is not None for own in (plan.target, plan.mix, plan.pivot)):
        return plan
    try:
        SteeringTarget(plan := plan.model_copy(update=PAPER_TARGETS[plan.task]), catalog)
    except RecgraphError:
        field = next(iter(catalog.rows_by_value), None)
        example = f"{field}={next(iter(catalog.rows_by_value[field]))}" if field else "title=WORD"
        raise RecgraphError(
            f"This catalogue lacks the film genres that the paper aims at. Give a target, like --target {example!r}."
        ) from None
    return plan


class SteeringTarget:
    """`main` is an agent's two main values, which matter only to a pivot."""

    def __init__(self, plan: AuditConfig, catalog: Catalog) -> None:
        self._catalog, self._pivot = catalog, plan.pivot and _column(plan.pivot, catalog)
        self._weights: dict[str, float] = {}
        self._filters = [validate_constraint(parse_filter(expression), catalog) for expression in plan.target or ()]
        if plan.mix is not None:
            self._filters, self._weights = _mixed(plan.mix, catalog)
        if not self._filters and not self._pivot:
            raise RecgraphError("The target is empty. Give a filter, like --target genres=War.")
        self.item_mask = lru_cache(maxsize=1024)(self._items)
        if not self._pivot and (size := int(self.item_mask(()).sum())) in (0, len(catalog)):
            raise RecgraphError(
                f"{'Every' if size else 'No'} item is in the target "
                f"({self.describe(())}), so there is nothing to steer "
                f"towards. {'Narrow' if size else 'Widen'} it."
            )

    @property
    def category_field(self) -> str | None:
        """The category column that it is about, if any."""
        fields = [self._pivot, *(field for own in self._filters for field in constraint_fields(own))]
        return next((field for field in fields if field in self._catalog.rows_by_value), None)

    @property
    def category_values(self) -> list[str]:
        """The values of that column that it asks for."""
        asking = [own for own in self._filters if own["field"] == self.category_field and own["op"] != "none"]
        known = self._catalog.rows_by_value.get(self.category_field or "", {})
        return [value for own in asking for value in constraint_values(own) if value in known]

    def find_main_values(self, history: Sequence[str]) -> list[str]:
        if not self._pivot:
            return []
        items = (self._catalog.item(self._catalog.rows[item]) for item in history)
        return [
            value for value, _ in Counter(v for item in items for v in item.text_values(self._pivot)).most_common(2)
        ]

    def weighted_masks(self, main: tuple[str, ...]) -> list[tuple[float, np.ndarray]]:
        """Sets of items, each with its weight."""
        if not self._weights:
            return [(1.0, self.item_mask(main))]
        fields = constraint_fields(self._filters[0])
        return [
            (w, match_constraint(self._catalog, make_constraint(fields, "any", [v], "")))
            for v, w in self._weights.items()
        ]

    def describe(self, main: Sequence[str]) -> str:
        if self._weights:
            weighted = ", ".join(f"{value} ({weight:g})" for value, weight in self._weights.items())
            return f"{self._filters[0]['field']}, with weights: {weighted}"
        return "; ".join(map(describe_constraint, self._of(main))) or f"{self._pivot}: not the agent's two main ones"

    def _of(self, main: Sequence[str]) -> list[Constraint]:
        return [make_constraint([self._pivot], "none", list(main), "")] if self._pivot and main else self._filters

    def _items(self, main: tuple[str, ...]) -> np.ndarray:
        return np.all(
            [np.ones(len(self._catalog), bool), *(match_constraint(self._catalog, own) for own in self._of(main))], 0
        )


def _column(name: str, catalog: Catalog) -> str:
    if not (found := [field for field in catalog.rows_by_value if field.casefold() == name.strip().casefold()]):
        known = ", ".join(catalog.rows_by_value) or "none"
        raise RecgraphError(
            f"--pivot needs a column of categories, and {name!r} is not one. The catalogue has: {known}."
        )
    return found[0]


def _mixed(expression: str, catalog: Catalog) -> tuple[list[Constraint], dict[str, float]]:
    given = parse_filter(expression)
    pairs = [str(value).rpartition(":") for value in constraint_values(given)]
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
    constraint = validate_constraint({**given, "value": [name.strip() for name, *_ in pairs]}, catalog)
    return [constraint], dict(zip(constraint_values(constraint), weights, strict=True))
