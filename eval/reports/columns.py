"""One method's rows, as compact columns."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ...graphs.runtime.repair_codes import REPAIR_NOTE_CODES
from ..store.run_folder import ResultRow

USAGE_FIELDS = ("calls", "input_tokens", "output_tokens", "cost_usd", "seconds")
_BATCH_SIZE = 512


def case_shuffle_key(case_id: str, seed: int) -> int:
    """Return a case's sort key in a seeded shuffle, which doesn't depend on the other cases."""
    data = f"{seed}:{case_id}".encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest())


class SparseColumns:
    """Named columns of numbers, which some rows lack.

    Scores take few distinct values, so each batch stores those once, and a small code for each row.
    """

    def __init__(self) -> None:
        self._batch_sizes: list[int] = []
        self._batches: dict[str, dict[int, tuple[NDArray, NDArray]]] = defaultdict(dict)
        """By column and batch index, the distinct values and each row's index into them."""

    def extend(self, rows: Sequence[Mapping[str, float]]) -> None:
        """Add the rows as one batch."""
        batch_index = len(self._batch_sizes)
        for name in dict.fromkeys(chain.from_iterable(rows)):
            values = np.array([row.get(name) for row in rows], np.float64)
            distinct, codes = np.unique(values, return_inverse=True)
            code_type = np.min_scalar_type(len(distinct))
            self._batches[name][batch_index] = distinct, codes.astype(code_type)
        self._batch_sizes.append(len(rows))

    def names(self) -> list[str]:
        """Return the names of the columns that some row has."""
        return list(self._batches)

    def column(self, name: str) -> NDArray:
        """Return a value for each row, with NaN where a row lacks it."""
        batches = self._batches.get(name, {})
        parts = [np.empty(0)]
        for index, size in enumerate(self._batch_sizes):
            if index in batches:
                distinct, codes = batches[index]
                parts.append(distinct[codes])
            else:
                parts.append(np.full(size, np.nan))
        return np.concatenate(parts)


class MethodColumns:
    """One method's rows. `add` them, `flush`, and then `select_cases` to say which count, and in what order.

    Args:
        item_numbers: The number of each catalogue item, by id.
        depth: How many items of each list to keep.
        seed: For the cases' shuffle keys.
        ceilings: The greatest value of each metric that is a count.
        slice_names: The slices that the cases may be in.
    """

    def __init__(
        self,
        item_numbers: Mapping[str, int],
        depth: int,
        seed: int,
        ceilings: Mapping[str, float],
        slice_names: Iterable[str] = (),
    ) -> None:
        self.ceilings = ceilings
        self.metrics = SparseColumns()
        self.slice_metrics = {name: SparseColumns() for name in slice_names}
        """By slice, the metrics of the cases of whose targets it has only some."""
        self.usage = SparseColumns()
        self.notes = SparseColumns()
        self.failures = SparseColumns()
        self.repairs = SparseColumns()
        self._item_numbers = item_numbers
        self._depth = depth
        self._seed = seed
        self._pending: list[ResultRow] = []
        self._keys = [np.empty(0, np.uint64)]
        self._shown = [np.empty((0, depth), np.int8)]
        self._selected: NDArray = np.empty(0, np.intp)

    def add(self, row: ResultRow) -> None:
        """Add a row. It reaches the columns when its batch is full, or at `flush`."""
        self._pending.append(row)
        if len(self._pending) == _BATCH_SIZE:
            self.flush()

    def flush(self) -> None:
        """Move the pending rows into the columns."""
        rows = self._pending
        if not rows:
            return
        self._pending = []
        keys = [case_shuffle_key(row["case"], self._seed) for row in rows]
        self._keys.append(np.array(keys, np.uint64))
        lists = [self._number_items(row["items"][: self._depth]) for row in rows]
        smallest_signed_type = np.min_scalar_type(-len(self._item_numbers) - 1)
        self._shown.append(np.array(lists, smallest_signed_type))
        self.metrics.extend([row["metrics"] for row in rows])
        self.usage.extend([row["usage"] for row in rows])
        self.notes.extend([dict.fromkeys(row["notes"], 1) for row in rows])
        for name, columns in self.slice_metrics.items():
            columns.extend([row.get("slice_metrics", {}).get(name, {}) for row in rows])
        self.failures.extend([{} if row["error"] is None else {"failed": 1} for row in rows])
        self.repairs.extend([{} if REPAIR_NOTE_CODES.isdisjoint(row["notes"]) else {"repaired": 1} for row in rows])

    def case_keys(self) -> NDArray:
        """Return the `case_shuffle_key` of every row, selected or not."""
        return np.concatenate(self._keys)

    def select_cases(self, keys: NDArray) -> None:
        """Select the rows of the cases with these keys, in this order. Each must have a row."""
        row_keys = self.case_keys()
        order = np.argsort(row_keys, kind="stable")
        self._selected = order[np.searchsorted(row_keys[order], keys)].astype(np.int32)

    def selected_column(self, columns: SparseColumns, name: str) -> NDArray:
        """Return a column's value for each selected case. `columns` is an attribute, such as `metrics`."""
        return columns.column(name)[self._selected]

    def count_cases(self, columns: SparseColumns) -> dict[str, int]:
        """Return how many selected cases have each column, for the columns that any has."""
        counts = {}
        for name in sorted(columns.names()):
            if count := int(np.isfinite(self.selected_column(columns, name)).sum()):
                counts[name] = count
        return counts

    def shown_items(self) -> NDArray:
        """Return the selected cases' lists as item numbers, of shape (cases, depth).

        -1 stands for an empty place, a repeat, or an item from outside the catalogue.
        """
        return np.concatenate(self._shown)[self._selected]

    def estimate_max_score(self, metric: str, values: NDArray) -> float:
        """Return the best score that one more case could have. Taking 1 would swamp a metric that stays far below."""
        measure, _, k = metric.partition("@")
        highest = float(values.max())
        if measure == "precision" and k.isdigit():
            return max(1 / int(k), highest)
        if measure == "popularity" and values.any():
            return min(1.0, highest * (1 + 1 / len(values)))  # the unbiased estimate of a uniform's maximum
        return max(self.ceilings.get(metric, 1.0), highest)

    def _number_items(self, items: list[str]) -> list[int]:
        numbers = [self._item_numbers.get(item, -1) for item in items]
        if len(set(items)) < len(items):
            numbers = list(_blank_repeats(numbers))
        return numbers + [-1] * (self._depth - len(numbers))


def _blank_repeats(numbers: list[int]) -> Iterable[int]:
    seen = set()
    for number in numbers:
        yield -1 if number in seen else number
        seen.add(number)
