"""RecAgent's three memories. Sensory memory lets through what matters, short-term memory keeps a few things and
strengthens those that recur, and long-term memory reflects and forgets."""

from dataclasses import dataclass

import numpy as np

from .. import prompts
from ..preference_model import l2_normalize
from ..user_backends import UserBackend

IMPORTANCE_LEVELS = ("trivial", "minor", "of some interest", "important", "unforgettable")
(
    IMPORTANCE_THRESHOLD,
    SHORT_TERM_CAPACITY,
    MIN_SIMILARITY,
    CONSOLIDATION_STRENGTH,
    REFLECTION_THRESHOLD,
    HOURLY_DECAY,
) = 0.62, 10, 0.7, 3, 10, 0.01
MAX_RECALLED_MEMORIES = 3


@dataclass
class MemoryRecord:
    text: str
    row: int
    """The item that it is about."""
    vector: np.ndarray
    importance: float
    hour: float
    """When it was made, or last recalled from long-term memory."""
    strength: int = 1


class RecAgentMemory:
    def __init__(self, mind: UserBackend, random: np.random.Generator) -> None:
        self._mind, self._random = mind, random
        self.short_term: list[MemoryRecord] = []
        self.long_term: list[MemoryRecord] = []
        self._unreflected = 0.0

    def observe(self, seen: MemoryRecord) -> None:
        """`seen` has the importance that the rule gives it."""
        sensed = self._mind.assess_level(
            prompts.CONDENSE, {"event": seen.text}, IMPORTANCE_LEVELS, (seen.text, seen.importance)
        )
        if not sensed or sensed[1] <= IMPORTANCE_THRESHOLD:
            return
        new = MemoryRecord(sensed[0], seen.row, seen.vector, sensed[1], seen.hour)
        for old in list(self.short_term):
            if (likeness := float(old.vector @ new.vector)) >= MIN_SIMILARITY and self._random.random() < likeness:
                old.strength += 1
                if old.strength >= CONSOLIDATION_STRENGTH:
                    self.short_term = [own for own in self.short_term if own is not old]
                    self._keep(old, new)
        self.short_term.append(new)
        if len(self.short_term) > SHORT_TERM_CAPACITY:
            del self.short_term[int(np.argmin([own.importance for own in self.short_term]))]

    def recall(self, vector: np.ndarray, hour: float) -> list[MemoryRecord]:
        """The long-term memories that are most alike, recent and important, and then all of the short-term ones."""
        scores = [own.vector @ vector + _recency(own, hour) + own.importance for own in self.long_term]
        recalled = [self.long_term[at] for at in np.argsort(scores, kind="stable")[-MAX_RECALLED_MEMORIES:]]
        for memory in recalled:
            memory.hour = hour
        return [*recalled, *self.short_term]

    def forget(self, hour: float) -> None:
        """The older and the less important a long-term memory is, the likelier it goes."""
        odds = [(1 - _recency(own, hour)) * (1 - own.importance) for own in self.long_term]
        self.long_term = [own for own, odd in zip(self.long_term, odds, strict=True) if self._random.random() >= odd]

    def _keep(self, old: MemoryRecord, new: MemoryRecord) -> None:
        insight = self._insight([old, new], "I keep coming back to things like this.")
        self.long_term.append(
            MemoryRecord(f"{old.text} {insight}".strip(), old.row, old.vector, old.importance, new.hour)
        )
        self._unreflected += 10 * old.importance
        if self._unreflected > REFLECTION_THRESHOLD:
            latest, self._unreflected = self.long_term[-MAX_RECALLED_MEMORIES:], 0.0
            if reflection := self._insight(latest, "These things make up my taste."):
                chief = max(latest, key=lambda own: own.importance)
                vector = l2_normalize(np.sum([own.vector for own in latest], axis=0))
                self.long_term.append(MemoryRecord(reflection, chief.row, vector, chief.importance, new.hour))

    def _insight(self, memories: list[MemoryRecord], plain: str) -> str:
        return self._mind.write_text(prompts.INSIGHT, {"memories": [own.text for own in memories]}, "insight", plain)


def _recency(memory: MemoryRecord, hour: float) -> float:
    return (1 - HOURLY_DECAY) ** (hour - memory.hour)
