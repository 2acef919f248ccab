"""A few ways to say each kind of fact."""

from collections.abc import Collection, Sequence

import numpy as np

from ...recsys.text.tokens import extract_terms, singularize
from .facts import ItemFact, is_performer_field

_WAYS = {
    "label": ("I'm looking for {0}.", "I'm in the mood for {0}.", "I'd like {0}.", "The {field} should be {0}."),
    "another label": ("It should also be {0}.", "It should be {0} as well.", "I'd like it to be {0} too."),
    "flag": ("It should be {field}.", "I'd like it {field}.", "It has to be {field}."),
    "decade": ("It's from the {0}s.", "Something from the {0}s.", "I think it came out in the {0}s."),
    "range": (
        "The {field} is between {0:.10g} and {1:.10g}.",
        "Its {field} should be from {0:.10g} to {1:.10g}.",
        "Something with a {field} between {0:.10g} and {1:.10g}.",
    ),
    "words": ("It's about {0} and {1}.", "Something involving {0} and {1}.", "It has to do with {0} and {1}."),
    "person": ("Something with {0}.", "I think it's with {0}.", "The {field} should include {0}."),
    "yes": ("Yes.", "Yes, that's right.", "Yes, please."),
    "no": ("No.", "No, not that.", "No, I don't think so."),
    "unsure": ("I don't know.", "I'm not sure.", "I can't say."),
    "nothing": ("Not those. Show me more.", "That's all I know. What else is there?", "More, please."),
    "opening": ("Can you recommend something?", "What do you suggest?", "I'd like a recommendation."),
}
_OF_A_MAKER = ("It's by {0}.", "The {field} is {0}.", "I think the {field} is {0}.")


class UtteranceTemplates:
    """A way of saying that shares a word with the title is passed over, where there is another."""

    def __init__(self, random: np.random.Generator, title: str) -> None:
        self._random, self._title = random, set(extract_terms(title))

    def sample_phrase(self, what: str) -> str:
        return self._one_of(_WAYS[what])

    def render_fact(self, fact: ItemFact, told: Collection[ItemFact] = ()) -> str:
        """A second label of one column is said as an addition, or it would sound like a change of mind."""
        ways, values = _WAYS[fact.kind], fact.values
        if fact.kind == "label":
            values = (values[0].lower() if values[0].istitle() else values[0],)
            ways = _WAYS["another label"] if any(own.field == fact.field for own in told) else ways
        elif fact.kind == "person" and not is_performer_field(fact.field):
            ways = _OF_A_MAKER
        return self._one_of([way.format(*values, field=singularize(fact.field.replace("_", " "))) for way in ways])

    def _one_of(self, texts: Sequence[str]) -> str:
        safe = [text for text in texts if self._title.isdisjoint(extract_terms(text))] or texts
        return safe[int(self._random.integers(len(safe)))]
