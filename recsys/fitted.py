"""The rankers of one data set, each fitted or loaded at first use."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..core.notes import Note, note
from ..core.once import Once
from . import ease
from .data.dataset import Dataset
from .rankers import NEIGHBOURS, SHRINKAGE, ItemKnn, Popular
from .stored import kept

if TYPE_CHECKING:
    from .sasrec.ranker import SasRec


class Rankers:
    def __init__(self, dataset: Dataset, indexes: Path, models: Path) -> None:
        self.sasrec_path = models / "sasrec.safetensors"
        self._dataset, self._events, self._indexes = dataset, dataset.interactions, indexes
        self._once = Once()
        self._loaded: tuple[int, SasRec | None] = (0, None)

    @property
    def popular(self) -> Popular:
        return self._once("popular", lambda: Popular(self._events.fans))

    @property
    def item_knn(self) -> ItemKnn:
        def build() -> ItemKnn:
            recipe = self._recipe(f"{NEIGHBOURS} neighbours, shrunk {SHRINKAGE}")
            return ItemKnn(kept(self._indexes, "itemknn", recipe, lambda: ItemKnn.fit(self._events)))

        return self._once("itemknn", build)

    @property
    def ease(self) -> ease.Ease:
        def build() -> ease.Ease:
            recipe = self._recipe(f"{ease.MOST_ITEMS} items, penalties {ease.PENALTIES}")
            return ease.Ease(kept(self._indexes, "ease", recipe, lambda: ease.fit(self._events)), self._events.items)

        return self._once("ease", build)

    @property
    def sasrec(self) -> "SasRec | None":
        """The model that was trained on this very data, if there is one. A split trains its own."""
        if self._dataset.training_seed is not None and len(self._events):
            self._once("training", self._train)
        if not self.sasrec_path.exists():
            return None
        if (written := self.sasrec_path.stat().st_mtime_ns) != self._loaded[0]:
            from .sasrec.ranker import SasRec, trained_on

            model = SasRec.load(self.sasrec_path)
            self._loaded = written, model if model.fingerprint == trained_on(self._dataset) else None
        return self._loaded[1]

    @property
    def notes(self) -> list[Note]:
        if not self.sasrec_path.exists() or self.sasrec:
            return []
        text = "The data has changed since SASRec was trained, so item-kNN ranks. Run `recgraph train sasrec` again."
        return [note("stale_model", text)]

    def _train(self) -> None:
        from .sasrec.settings import SasRecSettings
        from .sasrec.training import train

        assert self._dataset.training_seed is not None
        train(self._dataset, self.sasrec_path, SasRecSettings(seed=self._dataset.training_seed))

    def _recipe(self, settings: str) -> dict[str, str]:
        return {"interactions": self._events.fingerprint, "settings": settings}
