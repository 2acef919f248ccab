"""One case while it is played: its users, its recommender, and what they have spent and got wrong."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...core.errors import ModelError
from ...graphs.context import Context
from ..blackbox.protocol import RecommenderCall, filter_usable_items
from ..episodes.episode import RecommenderTurn, run_episode
from ..execution.invoke import USAGE_KEYS
from ..metrics.scorer import CaseOutcome
from ..spec.cases import Case
from ..spec.episode import TranscriptTurn
from ..store.run_folder import ResultRow
from .billp.experience import PlannerEpisode, PlannerMemory
from .billp.planner import Planner, recommend_greedy
from .community import Community
from .config import POPULARITY_RULE, SIMULATORS, SimulationSettings
from .fidelity.metrics import compute_fidelity_metrics, judge_by_popularity
from .user_backends import UserBackend, build_user_backend
from .users.agent4rec import Agent4RecUser
from .users.base import SimulatedUser
from .users.billp import BillpUser
from .users.lusim import LusimUser
from .users.recagent import RecAgentUser
from .users.suber import SuberUser
from .world import SimulationWorld

USER_CLASSES: dict[str, type[SimulatedUser]] = {
    "agent4rec": Agent4RecUser,
    "recagent": RecAgentUser,
    "suber": SuberUser,
    "lusim": LusimUser,
    "billp": BillpUser,
}
_FAULTS = {"unknown": "unknown_shown", "repeated": "shown_again", "too_few": "short_page"}


class Session:
    def __init__(self, world: SimulationWorld, rules: SimulationSettings, context: Context) -> None:
        self._world, self._rules, self._context = world, rules, context
        self._minds: list[tuple[UserBackend, str]] = []
        """Each with the code under which its unusable replies are noted."""
        self._spent: list[Mapping[str, Any]] = []
        self._codes: list[str] = []
        self._metrics: dict[str, float] = {}
        self._transcript: list[TranscriptTurn] = []
        self._taken: list[str] = []
        self.episode: PlannerEpisode | None = None
        """What the planner has learned from it."""

    def judge_case(self, case: Case, simulator: str) -> None:
        """A case of `fidelity`. The simulator gets the shuffled items, and nothing else of the case."""
        items = case.ask["candidates"]
        judge = (
            partial(judge_by_popularity, self._world)
            if simulator == POPULARITY_RULE
            else self._user(simulator, case.id).judge_items
        )
        verdicts = dict(zip(items, judge(self._world.engine.rows(items)), strict=True))
        self._taken = [item for item, own in verdicts.items() if own and own.takes]
        self._metrics = compute_fidelity_metrics(case, verdicts)

    def simulate_case(
        self, case: Case, name: str, call: RecommenderCall | None, experience: PlannerMemory | None, learns: bool
    ) -> None:
        simulator, pages = str(self._rules["simulator"]), self._rules["pages"]
        users: list[Any] = [self._user(simulator, user) for user in case.ask.get("users") or [case.ask["user"]]]
        page: Callable[[SimulatedUser], list[str]] = partial(self._page, name, call) if call else recommend_greedy
        planner = None
        if experience:
            mind = self._mind(self._rules["recommender_model"], "unusable_reply", "planner", case.id)
            planner = Planner(users[0], mind, experience, SIMULATORS[simulator].max_reward, learns)
        if simulator == "recagent":
            community = Community(users, self._world, self._rules["k"])
            self._transcript += community.run_rounds(page, pages)
            own = community.compute_metrics()
        else:
            (user,) = users
            for turn in run_episode(
                lambda _: RecommenderTurn(planner.recommend_next() if planner else page(user)), user, (), pages, str
            ):
                self._transcript.append(user.annotate_turn(turn))
            own = user.finish_episode()
            user.annotate_turn(self._transcript[-1])
        self.episode = planner.finish_episode() if planner and learns else None
        rewards = [reward for user in users for reward in user.rewards]
        self._metrics = {"reward": sum(rewards) / len(users), "length": len(rewards) / len(users), **own}
        self._metrics |= {"step_reward": sum(rewards) / len(rewards)} if rewards else {}

    def total_usage(self) -> dict[str, Any]:
        spent: list[Any] = [*self._spent, *(mind.model.usage for mind, _ in self._minds if mind.model)]
        return {name: sum(own.get(name, 0) for own in spent) for name in USAGE_KEYS}

    def build_row(self, case: Case, name: str, outcome: CaseOutcome) -> ResultRow:
        """A failed episode earns no reward, and has no other measure."""
        minds = [(mind, code) for mind, code in self._minds if mind.model]
        codes = [own["code"] for mind, _ in minds if mind.model for own in mind.model.notes]
        codes = [
            *self._codes,
            *(own for own in codes if own != "unusable_reply"),
            *(c for m, c in minds if m.unusable_replies),
        ]
        metrics = self._metrics | (
            {"unusable": float(sum(mind.unusable_replies for mind, _ in minds))} if minds else {}
        )
        if outcome.error:
            metrics = compute_fidelity_metrics(case, None) if case.truth else {"reward": 0.0}
        row = ResultRow(
            case=case.id,
            method=name,
            items=self._taken or [item for turn in self._transcript for item in turn.get("clicks", ())],
            metrics=metrics,
            usage=outcome.usage,
            notes=list(dict.fromkeys(codes)),
            error=outcome.error,
        )
        if not case.truth:
            row["transcript"] = self._transcript
        return row

    def _user(self, simulator: str, user: str) -> SimulatedUser:
        code = "unusable_user_reply" if self._rules["simulator"] else "unusable_reply"
        mind = self._mind(self._rules["models"][simulator], code, user)
        return USER_CLASSES[simulator](self._world.population.build_persona(user), self._world, mind)

    def _mind(self, model: str, code: str, *key: object) -> UserBackend:
        limits = {name: value for name, value in self._rules["options"].items() if name.startswith("limits.")}
        self._minds.append(
            (build_user_backend(self._world, replace(self._context, model=model, options=limits), *key), code)
        )
        return self._minds[-1][0]

    def _page(self, name: str, call: RecommenderCall, user: SimulatedUser) -> list[str]:
        """A call that fails fails the episode, so that a later run tries it again."""
        ask = user.build_request(self._rules["k"])
        answer = call(ask, replace(self._context, model=self._rules["recommender_model"]))
        if answer.fault:
            raise ModelError(f"The call to {name} failed: {answer.reason}.")
        items, faults = filter_usable_items(answer, ask, self._world.engine.catalog.rows)
        self._spent.append(answer.usage)
        self._codes += [*answer.notes, *(_FAULTS[fault] for fault in faults)]
        return items
