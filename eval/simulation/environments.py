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
TERMINATION_PROBABILITY = 0.025
"""The chance that a step ends an episode that has no set length."""
OBSERVATION_LENGTH = 50
"""How many of the user's latest items an observation has."""
Observation = dict[str, Any]


class SimulatedUserEnv(gymnasium.Env[Observation, int]):
    """An environment in which each step recommends one item to a simulated user.

    An action is a place in `items`. An observation has the user's place in `users`, and their latest `items` and
    `ratings` (1 to 5), oldest first, after padding with -1 and 0.
    """

    def __init__(self, simulator: str, context: Context | None, steps: int | None) -> None:
        if simulator not in ENVIRONMENTS:
            raise RecgraphError(f"There is no environment {simulator!r}. {format_choices(simulator, ENVIRONMENTS)}")
        if steps is not None and steps < 1:
            raise RecgraphError(f"steps is {steps}. Give 1 or more, or leave it out for episodes that end at random.")
        resources = Resources(context)
        simulator_options, limits = split_simulator_options(resources.context.options, [simulator])
        model = resolve_simulator_model(simulator, resources)
        split = build_simulation_split(resources, training_seed=0)
        self._context = replace(resources.context, data=split.data, model=model, options=limits)
        self._world = SimulationWorld(self._context, split.users_data, simulator_options)
        self._user_class = USER_CLASSES[simulator]
        self._user_class.warm_up(self._world)
        self._max_steps = steps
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
        """Start an episode with a user drawn at random, or with the one whose id is `options["user"]`."""
        super().reset(seed=seed)
        random_user = self.users[self.np_random.integers(len(self.users))]
        user = str((options or {}).get("user", random_user))
        if user not in self._world.population.user_index:
            raise RecgraphError(f"The data has no user {user!r}. Give one of the environment's `users`.")
        backend = build_user_backend(self._world, self._context, user)
        self._user = self._user_class(self._world.population.build_persona(user), self._world, backend)
        if isinstance(self._user, SuberUser):
            self._user.rng = self.np_random
        return self._observe(self._user), {"user": user}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Show the user one item. After an unusable reply the reward is 0, and `info["unusable"]` is true."""
        user = self._user
        if user is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        if not self.action_space.contains(action):
            raise RecgraphError(f"The action is {action!r}. Give a whole number from 0 to {len(self.items) - 1}.")
        length_before = len(user.history_rows)
        cost_before = _get_cost(user)
        user.react_to_page([int(action)])
        info = {
            "item": self.items[int(action)],
            "unusable": len(user.history_rows) == length_before,
            "cost_usd": _get_cost(user) - cost_before,
        }
        terminated = self._max_steps is None and bool(self.np_random.random() < TERMINATION_PROBABILITY)
        truncated = self._max_steps is not None and len(user.rewards) >= self._max_steps
        return self._observe(user), user.rewards[-1], terminated, truncated, info

    def _observe(self, user: SimulatedUser) -> Observation:
        padding = max(OBSERVATION_LENGTH - len(user.history_rows), 0)
        return {
            "user": np.int64(self._world.population.user_index[user.persona.id]),
            "items": np.array([-1] * padding + user.history_rows[-OBSERVATION_LENGTH:], np.int64),
            "ratings": np.array([0] * padding + user.history_stars[-OBSERVATION_LENGTH:], np.float32),
        }


def make_environment(simulator: str, context: Context | None, steps: int | None) -> SimulatedUserEnv:
    """Return an environment with no wrapper, and with a spec from which Gymnasium can make more."""
    env = SimulatedUserEnv(simulator, context, steps)
    kwargs = {"simulator": simulator, "context": context, "steps": steps}
    env.spec = EnvSpec(f"recgraph/{simulator}-v0", f"{__name__}:SimulatedUserEnv", order_enforce=False, kwargs=kwargs)
    return env


def _get_cost(user: SimulatedUser) -> float:
    """Return what the user's model has cost so far, in US dollars."""
    if not user.backend.model:
        return 0.0
    return user.backend.model.usage["cost_usd"]
