"""The items that one request can refer to, by row number, and the masks of those that it allows."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from ...core.errors import RecgraphError
from .catalog import Catalog, Item
from .filters import Constraint, Exclusion, constraint_fields, is_compound, match_compound, match_constraint
from .policy import Policy
from .policy_check import LAPSE_REMEDY, can_apply
from .variant_filters import match_items, narrow_items, select_variant_constraints

_policy_masks: WeakKeyDictionary[Catalog, tuple[Policy, np.ndarray]] = WeakKeyDictionary()
"""Each step of a request asks for the same mask again."""


class ItemView:
    """A catalogue's items, followed by the external items of one request.

    An external item is a candidate that the request brought and the catalogue lacks. Items are
    addressed by row: those below `len(catalog)` are the catalogue's, and those from there up to
    `len(view)` are external. `rows` and `ids` convert between rows and ids. A mask is a boolean
    array with one entry for each row of the view.

    Attributes:
        catalog: The data set's items.
        external_items: The external items as a catalogue, which is usually empty.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.external_items = catalog.build_external_catalog([])
        self._exact_constraints: Sequence[Constraint] = ()

    @property
    def policy(self) -> Policy:
        """The owner's policy. A bare catalogue has none."""
        return Policy()

    @property
    def full_catalog(self) -> Catalog:
        """The catalogue with the policy's private columns, which nothing but the policy may read."""
        return self.catalog

    def with_external_items(self, items: Sequence[Mapping[str, Any]], exact: Sequence[Constraint] = ()) -> Self:
        """Return a view that has these external items, and shares all else with this one.

        Args:
            items: Each has an `id`, a `title` and perhaps a `description`. They replace this view's
                external items. If there are none, this view itself is returned.
            exact: Constraints from which external items get no benefit of the doubt: see
                `constraint_mask`.
        """
        if not items:
            return self
        view = copy(self)
        view.external_items = self.catalog.build_external_catalog(items)
        view._exact_constraints = exact
        return view

    def __len__(self) -> int:
        return len(self.catalog) + len(self.external_items)

    def rows(self, ids: Iterable[str]) -> list[int]:
        """Return the rows of the item `ids`, in the same order. A variant's id or SKU stands for its item.

        Unknown ids are skipped.
        """
        catalog_rows = self.catalog.rows
        external_rows = self.external_items.rows
        rows = []
        for item_id in ids:
            if item_id in catalog_rows:
                rows.append(catalog_rows[item_id])
            elif item_id in external_rows:
                rows.append(len(self.catalog) + external_rows[item_id])
            elif item_id in self.catalog.alias_rows:
                rows.append(self.catalog.alias_rows[item_id])
        return rows

    def ids(self, rows: Iterable[int]) -> list[str]:
        """Return the item ids of `rows`, in the same order."""
        return _select_rows(self.catalog.ids, self.external_items.ids, rows)

    def get_titles(self, rows: Iterable[int]) -> list[str]:
        """Return the titles of these rows, in the same order."""
        return _select_rows(self.catalog.titles, self.external_items.titles, rows)

    def item(self, row: int) -> Item:
        """Return the id, title and attributes of the item in `row`."""
        catalog_size = len(self.catalog)
        if row < catalog_size:
            return self.catalog.item(row)
        return self.external_items.item(row - catalog_size)

    def get_fitting_items(self, rows: Sequence[int], constraints: Sequence[Constraint]) -> list[Item]:
        """Return the items in `rows`. One with variants has the price, sizes and so on of those that fit.

        Args:
            rows: The items' rows.
            constraints: What a variant must meet, beside the policy's filters. Where none does, all of them count.
        """
        catalog_rows = [row for row in rows if row < len(self.catalog)]
        fitting = narrow_items(self.full_catalog, catalog_rows, [*constraints, *self.policy.filters])
        narrowed = dict(zip(catalog_rows, fitting, strict=True))
        for item in fitting:
            for name in self.policy.private:
                item.attributes.pop(name, None)
        return [narrowed.get(row) or self.item(row) for row in rows]

    def format_passage(self, row: int, year: bool = False) -> str:
        """Return the text that search reads of an item: title, categories, prose and true flags.

        Args:
            row: The item's row.
            year: Whether the item's year, if it has one, follows its title.
        """
        catalog = self.catalog if row < len(self.catalog) else self.external_items
        return catalog.format_passage(self.item(row), year)

    def constraint_mask(self, constraint: Constraint) -> np.ndarray:
        """Return the mask of the rows that meet a constraint.

        An external item has only text, so a constraint on another column can't be checked for it.
        It meets such a `none` unless its title or description mentions one of the values. With any
        other operator it gets the benefit of the doubt, unless the constraint is among the `exact`
        ones of `with_external_items`. It meets a `not` unless its text shows all that is refused.

        Args:
            constraint: Its columns must be named as the catalogue names them, which
                `validate_constraint` ensures.
        """
        if select_variant_constraints(self.catalog, [constraint]):
            catalog_mask = match_items(self.catalog, [constraint])
        else:
            catalog_mask = match_constraint(self.catalog, constraint)
        if not len(self.external_items):
            return catalog_mask
        external_mask = self._match_external_items(constraint, is_assumed=constraint not in self._exact_constraints)
        return np.concatenate([catalog_mask, external_mask])

    def _match_external_items(self, constraint: Constraint, is_assumed: bool) -> np.ndarray:
        """Return the external items' mask. `is_assumed` says whether they meet what can't be checked."""
        if constraint["op"] == "not":
            return match_compound(constraint, self._match_refused_part)
        if is_compound(constraint):
            return match_compound(constraint, lambda part: self._match_external_items(part, is_assumed))
        if self.can_check_external_items(constraint):
            return match_constraint(self.external_items, constraint)
        if constraint["op"] == "none":
            return self._match_external_text(constraint)
        return np.full(len(self.external_items), is_assumed)

    def _match_refused_part(self, part: Constraint) -> np.ndarray:
        if part["op"] in ("any", "all") and not self.can_check_external_items(part):
            return self._match_external_text(part)
        return self._match_external_items(part, is_assumed=False)

    def _match_external_text(self, constraint: Constraint) -> np.ndarray:
        return match_constraint(self.external_items, {**constraint, "field": ["title", "description"]})

    def can_check_external_items(self, constraint: Constraint) -> bool:
        """Return whether a constraint reads only free text, which is all that external items have."""
        catalog = self.catalog
        return all(
            catalog.column_types[field] == "text" and field not in catalog.date_columns
            for field in constraint_fields(constraint)
        )

    def allowed_mask(self, constraints: Iterable[Constraint], excluded: Iterable[str] = ()) -> np.ndarray:
        """Return the mask of the rows that meet every constraint and the policy, and are neither excluded nor hidden.

        Args:
            constraints: Each is applied as in `constraint_mask`. Of an item with variants, one
                variant must meet them all.
            excluded: The ids of items to leave out. Unknown ids are ignored.
        """
        constraints = list(constraints)
        mask = self.listed_mask()
        for constraint in constraints:
            mask &= self.constraint_mask(constraint)
        catalog = self.full_catalog
        variant_constraints = select_variant_constraints(catalog, [*constraints, *self.policy.filters])
        if constraints and len(variant_constraints) > 1:
            mask[: len(catalog)] &= match_items(catalog, variant_constraints)
        mask[self.rows(excluded)] = False
        return mask

    def listed_mask(self) -> np.ndarray:
        """Return the mask of the rows that the owner lets be listed: they aren't hidden, and meet the policy's filters.

        Raises:
            RecgraphError: The catalogue has lost a column that a filter needs. Going on without the filter would
                list what the owner has ruled out.
        """
        mask = np.ones(len(self), dtype=bool)
        if self.policy.filters:
            mask[: len(self.catalog)] = self._match_policy_filters()
            mask[len(self.catalog) :] = False
        mask[self.catalog.hidden_rows] = False
        return mask

    def _match_policy_filters(self) -> np.ndarray:
        catalog = self.full_catalog
        cached = _policy_masks.get(catalog)
        if cached and cached[0] is self.policy:
            return cached[1]
        if not all(can_apply(constraint, catalog) for constraint in self.policy.filters):
            raise RecgraphError(f"The catalogue has lost a column that the shop's policy filters on. {LAPSE_REMEDY}")
        mask = self.owner_mask(self.policy.filters)[: len(catalog)]
        _policy_masks[catalog] = (self.policy, mask)
        return mask

    def owner_mask(self, constraints: Sequence[Constraint]) -> np.ndarray:
        """Return the mask of the rows that meet some of the policy's constraints. No external item does."""
        catalog = self.full_catalog
        mask = np.arange(len(self)) < len(catalog)
        variant_constraints = select_variant_constraints(catalog, constraints)
        if variant_constraints:
            mask[: len(catalog)] &= match_items(catalog, variant_constraints)
        for constraint in constraints:
            if constraint not in variant_constraints:
                mask[: len(catalog)] &= match_constraint(catalog, constraint)
        return mask

    def not_excluded_mask(self, exclusions: Iterable[Exclusion]) -> np.ndarray:
        """Return the mask of the rows that are in none of the exclusions.

        Args:
            exclusions: Lists of item ids, such as the values of a state's `excluded`. Unknown ids
                are ignored.
        """
        mask = np.ones(len(self), dtype=bool)
        for ids in exclusions:
            mask[self.rows(ids)] = False
        return mask

    def pad_for_external_items(self, values: np.ndarray) -> np.ndarray:
        """Extend an array over the catalogue's rows to all rows of the view.

        Nothing is known of an external item, so it gets the catalogue's mean.

        Args:
            values: An array whose first axis has one entry for each catalogue row.

        Returns:
            An array whose first axis has the length `len(self)`. Without external items it is
            `values` itself.
        """
        if not len(self.external_items):
            return values
        padding = np.repeat(values.mean(axis=0)[None], len(self.external_items), axis=0)
        return np.concatenate([values, padding])


def _select_rows(catalog_cells: list[str], external_cells: list[str], rows: Iterable[int]) -> list[str]:
    """Index the two lists as if they were joined, without copying the catalogue's."""
    size = len(catalog_cells)
    return [catalog_cells[row] if row < size else external_cells[row - size] for row in rows]
