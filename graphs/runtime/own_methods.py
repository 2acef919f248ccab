"""What can be known of a method that a user wrote: the name that its options go by, and whether it is a ranker."""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from ...core.options import ModelSettings
from ...recsys.rankers.custom import RankerFactory
from ..registry import is_registered, method
from .method_graph import MethodGraph

ranker_factories: WeakKeyDictionary[object, RankerFactory] = WeakKeyDictionary()
"""By its graph, each ranker that has been made a method."""


def is_own_method(name: str) -> bool:
    """Tell whether a name is a registered one, or has the form `module:object`."""
    return is_registered(name) or ":" in name


def find_own_ranker(name: str) -> RankerFactory | None:
    """Return the user's ranker that a method's name stands for, or None if it is any other method."""
    if not is_own_method(name):
        return None
    graph = method(name)
    return ranker_factories.get(graph) if isinstance(graph, MethodGraph) else None


def resolve_title(name: str) -> str:
    """Return the name that a user's method gives itself: its graph's, class's or function's. Any other name stays."""
    if not is_own_method(name):
        return name
    graph = method(name)
    return getattr(graph, "name", None) or getattr(graph, "__name__", name)


def list_rankers_titled(title: str) -> list[RankerFactory]:
    """Return the rankers of this name that have been made methods."""
    return [factory for factory in list(ranker_factories.values()) if factory.name == title]


def list_settings_titled(title: str) -> list[type[ModelSettings]]:
    """Return the classes of options with this title that users' modules have defined."""
    titled = (kind for kind in _iter_subclasses(ModelSettings) if getattr(kind, "title", None) == title)
    return [kind for kind in titled if not kind.__module__.startswith("recgraph.")]


def _iter_subclasses(kind: type[ModelSettings]) -> Iterator[type[ModelSettings]]:
    for subclass in kind.__subclasses__():
        yield subclass
        yield from _iter_subclasses(subclass)
