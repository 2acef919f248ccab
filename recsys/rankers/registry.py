"""The rankers of one data set, each fitted or loaded at first use."""

import pkgutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.cache import LazyValues
from ...core.errors import RecgraphError, TooLittleDataError
from ...core.notes import Note, note
from ..data.dataset import Dataset
from ..index_store import load_or_build
from . import ease
from .itemknn import NEIGHBOR_COUNT, SHRINKAGE, ItemKnn
from .popular import PopularityRanker

if TYPE_CHECKING:
    from ..sequential.ranker import SequenceRanker

SEQUENCE_MODELS = {"sasrec": "recgraph.recsys.sasrec.ranker:SasRec", "narm": "recgraph.recsys.narm.ranker:Narm"}
"""The rankers that `recgraph train` makes, each imported at first use."""


class RankerRegistry:
    def __init__(self, dataset: Dataset, indexes: Path, models: Path) -> None:
        self._dataset, self._events, self._indexes, self._models = dataset, dataset.interactions, indexes, models
        self._once = LazyValues()
        self._untrainable: dict[str, str] = {}
        self._loaded: dict[str, tuple[int, SequenceRanker | None]] = {}

    @property
    def popular(self) -> PopularityRanker:
        return self._once("popular", lambda: PopularityRanker(self._events.like_counts))

    @property
    def item_knn(self) -> ItemKnn:
        def build() -> ItemKnn:
            fit, large = partial(ItemKnn.fit, self._events), self._dataset.catalog.is_large
            recipe = self._recipe(f"{NEIGHBOR_COUNT} neighbours, shrunk {SHRINKAGE}")
            return ItemKnn(
                load_or_build(self._indexes, "itemknn", recipe, fit, mapped=large) if len(self._events) else fit()
            )

        return self._once("itemknn", build)

    def load_or_fit_ease(self) -> ease.Ease:
        def build() -> ease.Ease:
            recipe = self._recipe(f"{ease.MAX_ITEMS} items, penalties {ease.L2_PENALTIES}")
            return ease.Ease(
                load_or_build(self._indexes, "ease", recipe, lambda: ease.fit(self._events)), self._events.item_count
            )

        return self._once("ease", build)

    @property
    def sasrec_path(self) -> Path:
        return self.model_path("sasrec")

    def model_path(self, name: str) -> Path:
        return self._models / f"{name}.safetensors"

    def load_or_train(self, name: str) -> "SequenceRanker | None":
        """Return the sequence model of that name. Only a benchmark's split trains it here; other data must have been
        through `recgraph train`."""
        if self._dataset.training_seed is not None and len(self._events):
            self._once(("training", name), lambda: self._train(name))
        return self.load(name)

    def load(self, name: str) -> "SequenceRanker | None":
        """Return the stored sequence model of that name, if it was trained on this very data."""
        if not (path := self.model_path(name)).exists():
            return None
        written = path.stat().st_mtime_ns
        if name not in self._loaded or written != self._loaded[name][0]:
            from ..sequential.ranker import fingerprint_training_data

            model = _ranker(name).load(path)
            self._loaded[name] = (
                written,
                model if model.fingerprint == fingerprint_training_data(self._dataset) else None,
            )
        return self._loaded[name][1]

    def require_sequence_model(self, name: str) -> "SequenceRanker":
        """The same, for a method that has nothing else to rank by."""
        if model := self.load_or_train(name):
            return model
        if name in self._untrainable:
            raise RecgraphError(self._untrainable[name])
        title, command = _ranker(name).kind.title, f"`recgraph train {name}`"
        if self.model_path(name).exists():
            raise RecgraphError(f"The data has changed since {title} was trained. Run {command} again.")
        raise RecgraphError(f"No {title} is trained for this data. Run {command} with its --data.")

    @property
    def notes(self) -> list[Note]:
        if "sasrec" in self._untrainable:
            return [note("too_little_data", f"Item-kNN ranks. {self._untrainable['sasrec']}")]
        if not self.sasrec_path.exists() or self.load("sasrec"):
            return []
        text = "The data has changed since SASRec was trained, so item-kNN ranks. Run `recgraph train sasrec` again."
        return [note("stale_model", text)]

    def _train(self, name: str) -> None:
        from ..sequential.train import train

        assert self._dataset.training_seed is not None
        try:
            train(self._dataset, self.model_path(name), _ranker(name).kind(seed=self._dataset.training_seed))
        except TooLittleDataError as error:
            self._untrainable[name] = str(error)

    def _recipe(self, settings: str) -> dict[str, str]:
        return {"interactions": self._events.fingerprint, "settings": settings}


def _ranker(name: str) -> "type[SequenceRanker]":
    return pkgutil.resolve_name(SEQUENCE_MODELS[name])
