"""RAH. `graph.py` has the wiring."""

from .graph import OPINIONS, Options, graph, lesson

__all__ = ["OPINIONS", "Options", "graph", "lesson"]
