"""RecLLM's user profile: lasting facts, kept as sentences in the user's memory and recalled by similarity."""

import re
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from ....core.markup import strip_markup
from ....core.text import truncate
from ....memory.user import Entry
from ...blocks.structured_output import generate_structured
from ...nodes.llm_parser.quotes import is_quoted
from ...runtime.run import Run
from . import prompts

MAX_RECALLED_FACTS = 5
MAX_NEW_FACTS = 3
MAX_FACT_LENGTH = 160
_CLAUSE_BREAK = re.compile(r"[.!?;:]|,? (?:so|but) |(?:,| and) (?=I\b)|, (?=\w+ me\b|what|any|some)", re.IGNORECASE)
_STATED_TASTE = re.compile(
    r"I (?:really )?(?:love|adore|hate|enjoy|always|never|usually|(?:can.?t|cannot) stand)\b"
    r"(?!.*\b(?:it|this|that|these|those|them|ones?)\b)",
    re.IGNORECASE,
)
"""The start of a clause that states a taste, unless it points at something that was shown."""
_FOR_NOW = re.compile(r"\b(?:tonight|today|now|this time|for a change|instead)\b", re.IGNORECASE)


class NewFact(BaseModel):
    quote: str
    fact: str = Field(min_length=1, max_length=MAX_FACT_LENGTH)


_NEW_FACTS = Annotated[list[NewFact], Field(max_length=MAX_NEW_FACTS)]


def recall_facts(run: Run, text: str) -> list[Entry]:
    """Return the user's stored facts that are nearest in meaning to a text, or the latest if it is empty."""
    entries = run.memory.entries() if run.memory else []
    facts: list[Entry] = [entry for entry in entries if entry["kind"] == "fact"]
    if len(facts) <= MAX_RECALLED_FACTS or not text:
        return facts[-MAX_RECALLED_FACTS:]
    encoder = run.engine.encoder
    similarities = encoder.encode([fact["text"] for fact in facts]) @ encoder.encode_one(text)
    nearest = np.argsort(-similarities, kind="stable")[:MAX_RECALLED_FACTS]
    return [facts[position] for position in sorted(nearest)]


def store_new_facts(run: Run, message: str, known: Sequence[Entry]) -> None:
    """Store a message's lasting facts, in the place of the `known` ones that they contradict, and note each."""
    if not (run.memory and message):
        return
    outdated: list[Entry] = []
    if run.model.is_small:  # it would invent facts, and they would last
        facts = find_stated_tastes(message)
    else:
        facts, outdated = _extract_facts(run, message, known)
    known_texts = {entry["text"].casefold() for entry in known}
    for fact in facts[:MAX_NEW_FACTS]:
        if fact.casefold() not in known_texts and run.memory.add_fact(fact, [entry["id"] for entry in outdated]):
            run.note("remembered", f"Remembered for later: “{fact}”")
            for entry in outdated:
                run.note("remembered", f"No longer remembered: “{entry['text']}”")


def find_stated_tastes(message: str) -> list[str]:
    """Return the clauses of an English message that state a taste outright, such as "I love westerns"."""
    clauses = [clause.strip(" ,") for clause in _CLAUSE_BREAK.split(message)]
    return [truncate(clause, MAX_FACT_LENGTH) for clause in clauses if _STATED_TASTE.match(clause)]


def drop_contrasted_taste(request: str) -> str:
    """Return what follows "but" in a request such as "I love westerns, but tonight a comedy"; others stay whole."""
    taste, _, wish = request.partition(" but ")
    if wish and find_stated_tastes(taste) == [taste.strip(" ,")] and _FOR_NOW.search(wish):
        return wish
    return request


def _extract_facts(run: Run, message: str, known: Sequence[Entry]) -> tuple[list[str], list[Entry]]:
    """Return the model's new facts that quote the message, and the known ones that it found outdated."""
    numbered = dict(enumerate(known, 1))
    known_lines = [f"{number}. {entry['text']}" for number, entry in numbered.items()]
    reply = generate_structured(
        run,
        prompts.FACTS,
        {"known_facts": known_lines, "message": message},
        new_facts=_NEW_FACTS,
        outdated=list[int],
    )
    if not reply:
        return [], []
    facts = [strip_markup(new["fact"]) for new in reply["new_facts"] if is_quoted(new["quote"], message)]
    if len(facts) < len(reply["new_facts"]):
        run.note("dropped_claim", "A fact about the user was not stored, since it didn't quote their words.")
    return list(filter(None, facts)), [numbered[number] for number in reply["outdated"] if number in numbered]
