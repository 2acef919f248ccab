"""Evaluations, simulations, audits and batches. Only this package knows a case's answer.

Its public names are imported at first use.

- `spec`, `store`: what a run is, and its folder.
- `benchmarks`, `episodes`, `simulation`: where cases and simulated users come from.
- `tasks`, `runner`, `execution`: putting the cases to the methods.
- `metrics`, `reports`: scoring the answers, and showing the scores.
- `audits`, `blackbox`, `bulk`, `train_shield`, `cleanup`: other work that uses the same parts.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .audits.graph import graph as audit
    from .bulk.api import recommend_many
    from .cleanup.clean import clean
    from .graph import graph as evaluation
    from .simulation.gym import environment
    from .simulation_graph import graph as simulate

__all__ = ["audit", "clean", "environment", "evaluation", "recommend_many", "simulate"]
_GRAPH_MODULES = {"audit": ".audits.graph", "evaluation": ".graph", "simulate": ".simulation_graph"}
_FUNCTION_MODULES = {"recommend_many": ".bulk.api", "environment": ".simulation.gym", "clean": ".cleanup.clean"}


def __getattr__(name: str) -> Any:
    if name in _FUNCTION_MODULES:
        return getattr(import_module(_FUNCTION_MODULES[name], __name__), name)
    if name in _GRAPH_MODULES:
        return import_module(_GRAPH_MODULES[name], __name__).graph
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
