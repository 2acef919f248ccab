"""The planner's three memories, which last across episodes: lessons, the actor's and the critic's."""

from collections.abc import Sequence

import numpy as np
from typing_extensions import TypedDict

from ....recsys.engine.base import Engine
from ....recsys.retrieval.dense import l2_normalize

STATE_LENGTH = 10
"""A state is this many of the user's latest items."""
LESSONS_PER_EPISODE = 2
"""How many lessons are retrieved at the start of an episode."""


class PlannerStep(TypedDict):
    """One recommendation. The actor reads `good`, and the critic reads `value`."""

    state: list[str]
    item: str
    good: bool
    """Whether its advantage was not negative."""
    value: float
    """Its reward plus the discounted value of the next state, and at least 0."""


class PlannerEpisode(TypedDict):
    """What the planner learned from one visit."""

    steps: list[PlannerStep]
    lesson: str


class PlannerMemory:
    """Earlier episodes, retrieved by the similarity of their states.

    It never changes, so the episodes that share it may run in any order.
    """

    def __init__(self, episodes: Sequence[PlannerEpisode], engine: Engine) -> None:
        self._engine = engine
        self._steps = [step for episode in episodes for step in episode["steps"]]
        self._step_vectors = self._embed_states([step["state"] for step in self._steps])
        with_lessons = [episode for episode in episodes if episode["lesson"] and episode["steps"]]
        self._lessons = [episode["lesson"] for episode in with_lessons]
        self._lesson_vectors = self._embed_states([episode["steps"][0]["state"] for episode in with_lessons])

    def retrieve_lessons(self, state: list[str]) -> list[str]:
        """Return the lessons of the episodes whose first states are most similar to this one."""
        nearest = self._find_nearest(self._lesson_vectors, state, LESSONS_PER_EPISODE)
        return [self._lessons[index] for index in nearest]

    def retrieve_steps(self, state: list[str], count: int) -> list[PlannerStep]:
        """Return the steps whose states are most similar to this one, the nearest first."""
        return [self._steps[index] for index in self._find_nearest(self._step_vectors, state, count)]

    def _find_nearest(self, vectors: np.ndarray, state: list[str], count: int) -> list[int]:
        if not len(vectors):
            return []
        query = self._embed_states([state])[0]
        return np.argsort(-vectors @ query, kind="stable")[:count].tolist()

    def _embed_states(self, states: list[list[str]]) -> np.ndarray:
        engine = self._engine
        sums = [engine.item_vectors(engine.rows(state)).sum(axis=0) for state in states]
        return np.array([l2_normalize(vector) for vector in sums])
