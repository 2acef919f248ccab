"""Benchmarks. Only this package knows a case's answer. Its public names are imported at first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .audits.graph import graph as audit
    from .bulk.api import recommend_many
    from .graph import graph as evaluation
    from .simulation.gym import environment
    from .simulation_graph import graph as simulate

__all__ = ["audit", "environment", "evaluation", "recommend_many", "simulate"]
_MODULES = {"audit": ".audits.graph", "evaluation": ".graph", "simulate": ".simulation_graph"}
_FUNCTIONS = {"recommend_many": ".bulk.api", "environment": ".simulation.gym"}


def __getattr__(name: str) -> Any:
    if name in _FUNCTIONS:
        return getattr(import_module(_FUNCTIONS[name], __name__), name)
    if name in _MODULES:
        return import_module(_MODULES[name], __name__).graph
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
