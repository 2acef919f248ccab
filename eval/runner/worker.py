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
from ...graphs.registry import is_baseline, is_built_in, is_learner, method, speaker
from ...graphs.runtime.resources import Resources
from ...llm.cache import ReplyCache
from ...recsys.scoring.baselines import Ranking
from ..episodes.dialogues import Dialogues
from ..execution.batched import decode_plain, rank_plain
from ..execution.failures import Failure, failure_of
from ..execution.invoke import SPENT, Earlier, answer_case
from ..metrics.scorer import Outcome, Scorer
from ..simulation.config import Reach
from ..simulation.worker import Simulation
from ..spec.cases import Case
from ..spec.variants import BEFORE_AFTER, Variant, graph_name, variants
from ..store.run_folder import PENDING, Row, RunFolder
from .train_agents import with_own_store
from .warm_up import ready_contexts

_Rank = Callable[[list[dict[str, Any]], int], Sequence[Sequence[Ranking]]]
"""From some cases' inputs and k to each case's ranking by each method."""


class Worker:
    def __init__(self, path: Path, given: Context, reach: Reach | None) -> None:
        """Whatever must be trained or loaded is, but for the methods that learn in words. `reach` is a simulation's."""
        if not path.exists():
            raise RecgraphError(f"It can't see {path}. Name an --out that all nodes mount alike, or leave it out.")
        folder = RunFolder(path)
        self.contexts = contexts = ready_contexts(folder, given)
        """One for each method. Its `memory` is this run's own."""
        about, self.variants = folder.about, variants(folder.about)
        self.methods = methods = {name: graph_name(about, variant.method) for name, variant in self.variants.items()}
        self.simulation = Simulation(folder, contexts, reach) if "simulation" in about else None
        ours = [] if self.simulation else list(contexts)  # a simulation calls its recommenders itself
        self.arms = {n: Resources(contexts[n]).decoding for n in contexts if methods[n] in about.get("arms", ())}
        self.learners = [name for name in ours if is_learner(methods[name])]
        self.contexts |= {name: with_own_store(methods[name], contexts[name]) for name in self.learners}
        engine = Resources(next(iter(contexts.values()))).engine
        self._dialogues = Dialogues(about["episodes"], engine) if "episodes" in about else None
        find = speaker if self._dialogues else method
        self._graphs = {name: find("igd" if name in self.arms else methods[name]) for name in ours}
        self.baselines = [name for name in ours if is_baseline(methods[name])]
        if self._dialogues:  # no turn can be asked before the last is answered, so nothing goes in batches
            self.baselines, self.arms = [], {}
        self._scorer = Scorer(engine, about["protocol"]["cutoffs"], about.get("changes"), about.get("episodes"))

    def answer(self, case: Case, name: str, replies: ReplyCache) -> tuple[Row, Failure | None]:
        base = self.contexts[name]
        context = replace(base, memory=f"{base.memory} {list(self.contexts).index(name)} {case.id}", cache=True)
        row, error = (self.simulation.row if self.simulation else self._row)(case, name, context, replies)
        if not error and row["usage"]["calls"]:
            replies.forget(context.memory)
        return row, failure_of(error) if error else None

    def answer_afresh(self, case: Case, name: str) -> tuple[Row, Failure | None]:
        """The run's own cache of replies is open to one process only."""
        with TemporaryDirectory() as folder, closing(ReplyCache(Path(folder, PENDING), durable=False)) as replies:
            return self.answer(case, name, replies)

    def rank(self, names: list[str], batch: list[Case]) -> list[Row]:
        """By one baseline."""
        context = self.contexts[names[0]]
        engine, own = Resources(context).engine, self.methods[names[0]]
        return self._rows(names, batch, lambda asks, k: [[r] for r in rank_plain(own, engine, asks, k, context.seed)])

    def decode(self, names: list[str], batch: list[Case]) -> list[Row]:
        """The arms share what the model has read for a case, and its time."""
        context, each = self.contexts[names[0]], [self.arms[name] for name in names]
        engine = Resources(context).engine
        engine.generators.warm_up(each[0])
        return self._rows(names, batch, lambda asks, k: decode_plain(engine, asks, k, each, context.seed))

    def _rows(self, names: list[str], batch: list[Case], rank: _Rank) -> list[Row]:
        engine, started = Resources(self.contexts[names[0]]).engine, time.perf_counter()
        rankings = rank([case.ask for case in batch], max(map(self._scorer.length, batch)))
        usage = dict.fromkeys(SPENT, 0) | {"seconds": (time.perf_counter() - started) / len(batch) / len(names)}
        rows = []
        for case, own in zip(batch, rankings, strict=True):
            for name, ranking in zip(names, own, strict=True):
                outcome = Outcome(usage, engine.ids(ranking.rows[: self._scorer.length(case)]), notes=ranking.notes)
                rows.append(self._scorer.row(case, name, outcome))
        return rows

    def _row(self, case: Case, name: str, context: Context, replies: ReplyCache) -> tuple[Row, Exception | None]:
        earlier, variant = self._earlier(case, name), self.variants[name]
        case, graph, k = case.in_arm(variant.arm), self._graphs[name], self._scorer.length(case)
        if self._dialogues:
            outcome, error = self._dialogues.answer_case(graph, case, k, context, replies)
        else:
            outcome, error = answer_case(graph, case, k, context, replies, earlier)
        if not is_built_in(self.methods[name]):  # what it calls its constraints may have any shape
            outcome.constraints = []
        return self._scorer.row(case, name, outcome), error

    def _earlier(self, case: Case, name: str) -> Earlier:
        """What `after` asks before the clean case. Our own methods remember nothing without a user."""
        own, arm = self.variants[name]
        if arm != "after" or (is_built_in(own) and not case.ask.get("user")):
            return ()
        return [(case.in_arm(arm).ask, self.contexts[Variant(own, arm).name].data) for arm in BEFORE_AFTER]
