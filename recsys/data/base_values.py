"""A cache for what is fitted on a data set's base, which all its snapshots share until the next fold or import."""

from threading import Lock
from weakref import WeakKeyDictionary

from ...core.cache import LazyValues
from ..catalog.catalog import Catalog
from ..catalog.interactions import Interactions
from .dataset import Dataset

_values: WeakKeyDictionary[Interactions, WeakKeyDictionary[Catalog, LazyValues]] = WeakKeyDictionary()
_lock = Lock()


def get_base_values(dataset: Dataset) -> LazyValues:
    """Return the values that are kept for `dataset.base`. They go when it does, so none may refer to it."""
    base = dataset.base
    with _lock:
        by_catalog = _values.setdefault(base.interactions, WeakKeyDictionary())
        return by_catalog.setdefault(base.catalog, LazyValues())
