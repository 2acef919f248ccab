"""Putting every case to every method, and saving each row as soon as it is there."""

import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import Context as BareVariables
from dataclasses import replace
from threading import Lock
from typing import Literal, TextIO

from typing_extensions import TypedDict

from ..core.errors import ModelError
from ..core.progress import progress
from ..graphs.context import Context
from ..graphs.registry import is_baseline, method
from ..graphs.resources import Resources
from ..llm.cache import ReplyCache
from .answering import SPENT, answer_case, ends_the_run
from .batches import batches, is_plain, rank_plain
from .budget import Budget
from .cases import Case
from .folder import PENDING, ROWS, TITLES, Row, RunFolder, line
from .scoring import Outcome, Scorer

PATIENCE = 10
"""A run ends when a method's model has failed this many cases in a row."""


class Stop(TypedDict):
    cause: Literal["budget", "model", "method"]
    reason: str


class Runner:
    def __init__(self, folder: RunFolder, contexts: dict[str, Context], max_cost: float | None) -> None:
        """`contexts` has one for each method, and its `memory` is this run's own."""
        self._folder, self._contexts = folder, contexts
        self._graphs = {name: method(name) for name in contexts}
        self._scorer = Scorer(Resources(next(iter(contexts.values()))).engine, folder.about["protocol"]["cutoffs"])
        self._budget = Budget(max_cost, [name for name in contexts if not is_baseline(name)])
        self._done: dict[str, set[str]] = {name: set() for name in contexts}
        self._streaks: Counter[str] = Counter()
        self._stop: Stop | None = None
        self._lock = Lock()

    def run(self, concurrency: int) -> Stop | None:
        (self._folder.path / TITLES).unlink(missing_ok=True)  # it won't cover the new rows
        self._folder.write(ROWS, self._earlier_rows())
        replies = ReplyCache(self._folder.path / PENDING, durable=False)
        with (self._folder.path / ROWS).open("a", encoding="utf-8") as journal, closing(replies):
            for name in self._contexts:
                if is_baseline(name):
                    self._in_batches(name, journal)
            self._one_by_one(concurrency, journal, replies)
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

    def _in_batches(self, name: str, journal: TextIO) -> None:
        context, done = self._contexts[name], self._done[name]
        engine = Resources(context).engine
        cases = (c for c in self._folder.cases() if c.id not in done and not c.advert and is_plain(c.ask, engine))
        for batch in batches(cases, engine):
            asks, k = [case.ask for case in batch], max(map(self._scorer.length, batch))
            started = time.perf_counter()
            rankings = rank_plain(name, engine, asks, k, context.seed)
            usage = dict.fromkeys(SPENT, 0) | {"seconds": (time.perf_counter() - started) / len(batch)}
            for case, ranking in zip(batch, rankings, strict=True):
                outcome = Outcome(usage, engine.ids(ranking.rows[: self._scorer.length(case)]), notes=ranking.notes)
                self._save(self._scorer.row(case, name, outcome), journal)

    def _one_by_one(self, concurrency: int, journal: TextIO, replies: ReplyCache) -> None:
        """Case by case rather than method by method, so that a run that stops early still compares the methods."""
        if not self._left:
            return
        tasks = ((c, name) for c in self._folder.cases() for name in self._contexts if c.id not in self._done[name])
        running: set[Future[None]] = set()
        with ThreadPoolExecutor(concurrency) as pool:
            for case, name in progress(tasks, "Answering", total=self._left):
                while running and (len(running) >= concurrency or not self._budget.allows(len(running) + 1)):
                    finished, running = wait(running, return_when=FIRST_COMPLETED)
                    for future in finished:
                        future.result()
                if not self._stop and not self._budget.allows(1):
                    self._stop = Stop(cause="budget", reason=self._budget.reason)
                if self._stop:
                    break
                # With the caller's variables, a method would run as a part of the evaluation graph, on its thread.
                running.add(pool.submit(BareVariables().run, self._answer, case, name, journal, replies))
            for future in running:
                future.result()

    def _answer(self, case: Case, name: str, journal: TextIO, replies: ReplyCache) -> None:
        base = self._contexts[name]
        context = replace(base, memory=f"{base.memory} {list(self._contexts).index(name)} {case.id}", cache=True)
        outcome, error = answer_case(self._graphs[name], case, self._scorer.length(case), context, replies)
        if error and ends_the_run(error):
            reason = f"{name} could not answer the case {case.id}. {error}"
            self._stop = Stop(cause="model" if isinstance(error, ModelError) else "method", reason=reason)
            return
        self._save(self._scorer.row(case, name, outcome), journal)
        self._streaks[name] = self._streaks[name] + 1 if isinstance(error, ModelError) else 0
        if self._streaks[name] >= PATIENCE:
            self._stop = Stop(cause="model", reason=f"{name} failed {PATIENCE} cases in a row. {error}")
        if not error and outcome.usage["calls"]:
            replies.forget(context.memory)

    def _save(self, row: Row, journal: TextIO) -> None:
        with self._lock:
            journal.write(line(row))
            journal.flush()
            self._count(row)

    def _count(self, row: Row) -> None:
        self._budget.count(row)
        if not row["error"]:
            self._done[row["method"]].add(row["case"])
