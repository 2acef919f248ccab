"""InteRecAgent. `graph.py` has the wiring."""

from .graph import graph

__all__ = ["graph"]
