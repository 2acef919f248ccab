"""The backends that answer a simulated user's questions: rules, a hosted model, or a local one.

Each question comes with the answer that its rule gives, so a simulator is written once for all three.
A rule never stands in for a model's unusable reply: that comes back as None or empty, and is counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from langgraph.runtime import Runtime
from pydantic import BaseModel, Field, create_model
from scipy.special import softmax

from ...core.markup import strip_markup
from ...graphs.blocks.candidates import PromptSections, build_prompt, describe_baseline_users
from ...graphs.blocks.structured_output import generate_structured, generate_text
from ...graphs.context import Context
from ...graphs.runtime.options import Limits
from ...graphs.runtime.run import Run
from ...llm.model import Model
from .personas import MAX_STARS, Persona
from .world import SimulationWorld

ANCHOR_COUNT = 5
"""A local model scores a page beside this many anchors: random items that the user has not seen."""
MIN_ANCHORS_BEATEN = 4
"""The user takes an item that scores higher than this many of the anchors."""
Assessment = tuple[str, float]
"""A sentence, and a level from 0 to 1."""


@dataclass(frozen=True)
class Verdict:
    """What a user makes of one item."""

    takes: bool
    stars: float | None
    """Their rating, whether or not they take it. None from a simulator that only likes or dislikes."""
    feeling: str = ""


class UserBackend:
    """The backend with no model, which returns each question's `rule_answer`.

    In every question, `system` is the system prompt and `sections` is the rest of the prompt.
    """

    model: Model | None = None

    def __init__(self, world: SimulationWorld, rng: np.random.Generator) -> None:
        self._world = world
        self._rng = rng
        self.limits = world.get_options(Limits)
        self._unusable_without_note = 0

    @property
    def unusable_replies(self) -> int:
        """The number of the model's replies that were unusable, in whole or in part."""
        count = self._unusable_without_note
        if self.model:
            count += sum(note["code"] == "unusable_reply" for note in self.model.notes)
        return count

    def describe_item(self, row: int) -> str:
        """Return the item's line in a prompt, within `limits.item_text`."""
        return self._world.describe_item(row, self.limits.item_text)

    def write_text(self, system: str, sections: PromptSections, field: str, rule_answer: str) -> str:
        """Return a short text, which a model writes as its reply's `field`. Empty if that is unusable."""
        return rule_answer

    def choose_option(
        self, system: str, sections: PromptSections, options: Sequence[str], rule_answer: str
    ) -> str | None:
        """Return one of the options, or None after an unusable reply."""
        return rule_answer

    def assess_level(
        self, system: str, sections: PromptSections, levels: Sequence[str], rule_answer: Assessment
    ) -> Assessment | None:
        """Return a sentence and a level, or None after an unusable reply.

        `levels` are words for the scale, the lowest first.
        """
        return rule_answer

    def judge_items(
        self,
        system: str,
        sections: PromptSections,
        persona: Persona,
        rows: Sequence[int],
        rule_answer: list[Verdict],
        max_rating: int = MAX_STARS,
    ) -> list[Verdict | None]:
        """Return a verdict for each row, with None where the reply was unusable.

        The user rates in whole steps from 1 to `max_rating`, and the verdicts hold that as stars.
        """
        return list(rule_answer)


class HostedUserBackend(UserBackend):
    """The backend that asks a model for structured replies."""

    model: Model

    def __init__(self, world: SimulationWorld, rng: np.random.Generator, run: Run) -> None:
        super().__init__(world, rng)
        self.run = run
        self.model = run.model
        self.limits = run.limits

    def write_text(self, system: str, sections: PromptSections, field: str, rule_answer: str) -> str:
        """Return the `field` of the model's reply, or an empty string if that is unusable."""
        return generate_text(self.run, system, sections, field)

    def choose_option(
        self, system: str, sections: PromptSections, options: Sequence[str], rule_answer: str
    ) -> str | None:
        """Have the model give a reason and then choose."""
        reply = generate_structured(self.run, system, sections, reason=str, choice=tuple(options))
        return reply["choice"] if reply else None

    def assess_level(
        self, system: str, sections: PromptSections, levels: Sequence[str], rule_answer: Assessment
    ) -> Assessment | None:
        """Ask the model for a sentence and a level from 1 to 10, and rescale that to between 0 and 1."""
        sections = sections | {"scale": f"from 1, {levels[0]}, to 10, {levels[-1]}"}
        reply = generate_structured(self.run, system, sections, sentence=str, level=tuple(range(1, 11)))
        if not reply:
            return None
        return reply["sentence"], (reply["level"] - 1) / 9

    def judge_items(
        self,
        system: str,
        sections: PromptSections,
        persona: Persona,
        rows: Sequence[int],
        rule_answer: list[Verdict],
        max_rating: int = MAX_STARS,
    ) -> list[Verdict | None]:
        """Judge all the rows in one call. An item that the reply omits or repeats has no verdict."""
        page = {
            "items": [f"[{number}] {self.describe_item(row)}" for number, row in enumerate(rows, 1)],
            "ratings": f"1 to {max_rating}",
        }
        prompt = build_prompt(system, sections | page)
        reply: Any = self.model.typed(prompt, _build_page_schema(max_rating), max_tokens=32 + 120 * len(rows))
        if reply is None:
            return [None] * len(rows)

        verdicts: list[Verdict | None] = []
        for number in range(1, len(rows) + 1):
            answers = [answer for answer in reply.verdicts if answer.item == number]
            if len(answers) != 1:
                verdicts.append(None)
                continue
            (answer,) = answers
            stars = answer.rating * MAX_STARS / max_rating
            verdicts.append(Verdict(answer.takes, stars, strip_markup(answer.feeling)))
        if None in verdicts:
            self._unusable_without_note += 1
        return verdicts


class LocalUserBackend(HostedUserBackend):
    """The backend that chooses by a small model's likelihoods.

    A small model writes much the same number whatever it reads, so it is never asked for one.
    """

    def choose_option(
        self, system: str, sections: PromptSections, options: Sequence[str], rule_answer: str
    ) -> str | None:
        """Sample an option from the softmax of the model's scores."""
        scores = self._score_options(system, sections, options) if len(options) > 1 else np.zeros(1)
        if scores is None:
            return None
        return options[self._rng.choice(len(options), p=softmax(scores))]

    def assess_level(
        self, system: str, sections: PromptSections, levels: Sequence[str], rule_answer: Assessment
    ) -> Assessment | None:
        """Sample one of the levels. A sentence is written only if `rule_answer` has one."""
        sentence, _ = rule_answer
        if sentence:
            sentence = self.write_text(system, sections, "sentence", "")
            if not sentence:
                return None
        level = self.choose_option(system, sections, levels, "")
        if not level:
            return None
        return sentence, levels.index(level) / (len(levels) - 1)

    def judge_items(
        self,
        system: str,
        sections: PromptSections,
        persona: Persona,
        rows: Sequence[int],
        rule_answer: list[Verdict],
        max_rating: int = MAX_STARS,
    ) -> list[Verdict | None]:
        """Score the rows beside the anchors.

        An item's quantile among the anchors becomes the same quantile of the user's ratings.
        """
        anchors = self._world.sample_unseen_items(persona.id, persona.rows, ANCHOR_COUNT)
        descriptions = [self.describe_item(row) for row in (*rows, *anchors)]
        scores = self._score_options(system, sections, descriptions, describe_baseline_users(self.run))
        if scores is None:
            return [None] * len(rows)

        item_scores = scores[: len(rows)]
        anchor_scores = scores[len(rows) :]
        anchors_beaten = (item_scores[:, None] > anchor_scores).sum(axis=1)
        quantiles = (anchors_beaten + 0.5) / (len(anchors) + 1)
        if self._world.population.max_rating:
            ratings = np.quantile(persona.stars, quantiles)
        else:
            ratings = 1 + (MAX_STARS - 1) * quantiles

        verdicts: list[Verdict | None] = []
        for beaten, stars in zip(anchors_beaten, ratings, strict=True):
            # Compared as a share, since a small catalogue may have fewer anchors.
            takes = bool(beaten * ANCHOR_COUNT >= MIN_ANCHORS_BEATEN * len(anchors))
            verdicts.append(Verdict(takes, round_stars(stars, max_rating)))
        return verdicts

    def _score_options(
        self, system: str, sections: PromptSections, options: Sequence[str], baselines: Sequence[str] = ()
    ) -> np.ndarray | None:
        ordering = self.model.order(build_prompt(system, sections), options, baselines=baselines)
        if not ordering.usable:
            self._unusable_without_note += 1
            return None
        return np.array(ordering.scores)


def build_user_backend(world: SimulationWorld, context: Context, *key: object) -> UserBackend:
    """Return the backend for `context.model`, a model's name or "none". `key` seeds its random draws."""
    rng = world.make_rng("mind", *key)
    if context.model == "none":
        return UserBackend(world, rng)
    run = Run({"ask": {"user": "", "outsiders": [], "filters": []}}, Runtime(context=context))
    if run.model.is_small:
        return LocalUserBackend(world, rng, run)
    return HostedUserBackend(world, rng, run)


def round_stars(stars: float, max_rating: int = MAX_STARS) -> float:
    """Round stars to a whole step of a scale from 1 to `max_rating`. The result is in stars too."""
    rating = round(stars * max_rating / MAX_STARS)
    return min(max(rating, 1), max_rating) * MAX_STARS / max_rating


@cache
def _build_page_schema(max_rating: int) -> type[BaseModel]:
    fields: dict[str, Any] = {
        "item": (int, Field(description="its number")),
        "feeling": (str, Field(max_length=400, description="a short sentence")),
        "takes": bool,
        "rating": (int, Field(ge=1, le=max_rating)),
    }
    verdict_schema: Any = create_model("Verdict", **fields)
    return create_model("Page", verdicts=list[verdict_schema])
