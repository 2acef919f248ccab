"""One episode's side of the planner: a thought, an item, and while it learns, a critic's value and a last lesson."""

from statistics import fmean

import numpy as np

from ....graphs.blocks.candidates import Facts
from ....recsys.retrieval.dense import cosines
from ....recsys.retrieval.topk import best
from .. import prompts
from ..user_backends import Mind
from ..users.base import Visitor
from .experience import STATE, Episode, Experience, Step

DISCOUNT, EXAMPLES, LATELY = 0.5, 4, 4
OUTLOOK = ("very little reward", "little reward", "some reward", "much reward", "very much reward")
_QUIT = -1000
_SEEN = 6
"""How many of the episode's latest events a prompt has."""
_NUDGE = 0.5
"""With no model, the stars that an item gains or loses for being remembered as good or bad."""


def unseen(user: Visitor) -> np.ndarray:
    allowed = np.ones(len(user.expected), bool)
    allowed[[*user.rows, *user.shown]] = False
    return allowed


def greedy(user: Visitor) -> list[str]:
    """The item with the highest expected rating."""
    return user.world.engine.ids(best(user.expected, unseen(user), 1))


class Planner:
    def __init__(self, user: Visitor, mind: Mind, experience: Experience, top: float, learns: bool) -> None:
        """Of the user it reads the past and the rewards, and with no model their expected ratings, as `greedy` does.
        `top` is the greatest reward of a step."""
        self._user, self._mind, self._experience, self._top, self._learns = user, mind, experience, top, learns
        self._world, self._engine = user.world, user.world.engine
        self._lessons = experience.lessons(self._state)
        self._events: list[str] = []
        self._steps: list[Step] = []
        self._open: tuple[list[str], str] | None = None
        """The state and item of the step whose reward is still to come."""
        self._value = self._appraise() if learns else None

    def page(self) -> list[str]:
        """Empty after an unusable reply, which ends the episode."""
        self._settle()
        allowed, hint = unseen(self._user), self._hint()
        if not allowed.any():
            return []
        examples = self._experience.steps(self._state, EXAMPLES)
        good, bad = (
            self._engine.rows(own["item"] for own in examples if own["good"] == side) for side in (True, False)
        )
        kinds = ", ".join(self._world.people.kind_names[at] for at in hint)
        facts = self._facts() | {"lessons": self._lessons, "kinds_not_seen_lately": kinds}
        thought = self._mind.write(prompts.THINK, facts, "thought", f"Try {kinds or 'something else'}.")
        self._user.aside("Planned", thought)
        facts |= {"thought": thought, "did_well_before": self._titles(good), "did_badly_before": self._titles(bad)}
        row = self._by_rule(allowed, hint, good, bad)
        if self._mind.model:
            if not (name := self._mind.write(prompts.ACT, facts, "title", "")):
                return []
            row = self._ground(name, allowed)
        self._open = self._state, self._engine.catalog.ids[row]
        return [self._open[1]]

    def finish(self) -> Episode:
        self._settle()
        plain = f"The visit lasted {len(self._user.rewards)} steps. {' '.join(self._events[-2:])}"
        return Episode(steps=self._steps, lesson=self._mind.write(prompts.LESSON, self._facts(), "lesson", plain))

    @property
    def _state(self) -> list[str]:
        return self._engine.ids(self._user.rows[-STATE:])

    def _settle(self) -> None:
        """Advantage = r + 0.5 V(next) - V(now), with rewards from 0 to 1. With no usable value, it is not kept."""
        if self._open is None:
            return
        (state, item), self._open, has_quit = self._open, None, self._user.has_quit
        reward = _QUIT if has_quit else self._user.rewards[-1]
        title = self._world.titles(self._engine.rows([item]))
        self._events.append(f"{title}: reward {reward:g}{', and the user quit' * has_quit}.")
        if self._learns:
            before, self._value = self._value, 0.0 if has_quit else self._appraise()
            if before is not None and self._value is not None:
                value = reward / self._top + DISCOUNT * self._value
                self._steps.append(Step(state=state, item=item, good=value >= before, value=max(value, 0.0)))

    def _appraise(self) -> float | None:
        """The critic. Its rule is the mean value of the nearest remembered states."""
        most = 1 / (1 - DISCOUNT)
        levels = [own["value"] / most for own in self._experience.steps(self._state, EXAMPLES)]
        facts = self._facts() | {"like_states_proved_worth": [f"{1 + 9 * own:.0f} of 10" for own in levels]}
        answer = self._mind.assess(prompts.VALUE, facts, OUTLOOK, ("", fmean(levels or [0.5])))
        return most * answer[1] if answer else None

    def _ground(self, name: str, allowed: np.ndarray) -> int:
        """The item of that title, or else the unseen one whose text is nearest. A swap is reported back."""
        if named := [row for row in self._engine.titles.find(name) if allowed[row]]:
            return named[0]
        (row,) = best(cosines(self._engine.dense.vectors, self._engine.encoder.vector(name)), allowed, 1).tolist()
        self._events.append(f"{name} was not on offer, so {self._world.title(row)} took its place.")
        self._user.aside("Grounded", self._events[-1])
        return row

    def _hint(self) -> list[int]:
        """Two kinds that none of the latest items is of."""
        absent = np.flatnonzero(self._world.people.kinds[self._user.rows[-LATELY:]].sum(axis=0) == 0)
        return self._world.random("hint", self._user.person.id, len(self._user.shown)).permutation(absent)[:2].tolist()

    def _by_rule(self, allowed: np.ndarray, hint: list[int], good: list[int], bad: list[int]) -> int:
        scores = self._user.expected.copy()
        scores[good] += _NUDGE
        scores[bad] -= _NUDGE
        hinted = allowed & self._world.people.kinds[:, hint].any(axis=1)
        return int(best(scores, hinted if hinted.any() else allowed, 1)[0])

    def _titles(self, rows: list[int]) -> list[str]:
        return [self._world.title(row) for row in dict.fromkeys(rows)]

    def _facts(self) -> Facts:
        past = self._user.person.rows[-min(STATE, self._mind.limits.history) :]
        return {"the_user_had": self._titles(past), "this_visit": self._events[-_SEEN:]}
