"""What all the users of one run share. It is built from the training rows alone, and no episode changes it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.cache import LazyValues
from ...core.text import truncate
from ...graphs.context import Context
from ...graphs.runtime.options import OptionsT, resolve_options
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.baselines import keyed_rng
from ...recsys.text.titles import to_natural_title
from ...tools.item_text import describe_items
from .personas import UserPopulation
from .preference_model import PreferenceModel

_MAX_TITLE_LENGTH = 80


class SimulationWorld:
    """The catalogue, the population, the preference model and the options of a run."""

    def __init__(self, context: Context, users_data: str, options: dict[str, Any]) -> None:
        """Load the data, and load or fit the preference model.

        Args:
            context: Its `data` is the split that the recommenders get, which has no ratings.
            users_data: The same training rows with their ratings, for the simulated users.
            options: The simulators' options and the limits, by dotted name.
        """
        resources = Resources(context)
        self.engine = resources.engine
        self.seed = context.seed
        self.option_values = options
        rated_dataset = Resources(replace(context, data=users_data)).engine.dataset
        self.has_users = bool(len(rated_dataset.interactions))
        """Without users there is no `population` and no `preference_model`."""
        if self.has_users:
            self.population = UserPopulation(rated_dataset)
            self.preference_model = PreferenceModel(self.population, resources.settings.home / "indexes")
        self.get_or_compute = LazyValues()
        self.item_title = lru_cache(maxsize=2**16)(self._format_title)
        self.describe_item = lru_cache(maxsize=2**16)(self._format_description)

    def get_options(self, options_class: type[OptionsT]) -> OptionsT:
        """Return the run's values for a class of options, with its defaults for the rest."""
        return self.get_or_compute(options_class, lambda: resolve_options(self.option_values, options_class()))

    def make_rng(self, *key: object) -> np.random.Generator:
        """Return a generator that depends only on the seed and the key.

        Every recommender therefore meets the same user with the same random draws.
        """
        return keyed_rng("simulation", self.seed, *key)

    def join_titles(self, rows: Iterable[int]) -> str:
        """Return the items' titles, separated by semicolons."""
        return "; ".join(map(self.item_title, rows))

    def sample_unseen_items(self, user: str, seen: Sequence[int], count: int) -> list[int]:
        """Draw up to `count` rows uniformly from those outside `seen`, the same on every call.

        They are the negatives that a user's judgement of an item is measured against.
        """
        unseen = np.delete(np.arange(len(self.engine)), seen)
        rng = self.make_rng("strangers", user)
        return rng.choice(unseen, min(count, len(unseen)), replace=False).tolist()

    def _format_title(self, row: int) -> str:
        return truncate(to_natural_title(self.engine.catalog.titles[row]), _MAX_TITLE_LENGTH)

    def _format_description(self, row: int, length: int) -> str:
        return describe_items(self.engine, self.engine.ids([row]), max(length, _MAX_TITLE_LENGTH))[0]
