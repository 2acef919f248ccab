"""Putting every case to every method, and saving each row as soon as it is there."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import Context as BareVariables
from functools import partial
from threading import Lock
from typing import TextIO

from ...core.errors import ModelError
from ...core.progress import progress
from ...graphs.runtime.resources import Resources
from ...llm.cache import ReplyCache
from ..execution.batched import alike, batches, is_plain
from ..execution.budget import Budget
from ..execution.failures import PATIENCE, Failure, Stop
from ..execution.ray import Cluster, ClusterError
from ..simulation.worker import Simulation
from ..spec.cases import Case
from ..store.run_folder import PENDING, ROWS, TITLES, Row, RunFolder, line
from .train_agents import train
from .worker import Worker

_Answer = Callable[[Case, str], tuple[Row, Failure | None]]
_Rows = Callable[[list[str], list[Case]], list[Row]]


class Runner:
    def __init__(self, folder: RunFolder, worker: Worker, max_cost: float | None) -> None:
        self._folder, self._worker, self._contexts = folder, worker, worker.contexts
        free = (*worker.baselines, *worker.arms)
        self._budget = Budget(max_cost, [name for name in self._contexts if name not in free])
        self._done: dict[str, set[str]] = {name: set() for name in self._contexts}
        self._streaks: Counter[str] = Counter()
        self._stop: Stop | None = None
        self._lock = Lock()

    def run(self, concurrency: int, cluster: Cluster | None = None) -> Stop | None:
        """A cluster answers cases and decodes. Baselines are quick, and training goes in order, so both stay here."""
        worker = self._worker
        (self._folder.path / TITLES).unlink(missing_ok=True)  # it won't cover the new rows
        self._folder.write(ROWS, self._earlier_rows())
        replies = ReplyCache(self._folder.path / PENDING, durable=False)
        with (self._folder.path / ROWS).open("a", encoding="utf-8") as journal, closing(replies):
            for name in worker.baselines:
                engine = Resources(self._contexts[name]).engine
                self._in_batches([name], batches(self._plain_cases([name]), engine), worker.rank, 1, journal)
            for names in ([name] for name in worker.arms) if "changes" in self._folder.about else alike(worker.arms):
                self._decode(names, cluster, journal)
            for name in worker.learners:
                self._train(name, concurrency)
            if worker.simulation:
                self._rehearse(worker.simulation, concurrency, replies)
            if cluster:
                self._one_by_one(partial(cluster.call, "answer_afresh"), cluster.width, journal)
            else:
                self._one_by_one(partial(worker.answer, replies=replies), concurrency, journal)
        if not self._left:
            for name in (PENDING, f"{PENDING}.lock"):
                (self._folder.path / name).unlink(missing_ok=True)
        return self._stop

    @property
    def _left(self) -> int:
        return sum(self._folder.about["protocol"]["cases"] - len(done) for done in self._done.values())

    def _earlier_rows(self) -> Iterator[Row]:
        """Those that failed are tried again."""
        for row in self._folder.rows():
            if not row["error"]:
                self._count(row)
                yield row

    def _train(self, name: str, concurrency: int) -> None:
        """The budget is looked at after each batch of lessons."""
        if earlier := self._folder.trainings().get(name):
            self._budget.spend(earlier["usage"]["cost_usd"], earlier["notes"])
        if self._stop or not self._budget.allows(1) or len(self._done[name]) == self._folder.about["protocol"]["cases"]:
            return
        method = self._worker.methods[name]
        try:
            with closing(train(self._folder, name, method, self._contexts[name], concurrency)) as each:
                for batch in each:
                    for lesson in batch:
                        self._budget.spend(lesson["usage"]["cost_usd"], lesson["notes"])
                    if not self._budget.allows(1):
                        break
        except ModelError as error:
            self._stop = Stop(cause="model", reason=f"{name} could not be trained. {error}")

    def _rehearse(self, simulation: Simulation, concurrency: int, replies: ReplyCache) -> None:
        """The episodes that a planner learns from count against the budget as cases do."""

        def room() -> int:
            return next((count for count in range(concurrency, 0, -1) if self._budget.allows(count)), 0)

        try:
            for row in simulation.rehearse(room, replies):
                self._budget.count(row)
        except ModelError as error:
            self._stop = Stop(cause="model", reason=f"billp could not be trained. {error}")

    def _decode(self, names: list[str], cluster: Cluster | None, journal: TextIO) -> None:
        engine, each = Resources(self._contexts[names[0]]).engine, [self._worker.arms[name] for name in names]
        if not (left := sum(1 for _ in self._plain_cases(names))):
            return
        engine.generators.warm_up(each[0])
        size = engine.generators.decoder(each[0]).users_at_once(max(self._folder.about["protocol"]["cutoffs"]), each)
        shown = progress(batches(self._plain_cases(names), engine, size), "Decoding", math.ceil(left / size))
        if cluster:
            self._in_batches(names, shown, partial(cluster.call, "decode"), cluster.width, journal)
        else:
            self._in_batches(names, shown, self._worker.decode, 1, journal)

    def _plain_cases(self, names: list[str]) -> Iterator[Case]:
        engine = Resources(self._contexts[names[0]]).engine
        left = (case for case in self._folder.cases() if any(case.id not in self._done[name] for name in names))
        changed = (case.in_arm(self._worker.variants[names[0]].arm) for case in left)
        return (case for case in changed if not case.advert and is_plain(case.ask, engine))

    def _in_batches(
        self, names: list[str], each: Iterable[list[Case]], rows: _Rows, width: int, journal: TextIO
    ) -> None:
        def save(batch: list[Case]) -> None:
            for row in rows(names, batch):
                if row["case"] not in self._done[row["method"]]:
                    self._save(row, journal)

        self._spread((partial(save, batch) for batch in each), width, allows=lambda count: True)

    def _one_by_one(self, answer: _Answer, width: int, journal: TextIO) -> None:
        """Case by case rather than method by method, so that a run that stops early still compares the methods."""
        if not self._left:
            return
        left = ((c, name) for c in self._folder.cases() for name in self._contexts if c.id not in self._done[name])
        tasks = (partial(self._answer, answer, *own, journal) for own in progress(left, "Answering", self._left))
        self._spread(tasks, width, self._budget.allows)

    def _spread(self, tasks: Iterable[Callable[[], None]], width: int, allows: Callable[[int], bool]) -> None:
        """At most `width` at a time, and as many as the budget `allows`, until the run stops."""
        running: set[Future[None]] = set()
        with ThreadPoolExecutor(width) as pool:
            try:
                for task in tasks:
                    while running and (len(running) >= width or not allows(len(running) + 1)):
                        finished, running = wait(running, return_when=FIRST_COMPLETED)
                        for future in finished:
                            future.result()
                    if not self._stop and not allows(1):
                        self._stop = Stop(cause="budget", reason=self._budget.reason)
                    if self._stop:
                        break
                    # With the caller's variables, a method would run as a part of the evaluation graph, on its thread.
                    running.add(pool.submit(BareVariables().run, task))
                for future in running:
                    future.result()
            except ClusterError as error:
                self._stop = Stop(cause="method", reason=str(error))

    def _answer(self, answer: _Answer, case: Case, name: str, journal: TextIO) -> None:
        row, failure = answer(case, name)
        if failure and failure.lasting:
            self._stop = Stop(
                cause=failure.cause, reason=f"{name} could not answer the case {case.id}. {failure.message}"
            )
            return
        self._save(row, journal)
        self._streaks[name] = self._streaks[name] + 1 if failure and failure.cause == "model" else 0
        if failure and self._streaks[name] >= PATIENCE:
            self._stop = Stop(cause="model", reason=f"{name} failed {PATIENCE} cases in a row. {failure.message}")

    def _save(self, row: Row, journal: TextIO) -> None:
        with self._lock:
            journal.write(line(row))
            journal.flush()
            self._count(row)

    def _count(self, row: Row) -> None:
        self._budget.count(row)
        if not row["error"]:
            self._done[row["method"]].add(row["case"])
