"""RecLLM. `graph.py` has the nodes and the wiring, and `chat.py` puts them in a conversation."""

from .graph import graph

__all__ = ["graph"]
