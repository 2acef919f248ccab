"""The way in to the Gymnasium environments, which needs no Gymnasium until it is called."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ...core.errors import RecgraphError
from ...graphs.context import Context

if TYPE_CHECKING:
    from .environments import SimulatedUserEnv


def environment(simulator: str, context: Context | None = None, *, steps: int | None = None) -> "SimulatedUserEnv":
    """`suber` or `lusim`, with the users of the context's data. An episode lasts `steps`, or else ends at random."""
    if find_spec("gymnasium") is None:
        raise RecgraphError("The environments need Gymnasium. Install it with: pip install 'recgraph[gym]'")
    from .environments import make_environment

    return make_environment(simulator, context, steps)
