"""SUBER and LUSIM as Gymnasium environments. `recgraph.eval.environment` makes them."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from ...core.errors import RecgraphError, format_choices
from ...graphs.context import Context
from ...graphs.runtime.resources import Resources
from .config import split_simulator_options
from .personas import MAX_STARS
from .run_setup import build_simulation_split, resolve_simulator_model
from .sessions import USER_CLASSES
from .user_backends import build_user_backend
from .users.base import SimulatedUser
from .users.suber import SuberUser
from .world import SimulationWorld

ENVIRONMENTS = ("suber", "lusim")
TERMINATION_PROBABILITY, OBSERVATION_LENGTH = 0.025, 50
"""The chance that a step ends the episode, and how many of the user's latest items an observation has."""
Observation = dict[str, Any]


class SimulatedUserEnv(gymnasium.Env[Observation, int]):
    """An action is a place in `items`. An observation has the user's place in `users`, and their latest `items` and
    `ratings` (1 to 5), oldest first, after padding with -1 and 0."""

    def __init__(self, simulator: str, context: Context | None, steps: int | None) -> None:
        if simulator not in ENVIRONMENTS:
            raise RecgraphError(f"There is no environment {simulator!r}. {format_choices(simulator, ENVIRONMENTS)}")
        if steps is not None and steps < 1:
            raise RecgraphError(f"steps is {steps}. Give 1 or more, or leave it out for episodes that end at random.")
        resources = Resources(context)
        options, limits = split_simulator_options(resources.context.options, [simulator])
        model, split = resolve_simulator_model(simulator, resources), build_simulation_split(resources, 0)
        self._context = replace(resources.context, data=split.data, model=model, options=limits)
        self._world, self._kind, self._steps = (
            SimulationWorld(self._context, split.users_data, options),
            USER_CLASSES[simulator],
            steps,
        )
        self._kind.warm_up(self._world)
        self._user: SimulatedUser | None = None
        self.users: list[str] = list(self._world.population.user_index)
        self.items: list[str] = list(split.engine.catalog.ids)
        self.action_space = spaces.Discrete(len(self.items))  # type: ignore[assignment]
        self.observation_space = spaces.Dict(
            user=spaces.Discrete(len(self.users)),
            items=spaces.Box(-1, len(self.items) - 1, (OBSERVATION_LENGTH,), np.int64),
            ratings=spaces.Box(0, MAX_STARS, (OBSERVATION_LENGTH,), np.float32),
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """With a user drawn at random, or the one whose id is `options["user"]`."""
        super().reset(seed=seed)
        user = str((options or {}).get("user", self.users[self.np_random.integers(len(self.users))]))
        if user not in self._world.population.user_index:
            raise RecgraphError(f"The data has no user {user!r}. Give one of the environment's `users`.")
        mind = build_user_backend(self._world, self._context, user)
        self._user = self._kind(self._world.population.build_persona(user), self._world, mind)
        if isinstance(self._user, SuberUser):
            self._user.random = self.np_random
        return self._observe(self._user), {"user": user}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """After an unusable reply the reward is 0, and `info["unusable"]` is true."""
        if (user := self._user) is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if not self.action_space.contains(action):
            raise RecgraphError(f"The action is {action!r}. Give a whole number from 0 to {len(self.items) - 1}.")
        had, spent = len(user.history_rows), user.backend.model.usage["cost_usd"] if user.backend.model else 0.0
        user.react_to_page([int(action)])
        cost = user.backend.model.usage["cost_usd"] - spent if user.backend.model else 0.0
        info = {"item": self.items[int(action)], "unusable": len(user.history_rows) == had, "cost_usd": cost}
        ends = self._steps is None and bool(self.np_random.random() < TERMINATION_PROBABILITY)
        is_cut = self._steps is not None and len(user.rewards) >= self._steps
        return self._observe(user), user.rewards[-1], ends, is_cut, info

    def _observe(self, user: SimulatedUser) -> Observation:
        gap = max(OBSERVATION_LENGTH - len(user.history_rows), 0)
        return {
            "user": np.int64(self._world.population.user_index[user.persona.id]),
            "items": np.array([-1] * gap + user.history_rows[-OBSERVATION_LENGTH:], np.int64),
            "ratings": np.array([0] * gap + user.history_stars[-OBSERVATION_LENGTH:], np.float32),
        }


def make_environment(simulator: str, context: Context | None, steps: int | None) -> SimulatedUserEnv:
    """With no wrapper, and with a spec from which Gymnasium can make more."""
    given = {"simulator": simulator, "context": context, "steps": steps}
    made = SimulatedUserEnv(simulator, context, steps)
    made.spec = EnvSpec(f"recgraph/{simulator}-v0", f"{__name__}:SimulatedUserEnv", order_enforce=False, kwargs=given)
    return made
