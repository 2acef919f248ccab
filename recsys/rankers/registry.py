"""The rankers of one data set, each fitted or loaded at first use."""

import pkgutil
from copy import copy
from functools import partial
from pathlib import Path
from typing import Self

from ...core.cache import LazyValues, LRUCache
from ...core.errors import RecgraphError, TooLittleDataError
from ...core.notes import Note, note
from ..data.dataset import Dataset
from ..index_store import Arrays, Recipe, load_or_build
from ..sequential.alignment import AlignedModel
from ..sequential.ranker import SequenceRanker
from . import ease
from .itemknn import NEIGHBOR_COUNT, SHRINKAGE, ItemKnn

SEQUENCE_MODELS = {
    "sasrec": "recgraph.recsys.sasrec.ranker:SasRec",
    "narm": "recgraph.recsys.narm.ranker:Narm",
}
"""The rankers that `recgraph train` makes, each imported at first use."""


class RankerRegistry:
    """Fits, loads and caches the rankers of one data set.

    Args:
        dataset: The items and interactions.
        index_dir: Where item-kNN and EASE are stored once they are fitted.
        models_dir: Where this data set's trained sequence models are stored.
    """

    def __init__(self, dataset: Dataset, index_dir: Path, models_dir: Path) -> None:
        self._dataset = dataset
        self._snapshot = dataset
        """The data set with its live writes. Rankers are fitted on `_dataset`, which has none."""
        self._interactions = dataset.interactions
        self._index_dir = index_dir
        self._models_dir = models_dir
        self._lazy = LazyValues()
        self._training_errors: dict[str, str] = {}

    def revise(self, dataset: Dataset) -> Self:
        """Return the registry for a live snapshot of the data set. It shares all that was fitted or loaded."""
        revised = copy(self)
        revised._snapshot = dataset
        return revised

    @property
    def item_knn(self) -> ItemKnn:
        """The item-kNN ranker, which is fitted and stored at first use."""

        def build() -> ItemKnn:
            fit = partial(ItemKnn.fit, self._interactions)
            if not len(self._interactions):
                return ItemKnn(fit())
            recipe = self._make_recipe(f"{NEIGHBOR_COUNT} neighbours, shrunk {SHRINKAGE}")
            is_large = self._dataset.catalog.is_large
            return ItemKnn(load_or_build(self._index_dir, "itemknn", recipe, fit, mapped=is_large))

        return self._lazy("itemknn", build)

    def load_or_fit_ease(self) -> ease.Ease:
        """Return the EASE ranker, after fitting and storing it if the data as imported or last folded has none yet."""

        def load_arrays() -> Arrays:
            recipe = self._make_recipe(f"{ease.MAX_ITEMS} items, penalties {ease.L2_PENALTIES}")
            return load_or_build(self._index_dir, "ease", recipe, partial(ease.fit, self._interactions))

        return ease.Ease(self._lazy("ease", load_arrays), len(self._snapshot.catalog))

    @property
    def sasrec_path(self) -> Path:
        """The file of this data set's SASRec, which need not exist."""
        return self.model_path("sasrec")

    def model_path(self, name: str) -> Path:
        """Return the file of a model in `SEQUENCE_MODELS`, which need not exist."""
        return self._models_dir / f"{name}.safetensors"

    def load_or_train(self, name: str) -> AlignedModel | None:
        """Return the sequence model of that name, or None if this data has none.

        Only a benchmark's split trains it here. Other data must have been through `recgraph train`.
        """
        if self._dataset.training_seed is not None and len(self._interactions):
            self._lazy(("training", name), lambda: self._train(name))
        return self.load(name)

    def load(self, name: str) -> AlignedModel | None:
        """Return the stored sequence model, or None if it is missing or was trained on other data."""
        model = self.read_model(name)
        return model if model and model.is_of_this_data else None

    def read_model(self, name: str) -> AlignedModel | None:
        """Return the stored sequence model, of whatever data it is. The file is read again whenever it has changed."""
        path = self.model_path(name)
        if not path.exists():
            return None

        def align() -> AlignedModel:
            return AlignedModel(_import_ranker_class(name).load(path), self._dataset)

        model = self._lazy(("file", name), lambda: LRUCache(1)).get_or_create(path.stat().st_mtime_ns, align)
        # Items are only appended between folds, so their number tells one extension from another.
        extensions = self._lazy(("extensions", name), lambda: LRUCache(2))
        return extensions.get_or_create((model, len(self._snapshot.catalog)), partial(model.extend, self._snapshot))

    def require_sequence_model(self, name: str) -> AlignedModel:
        """Load or train a sequence model, for a method that has nothing else to rank by.

        Raises:
            RecgraphError: The model is not trained, is of other data, or has too little data to train on.
        """
        if model := self.load_or_train(name):
            return model
        if name in self._training_errors:
            raise RecgraphError(self._training_errors[name])
        title = _import_ranker_class(name).kind.title
        command = f"`recgraph train {name}`"
        if self.model_path(name).exists():
            raise RecgraphError(f"{title} was trained on other data: few of its items are here. Run {command} again.")
        raise RecgraphError(f"No {title} is trained for this data. Run {command} with its --data.")

    @property
    def notes(self) -> list[Note]:
        """Why item-kNN stands in for SASRec, if that is of other data or could not be trained."""
        if "sasrec" in self._training_errors:
            return [note("too_little_data", f"Item-kNN ranks. {self._training_errors['sasrec']}")]
        if not self.sasrec_path.exists() or self.load("sasrec"):
            return []
        text = "SASRec was trained on other data, so item-kNN ranks. Run `recgraph train sasrec` again."
        return [note("stale_model", text)]

    def _train(self, name: str) -> None:
        from ..sequential.train import train

        seed = self._dataset.training_seed
        assert seed is not None
        try:
            train(self._dataset, self.model_path(name), _import_ranker_class(name).kind(seed=seed))
        except TooLittleDataError as error:
            self._training_errors[name] = str(error)

    def _make_recipe(self, settings: str) -> Recipe:
        return {"interactions": self._interactions.fingerprint, "settings": settings}


def _import_ranker_class(name: str) -> type[SequenceRanker]:
    return pkgutil.resolve_name(SEQUENCE_MODELS[name])
