"""The rankers of one data set, each fitted or loaded at first use."""

import pkgutil
from collections.abc import Mapping
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, Self

from ...core.cache import LazyValues, LRUCache
from ...core.errors import RecgraphError, TooLittleDataError
from ...core.hashing import hash_json
from ...core.notes import Note, note
from ..data.dataset import Dataset
from ..index_store import Arrays, Recipe, load_or_build
from ..sequential.alignment import AlignedModel
from ..sequential.ranker import SequenceRanker
from ..sequential.settings import SequenceSettings
from . import ease
from .itemknn import ItemKnn, ItemKnnSettings

SEQUENCE_MODELS = {
    "sasrec": "recgraph.recsys.sasrec.ranker:SasRec",
    "narm": "recgraph.recsys.narm.ranker:Narm",
}
"""The rankers that `recgraph train` makes, each imported at first use."""


class RankerRegistry:
    """Fits, loads and caches the rankers of one data set. Each choice of a ranker's settings has a file of its own.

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
        self._training_errors: dict[Path, str] = {}

    def revise(self, dataset: Dataset) -> Self:
        """Return the registry for a live snapshot of the data set. It shares all that was fitted or loaded."""
        revised = copy(self)
        revised._snapshot = dataset
        return revised

    def load_or_fit_item_knn(self, settings: ItemKnnSettings) -> ItemKnn:
        """Return an item-kNN ranker, which is fitted and stored at first use."""

        def build() -> ItemKnn:
            fit = partial(ItemKnn.fit, self._interactions, settings)
            if not len(self._interactions):
                return ItemKnn(fit(), settings)
            recipe = self._make_recipe(f"{settings.neighbors} neighbours, shrunk {settings.shrinkage}")
            is_large = self._dataset.catalog.is_large
            return ItemKnn(load_or_build(self._index_dir, "itemknn", recipe, fit, mapped=is_large), settings)

        return self._lazy(settings, build)

    def load_or_fit_ease(self, settings: ease.EaseSettings = ease.DEFAULT_SETTINGS) -> ease.Ease:
        """Return the EASE ranker, after fitting and storing it if the data as imported or last folded has none yet."""

        def load_arrays() -> Arrays:
            recipe = self._make_recipe(f"{settings.items} items, penalties {settings.penalties}")
            fit = partial(ease.fit, self._interactions, settings)
            # The many variants of a grid would not fit in memory together.
            return load_or_build(self._index_dir, "ease", recipe, fit, mapped=settings != ease.DEFAULT_SETTINGS)

        return ease.Ease(self._lazy(settings, load_arrays), len(self._snapshot.catalog))

    @property
    def sasrec_path(self) -> Path:
        """The file of this data set's SASRec, which need not exist."""
        return self.model_path("sasrec")

    def model_path(self, name: str, settings: SequenceSettings | None = None) -> Path:
        """Return the file of a model in `SEQUENCE_MODELS`, which need not exist.

        Without `settings` it is the data set's own model, which `recgraph train` installs. A split's own model has the
        default settings, and any others have a file of their own.
        """
        if settings is not None:
            settings = self._apply_training_seed(name, settings)
            if self._dataset.training_seed is None or settings != self._apply_training_seed(name, None):
                return self._models_dir / f"{name}-{hash_json(settings.model_dump(), 8)}.safetensors"
        return self._models_dir / f"{name}.safetensors"

    def load_or_train(self, name: str, settings: SequenceSettings | None = None) -> AlignedModel | None:
        """Return the sequence model of that name, or None if this data has none.

        Only a benchmark's split trains it here. Other data must have been through `recgraph train`.
        """
        if self._dataset.training_seed is not None and len(self._interactions):
            self._lazy(("training", self.model_path(name, settings)), lambda: self._train(name, settings))
        return self.load(name, settings)

    def load(self, name: str, settings: SequenceSettings | None = None) -> AlignedModel | None:
        """Return the stored sequence model, or None if it is missing or was trained on other data."""
        model = self.read_model(name, settings)
        return model if model and model.is_of_this_data else None

    def read_model(self, name: str, settings: SequenceSettings | None = None) -> AlignedModel | None:
        """Return the stored sequence model, of whatever data it is. The file is read again whenever it has changed."""
        path = self.model_path(name, settings)
        if not path.exists():
            return None

        def align() -> AlignedModel:
            return AlignedModel(_import_ranker_class(name).load(path), self._dataset)

        model = self._lazy(("file", path), lambda: LRUCache(1)).get_or_create(path.stat().st_mtime_ns, align)
        # Items are only appended between folds, so their number tells one extension from another.
        extensions = self._lazy(("extensions", path), lambda: LRUCache(2))
        return extensions.get_or_create((model, len(self._snapshot.catalog)), partial(model.extend, self._snapshot))

    def require_sequence_model(self, name: str, settings: SequenceSettings | None = None) -> AlignedModel:
        """Load or train a sequence model, for a method that has nothing else to rank by.

        Raises:
            RecgraphError: The model is not trained, is of other data, or has too little data to train on. Or
                `settings` are given, and the data is no benchmark's split.
        """
        if model := self.load_or_train(name, settings):
            return model
        if error := self._training_errors.get(self.model_path(name, settings)):
            raise RecgraphError(error)
        title = import_settings_class(name).title
        command = f"`recgraph train {name}`"
        if settings is not None:
            raise RecgraphError(
                f"{title}'s options say how it is trained, and only an evaluation trains one for itself. "
                f"Leave them out here, and give them to {command}."
            )
        if self.model_path(name).exists():
            raise RecgraphError(f"{title} was trained on other data: few of its items are here. Run {command} again.")
        raise RecgraphError(f"No {title} is trained for this data. Run {command} with its --data.")

    @property
    def notes(self) -> list[Note]:
        """Why item-kNN stands in for SASRec, if that is of other data or could not be trained."""
        if error := self._training_errors.get(self.sasrec_path):
            return [note("too_little_data", f"Item-kNN ranks. {error}")]
        if not self.sasrec_path.exists() or self.load("sasrec"):
            return []
        text = "SASRec was trained on other data, so item-kNN ranks. Run `recgraph train sasrec` again."
        return [note("stale_model", text)]

    def _train(self, name: str, settings: SequenceSettings | None) -> None:
        from ..sequential.train import train

        path = self.model_path(name, settings)
        try:
            train(self._dataset, path, self._apply_training_seed(name, settings))
        except TooLittleDataError as error:
            self._training_errors[path] = str(error)

    def _apply_training_seed(self, name: str, settings: SequenceSettings | None) -> SequenceSettings:
        """Return the settings, or the defaults, with the split's seed unless they name their own."""
        given = settings.model_dump(exclude_unset=True) if settings else {}
        return import_settings_class(name)(**{"seed": self._dataset.training_seed or 0, **given})

    def _make_recipe(self, settings: str) -> Recipe:
        return {"interactions": self._interactions.fingerprint, "settings": settings}


def import_settings_class(name: str) -> type[SequenceSettings]:
    """Return the class of the hyperparameters of a model in `SEQUENCE_MODELS`."""
    return _import_ranker_class(name).kind


def parse_sequence_settings(name: str, given: Mapping[str, Any]) -> SequenceSettings | None:
    """Return a sequence model's settings with these changed, or None, for the data set's own model, if none is."""
    return import_settings_class(name)(**given) if given else None


def _import_ranker_class(name: str) -> type[SequenceRanker]:
    return pkgutil.resolve_name(SEQUENCE_MODELS[name])
