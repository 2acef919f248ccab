"""Rec4Agentverse. `graph.py` has the nodes and the wiring, and `chat.py` puts them in a conversation."""

from .graph import Options, graph

__all__ = ["Options", "graph"]
