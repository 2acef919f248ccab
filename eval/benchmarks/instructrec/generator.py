"""The paper's instruction generator and cleaner, for one user."""

import random
import re
from collections import Counter
from dataclasses import dataclass

from pydantic import BaseModel, Field

from ....core.markup import strip_markup
from ....core.text import truncate
from ....graphs.nodes.prompts import format_sections
from ....llm.model import Model, Prompt
from ....recsys.catalog.catalog import Catalog
from ....recsys.text.tokens import split_words
from ...metrics.leakage import TitleLeakDetector
from . import prompts

MIN_REVIEW_WORDS = 15
"""A review of fewer words, like "Great gift!", is joined by the item's description."""
_MIN_INSTRUCTION_WORDS = 4
_LOOP_WORDS = 5
_LOOP_REPEATS = 3
_UNFINISHED_SENTENCE = re.compile(r"(?<=[.!?]) [^.!?]*$")
"""What follows the last whole sentence of a reply that reached its limit."""


# The model is shown these two schemas, so a docstring on either would change its prompt.
class Written(BaseModel):
    request: str = Field(max_length=300)


class Guess(BaseModel):
    title: str = Field(max_length=60)


@dataclass(frozen=True)
class InstructionDraft:
    """A generated instruction, with the cleaner's verdict on it."""

    instruction: str = ""
    persona: str = ""
    drop_reason: str | None = None
    """Why the instruction can't be used, as a key of `DROP_REASONS`. None if it is kept."""


DROP_REASONS = {
    "no_text": "the last item has neither a review nor a description",
    "unusable": "the model's reply was unusable",
    "title_leaked": "the instruction gives the title away",
    "guessed": "the model named the item from the instruction",
}


class InstructionGenerator:
    """Writes an instruction from a review, and drops it if it gives the item away."""

    def __init__(self, catalog: Catalog, seed: int) -> None:
        self._catalog = catalog
        self._leak_detector = TitleLeakDetector(catalog.titles)
        self._seed = seed

    def draft_instruction(self, model: Model, user: str, row: int, review: str | None) -> InstructionDraft:
        """Have the model write the user's request for the item in `row`, as a random persona."""
        item_text = self._describe_item(row, strip_markup(review or ""))
        if not item_text:
            return InstructionDraft(drop_reason="no_text")
        persona = random.Random(f"persona {self._seed} {user}").choice(prompts.PERSONAS)
        prompt = Prompt(prompts.GENERATE_INSTRUCTION, f"Person: {persona}\n{item_text}")
        instruction = ""
        if reply := model.typed(prompt, Written, max_tokens=48):
            instruction = _UNFINISHED_SENTENCE.sub("", strip_markup(reply.request))
        return InstructionDraft(instruction, persona, self._find_drop_reason(model, instruction, row))

    def _describe_item(self, row: int, review: str) -> str:
        """Return what the model is told of the item, with its title masked. Empty if it has no text."""
        catalog = self._catalog
        item = catalog.item(row)
        prose_columns = sorted(catalog.prose_columns, key=lambda name: name != "description")
        description = " ".join(text for name in prose_columns for text in item.text_values(name))
        if not (review or description):
            return ""
        if len(review.split()) >= MIN_REVIEW_WORDS:
            description = ""
        categories: list[str] = []
        for name in catalog.columns_of_type("categories"):
            if name not in catalog.people_columns:
                categories += item.text_values(name)

        def clip_and_mask(text: str, max_length: int) -> str:
            return self._leak_detector.mask_title_names(truncate(text, max_length), row, prompts.NAME_MASK)

        return format_sections(
            kind=clip_and_mask(", ".join(categories), 80),
            review=clip_and_mask(review, 400),
            description=clip_and_mask(description, 250),
        )

    def _find_drop_reason(self, model: Model, instruction: str, row: int) -> str | None:
        """Return a key of `DROP_REASONS`, or None if the instruction is kept.

        The model must name the item unaided. Were it to pick from a list, the cleaner would drop
        exactly the instructions that help, and leave a set on which that model does worse than chance.
        """
        if _is_garbled(instruction):
            return "unusable"
        if self._leak_detector.has_leak(instruction, row):
            return "title_leaked"
        prompt = Prompt(prompts.GUESS_TITLE, format_sections(request=instruction))
        guess = model.typed(prompt, Guess, max_tokens=24)
        if not guess:
            return "unusable"
        if self._leak_detector.is_correct_guess(guess.title, row):
            return "guessed"
        return None


def _is_garbled(instruction: str) -> bool:
    """Detect a small model's failures: too few words, a loop, or a copy of a mask or of an example."""
    words = split_words(instruction)
    starts = range(len(words) - _LOOP_WORDS + 1)
    ngram_counts = Counter(tuple(words[start : start + _LOOP_WORDS]) for start in starts)
    has_loop = max(ngram_counts.values(), default=0) >= _LOOP_REPEATS
    is_copied = "__" in instruction or instruction in prompts.GENERATE_INSTRUCTION
    return len(words) < _MIN_INSTRUCTION_WORDS or has_loop or is_copied
