"""RecAgent's three memories. Sensory memory lets through what matters, short-term memory keeps a few things and
strengthens those that recur, and long-term memory reflects and forgets."""

from dataclasses import dataclass

import numpy as np

from .. import prompts
from ..preference_model import unit
from ..user_backends import Mind

MATTERS = ("trivial", "minor", "of some interest", "important", "unforgettable")
THRESHOLD, SLOTS, ALIKE, STRENGTH, REFLECT_AFTER, DECAY = 0.62, 10, 0.7, 3, 10, 0.01
RECALLED = 3


@dataclass
class Memory:
    text: str
    row: int
    """The item that it is about."""
    vector: np.ndarray
    importance: float
    hour: float
    """When it was made, or last recalled from long-term memory."""
    strength: int = 1


class Memories:
    def __init__(self, mind: Mind, random: np.random.Generator) -> None:
        self._mind, self._random = mind, random
        self.short_term: list[Memory] = []
        self.long_term: list[Memory] = []
        self._unreflected = 0.0

    def observe(self, seen: Memory) -> None:
        """`seen` has the importance that the rule gives it."""
        sensed = self._mind.assess(prompts.CONDENSE, {"event": seen.text}, MATTERS, (seen.text, seen.importance))
        if not sensed or sensed[1] <= THRESHOLD:
            return
        new = Memory(sensed[0], seen.row, seen.vector, sensed[1], seen.hour)
        for old in list(self.short_term):
            if (likeness := float(old.vector @ new.vector)) >= ALIKE and self._random.random() < likeness:
                old.strength += 1
                if old.strength >= STRENGTH:
                    self.short_term = [own for own in self.short_term if own is not old]
                    self._keep(old, new)
        self.short_term.append(new)
        if len(self.short_term) > SLOTS:
            del self.short_term[int(np.argmin([own.importance for own in self.short_term]))]

    def recall(self, vector: np.ndarray, hour: float) -> list[Memory]:
        """The long-term memories that are most alike, recent and important, and then all of the short-term ones."""
        scores = [own.vector @ vector + _recency(own, hour) + own.importance for own in self.long_term]
        recalled = [self.long_term[at] for at in np.argsort(scores, kind="stable")[-RECALLED:]]
        for memory in recalled:
            memory.hour = hour
        return [*recalled, *self.short_term]

    def forget(self, hour: float) -> None:
        """The older and the less important a long-term memory is, the likelier it goes."""
        odds = [(1 - _recency(own, hour)) * (1 - own.importance) for own in self.long_term]
        self.long_term = [own for own, odd in zip(self.long_term, odds, strict=True) if self._random.random() >= odd]

    def _keep(self, old: Memory, new: Memory) -> None:
        insight = self._insight([old, new], "I keep coming back to things like this.")
        self.long_term.append(Memory(f"{old.text} {insight}".strip(), old.row, old.vector, old.importance, new.hour))
        self._unreflected += 10 * old.importance
        if self._unreflected > REFLECT_AFTER:
            latest, self._unreflected = self.long_term[-RECALLED:], 0.0
            if reflection := self._insight(latest, "These things make up my taste."):
                chief = max(latest, key=lambda own: own.importance)
                vector = unit(np.sum([own.vector for own in latest], axis=0))
                self.long_term.append(Memory(reflection, chief.row, vector, chief.importance, new.hour))

    def _insight(self, memories: list[Memory], plain: str) -> str:
        return self._mind.write(prompts.INSIGHT, {"memories": [own.text for own in memories]}, "insight", plain)


def _recency(memory: Memory, hour: float) -> float:
    return (1 - DECAY) ** (hour - memory.hour)
