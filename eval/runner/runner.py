"""Putting every case to every method, and saving each row as soon as it is there."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import TextIO

from ...core.errors import ModelError
from ...core.progress import track_progress
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ..execution.batched import group_ignoring_alpha, is_batchable, iter_batches
from ..execution.budget import CostBudget
from ..execution.failures import JobFailure, StopReason
from ..execution.ray import RayCluster
from ..execution.scheduler import Scheduler
from ..simulation.worker import SimulationWorker
from ..spec.cases import Case
from ..store.run_folder import PENDING_REPLIES_FILE, ROWS_FILE, TITLES_FILE, ResultRow, RunFolder, to_json_line
from .train_agents import train_agent
from .worker import EvalWorker

_Answer = Callable[[Case, str], tuple[ResultRow, JobFailure | None]]
_Rows = Callable[[list[str], list[Case]], list[ResultRow]]


class EvalRunner:
    def __init__(self, folder: RunFolder, worker: EvalWorker, max_cost: float | None) -> None:
        self._folder, self._worker, self._contexts = folder, worker, worker.contexts
        free = (*worker.baselines, *worker.igd_variants)
        self._budget = CostBudget(max_cost, [name for name in self._contexts if name not in free])
        self._done: dict[str, set[str]] = {name: set() for name in self._contexts}
        self._scheduler = Scheduler(self._budget)

    def run(self, concurrency: int, cluster: RayCluster | None = None) -> StopReason | None:
        """A cluster answers cases and decodes. Baselines are quick, and training goes in order, so both stay here."""
        worker = self._worker
        (self._folder.path / TITLES_FILE).unlink(missing_ok=True)  # it won't cover the new rows
        self._folder.write_json_lines(ROWS_FILE, self._earlier_rows())
        replies = SqliteReplyCache(self._folder.path / PENDING_REPLIES_FILE, durable=False)
        with (self._folder.path / ROWS_FILE).open("a", encoding="utf-8") as journal, closing(replies):
            for name in worker.baselines:
                engine = Resources(self._contexts[name]).engine
                self._in_batches([name], iter_batches(self._plain_cases([name]), engine), worker.rank_batch, 1, journal)
            for names in (
                ([name] for name in worker.igd_variants)
                if self._folder.manifest.changes
                else group_ignoring_alpha(worker.igd_variants)
            ):
                self._decode(names, cluster, journal)
            for name in worker.trainable_agents:
                self._train(name, concurrency)
            if worker.simulation:
                self._rehearse(worker.simulation, concurrency, replies)
            if cluster:
                self._one_by_one(partial(cluster.call_worker, "run_case_uncached"), cluster.concurrency, journal)
            else:
                self._one_by_one(partial(worker.run_case, replies=replies), concurrency, journal)
        if not self._left:
            for name in (PENDING_REPLIES_FILE, f"{PENDING_REPLIES_FILE}.lock"):
                (self._folder.path / name).unlink(missing_ok=True)
        return self._scheduler.stop_reason

    @property
    def _left(self) -> int:
        return sum(self._folder.manifest.protocol.cases - len(done) for done in self._done.values())

    def _earlier_rows(self) -> Iterator[ResultRow]:
        """Those that failed are tried again."""
        for row in self._folder.rows():
            if not row["error"]:
                self._count(row)
                yield row

    def _train(self, name: str, concurrency: int) -> None:
        """The budget is looked at after each batch of lessons."""
        if earlier := self._folder.training_reports().get(name):
            self._budget.add_cost(earlier["usage"]["cost_usd"], earlier["notes"])
        if (
            self._scheduler.stop_reason
            or not self._budget.can_afford(1)
            or len(self._done[name]) == self._folder.manifest.protocol.cases
        ):
            return
        method = self._worker.method_names[name]
        try:
            with closing(train_agent(self._folder, name, method, self._contexts[name], concurrency)) as each:
                for batch in each:
                    for lesson in batch:
                        self._budget.add_cost(lesson["usage"]["cost_usd"], lesson["notes"])
                    if not self._budget.can_afford(1):
                        break
        except ModelError as error:
            self._scheduler.stop("model", f"{name} could not be trained. {error}")

    def _rehearse(self, simulation: SimulationWorker, concurrency: int, replies: SqliteReplyCache) -> None:
        """The episodes that a planner learns from count against the budget as cases do."""

        def room() -> int:
            return next((count for count in range(concurrency, 0, -1) if self._budget.can_afford(count)), 0)

        try:
            for row in simulation.train_planner(room, replies):
                self._budget.record_row(row)
        except ModelError as error:
            self._scheduler.stop("model", f"billp could not be trained. {error}")

    def _decode(self, names: list[str], cluster: RayCluster | None, journal: TextIO) -> None:
        engine, each = Resources(self._contexts[names[0]]).engine, [self._worker.igd_variants[name] for name in names]
        if not (left := sum(1 for _ in self._plain_cases(names))):
            return
        engine.igd_models.warm_up(each[0])
        size = engine.igd_models.get_decoder(each[0]).user_batch_size(max(self._folder.manifest.protocol.cutoffs), each)
        shown = track_progress(iter_batches(self._plain_cases(names), engine, size), "Decoding", math.ceil(left / size))
        if cluster:
            self._in_batches(names, shown, partial(cluster.call_worker, "decode_batch"), cluster.concurrency, journal)
        else:
            self._in_batches(names, shown, self._worker.decode_batch, 1, journal)

    def _plain_cases(self, names: list[str]) -> Iterator[Case]:
        engine = Resources(self._contexts[names[0]]).engine
        left = (case for case in self._folder.cases() if any(case.id not in self._done[name] for name in names))
        changed = (case.apply_perturbation(self._worker.variants[names[0]].perturbation) for case in left)
        return (case for case in changed if not case.advert and is_batchable(case.ask, engine))

    def _in_batches(
        self, names: list[str], each: Iterable[list[Case]], rows: _Rows, width: int, journal: TextIO
    ) -> None:
        def save(batch: list[Case], results: list[ResultRow]) -> None:
            for row in results:
                if row["case"] not in self._done[row["method"]]:
                    self._save(row, journal)

        self._scheduler.run(each, partial(rows, names), save, width, is_free=True)

    def _one_by_one(self, answer: _Answer, width: int, journal: TextIO) -> None:
        """Case by case rather than method by method, so that a run that stops early still compares the methods."""
        if not self._left:
            return
        left = ((c, name) for c in self._folder.cases() for name in self._contexts if c.id not in self._done[name])
        jobs = track_progress(left, "Answering", self._left)
        self._scheduler.run(jobs, lambda job: answer(*job), lambda _, result: self._handle(*result, journal), width)

    def _handle(self, row: ResultRow, failure: JobFailure | None, journal: TextIO) -> None:
        name, scheduler = row["method"], self._scheduler
        if failure and failure.lasting:
            scheduler.stop(failure.cause, f"{name} could not answer the case {row['case']}. {failure.message}")
            return
        self._save(row, journal)
        if scheduler.record_outcome(bool(failure and failure.cause == "model"), name) and failure:
            scheduler.stop("model", f"{name} failed {scheduler.max_failures} cases in a row. {failure.message}")

    def _save(self, row: ResultRow, journal: TextIO) -> None:
        journal.write(to_json_line(row))
        journal.flush()
        self._count(row)

    def _count(self, row: ResultRow) -> None:
        self._budget.record_row(row)
        if not row["error"]:
            self._done[row["method"]].add(row["case"])
