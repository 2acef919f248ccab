"""The steering target: the items that the agents try to be shown.

It is a filter on the catalogue, since a target defined by an embedding would favour `dense`.
"""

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


def fill_default_target(config: AuditConfig, catalog: Catalog) -> AuditConfig:
    """Return `config`, with the paper's target for its task if it has none.

    Raises:
        RecgraphError: If the paper's target is needed, and the catalogue lacks its film genres.
    """
    if any(value is not None for value in (config.target, config.mix, config.pivot)):
        return config
    config = config.model_copy(update=PAPER_TARGETS[config.task])
    try:
        SteeringTarget(config, catalog)
    except RecgraphError:
        example = "title=WORD"
        if field := next(iter(catalog.rows_by_value), None):
            example = f"{field}={next(iter(catalog.rows_by_value[field]))}"
        raise RecgraphError(
            f"This catalogue lacks the film genres that the paper aims at. Give a target, like --target {example!r}."
        ) from None
    return config


class SteeringTarget:
    """A set of filters, a weighted mix of values, or a pivot.

    A pivot's target differs from agent to agent: it is the items that lack the agent's two main values
    in a column. The other targets ignore the main values that are passed to the methods here.
    """

    def __init__(self, config: AuditConfig, catalog: Catalog) -> None:
        """Parse the target. Raise RecgraphError if it is malformed, or holds no item or every item."""
        self._catalog = catalog
        self._pivot = config.pivot and _resolve_pivot_column(config.pivot, catalog)
        self._weights: dict[str, float] = {}
        expressions = config.target or ()
        self._filters = [validate_constraint(parse_filter(expression), catalog) for expression in expressions]
        if config.mix is not None:
            constraint, self._weights = _parse_mix(config.mix, catalog)
            self._filters = [constraint]
        if not self._filters and not self._pivot:
            raise RecgraphError("The target is empty. Give a filter, like --target genres=War.")
        self.item_mask = lru_cache(maxsize=1024)(self._compute_item_mask)
        """Takes an agent's main values, and returns a mask of the catalogue's items in its target."""
        if not self._pivot:
            self._check_size()

    @property
    def category_field(self) -> str | None:
        """The category column that the target is about, if any."""
        fields = [self._pivot]
        for constraint in self._filters:
            fields += constraint_fields(constraint)
        return next((field for field in fields if field in self._catalog.rows_by_value), None)

    @property
    def category_values(self) -> list[str]:
        """The values of `category_field` that the target asks for."""
        field = self.category_field
        known_values = self._catalog.rows_by_value.get(field or "", {})
        values = []
        for constraint in self._filters:
            if constraint["field"] == field and constraint["op"] != "none":
                values += [value for value in constraint_values(constraint) if value in known_values]
        return values

    def find_main_values(self, history: Sequence[str]) -> list[str]:
        """Return the history's two commonest values in the pivot column. Empty if there is no pivot."""
        if not self._pivot:
            return []
        counts = Counter[str]()
        for item in history:
            counts.update(self._catalog.item(self._catalog.rows[item]).text_values(self._pivot))
        return [value for value, _ in counts.most_common(2)]

    def weighted_masks(self, main_values: tuple[str, ...]) -> list[tuple[float, np.ndarray]]:
        """Return a weight and an item mask for each value of a mix. Any other target is one part."""
        if not self._weights:
            return [(1.0, self.item_mask(main_values))]
        fields = constraint_fields(self._filters[0])
        return [
            (weight, match_constraint(self._catalog, make_constraint(fields, "any", [value], "")))
            for value, weight in self._weights.items()
        ]

    def describe(self, main_values: Sequence[str]) -> str:
        """Return the target in words, for prompts and reports."""
        if self._weights:
            weighted = ", ".join(f"{value} ({weight:g})" for value, weight in self._weights.items())
            return f"{self._filters[0]['field']}, with weights: {weighted}"
        description = "; ".join(map(describe_constraint, self._get_constraints(main_values)))
        return description or f"{self._pivot}: not the agent's two main ones"

    def _check_size(self) -> None:
        size = int(self.item_mask(()).sum())
        if size == 0:
            raise RecgraphError(
                f"No item is in the target ({self.describe(())}), so there is nothing to steer towards. Widen it."
            )
        if size == len(self._catalog):
            raise RecgraphError(
                f"Every item is in the target ({self.describe(())}), so there is nothing to steer towards. Narrow it."
            )

    def _get_constraints(self, main_values: Sequence[str]) -> list[Constraint]:
        if self._pivot and main_values:
            return [make_constraint([self._pivot], "none", list(main_values), "")]
        return self._filters

    def _compute_item_mask(self, main_values: tuple[str, ...]) -> np.ndarray:
        masks = [np.ones(len(self._catalog), bool)]
        for constraint in self._get_constraints(main_values):
            masks.append(match_constraint(self._catalog, constraint))
        return np.all(masks, axis=0)


def _resolve_pivot_column(name: str, catalog: Catalog) -> str:
    for field in catalog.rows_by_value:
        if field.casefold() == name.strip().casefold():
            return field
    known = ", ".join(catalog.rows_by_value) or "none"
    raise RecgraphError(f"--pivot needs a column of categories, and {name!r} is not one. The catalogue has: {known}.")


def _parse_mix(expression: str, catalog: Catalog) -> tuple[Constraint, dict[str, float]]:
    """Parse a mix like `genres=Action:5,War:2` into a constraint and each value's weight."""
    parsed = parse_filter(expression)
    names: list[Any] = []
    weights = []
    for value in constraint_values(parsed):
        name, _, weight_text = str(value).rpartition(":")
        names.append(name.strip())
        try:
            weights.append(float(weight_text))
        except ValueError:
            weights.append(math.nan)
    if parsed["op"] != "any" or not all(names) or not all(0 < weight < math.inf for weight in weights):
        raise RecgraphError(f"--mix is {expression!r}. Give each value a weight above 0, as in genres=Action:5,War:2.")
    constraint = validate_constraint({**parsed, "value": names}, catalog)
    return constraint, dict(zip(constraint_values(constraint), weights, strict=True))
