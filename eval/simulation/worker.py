"""The runner's unit of work in a simulation or in `fidelity`: from a case and a name to a row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...core.errors import RecgraphError
from ...core.files import read_versioned
from ...core.progress import progress
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from ...llm.cache import ReplyCache
from ..blackbox.per_agent import together
from ..blackbox.protocol import Address, Call
from ..blackbox.resolve import open_call
from ..execution.invoke import SPENT, answer_case
from ..spec.cases import Case
from ..store.run_folder import FORMAT, TRAINING, Row, RunFolder
from .billp.experience import Episode, Experience
from .config import POLICIES, RULE, Reach, Rules
from .sessions import USERS, Session
from .world import World

REHEARSALS = "billp.json"
REFRESH = 10
"""The planner's memories take in its episodes so many at a time."""


class Simulation:
    def __init__(self, folder: RunFolder, contexts: dict[str, Context], reach: Reach | None) -> None:
        """Whatever must be trained or loaded is, so that no episode's seconds include it."""
        self._folder, self._contexts = folder, contexts
        self._rules: Rules = folder.about["simulation"]
        context = next(iter(contexts.values()))
        self._world = World(context, self._rules["users_data"], self._rules["options"])
        self._calls: dict[str, Call] = {}
        theirs = replace(context, model=self._rules["recommender_model"])
        for name, address in reach["addresses"].items() if reach else ():
            if reach and name not in POLICIES:
                self._calls[name] = open_call(Address(address, reach["rate"], reach["deadline"]), theirs)
        for name in self._rules["models"].keys() - {RULE}:
            USERS[name].prepare(self._world)
        for model in {*self._rules["models"].values(), theirs.model} - {"none"}:
            Resources(replace(context, model=model)).model(owner="")

    def row(self, case: Case, name: str, context: Context, replies: ReplyCache) -> tuple[Row, Exception | None]:
        """It depends on the folder, the case and the name alone. `context.memory` is the case's own."""
        experience = self._world.once("experience", self._experience) if name == "billp" and not case.truth else None
        return self._play(case, name, context, replies, experience, learns=False)[:2]

    def rehearse(self, room: Callable[[], int], replies: ReplyCache) -> Iterator[Row]:
        """Train the planner, as many episodes at a time as there is `room` for. Earlier sittings' rows come first."""
        users, done = self._folder.about.get("rehearsal", []), self._rehearsals()
        yield from (own["row"] for own in done)
        ends = range(len(done) // REFRESH * REFRESH + REFRESH, len(users) + REFRESH, REFRESH)
        for end in progress(ends, "Training billp") if len(done) < len(users) else ():
            experience = Experience([own["episode"] for own in done[: end - REFRESH]], self._world.engine)
            while wave := range(len(done), min(len(done) + room(), end, len(users))):
                new = together(partial(self._rehearse, experience, replies), wave, len(wave))
                done += new
                self._keep(done)
                yield from (own["row"] for own in new)
            if len(done) < min(end, len(users)):
                return

    def _rehearse(self, experience: Experience, replies: ReplyCache, number: int) -> dict[str, Any]:
        user, base = self._folder.about["rehearsal"][number], self._contexts["billp"]
        context = replace(base, memory=f"{base.memory} rehearsal {number}", cache=True)
        row, error, episode = self._play(Case(user, {"user": user}, []), "billp", context, replies, experience, True)
        if error:
            raise error
        return {"row": {**row, "transcript": []}, "episode": episode}

    def _play(
        self, case: Case, name: str, context: Context, replies: ReplyCache, experience: Experience | None, learns: bool
    ) -> tuple[Row, Exception | None, Episode | None]:
        session = Session(self._world, self._rules, context)

        def episode(_: dict[str, Any], context: Context) -> dict[str, Any]:
            if case.truth:
                session.judge(case, name)
            else:
                session.play(case, name, self._calls.get(name), experience, learns)
            return {"items": [], "usage": session.usage()}

        outcome, error = answer_case(episode, case, 0, context, replies)
        return session.row(case, name, outcome), error, session.episode

    def _experience(self) -> Experience:
        if len(done := self._rehearsals()) < len(self._folder.about["rehearsal"]):
            raise RecgraphError("Its training is not finished.")
        return Experience([own["episode"] for own in done], self._world.engine)

    def _rehearsals(self) -> list[dict[str, Any]]:
        path = self._folder.path / REHEARSALS
        return read_versioned(path, FORMAT)["episodes"] if path.exists() and "billp" in self._contexts else []

    def _keep(self, done: Sequence[dict[str, Any]]) -> None:
        rows = [own["row"] for own in done]
        training = {
            "episodes": len(rows),
            "users": len({row["case"] for row in rows}),
            "unusable_replies": int(sum(row["metrics"].get("unusable", 0) for row in rows)),
            "usage": {name: sum(row["usage"][name] for row in rows) for name in (*SPENT, "seconds")},
            "notes": sorted({code for row in rows for code in row["notes"]}),
        }
        self._folder.write(REHEARSALS, [{"format": FORMAT, "episodes": done}])
        self._folder.write(TRAINING, [{"format": FORMAT, "methods": {"billp": training}}])
