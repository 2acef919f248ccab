"""The runner's unit of work in a simulation or in `fidelity`: from a case and a name to a row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...core.errors import RecgraphError
from ...core.files import read_versioned_json
from ...core.progress import track_progress
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...llm.cache import SqliteReplyCache
from ..blackbox.protocol import Endpoint, RecommenderCall
from ..blackbox.resolve import open_recommender_call
from ..execution.invoke import USAGE_KEYS, invoke_on_case
from ..execution.scheduler import map_in_threads
from ..spec.cases import Case
from ..store.run_folder import FORMAT_VERSION, TRAINING_FILE, ResultRow, RunFolder
from .billp.experience import PlannerEpisode, PlannerMemory
from .config import POLICIES, POPULARITY_RULE, Endpoints
from .sessions import USER_CLASSES, Session
from .world import SimulationWorld

PLANNER_EPISODES_FILE = "billp.json"
MEMORY_REFRESH_INTERVAL = 10
"""The planner's memories take in its episodes so many at a time."""


class SimulationWorker:
    def __init__(self, folder: RunFolder, contexts: dict[str, Context], reach: Endpoints | None) -> None:
        """Whatever must be trained or loaded is, so that no episode's seconds include it."""
        self._folder, self._contexts = folder, contexts
        assert folder.manifest.simulation is not None
        self._rules = folder.manifest.simulation
        context = next(iter(contexts.values()))
        self._world = SimulationWorld(context, self._rules["users_data"], self._rules["options"])
        self._calls: dict[str, RecommenderCall] = {}
        theirs = replace(context, model=self._rules["recommender_model"])
        for name, address in reach["addresses"].items() if reach else ():
            if reach and name not in POLICIES:
                self._calls[name] = open_recommender_call(Endpoint(address, reach["rate"], reach["deadline"]), theirs)
        for name in self._rules["models"].keys() - {POPULARITY_RULE}:
            USER_CLASSES[name].warm_up(self._world)
        for model in {*self._rules["models"].values(), theirs.model} - {"none"}:
            Resources(replace(context, model=model)).model(owner="")

    def run_case(
        self, case: Case, name: str, context: Context, replies: SqliteReplyCache
    ) -> tuple[ResultRow, Exception | None]:
        """It depends on the folder, the case and the name alone. `context.memory` is the case's own."""
        experience = (
            self._world.get_or_compute("experience", self._experience) if name == "billp" and not case.truth else None
        )
        return self._play(case, name, context, replies, experience, learns=False)[:2]

    def train_planner(self, room: Callable[[], int], replies: SqliteReplyCache) -> Iterator[ResultRow]:
        """Train the planner, as many episodes at a time as there is `room` for. Earlier sittings' rows come first."""
        users, done = self._folder.manifest.rehearsal, self._rehearsals()
        yield from (own["row"] for own in done)
        ends = range(
            len(done) // MEMORY_REFRESH_INTERVAL * MEMORY_REFRESH_INTERVAL + MEMORY_REFRESH_INTERVAL,
            len(users) + MEMORY_REFRESH_INTERVAL,
            MEMORY_REFRESH_INTERVAL,
        )
        for end in track_progress(ends, "Training billp") if len(done) < len(users) else ():
            experience = PlannerMemory(
                [own["episode"] for own in done[: end - MEMORY_REFRESH_INTERVAL]], self._world.engine
            )
            while wave := range(len(done), min(len(done) + room(), end, len(users))):
                new = map_in_threads(partial(self._rehearse, experience, replies), wave, len(wave))
                done += new
                self._keep(done)
                yield from (own["row"] for own in new)
            if len(done) < min(end, len(users)):
                return

    def _rehearse(self, experience: PlannerMemory, replies: SqliteReplyCache, number: int) -> dict[str, Any]:
        user, base = self._folder.manifest.rehearsal[number], self._contexts["billp"]
        context = replace(base, memory=f"{base.memory} rehearsal {number}", cache=True)
        row, error, episode = self._play(Case(user, {"user": user}, []), "billp", context, replies, experience, True)
        if error:
            raise error
        return {"row": {**row, "transcript": []}, "episode": episode}

    def _play(
        self,
        case: Case,
        name: str,
        context: Context,
        replies: SqliteReplyCache,
        experience: PlannerMemory | None,
        learns: bool,
    ) -> tuple[ResultRow, Exception | None, PlannerEpisode | None]:
        session = Session(self._world, self._rules, context)

        def episode(_: dict[str, Any], context: Context) -> dict[str, Any]:
            if case.truth:
                session.judge_case(case, name)
            else:
                session.simulate_case(case, name, self._calls.get(name), experience, learns)
            return {"items": [], "usage": session.total_usage()}

        outcome, error = invoke_on_case(episode, case, 0, context, replies)
        return session.build_row(case, name, outcome), error, session.episode

    def _experience(self) -> PlannerMemory:
        if len(done := self._rehearsals()) < len(self._folder.manifest.rehearsal):
            raise RecgraphError("Its training is not finished.")
        return PlannerMemory([own["episode"] for own in done], self._world.engine)

    def _rehearsals(self) -> list[dict[str, Any]]:
        path = self._folder.path / PLANNER_EPISODES_FILE
        return (
            read_versioned_json(path, FORMAT_VERSION)["episodes"] if path.exists() and "billp" in self._contexts else []
        )

    def _keep(self, done: Sequence[dict[str, Any]]) -> None:
        rows = [own["row"] for own in done]
        training = {
            "episodes": len(rows),
            "users": len({row["case"] for row in rows}),
            "unusable_replies": int(sum(row["metrics"].get("unusable", 0) for row in rows)),
            "usage": {name: sum(row["usage"][name] for row in rows) for name in (*USAGE_KEYS, "seconds")},
            "notes": sorted({code for row in rows for code in row["notes"]}),
        }
        self._folder.write_json_lines(PLANNER_EPISODES_FILE, [{"format": FORMAT_VERSION, "episodes": done}])
        self._folder.write_json_lines(TRAINING_FILE, [{"format": FORMAT_VERSION, "methods": {"billp": training}}])
