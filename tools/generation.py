"""The tool that generates titles with a language model tuned by IGD."""

from collections.abc import Sequence

import numpy as np
from langchain_core.tools import ToolException

from .base import CatalogTool, Hit, to_hits
from .context import ToolContext
from .ranking import Rank, extend_history


class Generate(Rank):
    pass


def generate_items(context: ToolContext, history: Sequence[str] = ()) -> list[Hit]:
    """Return the allowed titles that the tuned model writes after the context's history and then `history`."""
    engine = context.engine
    trie_size = len(engine.dataset.base.catalog)
    history_rows, unseen = extend_history(context, history)
    if not any(row < len(engine.catalog) for row in history_rows):
        raise ToolException("generate needs a history. Give a title or more, or use rank.")
    history_rows = [row for row in history_rows if row < trie_size]
    if not history_rows:  # all its items were written since the trie was built
        return []
    decoder = engine.igd_models.get_decoder(context.decoding)
    (generated,) = decoder.decode([(history_rows, unseen[:trie_size])], context.depth, context.decoding)
    rows = [row for row, _ in generated]
    scores = np.array([score for _, score in generated])
    return to_hits(engine, rows, scores)


GENERATE = CatalogTool(
    "generate",
    "Ask a language model that was tuned on this catalogue what follows a user's history.",
    Generate,
    generate_items,
)
