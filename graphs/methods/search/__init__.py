"""The search agent. `graph.py` has the wiring."""

from .graph import graph
from .state import Options

__all__ = ["Options", "graph"]
