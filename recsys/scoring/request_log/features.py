"""Adds the request log's candidates and signals to shield's, and words them as reasons."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np

from ....core.cache import LRUCache
from ....core.text import truncate
from ...catalog.catalog import Catalog
from ...engine.base import Engine
from ...grammar.parse import ParsedRequest
from ...retrieval.topk import top_k_rows
from ...text.titles import to_main_title
from ..fusion import CandidateFeatures
from ..text_features import Signals
from ..weights import DEFAULT_WEIGHTS, Weights
from .index import LogIndex, LogMatch
from .scope import compute_gates, drop_refused_words, estimate_trust
from .store import LogStore, LogWeights

RETRIEVAL_DEPTH = 100
SHIPPED_SHARPNESS = 10
"""The inverse temperature at which scores under the shipped weights are read as probabilities."""
_LEFT_OUT_SCORE = -1e3
_MAX_TITLE_LENGTH = 60


@dataclass(frozen=True)
class RequestLog:
    """An indexed log, with the weights of its signals and the encoder that embedded its requests."""

    index: LogIndex
    weights: LogWeights
    encoder: str


@dataclass(frozen=True)
class LoggedFeatures(CandidateFeatures):
    """Candidates that also have the log's signals.

    Weights that are fitted to a log favour what it often chose, and would bury an item that it lacks. So where a
    request says something of its own, two models of the user's choice are mixed: the softmax of the fitted scores,
    and that of the scores under the shipped weights. The second is flat unless some item matches clearly.
    """

    log_signals: Signals
    log_weights: LogWeights
    trust: float | None
    """The log-odds of the fitted model in that mixture, or None for the fitted model alone."""
    is_from_log: np.ndarray
    """For each candidate, whether only the log retrieved it."""
    lookup: "LogLookup | None"

    def scores(self, weights: Weights) -> np.ndarray:
        """Return each candidate's score, in the unit of the fitted weights."""
        fitted = super().scores(weights)
        for name, signal in self.log_signals.items():
            fitted = fitted + getattr(self.log_weights, name) * signal
        if self.trust is None:
            return fitted
        sharpness = self.log_weights.sharpness
        fitted_logits = sharpness * fitted
        shipped_logits = SHIPPED_SHARPNESS * super().scores(DEFAULT_WEIGHTS)
        shipped_logits += np.logaddexp.reduce(fitted_logits) - np.logaddexp.reduce(shipped_logits)
        mixed = np.logaddexp(fitted_logits + self.trust, shipped_logits) - np.logaddexp(self.trust, 0)
        return mixed / sharpness

    def without_log(self) -> "LoggedFeatures":
        """Return features that score as if there were no log: its own candidates come last."""
        offsets = self.score_offsets + _LEFT_OUT_SCORE * self.is_from_log
        return replace(self, log_signals={}, trust=None, score_offsets=offsets)


class LogLookup:
    """One request, looked up in the data set's log.

    Args:
        engine: The data set.
        log: Its log.
        request: The user's words, small talk included, since logged requests have theirs too.
        parsed: The parsed request.
        likes: The rows that the user said they like, oldest first.
    """

    def __init__(
        self, engine: Engine, log: RequestLog, request: str, parsed: ParsedRequest, likes: Sequence[int]
    ) -> None:
        request = drop_refused_words(request, parsed, engine)
        vector = None
        if request and log.encoder == engine.encoder.identity:
            vector = engine.encoder.encode_one(request)
        named_rows = list(dict.fromkeys([*likes, *engine.rows(parsed["liked"])]))
        self._engine = engine
        self._log = log
        self._parsed = parsed
        self._match: LogMatch = log.index.match(request, vector, named_rows)

    def retrieve(self, allowed: np.ndarray) -> list[int]:
        """Return the rows of the mask `allowed` that the log speaks for most."""
        rows = self._log.index.rows
        totals = np.sum(list(self._match.signals.values()), axis=0)
        return rows[top_k_rows(totals, allowed[rows], RETRIEVAL_DEPTH)].tolist()

    def add_signals(self, features: CandidateFeatures, other_rows: Sequence[int]) -> CandidateFeatures:
        """Return the features with the log's signals. `other_rows` are the candidates found without the log.

        Where the ranker's order is to stand, the features are returned as they are.
        """
        if features.keeps_ranker_order:
            return features
        index = self._log.index
        rows = features.rows
        # The appended entries are for rows that the log lacks.
        positions = index.rows.searchsorted(rows)
        is_logged = np.append(index.rows, -1)[positions] == rows
        signals = {name: np.append(values, 0)[positions] * is_logged for name, values in self._match.signals.items()}
        if index.year_lift is not None:
            # An external item, and one that is newer than the index, get the mean.
            is_indexed = rows < len(index.year_lift)
            signals["chosen_year"] = np.where(is_indexed, index.year_lift[rows * is_indexed], index.year_lift.mean())
        trust = estimate_trust(index, self._match, self._parsed)
        gates = compute_gates(self._engine, index, self._match, features, self._parsed, trust)
        return LoggedFeatures(
            **vars(features),
            log_signals={name: gates * values for name, values in signals.items()},
            log_weights=self._log.weights,
            trust=trust,
            is_from_log=~np.isin(rows, other_rows),
            lookup=self,
        )

    def describe(self, rows: Sequence[int]) -> dict[str, str]:
        """Return by id a sentence on what the log holds of each row, or "". None quotes a logged request."""
        return dict(zip(self._engine.ids(rows), map(self._describe_item, rows), strict=True))

    def _describe_item(self, row: int) -> str:
        index = self._log.index
        choices = index.find_cases_that_chose(row)
        if similar_count := int(self._match.is_similar[choices].sum()):
            return f"Chosen {_format_times(similar_count)} for similar requests."
        counts_after = {
            named_row: len(np.intersect1d(choices, index.find_cases_that_named(named_row), assume_unique=True))
            for named_row in self._match.named_rows
        }
        if any(counts_after.values()):
            named_row = max(counts_after, key=counts_after.__getitem__)
            title = truncate(to_main_title(self._engine.item(named_row).title), _MAX_TITLE_LENGTH)
            return f"Chosen {_format_times(counts_after[named_row])} after {title} was named."
        if len(choices):
            return f"Chosen {_format_times(len(choices))} for earlier requests."
        if len(index.find_cases_that_named(row)):
            return "Named in an earlier request."
        return ""


def describe_log_evidence(features: CandidateFeatures | None, rows: Sequence[int]) -> dict[str, str]:
    """Return by id a sentence on what the log holds of each of these candidates, if that raised its score."""
    if not isinstance(features, LoggedFeatures) or not features.lookup or features.trust == -np.inf:
        return {}
    is_lifted = np.max(list(features.log_signals.values()), axis=0) > 0
    lifted_rows = set(features.rows[is_lifted].tolist())
    return features.lookup.describe([row for row in rows if row in lifted_rows])


_substitute: ContextVar[RequestLog | None] = ContextVar("request_log")
_caches: WeakKeyDictionary[Catalog, LRUCache] = WeakKeyDictionary()
_caches_lock = Lock()


@contextmanager
def substitute_log(log: RequestLog | None) -> Iterator[None]:
    """Make the runs inside the block use this log, or none, in the place of the stored one."""
    token = _substitute.set(log)
    try:
        yield
    finally:
        _substitute.reset(token)


def load_log(engine: Engine) -> RequestLog | None:
    """Return the data set's log, or None if it has none. It is indexed again whenever its file has changed.

    Raises:
        RecgraphError: The file is unreadable, damaged or of a newer format.
    """
    with suppress(LookupError):
        return _substitute.get()
    store = LogStore(engine.models_dir)
    revision = store.read_revision()
    if revision is None:
        return None

    def load() -> RequestLog:
        settings, cases = store.read()
        try:
            return RequestLog(LogIndex(cases, engine.catalog.base), settings.weights, settings.encoder)
        except (ValueError, TypeError) as error:
            raise store.damage_error() from error

    with _caches_lock:
        cache = _caches.setdefault(engine.catalog.base, LRUCache(1))
    return cache.get_or_create((store.path, revision), load)


def _format_times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
