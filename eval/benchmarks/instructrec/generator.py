"""The paper's instruction generator and cleaner, for one user."""

import random
import re
from collections import Counter
from dataclasses import dataclass

from pydantic import BaseModel, Field

from ....core.text import truncate
from ....graphs.nodes.prompts import format_sections
from ....llm.model import Model, Prompt
from ....recsys.catalog.catalog import Catalog
from ....recsys.data.io.numbers import strip_markup
from ....recsys.text.tokens import split_words
from ...metrics.leakage import TitleLeakDetector
from . import prompts

MIN_REVIEW_WORDS = 15
"""A review of fewer words, like "Great gift!", is joined by the item's description."""
_SHORTEST = 4
_UNFINISHED = re.compile(r"(?<=[.!?]) [^.!?]*$")
"""What follows the last whole sentence of a reply that reached its limit."""


class Written(BaseModel):
    request: str = Field(max_length=300)


class Guess(BaseModel):
    title: str = Field(max_length=60)


@dataclass(frozen=True)
class InstructionDraft:
    instruction: str = ""
    persona: str = ""
    drop_reason: str | None = None
    """Why the instruction can't be used: a key of `REASONS`."""


DROP_REASONS = {
    "no_text": "the last item has neither a review nor a description",
    "unusable": "the model's reply was unusable",
    "title_leaked": "the instruction gives the title away",
    "guessed": "the model named the item from the instruction",
}


class InstructionGenerator:
    def __init__(self, catalog: Catalog, seed: int) -> None:
        self._catalog, self._titles, self._seed = catalog, TitleLeakDetector(catalog.titles), seed

    def draft_instruction(self, model: Model, user: str, row: int, review: str | None) -> InstructionDraft:
        if not (known := self._known(row, strip_markup(review or ""))):
            return InstructionDraft(drop_reason="no_text")
        persona = random.Random(f"persona {self._seed} {user}").choice(prompts.PERSONAS)
        written = model.typed(
            Prompt(prompts.GENERATE_INSTRUCTION, f"Person: {persona}\n{known}"), Written, max_tokens=48
        )
        instruction = _UNFINISHED.sub("", strip_markup(written.request)) if written else ""
        return InstructionDraft(instruction, persona, self._fault(model, instruction, row))

    def _known(self, row: int, review: str) -> str:
        """What the generator is told of the item. The title is no part of it."""
        catalog, item = self._catalog, self._catalog.item(row)
        prose = sorted(catalog.prose_columns, key=lambda name: name != "description")
        description = " ".join(text for name in prose for text in item.text_values(name))
        if not (review or description):
            return ""
        kind = ", ".join(
            value
            for name in catalog.columns_of_type("categories")
            if name not in catalog.people_columns
            for value in item.text_values(name)
        )
        parts = {
            "kind": truncate(kind, 80),
            "review": truncate(review, 400),
            "description": truncate(description, 250) if len(review.split()) < MIN_REVIEW_WORDS else "",
        }
        return format_sections(
            **{name: self._titles.mask_title_names(text, row, prompts.NAME_MASK) for name, text in parts.items()}
        )

    def _fault(self, model: Model, instruction: str, row: int) -> str | None:
        """The model must name the item unaided. Were it to pick from a list, the cleaner would drop exactly the
        instructions that help, and leave a set on which that model does worse than chance."""
        if _is_garbled(instruction):
            return "unusable"
        if self._titles.has_leak(instruction, row):
            return "title_leaked"
        if not (
            guess := model.typed(
                Prompt(prompts.GUESS_TITLE, format_sections(request=instruction)), Guess, max_tokens=24
            )
        ):
            return "unusable"
        return "guessed" if self._titles.is_correct_guess(guess.title, row) else None


def _is_garbled(instruction: str) -> bool:
    """A small model may copy a blank or an example, or fall into a loop that says five words again and again."""
    said = split_words(instruction)
    runs = Counter(tuple(said[start : start + 5]) for start in range(len(said) - 4))
    looped = max(runs.values(), default=0) >= 3
    return len(said) < _SHORTEST or looped or "__" in instruction or instruction in prompts.GENERATE_INSTRUCTION
