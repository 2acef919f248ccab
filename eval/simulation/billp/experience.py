"""The planner's three memories, which last across episodes: lessons, the actor's and the critic's."""

from collections.abc import Sequence

import numpy as np
from typing_extensions import TypedDict

from ....recsys.engine.base import Engine
from ..preference_model import l2_normalize

STATE_LENGTH, LESSONS_PER_EPISODE = 10, 2
"""A state is so many of the user's latest items. An episode starts with so many lessons."""


class PlannerStep(TypedDict):
    state: list[str]
    item: str
    good: bool
    """Whether its advantage was not negative."""
    value: float


class PlannerEpisode(TypedDict):
    steps: list[PlannerStep]
    lesson: str


class PlannerMemory:
    """It never changes, so the episodes that share it may run in any order."""

    def __init__(self, episodes: Sequence[PlannerEpisode], engine: Engine) -> None:
        self._engine = engine
        self._steps = [step for episode in episodes for step in episode["steps"]]
        self._taught = [episode for episode in episodes if episode["lesson"] and episode["steps"]]
        self._states = self._keys([step["state"] for step in self._steps])
        self._openings = self._keys([episode["steps"][0]["state"] for episode in self._taught])

    def retrieve_lessons(self, state: list[str]) -> list[str]:
        return [self._taught[at]["lesson"] for at in self._nearest(self._openings, state, LESSONS_PER_EPISODE)]

    def retrieve_steps(self, state: list[str], count: int) -> list[PlannerStep]:
        """From the states most like this one, the nearest first."""
        return [self._steps[at] for at in self._nearest(self._states, state, count)]

    def _nearest(self, keys: np.ndarray, state: list[str], count: int) -> list[int]:
        return np.argsort(-keys @ self._keys([state])[0], kind="stable")[:count].tolist() if len(keys) else []

    def _keys(self, states: list[list[str]]) -> np.ndarray:
        return np.array(
            [l2_normalize(self._engine.item_vectors(self._engine.rows(state)).sum(axis=0)) for state in states]
        )
