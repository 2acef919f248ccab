"""The catalogue's tools, for an agent of one's own."""

from langchain_core.tools import BaseTool

from ...recsys.engine.base import Engine
from ...tools.toolkit import make_catalog_tools
from ..context import Context
from ..runtime.parent_context import build_context
from ..runtime.rankers import apply_chosen_ranker
from ..runtime.resources import Resources


def catalog_tools(context: Context | None = None) -> list[BaseTool]:
    """Return the LangChain tools over a data set. Each call reads the data as it is then.

    A tool returns a list of `{"id", "title", "score", "attributes"}`. A model's tool call with a mistake in it gets a
    `ToolMessage` with the status "error", and a call with plain arguments raises.

    Args:
        context: Names the data set, IGD's settings and the ranker (`rank.ranker`). None means the defaults.

    Raises:
        RecgraphError: If there is no such data set.
    """
    context = build_context(context or Context())

    def load_engine() -> Engine:
        return apply_chosen_ranker(Resources(context).engine, context)

    return make_catalog_tools(load_engine, Resources(context).decoding)
