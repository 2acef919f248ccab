"""The likelihoods of options after prompts that describe no user, which many requests share."""

from collections import OrderedDict
from collections.abc import Callable, Sequence

from ...core.hashing import hash_json

MAX_CACHED_SCORES = 100_000


class BaselineCache:
    """Scores by prompt and option. An option may be a user's text, so only digests are kept.

    It has no lock of its own: use it within the model's `exclusive_use`.
    """

    def __init__(self) -> None:
        self._scores: OrderedDict[str, float] = OrderedDict()

    def get_or_score(
        self, prompt: object, options: Sequence[list[int]], score: Callable[[list[list[int]]], list[float]]
    ) -> list[float]:
        """Return each option's score after `prompt`, which is any JSON data. New ones go to `score` in one call."""
        keys = [hash_json([prompt, option], length=32) for option in options]
        missing = {key: option for key, option in zip(keys, options, strict=True) if key not in self._scores}
        if missing:
            self._scores.update(zip(missing, score(list(missing.values())), strict=True))
        scores = [self._scores[key] for key in keys]
        for key in keys:
            self._scores.move_to_end(key)
        while len(self._scores) > MAX_CACHED_SCORES:
            self._scores.popitem(last=False)
        return scores
