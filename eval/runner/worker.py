"""A run's units of work, from cases to rows. They save nothing, so any process that sees the folder can do them."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ...core.errors import RecgraphError
from ...graphs.context import Context
from ...graphs.registry import (
    is_baseline,
    is_built_in_ranking_method,
    is_trainable_agent,
    load_chat_or_ranking_graph,
    method,
)
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ...recsys.scoring.baselines import Ranking
from ..episodes.dialogues import DialogueRunner
from ..execution.batched import batch_decode, batch_rank
from ..execution.failures import JobFailure, classify_failure
from ..execution.invoke import USAGE_KEYS, PriorRequest, invoke_on_case
from ..metrics.scorer import CaseOutcome, CaseScorer
from ..simulation.config import Endpoints
from ..simulation.worker import SimulationWorker
from ..spec.cases import Case
from ..spec.variants import CARRYOVER_PERTURBATIONS
from ..store.run_folder import PENDING_REPLIES_FILE, ResultRow, RunFolder
from .train_agents import isolate_lesson_store
from .warm_up import warm_up_methods

_Rank = Callable[[list[dict[str, Any]], int], Sequence[Sequence[Ranking]]]
"""From some cases' inputs and k to each case's ranking by each method."""


class EvalWorker:
    def __init__(self, path: Path, given: Context, reach: Endpoints | None) -> None:
        """Whatever must be trained or loaded is, but for the methods that learn in words. `reach` is a simulation's."""
        if not path.exists():
            raise RecgraphError(f"The Ray worker can't read {path}. Put --out on shared storage.")
        folder = RunFolder(path)
        self.contexts = contexts = warm_up_methods(folder, given)
        """One for each method. Its `memory` is this run's own."""
        about, self.variants = folder.manifest, folder.manifest.variants
        self.method_names = method_names = {name: variant.method for name, variant in self.variants.items()}
        self.simulation = SimulationWorker(folder, contexts, reach) if about.task == "simulation" else None
        ours = [] if self.simulation else list(contexts)  # a simulation calls its recommenders itself
        self.igd_variants = {n: Resources(contexts[n]).decoding for n in contexts if self.variants[n].igd is not None}
        self.trainable_agents = [name for name in ours if is_trainable_agent(method_names[name])]
        self.contexts |= {
            name: isolate_lesson_store(method_names[name], contexts[name]) for name in self.trainable_agents
        }
        engine = Resources(next(iter(contexts.values()))).engine
        self._dialogues = DialogueRunner(about.episodes, engine) if about.episodes else None
        find = load_chat_or_ranking_graph if self._dialogues else method
        self._graphs = {name: find(method_names[name]) for name in ours}
        self.baselines = [name for name in ours if is_baseline(method_names[name])]
        if self._dialogues:  # no turn can be asked before the last is answered, so nothing goes in batches
            self.baselines, self.igd_variants = [], {}
        self._scorer = CaseScorer(engine, about.protocol.cutoffs, about.changes, about.episodes)

    def run_case(self, case: Case, name: str, replies: SqliteReplyCache) -> tuple[ResultRow, JobFailure | None]:
        base = self.contexts[name]
        context = replace(base, memory=f"{base.memory} {list(self.contexts).index(name)} {case.id}", cache=True)
        row, error = (self.simulation.run_case if self.simulation else self._row)(case, name, context, replies)
        if not error and row["usage"]["calls"]:
            replies.forget(context.memory)
        return row, classify_failure(error) if error else None

    def run_case_uncached(self, case: Case, name: str) -> tuple[ResultRow, JobFailure | None]:
        """The run's own cache of replies is open to one process only."""
        with (
            TemporaryDirectory() as folder,
            closing(SqliteReplyCache(Path(folder, PENDING_REPLIES_FILE), durable=False)) as replies,
        ):
            return self.run_case(case, name, replies)

    def rank_batch(self, names: list[str], batch: list[Case]) -> list[ResultRow]:
        """By one baseline."""
        context = self.contexts[names[0]]
        engine, own = Resources(context).engine, self.method_names[names[0]]
        return self._rows(names, batch, lambda asks, k: [[r] for r in batch_rank(own, engine, asks, k, context.seed)])

    def decode_batch(self, names: list[str], batch: list[Case]) -> list[ResultRow]:
        """The arms share what the model has read for a case, and its time."""
        context, each = self.contexts[names[0]], [self.igd_variants[name] for name in names]
        engine = Resources(context).engine
        engine.igd_models.warm_up(each[0])
        return self._rows(names, batch, lambda asks, k: batch_decode(engine, asks, k, each, context.seed))

    def _rows(self, names: list[str], batch: list[Case], rank: _Rank) -> list[ResultRow]:
        engine, started = Resources(self.contexts[names[0]]).engine, time.perf_counter()
        rankings = rank([case.ask for case in batch], max(map(self._scorer.list_length, batch)))
        usage = dict.fromkeys(USAGE_KEYS, 0) | {"seconds": (time.perf_counter() - started) / len(batch) / len(names)}
        rows = []
        for case, own in zip(batch, rankings, strict=True):
            for name, ranking in zip(names, own, strict=True):
                outcome = CaseOutcome(
                    usage, engine.ids(ranking.rows[: self._scorer.list_length(case)]), notes=ranking.notes
                )
                rows.append(self._scorer.score_case(case, name, outcome))
        return rows

    def _row(
        self, case: Case, name: str, context: Context, replies: SqliteReplyCache
    ) -> tuple[ResultRow, Exception | None]:
        earlier, variant = self._earlier(case, name), self.variants[name]
        case, graph, k = (
            case.apply_perturbation(variant.perturbation),
            self._graphs[name],
            self._scorer.list_length(case),
        )
        if self._dialogues:
            outcome, error = self._dialogues.run_dialogue(graph, case, k, context, replies)
        else:
            outcome, error = invoke_on_case(graph, case, k, context, replies, earlier)
        if not is_built_in_ranking_method(self.method_names[name]):  # what it calls its constraints may have any shape
            outcome.constraints = []
        return self._scorer.score_case(case, name, outcome), error

    def _earlier(self, case: Case, name: str) -> Sequence[PriorRequest]:
        """What `after` asks before the clean case. Our own methods remember nothing without a user."""
        variant = self.variants[name]
        if variant.perturbation != "after" or (
            is_built_in_ranking_method(variant.base_label) and not case.ask.get("user")
        ):
            return ()
        return [
            PriorRequest(case.apply_perturbation(arm).ask, self.contexts[variant.with_perturbation(arm).label].data)
            for arm in CARRYOVER_PERTURBATIONS
        ]
