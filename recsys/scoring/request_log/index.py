"""The request log in memory: finds the logged cases that resemble a request, and counts what they chose.

A case is addressed by its position, the latest first, so that ties go to recent cases.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...catalog.catalog import Catalog
from ...retrieval.dense import cosine_similarity
from ...retrieval.topk import top_k_rows
from ...text.postings import NO_ROWS, Postings, build_postings
from ...text.tokens import extract_terms
from ..text_features import Signals
from .store import LoggedCase

NEIGHBOR_COUNT = 200
"""How many of the nearest cases vote, for each kind of nearness."""
MAX_NAMED_ITEMS = 20
"""Only so many of a request's latest named and liked items are compared."""
SIMILAR_COSINE = 0.7
"""A logged request is called similar from this cosine, of the embeddings or of the TF-IDF vectors."""
PARAPHRASE_COSINE = 0.85
"""From this cosine of the embeddings, it is taken for the same request in other words."""
_COSINE_SHARPNESS = 10
"""The inverse temperature of the softmax over the embeddings' cosines."""
_SHARE_SCALE = 500
"""An item's signal is log(1 + this * its share of the votes), so a share below 1 / this counts for little."""
_YEAR_PSEUDOCOUNT = 5
_MAX_CASES_TO_COUNT = 1000


@dataclass(frozen=True)
class LogMatch:
    """What the log says about one request."""

    signals: Signals
    """Each has a figure for every row of the index's `rows`."""
    is_similar: np.ndarray
    """For each case, whether its request is similar to this one."""
    paraphrases: np.ndarray
    """The sorted positions of the cases whose request means the same."""
    named_rows: Sequence[int]


class LogIndex:
    """Logged cases, indexed by their words, embeddings and items.

    Args:
        cases: The cases, oldest first.
        catalog: The items as they are now. Logged items that it lacks are ignored.

    Attributes:
        rows: The sorted catalogue rows of the items that were chosen or named.
        year_lift: For each row of the catalogue, the `chosen_year` signal. It is None if items have no year.
    """

    def __init__(self, cases: Sequence[LoggedCase], catalog: Catalog) -> None:
        cases = cases[::-1]
        rows_by_id = catalog.rows
        self._size = len(cases)
        self._conversations = number_groups([case.conversation for case in cases])
        self._by_term = _CaseLookup([case.terms.split() for case in cases])
        self._by_named = _CaseLookup([_find_rows(case.named, rows_by_id) for case in cases])
        self._by_chosen = _CaseLookup([_find_rows(case.chosen, rows_by_id) for case in cases])

        self._embedded = np.flatnonzero([case.vector is not None for case in cases])
        packed = b"".join(case.vector for case in cases if case.vector is not None)
        self._vectors = np.frombuffer(packed, np.float16).astype(np.float32)
        if packed:
            self._vectors = self._vectors.reshape(len(self._embedded), -1)

        chosen_rows, choosing_cases = self._by_chosen.list_occurrences()
        named_rows, naming_cases = self._by_named.list_occurrences()
        self.rows = np.union1d(chosen_rows, named_rows)
        self._choices = _Ballots(self.rows.searchsorted(chosen_rows), choosing_cases, self._size, len(self.rows))
        named_items = self.rows.searchsorted(named_rows)
        self._names = _Ballots(named_items, naming_cases, self._size, len(self.rows))
        self._times_chosen = np.bincount(self.rows.searchsorted(chosen_rows), minlength=len(self.rows))
        # Every later turn of a conversation repeats a name, so it counts once in each.
        namings = np.unique(named_items * self._size + self._conversations[naming_cases])
        self._times_named = np.bincount(namings // max(self._size, 1), minlength=len(self.rows))
        self.year_lift = _compute_year_lift(catalog, chosen_rows)

    def match(self, request: str, vector: np.ndarray | None, named_rows: Sequence[int]) -> LogMatch:
        """Compare a request with every case.

        Args:
            request: The user's words, which may be empty.
            vector: Their embedding, or None.
            named_rows: The items that the user named or liked, oldest first.
        """
        signals = {"times_chosen": np.log1p(self._times_chosen), "times_named": np.log1p(self._times_named)}
        is_similar = np.zeros(self._size, bool)
        paraphrases: np.ndarray = NO_ROWS
        if terms := extract_terms(request):
            cosines = self._by_term.compute_cosines(terms)
            signals["chosen_for_words"] = self._choices.tally(cosines**2)
            is_similar |= cosines >= SIMILAR_COSINE
        if vector is not None and len(self._embedded):
            cosines = cosine_similarity(self._vectors, vector)
            votes = np.zeros(self._size)
            votes[self._embedded] = np.exp(_COSINE_SHARPNESS * (cosines - SIMILAR_COSINE))
            signals["chosen_for_meaning"] = self._choices.tally(votes)
            signals["named_for_meaning"] = self._names.tally(votes)
            is_similar[self._embedded] |= cosines >= SIMILAR_COSINE
            paraphrases = self._embedded[cosines >= PARAPHRASE_COSINE]
        if named_rows := named_rows[-MAX_NAMED_ITEMS:]:
            cosines = self._by_named.compute_cosines(named_rows)
            signals["chosen_after_named"] = self._choices.tally(cosines)
            signals["named_together"] = self._names.tally(cosines)
        return LogMatch(signals, is_similar, paraphrases, named_rows)

    def count_conversations(self, cases: np.ndarray) -> int:
        """Return how many conversations the cases at these positions are from. A count of hundreds may be too low."""
        return len(np.unique(self._conversations[cases[:_MAX_CASES_TO_COUNT]]))

    def find_repeated_choices(self, cases: np.ndarray) -> np.ndarray:
        """Return the rows that more than one conversation chose, in the latest of the cases at these positions."""
        choices: set[tuple[int, int]] = set()
        for case in cases[:_MAX_CASES_TO_COUNT].tolist():
            choices.update((self._conversations[case], item) for item in self._choices.get(case).tolist())
        counts = Counter(item for _, item in choices)
        return self.rows[[item for item, count in counts.items() if count > 1]]

    def find_cases_with(self, term: str) -> np.ndarray:
        """Return the sorted positions of the cases whose request has a search term."""
        return self._by_term.find(term)

    def find_cases_that_chose(self, row: int) -> np.ndarray:
        """Return the sorted positions of the cases in which an item was chosen."""
        return self._by_chosen.find(row)

    def find_cases_that_named(self, row: int) -> np.ndarray:
        """Return the sorted positions of the cases in which an item was named or liked."""
        return self._by_named.find(row)


def number_groups(conversations: Sequence[str | None]) -> np.ndarray:
    """Number the cases' conversations from 0, as they come. A case without one is a conversation of its own."""
    numbers: dict[str | int, int] = {}
    keys = (position if name is None else name for position, name in enumerate(conversations))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)


class _Ballots:
    """The items that each case votes for, which share its vote.

    Args:
        items: The item of each (case, item) pair, from 0 to `item_count` - 1.
        cases: The case of each pair, from 0 to `case_count` - 1.
    """

    def __init__(self, items: np.ndarray, cases: np.ndarray, case_count: int, item_count: int) -> None:
        self._items_by_case = Postings(build_postings(cases, items, case_count))
        self._item_count = item_count

    def get(self, case: int) -> np.ndarray:
        """Return the items that a case votes for."""
        return self._items_by_case[case]

    def tally(self, votes: np.ndarray) -> np.ndarray:
        """Return a signal for each item, from the `NEIGHBOR_COUNT` cases that have the greatest of `votes`.

        One more vote of 1 goes to no item, so that cases that are all far off decide little.
        """
        voters = top_k_rows(votes, votes > 0, NEIGHBOR_COUNT)
        ballots = list(map(self.get, voters.tolist()))
        sizes = np.array(list(map(len, ballots)), dtype=int)
        shares = votes[voters] / (votes[voters].sum() + 1) / sizes.clip(min=1)
        items = np.concatenate([NO_ROWS, *ballots])
        return np.log1p(_SHARE_SCALE * np.bincount(items, np.repeat(shares, sizes), minlength=self._item_count))


class _CaseLookup:
    """An inverted index from keys, which are terms or rows, to the cases that have them.

    Args:
        keys_by_case: The distinct keys of each case.
    """

    def __init__(self, keys_by_case: Sequence[Sequence[Hashable]]) -> None:
        keys = list(chain.from_iterable(keys_by_case))
        self._size = len(keys_by_case)
        self._ids = {key: key_id for key_id, key in enumerate(dict.fromkeys(keys))}
        self._key_ids = np.fromiter(map(self._ids.__getitem__, keys), np.int32, len(keys))
        self._cases = np.repeat(np.arange(self._size, dtype=np.int32), list(map(len, keys_by_case)))
        self._postings = Postings(build_postings(self._key_ids, self._cases, len(self._ids)))
        idfs = self._compute_idf(np.bincount(self._key_ids))
        self._norms = np.sqrt(np.bincount(self._cases, idfs[self._key_ids] ** 2, minlength=self._size)).clip(min=1e-9)

    def find(self, key: Hashable) -> np.ndarray:
        """Return the sorted positions of the cases that have a key."""
        return self._postings[self._ids.get(key)]

    def list_occurrences(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the key, which must be a number, and the case of each occurrence."""
        return np.array(list(self._ids), dtype=int)[self._key_ids], self._cases

    def compute_cosines(self, keys: Iterable[Hashable]) -> np.ndarray:
        """Return each case's cosine with at least one key, where a key weighs its IDF."""
        postings = [self.find(key) for key in dict.fromkeys(keys)]
        sizes = np.array(list(map(len, postings)))
        squares = self._compute_idf(sizes) ** 2
        products = np.bincount(np.concatenate(postings), np.repeat(squares, sizes), minlength=self._size)
        return products / self._norms / np.sqrt(squares.sum())

    def _compute_idf(self, case_counts: np.ndarray) -> np.ndarray:
        return np.log((self._size + 2) / (case_counts + 1))


def _find_rows(ids: Sequence[str], rows_by_id: Mapping[str, int]) -> list[int]:
    return [rows_by_id[item] for item in ids if item in rows_by_id]


def _compute_year_lift(catalog: Catalog, chosen_rows: np.ndarray) -> np.ndarray | None:
    """Return for each row the logarithm of its year's choices over those that picking at random would give."""
    if "year" not in catalog.number_columns:
        return None
    _, year_of_row, item_counts = np.unique(catalog.number_columns["year"], return_inverse=True, return_counts=True)
    observed = np.bincount(year_of_row[chosen_rows], minlength=len(item_counts))
    expected = item_counts * len(chosen_rows) / len(catalog)
    lifts = np.log((observed + _YEAR_PSEUDOCOUNT) / (expected + _YEAR_PSEUDOCOUNT))
    return lifts.astype(np.float32)[year_of_row]
