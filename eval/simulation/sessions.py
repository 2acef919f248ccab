"""One case while it is played: its users, its recommender, and what they have spent and got wrong."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...core.errors import ModelError
from ...graphs.context import Context
from ..blackbox.protocol import Call, usable
from ..episodes.episode import Offer, play
from ..execution.invoke import SPENT
from ..metrics.scorer import Outcome
from ..spec.cases import Case
from ..spec.episode import Turn
from ..store.run_folder import Row
from .billp.experience import Episode, Experience
from .billp.planner import Planner, greedy
from .community import Community
from .config import RULE, SIMULATORS, Rules
from .fidelity.metrics import by_popularity, fidelity_metrics
from .user_backends import Mind, mind_for
from .users.agent4rec import Agent4Rec
from .users.base import Visitor
from .users.billp import Quitter
from .users.lusim import Lusim
from .users.recagent import RecAgent
from .users.suber import Suber
from .world import World

USERS: dict[str, type[Visitor]] = {
    "agent4rec": Agent4Rec,
    "recagent": RecAgent,
    "suber": Suber,
    "lusim": Lusim,
    "billp": Quitter,
}
_FAULTS = {"unknown": "unknown_shown", "repeated": "shown_again", "too_few": "short_page"}


class Session:
    def __init__(self, world: World, rules: Rules, context: Context) -> None:
        self._world, self._rules, self._context = world, rules, context
        self._minds: list[tuple[Mind, str]] = []
        """Each with the code under which its unusable replies are noted."""
        self._spent: list[Mapping[str, Any]] = []
        self._codes: list[str] = []
        self._metrics: dict[str, float] = {}
        self._transcript: list[Turn] = []
        self._taken: list[str] = []
        self.episode: Episode | None = None
        """What the planner has learned from it."""

    def judge(self, case: Case, simulator: str) -> None:
        """A case of `fidelity`. The simulator gets the shuffled items, and nothing else of the case."""
        items = case.ask["candidates"]
        judge = partial(by_popularity, self._world) if simulator == RULE else self._user(simulator, case.id).judge
        verdicts = dict(zip(items, judge(self._world.engine.rows(items)), strict=True))
        self._taken = [item for item, own in verdicts.items() if own and own.takes]
        self._metrics = fidelity_metrics(case, verdicts)

    def play(self, case: Case, name: str, call: Call | None, experience: Experience | None, learns: bool) -> None:
        simulator, pages = str(self._rules["simulator"]), self._rules["pages"]
        users: list[Any] = [self._user(simulator, user) for user in case.ask.get("users") or [case.ask["user"]]]
        page: Callable[[Visitor], list[str]] = partial(self._page, name, call) if call else greedy
        planner = None
        if experience:
            mind = self._mind(self._rules["recommender_model"], "unusable_reply", "planner", case.id)
            planner = Planner(users[0], mind, experience, SIMULATORS[simulator].top, learns)
        if simulator == "recagent":
            community = Community(users, self._world, self._rules["k"])
            self._transcript += community.live(page, pages)
            own = community.measures()
        else:
            (user,) = users
            for turn in play(lambda _: Offer(planner.page() if planner else page(user)), user, (), pages, str):
                self._transcript.append(user.annotate(turn))
            own = user.leave()
            user.annotate(self._transcript[-1])
        self.episode = planner.finish() if planner and learns else None
        rewards = [reward for user in users for reward in user.rewards]
        self._metrics = {"reward": sum(rewards) / len(users), "length": len(rewards) / len(users), **own}
        self._metrics |= {"step_reward": sum(rewards) / len(rewards)} if rewards else {}

    def usage(self) -> dict[str, Any]:
        spent: list[Any] = [*self._spent, *(mind.model.usage for mind, _ in self._minds if mind.model)]
        return {name: sum(own.get(name, 0) for own in spent) for name in SPENT}

    def row(self, case: Case, name: str, outcome: Outcome) -> Row:
        """A failed episode earns no reward, and has no other measure."""
        minds = [(mind, code) for mind, code in self._minds if mind.model]
        codes = [own["code"] for mind, _ in minds if mind.model for own in mind.model.notes]
        codes = [*self._codes, *(own for own in codes if own != "unusable_reply"), *(c for m, c in minds if m.unusable)]
        metrics = self._metrics | ({"unusable": float(sum(mind.unusable for mind, _ in minds))} if minds else {})
        if outcome.error:
            metrics = fidelity_metrics(case, None) if case.truth else {"reward": 0.0}
        row = Row(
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

    def _user(self, simulator: str, user: str) -> Visitor:
        code = "unusable_user_reply" if self._rules["simulator"] else "unusable_reply"
        mind = self._mind(self._rules["models"][simulator], code, user)
        return USERS[simulator](self._world.people.person(user), self._world, mind)

    def _mind(self, model: str, code: str, *key: object) -> Mind:
        limits = {name: value for name, value in self._rules["options"].items() if name.startswith("limits.")}
        self._minds.append((mind_for(self._world, replace(self._context, model=model, options=limits), *key), code))
        return self._minds[-1][0]

    def _page(self, name: str, call: Call, user: Visitor) -> list[str]:
        """A call that fails fails the episode, so that a later run tries it again."""
        ask = user.ask(self._rules["k"])
        answer = call(ask, replace(self._context, model=self._rules["recommender_model"]))
        if answer.fault:
            raise ModelError(f"The call to {name} failed: {answer.reason}.")
        items, faults = usable(answer, ask, self._world.engine.catalog.rows)
        self._spent.append(answer.usage)
        self._codes += [*answer.notes, *(_FAULTS[fault] for fault in faults)]
        return items
