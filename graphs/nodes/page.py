"""Cut one page out of a method's ranking: sort it or apply the owner's policy, and count what fits.

The whole list is defined without regard to `offset` and `k`, and is only worked out as far as the page's end. So pages
neither overlap nor skip.
"""

from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

import numpy as np

from ...core.text import truncate
from ...recsys.catalog.value_counts import count_values
from ...recsys.engine.sorting import SortKey, sort_rows
from ...recsys.scoring.promotions import BOOST_DEPTH, CapCounter, apply_boosts, insert_pins
from ..runtime.run import Run
from ..state import MAX_ITEMS, Page, State
from .diets import count_spare_items, select_suitable_rows
from .matches import find_matches
from .promotions import find_promotable, may_promote, select_cap, select_pins
from .retrieve import rank_next_block

HEAD_SIZE = 10
"""A method's first items. They lead among those that tie in a sort, and stay on a capped list though no match."""
MAX_FACET_VALUES = 100
_FIRST_BLOCK_SIZE = 100
_MAX_QUOTE_LENGTH = 60


def count_items_to_rank(state: State, run: Run) -> int:
    """Return how long a slate should be, for a method that ranks many items about as cheaply as few."""
    policy = run.engine.policy
    count = max(state["ask"]["end"] + count_spare_items(state), HEAD_SIZE)
    if policy.cap:
        return max(count, MAX_ITEMS)
    if policy.boosts or policy.pins:
        return max(count, BOOST_DEPTH)
    return count


class Pager:
    """Makes the page that a request asks for.

    Args:
        state: A step's state, with the method's `slate`.
        run: The step's `Run`, which gets the notes.
        matches: The mask of the rows that fit, if the method knows better than `find_matches`.
        earlier: The ids that stand above the slate on the same list, and so count against the cap.
    """

    def __init__(self, state: State, run: Run, matches: np.ndarray | None = None, earlier: Iterable[str] = ()) -> None:
        self._state = state
        self._run = run
        self._engine = run.engine
        self._inputs = state["ask"]
        self._given_matches = matches
        cap = select_cap(state, run)
        self._cap = CapCounter(cap, run.engine.full_catalog) if cap else None
        if self._cap:
            for row in run.engine.rows(earlier):
                self._cap.admit(row)
        self._has_capped = False
        self._promoted: set[int] = set()
        self._slate = [row for row in dict.fromkeys(run.engine.rows(state["slate"])) if run.allowed[row]]
        reads_request = state["relevance"] != "none" or bool(self._inputs["sort"])
        named = run.engine.rows(self._inputs["named"] if reads_request else [])
        self._named = [row for row in named if run.allowed[row]]
        self._lacks_named = bool(named) and not self._named

    @cached_property
    def _matches(self) -> np.ndarray:
        matches = self._given_matches
        if matches is None:
            matches = find_matches(self._state, self._run)
        if self._named:
            matches = matches.copy()
            matches[self._named] = True
        return matches

    def select_page(self) -> Page:
        """Return the page's items. They keep the method's scores if its order stands, and otherwise score 1 / rank."""
        state = self._state
        offset = self._inputs["offset"]
        rows = select_suitable_rows(self._iter_list(), state, self._run)
        scores = [1 / rank for rank in range(1, len(rows) + 1)]
        moves_named = self._named != self._slate[: len(self._named)]
        if state["scores"] and not (self._inputs["sort"] or moves_named or may_promote(state, self._run)):
            score_by_row = dict(zip(self._engine.rows(state["slate"]), state["scores"], strict=True))
            lowest = min(state["scores"])
            scores = [float(score_by_row.get(row, lowest)) for row in rows]
        self._note_short_list(len(rows))
        rows = rows[offset:]
        return {
            "items": self._engine.ids(rows),
            "scores": scores[offset:],
            "promoted": self._engine.ids(row for row in rows if row in self._promoted),
        }

    def select_counted_page(self) -> Page:
        """Return the page with the output's `total` and `facets`. A cap lowers the total, but no facet's count."""
        page = self.select_page()
        total = self.count_total()
        inputs = self._inputs
        if (inputs["offset"] or inputs["facets"]) and page["items"] and inputs["offset"] + len(page["items"]) > total:
            message = f"Items that fit: {total:,}. The list goes on with those that come nearest."
            self._run.note("past_total", message)
        return {**page, "total": total, "facets": self.count_facets()}

    def count_total(self) -> int:
        """Return how many items fit, under the cap if there is one."""
        if self._cap:
            return self._cap.count_admissible(self._matches)
        return int(np.count_nonzero(self._matches))

    def count_facets(self) -> dict[str, dict[str, int]]:
        """Return, for each column of the input's `facets`, how many of the items that fit have each value."""
        facets = {}
        for field in self._inputs["facets"]:
            counts = count_values(self._engine, self._matches, field, self._state["constraints"])
            facets[field] = dict(islice(counts.items(), MAX_FACET_VALUES))
            if len(counts) > MAX_FACET_VALUES:
                message = f"Of the {len(counts):,} values of {field}, the {MAX_FACET_VALUES} commonest are counted."
                self._run.note("many_values", message)
        return facets

    def _iter_list(self) -> Iterator[int]:
        """Yield the rows of the whole list, in order."""
        if self._inputs["sort"]:
            return self._apply_cap(self._iter_sorted())
        ranked = self._slate
        pins: dict[int, int] = {}
        if may_promote(self._state, self._run):
            promotable = find_promotable(self._matches, self._state, self._run)
            boosted, self._promoted = apply_boosts(self._engine, ranked[:BOOST_DEPTH], promotable)
            ranked = boosted + ranked[BOOST_DEPTH:]
            pins = select_pins(promotable, self._state, self._run)
        # What the user asked for by name comes before any pin, and both take their value's places under the cap first.
        positions = dict.fromkeys(self._named, 1)
        for row in [*self._named, *(row for row in pins if row not in self._named)]:
            is_admitted = not self._cap or self._cap.admit(row)
            if is_admitted and row not in positions:
                positions[row] = pins[row]
        self._promoted = (self._promoted | set(positions)) - set(self._named)
        return insert_pins(self._apply_cap(chain(ranked, self._iter_rest()), admitted=positions), positions)

    def _apply_cap(self, rows: Iterable[int], admitted: Container[int] = ()) -> Iterator[int]:
        """Yield the rows that the cap admits. The places that it frees go only to items that fit."""
        head = self._slate[:HEAD_SIZE]
        for row in rows:
            if not self._cap or row in admitted:
                yield row
            elif self._has_capped and not (self._matches[row] or row in head):
                continue
            elif self._cap.admit(row):
                yield row
            else:
                self._has_capped = True

    def _iter_sorted(self) -> Iterator[int]:
        """Yield the matches in the order of the sort keys. Ties go by the method's first items, then by popularity."""
        keys = [SortKey(sort["field"], sort["descending"]) for sort in self._inputs["sort"]]
        head = self._slate[:HEAD_SIZE]
        priority = self._engine.popularity.copy()
        priority[head] = 2 + np.arange(len(head))[::-1]  # popularity is below 2
        remaining = self._matches.copy()
        size = max(_FIRST_BLOCK_SIZE, self._inputs["end"])
        while remaining.any():
            rows = sort_rows(self._engine, np.flatnonzero(remaining), keys, size, priority, self._state["constraints"])
            yield from rows.tolist()
            remaining[rows] = False
            if self._cap:
                remaining = self._cap.drop_full_values(remaining)
            size *= 2

    def _iter_rest(self) -> Iterator[int]:
        """Yield the rows after the slate, if the method left them to be ranked or the cap has freed places for them."""
        if not (self._state["slate_continues"] or self._has_capped):
            return
        remaining = self._run.allowed.copy()
        remaining[self._slate] = False
        size = _FIRST_BLOCK_SIZE
        while True:
            if self._cap and self._has_capped:
                remaining = self._cap.drop_full_values(remaining & self._matches)
            pool = remaining & self._matches
            if not pool.any():
                pool = remaining
            rows = rank_next_block(self._state, self._run, pool, size) if pool.any() else []
            if not rows:
                return
            yield from rows
            remaining[rows] = False
            size *= 2

    def _note_short_list(self, length: int) -> None:
        """Say where the cap, a sort or the offset left the page with other or fewer items than were asked for."""
        inputs = self._inputs
        run = self._run
        cap = self._engine.policy.cap
        if cap and self._has_capped:
            subject = "one kind" if cap.field in self._engine.policy.private else f"one {cap.field.replace('_', ' ')}"
            run.note("capped", f"The shop lists at most {cap.max:,} items of {subject}, so others are left out.")
        parsed = self._state["reading"]
        if self._lacks_named and not (parsed and parsed.get("looked_up")):  # a look-up has a note of its own
            message = "The item of that name is not listed: it is excluded or not on offer, or breaks a constraint."
            run.note("left_out", message)
        if inputs["offset"] and length <= inputs["offset"]:
            run.note("past_end", f"The list ends after {length:,} items, and the offset is {inputs['offset']:,}.")
        query = truncate(parsed["query"] if parsed else inputs["request"], _MAX_QUOTE_LENGTH)
        if not query or length >= min(inputs["end"], run.allowed.sum()):
            return
        if inputs["sort"] and not inputs["offset"] and not self._has_capped:
            run.note("too_few", f"Only the items that match “{query}” were sorted, and {length} of them fit.")
