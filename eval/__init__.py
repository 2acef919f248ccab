"""Benchmarks. Only this package knows a case's answer. Its one public name is imported at first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .graph import graph as evaluation

__all__ = ["evaluation"]


def __getattr__(name: str) -> Any:
    if name == "evaluation":
        return import_module(".graph", __name__).graph
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
