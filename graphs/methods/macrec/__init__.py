"""MACRec. `team.py` has the manager's loop; `graph.py` ranks with it, and `item_task.py` rates and explains."""

from .graph import graph

__all__ = ["graph"]
