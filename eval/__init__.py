"""Benchmarks. Only this package knows a case's answer. Its public names are imported at first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .auditing.graph import graph as audit
    from .bulk.recommending import recommend_many
    from .graph import graph as evaluation

__all__ = ["audit", "evaluation", "recommend_many"]
_MODULES = {"audit": ".auditing.graph", "evaluation": ".graph"}


def __getattr__(name: str) -> Any:
    if name == "recommend_many":
        return import_module(".bulk.recommending", __name__).recommend_many
    if name in _MODULES:
        return import_module(_MODULES[name], __name__).graph
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
