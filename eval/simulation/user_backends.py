"""Who answers a simulated user's questions: rules, a hosted model, or a local one.

Each question comes with the answer of its rule, so a simulator is written once. A rule never stands in for a model's
unusable reply: that is None, and is counted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from langgraph.runtime import Runtime
from pydantic import BaseModel, Field, create_model
from scipy.special import softmax

from ...graphs.blocks.candidates import PromptSections, build_prompt
from ...graphs.blocks.structured_output import generate_structured, generate_text
from ...graphs.context import Context
from ...graphs.runtime.options import Limits
from ...graphs.runtime.run import Run
from ...llm.model import Model
from ...recsys.data.io.numbers import strip_markup
from .personas import MAX_STARS, Persona
from .world import SimulationWorld

ANCHOR_COUNT, MIN_ANCHORS_BEATEN = 5, 4
"""A local model scores a page beside this many strangers. The user takes an item that beats so many of them."""
Assessment = tuple[str, float]
"""A sentence, and a level from 0 to 1."""


@dataclass(frozen=True)
class Verdict:
    takes: bool
    stars: float | None
    """What they would give it, whether or not they take it. None from a simulator that only likes or dislikes."""
    feeling: str = ""


class UserBackend:
    """With no model."""

    model: Model | None = None

    def __init__(self, world: SimulationWorld, random: np.random.Generator) -> None:
        self._world, self._random = world, random
        self.limits = world.get_options(Limits)
        self._partly_unusable = 0

    @property
    def unusable_replies(self) -> int:
        notes = self.model.notes if self.model else ()
        return self._partly_unusable + sum(own["code"] == "unusable_reply" for own in notes)

    def describe_item(self, row: int) -> str:
        return self._world.describe_item(row, self.limits.item_text)

    def write_text(self, system: str, facts: PromptSections, what: str, rule: str) -> str:
        """Empty after an unusable reply."""
        return rule

    def choose_option(self, system: str, facts: PromptSections, options: Sequence[str], rule: str) -> str | None:
        return rule

    def assess_level(
        self, system: str, facts: PromptSections, levels: Sequence[str], rule: Assessment
    ) -> Assessment | None:
        """`levels` are words for the scale, the lowest first."""
        return rule

    def judge_items(
        self,
        system: str,
        facts: PromptSections,
        person: Persona,
        rows: Sequence[int],
        rule: list[Verdict],
        top: int = MAX_STARS,
    ) -> list[Verdict | None]:
        """Ratings go in whole steps from 1 to `top`."""
        return list(rule)


class HostedUserBackend(UserBackend):
    model: Model

    def __init__(self, world: SimulationWorld, random: np.random.Generator, run: Run) -> None:
        super().__init__(world, random)
        self.run, self.model, self.limits = run, run.model, run.limits

    def write_text(self, system: str, facts: PromptSections, what: str, rule: str) -> str:
        return generate_text(self.run, system, facts, what)

    def choose_option(self, system: str, facts: PromptSections, options: Sequence[str], rule: str) -> str | None:
        reply = generate_structured(self.run, system, facts, reason=str, choice=tuple(options))
        return reply["choice"] if reply else None

    def assess_level(
        self, system: str, facts: PromptSections, levels: Sequence[str], rule: Assessment
    ) -> Assessment | None:
        scale = {"scale": f"from 1, {levels[0]}, to 10, {levels[-1]}"}
        reply = generate_structured(self.run, system, facts | scale, sentence=str, level=tuple(range(1, 11)))
        return (reply["sentence"], (reply["level"] - 1) / 9) if reply else None

    def judge_items(
        self,
        system: str,
        facts: PromptSections,
        person: Persona,
        rows: Sequence[int],
        rule: list[Verdict],
        top: int = MAX_STARS,
    ) -> list[Verdict | None]:
        """An item that the reply leaves out, or judges twice, has no verdict."""
        page = {
            "items": [f"[{at}] {self.describe_item(row)}" for at, row in enumerate(rows, 1)],
            "ratings": f"1 to {top}",
        }
        reply: Any = self.model.typed(build_prompt(system, facts | page), _page(top), max_tokens=32 + 80 * len(rows))
        if reply is None:
            return [None] * len(rows)
        verdicts: list[Verdict | None] = []
        for at in range(1, len(rows) + 1):
            match [own for own in reply.verdicts if own.item == at]:
                case [own]:
                    verdicts.append(Verdict(own.takes, own.rating * MAX_STARS / top, strip_markup(own.feeling)))
                case _:
                    verdicts.append(None)
        self._partly_unusable += None in verdicts
        return verdicts


class LocalUserBackend(HostedUserBackend):
    """A small model writes much the same number whatever it reads, so its choices go by likelihood."""

    def choose_option(self, system: str, facts: PromptSections, options: Sequence[str], rule: str) -> str | None:
        scores = self._scores(system, facts, options) if len(options) > 1 else np.zeros(1)
        return None if scores is None else options[self._random.choice(len(options), p=softmax(scores))]

    def assess_level(
        self, system: str, facts: PromptSections, levels: Sequence[str], rule: Assessment
    ) -> Assessment | None:
        """Where the rule has no sentence, none is wanted."""
        if (sentence := rule[0]) and not (sentence := self.write_text(system, facts, "sentence", "")):
            return None
        level = self.choose_option(system, facts, levels, "")
        return (sentence, levels.index(level) / (len(levels) - 1)) if level else None

    def judge_items(
        self,
        system: str,
        facts: PromptSections,
        person: Persona,
        rows: Sequence[int],
        rule: list[Verdict],
        top: int = MAX_STARS,
    ) -> list[Verdict | None]:
        """An item's place among the strangers is its place among the user's own ratings."""
        anchors = self._world.sample_unseen_items(person.id, person.rows, ANCHOR_COUNT)
        if (scores := self._scores(system, facts, [self.describe_item(row) for row in (*rows, *anchors)])) is None:
            return [None] * len(rows)
        beaten = (scores[: len(rows), None] > scores[len(rows) :]).sum(axis=1)
        places = (beaten + 0.5) / (len(anchors) + 1)
        stars = np.quantile(person.stars, places) if self._world.population.max_rating else 1 + (MAX_STARS - 1) * places
        return [
            Verdict(bool(count * ANCHOR_COUNT >= MIN_ANCHORS_BEATEN * len(anchors)), round_stars(own, top))
            for count, own in zip(beaten, stars, strict=True)
        ]

    def _scores(self, system: str, facts: PromptSections, options: Sequence[str]) -> np.ndarray | None:
        ordering = self.model.order(build_prompt(system, facts), options)
        self._partly_unusable += not ordering.usable
        return np.array(ordering.scores) if ordering.usable else None


def build_user_backend(world: SimulationWorld, context: Context, *key: object) -> UserBackend:
    """`context.model` is a model's name, or none."""
    random = world.make_rng("mind", *key)
    if context.model == "none":
        return UserBackend(world, random)
    run = Run({"ask": {"user": ""}}, Runtime(context=context))
    return (LocalUserBackend if run.model.is_local else HostedUserBackend)(world, random, run)


def round_stars(stars: float, top: int = MAX_STARS) -> float:
    """To a whole step of a scale from 1 to `top`."""
    return min(max(round(stars * top / MAX_STARS), 1), top) * MAX_STARS / top


@cache
def _page(top: int) -> type[BaseModel]:
    fields: dict[str, Any] = {
        "item": (int, Field(description="its number")),
        "feeling": (str, Field(max_length=160, description="a short sentence")),
        "takes": bool,
        "rating": (int, Field(ge=1, le=top)),
    }
    verdict: Any = create_model("Verdict", **fields)
    return create_model("Page", verdicts=list[verdict])
