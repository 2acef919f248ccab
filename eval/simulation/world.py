"""What all the users of one run share. It is built from the training rows alone, and no episode changes it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...core.cache import Once
from ...core.text import clipped
from ...graphs.context import Context
from ...graphs.nodes.prompts import describe_items
from ...graphs.runtime.options import S, chosen
from ...graphs.runtime.resources import Resources
from ...recsys.scoring.baselines import generator
from ...recsys.text.titles import natural_title
from .personas import People
from .preference_model import Tastes

_TITLE = 80


class World:
    def __init__(self, context: Context, users_data: str, options: dict[str, Any]) -> None:
        """`context.data` is the split that the recommenders get."""
        resources = Resources(context)
        self.engine, self.seed, self.given = resources.engine, context.seed, options
        self.people = People(Resources(replace(context, data=users_data)).engine.dataset)
        self.tastes = Tastes(self.people, resources.settings.home / "indexes")
        self.once = Once()
        self.title = lru_cache(maxsize=2**16)(self._title)
        self.line = lru_cache(maxsize=2**16)(self._line)

    def options(self, kind: type[S]) -> S:
        return self.once(kind, lambda: chosen(self.given, kind()))

    def random(self, *key: object) -> np.random.Generator:
        """The same for every recommender, so that each meets the same user with the same luck."""
        return generator("simulation", self.seed, *key)

    def titles(self, rows: Iterable[int]) -> str:
        return "; ".join(map(self.title, rows))

    def strangers(self, user: str, met: Sequence[int], count: int) -> list[int]:
        """Items drawn uniformly from those that the user never met: what a judgement is measured against."""
        unmet = np.delete(np.arange(len(self.engine)), met)
        return self.random("strangers", user).choice(unmet, min(count, len(unmet)), replace=False).tolist()

    def _title(self, row: int) -> str:
        return clipped(natural_title(self.engine.catalog.titles[row]), _TITLE)

    def _line(self, row: int, length: int) -> str:
        return describe_items(self.engine, self.engine.ids([row]), max(length, _TITLE))[0]
