"""The task of a simulation, where users browse a recommender's pages, and of `fidelity`, where they judge items."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from typing_extensions import TypedDict

from ...core.errors import ModelError, RecgraphError
from ...core.files import read_versioned_json
from ...core.progress import track_progress
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ..blackbox.protocol import Endpoint, RecommenderCall
from ..blackbox.resolve import open_recommender_call
from ..execution.budget import CostBudget
from ..execution.invoke import USAGE_KEYS, invoke_on_case
from ..execution.scheduler import Scheduler, map_in_threads
from ..metrics.scorer import CaseOutcome
from ..simulation.billp.experience import PlannerMemory
from ..simulation.config import POLICIES, POPULARITY_RULE, Endpoints
from ..simulation.sessions import USER_CLASSES, Session
from ..simulation.world import SimulationWorld
from ..spec.cases import Case
from ..spec.igd_variants import ensure_tuned_model
from ..spec.variants import Variant
from ..store.run_folder import FORMAT_VERSION, ResultRow, RunFolder
from .base import Task, build_run_context

PLANNER = "billp"
PLANNER_EPISODES_FILE = "billp.json"
MEMORY_REFRESH_INTERVAL = 10
"""The planner's memory takes in its training episodes so many at a time."""


class PlayedSession(NamedTuple):
    session: Session
    outcome: CaseOutcome


class TrainingEpisode(TypedDict):
    row: ResultRow
    episode: Any
    """What the planner learned from it: a `PlannerEpisode`."""


class SimulationTask(Task[PlayedSession]):
    batchers = ()

    def __init__(self, folder: RunFolder, context: Context, endpoints: Endpoints | None) -> None:
        """`endpoints` is None in `fidelity`, which has no recommenders."""
        assert folder.manifest.simulation is not None
        self._folder = folder
        self._user_context = context
        self._endpoints = endpoints
        self._settings = folder.manifest.simulation

    def prepare(self) -> None:
        """Build the users' world, and train or load the recommenders, the simulators and their chat models."""
        manifest = self._folder.manifest
        settings = self._settings
        context = build_run_context(manifest, self._user_context)
        igd = self._user_context.igd
        if manifest.igd is not None:
            igd = ensure_tuned_model(manifest.igd, Resources(context).engine)
        context = replace(context, igd=igd, options=manifest.recommender_options)
        self.contexts = {name: replace(context, model=manifest.protocol.get_model(name)) for name in manifest.methods}
        self._world = SimulationWorld(context, settings["users_data"], settings["options"])
        self._calls = self._open_recommenders()
        for simulator in settings["models"].keys() - {POPULARITY_RULE}:
            USER_CLASSES[simulator].warm_up(self._world)
        for model in {*settings["models"].values(), settings["recommender_model"]} - {"none"}:
            Resources(replace(context, model=model)).model(owner="")

    def train(
        self, scheduler: Scheduler, replies: SqliteReplyCache, concurrency: int, unfinished: Collection[str]
    ) -> None:
        """Train the planner, if it takes part. Its episodes count against the budget as cases do."""
        try:
            for episode in self._train_planner(scheduler.budget, replies, concurrency):
                scheduler.budget.record_row(episode["row"])
        except ModelError as error:
            scheduler.stop("model", f"{PLANNER} could not be trained. {error}")

    def run(
        self, case: Case, variant: Variant, context: Context, replies: SqliteReplyCache
    ) -> tuple[PlayedSession, Exception | None]:
        """Play one case. Its outcome depends on the folder, the case and the variant alone."""
        memory = None
        if variant.method == PLANNER and not case.truth:  # in `fidelity`, the name is a simulator's
            memory = self._world.get_or_compute("experience", self._load_planner_memory)
        return self._play(case, variant.method, context, replies, memory, learns=False)

    def score(self, case: Case, variant: Variant, outcome: PlayedSession) -> ResultRow:
        """Return the rewards, or the agreement with the real user, that the session has recorded."""
        return outcome.session.build_row(case, variant.label, outcome.outcome)

    def _open_recommenders(self) -> dict[str, RecommenderCall]:
        endpoints = self._endpoints
        if not endpoints:
            return {}
        return {
            name: open_recommender_call(
                Endpoint(address, endpoints["rate"], endpoints["deadline"]), self.contexts[name]
            )
            for name, address in endpoints["addresses"].items()
            if name not in POLICIES
        }

    def _play(
        self,
        case: Case,
        name: str,
        context: Context,
        replies: SqliteReplyCache,
        memory: PlannerMemory | None,
        learns: bool,
    ) -> tuple[PlayedSession, Exception | None]:
        session = Session(self._world, self._settings, context)

        def play_as_method(_: dict[str, Any], context: Context) -> dict[str, Any]:
            if case.truth:
                session.judge_case(case, name)
            else:
                session.simulate_case(case, name, self._calls.get(name), memory, learns)
            return {"items": [], "usage": session.total_usage()}

        outcome, error = invoke_on_case(play_as_method, case, 0, context, replies)
        return PlayedSession(session, outcome), error

    def _train_planner(
        self, budget: CostBudget, replies: SqliteReplyCache, concurrency: int
    ) -> Iterator[TrainingEpisode]:
        """Yield the stored episodes, and then play and store new ones while the budget allows."""
        total = len(self._folder.manifest.rehearsal)
        episodes = self._read_training_episodes()
        yield from episodes
        if len(episodes) >= total:
            return
        first_start = len(episodes) - len(episodes) % MEMORY_REFRESH_INTERVAL
        for start in track_progress(range(first_start, total, MEMORY_REFRESH_INTERVAL), f"Training {PLANNER}"):
            play = partial(self._play_training_episode, self._build_planner_memory(episodes[:start]), replies)
            end = min(start + MEMORY_REFRESH_INTERVAL, total)
            while len(episodes) < end:
                affordable = next((count for count in range(concurrency, 0, -1) if budget.can_afford(count)), 0)
                if not affordable:
                    return
                numbers = range(len(episodes), min(len(episodes) + affordable, end))
                new_episodes = map_in_threads(play, numbers, len(numbers))
                episodes += new_episodes
                self._write_training_episodes(episodes)
                yield from new_episodes

    def _play_training_episode(self, memory: PlannerMemory, replies: SqliteReplyCache, number: int) -> TrainingEpisode:
        user = self._folder.manifest.rehearsal[number]
        case = Case(user, {"user": user}, [])
        context = self.contexts[PLANNER]
        context = replace(context, memory=f"{context.memory} rehearsal {number}", cache=True)
        (session, outcome), error = self._play(case, PLANNER, context, replies, memory, learns=True)
        if error:
            raise error
        row = session.build_row(case, PLANNER, outcome)
        row["transcript"] = []
        return TrainingEpisode(row=row, episode=session.episode)

    def _load_planner_memory(self) -> PlannerMemory:
        episodes = self._read_training_episodes()
        if len(episodes) < len(self._folder.manifest.rehearsal):
            raise RecgraphError("Its training is not finished.")
        return self._build_planner_memory(episodes)

    def _build_planner_memory(self, episodes: Sequence[TrainingEpisode]) -> PlannerMemory:
        return PlannerMemory([episode["episode"] for episode in episodes], self._world.engine)

    def _read_training_episodes(self) -> list[TrainingEpisode]:
        path = self._folder.path / PLANNER_EPISODES_FILE
        if PLANNER not in self.contexts or not path.exists():
            return []
        return read_versioned_json(path, FORMAT_VERSION)["episodes"]

    def _write_training_episodes(self, episodes: Sequence[TrainingEpisode]) -> None:
        rows = [episode["row"] for episode in episodes]
        report = {
            "episodes": len(rows),
            "users": len({row["case"] for row in rows}),
            "unusable_replies": int(sum(row["metrics"].get("unusable", 0) for row in rows)),
            "usage": {name: sum(row["usage"][name] for row in rows) for name in (*USAGE_KEYS, "seconds")},
            "notes": sorted({code for row in rows for code in row["notes"]}),
        }
        self._folder.write_json_lines(PLANNER_EPISODES_FILE, [{"format": FORMAT_VERSION, "episodes": episodes}])
        self._folder.write_training_reports({PLANNER: report})
