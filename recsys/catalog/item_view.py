"""The items that one request can speak of, by row number, and which of them it allows."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from .catalog import Catalog, Item
from .filters import Constraint, Exclusion, constraint_fields, match_constraint


class ItemView:
    """Rows past the catalogue's end are outsiders: candidates that one request brought, and the catalogue lacks."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog, self.external_items = catalog, catalog.build_external_catalog([])
        self._exact: Sequence[Constraint] = ()

    def with_external_items(self, outsiders: Sequence[Mapping[str, Any]], exact: Sequence[Constraint] = ()) -> Self:
        """A view that shares all else. An outsider has only text, so it gets the benefit of the doubt
        on other columns, except from the `exact` constraints."""
        if not outsiders:
            return self
        view = copy(self)
        view.external_items, view._exact = self.catalog.build_external_catalog(outsiders), exact
        return view

    def __len__(self) -> int:
        return len(self.catalog) + len(self.external_items)

    def rows(self, ids: Iterable[str]) -> list[int]:
        """The rows of those ids that are known."""
        own, other, size = self.catalog.rows, self.external_items.rows, len(self.catalog)
        return [own[i] if i in own else size + other[i] for i in ids if i in own or i in other]

    def ids(self, rows: Iterable[int]) -> list[str]:
        own, size = self.catalog.ids, len(self.catalog)
        return [own[row] if row < size else self.external_items.ids[row - size] for row in rows]

    def get_titles(self, rows: Iterable[int]) -> list[str]:
        own, size = self.catalog.titles, len(self.catalog)
        return [own[row] if row < size else self.external_items.titles[row - size] for row in rows]

    def item(self, row: int) -> Item:
        size = len(self.catalog)
        return self.catalog.item(row) if row < size else self.external_items.item(row - size)

    def format_passage(self, row: int, year: bool = False) -> str:
        return (self.catalog if row < len(self.catalog) else self.external_items).format_passage(self.item(row), year)

    def constraint_mask(self, constraint: Constraint) -> np.ndarray:
        own = match_constraint(self.catalog, constraint)
        if not len(self.external_items):
            return own
        if self.can_check_external_items(constraint):
            return np.concatenate([own, match_constraint(self.external_items, constraint)])
        if constraint["op"] == "none":  # at least their text must not say so
            return np.concatenate(
                [own, match_constraint(self.external_items, {**constraint, "field": ["title", "description"]})]
            )
        return np.concatenate([own, np.full(len(self.external_items), constraint not in self._exact)])

    def can_check_external_items(self, constraint: Constraint) -> bool:
        catalog = self.catalog
        return all(
            catalog.column_types[field] == "text" and field not in catalog.date_columns
            for field in constraint_fields(constraint)
        )

    def allowed_mask(self, constraints: Iterable[Constraint], excluded: Iterable[str] = ()) -> np.ndarray:
        mask = np.ones(len(self), dtype=bool)
        for constraint in constraints:
            mask &= self.constraint_mask(constraint)
        mask[self.rows(excluded)] = False
        return mask

    def not_excluded_mask(self, exclusions: Iterable[Exclusion]) -> np.ndarray:
        """The rows that none of them leaves out."""
        mask = np.ones(len(self), dtype=bool)
        for exclusion in exclusions:
            mask[self.rows(exclusion)] = False
        return mask

    def pad_for_external_items(self, own: np.ndarray) -> np.ndarray:
        """A figure for each catalogue row, and then their mean for each outsider: nothing is known of those."""
        if not len(self.external_items):
            return own
        return np.concatenate([own, np.repeat(own.mean(axis=0)[None], len(self.external_items), axis=0)])
