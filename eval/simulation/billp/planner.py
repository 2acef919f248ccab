"""The BiLLP planner during one episode, and the greedy policy that it is compared with."""

from statistics import fmean

import numpy as np

from ....graphs.blocks.candidates import PromptSections
from ....recsys.retrieval.dense import cosine_similarity
from ....recsys.retrieval.topk import top_k_rows
from .. import prompts
from ..user_backends import UserBackend
from ..users.base import SimulatedUser
from .experience import STATE_LENGTH, PlannerEpisode, PlannerMemory, PlannerStep

DISCOUNT = 0.5
RETRIEVED_STEPS = 4
RECENT_ITEMS_WINDOW = 4
"""The planner is pointed to categories that none of this many latest items is in."""
VALUE_LEVELS = ("very little reward", "little reward", "some reward", "much reward", "very much reward")
_QUIT_REWARD = -1000
_MAX_PROMPT_EVENTS = 6
_MEMORY_BONUS = 0.5
"""With no model, the stars that an item gains or loses for being remembered as good or bad."""


def unseen_mask(user: SimulatedUser) -> np.ndarray:
    """Return a mask of the catalogue's items that the user has neither had nor been shown."""
    allowed = np.ones(len(user.expected_stars), bool)
    allowed[[*user.history_rows, *user.shown]] = False
    return allowed


def recommend_greedy(user: SimulatedUser) -> list[str]:
    """Return a page that holds only the unseen item with the highest expected rating."""
    return user.world.engine.ids(top_k_rows(user.expected_stars, unseen_mask(user), 1))


class Planner:
    """Writes a thought and picks an item at each step.

    While it learns, a critic also values each state, and the episode ends with a lesson.
    """

    def __init__(
        self,
        user: SimulatedUser,
        backend: UserBackend,
        experience: PlannerMemory,
        max_reward: float,
        learns: bool,
    ) -> None:
        """Start an episode.

        Args:
            user: The planner reads their history and rewards. With no model it also reads their
                expected ratings, as `greedy` does.
            backend: The planner's model, or its rules.
            experience: What it has learned from earlier episodes.
            max_reward: The greatest reward of a step.
            learns: Whether to run the critic and record the steps.
        """
        self._user = user
        self._backend = backend
        self._experience = experience
        self._max_reward = max_reward
        self._learns = learns
        self._world = user.world
        self._engine = user.world.engine
        self._lessons = experience.retrieve_lessons(self._state)
        self._events: list[str] = []
        self._steps: list[PlannerStep] = []
        self._pending_step: tuple[list[str], str] | None = None
        """The state and item of the step whose reward is still to come."""
        self._value = self._estimate_value() if learns else None

    def recommend_next(self) -> list[str]:
        """Return a page of one item.

        The page is empty, which ends the episode, after an unusable reply or if no item is left.
        """
        self._record_pending_step()
        allowed = unseen_mask(self._user)
        fresh_categories = self._sample_fresh_categories()
        if not allowed.any():
            return []
        similar_steps = self._experience.retrieve_steps(self._state, RETRIEVED_STEPS)
        good_rows = self._engine.rows(step["item"] for step in similar_steps if step["good"])
        bad_rows = self._engine.rows(step["item"] for step in similar_steps if not step["good"])

        names = ", ".join(self._world.population.category_names[index] for index in fresh_categories)
        sections = self._build_sections() | {"lessons": self._lessons, "kinds_not_seen_lately": names}
        rule_thought = f"Try {names or 'something else'}."
        thought = self._backend.write_text(prompts.THINK, sections, "thought", rule_thought)
        self._user.add_transcript_note("Planned", thought)

        if self._backend.model:
            sections |= {
                "thought": thought,
                "did_well_before": self._list_titles(good_rows),
                "did_badly_before": self._list_titles(bad_rows),
            }
            title = self._backend.write_text(prompts.ACT, sections, "title", "")
            if not title:
                return []
            row = self._ground_title(title, allowed)
        else:
            row = self._choose_by_rule(allowed, fresh_categories, good_rows, bad_rows)
        item = self._engine.catalog.ids[row]
        self._pending_step = (self._state, item)
        return [item]

    def finish_episode(self) -> PlannerEpisode:
        """Record the last step, write a lesson, and return what was learned."""
        self._record_pending_step()
        rule_lesson = f"The visit lasted {len(self._user.rewards)} steps. {' '.join(self._events[-2:])}"
        lesson = self._backend.write_text(prompts.LESSON, self._build_sections(), "lesson", rule_lesson)
        return PlannerEpisode(steps=self._steps, lesson=lesson)

    @property
    def _state(self) -> list[str]:
        return self._engine.ids(self._user.history_rows[-STATE_LENGTH:])

    def _record_pending_step(self) -> None:
        """Log the last item's reward and, while learning, keep the step.

        Advantage = r + 0.5 V(next) - V(now), with rewards scaled to between 0 and 1. A step is not
        kept if either value is unusable.
        """
        if self._pending_step is None:
            return
        state, item = self._pending_step
        self._pending_step = None
        has_quit = self._user.has_quit
        title = self._world.join_titles(self._engine.rows([item]))
        if has_quit:
            reward: float = _QUIT_REWARD
            self._events.append(f"{title}: reward {reward:g}, and the user quit.")
        else:
            reward = self._user.rewards[-1]
            self._events.append(f"{title}: reward {reward:g}.")
        if not self._learns:
            return

        previous_value = self._value
        self._value = 0.0 if has_quit else self._estimate_value()
        if previous_value is None or self._value is None:
            return
        td_target = reward / self._max_reward + DISCOUNT * self._value
        is_good = td_target >= previous_value
        self._steps.append(PlannerStep(state=state, item=item, good=is_good, value=max(td_target, 0.0)))

    def _estimate_value(self) -> float | None:
        """Return the critic's value of the current state, or None after an unusable reply.

        By rule, it is the mean value of the nearest remembered states.
        """
        max_value = 1 / (1 - DISCOUNT)
        similar_steps = self._experience.retrieve_steps(self._state, RETRIEVED_STEPS)
        levels = [step["value"] / max_value for step in similar_steps]
        examples = [f"{1 + 9 * level:.0f} of 10" for level in levels]
        sections = self._build_sections() | {"like_states_proved_worth": examples}
        rule_answer = ("", fmean(levels or [0.5]))
        assessment = self._backend.assess_level(prompts.VALUE, sections, VALUE_LEVELS, rule_answer)
        if not assessment:
            return None
        _, level = assessment
        return max_value * level

    def _ground_title(self, title: str, allowed: np.ndarray) -> int:
        """Return the allowed row with that title, or else the one whose text is most similar.

        A substitution is reported in the planner's later prompts.
        """
        if matches := [row for row in self._engine.title_index.find(title) if allowed[row]]:
            return matches[0]
        vectors = self._engine.dense_index.vectors
        similarities = cosine_similarity(vectors, self._engine.encoder.encode_one(title))
        (row,) = top_k_rows(similarities, allowed, 1).tolist()
        event = f"{title} was not on offer, so {self._world.item_title(row)} took its place."
        self._events.append(event)
        self._user.add_transcript_note("Grounded", event)
        return row

    def _sample_fresh_categories(self) -> list[int]:
        """Return the indices of two categories that none of the latest items is in."""
        recent_rows = self._user.history_rows[-RECENT_ITEMS_WINDOW:]
        counts = self._world.population.item_categories[recent_rows].sum(axis=0)
        rng = self._world.make_rng("hint", self._user.persona.id, len(self._user.shown))
        return rng.permutation(np.flatnonzero(counts == 0))[:2].tolist()

    def _choose_by_rule(
        self, allowed: np.ndarray, categories: list[int], good_rows: list[int], bad_rows: list[int]
    ) -> int:
        """Return the allowed row with the best expected rating, in one of `categories` if possible."""
        scores = self._user.expected_stars.copy()
        scores[good_rows] += _MEMORY_BONUS
        scores[bad_rows] -= _MEMORY_BONUS
        preferred = allowed & self._world.population.item_categories[:, categories].any(axis=1)
        if preferred.any():
            allowed = preferred
        return int(top_k_rows(scores, allowed, 1)[0])

    def _list_titles(self, rows: list[int]) -> list[str]:
        return [self._world.item_title(row) for row in dict.fromkeys(rows)]

    def _build_sections(self) -> PromptSections:
        history_length = min(STATE_LENGTH, self._backend.limits.history)
        return {
            "the_user_had": self._list_titles(self._user.persona.rows[-history_length:]),
            "this_visit": self._events[-_MAX_PROMPT_EVENTS:],
        }
