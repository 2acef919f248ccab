"""LLMRank. `graph.py` has the wiring."""

from .graph import Options, graph

__all__ = ["Options", "graph"]
