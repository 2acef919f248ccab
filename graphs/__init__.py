"""Recommender agents as LangGraph graphs. This is the public API; each name is imported at first use.

api           `Chat`, `Memory`, and the other Python interfaces around the graphs
methods       a module or package for each method: its prompts and its wiring
conversation  the turn that every chat method shares
families      the nodes that two published methods share
blocks        the parts that agents are composed of
nodes         the nodes that every method has
runtime       `Run`, and the resources and options behind it
registry      the table of methods; `papers` has their sources
state         the input, working state and output; `context` has the run's configuration
roles         the tags that give each node its role in the agent
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..core.compat import install_aliases
from ..core.errors import ModelError, RecgraphError
from .registry import GRAPHS as _GRAPHS
from .registry import load_exported_graph as _load_exported_graph
from .registry import method, register_method

if TYPE_CHECKING:
    from ..recsys.catalog.policy import Policy
    from ..recsys.data.importer import import_data
    from ..recsys.data.io.history import read_history
    from ..recsys.data.restore import restore_data
    from .api.candidates import read_candidates
    from .api.chat import Chat
    from .api.data_info import data_info
    from .api.fold import fold_data
    from .api.live import add_events, erase_user, get_item, remove_items, upsert_items
    from .api.memory import Memory
    from .api.policy import get_policy, set_policy
    from .api.related import bought_together, similar_items
    from .api.request_log import invoke_and_log
    from .api.tools import catalog_tools
    from .context import Context
    from .methods.afl import graph as afl
    from .methods.agentcf import graph as agentcf
    from .methods.autoconcierge import graph as autoconcierge
    from .methods.baselines import bm25, dense, ease, itemknn, narm, popular, random, sasrec
    from .methods.core import graph as core
    from .methods.drdt import graph as drdt
    from .methods.hybrid_macrs import graph as hybrid_macrs
    from .methods.hybrid_macrs.chat import graph as hybrid_macrs_chat
    from .methods.i2agent import graph as i2agent
    from .methods.iagent import graph as iagent
    from .methods.igd import graph as igd
    from .methods.interecagent import graph as interecagent
    from .methods.interecagent.chat import graph as interecagent_chat
    from .methods.kgla import graph as kgla
    from .methods.llmrank import graph as llmrank
    from .methods.macrec import graph as macrec
    from .methods.macrs import graph as macrs
    from .methods.pms import graph as pms
    from .methods.pms.chat import graph as pms_chat
    from .methods.rah import graph as rah
    from .methods.rec4agentverse import graph as rec4agentverse
    from .methods.rec4agentverse.chat import graph as rec4agentverse_chat
    from .methods.recllm import graph as recllm
    from .methods.recllm.chat import graph as recllm_chat
    from .methods.recmind import graph as recmind
    from .methods.search import graph as search
    from .methods.shield import graph as shield
    from .methods.shield.chat import graph as chat
    from .methods.toolrec import graph as toolrec
    from .runtime.resources import register_data, register_model, register_tool

__all__ = [
    "Chat",
    "Context",
    "Memory",
    "ModelError",
    "Policy",
    "RecgraphError",
    "add_events",
    "afl",
    "agentcf",
    "autoconcierge",
    "bm25",
    "bought_together",
    "catalog_tools",
    "chat",
    "core",
    "data_info",
    "dense",
    "drdt",
    "ease",
    "erase_user",
    "fold_data",
    "get_item",
    "get_policy",
    "hybrid_macrs",
    "hybrid_macrs_chat",
    "i2agent",
    "iagent",
    "igd",
    "import_data",
    "interecagent",
    "interecagent_chat",
    "invoke_and_log",
    "itemknn",
    "kgla",
    "llmrank",
    "macrec",
    "macrs",
    "method",
    "narm",
    "pms",
    "pms_chat",
    "popular",
    "rah",
    "random",
    "read_candidates",
    "read_history",
    "rec4agentverse",
    "rec4agentverse_chat",
    "recllm",
    "recllm_chat",
    "recmind",
    "register_data",
    "register_method",
    "register_model",
    "register_tool",
    "remove_items",
    "restore_data",
    "sasrec",
    "search",
    "set_policy",
    "shield",
    "similar_items",
    "toolrec",
    "upsert_items",
]
_MODULES = {
    "Chat": ".api.chat",
    "Context": ".context",
    "Memory": ".api.memory",
    "Policy": "..recsys.catalog.policy",
    **dict.fromkeys(["get_policy", "set_policy"], ".api.policy"),
    **dict.fromkeys(["bought_together", "similar_items"], ".api.related"),
    "catalog_tools": ".api.tools",
    "data_info": ".api.data_info",
    "fold_data": ".api.fold",
    **dict.fromkeys(["add_events", "erase_user", "get_item", "remove_items", "upsert_items"], ".api.live"),
    "import_data": "..recsys.data.importer",
    "invoke_and_log": ".api.request_log",
    "read_candidates": ".api.candidates",
    "read_history": "..recsys.data.io.history",
    "restore_data": "..recsys.data.restore",
}

install_aliases()


def __getattr__(name: str) -> Any:
    if name in _GRAPHS:
        return _load_exported_graph(name)
    if name in __all__:
        module = import_module(_MODULES.get(name, ".runtime.resources"), __name__)
        return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
