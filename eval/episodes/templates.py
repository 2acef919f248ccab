"""The templates with which a simulated user words facts and stock phrases, without a model."""

from collections.abc import Collection, Sequence

import numpy as np

from ...recsys.text.tokens import extract_terms, singularize
from .facts import ItemFact, is_performer_field

_TEMPLATES = {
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
_CREATOR_TEMPLATES = ("It's by {0}.", "The {field} is {0}.", "I think the {field} is {0}.")


class UtteranceTemplates:
    """Picks templates at random, and avoids those that share a word with the target's title if it can."""

    def __init__(self, rng: np.random.Generator, title: str) -> None:
        self._rng = rng
        self._title_terms = set(extract_terms(title))

    def sample_phrase(self, intent: str) -> str:
        """Return a stock phrase for "yes", "no", "unsure", "nothing" or "opening"."""
        return self._choose(_TEMPLATES[intent])

    def render_fact(self, fact: ItemFact, revealed: Collection[ItemFact] = ()) -> str:
        """Return a sentence that states the fact.

        A label of a column that is already among the `revealed` facts is worded as an addition, or it
        would sound like a change of mind.
        """
        templates = _TEMPLATES[fact.kind]
        values = fact.values
        if fact.kind == "label":
            label = values[0]
            values = (label.lower() if label.istitle() else label,)
            if any(earlier.field == fact.field for earlier in revealed):
                templates = _TEMPLATES["another label"]
        elif fact.kind == "person" and not is_performer_field(fact.field):
            templates = _CREATOR_TEMPLATES
        field = singularize(fact.field.replace("_", " "))
        return self._choose([template.format(*values, field=field) for template in templates])

    def _choose(self, texts: Sequence[str]) -> str:
        without_title = [text for text in texts if self._title_terms.isdisjoint(extract_terms(text))]
        choices = without_title or texts
        return choices[int(self._rng.integers(len(choices)))]
