"""Plays one case of a simulation or of `fidelity`, and builds its result row."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...graphs.context import Context
from ...llm.usage import sum_usage
from ..blackbox.protocol import RecommenderCall, filter_usable_items
from ..episodes.episode import RecommenderTurn, run_episode
from ..execution.failures import RecommenderError
from ..metrics.scorer import CaseOutcome
from ..spec.cases import Case
from ..spec.episode import SimulationSettings, TranscriptTurn
from ..store.run_folder import ResultRow
from .billp.experience import PlannerEpisode, PlannerMemory
from .billp.planner import Planner, recommend_greedy
from .community import Community
from .config import POPULARITY_RULE, SIMULATORS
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
_NOTE_CODE_BY_FAULT = {"unknown": "unknown_shown", "repeated": "shown_again", "too_few": "short_page"}


class Session:
    """One case while it is played: its users, its transcript, its model usage and its notes."""

    def __init__(self, world: SimulationWorld, settings: SimulationSettings, context: Context) -> None:
        self._world = world
        self._settings = settings
        self._context = context
        self._backends: list[tuple[UserBackend, str]] = []
        """Each backend, with the note code under which its unusable replies are reported."""
        self._recommender_usage: list[Mapping[str, Any]] = []
        self._recommender_note_codes: list[str] = []
        self._metrics: dict[str, float] = {}
        self._transcript: list[TranscriptTurn] = []
        self._accepted_items: list[str] = []
        self.episode: PlannerEpisode | None = None
        """What the planner has learned from the case. None unless it was learning."""

    def judge_case(self, case: Case, simulator: str) -> None:
        """Play a case of `fidelity`. The simulator gets the shuffled items, and nothing else of it."""
        items = case.ask["candidates"]
        rows = self._world.engine.rows(items)
        if simulator == POPULARITY_RULE:
            verdicts = judge_by_popularity(self._world, rows)
        else:
            verdicts = self._build_user(simulator, case.id).judge_items(rows)
        verdict_by_item = dict(zip(items, verdicts, strict=True))
        self._accepted_items = [item for item, verdict in verdict_by_item.items() if verdict and verdict.takes]
        self._metrics = compute_fidelity_metrics(case, verdict_by_item)

    def simulate_case(
        self,
        case: Case,
        name: str,
        call: RecommenderCall | None,
        experience: PlannerMemory | None,
        learns: bool,
    ) -> None:
        """Play one user's episode, or all the rounds of a RecAgent community.

        Args:
            case: Names the `user`, or the `users` of a community.
            name: The recommender's name, for error messages.
            call: The recommender. None for the greedy policy and for the planner.
            experience: The planner's memory, if the planner is to recommend.
            learns: Whether the planner records what it learns, in `episode`.

        Raises:
            ModelError: If a call to the recommender fails.
        """
        simulator = str(self._settings["simulator"])
        user_ids = case.ask.get("users") or [case.ask["user"]]
        users: list[Any] = [self._build_user(simulator, user_id) for user_id in user_ids]

        recommend: Callable[[SimulatedUser], list[str]] = recommend_greedy
        if call:
            recommend = partial(self._call_recommender, name, call)
        planner = None
        if experience:
            model = self._context.model or "none"
            backend = self._build_backend(model, "unusable_reply", "planner", case.id)
            planner = Planner(users[0], backend, experience, SIMULATORS[simulator].max_reward, learns)

        if simulator == "recagent":
            community = Community(users, self._world, self._settings["k"])
            self._transcript += community.run_rounds(recommend, self._settings["pages"])
            simulator_metrics = community.compute_metrics()
        else:
            (user,) = users
            simulator_metrics = self._run_single_user(user, recommend, planner)
        if planner and learns:
            self.episode = planner.finish_episode()

        rewards = [reward for user in users for reward in user.rewards]
        self._metrics = {
            "reward": sum(rewards) / len(users),
            "length": len(rewards) / len(users),
            **simulator_metrics,
        }
        if rewards:
            self._metrics["step_reward"] = sum(rewards) / len(rewards)

    def total_usage(self) -> dict[str, Any]:
        """Return the model usage of the recommender and the users together."""
        backend_usage = [backend.model.usage for backend, _ in self._backends if backend.model]
        return sum_usage([*self._recommender_usage, *backend_usage])

    def build_row(self, case: Case, name: str, outcome: CaseOutcome) -> ResultRow:
        """Return the case's result row. A failed episode earns no reward; the reports add its other scores."""
        metrics = dict(self._metrics)
        if unusable_counts := [backend.unusable_replies for backend, _ in self._backends if backend.model]:
            metrics["unusable"] = float(sum(unusable_counts))
        if outcome.error:
            metrics = compute_fidelity_metrics(case, None) if case.truth else {"reward": 0.0}

        clicked = [item for turn in self._transcript for item in turn.get("clicks", ())]
        row = ResultRow(
            case=case.id,
            method=name,
            items=self._accepted_items or clicked,
            metrics=metrics,
            usage=outcome.usage,
            notes=self._collect_note_codes(),
            error=outcome.error,
        )
        if not case.truth:
            row["transcript"] = self._transcript
        return row

    def _run_single_user(
        self,
        user: SimulatedUser,
        recommend: Callable[[SimulatedUser], list[str]],
        planner: Planner | None,
    ) -> dict[str, float]:
        """Play the user's episode into the transcript, and return their simulator's metrics."""

        def show_page(_: str) -> RecommenderTurn:
            if planner:
                return RecommenderTurn(planner.recommend_next())
            return RecommenderTurn(recommend(user))

        for turn in run_episode(show_page, user, (), self._settings["pages"], str):
            self._transcript.append(user.annotate_turn(turn))
        metrics = user.finish_episode()
        user.annotate_turn(self._transcript[-1])  # adds what they said on leaving
        return metrics

    def _collect_note_codes(self) -> list[str]:
        codes = list(self._recommender_note_codes)
        unusable_codes = []
        for backend, unusable_code in self._backends:
            if not backend.model:
                continue
            codes += [note["code"] for note in backend.model.notes if note["code"] != "unusable_reply"]
            if backend.unusable_replies:
                unusable_codes.append(unusable_code)
        return list(dict.fromkeys(codes + unusable_codes))

    def _build_user(self, simulator: str, user_id: str) -> SimulatedUser:
        # In `fidelity` the simulator is the method under test, so an unusable reply is the method's.
        unusable_code = "unusable_user_reply" if self._settings["simulator"] else "unusable_reply"
        backend = self._build_backend(self._settings["models"][simulator], unusable_code, user_id)
        persona = self._world.population.build_persona(user_id)
        return USER_CLASSES[simulator](persona, self._world, backend)

    def _build_backend(self, model: str, unusable_code: str, *rng_key: object) -> UserBackend:
        options = self._settings["options"]
        limits = {name: value for name, value in options.items() if name.startswith("limits.")}
        context = replace(self._context, model=model, options=limits)
        backend = build_user_backend(self._world, context, *rng_key)
        self._backends.append((backend, unusable_code))
        return backend

    def _call_recommender(self, name: str, call: RecommenderCall, user: SimulatedUser) -> list[str]:
        """Return the user's next page. A failed call fails the episode, so that a later run retries it."""
        request = user.build_request(self._settings["k"])
        response = call(request, self._context)
        if response.fault:
            raise RecommenderError(f"The call to {name} failed: {response.reason}.", response.traceback)
        items, faults = filter_usable_items(response, request, self._world.engine.catalog.rows)
        self._recommender_usage.append(response.usage)
        self._recommender_note_codes += response.notes
        self._recommender_note_codes += [_NOTE_CODE_BY_FAULT[fault] for fault in faults]
        return items
