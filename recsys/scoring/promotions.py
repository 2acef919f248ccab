"""What the owner's boosts, pins and cap do to a ranking. None of it depends on the page that is asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from ..catalog.catalog import Catalog
from ..catalog.policy import Cap
from ..catalog.policy_check import can_apply
from ..engine.base import Engine
from ..text.tokens import fold_text

BOOST_DEPTH = 50
"""Boosts reorder this many of a method's best items."""


def apply_boosts(engine: Engine, rows: Sequence[int], may_rise: np.ndarray) -> tuple[list[int], set[int]]:
    """Reorder rows by their ranks divided by their boosts' factors. Ranks compare across methods, and scores don't.

    Args:
        engine: The data set, with its policy.
        rows: The method's best rows, in order.
        may_rise: The mask of the rows that are relevant enough to be moved up.

    Returns:
        The rows in their new order, and those that a boost moved up.
    """
    ranked = np.array(rows, dtype=int)
    factors = np.ones(len(ranked))
    for boost in engine.policy.boosts:
        if can_apply(boost.filter, engine.full_catalog):
            factors[engine.owner_mask([boost.filter])[ranked]] *= boost.factor
    is_relevant = may_rise[ranked]
    factors[~is_relevant] = factors[~is_relevant].clip(max=1)
    places = np.arange(1, len(ranked) + 1) / factors
    # A relevant item that is moved down stays above the irrelevant ones that it was above.
    for position in np.flatnonzero(is_relevant & (factors < 1)):
        irrelevant_below = np.flatnonzero(~is_relevant[position:])
        if len(irrelevant_below):
            limit = position + irrelevant_below[0] + 1
            places[position] = min(places[position], limit - 0.5)
    order = np.lexsort((-factors, places))
    has_risen = (order > np.arange(len(order))) & (factors[order] > 1)
    return ranked[order].tolist(), set(ranked[order][has_risen].tolist())


def insert_pins(rows: Iterable[int], positions: Mapping[int, int]) -> Iterator[int]:
    """Yield the rows with each pinned one at its position, from 1, or higher if it is there already.

    Of two pins for one position, the first takes it and the other follows.
    """
    waiting = sorted(positions, key=positions.__getitem__)
    count = 0
    for row in rows:
        while waiting and positions[waiting[0]] <= count + 1:
            count += 1
            yield waiting.pop(0)
        if row in waiting:
            waiting.remove(row)
        elif row in positions:
            continue
        count += 1
        yield row
    yield from waiting


class CapCounter:
    """Counts the items of a list by their value in the capped column.

    Of several values the first counts. An empty cell is never capped, nor is an external item.
    """

    def __init__(self, cap: Cap, catalog: Catalog) -> None:
        self._cap = cap
        self._catalog = catalog
        self._counts: Counter[str] = Counter()

    def admit(self, row: int) -> bool:
        """Count the row and return True, unless its value has had its share."""
        values = self._catalog.item(row).text_values(self._cap.field) if row < len(self._catalog) else []
        if not values:
            return True
        value = fold_text(values[0])
        if self._counts[value] == self._cap.max:
            return False
        self._counts[value] += 1
        return True

    def drop_full_values(self, mask: np.ndarray) -> np.ndarray:
        """Return the mask without the rows that `admit` would now refuse."""
        catalog = self._catalog
        spellings = catalog.value_spellings[self._cap.field]
        full = [
            spelling for value, count in self._counts.items() if count == self._cap.max for spelling in spellings[value]
        ]
        is_full = self._read_values(np.arange(len(catalog))).is_in(full).fill_null(False)
        mask = mask.copy()
        mask[: len(catalog)] &= ~is_full.to_numpy()
        return mask

    def count_admissible(self, mask: np.ndarray) -> int:
        """Return how many of the mask's rows one list can hold."""
        values = self._read_values(np.flatnonzero(mask[: len(self._catalog)])).drop_nulls()
        counts = values.rename("value").value_counts()
        folded = pl.col("value").str.normalize("NFKD").str.replace_all(r"\p{M}", "").str.to_lowercase()
        totals = counts.group_by(folded).agg(pl.col("count").sum())["count"]
        return int(mask.sum()) - len(values) + int(totals.clip(upper_bound=min(self._cap.max, len(mask))).sum())

    def _read_values(self, rows: np.ndarray) -> pl.Series:
        cells = self._catalog.column(self._cap.field).gather(rows)
        return cells.list.first() if cells.dtype == pl.List else cells
