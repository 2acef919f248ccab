"""What all the users of one run share. It is built from the training rows alone, and no episode changes it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.cache import LazyValues
from ...core.text import truncate
from ...graphs.context import Context
from ...graphs.nodes.prompts import describe_items
from ...graphs.runtime.options import OptionsT, resolve_options
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.baselines import keyed_rng
from ...recsys.text.titles import to_natural_title
from .personas import UserPopulation
from .preference_model import PreferenceModel

_TITLE = 80


class SimulationWorld:
    def __init__(self, context: Context, users_data: str, options: dict[str, Any]) -> None:
        """`context.data` is the split that the recommenders get."""
        resources = Resources(context)
        self.engine, self.seed, self.option_values = resources.engine, context.seed, options
        self.population = UserPopulation(Resources(replace(context, data=users_data)).engine.dataset)
        self.preference_model = PreferenceModel(self.population, resources.settings.home / "indexes")
        self.get_or_compute = LazyValues()
        self.item_title = lru_cache(maxsize=2**16)(self._title)
        self.describe_item = lru_cache(maxsize=2**16)(self._line)

    def get_options(self, kind: type[OptionsT]) -> OptionsT:
        return self.get_or_compute(kind, lambda: resolve_options(self.option_values, kind()))

    def make_rng(self, *key: object) -> np.random.Generator:
        """The same for every recommender, so that each meets the same user with the same luck."""
        return keyed_rng("simulation", self.seed, *key)

    def join_titles(self, rows: Iterable[int]) -> str:
        return "; ".join(map(self.item_title, rows))

    def sample_unseen_items(self, user: str, met: Sequence[int], count: int) -> list[int]:
        """Items drawn uniformly from those that the user never met: what a judgement is measured against."""
        unmet = np.delete(np.arange(len(self.engine)), met)
        return self.make_rng("strangers", user).choice(unmet, min(count, len(unmet)), replace=False).tolist()

    def _title(self, row: int) -> str:
        return truncate(to_natural_title(self.engine.catalog.titles[row]), _TITLE)

    def _line(self, row: int, length: int) -> str:
        return describe_items(self.engine, self.engine.ids([row]), max(length, _TITLE))[0]
