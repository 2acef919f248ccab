"""The rankers of one data set, each fitted or loaded at first use."""

import pkgutil
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.cache import Once
from ...core.errors import RecgraphError, TooLittleDataError
from ...core.notes import Note, note
from ..data.dataset import Dataset
from ..index_store import kept
from . import ease
from .itemknn import NEIGHBOURS, SHRINKAGE, ItemKnn
from .popular import Popular

if TYPE_CHECKING:
    from ..sequential.ranker import SequenceRanker

SEQUENCE_MODELS = {"sasrec": "recgraph.recsys.sasrec.ranker:SasRec", "narm": "recgraph.recsys.narm.ranker:Narm"}
"""The rankers that `recgraph train` makes, each imported at first use."""


class Rankers:
    def __init__(self, dataset: Dataset, indexes: Path, models: Path) -> None:
        self._dataset, self._events, self._indexes, self._models = dataset, dataset.interactions, indexes, models
        self._once = Once()
        self._untrainable: dict[str, str] = {}
        self._loaded: dict[str, tuple[int, SequenceRanker | None]] = {}

    @property
    def popular(self) -> Popular:
        return self._once("popular", lambda: Popular(self._events.fans))

    @property
    def item_knn(self) -> ItemKnn:
        def build() -> ItemKnn:
            fit, large = partial(ItemKnn.fit, self._events), self._dataset.catalog.is_large
            recipe = self._recipe(f"{NEIGHBOURS} neighbours, shrunk {SHRINKAGE}")
            return ItemKnn(kept(self._indexes, "itemknn", recipe, fit, mapped=large) if len(self._events) else fit())

        return self._once("itemknn", build)

    @property
    def ease(self) -> ease.Ease:
        def build() -> ease.Ease:
            recipe = self._recipe(f"{ease.MOST_ITEMS} items, penalties {ease.PENALTIES}")
            return ease.Ease(kept(self._indexes, "ease", recipe, lambda: ease.fit(self._events)), self._events.items)

        return self._once("ease", build)

    @property
    def sasrec(self) -> "SequenceRanker | None":
        return self.trained("sasrec")

    @property
    def narm(self) -> "SequenceRanker | None":
        return self.trained("narm")

    @property
    def sasrec_path(self) -> Path:
        return self.path_of("sasrec")

    def path_of(self, name: str) -> Path:
        return self._models / f"{name}.safetensors"

    def trained(self, name: str) -> "SequenceRanker | None":
        """The sequence model that was trained on this very data, if there is one. A split trains its own."""
        if self._dataset.training_seed is not None and len(self._events):
            self._once(("training", name), lambda: self._train(name))
        if not (path := self.path_of(name)).exists():
            return None
        written = path.stat().st_mtime_ns
        if name not in self._loaded or written != self._loaded[name][0]:
            from ..sequential.ranker import trained_on

            model = _ranker(name).load(path)
            self._loaded[name] = written, model if model.fingerprint == trained_on(self._dataset) else None
        return self._loaded[name][1]

    def required(self, name: str) -> "SequenceRanker":
        """The same, for a method that has nothing else to rank by."""
        if model := self.trained(name):
            return model
        if name in self._untrainable:
            raise RecgraphError(self._untrainable[name])
        title, command = _ranker(name).kind.title, f"`recgraph train {name}`"
        if self.path_of(name).exists():
            raise RecgraphError(f"The data has changed since {title} was trained. Run {command} again.")
        raise RecgraphError(f"No {title} is trained for this data. Run {command} with its --data.")

    @property
    def notes(self) -> list[Note]:
        if "sasrec" in self._untrainable:
            return [note("too_little_data", f"Item-kNN ranks. {self._untrainable['sasrec']}")]
        if not self.sasrec_path.exists() or self.sasrec:
            return []
        text = "The data has changed since SASRec was trained, so item-kNN ranks. Run `recgraph train sasrec` again."
        return [note("stale_model", text)]

    def _train(self, name: str) -> None:
        from ..sequential.train import train

        assert self._dataset.training_seed is not None
        try:
            train(self._dataset, self.path_of(name), _ranker(name).kind(seed=self._dataset.training_seed))
        except TooLittleDataError as error:
            self._untrainable[name] = str(error)

    def _recipe(self, settings: str) -> dict[str, str]:
        return {"interactions": self._events.fingerprint, "settings": settings}


def _ranker(name: str) -> "type[SequenceRanker]":
    return pkgutil.resolve_name(SEQUENCE_MODELS[name])
