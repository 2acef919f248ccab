"""The catalogue tools as a set, for `shield`, for a user's own agent and for MCP."""

from collections.abc import Callable

from langchain_core.tools import BaseTool

from ..recsys.engine.base import Engine
from ..recsys.igd.settings import Decoding
from .catalog import FILTER, LOOK_UP
from .generation import GENERATE
from .ranking import RANK
from .retrieval import SEARCH, SIMILAR

CATALOG_TOOLS = {tool.name: tool for tool in (LOOK_UP, FILTER, SEARCH, SIMILAR, RANK, GENERATE)}


def make_catalog_tools(load_engine: Callable[[], Engine], decoding: Decoding) -> list[BaseTool]:
    """Make each tool over the whole catalogue. `generate` is among them only if there is a tuned model."""
    can_generate = load_engine().igd_models.has_model(decoding)
    tools = [tool for tool in CATALOG_TOOLS.values() if tool is not GENERATE or can_generate]
    return [tool.bind_unscoped(load_engine, decoding) for tool in tools]
