"""The methods that rank many cases at once: the baselines, users' rankers, and IGD."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...core.errors import RecgraphError
from ...core.progress import track_progress
from ...graphs.context import Context
from ...graphs.registry import is_baseline
from ...graphs.runtime.own_methods import find_own_ranker
from ...graphs.runtime.rankers import load_ranker
from ...graphs.runtime.resources import Resources
from ...recsys.engine.base import Engine
from ...recsys.scoring.baselines import Ranking
from ..execution.batched import batch_decode, batch_rank, is_batchable, iter_batches
from ..execution.invoke import USAGE_KEYS
from ..metrics.scorer import CaseOutcome, CaseScorer
from ..spec.cases import Case, CaseFactory
from ..spec.variants import Variant
from ..store.run_folder import ResultRow
from .base import Batcher

_OWN_RANKER_BATCH_SIZE = 64
"""Small, since its speed is unknown, and an interrupted run loses the batch that was under way."""


def build_batchers(variants: Iterable[Variant], contexts: Mapping[str, Context], scorer: CaseScorer) -> list[Batcher]:
    """Return a batcher for each baseline and ranker, and for each group of IGD's variants that decode together."""
    batchers: list[Batcher] = []
    igd_groups: dict[Hashable, list[Variant]] = {}
    for variant in variants:
        if is_baseline(variant.method):
            batchers.append(_BaselineBatcher([variant], contexts, scorer))
        elif find_own_ranker(variant.method):
            batchers.append(_OwnRankerBatcher([variant], contexts, scorer))
        elif variant.igd is not None and variant.perturbation:
            igd_groups[variant.label] = [variant]  # its cases and its data are its own
        elif variant.igd is not None:
            # Searches that differ only in alpha read much the same nodes.
            decoding = Resources(contexts[variant.label]).decoding
            igd_groups.setdefault(decoding.model_copy(update={"alpha": 0}), []).append(variant)
    return batchers + [_IgdBatcher(group, contexts, scorer) for group in igd_groups.values()]


class _RankingBatcher(ABC):
    """A `Batcher` for variants on the same data and cases. Each case and variant gets an equal share of the time."""

    def __init__(self, variants: Sequence[Variant], contexts: Mapping[str, Context], scorer: CaseScorer) -> None:
        self.labels = [variant.label for variant in variants]
        self._variant = variants[0]
        self._context = contexts[self.labels[0]]
        self._scorer = scorer

    @property
    def _engine(self) -> Engine:
        # Not kept, so that the engines of perturbed copies don't all stay in memory.
        return Resources(self._context).engine

    @abstractmethod
    def _rank(self, engine: Engine, inputs: list[dict[str, Any]], k: int) -> Sequence[Sequence[Ranking]]:
        """Return, for each case, its ranking by each variant."""

    def run(self, batch: list[Case]) -> list[ResultRow]:
        engine = self._engine
        scorer = self._scorer
        started = time.perf_counter()
        all_rankings = self._rank(engine, [case.ask for case in batch], max(map(scorer.list_length, batch)))
        seconds = (time.perf_counter() - started) / len(batch) / len(self.labels)
        usage = dict.fromkeys(USAGE_KEYS, 0) | {"seconds": seconds}
        rows = []
        for case, rankings in zip(batch, all_rankings, strict=True):
            for label, ranking in zip(self.labels, rankings, strict=True):
                items = engine.ids(ranking.rows[: scorer.list_length(case)])
                outcome = CaseOutcome(usage, items, notes=ranking.notes, scores=ranking.scores)
                rows.append(scorer.score_case(case, label, outcome))
        return rows

    def _select_batchable(self, cases: Iterable[Case]) -> Iterator[Case]:
        engine = self._engine
        perturbed = (case.apply_perturbation(self._variant.perturbation) for case in cases)
        return (case for case in perturbed if not case.advert and is_batchable(case.ask, engine))


class _BaselineBatcher(_RankingBatcher):
    is_slow = False

    def split(self, cases: CaseFactory) -> Iterable[list[Case]]:
        return iter_batches(self._select_batchable(cases()), self._engine)

    def _rank(self, engine: Engine, inputs: list[dict[str, Any]], k: int) -> list[list[Ranking]]:
        context = self._context
        rankings = batch_rank(self._variant.method, engine, inputs, k, context.seed, context.options)
        return [[ranking] for ranking in rankings]


class _OwnRankerBatcher(_BaselineBatcher):
    is_slow = True

    def split(self, cases: CaseFactory) -> Iterable[list[Case]]:
        return iter_batches(self._select_batchable(cases()), self._engine, _OWN_RANKER_BATCH_SIZE)

    def run(self, batch: list[Case]) -> list[ResultRow]:
        load_ranker(self._variant.method, self._engine, self._context)  # fitted before the clock starts
        try:
            return super().run(batch)
        except RecgraphError:
            return []  # the cases then go one by one, and the run reports the one that fails


class _IgdBatcher(_RankingBatcher):
    is_slow = True

    def __init__(self, variants: Sequence[Variant], contexts: Mapping[str, Context], scorer: CaseScorer) -> None:
        super().__init__(variants, contexts, scorer)
        self._decodings = [Resources(contexts[label]).decoding for label in self.labels]

    def split(self, cases: CaseFactory) -> Iterable[list[Case]]:
        case_count = sum(1 for _ in self._select_batchable(cases()))
        if not case_count:
            return ()
        engine = self._engine
        engine.igd_models.warm_up(self._decodings[0])
        decoder = engine.igd_models.get_decoder(self._decodings[0])
        size = decoder.user_batch_size(max(self._scorer.cutoffs), self._decodings)
        batches = iter_batches(self._select_batchable(cases()), engine, size)
        return track_progress(batches, "Decoding", math.ceil(case_count / size))

    def run(self, batch: list[Case]) -> list[ResultRow]:
        self._engine.igd_models.warm_up(self._decodings[0])  # before the clock starts, on a cluster's worker too
        return super().run(batch)

    def _rank(self, engine: Engine, inputs: list[dict[str, Any]], k: int) -> list[list[Ranking]]:
        return batch_decode(engine, inputs, k, self._decodings, self._context.seed)
