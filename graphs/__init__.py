"""Recommender agents as LangGraph graphs. This is the public API; each name is imported at first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..core.errors import ModelError, RecgraphError
from .registry import METHODS as _METHODS
from .registry import method, register_method

if TYPE_CHECKING:
    from ..recsys.data.history import read_history
    from ..recsys.data.importing import import_data
    from ..recsys.data.overview import data_info
    from .candidates import read_candidates
    from .context import Context
    from .methods.baselines import bm25, dense, ease, itemknn, narm, popular, random, sasrec
    from .methods.i2agent import graph as i2agent
    from .methods.iagent import graph as iagent
    from .methods.igd import graph as igd
    from .methods.search import graph as search
    from .methods.shield import graph as shield
    from .resources import catalog_tools, register_data, register_model, register_tool
    from .users import Memory

__all__ = [
    "Context",
    "Memory",
    "ModelError",
    "RecgraphError",
    "bm25",
    "catalog_tools",
    "data_info",
    "dense",
    "ease",
    "i2agent",
    "iagent",
    "igd",
    "import_data",
    "itemknn",
    "method",
    "narm",
    "popular",
    "random",
    "read_candidates",
    "read_history",
    "register_data",
    "register_method",
    "register_model",
    "register_tool",
    "sasrec",
    "search",
    "shield",
]
_MODULES = {
    "Context": ".context",
    "Memory": ".users",
    "data_info": "..recsys.data.overview",
    "import_data": "..recsys.data.importing",
    "read_candidates": ".candidates",
    "read_history": "..recsys.data.history",
}


def __getattr__(name: str) -> Any:
    if name in _METHODS:
        return method(name)
    if name in __all__:
        return getattr(import_module(_MODULES.get(name, ".resources"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
