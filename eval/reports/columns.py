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
_BATCH = 512


def case_shuffle_key(case: str, seed: int) -> int:
    """A case's place in a seeded shuffle, whatever other cases there are."""
    return int.from_bytes(hashlib.blake2b(f"{seed}:{case}".encode(errors="surrogatepass"), digest_size=8).digest())


class SparseColumns:
    """Named columns that some rows lack. Scores take few distinct values, so a batch keeps one small code a value."""

    def __init__(self) -> None:
        self._sizes: list[int] = []
        self._batches: dict[str, dict[int, tuple[NDArray, NDArray]]] = defaultdict(dict)

    def extend(self, rows: Sequence[Mapping[str, float]]) -> None:
        for name in dict.fromkeys(chain.from_iterable(rows)):
            distinct, codes = np.unique(np.array([row.get(name) for row in rows], np.float64), return_inverse=True)
            self._batches[name][len(self._sizes)] = distinct, codes.astype(np.min_scalar_type(len(distinct)))
        self._sizes.append(len(rows))

    def names(self) -> list[str]:
        return list(self._batches)

    def column(self, name: str) -> NDArray:
        """NaN where a row lacks it."""
        batches = self._batches.get(name, {})
        parts = [
            batches[at][0][batches[at][1]] if at in batches else np.full(size, np.nan)
            for at, size in enumerate(self._sizes)
        ]
        return np.concatenate(parts) if parts else np.empty(0)


class MethodColumns:
    """Add the rows, `flush`, then `select` the cases that count. Every column is then in the order of those cases."""

    def __init__(self, catalogue: Mapping[str, int], depth: int, seed: int, ceilings: Mapping[str, float]) -> None:
        """`ceilings` has the greatest value of each metric that is a count."""
        self.ceilings = ceilings
        self._catalogue, self._depth, self._seed = catalogue, depth, seed
        self._waiting: list[ResultRow] = []
        self._keys = [np.empty(0, np.uint64)]
        self._shown = [np.empty((0, depth), np.int8)]
        self._selected: NDArray = np.empty(0, np.intp)
        self.metrics, self.usage, self.notes, self.groups, self.failures, self.repairs = (
            SparseColumns() for _ in range(6)
        )

    def add(self, row: ResultRow) -> None:
        self._waiting.append(row)
        if len(self._waiting) == _BATCH:
            self.flush()

    def flush(self) -> None:
        rows, self._waiting = self._waiting, []
        if not rows:
            return
        self._keys.append(np.array([case_shuffle_key(row["case"], self._seed) for row in rows], np.uint64))
        numbers = np.min_scalar_type(-len(self._catalogue) - 1)
        self._shown.append(np.array([self._numbered(row["items"][: self._depth]) for row in rows], numbers))
        self.metrics.extend([row["metrics"] for row in rows])
        self.usage.extend([row["usage"] for row in rows])
        self.notes.extend([dict.fromkeys(row["notes"], 1) for row in rows])
        self.groups.extend([{row["group"]: 1} if row.get("group") else {} for row in rows])
        self.failures.extend([{} if row["error"] is None else {"failed": 1} for row in rows])
        self.repairs.extend([{} if REPAIR_NOTE_CODES.isdisjoint(row["notes"]) else {"repaired": 1} for row in rows])

    def case_keys(self) -> NDArray:
        return np.concatenate(self._keys)

    def select_cases(self, keys: NDArray) -> None:
        own = self.case_keys()
        order = np.argsort(own, kind="stable")
        self._selected = order[np.searchsorted(own[order], keys)].astype(np.int32)

    def selected_column(self, columns: SparseColumns, name: str) -> NDArray:
        return columns.column(name)[self._selected]

    def count_cases(self, columns: SparseColumns) -> dict[str, int]:
        """How many of the cases have each name."""
        counts = {name: int(np.isfinite(self.selected_column(columns, name)).sum()) for name in sorted(columns.names())}
        return {name: count for name, count in counts.items() if count}

    def shown_items(self) -> NDArray:
        """Each case's list as catalogue numbers, with -1 for an empty place, a repeat or an item from elsewhere."""
        return np.concatenate(self._shown)[self._selected]

    def _numbered(self, items: list[str]) -> list[int]:
        numbers = [self._catalogue.get(item, -1) for item in items]
        if len(set(items)) < len(items):
            numbers = list(_without_repeats(numbers))
        return numbers + [-1] * (self._depth - len(numbers))


def _without_repeats(numbers: list[int]) -> Iterable[int]:
    seen = set()
    for number in numbers:
        yield -1 if number in seen else number
        seen.add(number)
