"""One episode's side of the planner: a thought, an item, and while it learns, a critic's value and a last lesson."""

from statistics import fmean

import numpy as np

from ....graphs.blocks.candidates import PromptSections
from ....recsys.retrieval.dense import cosine_similarity
from ....recsys.retrieval.topk import top_k_rows
from .. import prompts
from ..user_backends import UserBackend
from ..users.base import SimulatedUser
from .experience import STATE_LENGTH, PlannerEpisode, PlannerMemory, PlannerStep

DISCOUNT, RETRIEVED_STEPS, RECENT_ITEMS_WINDOW = 0.5, 4, 4
VALUE_LEVELS = ("very little reward", "little reward", "some reward", "much reward", "very much reward")
_QUIT = -1000
_SEEN = 6
"""How many of the episode's latest events a prompt has."""
_NUDGE = 0.5
"""With no model, the stars that an item gains or loses for being remembered as good or bad."""


def unseen_mask(user: SimulatedUser) -> np.ndarray:
    allowed = np.ones(len(user.expected_stars), bool)
    allowed[[*user.history_rows, *user.shown]] = False
    return allowed


def recommend_greedy(user: SimulatedUser) -> list[str]:
    """The item with the highest expected rating."""
    return user.world.engine.ids(top_k_rows(user.expected_stars, unseen_mask(user), 1))


class Planner:
    def __init__(
        self, user: SimulatedUser, mind: UserBackend, experience: PlannerMemory, top: float, learns: bool
    ) -> None:
        """Of the user it reads the past and the rewards, and with no model their expected ratings, as `greedy` does.
        `top` is the greatest reward of a step."""
        self._user, self._mind, self._experience, self._top, self._learns = user, mind, experience, top, learns
        self._world, self._engine = user.world, user.world.engine
        self._lessons = experience.retrieve_lessons(self._state)
        self._events: list[str] = []
        self._steps: list[PlannerStep] = []
        self._open: tuple[list[str], str] | None = None
        """The state and item of the step whose reward is still to come."""
        self._value = self._appraise() if learns else None

    def recommend_next(self) -> list[str]:
        """Empty after an unusable reply, which ends the episode."""
        self._settle()
        allowed, hint = unseen_mask(self._user), self._hint()
        if not allowed.any():
            return []
        examples = self._experience.retrieve_steps(self._state, RETRIEVED_STEPS)
        good, bad = (
            self._engine.rows(own["item"] for own in examples if own["good"] == side) for side in (True, False)
        )
        kinds = ", ".join(self._world.population.category_names[at] for at in hint)
        facts = self._facts() | {"lessons": self._lessons, "kinds_not_seen_lately": kinds}
        thought = self._mind.write_text(prompts.THINK, facts, "thought", f"Try {kinds or 'something else'}.")
        self._user.add_transcript_note("Planned", thought)
        facts |= {"thought": thought, "did_well_before": self._titles(good), "did_badly_before": self._titles(bad)}
        row = self._by_rule(allowed, hint, good, bad)
        if self._mind.model:
            if not (name := self._mind.write_text(prompts.ACT, facts, "title", "")):
                return []
            row = self._ground(name, allowed)
        self._open = self._state, self._engine.catalog.ids[row]
        return [self._open[1]]

    def finish_episode(self) -> PlannerEpisode:
        self._settle()
        plain = f"The visit lasted {len(self._user.rewards)} steps. {' '.join(self._events[-2:])}"
        return PlannerEpisode(
            steps=self._steps, lesson=self._mind.write_text(prompts.LESSON, self._facts(), "lesson", plain)
        )

    @property
    def _state(self) -> list[str]:
        return self._engine.ids(self._user.history_rows[-STATE_LENGTH:])

    def _settle(self) -> None:
        """Advantage = r + 0.5 V(next) - V(now), with rewards from 0 to 1. With no usable value, it is not kept."""
        if self._open is None:
            return
        (state, item), self._open, has_quit = self._open, None, self._user.has_quit
        reward = _QUIT if has_quit else self._user.rewards[-1]
        title = self._world.join_titles(self._engine.rows([item]))
        self._events.append(f"{title}: reward {reward:g}{', and the user quit' * has_quit}.")
        if self._learns:
            before, self._value = self._value, 0.0 if has_quit else self._appraise()
            if before is not None and self._value is not None:
                value = reward / self._top + DISCOUNT * self._value
                self._steps.append(PlannerStep(state=state, item=item, good=value >= before, value=max(value, 0.0)))

    def _appraise(self) -> float | None:
        """The critic. Its rule is the mean value of the nearest remembered states."""
        most = 1 / (1 - DISCOUNT)
        levels = [own["value"] / most for own in self._experience.retrieve_steps(self._state, RETRIEVED_STEPS)]
        facts = self._facts() | {"like_states_proved_worth": [f"{1 + 9 * own:.0f} of 10" for own in levels]}
        answer = self._mind.assess_level(prompts.VALUE, facts, VALUE_LEVELS, ("", fmean(levels or [0.5])))
        return most * answer[1] if answer else None

    def _ground(self, name: str, allowed: np.ndarray) -> int:
        """The item of that title, or else the unseen one whose text is nearest. A swap is reported back."""
        if named := [row for row in self._engine.title_index.find(name) if allowed[row]]:
            return named[0]
        (row,) = top_k_rows(
            cosine_similarity(self._engine.dense_index.vectors, self._engine.encoder.encode_one(name)), allowed, 1
        ).tolist()
        self._events.append(f"{name} was not on offer, so {self._world.item_title(row)} took its place.")
        self._user.add_transcript_note("Grounded", self._events[-1])
        return row

    def _hint(self) -> list[int]:
        """Two kinds that none of the latest items is of."""
        absent = np.flatnonzero(
            self._world.population.item_categories[self._user.history_rows[-RECENT_ITEMS_WINDOW:]].sum(axis=0) == 0
        )
        return (
            self._world.make_rng("hint", self._user.persona.id, len(self._user.shown)).permutation(absent)[:2].tolist()
        )

    def _by_rule(self, allowed: np.ndarray, hint: list[int], good: list[int], bad: list[int]) -> int:
        scores = self._user.expected_stars.copy()
        scores[good] += _NUDGE
        scores[bad] -= _NUDGE
        hinted = allowed & self._world.population.item_categories[:, hint].any(axis=1)
        return int(top_k_rows(scores, hinted if hinted.any() else allowed, 1)[0])

    def _titles(self, rows: list[int]) -> list[str]:
        return [self._world.item_title(row) for row in dict.fromkeys(rows)]

    def _facts(self) -> PromptSections:
        past = self._user.persona.rows[-min(STATE_LENGTH, self._mind.limits.history) :]
        return {"the_user_had": self._titles(past), "this_visit": self._events[-_SEEN:]}
