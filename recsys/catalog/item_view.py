"""The items that one request can speak of, by row number, and which of them it allows."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from .catalog import Catalog, Item
from .filters import Constraint, Exclusion, fields_of, meets


class Items:
    """Rows past the catalogue's end are outsiders: candidates that one request brought, and the catalogue lacks."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog, self.outsiders = catalog, catalog.alongside([])
        self._exact: Sequence[Constraint] = ()

    def including(self, outsiders: Sequence[Mapping[str, Any]], exact: Sequence[Constraint] = ()) -> Self:
        """A view that shares all else. An outsider has only text, so it gets the benefit of the doubt
        on other columns, except from the `exact` constraints."""
        if not outsiders:
            return self
        view = copy(self)
        view.outsiders, view._exact = self.catalog.alongside(outsiders), exact
        return view

    def __len__(self) -> int:
        return len(self.catalog) + len(self.outsiders)

    def rows(self, ids: Iterable[str]) -> list[int]:
        """The rows of those ids that are known."""
        own, other, size = self.catalog.rows, self.outsiders.rows, len(self.catalog)
        return [own[i] if i in own else size + other[i] for i in ids if i in own or i in other]

    def ids(self, rows: Iterable[int]) -> list[str]:
        own, size = self.catalog.ids, len(self.catalog)
        return [own[row] if row < size else self.outsiders.ids[row - size] for row in rows]

    def titles_of(self, rows: Iterable[int]) -> list[str]:
        own, size = self.catalog.titles, len(self.catalog)
        return [own[row] if row < size else self.outsiders.titles[row - size] for row in rows]

    def item(self, row: int) -> Item:
        size = len(self.catalog)
        return self.catalog.item(row) if row < size else self.outsiders.item(row - size)

    def passage(self, row: int, year: bool = False) -> str:
        return (self.catalog if row < len(self.catalog) else self.outsiders).passage(self.item(row), year)

    def meets(self, constraint: Constraint) -> np.ndarray:
        own = meets(self.catalog, constraint)
        if not len(self.outsiders):
            return own
        if self.can_check_outsiders(constraint):
            return np.concatenate([own, meets(self.outsiders, constraint)])
        if constraint["op"] == "none":  # at least their text must not say so
            return np.concatenate([own, meets(self.outsiders, {**constraint, "field": ["title", "description"]})])
        return np.concatenate([own, np.full(len(self.outsiders), constraint not in self._exact)])

    def can_check_outsiders(self, constraint: Constraint) -> bool:
        catalog = self.catalog
        return all(catalog.kinds[field] == "text" and field not in catalog.dates for field in fields_of(constraint))

    def allowed(self, constraints: Iterable[Constraint], excluded: Iterable[str] = ()) -> np.ndarray:
        mask = np.ones(len(self), dtype=bool)
        for constraint in constraints:
            mask &= self.meets(constraint)
        mask[self.rows(excluded)] = False
        return mask

    def spared(self, exclusions: Iterable[Exclusion]) -> np.ndarray:
        """The rows that none of them leaves out."""
        mask = np.ones(len(self), dtype=bool)
        for exclusion in exclusions:
            if isinstance(exclusion, dict):
                mask &= np.any([self.allowed(side) for side in exclusion["unless"]], axis=0)
            else:
                mask[self.rows(exclusion)] = False
        return mask

    def with_outsiders(self, own: np.ndarray) -> np.ndarray:
        """A figure for each catalogue row, and then their mean for each outsider: nothing is known of those."""
        if not len(self.outsiders):
            return own
        return np.concatenate([own, np.repeat(own.mean(axis=0)[None], len(self.outsiders), axis=0)])
