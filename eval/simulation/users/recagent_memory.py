"""RecAgent's three memories.

Sensory memory lets through what matters, short-term memory keeps a few things and strengthens those
that recur, and long-term memory reflects and forgets.
"""

from dataclasses import dataclass

import numpy as np

from ....graphs.blocks.candidates import PromptSections
from ....recsys.retrieval.dense import l2_normalize
from .. import prompts
from ..user_backends import UserBackend

IMPORTANCE_LEVELS = ("trivial", "minor", "of some interest", "important", "unforgettable")
IMPORTANCE_THRESHOLD = 0.62
"""Sensory memory drops an observation that is no more important than this."""
SHORT_TERM_CAPACITY = 10
MIN_SIMILARITY = 0.7
"""An observation can strengthen a short-term memory that is at least this similar to it."""
CONSOLIDATION_STRENGTH = 3
"""The strength at which a short-term memory moves to long-term memory."""
REFLECTION_THRESHOLD = 10
"""The user reflects once the new long-term memories' importances, each out of 10, sum to more."""
HOURLY_DECAY = 0.01
MAX_RECALLED_MEMORIES = 3


@dataclass
class MemoryRecord:
    """An observation, or a memory made of one."""

    text: str
    row: int
    """The item that it is about."""
    vector: np.ndarray
    importance: float
    """From 0 to 1."""
    hour: float
    """When it was made, or last recalled from long-term memory."""
    strength: int = 1


class RecAgentMemory:
    """One user's sensory, short-term and long-term memory."""

    def __init__(self, backend: UserBackend, rng: np.random.Generator) -> None:
        self._backend = backend
        self._rng = rng
        self.short_term: list[MemoryRecord] = []
        self.long_term: list[MemoryRecord] = []
        self._importance_since_reflection = 0.0

    def observe(self, observation: MemoryRecord) -> None:
        """Condense an observation, and add it to short-term memory if it matters enough.

        `observation` has the importance that the rule gives it. A model gives its own instead.
        """
        sections: PromptSections = {"event": observation.text}
        rule_answer = (observation.text, observation.importance)
        assessment = self._backend.assess_level(prompts.CONDENSE, sections, IMPORTANCE_LEVELS, rule_answer)
        if not assessment:
            return
        text, importance = assessment
        if importance <= IMPORTANCE_THRESHOLD:
            return

        new = MemoryRecord(text, observation.row, observation.vector, importance, observation.hour)
        for old in list(self.short_term):
            similarity = float(old.vector @ new.vector)
            if similarity >= MIN_SIMILARITY and self._rng.random() < similarity:
                old.strength += 1
                if old.strength >= CONSOLIDATION_STRENGTH:
                    self._consolidate(old, new)
        self.short_term.append(new)
        if len(self.short_term) > SHORT_TERM_CAPACITY:
            least_important = int(np.argmin([memory.importance for memory in self.short_term]))
            del self.short_term[least_important]

    def recall(self, vector: np.ndarray, hour: float) -> list[MemoryRecord]:
        """Return the most similar, recent and important long-term memories, then all short-term ones.

        A long-term memory that is recalled counts as recent again.
        """
        scores = [
            memory.vector @ vector + _compute_recency(memory, hour) + memory.importance for memory in self.long_term
        ]
        best = np.argsort(scores, kind="stable")[-MAX_RECALLED_MEMORIES:]
        recalled = [self.long_term[index] for index in best]
        for memory in recalled:
            memory.hour = hour
        return [*recalled, *self.short_term]

    def forget(self, hour: float) -> None:
        """Drop long-term memories at random. The older and less important one is, the likelier it goes."""
        kept = []
        for memory in self.long_term:
            forget_probability = (1 - _compute_recency(memory, hour)) * (1 - memory.importance)
            if self._rng.random() >= forget_probability:
                kept.append(memory)
        self.long_term = kept

    def _consolidate(self, old: MemoryRecord, new: MemoryRecord) -> None:
        """Move `old` to long-term memory, with an insight into what it shares with `new`."""
        self.short_term = [memory for memory in self.short_term if memory is not old]
        insight = self._write_insight([old, new], "I keep coming back to things like this.")
        text = f"{old.text} {insight}".strip()
        self.long_term.append(MemoryRecord(text, old.row, old.vector, old.importance, new.hour))
        self._importance_since_reflection += 10 * old.importance
        if self._importance_since_reflection > REFLECTION_THRESHOLD:
            self._reflect(new.hour)

    def _reflect(self, hour: float) -> None:
        """Add a long-term memory that generalises from the latest ones."""
        self._importance_since_reflection = 0.0
        latest = self.long_term[-MAX_RECALLED_MEMORIES:]
        if reflection := self._write_insight(latest, "These things make up my taste."):
            main = max(latest, key=lambda memory: memory.importance)
            vector = l2_normalize(np.sum([memory.vector for memory in latest], axis=0))
            self.long_term.append(MemoryRecord(reflection, main.row, vector, main.importance, hour))

    def _write_insight(self, memories: list[MemoryRecord], rule_insight: str) -> str:
        sections: PromptSections = {"memories": [memory.text for memory in memories]}
        return self._backend.write_text(prompts.INSIGHT, sections, "insight", rule_insight)


def _compute_recency(memory: MemoryRecord, hour: float) -> float:
    return (1 - HOURLY_DECAY) ** (hour - memory.hour)
