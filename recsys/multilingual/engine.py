"""A view of an engine that searches with the multilingual encoder, and shares the data and the rankers."""

from collections.abc import Collection
from copy import copy
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np

from ...core.cache import LazyValues
from ...core.neural.encoder import Encoder
from ..engine.base import Engine
from ..retrieval.bm25 import BM25Index
from ..retrieval.indexes import TextIndexes
from ..retrieval.keyword_features import KeywordIndex
from .detect import detect_catalog_language

MAX_ITEMS_EMBEDDED_ON_DEMAND = 20_000
"""A larger catalogue would keep a request waiting too long, and so must be embedded by an import."""

_views: WeakKeyDictionary[Engine, LazyValues] = WeakKeyDictionary()


class _MeaningOnlyIndexes(TextIndexes):
    """The indexes for a request in another language than the catalogue's. Its keyword indexes hold no words.

    A shared word would be chance: the "de" of "zapatos de mujer" is that of "eau de toilette".
    """

    has_keywords = False

    @property
    def bm25_index(self) -> BM25Index:
        """An index in which no query matches."""
        return self._lazy("lexical", lambda: BM25Index(BM25Index.build([""] * len(self._catalog))))

    @property
    def keyword_index(self) -> KeywordIndex:
        """An index in which no query matches."""
        size = len(self._catalog)
        return self._lazy("keywords", lambda: KeywordIndex(KeywordIndex.build([""] * size, [[]] * size)))

    @property
    def crowding(self) -> np.ndarray:
        """0 for every row. With no keywords to offset it, the penalty would favour items that are merely unusual."""
        return np.zeros(len(self._catalog), np.float32)


def get_multilingual_engine(engine: Engine, encoder: Encoder, languages: Collection[str]) -> Engine | None:
    """Return the engine with this encoder, or None if the catalogue is too large to embed now and has no index.

    Args:
        engine: The data set's own engine.
        encoder: A multilingual encoder.
        languages: The codes of the request's languages. Keywords count only if the catalogue's is among them.
    """
    catalog_language = detect_catalog_language(engine)
    indexes_type = TextIndexes if catalog_language and catalog_language.code in languages else _MeaningOnlyIndexes
    views = _views.setdefault(engine.base, LazyValues())
    view = views((encoder.name, indexes_type), lambda: _build_view(engine.base, encoder, indexes_type))
    if len(view.catalog) <= MAX_ITEMS_EMBEDDED_ON_DEMAND or view.text_indexes.embeddings.path.exists():
        return view.revise(engine.dataset)
    return None


def _build_view(engine: Engine, encoder: Encoder, indexes_type: type[TextIndexes]) -> Engine:
    index_dir = engine.catalog.index_dir
    assert isinstance(index_dir, Path)
    view = copy(engine)
    view.encoder = encoder
    view.text_indexes = indexes_type(engine.catalog, encoder, index_dir)
    # What was fitted or cached with the other encoder doesn't suit this one.
    view.models_dir = engine.models_dir / "multilingual"
    view._lazy = LazyValues()
    return view
