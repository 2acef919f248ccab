"""The task of `dialogue`: a method talks with a simulated user until it shows the target, or the turns run out."""

from dataclasses import replace

from ...graphs.context import Context
from ...graphs.registry import load_chat_or_ranking_graph
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ..episodes.dialogues import DialogueRunner
from ..metrics.episodes import episode_metrics, give_up_metrics, search_metrics
from ..metrics.scorer import CaseOutcome, build_row
from ..spec.cases import Case
from ..spec.episode import SCRIPTED_SIMULATORS
from ..spec.variants import Variant
from ..store.run_folder import ResultRow, RunFolder
from .agent_task import AgentTask
from .base import build_run_context
from .warm_up import warm_up_methods


class DialogueTask(AgentTask[CaseOutcome]):
    batchers = ()  # no turn can be asked before the last is answered

    def __init__(self, folder: RunFolder, context: Context) -> None:
        assert folder.manifest.episodes is not None
        super().__init__(folder, context)
        self._config = folder.manifest.episodes
        self._items_per_turn = max(folder.manifest.protocol.cutoffs)

    def prepare(self) -> None:
        """Warm the methods up, and load the simulated user's model."""
        manifest = self._folder.manifest
        self.contexts = warm_up_methods(self._folder, self._user_context, {"request": "something new"})
        user_model = self._config["user_model"]
        if user_model != "none":
            Resources(replace(build_run_context(manifest, self._user_context), model=user_model)).model(owner="")
        engine = Resources(self.contexts[manifest.methods[0]]).engine
        self._catalog = engine.catalog
        self._dialogues = DialogueRunner(self._config, engine, self._items_per_turn, manifest.protocol.seed)
        self._graphs = {
            label: load_chat_or_ranking_graph(variant.method) for label, variant in manifest.variants.items()
        }

    def run(
        self, case: Case, variant: Variant, context: Context, replies: SqliteReplyCache
    ) -> tuple[CaseOutcome, Exception | None]:
        """Play one episode."""
        graph = self._graphs[variant.label]
        return self._dialogues.run_dialogue(graph, case, self._items_per_turn, context, replies)

    def score(self, case: Case, variant: Variant, outcome: CaseOutcome) -> ResultRow:
        """Score the episode's transcript."""
        transcript = outcome.transcript
        max_turns = self._config["turns"]
        failed = bool(outcome.error)
        metrics = episode_metrics(transcript, case.targets, self._items_per_turn, max_turns, failed)
        if self._config["simulator"] == "search":
            metrics |= search_metrics(transcript, case.targets, max_turns, failed)
        elif self._config["simulator"] in SCRIPTED_SIMULATORS and not failed:
            metrics |= give_up_metrics(transcript, case.targets, max_turns)
        is_valid = all(self._is_valid_list(turn["items"]) for turn in transcript)
        row = build_row(case, variant.label, outcome, metrics, is_valid)
        row["transcript"] = transcript
        return row

    def _is_valid_list(self, items: list[str]) -> bool:
        return len(set(items)) == len(items) and all(item in self._catalog.rows for item in items)
