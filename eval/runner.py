"""Putting every case to every method, and saving each row as soon as it is there."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import Context as BareVariables
from dataclasses import replace
from threading import Lock
from typing import Any, Literal, TextIO

from typing_extensions import TypedDict

from ..core.errors import ModelError
from ..core.progress import progress
from ..graphs.context import Context
from ..graphs.registry import is_baseline, is_built_in, is_learner, method, speaker
from ..graphs.resources import Resources
from ..llm.cache import ReplyCache
from ..recsys.baselines import Ranking
from .answering import SPENT, Earlier, answer_case, ends_the_run
from .batches import alike, batches, decode_plain, is_plain, rank_plain
from .budget import Budget
from .cases import Case
from .episodes.dialogues import Dialogues
from .folder import PENDING, ROWS, TITLES, Row, RunFolder, line
from .scoring import Outcome, Scorer
from .simulation.plan import Reach
from .simulation.playing import Simulation
from .training import train, with_own_store
from .variants import BEFORE_AFTER, Variant, graph_name, variants

PATIENCE = 10
"""A run ends when a method's model has failed this many cases in a row."""
_Rank = Callable[[list[dict[str, Any]], int], Sequence[Sequence[Ranking]]]
"""From some cases' inputs and k to each case's ranking by each method."""


class Stop(TypedDict):
    cause: Literal["budget", "model", "method"]
    reason: str


class Runner:
    def __init__(
        self, folder: RunFolder, contexts: dict[str, Context], max_cost: float | None, reach: Reach | None = None
    ) -> None:
        """`contexts` has one for each method, and its `memory` is this run's own. `reach` is a simulation's."""
        self._folder, self._contexts = folder, contexts
        about, self._variants = folder.about, variants(folder.about)
        self._methods = methods = {name: graph_name(about, variant.method) for name, variant in self._variants.items()}
        self._simulation = Simulation(folder, contexts, reach) if "simulation" in about else None
        ours = [] if self._simulation else list(contexts)  # a simulation calls its recommenders itself
        self._arms = {n: Resources(contexts[n]).decoding for n in contexts if methods[n] in about.get("arms", ())}
        self._learners = [name for name in ours if is_learner(methods[name])]
        self._contexts |= {name: with_own_store(methods[name], contexts[name]) for name in self._learners}
        engine = Resources(next(iter(contexts.values()))).engine
        self._dialogues = Dialogues(about["episodes"], engine) if "episodes" in about else None
        find = speaker if self._dialogues else method
        self._graphs = {name: find("igd" if name in self._arms else methods[name]) for name in ours}
        self._baselines = [name for name in ours if is_baseline(methods[name])]
        if self._dialogues:  # no turn can be asked before the last is answered, so nothing goes in batches
            self._baselines, self._arms = [], {}
        self._scorer = Scorer(engine, about["protocol"]["cutoffs"], about.get("changes"), about.get("episodes"))
        self._budget = Budget(max_cost, [name for name in contexts if name not in (*self._baselines, *self._arms)])
        self._done: dict[str, set[str]] = {name: set() for name in contexts}
        self._streaks: Counter[str] = Counter()
        self._stop: Stop | None = None
        self._lock = Lock()

    def run(self, concurrency: int) -> Stop | None:
        (self._folder.path / TITLES).unlink(missing_ok=True)  # it won't cover the new rows
        self._folder.write(ROWS, self._earlier_rows())
        replies = ReplyCache(self._folder.path / PENDING, durable=False)
        with (self._folder.path / ROWS).open("a", encoding="utf-8") as journal, closing(replies):
            for name in self._baselines:
                self._baseline(name, journal)
            for names in ([name] for name in self._arms) if "changes" in self._folder.about else alike(self._arms):
                self._decode(names, journal)
            for name in self._learners:
                self._train(name, concurrency)
            if self._simulation:
                self._rehearse(self._simulation, concurrency, replies)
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

    def _train(self, name: str, concurrency: int) -> None:
        """The budget is looked at after each batch of lessons."""
        if earlier := self._folder.trainings().get(name):
            self._budget.spend(earlier["usage"]["cost_usd"], earlier["notes"])
        if self._stop or not self._budget.allows(1) or len(self._done[name]) == self._folder.about["protocol"]["cases"]:
            return
        try:
            with closing(train(self._folder, name, self._methods[name], self._contexts[name], concurrency)) as each:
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

    def _baseline(self, name: str, journal: TextIO) -> None:
        context = self._contexts[name]
        engine = Resources(context).engine

        def rank(asks: list[dict[str, Any]], k: int) -> list[list[Ranking]]:
            return [[own] for own in rank_plain(self._methods[name], engine, asks, k, context.seed)]

        self._in_batches([name], batches(self._plain_cases([name]), engine), rank, journal)

    def _decode(self, names: list[str], journal: TextIO) -> None:
        """The arms share what the model has read for a case, and its time."""
        context, each = self._contexts[names[0]], [self._arms[name] for name in names]
        engine = Resources(context).engine
        if not (left := sum(1 for _ in self._plain_cases(names))):
            return
        engine.generators.warm_up(each[0])
        size = engine.generators.decoder(each[0]).users_at_once(max(self._folder.about["protocol"]["cutoffs"]), each)
        shown = progress(batches(self._plain_cases(names), engine, size), "Decoding", math.ceil(left / size))
        self._in_batches(names, shown, lambda asks, k: decode_plain(engine, asks, k, each, context.seed), journal)

    def _plain_cases(self, names: list[str]) -> Iterator[Case]:
        engine = Resources(self._contexts[names[0]]).engine
        left = (case for case in self._folder.cases() if any(case.id not in self._done[name] for name in names))
        changed = (case.in_arm(self._variants[names[0]].arm) for case in left)
        return (case for case in changed if not case.advert and is_plain(case.ask, engine))

    def _in_batches(self, names: list[str], each: Iterable[list[Case]], rank: _Rank, journal: TextIO) -> None:
        engine = Resources(self._contexts[names[0]]).engine
        for batch in each:
            started = time.perf_counter()
            rankings = rank([case.ask for case in batch], max(map(self._scorer.length, batch)))
            usage = dict.fromkeys(SPENT, 0) | {"seconds": (time.perf_counter() - started) / len(batch) / len(names)}
            for case, own in zip(batch, rankings, strict=True):
                for name, ranking in zip(names, own, strict=True):
                    outcome = Outcome(usage, engine.ids(ranking.rows[: self._scorer.length(case)]), notes=ranking.notes)
                    if case.id not in self._done[name]:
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
        row, error = (self._simulation.row if self._simulation else self._row)(case, name, context, replies)
        if error and ends_the_run(error):
            reason = f"{name} could not answer the case {case.id}. {error}"
            self._stop = Stop(cause="model" if isinstance(error, ModelError) else "method", reason=reason)
            return
        self._save(row, journal)
        self._streaks[name] = self._streaks[name] + 1 if isinstance(error, ModelError) else 0
        if self._streaks[name] >= PATIENCE:
            self._stop = Stop(cause="model", reason=f"{name} failed {PATIENCE} cases in a row. {error}")
        if not error and row["usage"]["calls"]:
            replies.forget(context.memory)

    def _row(self, case: Case, name: str, context: Context, replies: ReplyCache) -> tuple[Row, Exception | None]:
        earlier, variant = self._earlier(case, name), self._variants[name]
        case, graph, k = case.in_arm(variant.arm), self._graphs[name], self._scorer.length(case)
        if self._dialogues:
            outcome, error = self._dialogues.answer_case(graph, case, k, context, replies)
        else:
            outcome, error = answer_case(graph, case, k, context, replies, earlier)
        if not is_built_in(self._methods[name]):  # what it calls its constraints may have any shape
            outcome.constraints = []
        return self._scorer.row(case, name, outcome), error

    def _earlier(self, case: Case, name: str) -> Earlier:
        """What `after` asks before the clean case. Our own methods remember nothing without a user."""
        own, arm = self._variants[name]
        if arm != "after" or (is_built_in(own) and not case.ask.get("user")):
            return ()
        return [(case.in_arm(arm).ask, self._contexts[Variant(own, arm).name].data) for arm in BEFORE_AFTER]

    def _save(self, row: Row, journal: TextIO) -> None:
        with self._lock:
            journal.write(line(row))
            journal.flush()
            self._count(row)

    def _count(self, row: Row) -> None:
        self._budget.count(row)
        if not row["error"]:
            self._done[row["method"]].add(row["case"])
