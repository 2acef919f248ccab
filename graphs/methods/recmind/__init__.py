"""RecMind. `planner.py` has Self-Inspiring; `graph.py` ranks with it, and `item_task.py` rates and explains."""

from .graph import graph
from .planner import Options

__all__ = ["Options", "graph"]
