"""InteRecAgent. `graph.py` has the wiring for one request, `chat.py` for a conversation, and `steps.py` the steps."""

from .graph import graph

__all__ = ["graph"]
