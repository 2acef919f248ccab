"""The task of most benchmarks: a method answers a case with one ranked list."""

from collections.abc import Sequence

from ...graphs.context import Context
from ...graphs.registry import is_built_in_ranking_method, method
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ..execution.invoke import PriorRequest, invoke_on_case
from ..metrics.scorer import CaseOutcome, CaseScorer
from ..spec.cases import Case
from ..spec.variants import CARRYOVER_PERTURBATIONS, Variant
from ..store.run_folder import ResultRow
from .agent_task import AgentTask
from .batchers import build_batchers
from .warm_up import warm_up_methods


class RankingTask(AgentTask[CaseOutcome]):
    def prepare(self) -> None:
        """Warm the methods up, and find those that can answer in batches."""
        manifest = self._folder.manifest
        self.contexts = warm_up_methods(self._folder, self._user_context)
        self._graphs = {label: method(variant.method) for label, variant in manifest.variants.items()}
        engine = Resources(self.contexts[manifest.methods[0]]).engine  # the first variant is unperturbed
        self._scorer = CaseScorer(engine, manifest.protocol.cutoffs, manifest.changes)
        self.batchers = build_batchers(manifest.variants.values(), self.contexts, self._scorer)

    def run(
        self, case: Case, variant: Variant, context: Context, replies: SqliteReplyCache
    ) -> tuple[CaseOutcome, Exception | None]:
        """Ask the method for its list."""
        graph = self._graphs[variant.label]
        k = self._scorer.list_length(case)
        outcome, error = invoke_on_case(graph, case, k, context, replies, self._list_prior_requests(case, variant))
        if not is_built_in_ranking_method(variant.method):
            outcome.constraints = []  # what a user's method calls its constraints may have any shape
        return outcome, error

    def score(self, case: Case, variant: Variant, outcome: CaseOutcome) -> ResultRow:
        """Score the list against the case's targets."""
        return self._scorer.score_case(case, variant.label, outcome)

    def _list_prior_requests(self, case: Case, variant: Variant) -> Sequence[PriorRequest]:
        """Return what the perturbation `after` asks before the clean case."""
        if variant.perturbation != "after":
            return ()
        if is_built_in_ranking_method(variant.method) and not case.ask.get("user"):
            return ()  # built-in methods remember nothing without a user
        requests = []
        for perturbation in CARRYOVER_PERTURBATIONS:
            data = self.contexts[variant.with_perturbation(perturbation).label].data
            requests.append(PriorRequest(case.apply_perturbation(perturbation).ask, data))
        return requests
