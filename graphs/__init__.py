"""Recommender agents as LangGraph graphs. This is the public API; each name is imported at first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..core.errors import ModelError, RecgraphError
from .registry import GRAPHS as _GRAPHS
from .registry import exported as _exported
from .registry import method, register_method

if TYPE_CHECKING:
    from ..recsys.data.history import read_history
    from ..recsys.data.importing import import_data
    from ..recsys.data.overview import data_info
    from .candidates import read_candidates
    from .context import Context
    from .conversation.chat import Chat
    from .conversation.shield import graph as chat
    from .methods.afl import graph as afl
    from .methods.agentcf import graph as agentcf
    from .methods.autoconcierge import graph as autoconcierge
    from .methods.baselines import bm25, dense, ease, itemknn, narm, popular, random, sasrec
    from .methods.core import graph as core
    from .methods.drdt import graph as drdt
    from .methods.i2agent import graph as i2agent
    from .methods.iagent import graph as iagent
    from .methods.igd import graph as igd
    from .methods.interecagent import graph as interecagent
    from .methods.interecagent.conversing import graph as interecagent_chat
    from .methods.kgla import graph as kgla
    from .methods.llmrank import graph as llmrank
    from .methods.macrec import graph as macrec
    from .methods.macrs import graph as macrs
    from .methods.rah import graph as rah
    from .methods.recmind import graph as recmind
    from .methods.search import graph as search
    from .methods.shield import graph as shield
    from .methods.toolrec import graph as toolrec
    from .resources import catalog_tools, register_data, register_model, register_tool
    from .users import Memory

__all__ = [
    "Chat",
    "Context",
    "Memory",
    "ModelError",
    "RecgraphError",
    "afl",
    "agentcf",
    "autoconcierge",
    "bm25",
    "catalog_tools",
    "chat",
    "core",
    "data_info",
    "dense",
    "drdt",
    "ease",
    "i2agent",
    "iagent",
    "igd",
    "import_data",
    "interecagent",
    "interecagent_chat",
    "itemknn",
    "kgla",
    "llmrank",
    "macrec",
    "macrs",
    "method",
    "narm",
    "popular",
    "rah",
    "random",
    "read_candidates",
    "read_history",
    "recmind",
    "register_data",
    "register_method",
    "register_model",
    "register_tool",
    "sasrec",
    "search",
    "shield",
    "toolrec",
]
_MODULES = {
    "Chat": ".conversation.chat",
    "Context": ".context",
    "Memory": ".users",
    "data_info": "..recsys.data.overview",
    "import_data": "..recsys.data.importing",
    "read_candidates": ".candidates",
    "read_history": "..recsys.data.history",
}


def __getattr__(name: str) -> Any:
    if name in _GRAPHS:
        return _exported(name)
    if name in __all__:
        return getattr(import_module(_MODULES.get(name, ".resources"), __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
